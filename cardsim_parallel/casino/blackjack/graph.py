"""Every hand that the rules let a player hold, numbered, with where each play takes it.

The kernels and the solver know the rules of a hand through these tables alone.
"""

import itertools
import math
from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import DEALT, DOUBLE, HIT, PLAY_NAMES, SURRENDER
from cardsim_parallel.casino.blackjack.rules import (
    MAX_DENOMINATOR,
    Ending,
    Hand,
    HandRules,
    Holding,
    pay_off,
)
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE, hard_value
from cardsim_parallel.errors import InputError

Item = TypeVar("Item", bound=Hashable)

UP_VALUES = [ACE_VALUE, *range(2, 11)]  # tables by up card are in this order
MOST_HOLDINGS = 30_000  # which take some seconds to list
MOST_ENDINGS = codes.ENDING_MASK
MOST_TICKS = 2 * MAX_DENOMINATOR


class Numbered(Generic[Item]):
    """Gives each different item the next number, as it is first met."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.numbers: dict[Item, int] = {}

    def number(self, item: Item) -> int:
        number = self.numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class HandGraph:
    """The holdings of one set of rules.

    Attributes:
        opening: A hand's first holding, by whether its bet is free, its situation, and the kinds of
            its first card and its second.
        after: By play, the next card's kind, and holding: the holding that follows. A stand, a
            split and a play that is never allowed leave it as it is.
        hand_of: By holding and up card: its number among `hands`, which is what the player sees.
        ending_of: Likewise: its number among `endings`, should it take no more cards.
        allowed: By holding, up card and play.
        ticks: The parts of a unit in which every net is a whole number.
        pays: Ticks, by ending and the dealer's score.
    """

    def __init__(self, rules: BlackjackSettings) -> None:
        self.rules = rules
        self.hand_rules = HandRules(rules)
        self.kinds = self.hand_rules.kinds
        self.holdings: Numbered[Holding] = Numbered()
        self.hands: Numbered[Hand] = Numbered()
        self.endings: Numbered[Ending] = Numbered()
        # The rules are asked about one up card, of those that they treat alike.
        asked = [self.hand_rules.asks_of_up_card(up) for up in UP_VALUES]
        first_alike = [asked.index(answers) for answers in asked]
        places, spread = np.unique(first_alike, return_inverse=True)
        self._ups = [UP_VALUES[place] for place in places]

        self.opening = self._opening()
        hand_of = []
        ending_of = []
        after = []
        for holding in self.holdings.items:  # which grows meanwhile
            hands = [self.hand_rules.hand(holding, up) for up in self._ups]
            endings = [self.hand_rules.ending(holding, up) for up in self._ups]
            hand_of.append([self.hands.number(hand) for hand in hands])
            ending_of.append([self.endings.number(ending) for ending in endings])
            after.append(self._following(holding, hands))
            if len(self.holdings.items) > MOST_HOLDINGS or len(self.endings.items) > MOST_ENDINGS:
                raise InputError("game.bonuses tell too many hands apart; drop some lines")
        self.hand_of = np.array(hand_of)[:, spread]
        self.ending_of = np.array(ending_of)[:, spread]
        self.after = np.array(after, np.uint16).transpose(1, 2, 0).copy()
        self.allowed = np.array([hand.allowed for hand in self.hands.items])[self.hand_of]
        self.ticks = self._ticks()
        self.pays = np.array([self._pays(ending) for ending in self.endings.items], np.int32)
        self._check_original_bets()

    @property
    def most_at_stake(self) -> int:
        """No seat's round wins or loses more first bets than this, insurance and all."""
        is_natural = np.array([ending.how == "blackjack" for ending in self.endings.items])
        most = np.ceil(abs(self.pays).max(axis=1) / self.ticks).astype(int)
        on_split_hands = self.rules.max_hands * most[~is_natural].max()
        return 1 + int(max(on_split_hands, most[is_natural].max()))

    def dealt(self, first: int, second: int, up: int) -> Hand:
        """Give what the player sees in two cards of these values, with no bonus in sight."""
        holding = self.opening[0, DEALT, hard_value(first), hard_value(second)]
        hand: Hand = self.hands.items[self.hand_of[holding, UP_VALUES.index(up)]]
        return hand._replace(bonuses=())

    def hands_against(self, up: int) -> list[Hand]:
        """List all that the player can see in a hand, against an up card of this value."""
        numbers = np.unique(self.hand_of[:, UP_VALUES.index(up)])
        return [self.hands.items[number] for number in numbers]

    def idle_bonuses(self) -> list[int]:
        """List the places of the bonuses that no hand meets. Refuse one that others always hide."""
        met = set()
        paid = set()
        if self.rules.bonuses:
            for holding, up in itertools.product(self.holdings.items, self._ups):
                lines = self.hand_rules.lines_met(holding, up)
                met.update(lines)
                paid.update(lines[:1])
        places = range(len(self.rules.bonuses))
        for line in places:
            if line in met and line not in paid:
                raise InputError(
                    f"game.bonuses[{line}] can never pay, since an earlier line takes all its "
                    "hands; put the narrower line first"
                )
        return [line for line in places if line not in met]

    def _opening(self) -> Array:
        kinds = self.kinds
        shape = (2, len(codes.SITUATIONS), len(kinds.values), len(kinds.values))
        opening = np.zeros(shape, np.uint16)
        for situation, first, second in itertools.product(
            codes.SITUATIONS, kinds.every, kinds.every
        ):
            holding = self.hand_rules.two_cards(first, second, situation)
            opening[:, situation, first, second] = self.holdings.number(holding)
            if situation != DEALT and self.hand_rules.splits_free(kinds.values[first]):
                holding = self.hand_rules.two_cards(first, second, situation, is_free=True)
                opening[1, situation, first, second] = self.holdings.number(holding)
        return opening

    def _following(self, holding: Holding, hands: list[Hand]) -> list[list[int]]:
        """Give one holding's part of `after`. `hands` is what it is against the up cards."""
        hand_rules = self.hand_rules
        width = len(self.kinds.values)
        after = [[self.holdings.number(holding)] * width] * len(PLAY_NAMES)
        if any(hand.may_hit for hand in hands):
            after[HIT] = self._with_each_card(holding)
        if any(hand.may_double for hand in hands):
            after[DOUBLE] = self._with_each_card(hand_rules.doubled(holding))
        if any(hand.may_surrender for hand in hands):
            after[SURRENDER] = [self.holdings.number(hand_rules.given_up(holding))] * width
        return after

    def _with_each_card(self, holding: Holding) -> list[int]:
        numbers = [0]  # for codes.NO_CARD, which is never drawn
        for kind in self.kinds.every:
            numbers.append(self.holdings.number(self.hand_rules.with_card(holding, kind)))
        return numbers

    def _ticks(self) -> int:
        denominators = [bonus.pays.denominator for bonus in self.hand_rules.bonuses]
        ticks = math.lcm(2, self.hand_rules.natural_pays.denominator, *denominators)
        if ticks > MOST_TICKS:
            raise InputError(
                "game.bonuses: their pays and the blackjack's must have a common denominator of "
                f"{MOST_TICKS} at most"
            )
        return ticks

    def _pays(self, ending: Ending) -> list[int]:
        pays = []
        for score in range(17, codes.SCORES):
            net = pay_off(ending, score)
            pays.append(net.numerator * self.ticks // net.denominator)
        # The dealer stops short of 17 only when that changes nothing.
        return pays[:1] * 17 + pays

    def _check_original_bets(self) -> None:
        """Refuse rules under which a blackjack both takes a seat's first bet, and loses to it."""
        if not self.rules.original_bets_only:
            return
        if any(ending.how == "won" and ending.beats_blackjack for ending in self.endings.items):
            raise InputError(
                "game.original_bets_only cannot go with bonuses that win always, but for those on "
                'a blackjack; write wins = "at-once" in those lines, or drop original_bets_only'
            )
