"""Baccarat for trips: a fixed bet, or one chosen by the shoe's results so far."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.baccarat.codes import HAND_CODES
from cardsim_parallel.casino.baccarat.dealer import Dealer, Dealt, Recorded
from cardsim_parallel.casino.baccarat.exact import fresh_shares
from cardsim_parallel.casino.baccarat.records.ties import lack_their_ties
from cardsim_parallel.casino.baccarat.rules import WINNERS
from cardsim_parallel.casino.baccarat.selection_kernel import (
    Road,
    Selector,
    choose_by_road,
    place_bets,
)
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.casino.bets.bet import MAX_TICKS, Bet
from cardsim_parallel.casino.bets.book import BetBook
from cardsim_parallel.casino.betting import HandWords, RampWords, Stakes, Wager
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import most_detailed
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.settings import Settings, read_settings

MAX_PATTERN = 12
NAMED = {"follow": {"B": "banker", "P": "player"}, "opposite": {"B": "player", "P": "banker"}}
COLUMNS_BACK = {"big-eye-boy": 1, "small-road": 2, "cockroach": 3, "cockroach-pig": 3}

# The bet to make after each run of results, such as "BBP", or None to sit the hand out.
# A fixed bet has the empty pattern, which always fits.
Patterns = Mapping[str, Bet | None]


class RoadSettings(Settings, frozen=True):
    road: Literal["big-eye-boy", "small-road", "cockroach", "cockroach-pig"]
    play: Literal["follow", "opposite"] = "follow"


class Selection:
    """What one system bets on: by a road, or by a machine whose states are the last few results."""

    def __init__(self, wager: Wager, book: BetBook[Bet]) -> None:
        if wager.ramp is not None or wager.base_bet is not None:
            raise InputError("ramp and base_bet are for blackjack; baccarat systems take bet")
        written = wager.bet
        if written is None:
            written = "banker"
        self.road: Road | None = None
        if not isinstance(written, str):
            self.road = _read_road(written)
        if self.road:
            # This gives Banker, then Player, as choose_by_road numbers them.
            patterns = _bets_by_pattern(NAMED["follow"], book)
        else:
            names = _names_by_pattern(written)
            patterns = _bets_by_pattern(names, book)
        bets_by_name = {bet.name: bet for bet in patterns.values() if bet}
        self.bets = list(bets_by_name.values())
        if not self.bets:
            raise InputError('every pattern is "none", so nothing is ever bet')
        self.fixed = patterns.get("")
        self.ticks = math.lcm(*(bet.ticks for bet in self.bets))
        if self.ticks > MAX_TICKS:
            raise InputError("its bets' pay-offs are too fine to combine; round them")
        self.pays = _pays_table(self.bets, self.ticks)
        self.selector = _build_selector(patterns, self.bets, self.pays)

    def place(self, dealt: Dealt | Recorded) -> Stakes:
        """Stake one chip on each hand's chosen bet, and settle it."""
        codes_by_bet = [dealt.codes(bet) for bet in self.bets]
        share_codes = all(codes is codes_by_bet[0] for codes in codes_by_bet)  # as most bets do
        if not self.road and share_codes:
            return place_bets(dealt.results, dealt.hands, codes_by_bet[0], self.selector)
        chosen = self.chosen(dealt)
        nets = [pays[codes] for pays, codes in zip(self.pays[1:], codes_by_bet, strict=True)]
        is_chosen = [chosen == number for number in range(1, len(self.pays))]
        chosen_nets = np.select(is_chosen, nets)
        chips = (chosen > 0).astype(np.int32)
        return Stakes(chips, chosen_nets.astype(np.int32))

    def chosen(self, dealt: Dealt | Recorded) -> Array:
        """By shoe and hand: the bet's number, found by having each bet pay that number."""
        if self.road:
            return choose_by_road(dealt.results, dealt.hands, tables().winner_of, self.road)
        numbers = np.indices(self.pays.shape, np.int32)[0]
        selector = self.selector._replace(pays=numbers)
        return place_bets(dealt.results, dealt.hands, dealt.results, selector).nets


