"""A counter's bets by count, as a table."""

from collections.abc import Mapping, Sequence

from cardsim_parallel.casino.blackjack.betting.summary import BlackjackFigures
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.words import count_text
from cardsim_parallel.content import Table, number, percent


def bets_table(
    title: str, figures: BlackjackFigures, counts: range, bets: Mapping[str, Sequence[float]]
) -> Table:
    """A row for each count over which some bet changes. `bets` has a column's bet at each count."""
    by_count = figures.means_by_count()
    steps = list(zip(*bets.values(), strict=True))
    changes = [i for i in range(1, len(counts)) if steps[i] != steps[i - 1]]
    starts = [0, *range(changes[0], changes[-1] + 1)] if changes else [0]
    rows = []
    for start, stop in zip(starts, [*starts[1:], len(counts)], strict=True):
        label = count_text(counts[start]) + " or more" * (stop == len(counts))
        if start == 0:
            label = f"{count_text(counts[stop - 1])} or less" if changes else "Any"
        share, net = (column[start:stop].sum() for column in (by_count.share, by_count.net))
        amounts = [number(bet).removesuffix(".00") if bet else "watch" for bet in steps[start]]
        rows.append(
            [label, *amounts, percent(share, 1), percent(net / share if share else None, 2, "+")]
        )
    note = " ".join(table_play_words(figures.rules))
    return Table(title, ["Count", *bets, "Rounds", "Edge"], rows, note)


def table_play_words(rules: BlackjackSettings) -> list[str]:
    """Say what a ramp alone does not: how many hands to play, and when to come and go."""
    words = []
    if spots := [f"{hands} from {count:+}" for count, hands in sorted(rules.spots.items())]:
        words.append(
            f"The bet is on each hand, and the edge for them together. Hands: {', '.join(spots)}."
        )
    if rules.wong and rules.wong.enter is not None:
        words.append(f"Watch until {rules.wong.enter:+}.")
    if rules.wong and rules.wong.leave is not None:
        words.append(f"Leave the shoe at {rules.wong.leave:+}.")
    return words
