"""Opening a results folder. Nothing in it is unpickled or run."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from cardsim_parallel import advice
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import Loader, Plan
from cardsim_parallel.engine.simulation import users_code
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.tables import Difference, first_difference, read_toml
from cardsim_parallel.inputs.textfiles import DATA_MB, read_file
from cardsim_parallel.storage.checkpoint import Checkpoint, Identity, read_checkpoint
from cardsim_parallel.storage.folder import CONFIG, Folder, read_run_info, versions_in
from cardsim_parallel.usercode.changes import explaining_changes
from cardsim_parallel.usercode.fingerprint import CodeRecord


def open_run(
    folder: Path, loader: Loader, options: Options, overrides: Mapping[str, Any] | None = None
) -> tuple[Checkpoint, Plan]:
    """A stored run that would be played the same way today. Overrides may change its length."""
    checkpoint = read_checkpoint(folder)
    check_unedited(folder, checkpoint)
    with error_context(folder):
        plan = reloaded(checkpoint.identity, folder, loader, overrides or {})
        if (code := users_code(plan.simulation)) is not None:
            record, accept = checkpoint.code or CodeRecord(), options.accept_changed_code
            with explaining_changes(versions_in(read_run_info(folder))):
                record = record.checked(code, accept, checkpoint.trials, "the game")
            checkpoint = structs.replace(checkpoint, code=record)
    return checkpoint, plan


def reloaded(stored: Identity, folder: Path, loader: Loader, overrides: Mapping[str, Any]) -> Plan:
    """The plan of a stored run. The loader fills in today's defaults for keys that it lacked."""
    plan = loader(stored.config, folder, overrides)
    settings = {name: table for name, table in stored.config.items() if name != "run"}
    _refuse(first_difference(settings, plan.tables, new_keys=True))
    today = plan.identity
    if (stored.revision, stored.stream) != (today.revision, today.stream):
        raise InputError(
            f"was played by revision {stored.revision} of {plan.profile.name}, whose results "
            f"differ from revision {today.revision}'s; run its {CONFIG} afresh"
        )
    if stored.copies != today.copies:
        raise InputError(f"{', '.join(stored.copies)}: has changed since the run began")
    return plan


def holds_only(folder: Folder, plan: Plan) -> bool:
    """Whether the folder holds this very run, finished, so that replacing it loses nothing."""
    try:
        checkpoint = read_checkpoint(folder.path)
        check_unedited(folder.path, checkpoint)
        stored, fresh = checkpoint.identity, plan.identity
        was, now = (_without_report(identity.config) for identity in (stored, fresh))
        if was != now and plan.loader and not first_difference(was, now, new_keys=True):
            was = _without_report(reloaded(stored, folder.path, plan.loader, {}).tables)
    except InputError:
        return False
    same_code = (stored.revision, stored.stream) == (fresh.revision, fresh.stream)
    if checkpoint.code and not checkpoint.code.knows(users_code(plan.simulation)):
        return False
    return checkpoint.complete and was == now and same_code and stored.copies == fresh.copies


def check_unedited(folder: Path, checkpoint: Checkpoint) -> None:
    """config.toml, and the copies that it names, must be as the run wrote them."""
    stored = checkpoint.identity
    if (folder / CONFIG).exists():  # a kill at the very start may have come before it
        with error_context(folder / CONFIG):
            found = read_toml(folder / CONFIG)
            if found != checkpoint.earlier_config:
                _refuse(first_difference(stored.config, found))
    for name, digest in stored.copies.items():
        with error_context(folder / name):
            if hashlib.sha256(read_file(folder / name, DATA_MB)).hexdigest() != digest:
                raise InputError("has changed since the run began; put the original back")


def _without_report(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Whether a report was drawn makes no difference to a run."""
    return {**tables, "output": tables["output"] | {"report": None}}


def _refuse(difference: Difference | None) -> None:
    if difference:
        key, was, now = difference
        raise InputError(
            f"the settings have changed since the run began: {key} was {was!r} and is now "
            f"{now!r}; put it back, or start a new run (resume with {advice.option('shoes')} "
            "extends this one)"
        )
