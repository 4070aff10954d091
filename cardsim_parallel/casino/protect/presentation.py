"""What `protect` says: the verdict first, then the gain by depth, then how it was found."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from cardsim_parallel.casino.bets.exact import effects_table
from cardsim_parallel.casino.cards.text import RANKS, TEN
from cardsim_parallel.casino.protect.best_tags import RankEffects, are_alike
from cardsim_parallel.casino.protect.findings import AtCut, Findings, Gain
from cardsim_parallel.content import (
    NOTE_WIDTH,
    Page,
    Panel,
    Picture,
    Report,
    Series,
    Table,
    every_digit,
    number,
    percent,
)
from cardsim_parallel.storage.json_text import plain_data

USELESS_SHARE = 0.1  # of perfect play's gain: a count that wins less does not work
ROUGH_SHARE = 0.1  # a gain whose error is a larger share of it than this is not yet known
PERFECT_PLAY = "Perfect play"


def protection_page(findings: Findings, cuts: Sequence[int], shoes: int) -> Page:
    """Lay out the findings from so many shoes.

    `cuts` are those asked for. The verdict is about the deepest.
    """
    bet, odds = findings.priced
    asked = [at_cut for at_cut in findings.by_depth if at_cut.cut in cuts]
    deepest = asked[-1]
    verdict = _verdict(findings, deepest)
    data: dict[str, Any] = {
        "bet": bet.name,
        "verdict": verdict,
        **odds,
        "scored_by": "exact edge" if deepest.perfect else "pay-offs",
        "counts": [candidate.figures() for candidate in findings.candidates],
        "cuts": [at_cut.figures() for at_cut in asked],
        "by_depth": [at_cut.figures() for at_cut in findings.by_depth],
    }

    tables = []
    for at_cut in reversed(asked):
        is_last = at_cut is asked[0]
        tables.append(_gain_table(findings, at_cut, shoes, with_note=is_last))
    if findings.candidates:
        tables.append(_tags_table(findings))
    effects = effects_table({bet.name: odds["effects_of_removal"]})
    tables.append(Table("Effects of removal, in percentage points", effects.header, effects.rows))
    tables.append(_return_table(findings))

    wrapped = textwrap.fill(verdict, NOTE_WIDTH, break_on_hyphens=False)
    return Page(
        plain_data(data),
        [wrapped, *tables, _config_line(findings, deepest)],
        _picture(findings),
    )


def _verdict(findings: Findings, at_cut: AtCut) -> str:
    bet, odds = findings.priced
    edge = percent(abs(odds["ev"]), 2)
    if odds["ev"] > 0:
        words = [f"{bet.name} favours the player by {edge} off the top, so it needs no count."]
    else:
        words = [f"{bet.name} has a house edge of {edge} off the top."]
    words.append(f"With the cut card at {at_cut.cut}, {_what_counts_do(findings, at_cut)}")
    if bet.needs == "suits":
        words.append("Counts of suits or colours were not tried, and may win more.")
    if not at_cut.perfect:
        words.append(
            "Perfect play is out of reach, because the bet tells too many cards apart. Counts are "
            "scored by pay-offs instead, which needs far more shoes."
        )
    return " ".join(words)


def _what_counts_do(findings: Findings, at_cut: AtCut) -> str:
    """Finish the sentence that starts "With the cut card at ...,"."""
    best = _best_count(at_cut)
    perfect = at_cut.perfect
    if not perfect:
        if _wins(best):
            return _beaten(findings, at_cut, best)
        return "no count was seen to win."
    ceiling = perfect.units_per_100.value or 0
    if not ceiling:
        return "it never once favoured the player in these shoes."
    computer = (
        f"A computer wins {perfect.units_per_100} units per 100 hands, on "
        f"{percent(perfect.frequency.value, 2)} of them."
    )
    if findings.priced.figures["ev"] > 0:
        return computer[0].lower() + computer[1:]

    gain = best.units_per_100.value or 0
    error = best.units_per_100.se or 0
    if _wins(best) and gain > USELESS_SHARE * ceiling:
        return _beaten(findings, at_cut, best)
    is_ceiling_known = (perfect.units_per_100.se or ceiling) < ROUGH_SHARE * ceiling
    is_surely_useless = is_ceiling_known and gain + 2 * error < USELESS_SHARE * ceiling
    if findings.candidates and not is_surely_useless:
        if _wins(best):
            return f"a count wins {best.units_per_100} units per 100 hands. {computer}"
        return f"these shoes are too few to tell whether a count works; play more. {computer}"
    if _wins(best):
        return (
            f"a count of ranks does little, since {_why_counts_fail(findings)}. The best that was "
            f"tried wins {best.units_per_100} units per 100 hands. {computer}"
        )
    return f"no count of ranks was found to work, since {_why_counts_fail(findings)}. {computer}"


def _why_counts_fail(findings: Findings) -> str:
    bet, odds = findings.priced
    if are_alike(RankEffects.of(odds["effects_of_removal"]).values):
        return "all ranks matter alike"
    uneven = "how unevenly the cards are left"
    if bet.needs == "suits":
        return f"the bet turns on suits, and on {uneven}"
    return f"the bet turns on {uneven}"


def _wins(count: Gain) -> bool:
    """Tell whether a count won by more than two standard errors."""
    return (count.units_per_100.value or 0) > 2 * (count.units_per_100.se or 0)


def _best_count(at_cut: AtCut) -> Gain:
    """Give the count that was chosen; or, if only others were seen to win, the best of those."""
    if _wins(at_cut.best):
        return at_cut.best
    winners = [count for count in at_cut.counts if _wins(count)]
    if not winners:
        return at_cut.best
    return max(winners, key=lambda count: count.units_per_100.value or 0)


def _beaten(findings: Findings, at_cut: AtCut, best: Gain) -> str:
    """Say how the `best` count beats the bet."""
    assert best.count
    words = (
        f"a count beats it: the {best.count.name} tags, bet at {best.trigger:+} or more, win "
        f"{best.units_per_100} units per 100 hands, on {percent(best.frequency.value, 2)} of them."
    )
    if at_cut.perfect:
        share = percent(best.share_of_perfect.value, 0)
        ceiling = at_cut.perfect.units_per_100
        words += f" That is {share} of the {ceiling} that a computer wins."
    if findings.main_bet and best.break_even_stake.value:
        words += (
            f" It pays for a {findings.main_bet.name} bet on every hand if it is "
            f"{best.break_even_stake.value:.3g} times as large as that bet."
        )
    return words


def _config_line(findings: Findings, at_cut: AtCut) -> str:
    """Give the chosen count as a line to paste into a config; nothing, if no count won."""
    best = at_cut.best
    if not best.count or best.trigger is None:
        return ""
    name = json.dumps(findings.priced.bet.name, ensure_ascii=False)
    count = (
        f'name = "found", bet = {name}, trigger = {best.trigger}, tags = {best.count.tags.listed}'
    )
    return f"The count marked *, for [game]:\n{findings.counts_key} = [{{ {count} }}]"


def _ways(at_cut: AtCut) -> dict[str, Gain]:
    """Give what each way of betting wins, by the name that it is shown under."""
    ways = {}
    if at_cut.perfect:
        ways[PERFECT_PLAY] = at_cut.perfect
    for gain in at_cut.counts:
        if gain.count:
            ways[_capitalized(gain.count.name)] = gain
    return ways


def _capitalized(name: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as the user wrote them."""
    return name[0].upper() + name[1:]


