"""What travels between the parent and a worker, local or remote."""

import math
import pickle
import uuid
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any, Generic, NamedTuple, TypeAlias, TypeVar

from cardsim_parallel.parallel.caller_settings import CallerSettings
from cardsim_parallel.parallel.output import Output
from cardsim_parallel.parallel.pickling import Originals
from cardsim_parallel.parallel.sending import receive, send
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.callers import Caller
from cardsim_parallel.usercode.changes import Versions
from cardsim_parallel.usercode.doomed import Doomed
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.libraries import library_versions
from cardsim_parallel.usercode.library_settings import using_settings
from cardsim_parallel.usercode.program import PLAY_PER_CHECK
from cardsim_parallel.usercode.recent import RecentResult
from cardsim_parallel.usercode.turns import taking_turn

T = TypeVar("T")

TASK_SECONDS = 0.1  # long beside the parent's cost for a task, short enough for a lively bar
LONG_TASK_SECONDS = 2.0
# A part's totals are made, sent and merged, and each step takes about as long as the first.
STEPS_OF_A_PART = 3


class Task(NamedTuple):
    """Some consecutive trials of a queue, to be played by one process."""

    queue: int  # which of the scheduler's sequences of trials these belong to
    trials: range  # counted along that queue, which for a job may hold several groups' trials
    seconds: float  # it hands back the rest of its trials after so long
    doomed: Doomed | None = None  # the iterations that are to fail without being called


# The results of a task, from its first trial on. Each is a number of trials, and the *part* that
# they gave: for a job, their totals; for a parfor, a list of what they returned.
YieldedParts: TypeAlias = Generator[tuple[int, T], None, None]


@dataclass
class PartCosts:
    """What a function that adds up its trials tells of its latest part.

    From outside, what a part costs however few its trials would pass for a cost of each trial.

    Attributes:
        fixed_seconds: Those that it takes however few its trials.
        trial_size: The bytes that each trial adds to it.
    """

    fixed_seconds: float = 0.0
    trial_size: float = 0.0


@dataclass
class Work(Generic[T]):
    """What workers do with tasks. It is sent to each worker once."""

    function: Callable[[Task], YieldedParts[T]]
    # The user's own code that it runs, if any, with the arguments. That code gets the caller's
    # surroundings, and its output goes to the caller.
    users_code: object = None
    isolated: Isolated | None = None  # through which `function` calls it, if it does
    callers: Sequence[Caller] = ()  # of that
    quiet: bool = False  # its output is dropped, as for trials that were shown before
    plays_elsewhere: bool = False  # with `fresh`, so `isolated` calls nothing in this process
    sampled_after: float = math.inf  # a task of so many seconds tells of its last results
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    caller_settings: CallerSettings | None = None
    libraries: Versions = field(default_factory=dict)  # that another machine must have too
    output: Output | None = None  # in the process that plays it
    costs: PartCosts | None = None  # which `function` keeps up to date, if it adds up its trials
    originals: Originals = field(default_factory=dict)  # that results may hold

    @property
    def overhead(self) -> float:
        """The seconds that a task costs besides its trials, judged by this process's latest."""
        seconds = 0.0
        if self.isolated:
            seconds += self.isolated.overhead
        if self.costs:
            seconds += STEPS_OF_A_PART * self.costs.fixed_seconds
        return seconds

    @property
    def timeout(self) -> float | None:
        """The seconds that one iteration may take, if there is a limit."""
        if self.isolated is None:
            return None
        return self.isolated.settings.timeout

    @property
    def setup(self) -> object:
        """The user's function that a worker calls before it plays, or None."""
        if self.isolated is None:
            return None
        return self.isolated.settings.setup

    def write(self, file: IO[bytes], same_machine: bool) -> None:
        """Pickle it for `read_work`, in a worker on the same machine or on another."""
        caller_settings = None
        library_settings = {}
        libraries = self.libraries
        if self.users_code is not None:
            caller_settings = CallerSettings()
            library_settings = caller_settings.of_libraries
            if not same_machine:
                libraries = library_versions(self.users_code)
        sent = replace(
            self, caller_settings=caller_settings, libraries=libraries, output=None, originals={}
        )
        pickle.dump(library_settings, file)
        with taking_turn():  # or another thread's loop might be halfway through an iteration
            self.originals |= send(sent, self.users_code, self.setup, file, same_machine)

    def samples(self, seconds: float) -> list[RecentResult]:
        """Take the last results of a task that played so long, if they are wanted."""
        if self.isolated is None:
            return []
        if seconds < self.sampled_after:
            self.isolated.recent.forget()
        return self.isolated.recent.take(seconds)


def read_work(file: IO[bytes]) -> Work[Any]:
    # The settings come first, since JAX without them would round the arrays that it unpickles.
    with using_settings(pickle.load(file)):
        received, copies = receive(file)
    work: Work[Any] = received
    work.originals = copies
    return work


class TaskEnding(NamedTuple):
    """What follows a task's parts in its file. Its output follows this."""

    behaviour: Behaviour
    samples: list[RecentResult]  # its last results, for the check
    error: BaseException | None = None  # that the next trial raised
    trace: str = ""


class Receipt(NamedTuple):
    """What a worker says of the file in which it left a task's results."""

    trials: int  # done; any after them are handed back
    parts: int
    size: int  # of the parts, in bytes
    growing_size: int  # those of them, and of the output, that grow with the trials
    output_size: int
    whole_size: int  # of all that it wrote in the file
    seconds: float  # of play
    growing_seconds: float  # those of them that grow with the trials
    overhead: float  # the seconds that any task of this work takes, however few its trials
    failed: bool  # the next trial raised an error


def task_seconds(overhead: float) -> float:
    """Choose a task's length. Its `overhead`, in seconds, makes short ones wasteful."""
    enough = min(PLAY_PER_CHECK * overhead, max(LONG_TASK_SECONDS, 10 * overhead))
    return max(TASK_SECONDS, enough)
