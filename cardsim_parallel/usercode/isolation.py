"""Calling a user's function so that each iteration meets the program as it was at first.

Iterations run in *stretches* of about a tenth of a second, on the program's own objects. After each
one, a quick check finds what it changed, and that is put back. At the end of the stretch, a full
check covers the rest. If it finds something new, the stretch is played again, with that watched
more closely. So a body that changes nothing is never copied. A body that writes must not be played
again, so it gets the full check, and every seed, for each iteration.
"""

import contextlib
import functools
import inspect
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from cardsim_parallel.errors import InputError
from cardsim_parallel.usercode.arguments import CallWatchers
from cardsim_parallel.usercode.beacon import IDLE, ITERATION, Beacon
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.doomed import Doomed
from cardsim_parallel.usercode.draws import DrawWatch
from cardsim_parallel.usercode.frozen import check_frozen_globals
from cardsim_parallel.usercode.imports import watching_imports
from cardsim_parallel.usercode.instructions import never_returns_a_value, returns_none_at_times
from cardsim_parallel.usercode.iteration_rng import SLOW_SEEDING, IterationGenerators
from cardsim_parallel.usercode.module_generators import search_new_modules
from cardsim_parallel.usercode.new_generators import NewGenerators
from cardsim_parallel.usercode.numba_threads import start_threads_if_used
from cardsim_parallel.usercode.ownership import adopt
from cardsim_parallel.usercode.parts import global_generators
from cardsim_parallel.usercode.program import Program
from cardsim_parallel.usercode.reach import Reach, users_functions
from cardsim_parallel.usercode.recent import RecentResults
from cardsim_parallel.usercode.refusals import (
    changes_and_writes,
    check_caches_do_not_draw,
    results_lost,
)
from cardsim_parallel.usercode.seeding import SEEDING_VERSION, Seeding
from cardsim_parallel.usercode.snapshot import Snapshot
from cardsim_parallel.usercode.turns import taking_turn
from cardsim_parallel.usercode.warning_watch import WarningWatch
from cardsim_parallel.usercode.watched import Watched
from cardsim_parallel.usercode.writes import WriteWatch, flush_open_files, our_own_writes

T = TypeVar("T")

# A draw from a copy of a generator, or one whose state is then put back, leaves no sign on it.
COPYING_NAMES = {"deepcopy", "clone", "dumps"}
STATE_NAMES = {"get_state", "getstate", "get_rng_state", "fork_rng"}
PLAY_PER_SEEDING = 30  # an iteration that takes so many times as long as seeding gets every seed
SETUP_ITERATION = 2**60  # whose streams `setup` draws from; far past any real one
DREW_AND_WROTE = (
    "The function first drew from a global generator in a task that had written something, and "
    "so could not be played again. Its results are sound, but some will not repeat from the seed: "
    "draw from `rng`."
)


class CallSettings(NamedTuple):
    """How to call a user's function. `parfor` explains each."""

    seed: int
    seed_globals: bool = True
    seeding_version: int = SEEDING_VERSION
    setup: Callable[[], object] | None = None
    fresh: bool = False
    check: bool = True
    timeout: float | None = None


class _StartAgain(BaseException):
    """Ends a stretch just before its first write, while it can still be played again."""


