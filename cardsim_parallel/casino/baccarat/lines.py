"""Which line of a pay table a hand of baccarat meets, and how many deals meet each."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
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
    conditions = [line.conditions for line in lines]
    keys = {key for line in conditions for key in line}
    facts = [TWO_CARD_TOTAL]
    if any(key not in RESULT_KEYS for key in keys):
        facts += [two_cards_hold(x, side) for x in conditions for side in ("player_", "banker_")]
    if "pairs" in keys:
        facts.append(PAIR_STATE > 0)
    if "twin_pairs" in keys:
        facts.append((PAIR_STATE > 0) * (RANK + 1))
    # Each pair of cards has a string of its facts. Equal strings make a class.
    strings = np.stack(facts, axis=-1).astype(np.uint8).view(f"V{len(facts)}").reshape(-1)
    _, examples, classes = np.unique(strings, return_index=True, return_inverse=True)
    if len(examples) > MAX_CLASSES:
        raise InputError(
            f"its lines tell {len(examples):,} kinds of first two cards apart, past the limit of "
            f"{MAX_CLASSES}"
        )
    class_of, sides = classes.astype(np.uint8).reshape(DECK, DECK), np.divmod(examples, DECK)
    totals = np.ix_(TWO_CARD_TOTAL[sides], TWO_CARD_TOTAL[sides])
    holding = (
        _cards_hold(x, sides)[:, :, None, None] & _points_hold(x)[totals] for x in conditions
    )
    shape = len(examples), len(examples), 10, 10
    return LineFinder(class_of, first_lines(holding, shape, refuse_idle), detail_in(class_of, 2))


def lines_by_code(lines: Sequence[Line]) -> Bytes:
    """By Player's pair, Banker's pair and result. The lines may have only CODE_KEYS."""
    # The ace of clubs, with the two of clubs, the ace of diamonds, and another ace of clubs.
    examples = np.array([0, 0, 0]), np.array([1, 13, 0])
    holding = (
        _cards_hold(x.conditions, examples)[:, :, None] & _results_hold(x.conditions) for x in lines
    )
    return first_lines(holding, (3, 3, RESULTS))


def _cards_hold(conditions: Conditions, sides: TwoCards) -> Array:
    """By which of these two cards Player has, and which Banker has."""
    player, banker = (two_cards_hold(conditions, side)[sides] for side in ("player_", "banker_"))
    paired, rank = (PAIR_STATE[sides] > 0).astype(np.int64), RANK[sides[0]]
    pairs = np.add.outer(paired, paired)
    facts = {"pairs": pairs, "twin_pairs": (pairs == 2) & np.equal.outer(rank, rank)}
    return _all_hold(conditions, facts, np.outer(player, banker))


def _points_hold(conditions: Conditions) -> Array:
    """By both sides' two-card totals, and the points of the fifth and sixth cards."""
    result_of = tables().result_of
    player, banker, fifth, sixth = np.ogrid[:10, :10, :10, :10]
    player_drew, banker_drew = (
        _results_hold({key: [3]})[result_of] for key in ("player_cards", "banker_cards")
    )
    facts = {
        "player_two_card_total": player,
        "banker_two_card_total": banker,
        "player_third": np.where(player_drew, fifth, -1),
        "banker_third": np.where(banker_drew, np.where(player_drew, sixth, fifth), -1),
    }
    return _all_hold(conditions, facts, _results_hold(conditions)[result_of])


def _results_hold(conditions: Conditions) -> Array:
    results, holds = tables().results, np.zeros(RESULTS, bool)
    holds[: len(results)] = True
    for key in conditions.keys() & RESULT_KEYS:
        holds[: len(results)] &= [fact in conditions[key] for fact in _of_each_result(key)]
    return holds


@functools.cache
def _of_each_result(key: str) -> list[object]:
    return [getattr(result, key) for result in tables().results]


def _all_hold(conditions: Conditions, facts: Mapping[str, Array], holds: Array) -> Array:
    for key in conditions.keys() & facts.keys():
        holds = holds & np.isin(facts[key], conditions[key])
    return holds


def ways_by_result(left: Ints) -> list[int]:
    """Every bet on the results alone follows from these."""
    return _ways_by_result(tuple(left.tolist()))


@functools.lru_cache(maxsize=16)
def _ways_by_result(left: tuple[int, ...]) -> list[int]:
    finder = LineFinder(TWO_CARD_TOTAL, tables().result_of, "values")
    return ways_by_line(finder, len(tables().results), np.array(left))


def add_by(groups: Array, ways: Sequence[int], size: int) -> list[int]:
    """As `np.bincount`, in Python's integers."""
    totals = [0] * size
    for group, count in zip(groups.tolist(), ways, strict=False):
        totals[group] += count
    return totals


def ways_by_line(finder: LineFinder, lines: int, left: Ints) -> list[int]:
    """How many ordered six-card sequences off the top meet each of so many lines."""
    openings, classes, points = _openings(finder, left)
    by_points = np.bincount(POINTS[:DECK], left).astype(np.int64)
    taken = np.eye(10, dtype=np.int64)[points].sum(axis=1)
    endings = []
    for player_class, player_took in zip(classes, taken, strict=True):
        rest = by_points - player_took - taken  # by Banker's group and points
        draws = rest[:, :, None] * (rest[:, None, :] - np.eye(10, dtype=np.int64))
        places = finder.lines[player_class, classes] + lines * np.arange(len(rest))[:, None, None]
        # These counts stay below 2^53, so bincount's floating point is exact.
        endings.append(np.bincount(places.reshape(-1), draws.reshape(-1), lines * len(rest)))
    kind = np.int64 if int(left.sum()) ** 6 < 2**63 else object  # Python's integers, past 27 decks
    by_opening = np.array(endings, np.int64).reshape(-1, lines).astype(kind)
    return list(map(int, openings.reshape(-1).astype(kind) @ by_opening))


def _openings(finder: LineFinder, left: Ints) -> tuple[Ints, Bytes, Bytes]:
    """Groups a side's two cards by their class and their points, which is all that matters later.

    Returns the ways to deal Player one group and Banker another, and each group's class and points.
    """
    counts = np.bincount(ALIKE[finder.detail][:DECK], left).astype(np.int64)
    first, second = np.triu_indices(len(counts))  # in either order
    classes, points = finder.class_of[first, second], np.sort(POINTS[[first, second]].T)
    groups = 100 * classes.astype(np.int64) + points @ [10, 1]
    order = np.argsort(groups)
    first, second = first[order], second[order]

    def two_card_ways(shoe: Ints) -> Ints:
        same = first == second
        return np.asarray(shoe[..., first] * (shoe[..., second] - same) * (2 - same))

    one = np.eye(len(counts), dtype=np.int64)
    ways = two_card_ways(counts)[:, None] * two_card_ways(counts - one[first] - one[second])
    _, starts = np.unique(groups[order], return_index=True)
    grouped = np.add.reduceat(np.add.reduceat(ways, starts, axis=1), starts, axis=0)
    return grouped, classes[order[starts]], points[order[starts]]
