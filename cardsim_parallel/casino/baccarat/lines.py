"""Which line of a pay table a hand of baccarat meets, and how many deals meet each."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import RESULTS
from cardsim_parallel.casino.baccarat.rules import Result
from cardsim_parallel.casino.baccarat.settings import Line
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.casino.bets.bet import first_lines
from cardsim_parallel.casino.bets.two_cards import PAIR_STATE, RANK, two_cards_hold
from cardsim_parallel.casino.cards.text import ALIKE, DECK, POINTS, Detail, detail_in
from cardsim_parallel.errors import InputError

MAX_CLASSES = 250
RESULT_KEYS = ("winner", "margin", "natural", "cards", *Result._fields)
# Lines with no other keys are told apart by the hand codes of codes.py.
CODE_KEYS = {*RESULT_KEYS, "player_pair", "banker_pair", "pairs"}
TWO_CARD_TOTAL = np.add.outer(POINTS[:DECK], POINTS[:DECK]) % 10

Conditions = Mapping[str, Sequence[Any]]
TwoCards = tuple[Array, Array]  # the first card and the second, of each of several hands


class LineFinder(NamedTuple):
    """A side's first two cards fall into classes, within which no line tells them apart.

    For a bet on points alone, the classes are the ten totals. A bet on pairs has 15, since each
    even total may be a pair or not.
    """

    class_of: Bytes  # by first card and second card
    lines: Bytes  # by Player's class, Banker's class, and the points of the fifth and sixth cards
    detail: Detail  # that the classes need


def line_finder(lines: Sequence[Line], refuse_idle: bool = True) -> LineFinder:
    """Build the tables that give the first line that a hand meets.

    Args:
        lines: A bet's pay table.
        refuse_idle: Whether it is an error for a line never to be the first that holds.
    """
    line_conditions = [line.conditions for line in lines]
    class_of, examples = _two_card_classes(line_conditions)
    example_totals = TWO_CARD_TOTAL[examples]
    both_totals = np.ix_(example_totals, example_totals)

    def holds(conditions: Conditions) -> Array:
        by_classes = _cards_hold(conditions, examples)
        by_classes_and_draws = _points_hold(conditions)[both_totals]
        return np.asarray(by_classes[:, :, None, None] & by_classes_and_draws)

    classes = len(example_totals)
    shape = (classes, classes, 10, 10)
    # One line's table at a time, since each may be large.
    lines_met = first_lines(map(holds, line_conditions), shape, refuse_idle)
    return LineFinder(class_of, lines_met, detail_in(class_of, 2))


def _two_card_classes(line_conditions: Sequence[Conditions]) -> tuple[Bytes, TwoCards]:
    """Sort a side's first two cards into classes, within which no line tells them apart.

    Returns:
        The class by first card and second card, and two cards as an example of each class.
    """
    keys: set[str] = set()
    for conditions in line_conditions:
        keys.update(conditions)
    facts = [TWO_CARD_TOTAL]
    if any(key not in RESULT_KEYS for key in keys):
        for conditions in line_conditions:
            facts.append(two_cards_hold(conditions, "player_"))
            facts.append(two_cards_hold(conditions, "banker_"))
    is_pair = PAIR_STATE > 0
    if "pairs" in keys:
        facts.append(is_pair)
    if "twin_pairs" in keys:
        facts.append(np.where(is_pair, RANK + 1, 0))
    # Each pair of cards has a string of its facts. Equal strings make a class.
    fact_bytes = np.stack(facts, axis=-1).astype(np.uint8)
    strings = fact_bytes.view(f"V{len(facts)}").reshape(-1)
    _, examples, classes = np.unique(strings, return_index=True, return_inverse=True)
    if len(examples) > MAX_CLASSES:
        raise InputError(
            f"its lines tell {len(examples):,} kinds of first two cards apart, past the limit of "
            f"{MAX_CLASSES}"
        )
    class_of = classes.astype(np.uint8).reshape(DECK, DECK)
    return class_of, np.divmod(examples, DECK)


def lines_by_code(lines: Sequence[Line]) -> Bytes:
    """The line met, by Player's pair, Banker's pair and result. Lines may have only CODE_KEYS."""
    # The ace of clubs, with the two of clubs, the ace of diamonds, and another ace of clubs.
    examples = (np.array([0, 0, 0]), np.array([1, 13, 0]))

    def holds(line: Line) -> Array:
        by_pairs = _cards_hold(line.conditions, examples)
        by_result = _results_hold(line.conditions)
        return np.asarray(by_pairs[:, :, None] & by_result)

    return first_lines(map(holds, lines), (3, 3, RESULTS))


def _cards_hold(conditions: Conditions, examples: TwoCards) -> Array:
    """Whether the conditions on first two cards hold, by Player's example and Banker's."""
    player_holds = two_cards_hold(conditions, "player_")[examples]
    banker_holds = two_cards_hold(conditions, "banker_")[examples]
    paired = (PAIR_STATE[examples] > 0).astype(np.int64)
    pairs = np.add.outer(paired, paired)
    first_cards, _ = examples
    rank = RANK[first_cards]
    same_rank = np.equal.outer(rank, rank)
    facts = {"pairs": pairs, "twin_pairs": (pairs == 2) & same_rank}
    return _all_hold(conditions, facts, np.outer(player_holds, banker_holds))


def _points_hold(conditions: Conditions) -> Array:
    """Whether the conditions on points hold.

    The answer is by both sides' two-card totals, and the points of the fifth and sixth cards.
    """
    result_of = tables().result_of
    player, banker, fifth, sixth = np.ogrid[:10, :10, :10, :10]
    player_drew = _results_hold({"player_cards": [3]})[result_of]
    banker_drew = _results_hold({"banker_cards": [3]})[result_of]
    next_for_banker = np.where(player_drew, sixth, fifth)
    facts = {
        "player_two_card_total": player,
        "banker_two_card_total": banker,
        "player_third": np.where(player_drew, fifth, -1),
        "banker_third": np.where(banker_drew, next_for_banker, -1),
    }
    return _all_hold(conditions, facts, _results_hold(conditions)[result_of])


def _results_hold(conditions: Conditions) -> Array:
    """By result: whether the conditions among RESULT_KEYS hold. They never do for the padding."""
    result_count = len(tables().results)
    holds = np.zeros(RESULTS, bool)
    holds[:result_count] = True
    for key in conditions.keys() & RESULT_KEYS:
        holds[:result_count] &= [fact in conditions[key] for fact in _of_each_result(key)]
    return holds


@functools.cache
def _of_each_result(key: str) -> list[object]:
    return [getattr(result, key) for result in tables().results]


def _all_hold(conditions: Conditions, facts: Mapping[str, Array], holds: Array) -> Array:
    """Narrow `holds` to where each of these facts has a value that the conditions allow."""
    for key in conditions.keys() & facts.keys():
        holds = holds & np.isin(facts[key], conditions[key])
    return holds


def ways_by_result(left: Ints) -> list[int]:
    """Count the six-card sequences that give each result, with `left` of each card.

    Every bet on the results alone follows from these.
    """
    return _ways_by_result(tuple(left.tolist()))


@functools.lru_cache(maxsize=16)
def _ways_by_result(left: tuple[int, ...]) -> list[int]:
    finder = LineFinder(TWO_CARD_TOTAL, tables().result_of, "values")
    return ways_by_line(finder, len(tables().results), np.array(left))


def add_by(groups: Array, ways: Sequence[int], size: int) -> list[int]:
    """Total `ways` by their groups, of which there are `size`: `np.bincount` without overflow."""
    totals = [0] * size
    for group, count in zip(groups.tolist(), ways, strict=False):
        totals[group] += count
    return totals


def ways_by_line(finder: LineFinder, lines: int, left: Ints) -> list[int]:
    """How many ordered six-card sequences off the top meet each of so many lines."""
    openings, classes, points = _openings(finder, left)
    by_points = np.bincount(POINTS[:DECK], left).astype(np.int64)
    one_card = np.eye(10, dtype=np.int64)  # a row for a card of each value
    taken = one_card[points].sum(axis=1)  # by group and points
    groups = len(taken)
    first_bin = lines * np.arange(groups)[:, None, None]  # Banker's groups have a bin for each line
    endings = []  # by Player's group, then by Banker's group and line
    for player_class, player_took in zip(classes, taken, strict=True):
        rest = by_points - player_took - taken  # by Banker's group and points
        fifth_ways = rest[:, :, None]
        sixth_ways = rest[:, None, :] - one_card
        draws = fifth_ways * sixth_ways
        bins = finder.lines[player_class, classes] + first_bin
        # These counts stay below 2^53, so bincount's floating point is exact.
        endings.append(np.bincount(bins.reshape(-1), draws.reshape(-1), lines * groups))
    integer: DTypeLike = np.int64
    if int(left.sum()) ** 6 >= 2**63:
        integer = object  # Python's integers, past 27 decks
    by_opening = np.array(endings, np.int64).reshape(-1, lines).astype(integer)
    by_line = openings.reshape(-1).astype(integer) @ by_opening
    return [int(ways) for ways in by_line]


def _openings(finder: LineFinder, left: Ints) -> tuple[Ints, Bytes, Bytes]:
    """Groups a side's two cards by their class and their points, which is all that matters later.

    Returns the ways to deal Player one group and Banker another, and each group's class and points.
    """
    counts = np.bincount(ALIKE[finder.detail][:DECK], left).astype(np.int64)
    first, second = np.triu_indices(len(counts))  # in either order
    classes = finder.class_of[first, second]
    points = np.sort(POINTS[[first, second]].T)  # the lower, then the higher
    # A group's number has the class in its hundreds, and the two cards' points as its last digits.
    groups = 100 * classes.astype(np.int64) + points @ [10, 1]
    order = np.argsort(groups)
    first = first[order]
    second = second[order]

    def two_card_ways(shoe: Ints) -> Ints:
        """Count the ways to deal each two cards, in either order, from these counts of cards."""
        same = first == second
        first_ways = shoe[..., first]
        second_ways = shoe[..., second] - same.astype(np.int64)
        orders = np.where(same, 1, 2)
        return np.asarray(first_ways * second_ways * orders)

    one_card = np.eye(len(counts), dtype=np.int64)
    after_player = counts - one_card[first] - one_card[second]
    ways = two_card_ways(counts)[:, None] * two_card_ways(after_player)
    _, starts = np.unique(groups[order], return_index=True)
    by_banker_group = np.add.reduceat(ways, starts, axis=1)
    by_both_groups = np.add.reduceat(by_banker_group, starts, axis=0)
    examples = order[starts]
    return by_both_groups, classes[examples], points[examples]
