"""Taking every system through the same shoes, a leg of several shoes at a time."""

import math
from dataclasses import dataclass

import numpy as np

from cardsim_parallel.arrays import Floats, Ints
from cardsim_parallel.casino.betting import MAX_UNITS, Stakes
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import most_detailed
from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.casino.trips import codes
from cardsim_parallel.casino.trips.codes import HANDS, NET, PLAYING, STATUS
from cardsim_parallel.casino.trips.kernel import Extras, Staking, TripStates, line_room, play_leg
from cardsim_parallel.casino.trips.settings import OnLoss, System, TripSettings
from cardsim_parallel.casino.trips.side_wagers import SideWagers
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.settings import check_names

UNLIMITED = 2**62
FIRST_LEG_HANDS = 200
MOST_SPOTS = 7
NO_SIDE = Stakes(*np.zeros((2, 0, 0), np.int64))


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


@dataclass
class TripResults:
    trips: Ints  # by system and trip: the fields in codes.py
    # These two grow as the trips go on, since most may end long before the last hand allowed.
    paths: Ints  # by system, trip, field and hand
    lines: list[Ints]  # by system and trip: Labouchere's line
    variances: Floats  # by system and trip: see `TripStates`


class TripPlayer:
    def __init__(self, game: TableGame, settings: TripSettings) -> None:
        self.settings, self.leg_shoes = settings, game.cost.batch
        self.names = [system.name or "" for system in settings.systems]
        check_names(self.names, "trips.systems")
        wagers = [system.wager for system in settings.systems]
        firsts = sorted({wagers.index(wager) for wager in wagers})  # alike ones are dealt once
        self.betting = game.betting({f"trips.systems[{i}]": wagers[i] for i in firsts})
        self.wager_of = [firsts.index(wagers.index(wager)) for wager in wagers]
        self.game = game
        self.sides = [self._side_wagers(i) for i in range(len(wagers))]
        self.needs = most_detailed([self.betting.needs, *(x.needs for x in self.sides if x)])
        self.stakings = [self._staking(i) for i in range(len(wagers))]
        # To a unit of money, for each system.
        self.chips = [staking.chips for staking in self.stakings]
        self.ticks_per_unit = [staking.chips * staking.ticks for staking in self.stakings]
        self.exact_edges = [
            None if side else self.betting.exact_edges[wager]
            for side, wager in zip(self.sides, self.wager_of, strict=True)
        ]

    def must_lose(self, system: int) -> bool:
        """Whether every bet that the system makes is known to lose on average."""
        side = self.sides[system]
        return self.betting.must_lose[self.wager_of[system]] and (not side or side.must_lose)

    def _side_wagers(self, system: int) -> SideWagers | None:
        if not (wagers := self.settings.systems[system].side_wagers):
            return None
        main, book = self.wager_of[system], self.game.book
        with error_context(f"trips.systems[{system}].side_bets"):
            return SideWagers(wagers, book, self.betting.chips[main], self.betting.ticks[main])

    def _staking(self, number: int) -> Staking:
        settings, side, main = self.settings, self.sides[number], self.wager_of[number]
        chips, ticks = self.betting.chips[main], self.betting.ticks[main]
        most = settings.table_max * self.betting.largest  # that one hand can win or lose
        if side:
            most = most * (side.chips * side.ticks) // (chips * ticks) + side.largest
            chips, ticks = side.chips, side.ticks
        system = settings.systems[number]
        # A stake is worked out before it is cut down to the table's limit.
        uncut = settings.table_max * chips * system.base * chips * MAX_UNITS * MOST_SPOTS
        if settings.hands * most >= UNLIMITED // 2 or (chips > 1 and uncut >= UNLIMITED):
            raise InputError("trips: hands x table_max is too large to count exactly; lower one")
        ends = settings.bankroll, settings.stop_win, settings.stop_loss
        bankroll, stop_win, stop_loss = (
            min((x or UNLIMITED) * chips * ticks, UNLIMITED) for x in ends
        )
        return Staking(
            *_progression(system),
            base=system.base,
            ticks=ticks,
            chips=chips,
            hands=settings.hands,
            table_max=settings.table_max * chips,
            bankroll=bankroll,
            stop_win=stop_win,
            stop_loss=stop_loss,
            variance=self.betting.variances[main] or 0.0,
            side_variance=side.variance if side else 0.0,
        )

    def play(self, shoes: Shoes, keep_paths: bool = False) -> TripResults:
        """Play a trip from each of these first shoes."""
        settings, results = self.settings, self._started(len(shoes))
        trips = results.trips
        next_shoe = 0
        while (playing := trips[:, :, STATUS] == PLAYING).any():
            going = np.flatnonzero(playing.any(axis=0))
            hands_left = settings.hands - trips[:, :, HANDS][playing].min()
            # A trip that may end long before then is played in legs that double.
            if settings.bankroll or settings.stop_win or settings.stop_loss:
                hands_left = min(hands_left, max(FIRST_LEG_HANDS, settings.hands - hands_left))
            wanted = math.ceil(hands_left / self.betting.hands_per_shoe)
            leg = range(next_shoe, next_shoe + max(1, min(wanted, self.leg_shoes // len(going))))
            self._play_leg(shoes.take(going).numbered(leg), going, results, keep_paths)
            next_shoe = leg.stop
            if shoes.from_file:  # a trip for each of the user's shoes
                break
        return results

    def play_in_order(self, shoes: Shoes) -> tuple[TripResults, int]:
        """Play one trip through all of these shoes. Also gives the most hands in any of them."""
        results, longest, going = self._started(1), 0, np.zeros(1, np.int64)
        for start in range(0, len(shoes), self.leg_shoes):
            leg = shoes.take(slice(start, start + self.leg_shoes))
            longest = max(longest, self._play_leg(leg, going, results, keep_paths=False))
        return results, longest

    def _started(self, trips: int) -> TripResults:
        shape = len(self.names), trips
        return TripResults(
            trips=np.zeros((*shape, codes.FIELDS), np.int64),
            paths=np.zeros((*shape, codes.PATH_FIELDS, 1), np.int64),
            lines=[np.zeros((trips, 1), np.int64) for _ in self.names],
            variances=np.zeros(shape),
        )

    def _play_leg(self, shoes: Shoes, going: Ints, results: TripResults, keep_paths: bool) -> int:
        """Take the trips numbered in `going` through these shoes, equally many for each.

        Returns the most hands in any of the shoes.
        """
        dealt, stakes = self.betting.deal(shoes)
        if any(self.sides):
            side_hands = self.game.dealt_hands(shoes)
        most = results.trips[:, :, HANDS].max() + len(shoes) // len(going) * dealt.max()
        reach = min(self.settings.hands, int(most))
        results.paths = _widened(results.paths, 1 + reach * keep_paths)
        for i, (staking, side) in enumerate(zip(self.stakings, self.sides, strict=True)):
            results.lines[i] = _widened(results.lines[i], line_room(staking, reach))
            main, beside = stakes[self.wager_of[i]], NO_SIDE
            if side:
                main, beside = side.main(main), side.place(side_hands)
            extras = Extras(self.settings.systems[i].virtual_losses, beside, results.paths[i])
            states = TripStates(results.trips[i], results.lines[i], results.variances[i])
            play_leg(staking, going, dealt, main, states, extras)
        return int(dealt.max())

    def paths(self, results: TripResults, hands: int) -> Floats:
        """Winnings in units by system, trip and hand, from 0 to `hands`.

        A trip that has ended keeps its last value.
        """
        trips, paths = (
            results.trips[..., None],
            _widened(results.paths[:, :, codes.PATH_NET], hands + 1)[..., : hands + 1],
        )
        ended = np.arange(paths.shape[2]) > trips[:, :, HANDS]
        held: Floats = (
            np.where(ended, trips[:, :, NET], paths) / np.array(self.ticks_per_unit)[:, None, None]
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
    if isinstance(named, OnLoss):
        return codes.LOSS_LIST, np.array(named.on_loss, np.int64)
    kind, steps = PROGRESSIONS[named] if isinstance(named, str) else (codes.LIST, list(named))
    return kind, np.array(system.line or steps, np.int64)