class Isolated:
    """A user's function with its settings. Only those travel to a worker.

    Attributes:
        behaviour: So far, in this process.
        recent: The results of its latest iterations, which its callers put there.
        elsewhere: With `fresh`, what plays an iteration in another process: it takes the key of
            a caller, and `i`.
        beacon: Tells which iteration is running. Its callers enter and leave each batch there.
        warnings: For callers that count the iterations which give one.
        doomed: The iterations of the current task that its callers must fail without a call.
        play_again: Whether the stretch that has just ended must be thrown away.
        calls: How many the current stretch has begun. The first always meets the right program.
        only_to_check: The body's snapshot, while a call without arguments needs no seeding and no
            more than a quick check of it. A `CallLoop` then makes that call without `call`.
        overhead: The seconds that the last stretch spent on full checks, however many calls it had.
        shared_folder: Where workers on one machine keep their copies of large arrays.
    """

    def __init__(
        self, function: Callable[..., Any], settings: CallSettings, caller_writes: bool = False
    ) -> None:
        """Wrap a function. `caller_writes` lets a `reduce` change objects between stretches."""
        adopt(function)
        self.function = function
        self.settings = settings
        self.seed = settings.seed
        self.behaviour = Behaviour()
        self.recent = RecentResults()
        self.elsewhere: Callable[[str, int], Any] | None = None
        self.beacon = Beacon()
        self.warnings = WarningWatch()
        self.doomed: Doomed = {}
        self.play_again = False
        self.calls = 0
        self.overhead = 0.0
        self.shared_folder: Path | None = None
        self.needs_setup = settings.setup is not None
        self.caller_writes = caller_writes
        self.generators = IterationGenerators(self.seed)
        self._seeding = Seeding(self.seed, settings.seed_globals, settings.seeding_version)
        self._new_generators = NewGenerators(self.seed)
        self._writes = WriteWatch()
        self._program: Program | None = None
        self._met_at = 0.0  # when this process first met the function
        self._gives_nothing = False
        self._may_hide_draws = False
        self._in_stretch = False
        self._has_looped = False
        self._is_starting_again = False
        self._draw_watch: DrawWatch | None = None
        self.only_to_check: Snapshot | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Isolated, (self.function, self.settings)

    @property
    def code(self) -> object:
        return code_with_setup(self.function, self.settings.setup)

    def set_up(self) -> None:
        """Call `setup`, if this process has not. It draws the same numbers in every process."""
        if not self.needs_setup or self.settings.setup is None:
            return
        with taking_turn(), contextlib.ExitStack() as stack:
            seeding = Seeding(self.seed, self.settings.seed_globals, self.settings.seeding_version)
            seeding.begin([])
            stack.callback(seeding.end)
            seeding.seed(SETUP_ITERATION, [], first=False)
            stack.enter_context(self._seeding_new_generators(lambda: (SETUP_ITERATION, 0)))
            self.settings.setup()
        self.needs_setup = False

    def get_ready(self) -> None:
        """Do what a first stretch would, as far as forks of this process can share it."""
        self.set_up()
        if self._program is None:
            self._first_sight()
        search_new_modules()

    @contextlib.contextmanager
    def stretch(self) -> Iterator[None]:
        """Make calls within this. However it ends, the program is as it was before."""
        self.set_up()
        with taking_turn(), contextlib.ExitStack() as stack:
            program = self._program or self._first_sight()
            is_first = not program.has_been_played
            if is_first:
                program.has_been_played = True
                start_threads_if_used(program.body.snapshot.reach.objects)
            started = time.perf_counter()
            if self.caller_writes and not is_first:
                stack.enter_context(program.body.snapshot.as_at_first())
            self._begin_stretch(program)
            seconds_to_begin = time.perf_counter() - started
            try:
                with (
                    self._writes.watching(self._before_write),
                    self._seeding_new_generators(lambda: (self._i, self.calls)),
                    watching_imports(self._around_import),
                    program.body.snapshot.watching_fills(),
                    contextlib.suppress(_StartAgain),
                ):
                    yield
            finally:
                self._end_stretch(program)
            self.overhead = seconds_to_begin + program.check_seconds
            if is_first:  # numba may by now have loaded old machine code from its disk cache
                check_frozen_globals(program.body.snapshot.reach)

    def call(
        self, invoke: Callable[[np.random.Generator], T], i: int, arguments: Mapping[str, Any]
    ) -> T:
        """Run iteration `i`. `invoke` calls the function with its Generator and these arguments."""
        if not self._in_stretch:
            return self._call_alone(invoke, i, arguments)
        program = self._program
        assert program
        self.beacon.cells[ITERATION] = IDLE  # watching large data takes none of its time
        watchers = program.watch_call(arguments)
        sources = program.sources_of(watchers.scopes)
        self.calls += 1
        self._seeding.seed(i, sources, first=self.calls == 1)
        if self._draw_watch:
            self._draw_watch.sources = [*self._seeding.drawable(), *sources]
        result: Any = None
        rng = self.generators.of(i)  # untimed, since at times it works out a block of states
        started = time.perf_counter()
        try:
            self.beacon.cells[ITERATION] = i
            result = invoke(rng)
            self.beacon.cells[ITERATION] = IDLE
        finally:
            seconds = time.perf_counter() - started
            result = self._after_call(program, watchers, seconds, result)
        self.check_not_lost(result)
        snapshot = program.body.snapshot
        needs_more = sources or self._seeding.seeded or program.imported or self.behaviour.changed
        if snapshot.unchecked_calls and not needs_more:
            self.only_to_check = snapshot
        else:
            self.only_to_check = None
        return cast(T, result)

    def undo(self, changed: list[Watched], result: T) -> T:
        """Put back what a quick check of `only_to_check` has found. Gives the result as it was."""
        assert self._program
        self.only_to_check = None
        result = self._program.undo([(self._program.body, changed)], [], result)
        self._note_changes(self._program)
        return result

    def check_not_lost(self, result: object) -> None:
        """Refuse a function that returns nothing, and leaves its results in what is put back."""
        if result is None and self._gives_nothing and self.behaviour.changed:
            raise results_lost(self.behaviour.changed)

    def call_and_watch_draws(
        self, invoke: Callable[[np.random.Generator], T], i: int, arguments: Mapping[str, Any]
    ) -> T:
        """Do as `call` does, and note in `behaviour` where its random numbers came from."""
        watch = DrawWatch(self._new_generators)
        self._draw_watch = watch
        try:
            result = self.call(functools.partial(watch.call, invoke), i, arguments)
        finally:
            self._draw_watch = None
        self.behaviour = self.behaviour._replace(draws=watch.draws)
        return result

    def call_as_one(
        self, invoke: Callable[[Mapping[int, int], object], T], i: int, arguments: Mapping[str, Any]
    ) -> T | None:
        """Run a compiled loop that starts at `i`, and that seeds its iterations for itself.

        `invoke` gets the addresses of the numba generators to seed, by their places among the
        global ones, and a Generator. Returns None if the function has changed anything, for then
        each of its iterations must be called by itself.
        """
        if not self._in_stretch or self.behaviour.changed:
            return None
        self._has_looped = True
        while True:
            states = self._seeding.numba_states()
            try:
                result = self.call(functools.partial(invoke, states), i, arguments)
            except Exception:  # it will be called plainly
                self._has_looped = False
                raise
            if states != self._seeding.numba_states():
                continue  # it drew from a generator that the loop did not seed
            if self.behaviour.changed:
                return None
            return result

    def add_notice(self, notice: str) -> None:
        self.behaviour = self.behaviour._replace(notices=self.behaviour.notices | {notice})

    def let_go(self) -> None:
        """Free the copies of the user's data at once. It can be called on again afterwards."""
        if self._program:
            self._program.close()
        self._program = None
        self.elsewhere = None
        self.recent.forget()

    def flush_files(self) -> None:
        """Flush the open files that the function holds, since a worker ends by being killed."""
        if self._program:
            for reach in self._program.body.snapshot.reaches():
                flush_open_files(reach)

    def forget_cached_values(self) -> None:
        """Empty the function's caches in this process, which iterations may have spoiled."""
        if self._program:
            for cache in self._program.body.snapshot.function_caches():
                cache.restore()

    def _after_call(
        self, program: Program, watchers: CallWatchers, seconds: float, result: Any
    ) -> Any:
        """Put back what a call of so many seconds has changed. Returns its result as it was."""
        if self.calls == 1:
            self._after_first_call(seconds)
        changes = program.changes(watchers.scopes, seconds, in_full=self._is_careful)
        tiny = [(name, watched) for name, watched in watchers.tiny if watched.changed()]
        if changes or tiny:
            result = program.undo(changes, tiny, result)
        if program.changed_names:
            self._note_changes(program)
        return result

    def _after_first_call(self, seconds: float) -> None:
        """Choose what to seed for the rest of a stretch, whose first call took so many seconds."""
        self._writes.look(is_first=True)
        is_slow = seconds > PLAY_PER_SEEDING * self._seeding.seconds
        seeds_all = not self._has_looped and (is_slow or self._may_hide_draws)
        self._seeding.after_first(seeds_all=seeds_all or self._is_careful)
        if not self.behaviour.first_seconds:
            first_seconds = time.perf_counter() - self._met_at - self.behaviour.import_seconds
            self.behaviour = self.behaviour._replace(first_seconds=first_seconds)

    def _call_alone(
        self, invoke: Callable[[np.random.Generator], T], i: int, arguments: Mapping[str, Any]
    ) -> T:
        """Make one call in a stretch of its own, until that stretch need not be played again."""
        while True:
            with self.stretch():
                result = self.call(invoke, i, arguments)
            if not self.play_again:
                return result

    @property
    def _i(self) -> int:
        """The iteration that is running. Between two, any will do."""
        return max(self.beacon.cells[ITERATION], 0)

    @property
    def _is_careful(self) -> bool:
        """Whether nothing may be left to a second play. A compiled loop cannot write."""
        return self._writes.expects_writes and not self._has_looped

    def _first_sight(self) -> Program:
        """Take the snapshot of all that the function reaches, and see what its code may do."""
        self._met_at = time.perf_counter()
        program = Program(self.function, self.settings.seeding_version, self.shared_folder)
        self._program = program
        snapshot = program.body.snapshot
        self._writes.study(snapshot.reach)
        self._gives_nothing = never_returns_a_value(self.function)
        may_give_none = any(map(returns_none_at_times, users_functions(snapshot.reach)))
        self.behaviour = Behaviour(may_give_none=may_give_none)
        if not self.generators.is_quick:
            self.add_notice(SLOW_SEEDING)
        self._may_hide_draws = _may_hide_draws(snapshot.reach)
        return program

    def _seeding_new_generators(
        self, current_call: Callable[[], tuple[int, int]]
    ) -> contextlib.AbstractContextManager[None]:
        if self.settings.seed_globals and self.settings.seeding_version > 1:
            return self._new_generators.seeding(current_call)
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def _around_import(self, module: str) -> Iterator[None]:
        """Keep what a first import does apart from the iteration that happens to cause it."""
        program = self._program
        if program is None or self._new_generators.is_paused:  # one import within another
            yield
            return
        started = time.perf_counter()
        self._new_generators.is_paused = True
        try:
            with (
                self.beacon.paused(),
                our_own_writes(),
                program.importing(),
                self._seeding.importing(self._i),
            ):
                yield
            self.beacon.pause_while_numba_compiles()
            for scope in program.watch_new_modules():
                self._seeding.seed_captured(self._i, scope.sources)
                self.only_to_check = None
        finally:
            self._new_generators.is_paused = False
            seconds = self.behaviour.import_seconds + time.perf_counter() - started
            self.behaviour = self.behaviour._replace(import_seconds=seconds)

    def _before_write(self) -> None:
        """Stop a write that is about to happen, if its stretch may yet need to be played again."""
        has_taken_risks = self.calls > 1 and not self._is_careful and not self._has_looped
        self._writes.note_write()
        if self._is_starting_again or (has_taken_risks and not self._writes.look()):
            self._is_starting_again = True
            raise _StartAgain
        self._writes.wrote_in_stretch = True

    def _note_changes(self, program: Program) -> None:
        self.behaviour = self.behaviour._replace(
            changed=tuple(program.changed_names), undo_seconds=program.undo_seconds
        )

    def _begin_stretch(self, program: Program) -> None:
        self.calls = 0
        self.play_again = False
        self._in_stretch = True
        self._has_looped = False
        self._is_starting_again = False
        program.found_late = False
        self.beacon.leave()
        self.beacon.pause_while_numba_compiles()
        self._seeding.begin(program.body.sources)

    def _end_stretch(self, program: Program) -> None:
        """Check in full, put the program and the generators back, and decide on `play_again`."""
        self._in_stretch = False
        self.only_to_check = None
        self._writes.look()
        has_written = self._is_careful and not self._is_starting_again
        try:
            program.settle_all()
        finally:
            drew_unseeded = self._seeding.end()
        if self._writes.has_written:
            self.flush_files()
        self._note_changes(program)
        self.behaviour = self.behaviour._replace(writes=self._writes.has_written)
        if not has_written:
            loop_changed = self._has_looped and bool(self.behaviour.changed)
            causes = (program.found_late, drew_unseeded, loop_changed, self._is_starting_again)
            self.play_again = any(causes)
        elif program.found_late:
            raise changes_and_writes(self.behaviour.changed)
        elif drew_unseeded:
            self.add_notice(DREW_AND_WROTE)
        if self.play_again:
            self.recent.forget()
            self.warnings.forget_shown()
        if self.settings.seed_globals:
            check_caches_do_not_draw(program.body.snapshot, uses_globals=bool(self._seeding.used))
        else:
            self.behaviour = self.behaviour._replace(unseeded=frozenset(self._seeding.used))


def _may_hide_draws(reach: Reach) -> bool:
    """Tell whether some code may draw from a global generator, and leave no sign on it."""
    holds_global = any(map(reach.has_found, global_generators().values()))
    reaches_global = holds_global or "mtrand" in reach.names
    if reaches_global and reach.names & COPYING_NAMES:
        return True
    return bool(reach.names & STATE_NAMES)


def code_with_setup(function: object, setup: object) -> object:
    """Give all of a user's code that bears on a result."""
    if setup is None:
        return function
    return [function, setup]


def checked_setup(setup: Any) -> Callable[[], object] | None:
    """Give the user's `setup` back, or refuse one that cannot be called without arguments."""
    if setup is None:
        return None
    try:
        with contextlib.suppress(ValueError):  # some compiled functions have no signature
            inspect.signature(setup).bind()
    except TypeError:
        raise InputError(f"setup must be a function of no arguments, not {setup!r}") from None
    return cast(Callable[[], object], setup)
