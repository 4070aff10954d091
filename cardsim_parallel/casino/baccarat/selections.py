"""Baccarat for trips: a fixed bet, or one chosen by the shoe's results so far."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Literal

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.baccarat.codes import HAND_CODES
from cardsim_parallel.casino.baccarat.dealer import Dealer, Dealt, Recorded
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
from cardsim_parallel.casino.betting import HandWords, Stakes, Wager
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import most_detailed
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.settings import Settings, read_settings

MAX_PATTERN = 12
NAMED = {"follow": {"B": "banker", "P": "player"}, "opposite": {"B": "player", "P": "banker"}}
COLUMNS_BACK = {"big-eye-boy": 1, "small-road": 2, "cockroach": 3, "cockroach-pig": 3}


class RoadSettings(Settings, frozen=True):
    road: Literal["big-eye-boy", "small-road", "cockroach", "cockroach-pig"]
    play: Literal["follow", "opposite"] = "follow"


class Selection:
    """What one system bets on: by a road, or by a machine whose states are the last few results."""

    def __init__(self, wager: Wager, book: BetBook[Bet]) -> None:
        if wager.ramp is not None or wager.base_bet is not None:
            raise InputError("ramp and base_bet are for blackjack; baccarat systems take bet")
        bet = "banker" if wager.bet is None else wager.bet
        self.road = None if isinstance(bet, str) else _read_road(bet)
        names = NAMED["follow"] if self.road else _names_by_pattern(bet)
        sits_out = {x for x, name in names.items() if x and _means_no_bet(name, book)}
        patterns = {x: None if x in sits_out else book.bet(name) for x, name in names.items()}
        self.bets = list({bet.name: bet for bet in patterns.values() if bet}.values())
        if not self.bets:
            raise InputError('every pattern is "none", so nothing is ever bet')
        self.fixed = patterns.get("")
        self.ticks = math.lcm(*(bet.ticks for bet in self.bets))
        if self.ticks > MAX_TICKS:
            raise InputError("its bets' pay-offs are too fine to combine; round them")
        pays = [np.resize(x.pays, HAND_CODES) * (self.ticks // x.ticks) for x in self.bets]
        if np.abs(pays).max() >= 2**31:
            raise InputError("so large and fine a pay-off is only for side_bets; round the others")
        self.pays = np.array([np.zeros(HAND_CODES), *pays], np.int32)

        memory = max(map(len, patterns))
        pasts = ["".join(p) for n in range(memory + 1) for p in itertools.product("BP", repeat=n)]
        state = {past: i for i, past in enumerate(pasts)}
        row = {bet.name: i for i, bet in enumerate(self.bets, start=1)}

        def chosen(past: str) -> int:
            endings = (past[start:] for start in range(len(past) + 1))  # the longest first
            found = next((patterns[end] for end in endings if end in patterns), None)
            return row[found.name] if found else 0

        def remembered(past: str) -> int:
            return state[past[max(0, len(past) - memory) :]]

        after = [[remembered(past + result) for result in ("B", "P", "")] for past in pasts]
        self.selector = Selector(
            choice=np.array([chosen(past) for past in pasts], np.uint8),
            next_state=np.array(after, np.uint16),
            pays=self.pays,
            winner_of=tables().winner_of,
        )

    def place(self, dealt: Dealt | Recorded) -> Stakes:
        codes = [dealt.codes(bet) for bet in self.bets]
        if not self.road and all(x is codes[0] for x in codes):  # as they are for most bets
            return place_bets(dealt.results, dealt.hands, codes[0], self.selector)
        chosen = self.chosen(dealt)
        nets = [pays[x] for pays, x in zip(self.pays[1:], codes, strict=True)]
        picked = np.select([chosen == bet for bet in range(1, len(self.pays))], nets)
        return Stakes((chosen > 0).astype(np.int32), picked.astype(np.int32))

    def chosen(self, dealt: Dealt | Recorded) -> Array:
        """By shoe and hand: the bet's number, found by having each bet pay that number."""
        if self.road:
            return choose_by_road(dealt.results, dealt.hands, tables().winner_of, self.road)
        numbers = np.indices(self.pays.shape, np.int32)[0]
        selector = self.selector._replace(pays=numbers)
        return place_bets(dealt.results, dealt.hands, dealt.results, selector).nets


class BaccaratBetting:
    def __init__(self, dealer: Dealer, book: BetBook[Bet], wagers: Mapping[str, Wager]) -> None:
        self.dealer = dealer
        self.selections = []
        for where, wager in wagers.items():
            with error_context(where):
                self.selections.append(Selection(wager, book))
        self.ticks = [selection.ticks for selection in self.selections]
        self.chips = [1] * len(self.selections)
        odds = [x.fixed.fresh_odds(dealer.decks) if x.fixed else None for x in self.selections]
        self.exact_edges = [x.ev if x else None for x in odds]
        self.variances = [x.sd**2 if x else None for x in odds]
        self.must_lose = [
            all(bet.fresh_odds(dealer.decks).ev < 0 for bet in x.bets) for x in self.selections
        ]
        self.largest = max(int(np.abs(x.pays).max()) for x in self.selections)
        self.hands_per_shoe = max(1, dealer.closing / 5)
        self.needs = most_detailed(bet.needs for x in self.selections for bet in x.bets)

    def deal(self, shoes: Shoes) -> tuple[Ints, list[Stakes]]:
        dealt = self.dealer.deal_or_read(shoes)
        return dealt.hands, [selection.place(dealt) for selection in self.selections]

    def describe(self, shoe: Shoes) -> HandWords:
        dealt = self.dealer.deal_or_read(shoe)
        hands = slice(dealt.hands[0])
        selections = []
        for selection in self.selections:
            names = ["", *(bet.name for bet in selection.bets)]
            selections.append([names[bet] for bet in selection.chosen(dealt)[0, hands]])
        winners = [WINNERS[winner] for winner in tables().winner_of[dealt.results[0, hands]]]
        return HandWords(winners, selections)


def _means_no_bet(name: str, book: BetBook[Bet]) -> bool:
    return name.strip().lower() == "none" and all(bet.name != name for bet in book.bets)


def _read_road(table: Mapping[str, str]) -> Road | None:
    if not {"road", "play"} & {key.lower() for key in table}:
        return None
    given = read_settings({key.lower(): x for key, x in table.items()}, RoadSettings, "bet")
    return Road(COLUMNS_BACK[given.road], follows=given.play == "follow")


def _names_by_pattern(table: str | Mapping[str, str]) -> dict[str, str]:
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
