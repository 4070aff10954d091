"""Building a plan again from the config that a results folder keeps."""

import contextlib
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from cardsim_parallel.engine.plan import Plan, PlanLoader, extended_to
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.tables import Difference, first_difference, read_toml
from cardsim_parallel.inputs.textfiles import DATA_MB, read_file
from cardsim_parallel.messages import advice
from cardsim_parallel.storage.folder import CONFIG_DIGEST
from cardsim_parallel.storage.formats import CONFIG, digest, read_run_info
from cardsim_parallel.storage.state import Identity


def input_files(plan: Plan) -> dict[str, bytes]:
    """Give the files from which a plan can be built again, by name."""
    return plan.copies | {CONFIG: tomli_w.dumps(plan.tables).encode()}


def stored_plan(
    recipe: Mapping[str, Any], folder: Path, loader: PlanLoader, trials: int | None
) -> Plan:
    """Build the plan of a recipe's `identity`, and refuse it if its results would now differ.

    The loader fills in today's defaults for any keys that it lacked.
    """
    stored = msgspec.convert(recipe["identity"], Identity)
    plan = loader(stored.config, folder, extended_to(trials))
    settings = {name: table for name, table in stored.config.items() if name != "run"}
    _refuse(first_difference(settings, plan.tables, new_keys=True))
    today = plan.identity
    if (stored.revision, stored.stream) != (today.revision, today.stream):
        raise InputError(
            f"was played by revision {stored.revision} of {plan.labels.name}, whose results "
            f"differ from revision {today.revision}'s; run its {CONFIG} afresh"
        )
    if stored.copies != today.copies:
        raise InputError(f"{', '.join(stored.copies)}: has changed since the run began")
    return plan


def check_unedited(recipe: Mapping[str, Any], folder: Path) -> None:
    """Refuse a config.toml, or a copy that it names, that is not as the run wrote it."""
    stored = msgspec.convert(recipe["identity"], Identity)
    if (folder / CONFIG).exists():  # a kill at the very start may have come before it
        with error_context(CONFIG):
            found = read_toml(folder / CONFIG)
            if found != recipe.get("earlier_config") and not _was_last_written(found, folder):
                _refuse(first_difference(stored.config, found))
    for name, sha256 in stored.copies.items():
        with error_context(name):
            if hashlib.sha256(read_file(folder / name, DATA_MB)).hexdigest() != sha256:
                raise InputError("has changed since the run began; put the original back")


def _was_last_written(config: dict[str, Any], folder: Path) -> bool:
    """Tell whether it is ours, although a kill came before any checkpoint told of it."""
    with contextlib.suppress(TypeError):  # it has a date, which no config of ours has
        return bool(digest(config) == read_run_info(folder).get(CONFIG_DIGEST))
    return False


def _refuse(difference: Difference | None) -> None:
    if difference:
        key, was, now = difference
        raise InputError(
            f"the settings have changed since the run began: {key} was {was!r} and is now "
            f"{now!r}; put it back, or start a new run (resume with {advice.option('shoes')} "
            "extends this one)"
        )
