"""The rules of a player's hand, plainly. The kernels' tables and the solver follow from these."""

from fractions import Fraction
from typing import Literal, NamedTuple

from cardsim_parallel.casino.blackjack.bonuses import MOST_MATCHED, Bonus, Combination, read_bonuses
from cardsim_parallel.casino.blackjack.codes import BUST, DEALT, NATURAL, PUSHING_22, SPLIT_AT_LIMIT
from cardsim_parallel.casino.blackjack.kinds import Kinds
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE, Total, hard_value, total_of
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import exact_ratio

# The limits on what a blackjack pays.
MAX_PAY = 10
MAX_DENOMINATOR = 100


class Stake(NamedTuple):
    """What rides on a hand, in first bets."""

    own: int = 1
    free: int = 0  # put up by the house: it wins as usual, and costs nothing if it loses
    doubles: int = 0
    own_before: int = 0  # before the last double


class Holding(NamedTuple):
    """All that the rules remember of a player's hand. They forget what no rule asks about."""

    total: Total
    cards: int  # up to the most that any rule tells apart
    stake: Stake
    situation: int = DEALT
    kinds: tuple[int, ...] = ()  # of its cards, while it has two
    is_split_ace: bool = False  # while it has two cards, too
    combinations: frozenset[int] = frozenset()  # the numbers of those that its cards make
    gave_up: Literal["surrender", "early surrender", "rescue"] | None = None

    @property
    def is_natural(self) -> bool:
        return self.cards == 2 and self.total.points == 21 and self.situation == DEALT


class Hand(NamedTuple):
    """What a player's decision depends on: the total, and the plays that the rules allow."""

    total: int
    soft: bool
    pair: int | None = None  # the value of each, if it is two cards alike
    may_hit: bool = True
    may_double: bool = False
    may_split: bool = False
    may_surrender: bool = False  # which is a rescue, once the hand is doubled
    cards: int = 0  # given only from three up, and only where some rule counts them
    doubles: int = 0
    is_free: bool = False
    bonuses: tuple[str, ...] = ()  # the combinations that it is, or that one more card can make

    @property
    def allowed(self) -> tuple[bool, ...]:
        """Whether it may make each play, in the order of codes.py. It may always stand."""
        return True, self.may_hit, self.may_split, self.may_double, self.may_surrender

    @property
    def has_choice(self) -> bool:
        return self.may_hit or self.may_split or self.may_double or self.may_surrender


class Ending(NamedTuple):
    """How a hand has finished, before the dealer plays."""

    how: Literal["stood", "bust", "blackjack", "won", "surrender", "early surrender", "rescue"]
    stake: Stake
    total: int = 0  # if it stood
    pays: Fraction = Fraction(1)  # for each unit of the stake, if it wins
    beats_blackjack: bool = False


