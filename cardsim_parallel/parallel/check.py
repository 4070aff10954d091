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
FEWEST_SAMPLES = 3  # of a first call; or one for each condition, up to the next
MOST_CONDITIONS = 8
MOST_SAMPLES = 48  # in a call that is long enough
KEPT_OF_A_CONDITION = 16
LONG_TASK_SECONDS = 0.02  # a shorter task gives samples only if its call is sure to be checked
LONG_CALL_SECONDS = 10.0
FIRST_LOOK_SECONDS = 30.0  # a long call is also checked as it goes, at ten times each last look
START_SECONDS = 300.0  # for a new process, with its imports and `setup`
HANG_SECONDS = 0.15  # beyond what an iteration should take in a fork


class ResultCheck:
    """The check of one call.

    Attributes:
        checked: How many iterations have been played again and compared.
        is_due: Whether the call will be checked however short it is.
        sampled_after: For `Work`.
    """

    def __init__(self, callers: Sequence[Caller], pool: Pool, iterations: int) -> None:
        """Get ready for so many iterations."""
        self.checked = 0
        self._callers = {caller.key: caller for caller in callers}
        self._isolated = callers[0].isolated
        self._pool = pool
        self._code: object = code_of(self._isolated.function) or type(self._isolated.function)
        settings = self._isolated.settings
        way = (type(pool).__name__, settings.fresh, code_of(settings.setup))
        self._budget = budget_of(self._code, way, 1 if self._plays_here else FIRST_CALLS)
        self._budget.begin_call()
        self._iterations = iterations
        self._samples: dict[str, list[RecentResult]] = {}  # by key, the latest last
        self._behaviour = Behaviour()
        self._first_seconds = math.inf  # the least that a process took to give its first result
        self._reference: FreshProcess | None = None
        self._is_ready = False
        self._may_fork_later = not self._plays_here and not self._isolated.caller_writes
        self._started = time.perf_counter()
        self._spent = 0.0
        self._next_look = FIRST_LOOK_SECONDS
        self.is_due = self._budget.affords_a_check(iterations * self._budget.seconds_each)
        self.sampled_after = 0.0 if self.is_due else LONG_TASK_SECONDS

    def begin(self) -> None:
        """Copy this process now, if the call may change it. Nothing may have been played yet."""
        if self.is_due and not self._may_fork_later:
            with self._spending():
                self._reference = self._fork()
        if self._plays_here and self._reference is None:
            self._isolated.recent.ask_for_first()

    def note(self, samples: list[RecentResult], behaviour: Behaviour) -> None:
        """Take what a task has left. Raises SpoiledResults if a look at them is due, and fails."""
        for sample in reversed(samples):
            kept = self._samples.setdefault(sample.key, [])
            kept.append(sample)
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
            cause = "that would have taken more than 5% of the time, or failed there"
            if self._behaviour.writes:
                cause = "the function writes, and so is never played twice"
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
        return time.perf_counter() - self._started - self._spent

    @contextlib.contextmanager
    def _spending(self, is_budgeted: bool = True) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - started
            self._spent += seconds
            if is_budgeted and self._budget.calls:
                self._budget.spent += seconds

    def _look(self) -> None:
        played = self._played
        allowance = self._budget.allowance(played)
        if self._behaviour.unseeded:  # it cannot repeat, as a warning has said
            return
        if self._behaviour.writes or not self._budget.affords_a_check(played):
            return
        if not self._samples or self._first_seconds > allowance:
            return
        chosen = self._chosen()
        self._samples = {}
        spent_before = self._spent
        with self._spending():
            differences = self._replay(chosen, allowance, SHARE_OF_PLAY * played)
        self._budget.least_cost = min(self._budget.least_cost, self._spent - spent_before)
        with self._spending(is_budgeted=False):
            for sample, outline in differences:
                self._explain(sample, outline)

    def _chosen(self) -> list[RecentResult]:
        """Put the samples in order: the latest first, and spread over the conditions."""
        keys = list(self._samples)
        step = math.ceil(len(keys) / MOST_CONDITIONS)
        spread = [key for start in range(step) for key in keys[::-1][start::step]]
        chosen = []
        for age in range(1, KEPT_OF_A_CONDITION + 1):
            chosen += [self._samples[key][-age] for key in spread if age <= len(self._samples[key])]
        return chosen[:MOST_SAMPLES]

    def _replay(
        self, samples: list[RecentResult], allowance: float, earned: float
    ) -> list[tuple[RecentResult, Outline]]:
        """Play samples again, and list those that differ with what they gave.

        Args:
            samples: In order.
            allowance: The most seconds to spend, beyond starting a new process.
            earned: After so many seconds, only the fewest samples are played.
        """
        fewest = max(FEWEST_SAMPLES, len({x.key for x in samples[:MOST_CONDITIONS]}))
        if self._budget.calls > 1:
            fewest = 1
        else:
            earned = max(earned, FIRST_CALL_SECONDS)
        began = time.perf_counter()
        start_seconds = 0.0
        differences = []
        last_seconds = self._first_seconds
        for number, sample in enumerate(samples):
            now = time.perf_counter()
            spent = now - began - start_seconds
            if spent + last_seconds > allowance or (number >= fewest and spent > earned):
                break
            outline, seconds_to_start = self._replay_one(sample, samples, allowance - spent)
            start_seconds += seconds_to_start
            last_seconds = time.perf_counter() - now - seconds_to_start
            if number == 0:
                self._budget.least_cost = time.perf_counter() - began
            if outline is None:
                break
            if AN_ERROR in outline.values() and AN_ERROR not in sample.outline.values():
                continue  # it fails only there, which proves nothing
            self.checked += 1
            if differing_names(sample.outline, outline):
                differences.append((sample, outline))
        return differences

    def _replay_one(
        self, sample: RecentResult, samples: list[RecentResult], seconds: float
    ) -> tuple[Outline | None, float]:
        """Give what a sample gives in a fresh process, and the seconds spent on starting that."""
        began = time.perf_counter()
        if self._reference is None and self._may_fork_later:
            self._may_fork_later = False
            self._reference = self._fork()
        if self._reference and self._reference.is_copy:
            has_setup = self._isolated.settings.setup is not None
            patience = min(seconds, HANG_SECONDS + 4 * self._first_seconds)
            is_ready = self._get_ready(START_SECONDS if has_setup else patience)
            start_seconds = time.perf_counter() - began if has_setup else 0.0
            outline = replayed(self._reference, sample, patience) if is_ready else None
            seconds -= time.perf_counter() - began - start_seconds
            # A fork that hangs needs a thread that it lacks. A new process will have its own.
            if outline is not None or self._reference.is_alive or seconds < self._first_seconds:
                return outline, start_seconds
            self._reference = None
        began = time.perf_counter()
        if self._reference is None or sample.key not in self._reference.keys:
            self._start_new_process(samples)
        if self._reference is None or not self._get_ready(START_SECONDS):
            return None, 0.0
        start_seconds = time.perf_counter() - began
        answered_at = time.perf_counter()
        # Its first iteration may import what the caller had loaded already, as part of its start.
        outline = replayed(self._reference, sample, seconds + self._behaviour.import_seconds)
        start_seconds += min(time.perf_counter() - answered_at, self._behaviour.import_seconds)
        return outline, start_seconds

    def _fork(self) -> FreshProcess | None:
        if not process_history.may_be_copied(self._code):
            return None
        with one_thread():
            return FreshProcess.copy_of_this(Alone(list(self._callers.values()), is_replay=True))

    def _start_new_process(self, samples: list[RecentResult]) -> None:
        if self._reference:
            self._reference.close()
        keys = dict.fromkeys(sample.key for sample in samples)
        alone = Alone([self._callers[key] for key in keys], is_replay=True)
        self._is_ready = False
        try:
            self._reference = FreshProcess.started(alone)
        except (InputError, OSError):  # with workers=1, the function need not be able to travel
            self._reference = None

    def _get_ready(self, seconds: float) -> bool:
        assert self._reference
        if not self._is_ready:
            answered = self._reference.get_ready(seconds)
            self._is_ready = answered is not None and answered.ending.error is None
        return self._is_ready

    def _explain(self, sample: RecentResult, outline: Outline) -> None:
        assert self._reference
        diagnosis = Diagnosis(self._callers, self._pool, self._reference, self._budget.unsteady)
        try:
            diagnosis.explain(sample, outline)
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
    callers: Sequence[Caller], pool: Pool, iterations: int
) -> Iterator[ResultCheck | None]:
    """Begin the check of a call, if it has one. A loop within a loop is checked as part of that."""
    if (
        not callers
        or not iterations
        or not callers[0].isolated.settings.check
        or is_within_a_loop()
    ):
        yield None
        return
    check = ResultCheck(callers, pool, iterations)
    # A fork stops the threads of BLAS. Lifting their limit before the play would start them again.
    with one_thread() if check.is_due else contextlib.nullcontext(), contextlib.closing(check):
        check.begin()
        yield check
