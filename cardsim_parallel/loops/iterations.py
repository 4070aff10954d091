"""Running the body of a `parfor`, in a worker or here."""

import functools
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cardsim_parallel.errors import IterationError
from cardsim_parallel.parallel.task import Pieces, Task
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable
from cardsim_parallel.usercode.refusals import Refusal


@dataclass(frozen=True)
class Iterations:
    body: Isolated
    items: Sequence[Any]
    record_errors: bool = False

    def __call__(self, task: Task) -> Pieces[Any]:
        for i in task.trials:
            try:
                yield 1, self._recorded(i) if self.record_errors else self.run(i)
            except Refusal:
                raise
            except (Exception, SystemExit) as error:  # from the body, or from pickling its result
                raise self._error(i, error) from error

    def run(self, i: int) -> Any:
        item = self.items[i]
        arguments = {} if is_immutable(type(item)) else {"item": item}
        return self.body.call(functools.partial(self.body.function, item), i, arguments)

    def _recorded(self, i: int) -> Any:
        try:
            return self.run(i)
        except Refusal:
            raise
        except (Exception, SystemExit) as error:
            recorded = self._error(i, error)
            # A note survives pickling.
            recorded.add_note("".join(traceback.format_exception(error)))
            return recorded

    def _error(self, i: int, error: BaseException) -> IterationError:
        return IterationError(i, self.body.seed, f"{type(error).__name__}: {error}")