class BaccaratBetting:
    """Every system's selection, placed on the same shoes. See `Betting` for the attributes."""

    def __init__(self, dealer: Dealer, book: BetBook[Bet], wagers: Mapping[str, Wager]) -> None:
        self.dealer = dealer
        self.selections = []
        for where, wager in wagers.items():
            with error_context(where):
                self.selections.append(Selection(wager, book))
        self.ticks = [selection.ticks for selection in self.selections]
        self.chips = [1] * len(self.selections)
        self.ramps: list[RampWords | None] = [None] * len(self.selections)
        self.exact_edges: list[float | None] = []
        self.variances: list[float | None] = []
        self.must_lose: list[bool] = []
        every_bet: list[Bet] = []
        for selection in self.selections:
            if selection.fixed:
                odds = selection.fixed.fresh_odds(dealer.pack)
                self.exact_edges.append(odds.ev)
                self.variances.append(odds.sd**2)
            else:
                self.exact_edges.append(None)
                self.variances.append(None)
            every_bet_loses = all(bet.fresh_odds(dealer.pack).ev < 0 for bet in selection.bets)
            self.must_lose.append(every_bet_loses)
            every_bet += selection.bets
        self.largest = max(int(np.abs(selection.pays).max()) for selection in self.selections)
        self.hands_per_shoe = max(1, dealer.closing / 5)
        self.needs = most_detailed(bet.needs for bet in every_bet)

    def exact_edges_on(self, shoes: Shoes) -> Sequence[float | None]:
        if not lack_their_ties(shoes, self.dealer.decks):
            return self.exact_edges
        decided = 1 - fresh_shares(self.dealer.decks)["tie"]
        edges: list[float | None] = []
        for selection, edge in zip(self.selections, self.exact_edges, strict=True):
            pushes_on_ties = selection.fixed and selection.fixed.name in ("banker", "player")
            edges.append(edge / decided if edge and pushes_on_ties else None)
        return edges

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        dealt = self.dealer.deal_or_read(shoes)
        return dealt.hands, [selection.place(dealt) for selection in self.selections]

    def describe(self, shoe: Shoes) -> HandWords:
        dealt = self.dealer.deal_or_read(shoe)
        hands = dealt.hands[0]
        selections = []
        for selection in self.selections:
            names = [""] + [bet.name for bet in selection.bets]  # bet 0 sits the hand out
            numbers = selection.chosen(dealt)[0, :hands]
            selections.append([names[number] for number in numbers])
        results = dealt.results[0, :hands]
        winners = [WINNERS[winner] for winner in tables().winner_of[results]]
        return HandWords(winners, selections)


def _pays_table(bets: Sequence[Bet], ticks: int) -> Array:
    """Tabulate the ticks won, by bet and code, with `ticks` to a unit. Bet 0 wins nothing."""
    pays = [np.resize(bet.pays, HAND_CODES) * (ticks // bet.ticks) for bet in bets]
    if np.abs(pays).max() >= 2**31:
        raise InputError("so large and fine a pay-off is only for side_bets; round the others")
    return np.array([np.zeros(HAND_CODES), *pays], np.int32)


def _build_selector(patterns: Patterns, bets: Sequence[Bet], pays: Array) -> Selector:
    """Build a machine with a state for each run of results, up to the longest pattern's length."""
    memory = max(len(pattern) for pattern in patterns)
    pasts = []
    for length in range(memory + 1):
        for letters in itertools.product("BP", repeat=length):
            pasts.append("".join(letters))
    state_of = {past: state for state, past in enumerate(pasts)}
    number_of = {bet.name: number for number, bet in enumerate(bets, start=1)}

    def state_after(results: str) -> int:
        forgotten = max(0, len(results) - memory)
        return state_of[results[forgotten:]]

    choices = []
    next_states = []
    for past in pasts:
        bet = _bet_after(past, patterns)
        if bet:
            choices.append(number_of[bet.name])
        else:
            choices.append(0)
        after_tie = state_of[past]
        next_states.append([state_after(past + "B"), state_after(past + "P"), after_tie])
    return Selector(
        choice=np.array(choices, np.uint8),
        next_state=np.array(next_states, np.uint16),
        pays=pays,
        winner_of=tables().winner_of,
    )


def _bet_after(past: str, patterns: Patterns) -> Bet | None:
    """Find the bet of the longest pattern that these results end with, if there is one."""
    for start in range(len(past) + 1):
        ending = past[start:]
        if ending in patterns:
            return patterns[ending]
    return None


def _bets_by_pattern(names: Mapping[str, str], book: BetBook[Bet]) -> Patterns:
    """Look up the bet that each pattern names. A fixed bet cannot sit out."""
    patterns: dict[str, Bet | None] = {}
    for pattern, name in names.items():
        if pattern and _means_no_bet(name, book):
            patterns[pattern] = None
        else:
            patterns[pattern] = book.bet(name)
    return patterns


def _means_no_bet(name: str, book: BetBook[Bet]) -> bool:
    """Whether the name is "none", and the user has no bet of that name."""
    return name.strip().lower() == "none" and all(bet.name != name for bet in book.bets)


def _read_road(table: Mapping[str, str]) -> Road | None:
    """Read a system's `bet` table as a road. None if it has neither of a road's keys."""
    lowered = {key.lower(): value for key, value in table.items()}
    if "road" not in lowered and "play" not in lowered:
        return None
    given = read_settings(lowered, RoadSettings, "bet")
    return Road(COLUMNS_BACK[given.road], follows=given.play == "follow")


def _names_by_pattern(table: str | Mapping[str, str]) -> dict[str, str]:
    """Read a system's `bet`, a word or a table of patterns, as a bet's name for each pattern."""
    if isinstance(table, str):
        return NAMED.get(table.lower(), {"": table})
    patterns = {pattern.upper(): name for pattern, name in table.items()}
    for pattern in patterns:
        if not re.fullmatch(f"[BP]{{1,{MAX_PATTERN}}}", pattern):
            raise InputError(
                f"the pattern {excerpt(pattern)} must be 1 to {MAX_PATTERN} letters B and P; "
                "selections ignore ties"
            )
    if not patterns or len(patterns) < len(table):
        raise InputError('bet needs distinct patterns, as in { BB = "player", PP = "banker" }')
    return patterns
