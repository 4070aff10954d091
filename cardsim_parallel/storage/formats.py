"""Our JSON files, which carry their format; and checkpoints, which also carry a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.textfiles import read_file
from cardsim_parallel.messages import advice
from cardsim_parallel.older.folders import conditions_of_sweep_1_0, config_before_extension
from cardsim_parallel.storage.prewritten import JsonWriter, sha256_of
from cardsim_parallel.storage.score import LINE_ENDINGS
from cardsim_parallel.storage.state import (
    ONLY_RUN,
    Identity,
    Kind,
    Milestone,
    StoredJob,
    StoredRun,
    StoredShard,
)
from cardsim_parallel.usercode.code_record import CodeRecord

FORMAT = 1  # of the whole results folder
RUN_INFO = "run.json"
SUMMARY = "summary.json"
CONFIG = "config.toml"
CHECKPOINT = "checkpoint.json"  # of a single run
GRID = "grid.json"  # the checkpoint of any other job
LOOP = "parfor.json"  # and of a parfor
POINT = "point-"  # and a number from 1: the folder of a point of a sweep
ANALYSES = ("solve", "sensitivity")  # kinds of summary, whose folders hold those of their steps
JSON_MB = 16_000  # a study may keep a thousand distributions, of some megabytes each
REPLACED = "cardsim-replaced-"  # and a number: results that wait until others are whole

State = TypeVar("State", bound=msgspec.Struct)


class _RunCheckpoint(msgspec.Struct, frozen=True):
    """How checkpoint.json lays out a job of one run."""

    identity: Identity
    complete: bool
    tally: dict[str, Any]
    milestones: list[Milestone]
    score_width: int  # 0 if there is no score.txt
    score_digest: str
    earlier_config: dict[str, Any] | None = None
    code: CodeRecord | None = None
    shard: StoredShard | None = None


def checkpoint_name(kind: Kind) -> str:
    if kind == "run":
        return CHECKPOINT
    return GRID


def checkpoint_bytes(stored: StoredJob) -> bytes:
    """Give the contents of a job's checkpoint file."""
    return sealed(checkpoint_state(stored))


def checkpoint_state(stored: StoredJob) -> msgspec.Struct:
    """Give what a job's checkpoint holds. A single run has a layout of its own."""
    if stored.kind != "run":
        return stored
    run = stored.run()
    return _RunCheckpoint(
        identity=stored.recipe["identity"],
        complete=stored.complete,
        tally=run.tally,
        milestones=run.milestones,
        score_width=stored.recipe["score_width"],
        score_digest=run.rows_digest,
        code=stored.code,
        shard=stored.shard,
    )


def holds_job(folder: Path) -> bool:
    has_checkpoint = (folder / CHECKPOINT).is_file() or (folder / GRID).is_file()
    return has_checkpoint or is_sweep_of_1_0(folder)


def is_sweep_of_1_0(folder: Path) -> bool:
    """Tell whether it is a sweep as release 1.0 stored it: points' folders, and no grid.json."""
    has_points = f"{POINT}1" in read_run_info(folder).get("files", ())
    return has_points and not (folder / GRID).exists()


def read_job(folder: Path) -> StoredJob:
    """Read the checkpoint of a run, a sweep, a study or `protect`. Nothing is unpickled or run."""
    refuse_loop(folder)
    if (folder / GRID).is_file():
        return read_sealed(folder / GRID, StoredJob)
    if is_sweep_of_1_0(folder):
        return _read_points(folder)
    if not (folder / CHECKPOINT).is_file():
        for kind in ANALYSES:
            if f"{kind}.csv" in read_run_info(folder).get("files", ()):
                raise InputError(f"{folder} holds a result of {kind}; call that again to go on")
        cure = where_replaced(folder) or "name a run's results folder"
        raise InputError(f"{folder} holds no run: it has no {CHECKPOINT}; {cure}")
    return _read_single_run(folder / CHECKPOINT)


def _read_single_run(path: Path) -> StoredJob:
    """Read a checkpoint.json as a job of one run."""
    data = read_versioned(path)
    checkpoint = _opened(data, _RunCheckpoint, path)
    recipe = {
        "identity": msgspec.to_builtins(checkpoint.identity),
        "score_width": checkpoint.score_width,
    }
    earlier_config = config_before_extension(data["state"])
    if earlier_config:
        recipe["earlier_config"] = earlier_config
    score_size = checkpoint.tally["trials"] * score_line_size(recipe)
    run = StoredRun(checkpoint.tally, checkpoint.milestones, score_size, checkpoint.score_digest)
    return StoredJob(
        kind="run",
        recipe=recipe,
        complete=checkpoint.complete,
        runs={ONLY_RUN: run},
        code=checkpoint.code,
        shard=checkpoint.shard,
    )


