"""A counter's bets by count, as a table."""

import itertools
from collections.abc import Mapping, Sequence

from cardsim_parallel.casino.blackjack.betting.summary import BlackjackFigures
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.words import count_text
from cardsim_parallel.content import Table, number, percent


def bets_table(
    title: str, figures: BlackjackFigures, counts: range, bets: Mapping[str, Sequence[float]]
) -> Table:
    """Make a table with a row for each count over which some bet changes.

    Args:
        bets: By a column's heading, its bet at each of `counts`.
    """
    by_count = figures.means_by_count()
    bets_at = list(zip(*bets.values(), strict=True))  # by place in `counts`, and then column
    changes = [i for i in range(1, len(counts)) if bets_at[i] != bets_at[i - 1]]
    # The first row joins the counts before the first change, and the last those from the last one.
    bounds = [0]
    if changes:
        bounds.extend(range(changes[0], changes[-1] + 1))
    bounds.append(len(counts))
    rows = []
    for start, stop in itertools.pairwise(bounds):
        amounts = [_bet_text(bet) for bet in bets_at[start]]
        share = by_count.share[start:stop].sum()
        edge = None
        if share:
            edge = by_count.net[start:stop].sum() / share
        label = _row_label(counts, start, stop)
        rows.append([label, *amounts, percent(share, 1), percent(edge, 2, "+")])
    note = " ".join(table_play_words(figures.rules))
    return Table(title, ["Count", *bets, "Rounds", "Edge"], rows, note)


def _row_label(counts: range, start: int, stop: int) -> str:
    """Name the row that stands for `counts[start:stop]`."""
    is_first = start == 0
    is_last = stop == len(counts)
    if is_first and is_last:
        return "Any"
    if is_first:
        return f"{count_text(counts[stop - 1])} or less"
    if is_last:
        return f"{count_text(counts[start])} or more"
    return count_text(counts[start])


def _bet_text(bet: float) -> str:
    if not bet:
        return "watch"
    return number(bet).removesuffix(".00")


def table_play_words(rules: BlackjackSettings) -> list[str]:
    """Say what a ramp alone does not: how many hands to play, and when to come and go."""
    words = []
    if rules.spots:
        spots = [f"{hands} from {count:+}" for count, hands in sorted(rules.spots.items())]
        words.append(
            f"The bet is on each hand, and the edge for them together. Hands: {', '.join(spots)}."
        )
    if rules.wong and rules.wong.enter is not None:
        words.append(f"Watch until {rules.wong.enter:+}.")
    if rules.wong and rules.wong.leave is not None:
        words.append(f"Leave the shoe at {rules.wong.leave:+}.")
    return words
