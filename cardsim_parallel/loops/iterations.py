"""Running the body of a `parfor`, in a worker or here."""

import functools
import itertools
import time
import traceback
from collections.abc import Iterable, Sequence
from types import MethodType
from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.errors import IterationError
from cardsim_parallel.loops.parts import LoopPart, packed
from cardsim_parallel.loops.small_results import SmallResults
from cardsim_parallel.parallel.task import TASK_SECONDS, Task, YieldedParts
from cardsim_parallel.usercode.beacon import ITERATION
from cardsim_parallel.usercode.call_loop import Bound, CallLoop
from cardsim_parallel.usercode.doomed import first_doomed
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable
from cardsim_parallel.usercode.numba_body import MOST_ITERATIONS, NumbaBody, is_numba_body
from cardsim_parallel.usercode.recent import LAST, RecentResults

CHUNK_SECONDS = 0.004  # small results travel together for so long
UNMEASURED_SECONDS = 0.0005  # in the caller's process; too short to fill much memory
COMPILED_SECONDS = 0.01
CHUNKS_OF_A_TASK = 8  # at least, since a task can end only between them

# The results of consecutive iterations, and the error of the next if it failed.
_ResultsAndError: TypeAlias = tuple[list[Any], BaseException | None]


class _HeldResults:
    """The results of one part in the caller's own process, where they need no copy."""

    def __init__(self, recent: RecentResults) -> None:
        self.results: list[Any] = []
        self._recent = recent
        self._deadline = time.perf_counter() + UNMEASURED_SECONDS

    def take(self, i: int, result: Any) -> bool:
        """Keep a result, and tell whether the part may go on."""
        self.results.append(result)
        if self._recent.wants_first:  # which must be outlined before the next is played
            return False
        return time.perf_counter() < self._deadline


