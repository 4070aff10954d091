"""Collecting a `parfor`'s results, and keeping them in a folder."""

import contextlib
import copy
import dis
import inspect
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.notices import notify
from cardsim_parallel.parallel.iterations import Iterations
from cardsim_parallel.storage.folder import Destination, locked, make_room, write_errors
from cardsim_parallel.storage.loop_files import LOOP_FILES, LoopFiles, LoopState, read_loop_state
from cardsim_parallel.usercode.fingerprint import CodeRecord, fingerprint


@dataclass
class Collector:
    reduce: Callable[[Any, Any], Any] | None
    held: list[Any]  # the results so far; with `reduce`, their total alone, once there is one
    done: int = 0
    files: LoopFiles | None = None
    consistent: bool = True  # False while `held` and `done` may disagree

    def add(self, results: list[Any]) -> None:
        self.consistent = False
        if self.reduce is None:
            self.held += results
        else:
            for result in results:
                self.held = [self._reduced(self.reduce, result) if self.held else _copied(result)]
        self.done += len(results)
        self.consistent = True
        if self.files:
            with write_errors():
                self.files.save_if_due(self.done, self.held)

    def _reduced(self, reduce: Callable[[Any, Any], Any], result: Any) -> Any:
        try:
            return reduce(self.held[0], result)
        except Exception as error:
            error.add_note("reduce is given the total and one result; for a sum, use operator.add")
            raise

    def slip(self, body: Callable[..., Any]) -> str | None:
        """What the results show of a loop that was ported from MATLAB too literally."""
        if self.held and all(result is None for result in self.held) and _assigns_outside(body):
            return (
                "every iteration returned None. Return each result from the body: what it assigns "
                "to a captured array or a global is lost in a worker."
            )
        if self.reduce is operator.add and self.done > 1:
            if getattr(self.held[0], "dtype", None) == np.bool_:
                return "adding NumPy's true and false gives their OR. To count, give initial=0."
            if isinstance(self.held[0], tuple):
                return "adding tuples joins them. To add them up, return an array."
        return None


@contextlib.contextmanager
def kept_loop(
    path: Path,
    iterations: Iterations,
    collector: Collector,
    any_seed: bool,
    force: bool,
    accept_changed_code: bool,
) -> Iterator[Iterations]:
    """Fill the collector from the folder, and save it there however the block ends.

    Yields the iterations, with the stored seed if `any_seed` will do.
    """
    # Taken apart, since a reduction may change its initial value in place.
    initial = fingerprint(collector.held)

    def code() -> str:
        return fingerprint([iterations.body, collector.reduce, initial])

    items, reduces = iterations.items, collector.reduce is not None
    state = LoopState(
        iterations.seed,
        reduces,
        iterations.seed_globals,
        CodeRecord([code()]),
        len(items),
        fingerprint(_first(items, len(items))),
    )
    with locked(path) as folder:
        with write_errors():
            stored = None if force else read_loop_state(folder)
            if stored:
                with error_context(path):
                    state = _continued(stored, state, items, any_seed, accept_changed_code)
            else:
                destination = Destination(path, "replace" if force else "refuse")
                make_room(
                    folder, destination, LOOP_FILES, set(folder.files) >= {*LOOP_FILES}, notify
                )
            collector.files = files = LoopFiles(folder, state)
            if held := files.open():
                collector.held, collector.done = held, state.done
        try:
            yield replace(iterations, seed=state.seed)
        finally:
            files.close()
            if collector.consistent:
                files.state.code = files.state.code.also(code())
                with write_errors():
                    files.save(collector.done, collector.held)


def _continued(
    stored: LoopState, asked: LoopState, items: Any, any_seed: bool, accept_changed_code: bool
) -> LoopState:
    """The stored state, made ready for this call. A loop may grow longer, but not change."""
    same_items = fingerprint(_first(items, stored.items)) == stored.items_fingerprint
    for differs, what in [
        (not any_seed and stored.seed != asked.seed, f"seed={stored.seed}"),
        (stored.reduces != asked.reduces, "reduce" if stored.reduces else "no reduce"),
        (stored.seed_globals != asked.seed_globals, f"seed_globals={stored.seed_globals}"),
        (not same_items, "other items"),
        (stored.reduces and stored.done > len(items), f"{stored.done:,} iterations in its total"),
    ]:
        if differs:
            raise InputError(
                f"holds a loop with {what}; choose another folder, or replace it with force=True"
            )
    which = "the loop's body, reduce or initial" if stored.reduces else "the loop's body"
    (found,) = asked.code.fingerprints
    stored.code = stored.code.checked(found, accept_changed_code, stored.done, which)
    stored.items, stored.items_fingerprint = asked.items, asked.items_fingerprint
    return stored


def _assigns_outside(body: Callable[..., Any]) -> bool:
    steps = dis.get_instructions(body) if inspect.isfunction(body) else ()
    return any(step.opname in ("STORE_SUBSCR", "STORE_GLOBAL", "STORE_DEREF") for step in steps)


def _copied(first: Any) -> Any:
    """A reduction may change its total in place, and the body may still hold the first result."""
    try:
        return copy.deepcopy(first)
    except Exception:  # what cannot be copied could not have come from a worker either
        return first


def _first(items: Any, count: int) -> object:
    """What identifies so many of the items. A plain count is the same at any length."""
    return (items.start, items.step) if isinstance(items, range) else items[:count]
