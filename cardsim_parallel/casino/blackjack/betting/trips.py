"""Blackjack hands for trips, which follow our first seat, or all our spots together."""

import math
from collections.abc import Mapping

import numpy as np

from cardsim_parallel.arrays import Ints
from cardsim_parallel.casino.betting import HandWords, Stakes, Wager
from cardsim_parallel.casino.blackjack.betting.stakes import read_bets
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.rules import most_at_stake
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.errors import InputError, error_context

WINNERS = {1: "player", -1: "dealer", 0: "push"}  # by the sign of a round's net


class BlackjackBetting:
    needs: Detail = "values"

    def __init__(self, dealer: Dealer, wagers: Mapping[str, Wager]) -> None:
        rules, self.dealer = dealer.rules, dealer
        self.bets = []
        for where, wager in wagers.items():
            with error_context(where):
                if wager.bet is not None:
                    raise InputError(
                        "bet is for baccarat; blackjack systems take ramp and base_bet"
                    )
                if wager.ramp and not dealer.count:
                    raise InputError('a ramp needs a count; add count = "hi-lo" under [game]')
                ramp = rules.ramp if wager.ramp is None else wager.ramp
                base_bet = rules.base_bet if wager.base_bet is None else wager.base_bet
                self.bets.append(read_bets(ramp, base_bet))
        # A stake is spread evenly over the spots, so ticks must divide by any number of them.
        self._parts = math.lcm(*rules.spots.values())
        self.ticks = [dealer.tables.ticks * self._parts] * len(wagers)
        self.chips = [bets.chips for bets in self.bets]
        self.largest = most_at_stake(rules) * self.ticks[0] * max(self.chips)
        self.exact_edges = self.variances = [None] * len(wagers)
        self.must_lose = [False] * len(wagers)
        seats = rules.others + rules.players
        self.hands_per_shoe = max(1, (dealer.cut - rules.burn) / (2.7 * (seats + 1)))

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        played, rules = self.dealer.deal(shoes), self.dealer.rules
        # Counts and spots past a shoe's last round, or with no count, are unset but never matter.
        nets = played.nets[:, :, 0].astype(np.int32)
        chips = [bets.by_count.take(played.counts, mode="clip") for bets in self.bets]
        if rules.spots or rules.wong:
            spots = played.spots // rules.players
            nets = nets * self._parts // np.maximum(spots, 1)
            chips = [on_each * spots for on_each in chips]
        return played.rounds, [Stakes(staked, nets) for staked in chips]

    def describe(self, shoe: Shoes) -> HandWords:
        rounds, stakes = self.deal(shoe)
        played = slice(rounds[0])
        winners = [WINNERS[sign] for sign in np.sign(stakes[0].nets[0, played]).tolist()]
        bets = [["player" if chips else "" for chips in x.chips[0, played]] for x in stakes]
        return HandWords(winners, bets)
