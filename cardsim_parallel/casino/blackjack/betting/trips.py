"""Blackjack hands for trips, which follow our first seat, or all our spots together."""

import math
from collections.abc import Mapping

import numpy as np

from cardsim_parallel.basics.arrays import Ints
from cardsim_parallel.casino.betting import HandWords, Stakes, Wager
from cardsim_parallel.casino.blackjack.betting.stakes import Bets, read_bets
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.errors import InputError, error_context

WINNERS = {1: "player", -1: "dealer", 0: "push"}  # by the sign of a round's net
CARDS_A_HAND = 2.7  # on average


class BlackjackBetting:
    """Deals the rounds of trips, with each wager's stake on each.

    `wagers` is keyed by where each stands in the config, which errors name.
    """

    def __init__(self, dealer: Dealer, wagers: Mapping[str, Wager]) -> None:
        rules = dealer.rules
        self.dealer = dealer
        self.needs: Detail = dealer.graph.kinds.needs
        self.bets = []
        for where, wager in wagers.items():
            with error_context(where):
                self.bets.append(_bets_of(wager, dealer))
        # A stake is spread evenly over the spots, so ticks must divide by any number of them.
        self._parts = math.lcm(*rules.spots.values())
        self.ticks = [dealer.tables.ticks * self._parts] * len(wagers)
        self.chips = [bets.chips for bets in self.bets]
        self.ramps = [bets.in_words() for bets in self.bets]
        self.largest = dealer.graph.most_at_stake * self.ticks[0] * max(self.chips)
        self.exact_edges = [None] * len(wagers)
        self.variances = [None] * len(wagers)
        self.must_lose = [False] * len(wagers)
        seats = rules.others + rules.players
        cards_a_round = CARDS_A_HAND * (seats + 1)  # the dealer has a hand too
        self.hands_per_shoe = max(1, (dealer.cut - rules.burn) / cards_a_round)

    def exact_edges_on(self, shoes: Shoes) -> list[None]:
        return self.exact_edges

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        """Play the shoes. Give the number of rounds in each, and each wager's stakes."""
        played = self.dealer.deal(shoes)
        rules = self.dealer.rules
        # Counts and spots past a shoe's last round, or with no count, are unset but never matter.
        nets = played.nets[:, :, 0].astype(np.int32)
        chips = [bets.by_count.take(played.counts, mode="clip") for bets in self.bets]
        if rules.spots or rules.wong:
            spots = played.spots // rules.players
            nets = nets * self._parts // np.maximum(spots, 1)
            chips = [on_each * spots for on_each in chips]
        return played.rounds, [Stakes(staked, nets) for staked in chips]

    def describe(self, shoe: Shoes) -> HandWords:
        """Say who won each round of one shoe, and whether each wager bet on it."""
        rounds, stakes = self.deal(shoe)
        played = slice(rounds[0])
        signs = np.sign(stakes[0].nets[0, played])
        winners = [WINNERS[sign] for sign in signs.tolist()]
        bets = []
        for staked in stakes:
            bets.append(["player" if chips else "" for chips in staked.chips[0, played]])
        return HandWords(winners, bets)


def _bets_of(wager: Wager, dealer: Dealer) -> Bets:
    """Read a wager's bets. The game's own ramp and base bet stand in for any that it leaves out."""
    if wager.bet is not None:
        raise InputError("bet is for baccarat; blackjack systems take ramp and base_bet")
    if wager.ramp and not dealer.count:
        raise InputError('a ramp needs a count; add count = "hi-lo" under [game]')
    ramp = wager.ramp
    if ramp is None:
        ramp = dealer.rules.ramp
    base_bet = wager.base_bet
    if base_bet is None:
        base_bet = dealer.rules.base_bet
    return read_bets(ramp, base_bet)
