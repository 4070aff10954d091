"""A single run: a job of one plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.plan import Plan, PlanLoader
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.jobs.single_display import SingleRunDisplay
from cardsim_parallel.jobs.stored_config import check_unedited, input_files, stored_plan
from cardsim_parallel.storage.formats import read_job
from cardsim_parallel.storage.state import StoredJob


@dataclass(frozen=True, kw_only=True)
class SingleRun(Job):
    kind = "run"

    @property
    def goes_on_when_repeated(self) -> bool:
        return self.plan.shard is not None  # since a job that is requeued repeats its command

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(
            plans=[plan],
            recipe={"identity": msgspec.to_builtins(plan.identity), "score_width": plan.line_width},
            fresh_seed=plan.fresh_seed,
            wants_report=plan.output.report,
        )

    @classmethod
    def stored(cls, folder: Path, stored: StoredJob, trials: int | None, load: PlanLoader) -> Self:
        """Build the run that a folder holds, perhaps with another number of `trials`."""
        check_unedited(stored.recipe, folder)
        return cls.of(stored_plan(stored.recipe, folder, load, trials))

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        was = _without_report(stored.recipe["identity"])
        now = _without_report(self.recipe["identity"])
        difference = first_difference(was, now)
        if difference:
            return f"{difference.key.removeprefix('config.')} = {difference.was!r}"
        return None

    def is_finished_in(self, folder: Path) -> bool:
        try:
            stored = read_job(folder)
            if stored.kind != self.kind or not stored.complete:
                return False
            check_unedited(stored.recipe, folder)
            was = _without_report(stored.recipe["identity"])
            now = _without_report(self.recipe["identity"])
            # The stored run may only lack some keys, which today's defaults fill in.
            if was != now and self.plan.loader and not first_difference(was, now, new_keys=True):
                with_defaults = stored_plan(stored.recipe, folder, self.plan.loader, None)
                was = _without_report(msgspec.to_builtins(with_defaults.identity))
        except InputError:
            return False
        code = self.plan.simulation.users_code()
        return was == now and (stored.code is None or stored.code.knows(code))

    def input_files(self) -> dict[str, bytes]:
        return input_files(self.plan)

    def display(self, state: JobState) -> SingleRunDisplay:
        return SingleRunDisplay(state)

    def sheet_names(self) -> list[str]:
        if self.plan.shard:
            return []
        return list(self.plan.simulation.sheet_names)


def _without_report(identity: Mapping[str, Any]) -> dict[str, Any]:
    """Drop `output.report`, since drawing a report makes no difference to a run."""
    config = identity["config"]
    output = config["output"] | {"report": None}
    return {**identity, "config": config | {"output": output}}
