"""A process that plays nothing itself, and forks a copy of itself for each iteration.

Where it cannot fork, it plays in its own person, and says so.
"""

import contextlib
import gc
import io
import os
import pickle
import random
import sys
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from cardsim_parallel.parallel.caller_settings import CallerSettings
from cardsim_parallel.parallel.forking import (
    end_with_parent,
    fork_if_safe,
    part_files_from_parent,
    settle_in_copy,
)
from cardsim_parallel.parallel.playing import do_task
from cardsim_parallel.parallel.task import Receipt, Task, Work, YieldedParts, read_work
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.usercode.callers import Caller
from cardsim_parallel.usercode.outlines import full_outline
from cardsim_parallel.usercode.writes import exit_before_any_write

GET_READY = Task(0, range(0), 0.0)  # it calls `setup`, and takes the snapshot that all copies share


class Reply(NamedTuple):
    """What this process sends back for each task."""

    receipt: Receipt | None  # None if the copy died
    results: bytes  # as `do_task` writes them
    was_copy: bool  # whether a fork played it, so that this process is still fresh
    exit_code: int | None = None  # of a copy that died


class Alone:
    """Plays one iteration. A task's queue is the place of its caller."""

    def __init__(self, callers: Sequence[Caller], is_replay: bool) -> None:
        """A replay must not write, and gives only an outline of its result."""
        self.callers = callers
        self.is_replay = is_replay

    def __call__(self, task: Task) -> YieldedParts[Any]:
        caller = self.callers[task.queue]
        for i in task.trials:
            if not self.is_replay:
                yield 1, caller.run(i)
                continue
            try:
                result = caller.run(i)
            except (Exception, SystemExit) as error:
                result = error
            yield 1, full_outline(result)


def serve_in_copy(work: Work[Any], requests: int, replies: int) -> None:
    """Serve in a fork of the process that has the work, through these descriptors."""
    try:
        settle_in_copy()
        part_files_from_parent([requests, replies], may_write=not _is_replay(work))
        os.write(replies, b".")  # until now, the caller must not move its place in any file
        work.caller_settings = CallerSettings()
        with one_thread():
            _serve(work, os.fdopen(requests, "rb"), os.fdopen(replies, "wb"), is_copy=True)
    finally:
        os._exit(0)


def serve_in_new_process() -> None:
    """Serve through stdin and stdout. The work is in the file that the first argument names."""
    end_with_parent()
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # where compiled code may print
    with open(sys.argv[1], "rb") as file:  # noqa: PTH123
        work = read_work(file)
    settle_in_copy()
    _serve(work, requests, replies, is_copy=False)
    os._exit(0)


def _serve(work: Work[Any], requests: IO[bytes], replies: IO[bytes], is_copy: bool) -> None:
    """Reply to tasks until their pipe closes. `is_copy` says that this is a fork of the caller."""
    assert work.isolated
    work.isolated.elsewhere = None
    while True:
        try:
            task = pickle.load(requests)
        except EOFError:
            return
        if task == GET_READY:
            reply = _play(work, task, was_copy=False)
            _flush_new_files()
            gc.freeze()
        else:
            reply_of_copy = _play_in_copy(work, task, is_copy)
            if reply_of_copy is None:
                reply = _play_alone(work, task, was_copy=False)
            else:
                reply = reply_of_copy
        pickle.dump(reply, replies)
        replies.flush()


def _play_in_copy(work: Work[Any], task: Task, is_copy: bool) -> Reply | None:
    """Play in a fork; or give None, if that is not safe. The fork is cleared away later."""
    _clear_away_ended_copies()
    reading, writing = os.pipe()
    pid = fork_if_safe(must_not_hang=not is_copy or not _is_replay(work))
    if pid == 0:
        try:
            part_files_from_parent([], may_write=True)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(_play_alone(work, task, was_copy=True), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        if pid is None:
            return None
        try:
            reply: Reply = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            _, status = os.waitpid(pid, 0)
            exit_code = os.waitstatus_to_exitcode(status)
            return Reply(None, b"", was_copy=True, exit_code=exit_code)
        return reply


def _clear_away_ended_copies() -> None:
    with contextlib.suppress(ChildProcessError):  # there are none left
        while True:
            pid, _ = os.waitpid(-1, os.WNOHANG)
            if pid == 0:  # the rest are still running
                return


def _play_alone(work: Work[Any], task: Task, was_copy: bool) -> Reply:
    """Play the only iteration that this process will play, and flush what it has written."""
    if _is_replay(work):
        exit_before_any_write()
        _shuffle_free_memory()
    reply = _play(work, task, was_copy)
    _flush_new_files()
    if work.isolated and not _is_replay(work):
        work.isolated.flush_files()
    return reply


def _play(work: Work[Any], task: Task, was_copy: bool) -> Reply:
    file = io.BytesIO()
    receipt = do_task(lambda: work, task, file)
    return Reply(receipt, file.getvalue(), was_copy)


def _is_replay(work: Work[Any]) -> bool:
    return isinstance(work.function, Alone) and work.function.is_replay


def _flush_new_files() -> None:
    """Flush what has been opened since the garbage was frozen, as a proper exit would."""
    for value in gc.get_objects():
        if issubclass(type(value), io.TextIOWrapper | io.BufferedWriter | io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                value.flush()


_spacers: list[object] = []


def _shuffle_free_memory() -> None:
    """Let new objects get other addresses in each copy, as they would in each new process.

    Otherwise the order of a set of objects would seem to be steady.
    """
    chance = random.Random(os.urandom(16))
    made = [bytes(chance.randrange(1, 200)) for _ in range(1000)]
    _spacers[:] = chance.sample(made, len(made) // 2)
