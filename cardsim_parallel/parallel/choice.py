"""The choice of a pool. Local workers stay warm from one call to the next."""

import atexit
import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cardsim_parallel.inputs.arguments import whole_number
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.parallel.cores import granted_cores
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.turns import is_within_a_loop

if TYPE_CHECKING:
    from cardsim_parallel.parallel.local import LocalPool

MAX_WORKERS = 1024
EVERY_CORE = -1
IDLE_SECONDS = 300

_warm: "list[LocalPool]" = []  # at most one, and only while no call is using it
_warm_lock = threading.RLock()
_timers: list[threading.Timer] = []  # that will dismiss it


@contextlib.contextmanager
def open_pool(
    workers: int | None,
    cluster: str | Any | None,
    *,
    runs_users_code: bool = True,
    may_fork: bool = False,
    setup: object = None,
    has_timeout: bool = False,
) -> Iterator[Pool]:
    """Open a pool.

    Args:
        workers: How many. None or -1 means every core that this process may use.
        cluster: To use instead.
        runs_users_code: If so, only an explicit `workers=1` plays in this process.
        may_fork: As for `LocalPool`.
        setup: The user's function that workers will call. What it does to them may last, so they
            serve only calls with the same one.
        has_timeout: If so, it never plays in this process, which could not be ended.
    """
    if workers == EVERY_CORE:
        workers = None
    if workers is not None:
        workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if cluster is not None:
        if workers is not None:
            notify(f"workers={workers} has no effect beside a cluster: all of its workers play.")
        from cardsim_parallel.parallel.cluster import ClusterPool

        with contextlib.closing(ClusterPool(cluster)) as remote:
            yield remote
        return
    # A loop within a loop runs in the process of the outer one's iteration.
    may_play_here = workers == 1 or not runs_users_code or is_within_a_loop()
    if workers is None:
        workers = min(granted_cores(), MAX_WORKERS)
    if workers == 1 and may_play_here and not has_timeout:
        yield ThisProcess()
        return
    pool = _take_local_pool(workers, may_fork, setup)
    try:
        yield pool
    finally:
        pool.forget_work()
        dismiss_workers(keep=pool)


def _take_local_pool(workers: int, may_fork: bool, setup: object) -> "LocalPool":
    """Take the warm pool if it suits the call, or else make a new one."""
    from cardsim_parallel.parallel.local import LocalPool

    set_up_by = None
    if setup is not None:
        set_up_by = fingerprint(setup)
    with _warm_lock:
        while _timers:
            _timers.pop().cancel()
        if _warm and _warm[0].workers == workers and _warm[0].set_up_by in (None, set_up_by):
            pool = _warm.pop()
        else:
            pool = LocalPool(workers, may_fork)
    pool.set_up_by = set_up_by
    return pool


def dismiss_workers(keep: "LocalPool | None" = None) -> None:
    """End the warm workers. The pool `keep` takes their place, until it has long been idle."""
    with _warm_lock:
        while _warm:
            _warm.pop().abandon()
        if keep:
            _warm.append(keep)
            timer = threading.Timer(IDLE_SECONDS, dismiss_workers)
            _timers.append(timer)
            timer.daemon = True
            timer.start()


@atexit.register
def _dismiss_at_exit() -> None:
    if _warm:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # one more Ctrl-C would leave a traceback
        dismiss_workers()


if hasattr(os, "register_at_fork"):  # a forked child must not use or dismiss its parent's workers
    os.register_at_fork(after_in_child=_warm.clear)
