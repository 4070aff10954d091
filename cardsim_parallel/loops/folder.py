"""Keeping a `parfor` in a folder, and going on from there."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cardsim_parallel.errors import InputError, IterationError, SpoiledResults, error_context
from cardsim_parallel.inputs.seeds import fresh_seed
from cardsim_parallel.loops.collector import Collector, first_error, is_numpy_bool
from cardsim_parallel.loops.files import LOOP_FILES, LoopFiles, LoopState, read_loop_state
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.parallel.probe import Plays, StoredOutlines, find_change
from cardsim_parallel.storage.folder import Destination, Folder, locked, versions_in
from cardsim_parallel.storage.formats import LOOP
from cardsim_parallel.storage.replacing import Contents, making_room
from cardsim_parallel.storage.whole_files import write_errors
from cardsim_parallel.usercode.changes import Outline, explaining_changes, gives_other_results
from cardsim_parallel.usercode.code_record import CodeRecord
from cardsim_parallel.usercode.fingerprint import VERSION, fingerprint
from cardsim_parallel.usercode.isolation import CallSettings
from cardsim_parallel.usercode.libraries import library_versions
from cardsim_parallel.usercode.outlines import stored_outline
from cardsim_parallel.usercode.seeding import SEEDING_VERSION


class Loop(NamedTuple):
    """What a call asks for. A setting that is None is left to the folder, or to its default."""

    body: Callable[..., Any]
    items: Sequence[Any]
    seed: int | None
    seed_globals: bool | None
    record_errors: bool
    setup: Callable[[], object] | None
    fresh: bool
    check: bool
    timeout: float | None
    seeding_version: int = SEEDING_VERSION

    def with_defaults(self) -> "Loop":
        """Give the loop with a default for `seed` and `seed_globals`, where they are None."""
        seed = self.seed
        if seed is None:
            seed = fresh_seed()
        seed_globals = True
        if self.seed_globals is not None:
            seed_globals = bool(self.seed_globals)
        return self._replace(seed=seed, seed_globals=seed_globals)

    def call_settings(self) -> CallSettings:
        """Give the settings under which the body is called. The seed must be settled by now."""
        assert self.seed is not None
        return CallSettings(
            seed=self.seed,
            seed_globals=bool(self.seed_globals),
            seeding_version=self.seeding_version,
            setup=self.setup,
            fresh=self.fresh,
            check=self.check,
            timeout=self.timeout,
        )


# Plays some iterations of a loop in silence. It returns their results, and the seconds they took.
Replay = Callable[[Loop, range], tuple[list[Any], float]]


@contextlib.contextmanager
def kept_loop(
    path: Path,
    loop: Loop,
    collector: Collector,
    replay: Replay,
    *,
    force: bool,
    accept_changed_code: bool,
    plays_here: bool,
) -> Iterator[Loop]:
    """Fill the collector from the folder, and save it there however the block ends.

    Args:
        path: The folder.
        loop: What the call asks for.
        collector: Holds no results yet, but any initial value.
        replay: Plays stored iterations again, to see whether they still give the same.
        force: Start again, and replace what the folder holds.
        accept_changed_code: Go on although the body has changed.
        plays_here: Whether the body runs in this process. A result may then be an array of its own.

    Yields:
        The loop, with the folder's settings in place of those that were None.
    """
    # The initial value is there as a fingerprint, since a reduction may change it in place.
    code: list[object] = [loop.body, collector.reduce, fingerprint(collector.held, version=1)]
    if loop.setup:
        code.append(loop.setup)
    reduces = collector.reduce is not None
    with locked(path) as folder, contextlib.ExitStack() as stack:
        state = None
        if not force:
            state = read_loop_state(folder)
        if state:
            _drop_doubtful_early(state, loop, code)
            with error_context(path), explaining_changes(versions_in(folder.info)):
                if state.spoiled:
                    raise InputError(advice.spoiled(state.spoiled))
                _check_same_loop(state, loop, reduces)
                which = _code_in_words(state)
                state.code = state.code.checked(code, accept_changed_code, state.done, which)
                loop = loop._replace(
                    seed=state.seed,
                    seed_globals=state.seed_globals,
                    seeding_version=state.seeding_version,
                )
                _probe(state, loop, replay, accept_changed_code)
        else:
            with write_errors():
                stack.enter_context(_room(folder, force))
            loop = loop.with_defaults()
            state = _new_state(loop, code, reduces)
        state.items = len(loop.items)
        state.items_fingerprint = fingerprint(_first(loop.items, state.items))
        folder.note_versions(library_versions(loop.body))
        files = LoopFiles(folder, state, copies_results=plays_here)
        with write_errors():
            _fill(collector, files, loop)
        spoiled = ""
        try:
            yield loop
        except SpoiledResults as error:
            spoiled = str(error)
            raise
        finally:
            files.close()
            if collector.consistent:
                files.state.code = files.state.code.also(code)
                files.state.spoiled = spoiled
                with write_errors():
                    files.save(collector.progress(), collector.early)
                    folder.record_checked(collector.checked)


def _new_state(loop: Loop, code: list[object], reduces: bool) -> LoopState:
    """Make the state of a loop that has played nothing, and has no items yet."""
    settings = loop.call_settings()
    return LoopState(
        seed=settings.seed,
        reduces=reduces,
        seed_globals=settings.seed_globals,
        code=CodeRecord.of(code),
        items=0,
        items_fingerprint="",
        seeding_version=settings.seeding_version,
    )


def _drop_doubtful_early(state: LoopState, loop: Loop, code: list[object]) -> None:
    """Forget the results that ended before their turn, if no other check would vouch for them."""
    has_only_early = bool(state.early) and not state.done
    is_other_code = has_only_early and not state.code.knows(code)
    if is_other_code or len(loop.items) < state.items:
        state.early = ""


def _code_in_words(state: LoopState) -> str:
    if state.reduces:
        return "the loop's body, reduce or initial"
    return "the loop's body"


def _room(folder: Folder, force: bool) -> contextlib.AbstractContextManager[None]:
    """Make room for a new loop. Earlier results are replaced with `force`, and refused without."""
    destination = Destination(folder.path, "replace" if force else "refuse")
    words = None
    if LOOP in folder.files:
        words = f"a loop's results, but has lost its {LOOP}"
    return making_room(folder, destination, LOOP_FILES, Contents(words), notify)


def _check_same_loop(stored: LoopState, loop: Loop, reduces: bool) -> None:
    """Refuse a loop that has changed. It may only grow longer."""
    what = _difference(stored, loop, reduces)
    if what:
        raise InputError(
            f"holds a loop with {what}; choose another folder, or replace it with force=True"
        )


def _difference(stored: LoopState, loop: Loop, reduces: bool) -> str | None:
    """Say what the stored loop has that this one has not. None if this one can go on from it."""
    items = _first(loop.items, stored.items)
    # The folder does not say which version of the fingerprint it has.
    same_items = any(
        fingerprint(items, version) == stored.items_fingerprint for version in (VERSION, 2, 1)
    )
    if loop.seed not in (None, stored.seed):
        return f"seed={stored.seed}"
    if stored.reduces and not reduces:
        return "reduce"
    if reduces and not stored.reduces:
        return "no reduce"
    if loop.seed_globals not in (None, stored.seed_globals):
        return f"seed_globals={stored.seed_globals}"
    if not same_items:
        return "other items"
    if stored.reduces and stored.done > len(loop.items):
        return f"{stored.done:,} iterations in its total"
    return None


def _probe(state: LoopState, loop: Loop, replay: Replay, accept_changed_code: bool) -> None:
    """Refuse a body that gives other results now; or if that is accepted, note it in the state."""
    record_errors = loop.record_errors or state.first_error is not None
    loop_to_replay = loop._replace(record_errors=record_errors)
    done = min(state.done, len(loop.items))
    outlined = max(map(len, state.outlines), default=0)
    # A loop is one run, whose outline at a count of trials is that of the last of them.
    by_trials: dict[int, list[Outline | None]] = {}
    for i in range(min(done, outlined)):
        by_trials[i + 1] = [_outline_at(version, i) for version in state.outlines]
    if not by_trials:
        return

    results: list[Any] = []

    def play(lengths: dict[str, int]) -> tuple[Plays[str], float]:
        if lengths[LOOP] <= len(results):  # otherwise it goes on from the last play
            results.clear()
        more, seconds = replay(loop_to_replay, range(len(results), lengths[LOOP]))
        results.extend(more)
        outlines = {(LOOP, i + 1): stored_outline(result) for i, result in enumerate(results)}
        return outlines, seconds

    stored = {LOOP: StoredOutlines(by_trials, done)}
    change = find_change(stored, play, notify, may_fail=accept_changed_code)
    if change is None:
        return
    if not accept_changed_code:
        raise gives_other_results("the loop's body", change.figure)
    state.outlines = [*state.outlines, list(change.now.values())]
    state.code = state.code.with_change(state.done)


def _outline_at(version: list[Outline], i: int) -> Outline | None:
    """Give the outline of iteration `i` under one version of the body, or None if not known."""
    # An iteration that timed out has an empty one.
    if i < len(version) and version[i]:
        return version[i]
    return None


def _fill(collector: Collector, files: LoopFiles, loop: Loop) -> None:
    """Give the collector what the files hold. Raise any stored error, unless errors are kept."""
    state = files.state
    held = files.open()
    collector.files = files
    collector.early = files.read_early()
    if not held:
        return
    if collector.adds and is_numpy_bool(held[0]):
        notify(
            f"{files.folder.path} holds the OR of true and false, not their count. It is played "
            "again."
        )
        return
    collector.held = held
    collector.done = state.done
    collector.outlines = state.outlines
    collector.all_none = all(result is None for result in held)
    if state.reduces:
        collector.first_error = state.first_error
    else:
        collector.first_error = first_error(held, 0)
    if collector.first_error and not loop.record_errors:
        i, cause = collector.first_error
        if i < len(loop.items):
            raise IterationError(i, state.seed, cause).as_stored()


def _first(items: Any, count: int) -> object:
    """Give what identifies so many of the items. A plain count is the same at any length."""
    if isinstance(items, range):
        return (items.start, items.step)
    return items[:count]
