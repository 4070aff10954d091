"""A bet is a pay table: the first line that holds pays, and with none the bet is lost.

One table serves the simulation, exact odds, counting, trips and `protect` alike. Each game says,
in a subclass, which line a hand meets.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.settings import PayLine
from cardsim_parallel.casino.cards.text import DECK, Detail
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import exact_ratio

MAX_PAY = 10_000_000
MAX_TICKS = 10_000
MOST_TICKS_WON = 10**10  # on one hand, so that a shoe's total fits the kernel's gain word
ENOUGH_WINS = 50
NO_HAND = 255  # the code that pads a shoe's row of hands


class BetOdds(NamedTuple):
    ev: float
    sd: float
    hit_rate: float


class LinesByCards(NamedTuple):
    """A bet as a function of the next few cards, in whatever order."""

    kind_of: Bytes  # by card: cards of one kind are alike to the bet
    lines: Bytes  # an axis for each card, by its kind


class LinesByTerms(NamedTuple):
    """A bet on any number of cards: the chance of each line, as a sum of terms.

    A term stands for the chance that the next few cards come from these sets in turn. A set has a
    bit for each of the 52 cards. Any two sets of a term are apart, or else the earlier lies within
    the later. So each card has its set's cards to come from, less one for each such earlier set.
    """

    times: dict[tuple[int, ...], dict[int, int]]  # that a term counts for each line; not the loss


def repeats_in(term: Sequence[int]) -> int:
    """Count the earlier cards of a term that were taken from its last set."""
    return sum(1 for earlier in term[:-1] if earlier & term[-1])


def bits_of(members: Array) -> int:
    """Make a term's set, from whether each card is in it."""
    return sum(1 << card for card in np.flatnonzero(members).tolist())


def members_of(cards: int) -> Array:
    """By card: whether it is in a term's set."""
    return (cards >> np.arange(DECK, dtype=np.int64) & 1).astype(bool)


class Bet(ABC):
    needs: Detail  # what a cards file must say for the bet to be settled
    hands_column: str  # of the tally, which counts the hands that it is made on
    # Where the game counts hands by a tally column that settles the bet: the ticks won, by column.
    by_column: Mapping[str, int] | None = None

    def __init__(self, name: str, lines: Sequence[PayLine]) -> None:
        self.name, self.lines = name, lines
        amounts = [exact_ratio(line.pays, "pays") for line in lines]
        self.ticks = math.lcm(*(x.denominator for x in amounts))  # to a unit, so that all are whole
        if self.ticks > MAX_TICKS or not all(-1 <= amount <= MAX_PAY for amount in amounts):
            raise InputError(f"pays must lie from -1 to {MAX_PAY:,}, with four decimals at most")
        if max(amounts) * self.ticks > MOST_TICKS_WON:
            raise InputError(
                "beside a pay-off above 1,000,000, pays may have three decimals at most"
            )
        # Wherever lines are numbered, a loss is one more after the last.
        self.line_pays: Ints = np.array(
            [int(x * self.ticks) for x in [*amounts, Fraction(-1)]], np.int64
        )
        # A dealt hand has a code. Unless a game has codes that its bets share, it is the line met.
        self.line_of_code: Array = np.minimum(np.arange(NO_HAND + 1), len(lines))
        self.histogram = f"lines:{name}"  # in the tally, of those codes
        self._odds: dict[bytes, BetOdds] = {}
        self._enough: dict[int, float] = {}  # by decks

    @abstractmethod
    def ways(self, left: Ints) -> list[int]:
        """How many deals meet each line, with `left` of each of the 52 cards."""

    @abstractmethod
    def by_cards(self) -> LinesByCards | LinesByTerms | None:
        """None if that table would be too large."""

    @cached_property
    def pays(self) -> Ints:
        """Ticks won, by code."""
        return self.line_pays[self.line_of_code]

    def odds(self, left: Ints) -> BetOdds:
        if (key := left.tobytes()) not in self._odds:
            self._odds[key] = self.odds_over(self.ways(left), self.line_pays.tolist())
        return self._odds[key]

    def fresh_odds(self, decks: int) -> BetOdds:
        return self.odds(np.full(DECK, decks))

    def least_error(self, hands: int, decks: int) -> float:
        """Of the net over so many hands, if they are too few to show its rare pay-offs; else 0."""
        if decks not in self._enough:
            ways = np.array(self.ways(np.full(DECK, decks)), float)
            gaps = self.line_pays - np.average(self.line_pays, weights=ways)
            second, fourth = (np.average(gaps**power, weights=ways) for power in (2, 4))
            # The kurtosis is about the hands for each of the wins that make most of the variance.
            self._enough[decks] = ENOUGH_WINS * fourth / second**2 if second else 0
        return self.fresh_odds(decks).sd * math.sqrt(hands) if hands < self._enough[decks] else 0.0

    def odds_over(self, hands: Iterable[int], pays: Iterable[int]) -> BetOdds:
        """Over so many hands at each of these pay-offs."""
        cases = list(zip(hands, pays, strict=True))
        total = sum(count for count, _ in cases)
        ev = Fraction(sum(count * pay for count, pay in cases), total * self.ticks)
        square = Fraction(sum(count * pay**2 for count, pay in cases), total * self.ticks**2)
        wins = sum(count for count, pay in cases if pay > 0)
        return BetOdds(float(ev), math.sqrt(square - ev**2), wins / total)


def first_lines(holding: Iterable[Array], shape: Sequence[int], refuse_idle: bool = True) -> Bytes:
    """The first line that holds in each case, from the cases in which each line holds."""
    lines, unsettled = np.zeros(shape, np.uint8), np.ones(shape, bool)
    for i, holds in enumerate(holding):
        if refuse_idle and not (holds & unsettled).any():
            raise never_pays(i)
        unsettled &= ~holds
        lines += unsettled
    return lines


def never_pays(line: int) -> InputError:
    return InputError(
        f"lines[{line}] can never pay: no hand meets it, or an earlier line takes them all"
    )