def _gain_table(findings: Findings, at_cut: AtCut, shoes: int, with_note: bool) -> Table:
    header = ["", "Trigger", "Hands bet", "Mean edge", "Units per 100", "Of perfect", "DI"]
    if findings.main_bet:
        header.append("Stake")
    rows = []
    for name, gain in _ways(at_cut).items():
        row = _gain_row(name, gain, at_cut)
        if findings.main_bet:
            row.append(number(gain.break_even_stake.value, 2))
        rows.append(row)
    note = ""
    if with_note:
        note = _gain_note(findings, shoes)
    return Table(f"What can be won with the cut card at {at_cut.cut}", header, rows, note)


def _gain_row(name: str, gain: Gain, at_cut: AtCut) -> list[str]:
    if gain is at_cut.best and gain.trigger is not None:
        name += " *"
    if gain is at_cut.perfect:
        trigger = ""
    elif gain.trigger is None:
        trigger = "none"
    else:
        trigger = f"{gain.trigger:+}"
    share_of_perfect = ""
    if gain is not at_cut.perfect:
        share_of_perfect = percent(gain.share_of_perfect.value, 0)
    return [
        name,
        trigger,
        percent(gain.frequency.value, 2),
        percent(gain.edge.value, 2),
        str(gain.units_per_100),
        share_of_perfect,
        str(gain.desirability),
    ]


