"""Playing stored trials again: to check them, or to get totals that their release did not keep."""

import contextlib
import time
from collections.abc import Iterator, Mapping

from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.parts import Part
from cardsim_parallel.engine.playing import compile_kernels, missing_parts, pool_for
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.errors import InputError, RunError, error_context
from cardsim_parallel.messages.progress import progress_bar
from cardsim_parallel.native.kernel import announcing_compilation
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.folder import Folder
from cardsim_parallel.storage.formats import checkpoint_bytes, checkpoint_name
from cardsim_parallel.storage.pacing import CHECKPOINT_SECONDS
from cardsim_parallel.storage.score import AppendedFile
from cardsim_parallel.storage.state import StoredRun
from cardsim_parallel.storage.tally_digest import tally_digest
from cardsim_parallel.storage.whole_files import draft_of


class Replay(Run):
    """A run that must agree with a stored one, wherever that recorded its totals."""

    def __init__(self, stored: Run, name: str) -> None:
        super().__init__(stored.plan.of_length(stored.trials))
        self.skips_early_milestones = stored.skips_early_milestones and not stored.milestones
        self.stored, self.name, self._agreed = stored.tally, name, 0
        self.has_differed = False
        self._digests = {milestone.trials: milestone.digest for milestone in stored.milestones}
        self._digests[stored.trials] = tally_digest(stored.tally)

    def check(self) -> None:
        if self.trials in self._digests:
            # Only what was stored is compared: today's tally may hold more.
            digest = tally_digest(self.tally.only(self.stored.names))
            if digest != self._digests[self.trials] or self._differs_for_formulas():
                self.has_differed = True
                low, high = self.plan.first + self._agreed + 1, self.plan.first + self.trials
                trials = f"{self.plan.labels.unit}s {low} to {high}"
                raise RunError(f"{self.name}: the totals first differ within {trials}")
            self._agreed = self.trials

    def _differs_for_formulas(self) -> bool:
        own, stored = self.tally.for_formulas, self.stored.for_formulas
        return self.trials == self.stored.trials and any(
            own[need].to_data() != stored[need].to_data() for need in own.keys() & stored.keys()
        )


def replays_of(state: JobState) -> dict[str, Replay]:
    """Make a replay of each run, by key."""
    names = dict.fromkeys(state.runs, str(state.folder))
    for plan in state.job.plans:
        if plan.condition:
            names[plan.key] += f", with {plan.description}"
    return {key: Replay(run, names[key]) for key, run in state.runs.items()}


def replayed_parts(
    job: Job, replays: Mapping[str, Replay], options: Options
) -> Iterator[tuple[str, Part]]:
    """Play what the replays lack. Yield each part with its key, just before it is checked."""
    keys: dict[Run, str] = {replay: key for key, replay in replays.items()}
    runs = [replays[plan.key] for plan in job.plans]
    done, total = sum(run.trials for run in runs), sum(run.plan.trials for run in runs)
    with (
        pool_for([(run.plan, run.plan.trials - run.trials) for run in runs], options) as pool,
        progress_bar(done, total, job.plan.labels.unit, options.progress) as advance,
    ):
        for groups in job.stages(replays):
            compile_kernels(groups, pool, options.notify)
            with contextlib.closing(missing_parts(groups, pool, is_replay=True)) as parts:
                for group, run, part in parts:
                    yield keys[run], part
                    run.add(part.tally)
                    replays[keys[run]].check()
                    advance(part.tally.trials if run in group.runs else 0)


