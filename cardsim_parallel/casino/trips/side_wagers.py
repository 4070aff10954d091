"""The side bets that a system makes beside its main bet."""

import math
from collections.abc import Sequence

import numpy as np

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.betting import Stakes
from cardsim_parallel.casino.cards.text import most_detailed
from cardsim_parallel.casino.trips.settings import SideWager
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import exact_ratio


class SideWagers:
    """They may need finer money than the main bet, which has so many `chips` and `ticks`."""

    def __init__(
        self, wagers: Sequence[SideWager], book: BetBook[Bet], chips: int, ticks: int
    ) -> None:
        self.bets = [book.bet(wager.bet) for wager in wagers]
        self.counts = [None if x.count is None else book.count(x.count) for x in wagers]
        units = [exact_ratio(wager.units, "units") for wager in wagers]
        if any(100 % x.denominator for x in units):
            raise InputError("units may have two decimals at most")
        self.chips = math.lcm(chips, *(x.denominator for x in units))  # to a unit
        self.ticks = math.lcm(ticks, *(bet.ticks for bet in self.bets))  # to a chip
        self._finer = self.chips // chips, self.ticks // ticks
        self._stakes = [int(x * self.chips) for x in units]
        self._pays = [
            bet.pays * (stake * self.ticks // bet.ticks)
            for bet, stake in zip(self.bets, self._stakes, strict=True)
        ]
        self.largest = sum(int(np.abs(pays).max()) for pays in self._pays)  # ticks, on one hand
        odds = [bet.fresh_odds(book.decks) for bet in self.bets]
        squares = sum((x.sd * float(unit)) ** 2 for x, unit in zip(odds, units, strict=True))
        self.variance = squares / float(sum(units)) ** 2  # for a unit spread over them all
        self.must_lose = not any(self.counts) and all(x.ev < 0 for x in odds)
        counted = [count.needs for count in self.counts if count]
        self.needs = most_detailed([*(bet.needs for bet in self.bets), *counted])

    def main(self, stakes: Stakes) -> Stakes:
        """The main bet, in this finer money."""
        return Stakes(*(x * np.int64(by) for x, by in zip(stakes, self._finer, strict=True)))

    def place(self, dealt: DealtHands) -> Stakes:
        """The chips on all of them, and the ticks that all those chips win."""
        hands = slice(dealt.hands.max())
        chips, nets = np.zeros((2, len(dealt.hands), hands.stop), np.int64)
        for bet, count, stake, pays in zip(
            self.bets, self.counts, self._stakes, self._pays, strict=True
        ):
            placed = count.is_placed(dealt)[:, hands] if count else True
            chips += stake * placed
            nets += pays[dealt.codes(bet)[:, hands]] * placed
        return Stakes(chips, nets)
