"""Checking a few of a call's results against the same iterations, each alone in a fresh process.

Whatever an iteration leaves behind shows most in the last ones that a process plays.
"""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence

from cardsim_parallel.errors import InputError, SpoiledResults
from cardsim_parallel.parallel.behaviour import advise_once
from cardsim_parallel.parallel.check_budget import SHARE_OF_PLAY, budget_of
from cardsim_parallel.parallel.diagnosis import Diagnosis, differing_names, replayed
from cardsim_parallel.parallel.fresh import FreshProcess
from cardsim_parallel.parallel.fresh_server import Alone
from cardsim_parallel.parallel.history import process_history
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.callers import Caller
from cardsim_parallel.usercode.changes import Outline
from cardsim_parallel.usercode.outlines import AN_ERROR
from cardsim_parallel.usercode.ownership import code_of
from cardsim_parallel.usercode.recent import RecentResult
from cardsim_parallel.usercode.turns import is_within_a_loop

FIRST_CALLS = 3  # on workers, where even the shortest call takes some milliseconds
FIRST_CALL_SECONDS = 0.04  # that a function's first call may spend, however short it is
FEWEST_REPLAYS = 3  # of a first call; or one for each condition, up to MOST_CONDITIONS
MOST_CONDITIONS = 8
MOST_REPLAYS = 48  # in a call that is long enough
KEPT_OF_A_CONDITION = 16
LONG_TASK_SECONDS = 0.02  # a shorter task gives its last results only if the check is due
LONG_CALL_SECONDS = 10.0
FIRST_LOOK_SECONDS = 30.0  # a long call is also checked as it goes, at ten times each last look
START_SECONDS = 300.0  # for a new process, with its imports and `setup`
HANG_SECONDS = 0.15  # beyond what an iteration should take in a fork


