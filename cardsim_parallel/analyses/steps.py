"""The studies that one analysis plays. With `out`, each has a folder within its folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import structs

from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.inputs.seeds import MAX_SEED
from cardsim_parallel.jobs import commands
from cardsim_parallel.messages.progress import Advance
from cardsim_parallel.storage.folder import Folder
from cardsim_parallel.storage.formats import holds_job, read_job
from cardsim_parallel.studies.input_caller import TrialInputs
from cardsim_parallel.studies.planning import StudyRunSettings, StudySettings, plan_study


@dataclass(frozen=True)
class Model:
    """The user's function, and how every study is to call it."""

    function: Callable[..., Any]
    settings: StudySettings
    setup: Callable[[], object] | None
    workers: int | None


class Stopped(BaseException):
    """A signal has stopped a step. It is to be passed on once the answer so far is safe."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@dataclass
class Steps:
    """Plays the steps. One that its folder holds already is only opened, and checked."""

    model: Model
    seed: int
    folder: Folder | None
    options: Options
    advance: Advance
    _said: set[str] = field(default_factory=set)
    _played: int = 0

    def play(
        self,
        conditions: Sequence[Mapping[str, Any]],
        trials: int,
        largest_block: int,
        inputs: Sequence[TrialInputs] | None = None,
    ) -> JobState:
        """Play the next step, which has a seed of its own.

        Args:
            conditions: Those of its study.
            trials: For each of them.
            largest_block: The most trials for one call, if the function takes `batch`.
            inputs: For each condition, what the function is given in its place.
        """
        self._played += 1
        name = f"step-{self._played}"
        stored = None
        if self.folder and holds_job(self.folder.path / name):
            stored = read_job(self.folder.path / name)
        model = self.model
        settings = model.settings
        if settings.batch:
            settings = structs.replace(settings, batch=min(settings.batch, largest_block))
        run = StudyRunSettings(trials=trials, seed=self._seed_of_step(), workers=model.workers)
        job = plan_study(
            model.function, conditions, run, settings, stored, False, model.setup, inputs
        )
        options = replace(self.options, notify=self._notify_once, advance=self.advance)
        if self.folder:
            state = commands.start_within(self.folder, name, job, options)
        else:
            state = commands.start(job, None, options)
        if state.signal:
            raise Stopped(state.signal)
        self.advance(state.trials - state.played)
        return state

    def _seed_of_step(self) -> int:
        words = np.random.SeedSequence([self.seed, self._played]).generate_state(1, np.uint64)
        return int(words[0]) & MAX_SEED

    def _notify_once(self, notice: str) -> None:
        """Every step would say the same."""
        general = notice.replace(f"step-{self._played}", "")
        if general not in self._said:
            self._said.add(general)
            self.options.notify(notice)


def power_of_two_within(number: int) -> int:
    """Blocks of such a size suit antithetic pairs and Sobol points too."""
    return 1 << (number.bit_length() - 1)
