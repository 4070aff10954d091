"""Rounds of blackjack as side bets see them. They are made once a round, at our first seat."""

from functools import cached_property

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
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
    """Plays some shoes, and finds the line of each side bet that each round meets."""

    def __init__(self, dealer: Dealer, shoes: Shoes) -> None:
        self.dealer = dealer
        self.shoes = shoes
        self.played = dealer.deal(shoes, plainly=True)
        self.hands = self.played.rounds
        self._codes: dict[Bet, Array] = {}

    @cached_property
    def seen(self) -> Seen:
        """Which cards a player has seen before each round. The burned ones are not shown."""
        sizes = np.diff(self.played.starts, append=np.uint16(0))
        # The size of a shoe's last round does not matter, and becomes 0 like those after it.
        has_next_round = np.arange(1, 1 + sizes.shape[1]) < self.hands[:, None]
        sizes *= has_next_round
        if sizes.max() > 255:  # only arranged cards could do it
            raise InputError("side bets cannot follow a round of more than 255 cards")
        burned = np.full(len(self.hands), self.dealer.rules.burn)
        return Seen(
            hands=self.hands,
            shown=np.zeros_like(burned),
            burned=burned,
            sizes=sizes.astype(np.uint8),
            cards_of=np.arange(256, dtype=np.uint8),
        )

    @cached_property
    def cards(self) -> Bytes:
        """Each shoe, up to the dealer's second card of the last round, or what would have been."""
        needed = self._last_turn
        if not self.dealer.rules.hole_card:
            needed = needed + 1
        self.shoes.require(np.minimum(needed, self.dealer.size))
        depth = max(1, int(needed.max()))
        cards, _ = self._cards_to(depth)
        return cards

    @cached_property
    def points(self) -> Bytes:
        return POINTS[self.cards]

    def codes(self, bet: Bet) -> Array:
        """Give the line of a bet that each round meets, by shoe and round."""
        if bet not in self._codes:
            self._codes[bet] = self._find_lines(bet)
        return self._codes[bet]

    def _find_lines(self, bet: Bet) -> Bytes:
        rules = self.dealer.rules
        places = Places(rules.others, self._seats, self.played.dealers_turn, rules.hole_card)
        if isinstance(bet, DealerBet):
            cards, available = self._cards_ahead
            found, needed = find_dealer_lines(
                cards, available, self.seen, places, self.dealer.tables, bet.table
            )
            self.shoes.require(np.minimum(needed, self.dealer.size))
            return found
        assert isinstance(bet, SideBet)
        return find_lines(self.cards, self.seen, places, DEALER_BLACKJACK, bet.line_of_cards)

    @cached_property
    def _last_turn(self) -> Ints:
        """By shoe: the cards gone when the dealer's turn came in the last round, or 0 if none."""
        last_round = np.maximum(self.hands - 1, 0)
        every_shoe = np.arange(len(self.hands))
        gone = self.played.dealers_turn[every_shoe, last_round]
        return np.where(self.hands > 0, gone, 0).astype(np.int64)

    @cached_property
    def _cards_ahead(self) -> tuple[Bytes, Ints]:
        """Enough cards to finish every hand of the dealer's, as `_cards_to` gives them."""
        return self._cards_to(int(self._last_turn.max()) + MOST_DEALER_CARDS)

    def _cards_to(self, depth: int) -> tuple[Bytes, Ints]:
        """Give so many cards of each shoe, and how many of those it really has."""
        dealer = self.dealer
        pack = dealer.rules.pack
        if depth > dealer.size:
            cards, available = dealer.with_discards(self.shoes, self.played.last_start, CODES)
        else:
            cards = self.shoes.shuffled(pack, depth, CODES)
            available = np.minimum(self.shoes.sizes(pack), depth)
        if self.shoes.from_file:
            cards = ALIKE["suits"][cards]
        return cards, available

    @cached_property
    def _seats(self) -> Bytes:
        """By shoe and round: the seats that are dealt to, ours and the others."""
        rules = self.dealer.rules
        counter = self.dealer.counter
        spots = self.played.spots
        ours = np.full(spots.shape, rules.players, np.uint8)
        if counter and rules.spots:  # while we watch, someone plays those of the lowest count
            ours = np.where(spots == 0, np.uint8(counter.spots[0]), spots)
        return ours + np.uint8(rules.others)