def where_replaced(folder: Path) -> str:
    """Say where the results are that a run with `force` set aside, if it was cut short."""
    waiting = sorted(str(path) for path in folder.glob(f"{REPLACED}*") if read_run_info(path))
    if not waiting:
        return ""
    return f"the earlier results, which a new run was to replace, are in {' and '.join(waiting)}"


def score_line_size(recipe: dict[str, Any]) -> int:
    """Give the bytes in a line of a single run's score.txt, with its ending; 0 with no score."""
    ending = LINE_ENDINGS[recipe["identity"]["config"]["output"]["line_ending"]]
    width = int(recipe["score_width"])
    if width == 0:
        return 0
    return width + len(ending)


def refuse_loop(folder: Path) -> None:
    """Raise an InputError if the folder is that of a `parfor`."""
    if (folder / LOOP).is_file():
        raise InputError(
            f"{folder} holds a parfor's results. They are pickles, which can run code, so only "
            "the same parfor call opens them"
        )


class Unsealed:
    """A state as JSON, as it stood when this was made. Another thread can do the rest."""

    def __init__(self, state: msgspec.Struct) -> None:
        writer = JsonWriter(state)
        self._pieces = writer.pieces()
        self._with_sorted_keys = writer.pieces(sort_keys=True)

    def sealed(self) -> bytes:
        """Give its file, which has its format and its `digest` too."""
        checksum = sha256_of(self._with_sorted_keys)
        opening = f'{{"format": {FORMAT}, "sha256": "{checksum}", "state": '
        return b"".join([opening.encode(), *self._pieces, b"}"])


def sealed(state: msgspec.Struct) -> bytes:
    """Write a state as JSON, with its format and a checksum of itself."""
    return Unsealed(state).sealed()


def read_sealed(path: Path, kind: type[State]) -> State:
    """Read a file that `sealed` wrote as a state of the class `kind`. InputError if damaged."""
    return _opened(read_versioned(path), kind, path)


def _opened(data: dict[str, Any], kind: type[State], path: Path) -> State:
    """Check and convert what `sealed` wrote, which has been read from this file."""
    try:
        if data.get("sha256") == digest(data.get("state")):
            return msgspec.convert(data["state"], kind, str_keys=True)
    except (KeyError, msgspec.ValidationError):
        pass
    raise InputError(f"{path}: {_damaged(path)}")


def read_versioned(path: Path) -> dict[str, Any]:
    """Read one of our JSON files, and refuse a format that this release does not know."""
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


def read_run_info(folder: Path) -> dict[str, Any]:
    """Read run.json. It counts as empty unless it is ours."""
    try:
        info: dict[str, Any] = json.loads((folder / RUN_INFO).read_bytes())
        # A name such as ".." or "a/b" would lead to files that are not this folder's.
        names_are_plain = all(_is_plain_name(name) for name in info["files"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return {}
    if names_are_plain and "cardsim_parallel" in info:
        return info
    return {}


def _is_plain_name(name: str) -> bool:
    return name == Path(name).name and name.strip(".") != ""


def digest(data: object) -> str:
    """Give the SHA-256 of plain data, whatever the order of its keys."""
    text = json.dumps(data, sort_keys=True, check_circular=False)  # that check is slow
    return hashlib.sha256(text.encode()).hexdigest()


def _read_points(folder: Path) -> StoredJob:
    """Put a sweep together from the folders of its points."""
    names = [name for name in read_run_info(folder)["files"] if name.startswith(POINT)]
    conditions = conditions_of_sweep_1_0(folder, [folder / name / CHECKPOINT for name in names])
    sweep = StoredJob("sweep", {"points": [], "compare": False, "figures": None}, complete=True)
    for name, condition in zip(names, conditions, strict=True):
        point = read_job(folder / name)
        sweep.recipe["points"].append(
            {"condition": condition, "identity": point.recipe["identity"]}
        )
        sweep.runs[name] = point.run()
    return sweep


def _damaged(path: Path) -> str:
    return f"is damaged or truncated; {advice.play_again(path.parent)}"