class HandRules:
    """What may be done with a hand, what that makes of it, and how it ends.

    Cards are given as their kinds, but the dealer's `up` card as its value, from 2 to 11.
    """

    def __init__(self, rules: BlackjackSettings) -> None:
        self.rules = rules
        self.natural_pays = blackjack_pays(rules)
        self.bonuses = read_bonuses(rules)
        # Combinations are numbered through all the lines.
        self._combinations: list[Combination] = []
        self._numbers_of_line: list[range] = []
        for bonus in self.bonuses:
            first = len(self._combinations)
            self._combinations += bonus.combinations
            self._numbers_of_line.append(range(first, len(self._combinations)))
        self.kinds = Kinds(self._combinations)
        self._hard_doubles = rules.hard_doubles
        self._free_doubles = rules.free_double_totals

        counting = [bonus for bonus in self.bonuses if not bonus.combinations]
        self._most_cards = max([3, *(bonus.cards_told_apart for bonus in counting)])
        on_any_cards = rules.double_any_cards or rules.surrender_any_cards
        self._counts_cards = on_any_cards or self._most_cards > 3
        self._counts_doubled_cards = any(
            bonus.line.after_double and bonus.cards_told_apart > 3 for bonus in counting
        )
        self._remembers_split = (
            rules.surrender_any_cards
            or (rules.double_any_cards and not rules.double_after_split)
            or not all(bonus.line.after_split for bonus in self.bonuses)
        )

    def two_cards(self, first: int, second: int, situation: int, is_free: bool = False) -> Holding:
        """Begin a hand. After a split, `first` is the card that was split.

        `is_free` says that the house has put up its bet, as it does for the hands that a free split
        adds.
        """
        values = [self.kinds.values[first], self.kinds.values[second]]
        total = total_of(sum(map(hard_value, values)), has_ace=ACE_VALUE in values)
        stake = Stake()
        if is_free:
            stake = Stake(own=0, free=1)
        is_split_ace = situation != DEALT and values[0] == ACE_VALUE
        if situation != DEALT and values[0] != values[1]:
            situation = SPLIT_AT_LIMIT  # only a pair has any use for room
        kinds = tuple(sorted((first, second)))
        return Holding(total, 2, stake, situation, kinds, is_split_ace, self._made_by(kinds))

    def splits_free(self, value: int) -> bool:
        return self.rules.free_splits and value != 10

    def with_card(self, holding: Holding, kind: int) -> Holding:
        value = self.kinds.values[kind]
        hard_total = holding.total.points - 10 * holding.total.soft + hard_value(value)
        total = total_of(hard_total, has_ace=holding.total.soft or value == ACE_VALUE)
        if total.points > 21:
            return Holding(Total(22, soft=False), self._most_cards, holding.stake)
        cards = min(holding.cards + 1, self._most_cards)
        if holding.stake.doubles and not self._counts_doubled_cards:
            cards = self._most_cards
        situation = DEALT
        if holding.situation != DEALT and self._remembers_split:
            situation = SPLIT_AT_LIMIT
        combinations: frozenset[int] = frozenset()
        if holding.kinds:
            combinations = self._made_by((*holding.kinds, kind))
        return Holding(total, cards, holding.stake, situation, combinations=combinations)

    def doubled(self, holding: Holding) -> Holding:
        """Double the whole stake, before the card that goes with that."""
        own, free, doubles, _ = holding.stake
        total = holding.total
        if holding.cards == 2 and not total.soft and total.points in self._free_doubles:
            stake = Stake(own, free + own + free, doubles + 1, own_before=own)
        else:
            stake = Stake(own + own + free, free, doubles + 1, own_before=own)
        return holding._replace(stake=stake)

    def given_up(self, holding: Holding) -> Holding:
        """Surrender a hand, or rescue a doubled one."""
        ended = Holding(Total(0, soft=False), self._most_cards, holding.stake)
        if holding.stake.doubles:
            return ended._replace(gave_up="rescue")
        if holding.cards == 2 and self.rules.surrenders_early:
            return ended._replace(gave_up="early surrender")
        return ended._replace(gave_up="surrender")

    def hand(self, holding: Holding, up: int) -> Hand:
        """Give what the player sees in a hand, with the plays that are allowed."""
        rules = self.rules
        points, soft = holding.total
        stake = holding.stake
        if self.ending(holding, up).how != "stood":
            return Hand(points, soft, may_hit=False)

        was_split = holding.situation != DEALT
        has_two_cards = holding.cards == 2
        may_hit = not stake.doubles and (rules.hit_split_aces or not holding.is_split_ace)
        if stake.doubles:
            may_double = stake.doubles <= rules.redoubles
            # After a free double, a rescue would keep nothing.
            may_surrender = rules.double_rescue and stake.own > stake.own_before
            counts_cards = self._counts_doubled_cards
        else:
            may_double = may_hit and (has_two_cards or rules.double_any_cards)
            may_double &= rules.double_after_split or not was_split
            may_surrender = has_two_cards or rules.surrender_any_cards
            may_surrender &= self._surrenders_against(up) and not was_split
            counts_cards = self._counts_cards
        if self._hard_doubles is not None:
            may_double &= not soft and points in self._hard_doubles

        pair = None
        if has_two_cards:
            first, second = (self.kinds.values[kind] for kind in holding.kinds)
            if first == second:
                pair = first
        has_room = holding.situation != SPLIT_AT_LIMIT and rules.max_hands > 1
        may_split = bool(pair) and has_room and (rules.resplit_aces or not holding.is_split_ace)

        cards = 0
        if counts_cards and not has_two_cards:
            cards = holding.cards
        bonuses: tuple[str, ...] = ()
        # Whether to split again goes by the pair alone, and not by a bonus or a free bet. That is
        # what lets a split be priced exactly.
        if may_hit and not (pair and was_split):
            bonuses = self._possible(holding, up)
        return Hand(
            points,
            soft,
            pair,
            may_hit=may_hit,
            may_double=may_double,
            may_split=may_split,
            may_surrender=may_surrender,
            cards=cards,
            doubles=stake.doubles,
            is_free=stake.free > 0 and not may_split,
            bonuses=bonuses,
        )

    def ending(self, holding: Holding, up: int) -> Ending:
        """Say how a hand ends if it takes no more cards."""
        stake = holding.stake
        if holding.gave_up:
            return Ending(holding.gave_up, stake)
        if holding.total.points > 21:
            return Ending("bust", stake)
        pays = Fraction(1)
        wins = "as-usual"
        lines = self.lines_met(holding, up)
        if lines:
            pays = self.bonuses[lines[0]].pays
            wins = self.bonuses[lines[0]].line.wins
        if holding.is_natural:
            if not lines or pays < self.natural_pays:
                pays = self.natural_pays
            return Ending("blackjack", stake, pays=pays, beats_blackjack=wins == "always")
        if wins != "as-usual":
            return Ending("won", stake, pays=pays, beats_blackjack=wins == "always")
        return Ending("stood", stake, holding.total.points, pays)

    def lines_met(self, holding: Holding, up: int) -> list[int]:
        """List the bonuses that a hand meets, by their places. The first is the one that pays."""
        met = []
        for line, bonus in enumerate(self.bonuses):
            if bonus.combinations:
                has_cards = not holding.combinations.isdisjoint(self._numbers_of_line[line])
            else:
                has_cards = holding.cards in bonus.sizes and holding.total.points in bonus.totals
            is_as_natural = bonus.line.blackjack in (None, holding.is_natural)
            if has_cards and is_as_natural and _applies(bonus, holding, up):
                met.append(line)
        return met

    def asks_of_up_card(self, up: int) -> tuple[bool, ...]:
        """Give all that the rules ask about an up card. Those with the same answers are alike."""
        return self._surrenders_against(up), *(up in bonus.ups for bonus in self.bonuses)

    def _surrenders_against(self, up: int) -> bool:
        if self.rules.surrender == "early-ten":
            return up != ACE_VALUE
        return self.rules.surrender != "none"

    def _made_by(self, kinds: tuple[int, ...]) -> frozenset[int]:
        """Give the numbers of the combinations that these two or three cards are."""
        cards = tuple(self.kinds.examples[kind] for kind in kinds)
        made = []
        for number, combination in enumerate(self._combinations):
            if combination.holds.ndim == len(cards) and combination.holds[cards]:
                made.append(number)
        return frozenset(made)

    def _possible(self, holding: Holding, up: int) -> tuple[str, ...]:
        """Name the combinations that a hand is, or can be with one more card, in their order."""
        cards = tuple(self.kinds.examples[kind] for kind in holding.kinds)
        names = []
        for bonus, numbers in zip(self.bonuses, self._numbers_of_line, strict=True):
            if not _applies(bonus, holding, up):
                continue
            for number in numbers:
                name, holds = self._combinations[number]
                lacks_one = len(cards) == 2 and holds.ndim == MOST_MATCHED and holds[cards].any()
                if (lacks_one or number in holding.combinations) and name not in names:
                    names.append(name)
        return tuple(names)


