"""Opening a results folder. Nothing in it is unpickled or run."""

import hashlib
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.casino.cards.streams import STREAM
from cardsim_parallel.casino.own_game import UserGame
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.textfiles import read_file
from cardsim_parallel.registry import LINE_ENDINGS, SHOES_MB, Config, build_config, read_toml
from cardsim_parallel.storage.checkpoint import Checkpoint, Identity, read_checkpoint
from cardsim_parallel.storage.folder import CONFIG
from cardsim_parallel.storage.score import SCORE, map_score


def identity_of(config: Config) -> Identity:
    return Identity(STREAM, config.game.revision, config.tables, config.digests)


def open_run(
    folder: Path, game: UserGame | type[UserGame] | None = None
) -> tuple[Checkpoint, Config]:
    """A stored run that this release would play the same way."""
    checkpoint = read_checkpoint(folder)
    stored = checkpoint.identity
    check_unedited(folder, checkpoint)
    with error_context(folder):
        config = build_config(stored.config, folder, {}, game)
        if game is not None:
            _check_unchanged({"game": stored.config["game"]}, {"game": config.tables["game"]})
        if (stored.revision, stored.stream) != (config.game.revision, STREAM):
            raise InputError(
                f"was played by revision {stored.revision} of {config.game.name}, whose results "
                f"differ from revision {config.game.revision}'s; run its {CONFIG} afresh"
            )
    return checkpoint, config


def check_unedited(folder: Path, checkpoint: Checkpoint) -> None:
    """config.toml, and the copies that it names, must be as the run wrote them."""
    stored = checkpoint.identity
    if (folder / CONFIG).exists():  # a kill at the very start may have come before it
        with error_context(folder / CONFIG):
            found = read_toml(folder / CONFIG)
            if checkpoint.earlier_run and found.get("run") == checkpoint.earlier_run:
                found["run"] = stored.config["run"]
            _check_unchanged(stored.config, found)
    for name, digest in stored.copies.items():
        with error_context(folder / name):
            if hashlib.sha256(read_file(folder / name, SHOES_MB)).hexdigest() != digest:
                raise InputError("has changed since the run began; put the original back")


def resume_command(folder: Path) -> str:
    quoted = f'"{folder}"' if sys.platform == "win32" else shlex.quote(str(folder))
    return f"cardsim-par resume {quoted}"


def line_size(checkpoint: Checkpoint) -> int:
    ending = LINE_ENDINGS[checkpoint.identity.config["output"]["line_ending"]]
    return checkpoint.score_width + len(ending) if checkpoint.score_width else 0


def stored_score(folder: Path, checkpoint: Checkpoint, trials: int) -> Bytes | None:
    width = checkpoint.score_width
    return (
        map_score(folder / SCORE, trials, width, line_size(checkpoint) - width) if width else None
    )


def first_difference(expected: Any, found: Any, key: str = "") -> tuple[str, Any, Any] | None:
    """The first dotted key at which two nested tables differ, with both values."""
    if isinstance(expected, Mapping) and isinstance(found, Mapping):
        for name in [*expected, *found]:
            inner = f"{key}.{name}" if key else name
            if difference := first_difference(expected.get(name), found.get(name), inner):
                return difference
        return None
    return None if expected == found else (key, expected, found)


def _check_unchanged(expected: Mapping[str, Any], found: Mapping[str, Any]) -> None:
    if difference := first_difference(expected, found):
        key, was, now = difference
        raise InputError(
            f"the settings have changed since the run began: {key} was {was!r} and is now "
            f"{now!r}; put it back, or start a new run (`resume --shoes N` extends this one)"
        )