class ResultCheck:
    """The check of one call.

    Attributes:
        checked: How many iterations have been played again and compared.
        is_due: Whether the call will be checked however short it is.
        sampled_after: The seconds that a task must play for its last results to be wanted.
    """

    def __init__(
        self, callers: Sequence[Caller], pool: Pool, iterations: int, is_suspended: bool = False
    ) -> None:
        """Get ready for a call that plays so many iterations on the pool, through the callers.

        If it `is_suspended` between its results, the program may then change in any way. So only a
        copy of this process from before that will do as the fresh one.
        """
        self._may_start_process = not is_suspended
        self.checked = 0
        self._callers = {caller.key: caller for caller in callers}
        self._isolated = callers[0].isolated
        self._pool = pool
        self._code: object = code_of(self._isolated.function) or type(self._isolated.function)
        settings = self._isolated.settings
        way = (type(pool).__name__, settings.fresh, code_of(settings.setup))
        if self._plays_here:
            first_calls = 1
        else:
            first_calls = FIRST_CALLS
        self._budget = budget_of(self._code, way, first_calls)
        self._budget.begin_call()
        self._iterations = iterations
        self._recent: dict[str, list[RecentResult]] = {}  # by caller's key, the latest last
        self._behaviour = Behaviour()
        self._first_seconds = math.inf  # the least that a process took to give its first result
        self._reference: FreshProcess | None = None  # where iterations are played again
        self._is_ready = False
        self._may_fork_later = not self._plays_here and not self._isolated.caller_writes
        self._started = time.perf_counter()
        self._spent = 0.0
        self._next_look = FIRST_LOOK_SECONDS
        self.is_due = self._budget.affords_a_check(iterations * self._budget.seconds_each)
        if self.is_due:
            self.sampled_after = 0.0
        else:
            self.sampled_after = LONG_TASK_SECONDS

    @property
    def forks_at_once(self) -> bool:
        """Whether `begin` copies this process. Otherwise that waits until a result is checked."""
        return self.is_due and not self._may_fork_later

    def begin(self) -> None:
        """Copy this process now, if the call may change it. Nothing may have been played yet."""
        if self.forks_at_once:
            with self._spending():
                self._reference = self._fork()
        # If there is no fork, or that hangs, a new process must give this result to stand for us.
        if self._plays_here:
            self._isolated.recent.ask_for_first()

    def note(self, samples: list[RecentResult], behaviour: Behaviour) -> None:
        """Take a task's last results, and what its function was seen to do.

        Raises SpoiledResults if a look at the results is due, and one is wrong.
        """
        for recent in reversed(samples):
            kept = self._recent.setdefault(recent.key, [])
            kept.append(recent)
            del kept[:-KEPT_OF_A_CONDITION]
        self._behaviour = behaviour._replace(
            writes=behaviour.writes or self._behaviour.writes,
            unseeded=behaviour.unseeded | self._behaviour.unseeded,
        )
        if behaviour.first_seconds:
            self._first_seconds = min(self._first_seconds, behaviour.first_seconds)
        if self._played > self._next_look:
            self._next_look = 10 * self._played
            self._look()

    def finish(self) -> None:
        """Check the call's last iterations. Raises SpoiledResults if one is wrong."""
        self._look()
        if not (self.checked or self._behaviour.unseeded) and self._played > LONG_CALL_SECONDS:
            if self._behaviour.writes:
                cause = "the function writes, and so is never played twice"
            else:
                cause = "that would have taken more than 5% of the time, or failed there"
            advise_once(
                self._code,
                f"No result was checked against a fresh process, since {cause}. With fresh=True, "
                "nothing can outlast an iteration; check=False leaves out this notice.",
            )

    def close(self) -> None:
        with self._spending():
            if self._reference:
                self._reference.close()
        if self._budget.calls:  # otherwise it has just been started again
            self._budget.end_call(self._played, self._iterations)

    @property
    def _plays_here(self) -> bool:
        return isinstance(self._pool, ThisProcess)

    @property
    def _played(self) -> float:
        """The seconds that the call has taken so far, without its checks."""
        return time.perf_counter() - self._started - self._spent

    @contextlib.contextmanager
    def _spending(self, is_budgeted: bool = True) -> Iterator[None]:
        """Count the block's time as checking; and, if it `is_budgeted`, against the budget."""
        started = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - started
            self._spent += seconds
            if is_budgeted and self._budget.calls:
                self._budget.spent += seconds

    def _look(self) -> None:
        """Check the results that have been kept since the last look, if there is time for it."""
        played = self._played
        allowance = self._budget.allowance(played)
        if self._behaviour.unseeded:  # it cannot repeat, as a warning has said
            return
        if self._behaviour.writes or not self._budget.affords_a_check(played):
            return
        if not self._recent or self._first_seconds > allowance:
            return
        chosen = self._chosen()
        self._recent = {}
        spent_before = self._spent
        with self._spending():
            differences = self._replay(chosen, allowance, SHARE_OF_PLAY * played)
        self._budget.least_cost = min(self._budget.least_cost, self._spent - spent_before)
        with self._spending(is_budgeted=False):
            for recent, outline in differences:
                self._explain(recent, outline)

    def _chosen(self) -> list[RecentResult]:
        """Choose the results to check: the latest first, and spread over the conditions."""
        keys = list(reversed(self._recent))
        step = math.ceil(len(keys) / MOST_CONDITIONS)
        spread_keys = []
        for start in range(step):
            spread_keys += keys[start::step]
        chosen = []
        for age in range(1, KEPT_OF_A_CONDITION + 1):
            for key in spread_keys:
                kept = self._recent[key]
                if age <= len(kept):
                    chosen.append(kept[-age])
        return chosen[:MOST_REPLAYS]

    def _replay(
        self, chosen: list[RecentResult], allowance: float, earned: float
    ) -> list[tuple[RecentResult, Outline]]:
        """Play iterations again, and list the results that differ, each with what it is now.

        Args:
            chosen: The results to check, in order.
            allowance: The most seconds to spend, beyond starting a new process.
            earned: After so many seconds, it stops as soon as it has played the fewest it may.
        """
        if self._budget.calls > 1:
            fewest = 1
        else:
            first_keys = {recent.key for recent in chosen[:MOST_CONDITIONS]}
            fewest = max(FEWEST_REPLAYS, len(first_keys))
            earned = max(earned, FIRST_CALL_SECONDS)
        began = time.perf_counter()
        start_seconds = 0.0
        differences = []
        last_seconds = self._first_seconds
        for number, recent in enumerate(chosen):
            now = time.perf_counter()
            spent = now - began - start_seconds
            if spent + last_seconds > allowance:
                break
            if number >= fewest and spent > earned:
                break
            outline, seconds_to_start = self._replay_one(recent, chosen, allowance - spent)
            start_seconds += seconds_to_start
            last_seconds = time.perf_counter() - now - seconds_to_start
            if number == 0:
                self._budget.least_cost = time.perf_counter() - began
            if outline is None:
                break
            if AN_ERROR in outline.values() and AN_ERROR not in recent.outline.values():
                continue  # it fails only there, which proves nothing
            self.checked += 1
            if differing_names(recent.outline, outline):
                differences.append((recent, outline))
        return differences

    def _replay_one(
        self, recent: RecentResult, chosen: list[RecentResult], seconds: float
    ) -> tuple[Outline | None, float]:
        """Play an iteration again: in a fork if that works, or else in a new process.

        Args:
            recent: What the iteration gave in the call.
            chosen: All that are being checked. A new process is sent the callers of them all.
            seconds: The most to spend, beyond starting the process.

        Returns:
            What it gives now, or None if it could not be played; and the seconds of that start.
        """
        began = time.perf_counter()
        if self._reference is None and self._may_fork_later:
            self._may_fork_later = False
            self._reference = self._fork()
        if self._reference and self._reference.is_copy:
            patience = min(seconds, HANG_SECONDS + 4 * self._first_seconds)
            if self._isolated.settings.setup is None:
                is_ready = self._get_ready(patience)
                start_seconds = 0.0
            else:
                is_ready = self._get_ready(START_SECONDS)
                start_seconds = time.perf_counter() - began
            outline = None
            if is_ready:
                outline = replayed(self._reference, recent, patience)
            seconds -= time.perf_counter() - began - start_seconds
            # A fork that hangs needs a thread that it lacks. A new process will have its own.
            if outline is not None or self._reference.is_alive or seconds < self._first_seconds:
                return outline, start_seconds
            self._reference = None
        return self._replay_in_new_process(recent, chosen, seconds)

    def _replay_in_new_process(
        self, recent: RecentResult, chosen: list[RecentResult], seconds: float
    ) -> tuple[Outline | None, float]:
        """Do as `_replay_one` does, where no fork will serve."""
        if not self._may_start_process:
            return None, 0.0
        began = time.perf_counter()
        if self._reference is None or recent.key not in self._reference.keys:
            self._start_new_process(chosen)
        if self._reference is None or not self._get_ready(START_SECONDS):
            return None, 0.0
        start_seconds = time.perf_counter() - began
        ready_at = time.perf_counter()
        # Its first iteration may import what the caller had loaded already, as part of its start.
        outline = replayed(self._reference, recent, seconds + self._behaviour.import_seconds)
        start_seconds += min(time.perf_counter() - ready_at, self._behaviour.import_seconds)
        return outline, start_seconds

    def _fork(self) -> FreshProcess | None:
        if not process_history.may_be_copied(self._code):
            return None
        alone = Alone(list(self._callers.values()), is_replay=True)
        return FreshProcess.copy_of_this(alone)

    def _start_new_process(self, chosen: list[RecentResult]) -> None:
        """Replace the reference with a process that has the callers of these results."""
        if self._reference:
            self._reference.close()
        callers_by_key = {recent.key: self._callers[recent.key] for recent in chosen}
        alone = Alone(list(callers_by_key.values()), is_replay=True)
        self._is_ready = False
        try:
            self._reference = FreshProcess.started(alone)
        except (InputError, OSError):  # with workers=1, the function need not be able to travel
            self._reference = None

    def _get_ready(self, seconds: float) -> bool:
        """Wait up to so long for the reference to be ready to play, and tell whether it is."""
        assert self._reference
        if not self._is_ready:
            answered = self._reference.get_ready(seconds)
            self._is_ready = answered is not None and answered.ending.error is None
        return self._is_ready

    def _explain(self, recent: RecentResult, outline: Outline) -> None:
        """Find why a result differs. If it is spoiled, discard what may have spoiled it."""
        assert self._reference
        diagnosis = Diagnosis(self._callers, self._pool, self._reference, self._budget.unsteady)
        try:
            diagnosis.explain(recent, outline)
        except SpoiledResults:
            self._budget.start_again()  # so that calling again cannot pass unchecked
            if isinstance(self._pool, ThisProcess):
                process_history.spoiled_by.add(self._code)
                self._isolated.forget_cached_values()
            else:
                self._pool.abandon()
            raise


@contextlib.contextmanager
def result_check(
    callers: Sequence[Caller], pool: Pool, iterations: int, is_suspended: bool = False
) -> Iterator[ResultCheck | None]:
    """Begin the check of a call, if it has one. A loop within a loop is checked as part of that.

    The arguments are those of `ResultCheck`.
    """
    if (
        not callers
        or not iterations
        or not callers[0].isolated.settings.check
        or is_within_a_loop()
    ):
        yield None
        return
    check = ResultCheck(callers, pool, iterations, is_suspended)
    with contextlib.ExitStack() as stack:
        if check.forks_at_once and not is_suspended:
            # A fork stops the threads of BLAS. Lifting their limit before the play would start
            # them again.
            stack.enter_context(one_thread())
        stack.callback(check.close)
        check.begin()
        yield check
