"""The page that a counter prints: the chart, and one ramp."""

from typing import Any

from cardsim_parallel.casino.blackjack.betting.bets_table import table_play_words
from cardsim_parallel.casino.blackjack.betting.money import what_it_wins
from cardsim_parallel.casino.blackjack.betting.purse import Purse, money
from cardsim_parallel.casino.blackjack.betting.summary import BlackjackFigures
from cardsim_parallel.casino.blackjack.words import count_text, rules_line
from cardsim_parallel.content import ColourChart, Report, Table, number, percent

STEPS_A_ROW = 14


def printed_card(
    answer: dict[str, Any], purse: Purse, figures: BlackjackFigures, chart: ColourChart
) -> Report:
    """Show the ramp for every round; or the back-counter's, if only that one wins.

    Args:
        answer: The data of `ramp_page`, for this purse and these figures.
    """
    way = answer
    sentence = answer["verdict"]
    if not answer["n0"] and answer["back_counting"]:
        way = answer["back_counting"]
        sentence = f"Only back-counting beats this game. {what_it_wins(way, purse)}"
    return Report(
        title="Blackjack: how to play and bet",
        warning=" ".join(answer["warnings"]),
        sentence=sentence,
        rules=rules_line(figures.rules),
        sections=[chart, _ramp_table(way, purse, figures)],
        is_one_page=True,
    )


def _ramp_table(way: dict[str, Any], purse: Purse, figures: BlackjackFigures) -> Table:
    """Lay the ramp across the page. It ends at the top bet."""
    counts = [int(count) for count in way["ramp"]]
    base_label = "Any"
    if counts:
        base_label = f"\N{LESS-THAN OR EQUAL TO}{count_text(counts[0] - 1)}"
    labels = [base_label] + [count_text(count) for count in counts]
    bets = []
    for units in [way["base_bet"], *way["ramp"].values()]:
        if units:
            bets.append(money(purse.min * units))
        else:
            bets.append("watch")
    rows = []
    for start in range(0, len(bets), STEPS_A_ROW):
        stop = start + STEPS_A_ROW
        rows.append(["From", *labels[start:stop]])
        rows.append(["Bet", *bets[start:stop]])
    facts = [
        f"Win an hour: {way['win_per_hour']:,.2f} ± {way['win_per_hour_se']:,.2f}, with an SD of "
        f"{way['sd_per_hour']:,.0f}, at {purse.rounds_per_hour:g} rounds an hour."
    ]
    if purse.hours:
        facts.append(f"Risk of ruin in {purse.hours:g} hours: {percent(way['trip_risk'], 2)}.")
    if way["n0"]:
        facts.append(f"SCORE {way['score_index']:.1f}; N0 {number(way['n0'], 0)} rounds.")
    note = " ".join([*table_play_words(figures.rules), *facts])
    return Table(f"Bets by {figures.count_name.lower()}", rows[0], rows[1:], note)
