"""All that the solver works out once for a set of rules, whatever the shoe."""

from functools import cached_property

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.casino.blackjack.analysis.dealer_kernel import dealer_finals
from cardsim_parallel.casino.blackjack.analysis.hands import Hands
from cardsim_parallel.casino.blackjack.analysis.positions import Positions
from cardsim_parallel.casino.blackjack.codes import BUST, NATURAL, NO_CARD, PLAY_NAMES, SURRENDER
from cardsim_parallel.casino.blackjack.graph import UP_VALUES, HandGraph
from cardsim_parallel.casino.blackjack.rules import Hand
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy


class Solver:
    """The hands, the positions, the choices and the money of one set of rules.

    A *policy* is an array with a play for every hand and up card. It may turn on a hand's very
    cards, and not only on their total.

    Money is in first bets. What a hand *hands back* is its net and the player's own stake.

    Attributes:
        choices: Each is what the player sees in a hand, and the value of the up card. Many hands
            face the same one: any three-card 16 against a ten, say.
        choice_of: By hand and up card.
        own: By hand, like the next: the player's own stake.
        to_double: What doubling adds to that.
        standing: By hand and up card: the ending of a stand.
        giving_up: Likewise, of a surrender or a rescue.
        on_bust: By ending, like the next two: what it hands back if the dealer busts.
        taken: And by the dealer's final score: how much less than that it then hands back.
        on_blackjack: What it hands back against a blackjack that takes every bet; or else 0.
        first_bet: By hand, up card and play: the net against a blackjack that takes no more than
            the first bet; or else 0.
    """

    def __init__(self, graph: HandGraph) -> None:
        rules = graph.rules
        self.graph = graph
        self.rules = rules
        hands = Hands(graph)
        self.hands = hands
        self.positions = Positions(hands)

        seen = graph.hand_of[hands.holding] * len(UP_VALUES) + np.arange(len(UP_VALUES))
        distinct, choice_of = np.unique(seen, return_inverse=True)
        self.choice_of = choice_of.reshape(seen.shape)
        self.choices: list[tuple[Hand, int]] = []
        for number in distinct.tolist():
            hand, up = divmod(number, len(UP_VALUES))
            self.choices.append((graph.hands.items[hand], UP_VALUES[up]))

        holdings = graph.holdings.items
        own = np.array([holding.stake.own for holding in holdings])
        doubled = np.array([graph.hand_rules.doubled(holding).stake.own for holding in holdings])
        self.own = own[hands.holding]
        self.to_double = (doubled - own)[hands.holding]
        self.standing = graph.ending_of[hands.holding]
        self.giving_up = graph.ending_of[graph.after[SURRENDER, NO_CARD, hands.holding]]

        nets = graph.pays / graph.ticks
        stakes = np.array([ending.stake.own for ending in graph.endings.items])
        self.on_bust = stakes + nets[:, BUST]
        self.taken = nets[:, [BUST]] - nets[:, dealer_finals(rules)]
        self.on_blackjack = np.zeros(len(nets))
        self.first_bet = np.zeros((*seen.shape, len(PLAY_NAMES)))
        if rules.loses_every_bet:
            self.on_blackjack = stakes + nets[:, NATURAL]
        else:
            first_bet = np.maximum(nets[:, NATURAL], -1)
            self.first_bet[:] = first_bet[self.standing][..., None]
            self.first_bet[..., SURRENDER] = first_bet[self.giving_up]

    @cached_property
    def unsplit(self) -> Array:
        """By hand: whether a round can come to it with no split."""
        return self.hands.reached_from(self.hands.dealt)

    def policy_of(self, strategy: Strategy) -> Array:
        """Give the plays that a strategy makes at a count of 0."""
        plays = np.array([strategy.decide(hand, up) for hand, up in self.choices])
        return np.asarray(plays[self.choice_of])
