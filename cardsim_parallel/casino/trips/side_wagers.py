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
    """One system's side bets, which may need finer money than its main bet.

    Args:
        wagers: The side bets, as the config gives them.
        book: The game's bets and counts.
        chips: To a unit, for the main bet alone.
        ticks: To a chip, likewise.
    """

    def __init__(
        self, wagers: Sequence[SideWager], book: BetBook[Bet], chips: int, ticks: int
    ) -> None:
        self.bets = [book.bet(wager.bet) for wager in wagers]
        self.counts = [None if wager.count is None else book.count(wager.count) for wager in wagers]
        units = [exact_ratio(wager.units, "units") for wager in wagers]
        denominators = [unit.denominator for unit in units]
        if any(100 % denominator != 0 for denominator in denominators):
            raise InputError("units may have two decimals at most")

        self.chips = math.lcm(chips, *denominators)  # to a unit
        self.ticks = math.lcm(ticks, *(bet.ticks for bet in self.bets))  # to a chip
        self._chips_per_main_chip = self.chips // chips
        self._ticks_per_main_tick = self.ticks // ticks
        self._stakes = [int(unit * self.chips) for unit in units]
        self._pays = [
            bet.pays * (stake * self.ticks // bet.ticks)
            for bet, stake in zip(self.bets, self._stakes, strict=True)
        ]
        self.largest = sum(int(np.abs(pays).max()) for pays in self._pays)  # ticks, on one hand

        odds = [bet.fresh_odds(book.pack) for bet in self.bets]
        squares = sum((x.sd * float(unit)) ** 2 for x, unit in zip(odds, units, strict=True))
        self.variance = squares / float(sum(units)) ** 2  # for a unit spread over them all
        self.must_lose = not any(self.counts) and all(x.ev < 0 for x in odds)
        bet_needs = [bet.needs for bet in self.bets]
        count_needs = [count.needs for count in self.counts if count]
        self.needs = most_detailed([*bet_needs, *count_needs])

    def main(self, stakes: Stakes) -> Stakes:
        """Give the main bet's stakes in this finer money, and in 64 bits."""
        return Stakes(
            chips=stakes.chips * np.int64(self._chips_per_main_chip),
            nets=stakes.nets * np.int64(self._ticks_per_main_tick),
        )

    def place(self, dealt: DealtHands) -> Stakes:
        """Give the chips on all the side bets, and the ticks that they win, by shoe and hand."""
        longest = dealt.hands.max()
        chips, nets = np.zeros((2, len(dealt.hands), longest), np.int64)
        for bet, count, stake, pays in zip(
            self.bets, self.counts, self._stakes, self._pays, strict=True
        ):
            won = pays[dealt.codes(bet)[:, :longest]]
            if count:
                is_placed = count.is_placed(dealt)[:, :longest]
                # Multiplying by the mask is quicker than indexing by it.
                chips += stake * is_placed
                nets += won * is_placed
            else:
                chips += stake
                nets += won
        return Stakes(chips, nets)