def add_missing_totals(state: JobState, options: Options, folder: Folder | None = None) -> None:
    """Give stored runs every total that is kept today, by playing them again if need be.

    Rows that are not lines may change with the totals. They are written afresh in `folder`.
    """
    with error_context(state.folder), announcing_compilation(options.notify):
        lacking = _upgrade_tallies(state)
    if not lacking:
        return
    job, replays = state.job, replays_of(state)
    for key, run in state.runs.items():
        if run not in lacking:
            replays[key].tally = run.tally  # which leaves it nothing to play
    plans = [plan for plan in job.plans if state.runs[plan.key] in lacking]
    # Before 1.2.0, kept values left out every trial that lacked a figure.
    rewritten = [x for x in plans if x.keeps_rows and not x.line_width]
    rewritten = [x for x in rewritten if state.runs[x.key].tally.by_figure is None]
    unfinished = {key: replays[key] for key, run in state.runs.items() if run in lacking}
    progress = _ReplayProgress(state, None if rewritten else folder, unfinished)
    trials = sum(state.runs[x.key].trials - replays[x.key].trials for x in plans)
    which = "the last" if progress.has_begun else "its"
    options.notify(
        f"{state.folder} lacks some of the totals that are needed, so {which} "
        f"{trials:,} {job.plan.labels.unit}s are played again."
    )
    with contextlib.ExitStack() as stack:
        drafts, paths = {}, []
        stack.callback(progress.save)
        for plan in rewritten:
            if folder:
                paths.append(folder.path / plan.rows_file)
                drafts[plan.key] = draft = AppendedFile(draft_of(paths[-1]))
                stack.callback(draft.path.unlink, missing_ok=True)
                draft.path.write_bytes(b"")
        try:
            for key, part in replayed_parts(job, replays, options):
                if key in drafts:
                    drafts[key].append(part.rows)
                progress.save_if_due()
        except (InputError, RunError) as error:
            if not job.may_keep_older_totals:
                raise
            options.notify(f"That failed ({error}). Its totals stay as they are.")
            return
        progress.end()
        for key, run in state.runs.items():
            if run in lacking:
                replays[key].tally.for_formulas.update(run.tally.for_formulas)
                run.tally, run.milestones = replays[key].tally, replays[key].milestones
        if folder and drafts:
            _store_drafts(state, drafts)
            folder.make_durable()
            checkpoint = {checkpoint_name(job.kind): checkpoint_bytes(state.stored)}
            folder.write_all(checkpoint, with_drafts=paths)


class _ReplayProgress:
    """Keeps in the checkpoint how far the runs have been played again, so that a stop loses none.

    Attributes:
        has_begun: Whether an earlier call had played some of them.
    """

    def __init__(self, state: JobState, folder: Folder | None, replays: dict[str, Replay]) -> None:
        """Bring the replays to where they were. Without a folder, nothing is kept."""
        self.has_begun = False
        self._stored = state.stored
        self._digest = state.job.totals_digest()
        self._folder = folder if self._digest else None
        self._replays = replays
        self._due = time.monotonic() + CHECKPOINT_SECONDS
        if self._folder and self._stored.replays_under == self._digest:
            for key in self._stored.replays.keys() & replays.keys():
                replays[key].tally = Tally.from_data(self._stored.replays[key].tally)
                replays[key].milestones = self._stored.replays[key].milestones
                self.has_begun = True

    def end(self) -> None:
        """Save no more. The next checkpoint holds the finished runs."""
        self._folder = None

    def save_if_due(self) -> None:
        started = time.monotonic()
        if started >= self._due:
            self.save()
            self._due = started + max(CHECKPOINT_SECONDS, 50 * (time.monotonic() - started))

    def save(self) -> None:
        # A replay that has just disagreed with the stored run must not be gone on from.
        agreeing = {key: x for key, x in self._replays.items() if x.trials and not x.has_differed}
        if self._folder is None or not (agreeing or self._stored.replays):
            return
        self._stored.replays_under = self._digest
        self._stored.replays = {
            key: StoredRun(replay.tally.to_data(), replay.milestones)
            for key, replay in agreeing.items()
        }
        self._folder.make_durable()
        self._folder.write(checkpoint_name(self._stored.kind), checkpoint_bytes(self._stored))


def _upgrade_tallies(state: JobState) -> set[Run]:
    """Bring tallies to today's form. Returns the runs that must be played again for that."""
    lacking = set()
    for group in state.groups:
        for run in group.all_runs:
            tally = state.job.upgraded_tally(run, group) if run.trials else Tally()
            if tally is None:
                lacking.update(group.all_runs)
            else:
                run.tally = tally
    return lacking


def _store_drafts(state: JobState, drafts: Mapping[str, AppendedFile]) -> None:
    for key, draft in drafts.items():
        draft.sync()
        if (run := state.runs[key]).trials:
            totals = run.tally.to_data(), run.milestones
            state.stored.runs[key] = StoredRun(*totals, draft.size, draft.digest)
