"""Taking every system through the same shoes, a leg of several shoes at a time."""

import math
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Floats, Ints
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.game import (
    CardGame,
    TakesSystems,
    feature,
)
from cardsim_parallel.casino.trips import codes
from cardsim_parallel.casino.trips.codes import HANDS, NET, PLAYING, STATUS
from cardsim_parallel.casino.trips.kernel import Staking, TripStates, line_room, play_leg
from cardsim_parallel.casino.trips.settings import System, TripSettings
from cardsim_parallel.errors import InputError

UNLIMITED = 2**62
FIRST_LEG_HANDS = 200


def _fibonacci(terms: int) -> list[int]:
    numbers = [1, 1]
    while len(numbers) < terms:
        numbers.append(numbers[-1] + numbers[-2])
    return numbers


# The endless ones are listed until they pass any table limit.
PROGRESSIONS = {
    "flat": (codes.LIST, [1]),
    "paroli": (codes.LIST, [1, 2, 4]),
    "martingale": (codes.MARTINGALE, [2**losses for losses in range(40)]),
    "fibonacci": (codes.FIBONACCI, _fibonacci(60)),
    "dalembert": (codes.DALEMBERT, []),
    "labouchere": (codes.LABOUCHERE, []),
    "oscars-grind": (codes.OSCARS_GRIND, []),
}


class TripResults(NamedTuple):
    trips: Ints  # by system and trip: the fields in codes.py
    paths: Ints  # by system, trip and hand


class TripPlayer:
    def __init__(self, game: CardGame, settings: TripSettings) -> None:
        self.settings, self.leg_shoes = settings, game.profile.batch
        wagers = [system.wager for system in settings.systems]
        firsts = sorted({wagers.index(wager) for wager in wagers})  # alike ones are dealt once
        self.betting = feature(game, TakesSystems, "trips").betting(
            {f"trips.systems[{i}]": wagers[i] for i in firsts}
        )
        self.wager_of = [firsts.index(wagers.index(wager)) for wager in wagers]
        # To a unit of money, for each system.
        self.chips = [self.betting.chips[wager] for wager in self.wager_of]
        self.ticks = [self.betting.ticks[x] * self.betting.chips[x] for x in self.wager_of]
        if settings.hands * settings.table_max * self.betting.largest >= UNLIMITED // 2:
            raise InputError("trips: hands x table_max is too large to count exactly; lower one")

    def play(self, shoes: Shoes, keep_paths: bool = False) -> TripResults:
        settings, systems = self.settings, self.settings.systems
        trips = np.zeros((len(systems), len(shoes), codes.FIELDS), np.int64)
        stakings = []
        for system, ticks, chips in zip(systems, self.ticks, self.chips, strict=True):
            ends = [x * ticks if x else UNLIMITED for x in (settings.bankroll, settings.stop_win)]
            stakings.append(
                Staking(
                    *_progression(system),
                    system.base,
                    ticks // chips,
                    chips,
                    settings.hands,
                    settings.table_max * chips,
                    *ends,
                )
            )
        # These grow as the trips go on, since most trips may end long before the last hand allowed.
        paths = np.zeros((len(systems), len(shoes), 1), np.int64)
        lines = [np.zeros((len(shoes), 1), np.int64) for _ in systems]
        next_shoe = 0
        while (playing := trips[:, :, STATUS] == PLAYING).any():
            going = np.flatnonzero(playing.any(axis=0))
            hands_left = settings.hands - trips[:, :, HANDS][playing].min()
            if settings.bankroll or settings.stop_win:  # it may end long before: double each leg
                hands_left = min(hands_left, max(FIRST_LEG_HANDS, settings.hands - hands_left))
            wanted = math.ceil(hands_left / self.betting.hands_per_shoe)
            leg = range(next_shoe, next_shoe + max(1, min(wanted, self.leg_shoes // len(going))))
            dealt, stakes = self.betting.deal(shoes.take(going).numbered(leg))
            reach = min(settings.hands, int(trips[:, :, HANDS].max() + len(leg) * dealt.max()))
            paths = _widened(paths, 1 + reach * keep_paths)
            for i, wager in enumerate(self.wager_of):
                lines[i] = _widened(lines[i], line_room(stakings[i], reach))
                state = TripStates(trips[i], lines[i], paths[i])
                play_leg(stakings[i], going, dealt, stakes[wager], state)
            next_shoe = leg.stop
            if shoes.from_file:  # a trip for each of the user's shoes
                break
        return TripResults(trips, paths)

    def paths(self, results: TripResults, hands: int) -> Floats:
        """Winnings in units by system, trip and hand, from 0 to `hands`.

        An ended trip's stay put.
        """
        trips, paths = (
            results.trips[..., None],
            _widened(results.paths, hands + 1)[..., : hands + 1],
        )
        ended = np.arange(paths.shape[2]) > trips[:, :, HANDS]
        held: Floats = (
            np.where(ended, trips[:, :, NET], paths) / np.array(self.ticks)[:, None, None]
        )
        return held


def _widened(table: Ints, width: int) -> Ints:
    """With zeros added along its last axis, if it is narrower than that."""
    if table.shape[-1] >= width:
        return table
    wider = np.zeros((*table.shape[:-1], width), np.int64)
    wider[..., : table.shape[-1]] = table
    return wider


def _progression(system: System) -> tuple[int, Ints]:
    named = system.progression
    kind, steps = PROGRESSIONS[named] if isinstance(named, str) else (codes.LIST, list(named))
    return kind, np.array(system.line or steps, np.int64)
