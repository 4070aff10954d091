"""Finding why an iteration gives another result in a fresh process."""

import contextlib
import time
from collections.abc import Generator, Mapping

from cardsim_parallel.errors import InputError, SpoiledResults
from cardsim_parallel.parallel.behaviour import advise_once
from cardsim_parallel.parallel.environment import shared_hash_seed
from cardsim_parallel.parallel.fresh import FreshProcess
from cardsim_parallel.parallel.fresh_server import Alone
from cardsim_parallel.parallel.history import process_history
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.usercode.callers import Caller
from cardsim_parallel.usercode.changes import Outline, agree
from cardsim_parallel.usercode.outlines import AN_ERROR, RESULT, shown_entry
from cardsim_parallel.usercode.ownership import code_of
from cardsim_parallel.usercode.recent import RecentResult

HASH_SEEDS = 8
STARTED_TOGETHER = 2
FIRST_REPEATS = 2
MOST_REPEATS = 100  # before a refusal, since unseeded chance may seldom change a result
REPEAT_SECONDS = 1.5
PATIENCE_SECONDS = 300.0
NOISE = 1e-12  # a residual this small is rounding, whatever its own size


class Diagnosis:
    """Plays an iteration in more fresh processes, until they disagree or the cause is plain."""

    def __init__(
        self, callers: Mapping[str, Caller], pool: Pool, reference: FreshProcess, unsteady: set[str]
    ) -> None:
        """Get ready.

        Args:
            callers: By key.
            pool: That played the call.
            reference: The process in which the difference showed.
            unsteady: The figures that are known not to repeat. Others are added as they are found.
        """
        self._callers = callers
        self._pool = pool
        self._reference = reference
        self._unsteady = unsteady

    def explain(self, sample: RecentResult, fresh: Outline) -> None:
        """Raise SpoiledResults, unless what differs does not repeat in any case.

        Args:
            sample: What an iteration gave in the call.
            fresh: What it gave in the reference process.
        """
        not_to_tell = set(self._unsteady)
        if not self._suspects(sample, fresh):
            return
        self._repeat(sample, fresh, FIRST_REPEATS)
        plays_here = isinstance(self._pool, ThisProcess)
        if plays_here and not self._reference.is_copy and not self._is_like_this_process(sample):
            return
        of_workers: list[Outline] = []
        # A fork of the process that played has all of its settings, and its hash seed.
        is_fork_of_player = plays_here and self._reference.is_copy
        if self._suspects(sample, fresh) and not is_fork_of_player:
            unsteady_before = set(self._unsteady)
            of_workers = self._ask_new_workers(sample, fresh)
            if not of_workers:
                return
            if not plays_here and self._pool.on_this_machine:
                # The order of a set repeats in these workers, since they share a hash seed.
                newly_unsteady = self._unsteady - unsteady_before
                differ_with_same_seed = set(differing_names(sample.outline, of_workers[0]))
                not_to_tell |= newly_unsteady - differ_with_same_seed
        self._repeat(sample, fresh, MOST_REPEATS)
        self._tell_of(sample, sorted(self._unsteady - not_to_tell))
        self._raise_for_suspects(sample, fresh, of_workers)

    def _raise_for_suspects(
        self, recent: RecentResult, fresh: Outline, of_workers: list[Outline]
    ) -> None:
        """Raise SpoiledResults for the first suspect figure whose cause can be named.

        `of_workers` has what the iteration gave in new workers, if any were asked.
        """
        for name in self._suspects(recent, fresh):
            if not of_workers:
                raise self._left_behind(recent, name, fresh)
            if name in differing_names(recent.outline, of_workers[0]):
                raise self._left_behind(recent, name, of_workers[0])
            if self._reference.is_copy:
                raise self._not_in_workers(recent, name, fresh)

    def _suspects(self, recent: RecentResult, fresh: Outline) -> list[str]:
        """List the figures that differ, though they are not known to be unsteady."""
        differing = differing_names(recent.outline, fresh)
        return [name for name in differing if name not in self._unsteady]

    def _repeat(self, recent: RecentResult, fresh: Outline, times: int) -> None:
        """Play the iteration again in more forks, and note what differs between them."""
        deadline = time.perf_counter() + REPEAT_SECONDS
        for number in range(times):
            is_late = number >= FIRST_REPEATS and time.perf_counter() > deadline
            if is_late or self._reference.has_played or not self._suspects(recent, fresh):
                return
            again = replayed(self._reference, recent, PATIENCE_SECONDS)
            if again is None:
                return
            self._unsteady.update(differing_names(fresh, again))

    def _ask_new_workers(self, recent: RecentResult, fresh: Outline) -> list[Outline]:
        """Play it under several hash seeds, the workers' own first, and note what differs."""
        answers: list[Outline] = []
        with contextlib.closing(self._in_new_workers(recent, HASH_SEEDS)) as outlines:
            for outline in outlines:
                answers.append(outline)
                self._unsteady.update(differing_names(answers[0], outline))
                if not self._suspects(recent, fresh):
                    break
        return answers

    def _in_new_workers(self, recent: RecentResult, count: int) -> Generator[Outline, None, None]:
        """Yield what the iteration gives in so many new processes, each with another hash seed.

        It ends early if a process cannot be started, or gives no answer.
        """
        first_seed = int(shared_hash_seed())
        seeds = [str((first_seed + step) % 2**32) for step in range(count)]
        alone = Alone([self._callers[recent.key]], is_replay=True)
        for start in range(0, count, STARTED_TOGETHER):
            with contextlib.ExitStack() as stack:
                processes = []
                for seed in seeds[start : start + STARTED_TOGETHER]:
                    try:
                        process = FreshProcess.started(alone, seed)
                    except (InputError, OSError):
                        return
                    processes.append(process)
                    stack.callback(process.close)
                for process in processes:
                    process.get_ready(PATIENCE_SECONDS)
                    outline = replayed(process, recent, PATIENCE_SECONDS)
                    if outline is None:
                        return
                    yield outline

    def _is_like_this_process(self, recent: RecentResult) -> bool:
        """Tell whether a new worker can stand for this process, as it was at the call.

        It can if it gives the call's very first result, which nothing could yet have spoiled.
        """
        isolated = self._callers[recent.key].isolated
        if code_of(isolated.function) in process_history.spoiled_by:
            return True
        first = isolated.recent.first
        if first is None:
            return False
        with contextlib.closing(self._in_new_workers(first, 1)) as outlines:
            return any(not self._suspects(first, outline) for outline in outlines)

    def _tell_of(self, recent: RecentResult, names: list[str]) -> None:
        """Tell the user that the first of these figures, if there are any, does not repeat."""
        if names:
            figure = _figure(names[0]).removeprefix("its ")
            advise_once(
                code_of(self._callers[recent.key].isolated.function),
                f"The function's {figure} does not repeat from the seed. It may be a timing, or "
                "rest on the order of a set, or on random numbers that we cannot seed.",
            )

    def _left_behind(self, recent: RecentResult, name: str, fresh: Outline) -> SpoiledResults:
        on_cluster = ""
        if not self._pool.on_this_machine:
            on_cluster = (
                ". Or else the cluster's machines differ from this one, as in their environment "
                "variables: give setup=, or check=False if they only round otherwise"
            )
        return SpoiledResults(
            f"{self._difference(recent, name, fresh)} alone in a fresh process. So something "
            "outlasts an iteration and changes later ones, such as a solver in a cache, or a "
            f"library's global. Make that inside the function, or give fresh=True{on_cluster}"
        )

    def _not_in_workers(self, recent: RecentResult, name: str, fresh: Outline) -> SpoiledResults:
        return SpoiledResults(
            f"{self._difference(recent, name, fresh)} in a copy of your own process. So something "
            "that your program has set up does not reach the workers, such as a library's setting, "
            "or memory that two tensors share. Set it up in a function, and give that as setup="
        )

    def _difference(self, recent: RecentResult, name: str, fresh: Outline) -> str:
        """Word how the named figure differs; or how the whole result does, if one is an error."""
        was = shown_entry(recent.outline.get(name))
        now = shown_entry(fresh.get(name))
        if AN_ERROR in (recent.outline.get(RESULT), fresh.get(RESULT)):
            was = shown_entry(recent.outline.get(RESULT, "a result"))
            now = shown_entry(fresh.get(RESULT, "a result"))
            name = RESULT
        which = self._callers[recent.key].describe(recent.i)
        return f"{which} gave {was} as {_figure(name)}, but gives {now}"


def replayed(process: FreshProcess, sample: RecentResult, seconds: float) -> Outline | None:
    """Play a recent result's iteration again in the process, and give the outline of that.

    Returns None if the process dies, or takes more than so many seconds.
    """
    answered = process.play(sample.key, sample.i, seconds)
    if answered is None or not answered.values:
        return None
    outline: Outline = answered.values[0]
    return outline


def differing_names(one: Outline, other: Outline) -> list[str]:
    """List the figures that differ by more than rounding."""
    return [name for name in one | other if not agree(one.get(name), other.get(name), NOISE)]


def _figure(name: str) -> str:
    if name == RESULT:
        return "its result"
    return f"`{name}`"
