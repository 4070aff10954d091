"""A pool of worker processes on this machine, with a spool for their work and their results.

Each worker has a pipe of its own, so that one can be killed, or die, without harming the others.
"""

import collections
import contextlib
import functools
import select
import sys
import threading
import time
from collections.abc import Iterator
from multiprocessing import connection
from typing import Any, NamedTuple

from cardsim_parallel.errors import Interrupted, temporary_folder_error
from cardsim_parallel.parallel.pool import Answer, Lost, Running, Sendable
from cardsim_parallel.parallel.spool import Spool
from cardsim_parallel.parallel.task import Task
from cardsim_parallel.parallel.worker import Forget, Order
from cardsim_parallel.parallel.worker_process import WorkerProcess
from cardsim_parallel.usercode.doomed import process_died, timed_out

LOOK_SECONDS = 0.04  # between two looks at each worker, while any has a time limit
USUAL_LOOK_SECONDS = 0.2
SLOW_SECONDS = 1.0  # a task that waits behind so long an iteration is taken back
CANCEL_SECONDS = 0.4  # for an iteration to end by itself, so that its worker need not be killed


class _Queued(NamedTuple):
    order: Order
    timeout: float | None


class LocalPool:
    """Workers start when first needed, and again after a death or `abandon`.

    If it `may_fork`, they begin as copies of this process. That is safe only on Linux, with one
    thread, and with none of a user's libraries loaded.
    """

    on_this_machine = True

    def __init__(self, workers: int, may_fork: bool = False) -> None:
        self.workers = workers
        self.set_up_by: str | None = None  # the fingerprint of the `setup` that its workers run
        self._may_fork = may_fork and sys.platform == "linux"
        self._spool: Spool | None = None
        # What each has been given: the task that it is playing, and perhaps its next.
        self._given: dict[WorkerProcess, list[_Queued]] = {}
        self._pending: collections.deque[_Queued] = collections.deque()
        self._looked_at = 0.0

    def start(self) -> None:
        with _failures():
            if self._spool is None:
                self._spool = Spool()
            while len(self._given) < self.workers:
                forks = self._may_fork and threading.active_count() == 1
                process = WorkerProcess(self._spool.folder, forks)
                self._given[process] = []

    def submit(self, work: Sendable, task: Task) -> None:
        self.start()
        assert self._spool
        with _failures():
            in_use = [queued.order.work_file for queued in self._all_queued()]
            work_file = self._spool.work_file(work, in_use)
            order = Order(task, work_file, self._spool.take_slot(), claim=None)
            self._pending.append(_Queued(order, work.timeout))
            self._hand_out()

    def wait(self, seconds: float) -> list[Answer | Lost]:
        by_pipe = {process.connection: process for process in self._given}
        ended: list[Answer | Lost] = []
        between_looks = USUAL_LOOK_SECONDS
        if any(given and given[0].timeout for given in self._given.values()):
            between_looks = LOOK_SECONDS
            seconds = min(seconds, LOOK_SECONDS)
        with _failures():
            try:
                pipes = _wait_for_pipes(list(by_pipe), seconds)
            except Interrupted:  # by a request to stop, which the caller will now see
                pipes = []
            for pipe in pipes:
                ended += self._receive_one(by_pipe[pipe])
            if time.monotonic() >= self._looked_at + between_looks:
                self._looked_at = time.monotonic()
                for process in list(self._given):
                    ended += self._look_at(process)
            if self._pending:
                self.start()
            self._hand_out()
        return ended

    def running(self) -> list[Running]:
        found = []
        for process, given in self._given.items():
            process.look()
            if given and process.position:
                key, i, _ = process.position
                found.append(Running(given[0].order.task, key, i, process.seconds))
        return found

    def forget_work(self) -> None:
        """Let the workers and the spool drop the data of a call that has ended."""
        if self._spool and not self._all_queued():
            large_slots = self._spool.clear()
            for number, process in enumerate(self._given):
                own_share = large_slots[number :: len(self._given)]
                with contextlib.suppress(OSError):
                    process.connection.send(Forget(own_share))

    def cancel(self) -> None:
        if self._spool is None:
            return
        for process in self._given:
            process.set_unwanted(True)
            self._take_back(process)
        while self._pending:
            self._spool.free_slot(self._pending.pop().order.slot)
        deadline = time.monotonic() + CANCEL_SECONDS
        while self._all_queued() and time.monotonic() < deadline:
            time.sleep(0.002)
            for process in list(self._given):
                for ended in self._receive(process):
                    if isinstance(ended, Answer):
                        ended.open_results().close()
            self._pending.clear()  # those of a worker that has died
        for process, given in list(self._given.items()):
            if given:
                self._remove(process, None)
            else:
                process.set_unwanted(False)
        self._pending.clear()

    def abandon(self) -> None:
        for process, given in list(self._given.items()):
            process.look()
            process.kill(may_have_orphans=bool(given and process.position))
            del self._given[process]
        self._pending.clear()
        if self._spool:
            self._spool.close()
            self._spool = None

    def _all_queued(self) -> list[_Queued]:
        all_queued = list(self._pending)
        for given in self._given.values():
            all_queued += given
        return all_queued

    def _hand_out(self) -> None:
        """Give every worker a task, and then the next, so that none need wait for this process."""
        for process, given in self._given.items():
            if given:
                continue
            if not self._pending:
                self._take_one_back()
            if self._pending:
                self._give(process, self._pending.popleft())
        for process, given in self._given.items():
            if self._pending and len(given) == 1 and process.seconds < SLOW_SECONDS:
                assert self._spool
                order, timeout = self._pending.popleft()
                order = order._replace(claim=self._spool.new_claim())
                self._give(process, _Queued(order, timeout))

    def _give(self, process: WorkerProcess, queued: _Queued) -> None:
        self._given[process].append(queued)
        with contextlib.suppress(ConnectionError):  # its death will show at the next look
            process.connection.send(queued.order)

    def _take_one_back(self) -> None:
        """Take back the next task of the first worker that has one which it has not begun."""
        for process in self._given:
            if self._take_back(process):
                return

    def _take_back(self, process: WorkerProcess) -> bool:
        """Take back a worker's next task, unless it has begun that. Returns whether it could."""
        given = self._given[process]
        if len(given) < 2 or not given[1].order.take_claim():
            return False
        self._put_back(given.pop())
        return True

    def _put_back(self, queued: _Queued) -> None:
        self._pending.appendleft(_Queued(queued.order._replace(claim=None), queued.timeout))

    def _receive(self, process: WorkerProcess) -> list[Answer | Lost]:
        """Take all that a worker has sent, without waiting."""
        ended: list[Answer | Lost] = []
        while process in self._given and connection.wait([process.connection], 0):
            ended += self._receive_one(process)
        return ended

    def _receive_one(self, process: WorkerProcess) -> list[Answer | Lost]:
        """Take the receipt that a worker has sent. If its pipe has closed, clear it away."""
        assert self._spool
        try:
            receipt = process.connection.recv()
        except (EOFError, OSError):
            process.wait_for_death()
            return self._remove(process, passed_limit=None)
        order = self._given[process].pop(0).order
        if isinstance(receipt, OSError):
            raise receipt
        open_results = functools.partial(self._spool.open_slot, order.slot)
        return [Answer(order.task, receipt, open_results)]

    def _look_at(self, process: WorkerProcess) -> list[Answer | Lost]:
        """Find whether it has died, or has passed its time limit."""
        given = self._given[process]
        process.look()
        passed_limit = None
        if given:
            timeout = given[0].timeout
            if timeout is not None and process.seconds > timeout:
                passed_limit = timeout
        if process.exit_code is None and passed_limit is None:
            if process.seconds >= SLOW_SECONDS:
                self._take_back(process)
            return []
        ended = self._receive(process)  # so that the first task that it has is the one it was on
        if process in self._given and (process.exit_code is not None or not ended):
            ended += self._remove(process, passed_limit)
        return ended

    def _remove(self, process: WorkerProcess, passed_limit: float | None) -> list[Answer | Lost]:
        """Clear away a worker that has died, or has passed this time limit."""
        assert self._spool
        error: Exception
        if passed_limit is None:
            process.look()
            error = process_died(process.exit_code)
        else:
            error = timed_out(passed_limit)
        given = self._given.pop(process)
        process.kill(may_have_orphans=True)
        for queued in given:
            queued.order.take_claim()
        for queued in given[1:]:
            self._put_back(queued)
        if not given:
            return []
        self._spool.free_slot(given[0].order.slot)
        where = None
        if process.position:
            where = (process.position.key, process.position.i)
        return [Lost(given[0].order.task, where, error)]


def _wait_for_pipes(pipes: list[Any], seconds: float) -> list[Any]:
    """Wait up to so long for any pipe to have a message, or to close. Gives those that do."""
    if sys.platform == "win32":
        return connection.wait(pipes, seconds)
    # `connection.wait` builds a selector in Python for each call, which is slow.
    poll = select.poll()
    by_descriptor = {pipe.fileno(): pipe for pipe in pipes}
    for descriptor in by_descriptor:
        poll.register(descriptor, select.POLLIN)
    return [by_descriptor[descriptor] for descriptor, _ in poll.poll(1000 * seconds)]


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    """Word an OSError as a failure of the temporary folder."""
    try:
        yield
    except OSError as error:
        raise temporary_folder_error(error) from error
