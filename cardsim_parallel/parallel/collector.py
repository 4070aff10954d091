"""Collecting a `parfor`'s results, and keeping them in a folder."""

import contextlib
import copy
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.notices import notify
from cardsim_parallel.parallel.seeds import fresh_seed
from cardsim_parallel.storage.folder import Destination, locked, make_room, write_errors
from cardsim_parallel.storage.loop_files import LOOP_FILES, LoopFiles, LoopState, read_loop_state
from cardsim_parallel.usercode.fingerprint import CodeRecord, fingerprint
from cardsim_parallel.usercode.refusals import results_lost

_SUM_INSTRUCTIONS = (lambda total, result: total + result).__code__.co_code


class Loop(NamedTuple):
    """What a call asks for. A setting that is None is left to the folder, or to its default."""

    body: Callable[..., Any]
    items: Sequence[Any]
    seed: int | None
    seed_globals: bool | None

    def settings(self) -> tuple[int, bool]:
        """The seed and `seed_globals`, with their defaults."""
        seed = fresh_seed() if self.seed is None else self.seed
        return seed, self.seed_globals is None or bool(self.seed_globals)


@dataclass
class Collector:
    reduce: Callable[[Any, Any], Any] | None
    held: list[Any]  # the results so far; with `reduce`, their total alone, once there is one
    done: int = 0
    files: LoopFiles | None = None
    consistent: bool = True  # False while `held` and `done` may disagree
    all_none: bool = True  # whether every result has been None

    @property
    def adds(self) -> bool:
        instructions = getattr(getattr(self.reduce, "__code__", None), "co_code", None)
        is_named = any(self.reduce is x for x in (operator.add, operator.iadd, np.add))
        return is_named or instructions == _SUM_INSTRUCTIONS

    def add(self, results: list[Any], changed: Sequence[str]) -> None:
        """Take the next results. `changed` names the variables that the body has changed."""
        self.all_none = self.all_none and all(result is None for result in results)
        if self.adds:
            self.check_not_all_none(changed)
            results = list(map(_countable, results))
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

    def check_not_all_none(self, changed: Sequence[str]) -> None:
        if changed and self.all_none:
            raise results_lost(changed)

    def _reduced(self, reduce: Callable[[Any, Any], Any], result: Any) -> Any:
        try:
            return reduce(self.held[0], result)
        except Exception as error:
            error.add_note("reduce is given the total and one result; for a sum, use operator.add")
            raise


@contextlib.contextmanager
def kept_loop(
    path: Path, loop: Loop, collector: Collector, force: bool, accept_changed_code: bool
) -> Iterator[Loop]:
    """Fill the collector from the folder, and save it there however the block ends.

    Yields the loop, with the folder's settings in place of those that were None.
    """
    # Taken apart, since a reduction may change its initial value in place.
    initial = fingerprint(collector.held)

    def code() -> str:
        return fingerprint([loop.body, collector.reduce, initial])

    seed, seed_globals = loop.settings()
    state = LoopState(
        seed=seed,
        reduces=collector.reduce is not None,
        seed_globals=seed_globals,
        code=CodeRecord([code()]),
        items=len(loop.items),
        items_fingerprint=fingerprint(_first(loop.items, len(loop.items))),
    )
    with locked(path) as folder:
        with write_errors():
            stored = None if force else read_loop_state(folder)
            if stored:
                with error_context(path):
                    state = _continued(stored, state, loop, accept_changed_code)
            else:
                destination = Destination(path, "replace" if force else "refuse")
                make_room(
                    folder, destination, LOOP_FILES, set(folder.files) >= {*LOOP_FILES}, notify
                )
            collector.files = files = LoopFiles(folder, state)
            held = files.open()
            if held and collector.adds and _is_numpy_bool(held[0]):
                notify(
                    f"{path} holds the OR of true and false, not their count. It is played again."
                )
            elif held:
                collector.held, collector.done = held, state.done
                collector.all_none = all(result is None for result in held)
        try:
            yield loop._replace(seed=state.seed, seed_globals=state.seed_globals)
        finally:
            files.close()
            if collector.consistent:
                files.state.code = files.state.code.also(code())
                with write_errors():
                    files.save(collector.done, collector.held)


def _continued(
    stored: LoopState, asked: LoopState, loop: Loop, accept_changed_code: bool
) -> LoopState:
    """The stored state, made ready for this call. A loop may grow longer, but not change."""
    same_items = fingerprint(_first(loop.items, stored.items)) == stored.items_fingerprint
    for differs, what in [
        (loop.seed not in (None, stored.seed), f"seed={stored.seed}"),
        (stored.reduces != asked.reduces, "reduce" if stored.reduces else "no reduce"),
        (
            loop.seed_globals not in (None, stored.seed_globals),
            f"seed_globals={stored.seed_globals}",
        ),
        (not same_items, "other items"),
        (stored.reduces and stored.done > asked.items, f"{stored.done:,} iterations in its total"),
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


def _is_numpy_bool(value: Any) -> bool:
    return isinstance(dtype := getattr(value, "dtype", None), np.dtype) and dtype.kind == "b"


def _countable(result: Any) -> Any:
    """NumPy adds true and false as OR."""
    return result.astype(np.int64) if _is_numpy_bool(result) else result


def _copied(first: Any) -> Any:
    """A reduction may change its total in place, and the body may still hold the first result."""
    try:
        return copy.deepcopy(first)
    except Exception:  # what cannot be copied could not have come from a worker either
        return first


def _first(items: Any, count: int) -> object:
    """What identifies so many of the items. A plain count is the same at any length."""
    return (items.start, items.step) if isinstance(items, range) else items[:count]
