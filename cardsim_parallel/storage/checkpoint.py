"""checkpoint.json: all that is needed to go on with a run. It is plain, versioned data."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from cardsim_parallel import advice
from cardsim_parallel.arrays import Bytes
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.textfiles import read_file
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.migrations import upgraded
from cardsim_parallel.storage.score import LINE_ENDINGS, SCORE, map_score
from cardsim_parallel.usercode.changes import Outline
from cardsim_parallel.usercode.fingerprint import CodeRecord

FORMAT = 1  # of the whole results folder
CHECKPOINT = "checkpoint.json"
GRID = "grid.json"  # the checkpoint of a study or a sweep
LOOP = "parfor.json"  # and of a parfor
JSON_MB = 256

State = TypeVar("State", bound=msgspec.Struct)


class Milestone(msgspec.Struct, frozen=True, omit_defaults=True):
    trials: int
    digest: str  # of the tally, which lets `verify` narrow down a difference
    estimates: dict[str, tuple[float | None, float | None]]  # value and standard error
    # For a user's code, at a few of the first: what the trials gave. Each accepted change of the
    # code adds another, or None if it is not known.
    outlines: list[Outline | None] = []


class Identity(msgspec.Struct, frozen=True):
    """Everything that the results depend on."""

    stream: int  # the version of the random stream
    revision: int  # raised, for the settings concerned, when a result is corrected
    config: dict[str, Any]  # the tables of config.toml
    copies: dict[str, str]  # the SHA-256 of each file that the config names


class Checkpoint(msgspec.Struct, frozen=True):
    identity: Identity
    complete: bool
    tally: dict[str, Any]
    milestones: list[Milestone]
    score_width: int  # 0 if there is no score.txt
    score_digest: str
    # What config.toml held before this sitting: a kill may have come before it was rewritten.
    earlier_config: dict[str, Any] | None = None
    code: CodeRecord | None = None  # of a user's own game

    @property
    def trials(self) -> int:
        return int(self.tally["trials"])

    @property
    def line_size(self) -> int:
        """Of a line of score.txt, with its ending."""
        ending = LINE_ENDINGS[self.identity.config["output"]["line_ending"]]
        return self.score_width + len(ending) if self.score_width else 0

    def mapped_score(self, folder: Path, trials: int) -> Bytes | None:
        width = self.score_width
        return map_score(folder / SCORE, trials, width, self.line_size - width) if width else None


def sealed(state: msgspec.Struct) -> bytes:
    """As a JSON file that carries its format and a checksum of itself."""
    data = msgspec.to_builtins(state)
    return json.dumps({"format": FORMAT, "sha256": digest(data), "state": data}).encode()


def read_sealed(path: Path, kind: type[State]) -> State:
    data = read_versioned(path)
    try:
        if data.get("sha256") == digest(data.get("state")):
            return msgspec.convert(upgraded(data["state"]), kind)
    except (KeyError, msgspec.ValidationError):
        pass
    raise InputError(f"{path}: {_damaged(path)}")


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def tally_digest(tally: Tally) -> str:
    data = tally.to_data()
    del data["bins"]  # which 1.0.0 did not keep
    return digest(data)[:16]


def read_versioned(path: Path) -> dict[str, Any]:
    """One of our JSON files, in a format that this release knows."""
    with error_context(path):
        content = read_file(path, JSON_MB)
        try:
            data: dict[str, Any] = json.loads(content)
            version = int(data["format"])
        except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
            raise InputError(_damaged(path)) from None
        if version > FORMAT:
            raise InputError(
                f"has format {version}, newer than our {FORMAT}; upgrade cardsim-parallel"
            )
        return data


def read_checkpoint(folder: Path) -> Checkpoint:
    refuse_loop(folder)
    if (folder / GRID).is_file():
        raise InputError(f"{folder} holds a study or a sweep, not a single run")
    if not (folder / CHECKPOINT).is_file():
        raise InputError(
            f"{folder} holds no run: it has no {CHECKPOINT}; name a run's results folder"
        )
    return read_sealed(folder / CHECKPOINT, Checkpoint)


def refuse_loop(folder: Path) -> None:
    if (folder / LOOP).is_file():
        raise InputError(
            f"{folder} holds a parfor's results. They are pickles, which can run code, so only "
            "the same parfor call opens them"
        )


def _damaged(path: Path) -> str:
    return f"is damaged or truncated; {advice.play_again(path.parent)}"