def _applies(bonus: Bonus, holding: Holding, up: int) -> bool:
    """Tell whether a line is open to a hand, whatever that hand's cards."""
    if holding.stake.doubles and not bonus.line.after_double:
        return False
    if holding.situation != DEALT and not bonus.line.after_split:
        return False
    return up in bonus.ups


def pay_off(ending: Ending, dealer: int) -> Fraction:
    """Give a hand's net in first bets, against the dealer's score as codes.py holds it."""
    stake = ending.stake
    won = ending.pays * (stake.own + stake.free)
    lost = Fraction(-stake.own)
    if ending.how == "early surrender":
        return lost / 2
    if ending.how == "rescue":
        return Fraction(-stake.own_before)
    if dealer == NATURAL:
        if ending.beats_blackjack:
            return won
        if ending.how == "blackjack":
            return Fraction(0)
        return lost
    if ending.how == "surrender":
        return lost / 2
    if ending.how == "bust":
        return lost
    if ending.how in ("blackjack", "won"):
        return won
    if dealer in (PUSHING_22, ending.total):
        return Fraction(0)
    if dealer == BUST or ending.total > dealer:
        return won
    return lost


def insurance_pay_off(dealer: int) -> Fraction:
    """Give the net of insuring one unit, from the dealer's score. It is half the bet, at 2 to 1."""
    if dealer == NATURAL:
        return Fraction(1)
    return Fraction(-1, 2)


def blackjack_pays(rules: BlackjackSettings) -> Fraction:
    """Read what a natural pays as an exact ratio, and refuse one beyond the limits."""
    pays = exact_ratio(rules.blackjack_pays, "game.blackjack_pays")
    if not 0 <= pays <= MAX_PAY or pays.denominator > MAX_DENOMINATOR:
        raise InputError(
            f'game.blackjack_pays must be a ratio such as "3:2", from 0 to {MAX_PAY}, '
            f"with a denominator of {MAX_DENOMINATOR} at most"
        )
    return pays
