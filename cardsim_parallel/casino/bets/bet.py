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

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.settings import PayLine
from cardsim_parallel.casino.cards.pack import Pack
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

    # By term, then by line: how many times the term counts. The loss has no entry.
    times: dict[tuple[int, ...], dict[int, int]]


def repeats_in(term: Sequence[int]) -> int:
    """Count the earlier cards of a term that were taken from its last set."""
    return sum(1 for earlier in term[:-1] if earlier & term[-1])


def bits_of(members: Array) -> int:
    """Make a term's set, from whether each card is in it."""
    return sum(1 << card for card in np.flatnonzero(members).tolist())


def members_of(cards: int) -> Array:
    """By card: whether it is in a term's set."""
    bits = (cards >> np.arange(DECK, dtype=np.int64)) & 1
    return bits.astype(bool)


class Bet(ABC):
    """A named pay table. Its pay-offs are kept as whole ticks, of which `ticks` make a unit."""

    needs: Detail  # what a cards file must say for the bet to be settled
    hands_column: str  # the tally column that counts the hands on which the bet is made
    # Where the game counts hands by a tally column that settles the bet: the ticks won, by column.
    by_column: Mapping[str, int] | None = None

    def __init__(self, name: str, lines: Sequence[PayLine]) -> None:
        self.name = name
        self.lines = lines
        amounts = [exact_ratio(line.pays, "pays") for line in lines]
        self.ticks = math.lcm(*(amount.denominator for amount in amounts))
        if self.ticks > MAX_TICKS or not all(-1 <= amount <= MAX_PAY for amount in amounts):
            raise InputError(f"pays must lie from -1 to {MAX_PAY:,}, with four decimals at most")
        if max(amounts) * self.ticks > MOST_TICKS_WON:
            raise InputError(
                "beside a pay-off above 1,000,000, pays may have three decimals at most"
            )
        # Wherever lines are numbered, a loss is one more after the last.
        amounts.append(Fraction(-1))
        self.line_pays: Ints = np.array([int(amount * self.ticks) for amount in amounts], np.int64)
        # A dealt hand has a code. Unless a game has codes that its bets share, it is the line met.
        self.line_of_code: Array = np.minimum(np.arange(NO_HAND + 1), len(lines))
        self.histogram = f"lines:{name}"  # the name of the tally's histogram of those codes
        self._odds: dict[bytes, BetOdds] = {}
        self._enough: dict[Pack, float] = {}  # `_enough_hands`

    @abstractmethod
    def ways(self, left: Ints) -> list[int]:
        """How many deals meet each line, with `left` of each of the 52 cards."""

    @abstractmethod
    def by_cards(self) -> LinesByCards | LinesByTerms | None:
        """Give the bet as a function of the next few cards, or None if that would be too large."""

    @cached_property
    def pays(self) -> Ints:
        """Ticks won, by code."""
        return self.line_pays[self.line_of_code]

    def odds(self, left: Ints) -> BetOdds:
        """Give the exact odds, with `left` of each of the 52 cards."""
        key = left.tobytes()
        if key not in self._odds:
            self._odds[key] = self.odds_over(self.ways(left), self.line_pays.tolist())
        return self._odds[key]

    def fresh_odds(self, pack: Pack) -> BetOdds:
        """Give the exact odds of the first hand from a full shoe."""
        return self.odds(pack.fresh)

    def least_error(self, hands: int, pack: Pack) -> float:
        """Give the least standard error to report for the net over so many hands.

        That is the exact error if the hands are too few to show the rare pay-offs, and else 0.
        """
        if pack not in self._enough:
            self._enough[pack] = self._enough_hands(pack)
        if hands < self._enough[pack]:
            return self.fresh_odds(pack).sd * math.sqrt(hands)
        return 0.0

    def _enough_hands(self, pack: Pack) -> float:
        """Work out how many hands it takes for the rare pay-offs to show."""
        ways = np.array(self.ways(pack.fresh), float)
        gaps = self.line_pays - np.average(self.line_pays, weights=ways)
        variance = np.average(gaps**2, weights=ways)
        fourth_moment = np.average(gaps**4, weights=ways)
        if not variance:
            return 0
        # The kurtosis is about the hands for each of the wins that make most of the variance.
        return float(ENOUGH_WINS * fourth_moment / variance**2)

    def odds_over(self, hands: Iterable[int], pays: Iterable[int]) -> BetOdds:
        """Give the odds over so many `hands` at each of these `pays`, which are in ticks."""
        cases = list(zip(hands, pays, strict=True))
        total = sum(count for count, _ in cases)
        ev = Fraction(sum(count * pay for count, pay in cases), total * self.ticks)
        square = Fraction(sum(count * pay**2 for count, pay in cases), total * self.ticks**2)
        wins = sum(count for count, pay in cases if pay > 0)
        return BetOdds(float(ev), math.sqrt(square - ev**2), wins / total)


def first_lines(holding: Iterable[Array], shape: Sequence[int], refuse_idle: bool = True) -> Bytes:
    """Find the first line that holds in each case. Where none does, give the number of lines.

    Args:
        holding: For each line, whether it holds in each case.
        shape: The shape of the array of cases.
        refuse_idle: Whether to refuse a line that is never the first to hold.
    """
    lines = np.zeros(shape, np.uint8)
    unsettled = np.ones(shape, bool)
    for line, holds in enumerate(holding):
        if refuse_idle and not (holds & unsettled).any():
            raise never_pays(line)
        unsettled &= ~holds
        lines += unsettled  # those cases go on to the next line
    return lines


def never_pays(line: int) -> InputError:
    return InputError(
        f"lines[{line}] can never pay: no hand meets it, or an earlier line takes them all"
    )
