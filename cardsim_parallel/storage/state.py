"""What a results folder holds of a job: all that is needed to go on with it, as plain data."""

from typing import Any, Literal, TypeAlias

import msgspec

from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.usercode.changes import Outline
from cardsim_parallel.usercode.code_record import CodeRecord

Kind: TypeAlias = Literal["run", "sweep", "study", "protection"]
KIND_NAMES = {"run": "a run", "sweep": "a sweep", "study": "a study", "protection": "a report"}
ONLY_RUN = "run"  # the key of a single run within its job
PAIR_KEY = " less "  # joins the keys of two conditions into the key of their pair
# What the first trials of a user's code gave, by condition and by their number, as in a Milestone.
Probe: TypeAlias = dict[str, dict[int, list[Outline | None]]]


class Identity(msgspec.Struct, frozen=True):
    """Everything that a run's results depend on."""

    stream: int  # the version of the random stream
    revision: int  # raised, for the settings concerned, when a result is corrected
    config: dict[str, Any]  # the tables of config.toml
    copies: dict[str, str]  # the SHA-256 of each file that the config names


class Milestone(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a run had come to after a certain number of trials."""

    trials: int
    digest: str  # of the tally, which lets `verify` narrow down a difference
    estimates: dict[str, tuple[float | None, float | None]]  # value and standard error
    # For a user's code, at a few of the first: what the trials gave. Each accepted change of the
    # code adds another, or None if it is not known.
    outlines: list[Outline | None] = []
    # In a shard after the first: its own totals so far, from which a merge makes the rest.
    tally: dict[str, Any] | None = None


class StoredRun(msgspec.Struct, frozen=True):
    """How far a run has come: its totals, and its milestones on the way.

    In one that is made for writing, and not read from a file, long totals may be `Prewritten`.
    """

    tally: dict[str, Any] = msgspec.field(default_factory=lambda: Tally().to_data())
    milestones: list[Milestone] = []
    # The bytes and the checksum of its file that has a row for each trial, such as score.txt.
    rows_size: int = msgspec.field(default=0, name="score_size")
    rows_digest: str = msgspec.field(default="", name="score_digest")

    @property
    def trials(self) -> int:
        return int(self.tally["trials"])


class StoredPart(msgspec.Struct, frozen=True):
    """Some trials of a run that ended while an earlier one was still running."""

    start: int
    tally: dict[str, Any]
    rows: list[tuple[int, bytes]]  # in blocks, each after its number of rows


class StoredShard(msgspec.Struct, frozen=True):
    """What a merge needs to know, besides the totals, to tell that shards belong together."""

    number: int
    of: int
    versions: dict[str, str]  # of all that can change its results
    probe: Probe


class StoredJob(msgspec.Struct):
    """The checkpoint of a job: what was asked for, and how far each of its runs has come."""

    kind: Kind
    recipe: dict[str, Any]  # the latest call, from which the job can be built again
    complete: bool = False
    runs: dict[str, StoredRun] = {}  # by key; those of conditions since left out of the job stay
    code: CodeRecord | None = None
    shard: StoredShard | None = None
    spoiled: str = ""  # why its results are wrong, if they have been found to be
    # Work towards the runs, by their keys. Each holds only under the `Job.totals_digest` beside it.
    early: dict[str, list[StoredPart]] = {}
    early_under: str = ""
    replays: dict[str, StoredRun] = {}  # how far the runs have been played again, for more totals
    replays_under: str = ""

    @property
    def has_results(self) -> bool:
        return bool(self.runs or self.early)

    @property
    def trials(self) -> int:
        return sum(run.trials for run in self.condition_runs().values())

    def condition_runs(self) -> dict[str, StoredRun]:
        """Give the runs that are not pairs."""
        return {key: run for key, run in self.runs.items() if PAIR_KEY not in key}

    def run(self, key: str = ONLY_RUN) -> StoredRun:
        """Give a run's state, which is empty if it has played nothing."""
        return self.runs.get(key) or StoredRun()
