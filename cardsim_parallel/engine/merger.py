"""Playing a config's trials on a pool, and merging them in order."""

import contextlib
from collections.abc import Callable, Generator
from dataclasses import dataclass, field

from cardsim_parallel.casino.cards.text import DECK
from cardsim_parallel.engine.job import Job, Part
from cardsim_parallel.native.kernel import announcing_compilation
from cardsim_parallel.parallel.ordered import TASK_BYTES, Sizer, ordered_map
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.parallel.task import Work
from cardsim_parallel.registry import Config
from cardsim_parallel.stats.milestones import FIRST_STOP, is_milestone, is_precise, next_milestone
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Milestone, digest

TINY_RUN_CARDS = 200_000 * 8 * DECK  # played sooner than workers could start
FIRST_TASK_CARDS = 10**6


@dataclass
class Merger:
    config: Config
    tally: Tally = field(default_factory=Tally)
    milestones: list[Milestone] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return self.tally.trials >= self.config.trials or self._precise_enough()

    def add(self, tally: Tally) -> None:
        self.tally += tally
        if is_milestone(self.tally.trials):
            estimates = self.config.game.key_estimates(self.tally)
            figures = {estimate.name: (estimate.value, estimate.se) for estimate in estimates}
            fingerprint = digest(self.tally.to_data())[:16]
            self.milestones.append(Milestone(self.tally.trials, fingerprint, figures))

    def missing_parts(
        self, pool: Pool, stopped: Callable[[], bool]
    ) -> Generator[tuple[range, Part], None, None]:
        """The rest of the run, in order. The caller adds each part before asking for the next."""
        config, unit = self.config, self.config.game.unit
        work = Work(job_of(config))
        sizer = Sizer(max(1, int(FIRST_TASK_CARDS / config.game.cards_per_trial)))
        sizer.boundary = next_milestone
        if config.score_width:
            sizer.limit = max(1, TASK_BYTES // config.score_width)
        while not self.complete and not stopped():
            start, stop = self.tally.trials, config.trials
            if config.precision:  # start nothing that the next test might make needless
                stop = min(stop, next_milestone(max(start, FIRST_STOP - 1)))
            parts = ordered_map(
                work,
                range(start, stop),
                pool,
                sizer,
                name=lambda span: f"{unit}s {span.start + 1:,} to {span.stop:,}",
                stopped=stopped,
            )
            with contextlib.closing(parts):
                yield from parts

    def _precise_enough(self) -> bool:
        trials = self.tally.trials
        if not self.config.precision or trials < FIRST_STOP or not is_milestone(trials):
            return False
        return is_precise(self.config.game.headline(self.tally).se, self.config.precision)


def job_of(config: Config) -> Job:
    return Job(config.game, config.source, config.line_ending if config.score_width else None)


def worker_count(config: Config, trials: int) -> int | None:
    """None leaves it to the pool, which takes every core."""
    tiny = trials * config.game.cards_per_trial <= TINY_RUN_CARDS
    return config.workers or (1 if tiny or trials == 0 else None)


def compile_once(config: Config, notify: Callable[[str], None]) -> None:
    """With a cold cache, compile here and not in every worker."""
    with announcing_compilation(notify):
        job_of(config)(range(1))
