"""Taking every system through the same shoes, a leg of several shoes at a time."""

import math
from dataclasses import dataclass

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.betting import MAX_UNITS, RampWords, Stakes
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import most_detailed
from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.casino.trips import codes
from cardsim_parallel.casino.trips.codes import HANDS, NET, PLAYING, STATUS
from cardsim_parallel.casino.trips.kernel import Extras, Staking, TripStates, line_room, play_leg
from cardsim_parallel.casino.trips.pictures import Paths
from cardsim_parallel.casino.trips.rebate import Rebate
from cardsim_parallel.casino.trips.settings import OnLoss, System, TripSettings
from cardsim_parallel.casino.trips.side_wagers import SideWagers
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.settings import check_names

UNLIMITED = 2**62
FIRST_LEG_HANDS = 200
MOST_SPOTS = 7
NO_SIDE = Stakes(chips=np.zeros((0, 0), np.int64), nets=np.zeros((0, 0), np.int64))


def _fibonacci(terms: int) -> list[int]:
    numbers = [1, 1]
    while len(numbers) < terms:
        numbers.append(numbers[-1] + numbers[-2])
    return numbers


# Each one's kind and steps. The endless ones are listed until they pass any table limit.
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
    """Plays trips of a game, with every system of the settings on the same cards.

    Money is counted in whole numbers: a unit is so many chips, and a chip so many ticks.
    """

    def __init__(self, game: TableGame, settings: TripSettings) -> None:
        self.game = game
        self.settings = settings
        self.leg_shoes = game.cost.batch
        self.names = [system.name or "" for system in settings.systems]
        check_names(self.names, "trips.systems")

        # Systems with the same wager share it, so that it is dealt once.
        wagers = [system.wager for system in settings.systems]
        first_alike = [wagers.index(wager) for wager in wagers]
        distinct = sorted(set(first_alike))
        self.betting = game.betting({f"trips.systems[{i}]": wagers[i] for i in distinct})
        self.wager_of = [distinct.index(first) for first in first_alike]  # among the betting's

        self.sides = [self._side_wagers(i) for i in range(len(wagers))]
        side_needs = [side.needs for side in self.sides if side]
        self.needs = most_detailed([self.betting.needs, *side_needs])
        self.stakings = [self._staking(i) for i in range(len(wagers))]
        # To a unit of money, for each system.
        self.chips = [staking.chips for staking in self.stakings]
        self.ticks_per_unit = [staking.chips * staking.ticks for staking in self.stakings]
        self.ramps = [self.betting.ramps[wager] for wager in self.wager_of]
        self.titles = [
            _title(name, ramp) for name, ramp in zip(self.names, self.ramps, strict=True)
        ]

    def must_lose(self, system: int) -> bool:
        """Whether every bet that the system makes is known to lose on average."""
        side = self.sides[system]
        if self.settings.rebate:  # which may outweigh the edge
            return False
        return self.betting.must_lose[self.wager_of[system]] and (not side or side.must_lose)

    def exact_edge(self, system: int, own_shoes: Shoes | None) -> float | None:
        """Give a system's edge, if that is known. `own_shoes` are the user's, if it plays those."""
        if self.sides[system] or self.settings.rebate:
            return None
        if own_shoes is None:
            return self.betting.exact_edges[self.wager_of[system]]
        return self.betting.exact_edges_on(own_shoes)[self.wager_of[system]]

    def rebate_of(self, system: int) -> Rebate:
        least = (self.settings.rebate_above or 0) * self.ticks_per_unit[system]
        return Rebate(self.settings.rebate_share, least)

    def _side_wagers(self, system: int) -> SideWagers | None:
        wagers = self.settings.systems[system].side_wagers
        if not wagers:
            return None
        main = self.wager_of[system]
        book = self.game.book
        with error_context(f"trips.systems[{system}].side_bets"):
            return SideWagers(wagers, book, self.betting.chips[main], self.betting.ticks[main])

    def _staking(self, number: int) -> Staking:
        """Put a system in the kernel's terms. Refuses one whose money might overflow 64 bits."""
        settings = self.settings
        system = settings.systems[number]
        side = self.sides[number]
        main = self.wager_of[number]
        chips = self.betting.chips[main]
        ticks = self.betting.ticks[main]
        most = settings.table_max * self.betting.largest  # ticks that one hand can win or lose
        side_variance = 0.0
        if side:
            most = most * (side.chips * side.ticks) // (chips * ticks) + side.largest
            chips = side.chips
            ticks = side.ticks
            side_variance = side.variance

        # A stake is worked out before it is cut down to the table's limit.
        uncut = settings.table_max * chips * system.base * chips * MAX_UNITS * MOST_SPOTS
        most *= settings.rebate_share.denominator
        if settings.hands * most >= UNLIMITED // 2 or (chips > 1 and uncut >= UNLIMITED):
            raise InputError("trips: hands x table_max is too large to count exactly; lower one")

        progression, steps = _progression(system)
        return Staking(
            progression=progression,
            steps=steps,
            base=system.base,
            ticks=ticks,
            chips=chips,
            hands=settings.hands,
            table_max=settings.table_max * chips,
            bankroll=_limit_in_ticks(settings.bankroll, chips * ticks),
            stop_win=_limit_in_ticks(settings.stop_win, chips * ticks),
            stop_loss=_limit_in_ticks(settings.stop_loss, chips * ticks),
            variance=self.betting.variances[main] or 0.0,
            side_variance=side_variance,
        )

    def play(self, shoes: Shoes, keep_paths: bool = False) -> TripResults:
        """Play a trip from each of these first shoes. With `keep_paths`, record every hand."""
        results = self._started(len(shoes))
        next_shoe = 0
        while True:
            playing = results.trips[:, :, STATUS] == PLAYING  # by system and trip
            if not playing.any():
                break
            going = np.flatnonzero(playing.any(axis=0))
            fewest_hands = results.trips[:, :, HANDS][playing].min()
            leg = range(next_shoe, next_shoe + self._leg_length(fewest_hands, len(going)))
            self._play_leg(shoes.take(going).numbered(leg), going, results, keep_paths)
            next_shoe = leg.stop
            if shoes.from_file:  # a trip for each of the user's shoes
                break
        return results

    def _leg_length(self, hands_played: int, trips: int) -> int:
        """How many shoes to deal next to each of so many trips.

        `hands_played` is the fewest that any of them has played.
        """
        settings = self.settings
        hands = settings.hands - hands_played
        # A trip that may end long before its last hand is played in legs that double.
        if settings.bankroll or settings.stop_win or settings.stop_loss:
            hands = min(hands, max(FIRST_LEG_HANDS, hands_played))
        wanted = math.ceil(hands / self.betting.hands_per_shoe)
        return max(1, min(wanted, self.leg_shoes // trips))

    def play_in_order(self, shoes: Shoes, keep_paths: bool = False) -> tuple[TripResults, Ints]:
        """Play one trip through all of these shoes. Also gives the hands in each of them."""
        results = self._started(1)
        going = np.zeros(1, np.int64)
        dealt = []
        for start in range(0, len(shoes), self.leg_shoes):
            leg = shoes.take(slice(start, start + self.leg_shoes))
            dealt.append(self._play_leg(leg, going, results, keep_paths))
        return results, np.concatenate(dealt)

    def _started(self, trips: int) -> TripResults:
        """Give the results of so many trips before their first hand."""
        shape = (len(self.names), trips)
        return TripResults(
            trips=np.zeros((*shape, codes.FIELDS), np.int64),
            paths=np.zeros((*shape, codes.PATH_FIELDS, 1), np.int64),
            lines=[np.zeros((trips, 1), np.int64) for _ in self.names],
            variances=np.zeros(shape),
        )

    def _play_leg(self, shoes: Shoes, going: Ints, results: TripResults, keep_paths: bool) -> Ints:
        """Take the trips numbered in `going` through these shoes, equally many for each.

        Returns the hands in each of the shoes.
        """
        dealt, stakes = self.betting.deal(shoes)
        if any(self.sides):
            side_hands = self.game.dealt_hands(shoes)
        shoes_each = len(shoes) // len(going)
        most_hands = results.trips[:, :, HANDS].max() + shoes_each * dealt.max()
        reach = min(self.settings.hands, int(most_hands))
        if keep_paths:
            results.paths = _widened(results.paths, 1 + reach)
        for i, (staking, side) in enumerate(zip(self.stakings, self.sides, strict=True)):
            results.lines[i] = _widened(results.lines[i], line_room(staking, reach))
            main = stakes[self.wager_of[i]]
            side_stakes = NO_SIDE
            if side:
                main = side.main(main)
                side_stakes = side.place(side_hands)
            extras = Extras(self.settings.systems[i].virtual_losses, side_stakes, results.paths[i])
            states = TripStates(results.trips[i], results.lines[i], results.variances[i])
            play_leg(staking, going, dealt, main, states, extras)
        return dealt

    def paths(self, results: TripResults, hands: int | None = None) -> Paths:
        """Give the winnings up to so many hands, or by default to the end of the longest trip."""
        if hands is None:
            hands = int(results.trips[:, :, HANDS].max())
        nets = _widened(results.paths[:, :, codes.PATH_NET], hands + 1)[..., : hands + 1]
        hands_played = results.trips[:, :, HANDS, None]
        last_net = results.trips[:, :, NET, None]
        has_ended = np.arange(hands + 1) > hands_played
        ticks_per_unit = np.array(self.ticks_per_unit)[:, None, None]
        winnings = np.where(has_ended, last_net, nets) / ticks_per_unit
        return Paths(self.titles, winnings, results.trips[:, :, HANDS])


def _title(name: str, ramp: RampWords | None) -> str:
    """Say what to call a system. One that only follows its ramp is named flat, but is not so."""
    if ramp and name == "flat":
        return f"counter, {ramp.spread}"
    return name


def _limit_in_ticks(units: int | None, ticks_per_unit: int) -> int:
    if not units:
        return UNLIMITED
    return min(units * ticks_per_unit, UNLIMITED)


def _widened(table: Ints, width: int) -> Ints:
    """Give the table with zeros added along its last axis, if that is shorter than `width`."""
    if table.shape[-1] >= width:
        return table
    wider = np.zeros((*table.shape[:-1], width), np.int64)
    wider[..., : table.shape[-1]] = table
    return wider


def _progression(system: System) -> tuple[int, Ints]:
    """Give the kind of a system's progression, as in codes.py, and its steps or first line."""
    progression = system.progression
    if isinstance(progression, OnLoss):
        return codes.LOSS_LIST, np.array(progression.on_loss, np.int64)
    if isinstance(progression, str):
        kind, steps = PROGRESSIONS[progression]
    else:
        kind = codes.LIST
        steps = list(progression)
    return kind, np.array(system.line or steps, np.int64)
