"""Rounds of blackjack as side bets see them. They are made once a round, at our first seat."""

from functools import cached_property

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.settings import MOST_DEALER_CARDS
from cardsim_parallel.casino.blackjack.side_bets.bets import DEALER_BLACKJACK, SideBet
from cardsim_parallel.casino.blackjack.side_bets.dealer_bets import DealerBet
from cardsim_parallel.casino.blackjack.side_bets.dealer_kernel import find_dealer_lines
from cardsim_parallel.casino.blackjack.side_bets.rounds_kernel import Places, find_lines
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import ALIKE, CODES, POINTS
from cardsim_parallel.errors import InputError


class SideRounds:
    def __init__(self, dealer: Dealer, shoes: Shoes) -> None:
        self.dealer, self.shoes, self.played = dealer, shoes, dealer.deal(shoes, plainly=True)
        self.hands = self.played.rounds
        self._codes: dict[Bet, Array] = {}

    @cached_property
    def seen(self) -> Seen:
        sizes = np.diff(self.played.starts, append=np.uint16(0))
        sizes *= np.arange(1, 1 + sizes.shape[1]) < self.hands[:, None]  # the last does not matter
        if sizes.max() > 255:  # only arranged cards could do it
            raise InputError("side bets cannot follow a round of more than 255 cards")
        burned = np.full(len(self.hands), self.dealer.rules.burn)
        return Seen(
            self.hands, 0 * burned, burned, sizes.astype(np.uint8), np.arange(256, dtype=np.uint8)
        )

    @cached_property
    def cards(self) -> Bytes:
        """Up to the dealer's second card of the last round, or the card that it would have been."""
        needed = self._last_turn + (not self.dealer.rules.hole_card)
        self.shoes.require(np.minimum(needed, self.dealer.size))
        return self._cards_to(max(1, int(needed.max())))[0]

    @cached_property
    def points(self) -> Bytes:
        return POINTS[self.cards]

    def codes(self, bet: Bet) -> Array:
        if bet not in self._codes:
            rules = self.dealer.rules
            places = Places(rules.others, self._seats, self.played.dealers_turn, rules.hole_card)
            if isinstance(bet, DealerBet):
                found, needed = find_dealer_lines(
                    *self._cards_ahead, self.seen, places, self.dealer.tables, bet.table
                )
                self.shoes.require(np.minimum(needed, self.dealer.size))
            else:
                assert isinstance(bet, SideBet)
                found = find_lines(
                    self.cards, self.seen, places, DEALER_BLACKJACK, bet.line_of_cards
                )
            self._codes[bet] = found
        return self._codes[bet]

    @cached_property
    def _last_turn(self) -> Ints:
        """By shoe: the cards gone when the dealer's turn came in the last round."""
        last = np.maximum(self.hands - 1, 0)
        return np.asarray(
            self.played.dealers_turn[np.arange(len(last)), last] * (self.hands > 0), np.int64
        )

    @cached_property
    def _cards_ahead(self) -> tuple[Bytes, Ints]:
        """Enough to finish every hand of the dealer's."""
        return self._cards_to(int(self._last_turn.max()) + MOST_DEALER_CARDS)

    def _cards_to(self, depth: int) -> tuple[Bytes, Ints]:
        """Give so many cards of each shoe, and how many of those it really has."""
        dealer, decks = self.dealer, self.dealer.rules.decks
        if depth > dealer.size:
            cards, available = dealer.with_discards(self.shoes, self.played.last_start, CODES)
        else:
            cards = self.shoes.shuffled(decks, depth, CODES)
            available = np.minimum(self.shoes.sizes(decks), depth)
        return ALIKE["suits"][cards] if self.shoes.from_file else cards, available

    @cached_property
    def _seats(self) -> Bytes:
        rules, counter = self.dealer.rules, self.dealer.counter
        ours = np.full(self.played.spots.shape, rules.players, np.uint8)
        if counter and rules.spots:  # while we watch, someone plays those of the lowest count
            ours = np.where(self.played.spots, self.played.spots, np.uint8(counter.spots[0]))
        return ours + np.uint8(rules.others)
