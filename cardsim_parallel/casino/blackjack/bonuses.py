"""Reading `game.bonuses`: what a finished hand must be, to be paid more or to win at once."""

import itertools
import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.casino.bets.two_cards import SUIT, any_card_matching, cards_matching
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings, BonusLine
from cardsim_parallel.casino.blackjack.totals import VALUES, hard_value, total_of
from cardsim_parallel.casino.cards.text import DECK, VALUE_OF, card_words
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.settings import exact_ratio

MAX_BONUS = 1000
MOST_COUNTED = 10  # the most cards that a line may ask for
MOST_MATCHED = 3  # the most cards whose ranks or suits it may ask about
LONGEST_HAND = 21  # all aces
_HARD_VALUE = VALUE_OF[:DECK].astype(np.int64)


class Combination(NamedTuple):
    """Two or three particular cards that a line asks for."""

    name: str  # as a chart calls it, such as "suited 6 7 8"
    holds: Array  # with an axis for each card, by the 52


class Bonus(NamedTuple):
    """A line, with each condition as the set of what it allows."""

    line: BonusLine
    pays: Fraction
    totals: frozenset[int]
    sizes: frozenset[int]  # numbers of cards
    ups: frozenset[int]  # values of the up card
    combinations: list[Combination]  # the hand must be one of them, if there are any

    @property
    def cards_told_apart(self) -> int:
        """The number of cards from which more make no difference to this line."""
        for size in range(LONGEST_HAND, 2, -1):
            if (size in self.sizes) != (size - 1 in self.sizes):
                return size
        return 2


def read_bonuses(rules: BlackjackSettings) -> list[Bonus]:
    """Read the lines in order. A Charlie is one more after them."""
    lines = list(rules.bonuses)
    if rules.charlie:
        lines.append(BonusLine(pays=1, cards=f"{rules.charlie}+", wins="at-once"))
    bonuses = []
    for i, line in enumerate(lines):
        with error_context(f"game.bonuses[{i}]"):
            bonuses.append(_read_line(line))
    return bonuses


def totals_of_cards(cards: Array) -> Array:
    """Give the totals of hands of up to three cards, which lie along the first axis."""
    values = _HARD_VALUE[cards]
    hard_totals = values.sum(axis=0)
    has_ace = (values == 1).any(axis=0)
    total_with_ace = np.array([total_of(hard, has_ace=True).points for hard in range(31)])
    return np.asarray(np.where(has_ace, total_with_ace[hard_totals], hard_totals))


def _read_line(line: BonusLine) -> Bonus:
    pays = exact_ratio(line.pays, "pays")
    if not 0 <= pays <= MAX_BONUS:
        raise InputError(f"pays must lie from 0 to {MAX_BONUS:,}")
    conditions = line.conditions
    totals = frozenset(conditions.get("total", range(4, 22)))
    sizes = _read_sizes(conditions.get("cards", ["2+"]))
    if line.blackjack:
        totals &= {21}
        sizes &= {2}
    patterns = list(conditions.get("hand", []))
    if line.suited is not None and not patterns:
        if max(sizes, default=0) > MOST_MATCHED:
            raise InputError("suited is for hands of two or three cards; add cards, or hand")
        patterns = [" ".join(["any"] * size) for size in sorted(sizes)]
    combinations = [_combination(pattern, line.suited, totals, sizes) for pattern in patterns]
    if combinations:
        sizes = frozenset(combination.holds.ndim for combination in combinations)
    if not totals or not sizes:
        raise InputError("can never pay: no hand meets all of its conditions")
    ups = _read_ups([str(card) for card in conditions.get("up", ["any"])])
    return Bonus(line, pays, totals, sizes, ups, combinations)


def _read_sizes(entries: tuple[int | str, ...] | list[str]) -> frozenset[int]:
    """Read numbers of cards, each of which is such as 5, or "7+"."""
    sizes: set[int] = set()
    for entry in entries:
        found = re.fullmatch(r"([0-9]{1,2}) ?(\+| or more)?", str(entry).strip())
        if not found or not 2 <= int(found[1]) <= MOST_COUNTED:
            raise InputError(
                f"cards cannot be {excerpt(str(entry))}; write a number from 2 to {MOST_COUNTED}, "
                'or one such as "7+"'
            )
        fewest = int(found[1])
        if found[2]:
            sizes.update(range(fewest, LONGEST_HAND + 1))
        else:
            sizes.add(fewest)
    return frozenset(sizes)


def _read_ups(patterns: list[str]) -> frozenset[int]:
    """Read the up cards that a line allows, as their values."""
    matches = any_card_matching(patterns)
    ups = set()
    for value in VALUES:
        of_value = matches[hard_value(value) == _HARD_VALUE]
        if of_value.any() and not of_value.all():
            raise InputError("up goes by the card's value alone; write 2 to 9, T or A")
        if of_value.all():
            ups.add(value)
    return frozenset(ups)


def _combination(
    pattern: str, suited: bool | None, totals: frozenset[int], sizes: frozenset[int]
) -> Combination:
    """Find the hands that match a pattern, in any order, and meet the line's other conditions."""
    words = card_words(pattern.replace("-", " "))
    if re.fullmatch("[2-9ATJQK]+", pattern.upper()):  # ranks run together, as in 777
        words = list(pattern.lower())
    size = len(words)
    if not 2 <= size <= MOST_MATCHED:
        raise InputError(f"hand must be two or three cards, and not {excerpt(pattern)}")
    cards = np.indices((DECK,) * size)
    holds = np.zeros((DECK,) * size, bool)
    for order in itertools.permutations(cards_matching(pattern, size)):
        matched = [matches[card] for matches, card in zip(order, cards, strict=True)]
        holds |= np.all(matched, axis=0)
    holds &= np.isin(totals_of_cards(cards), list(totals))
    if suited is not None:
        is_suited = (SUIT[cards] == SUIT[cards[0]]).all(axis=0)
        holds &= is_suited == suited
    if size not in sizes or not holds.any():
        raise InputError(f"can never pay: no {excerpt(pattern)} meets its other conditions")

    if set(words) == {"any"}:
        words = [str(size), "cards"]
    if suited:
        words.insert(0, "suited")
    elif suited is not None:
        words.insert(0, "unsuited")
    return Combination(" ".join(words), holds)