class Iterations:
    """Plays a task's iterations. It is a `Caller`.

    Args:
        body: The loop's body.
        items: What the body is given, by `i`.
        record_errors: Give an iteration's error as its result, and go on.
    """

    key = ""

    def __init__(self, body: Isolated, items: Sequence[Any], record_errors: bool = False) -> None:
        self.isolated = body
        self.arguments = items
        self.record_errors = record_errors
        self._compiled = NumbaBody(body, {})
        self._is_numba = is_numba_body(body.function)
        self._compiled_items: Any = None
        self._compiled_size = 1  # of the next part

    def __call__(self, task: Task) -> YieldedParts[LoopPart]:
        start = task.trials.start
        stop = task.trials.stop
        seconds = CHUNK_SECONDS
        while start < stop:
            results, error = self._part(start, stop, seconds)
            # What can be changed goes alone, so that it is pickled as it is, or can be blamed.
            last = []
            if results and not is_immutable(type(results[-1])):
                last.append(results.pop())
            try:
                for part in (results, last):
                    if part:
                        sent = self._as_sent(part)
                        seconds = _chunk_seconds(task, follows_packed=sent is not part)
                        yield len(part), sent
                        start += len(part)
            except Exception as pickling_error:
                raise self._error(start, pickling_error) from pickling_error
            if error and self.record_errors:
                recorded = self._error(start, error)
                recorded.add_note("".join(traceback.format_exception(error)))  # which is pickled
                yield 1, [recorded]
                start += 1
            elif error:
                raise self._error(start, error) from error

    def describe(self, i: int) -> str:
        return f"iteration i={i} with seed={self.isolated.seed}"

    def run(self, i: int) -> Any:
        """Call the body for iteration `i`, and return its result."""
        if self.isolated.elsewhere:
            self.isolated.beacon.cells[ITERATION] = i
            return self.isolated.elsewhere(self.key, i)
        item = self._item(i)
        if is_immutable(type(item)):
            arguments = {}
        else:
            arguments = {"item": item}
        return self.isolated.call(functools.partial(self.isolated.function, item), i, arguments)

    def _item(self, i: int) -> Any:
        item = self.arguments[i]
        if self._is_numba and type(item) is int and 2**63 <= item < 2**64:
            return np.uint64(item)  # or numba would try it as signed, once it had met a smaller one
        return item

    def _as_sent(self, results: list[Any]) -> LoopPart:
        if self.isolated.recent.are_sent_at_once:
            return packed(results)
        return results

    def _part(self, start: int, stop: int, seconds: float) -> _ResultsAndError:
        """Play from `start`, for about so long. Returns the results, and any error of the next."""
        part = self._compiled_part(start, stop)
        if part is None:
            part = self._plain_part(start, stop, seconds)
        results, error = part
        self._keep_recent(start, results, error)
        return results, error

    def _keep_recent(self, start: int, results: list[Any], error: BaseException | None) -> None:
        """Keep some of a part's results, which begin at iteration `start`, for the check."""
        recent = self.isolated.recent
        if recent.are_sent_at_once and results and not is_immutable(type(results[-1])):
            recent.forget()  # an earlier one may be this very buffer, which has been filled again
        if recent.wants_first:
            first = 0
        else:
            first = max(0, len(results) - LAST)
        recent.add(self.key, enumerate(results[first:], start + first))
        if error and self.record_errors:
            recent.add(self.key, [(start + len(results), error)])

    def _plain_part(self, start: int, stop: int, seconds: float) -> _ResultsAndError:
        """Run iterations for so long, or as far as an error or a result that cannot wait."""
        recent = self.isolated.recent
        kept: SmallResults | _HeldResults
        if recent.are_sent_at_once:
            kept = SmallResults()
        else:
            kept = _HeldResults(recent)
        results = kept.results
        loop = CallLoop(self.isolated, self.key, self.run, {}, kept.take, add_number=results.append)
        indices = range(start, stop)
        end = loop.play(indices, self._bound(indices), time.perf_counter() + seconds)
        return results, end.error

    def _bound(self, indices: range) -> Iterable[Bound | None]:
        """Bind the body to each item that it cannot change, which is the usual kind."""
        if self.isolated.elsewhere:
            return itertools.repeat(None)
        if isinstance(self.arguments, range) and not self._is_numba:
            # A method is quicker to make and to call than a partial, and `map` than a loop.
            items = self.arguments[indices.start : indices.stop]
            return map(MethodType, itertools.repeat(self.isolated.function), items)
        return map(self._bound_if_immutable, indices)

    def _bound_if_immutable(self, i: int) -> Bound | None:
        item = self._item(i)
        if is_immutable(type(item)):
            return functools.partial(self.isolated.function, item)
        return None

    def _compiled_part(self, start: int, stop: int) -> _ResultsAndError | None:
        """Run some iterations in a compiled loop. None if the plain loop must run the next."""
        if self._compiled.may_loop and self._compiled_items is None:
            self._compiled_items = self._compiled.take_items(self.arguments)
        if not self._compiled.may_loop:
            return None
        began = time.perf_counter()
        indices = range(start, min(stop, start + self._compiled_size))
        stop = first_doomed(self.isolated.doomed, self.key, indices)
        if stop == start:
            return None  # the plain loop fails it without a call
        self.isolated.beacon.enter(self.key)
        looped = self._compiled.run(range(start, stop), self._compiled_items[start:stop])
        self.isolated.beacon.leave()
        if looped is None:
            return None
        seconds_each = (time.perf_counter() - began) / (len(looped.values) + 1)
        self._compiled_size = max(1, min(int(COMPILED_SECONDS / seconds_each), MOST_ITERATIONS))
        return list(looped.values), looped.error

    def _error(self, i: int, error: BaseException) -> IterationError:
        return IterationError(i, self.isolated.seed, f"{type(error).__name__}: {error}")


def _chunk_seconds(task: Task, follows_packed: bool) -> float:
    """Choose for how long to gather small results, after a part that was or was not `packed`."""
    if not follows_packed:
        return CHUNK_SECONDS
    # Those take little room, and each part costs the parent time. So theirs may take longer.
    return max(CHUNK_SECONDS, min(task.seconds / CHUNKS_OF_A_TASK, TASK_SECONDS))