def _gain_note(findings: Findings, shoes: int) -> str:
    note = (
        f"From {shoes:,} shoes; ± is a standard error. Other shoes chose the triggers, and the "
        "count marked *. Perfect play bets whenever the unseen cards favour it. DI, the "
        "desirability index, is 1,000 x a hand's mean win over its SD."
    )
    if findings.main_bet:
        note += (
            " Stake is the side bet whose gain pays for one unit on "
            f"{findings.main_bet.name} every hand."
        )
    return note


def _tags_table(findings: Findings) -> Table:
    if any(candidate.tags.tells_tens_apart for candidate in findings.candidates):
        ranks = RANKS
    else:
        ranks = RANKS[: TEN + 1]
    rows = []
    for name, tags, correlation in findings.candidates:
        shown_tags = tags.by_rank[: len(ranks)].tolist()
        cells = [every_digit(tag / tags.scale) for tag in shown_tags]
        rows.append([_capitalized(name), *cells, number(correlation, 3)])
    note = (
        "A level's tags are the balanced whole numbers, none beyond that level, that correlate "
        "best with the effects of removal. One rank is counted against all the others. Triggers "
        "are true counts: the running count divided by the unseen decks."
    )
    return Table("Tags", ["", *ranks, "Correlation"], rows, note)


def _return_table(findings: Findings) -> Table:
    table = findings.priced.return_table()
    odds = findings.priced.figures
    note = f"It wins on {percent(odds['hit_rate'], 2)} of hands, and its SD is {odds['sd']:.3f}."
    return Table(table.title, table.header, table.rows, note)


def _picture(findings: Findings) -> Picture:
    cuts = [at_cut.cut for at_cut in findings.by_depth]
    ways_by_cut = [_ways(at_cut) for at_cut in findings.by_depth]
    series = []
    for name in ways_by_cut[0]:
        gains = [ways[name].units_per_100 for ways in ways_by_cut]
        series.append(Series.of(cuts, gains, name, "joined"))
    title = f"What can be won from {findings.priced.bet.name}"
    panel = Panel(title, "Cards in front of the cut card", "Units per 100 hands", series, ("", 0))
    caption = "The gain by depth, with 95% intervals. Each count has its best trigger at each cut."
    return Picture("gain_by_depth", caption, [panel])


def protection_report(page: Page, summary: Mapping[str, Any], rules: str) -> Report:
    """Make report.html's content from the page, the job's summary.json and the game's rules."""
    config = {"run": {"seed": summary["seed"]}, "game": summary["settings"]["game"]}
    cuts = ",".join(map(str, summary["settings"]["cuts"]))
    shoes = summary["trials"]
    tables = [part for part in page.parts if isinstance(part, Table)]
    pictures = []
    if page.picture:
        pictures.append(page.picture)
    return Report(
        title=f"Game protection: {summary['bet']}",
        warning="",
        sentence=summary["verdict"],
        rules=rules,
        estimates=tables[0],
        tables=tables[1:],
        settings_note=(
            f"Saved as a config, and given to protect with --cuts {cuts} --shoes {shoes}, "
            "these settings give the same results on any machine."
        ),
        settings=tomli_w.dumps(config),
        pictures=pictures,
    )
