"""Playing stored trials again: to check them, or to get totals that their release did not keep."""

import contextlib
import time
from collections.abc import Iterator, Mapping

from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.parts import Part
from cardsim_parallel.engine.plan import Plan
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
from cardsim_parallel.storage.tally_json import tally_digest
from cardsim_parallel.storage.whole_files import draft_of


class Replay(Run):
    """A run that must agree with a stored one, wherever that recorded its totals."""

    def __init__(self, stored: Run, name: str) -> None:
        """Start from the first trial of `stored`. Messages call the run `name`."""
        super().__init__(stored.plan.of_length(stored.trials))
        self.skips_early_milestones = stored.skips_early_milestones and not stored.milestones
        self.stored = stored.tally
        self.name = name
        self._agreed = 0  # the trials up to which the two are known to agree
        self.has_differed = False
        self._digests = {milestone.trials: milestone.digest for milestone in stored.milestones}
        self._digests[stored.trials] = tally_digest(stored.tally)

    def check(self) -> None:
        """Raise RunError if totals were recorded after this many trials, and they differ."""
        if self.trials not in self._digests:
            return
        # Only what was stored is compared: today's tally may hold more.
        digest = tally_digest(self.tally.only(self.stored.names))
        if digest != self._digests[self.trials] or self._differs_for_formulas():
            self.has_differed = True
            first = self.plan.first + self._agreed + 1
            last = self.plan.first + self.trials
            trials = f"{self.plan.labels.unit}s {first} to {last}"
            raise RunError(f"{self.name}: the totals first differ within {trials}")
        self._agreed = self.trials

    def _differs_for_formulas(self) -> bool:
        if self.trials != self.stored.trials:
            return False
        own = self.tally.for_formulas
        stored = self.stored.for_formulas
        in_both = own.keys() & stored.keys()
        return any(own[need].to_data() != stored[need].to_data() for need in in_both)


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
    done = sum(run.trials for run in runs)
    total = sum(run.plan.trials for run in runs)
    with (
        pool_for([(run.plan, run.plan.trials - run.trials) for run in runs], options) as pool,
        progress_bar(done, total, job.plan.labels.unit, options.progress) as advance,
    ):
        for groups in job.stages(replays):
            compile_kernels(groups, pool, options.notify)
            with contextlib.closing(missing_parts(groups, pool, is_replay=True)) as parts:
                for group, run, part in parts:
                    yield keys[run], part
                    run.add(part)
                    replays[keys[run]].check()
                    if run in group.runs:
                        advance(part.tally.trials)
                    else:  # a pair's trials are counted with its sides
                        advance(0)


def add_missing_totals(state: JobState, options: Options, folder: Folder | None = None) -> None:
    """Give stored runs every total that is kept today, by playing them again if need be.

    Rows that are not lines may change with the totals. They are written afresh in `folder`.
    """
    with error_context(state.folder), announcing_compilation(options.notify):
        lacking = _upgrade_tallies(state)
    if not lacking:
        return
    job = state.job
    replays = replays_of(state)
    unfinished = {}
    for key, run in state.runs.items():
        if run in lacking:
            unfinished[key] = replays[key]
        else:
            replays[key].tally = run.tally  # which leaves it nothing to play
    plans = [plan for plan in job.plans if plan.key in unfinished]
    unkept = {plan.key for plan in plans if _lacks_rows(state, state.runs[plan.key])}
    rewritten = [plan for plan in plans if plan.key in unkept or _has_outdated_rows(state, plan)]
    progress_folder = folder
    if rewritten:  # their drafts do not outlast a stop
        progress_folder = None
    progress = _ReplayProgress(state, progress_folder, unfinished)
    trials = sum(state.runs[plan.key].trials - replays[plan.key].trials for plan in plans)
    which = "its"
    if progress.has_begun:
        which = "the last"
    needed = "some of the totals that are needed"
    if unkept:
        needed = "the values of its trials"
    options.notify(
        f"{state.folder} lacks {needed}, so {which} "
        f"{trials:,} {job.plan.labels.unit}s are played again."
    )
    with contextlib.ExitStack() as stack:
        stack.callback(progress.save)
        drafts = {}
        if folder:
            folder.check_free([plan.rows_file for plan in rewritten])
            drafts = _start_drafts(rewritten, folder, stack)
        try:
            for key, part in replayed_parts(job, replays, options):
                if key in drafts:
                    drafts[key].append(part.rows)
                progress.save_if_due()
        except (InputError, RunError) as error:
            if unkept or not job.may_keep_older_totals:
                raise
            options.notify(f"That failed ({error}). Its totals stay as they are.")
            return
        progress.end()
        for key, replay in unfinished.items():
            run = state.runs[key]
            replay.tally.for_formulas.update(run.tally.for_formulas)
            run.tally = replay.tally
            run.milestones = replay.milestones
        if folder and drafts:
            _store_drafts(state, drafts)
            folder.make_durable()
            checkpoint = {checkpoint_name(job.kind): checkpoint_bytes(state.stored)}
            paths = [folder.path / plan.rows_file for plan in rewritten]
            folder.adopt(*[path.name for path in paths])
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
        self._folder: Folder | None = None
        if self._digest:
            self._folder = folder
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
            seconds_saving = time.monotonic() - started
            self._due = started + max(CHECKPOINT_SECONDS, 50 * seconds_saving)

    def save(self) -> None:
        # A replay that has just disagreed with the stored run must not be gone on from.
        agreeing = {}
        for key, replay in self._replays.items():
            if replay.trials and not replay.has_differed:
                agreeing[key] = replay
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
            if not run.trials:
                run.tally = Tally()
                continue
            tally = state.job.upgraded_tally(run, group)
            if tally is None or _lacks_rows(state, run):
                lacking.update(group.all_runs)
            else:
                run.tally = tally
    return lacking


def _lacks_rows(state: JobState, run: Run) -> bool:
    """Tell whether a run is now to keep its values, and has stored trials without them."""
    stored = state.stored.run(run.plan.key)
    keeps_values = run.plan.keeps_rows and not run.plan.line_width
    return keeps_values and stored.trials > 0 and not stored.rows_digest


def _has_outdated_rows(state: JobState, plan: Plan) -> bool:
    """Tell whether its kept values predate 1.2.0, and so omit each trial that lacked a figure."""
    return plan.keeps_rows and not plan.line_width and state.runs[plan.key].tally.by_figure is None


def _start_drafts(
    plans: list[Plan], folder: Folder, stack: contextlib.ExitStack
) -> dict[str, AppendedFile]:
    """Make an empty draft of each plan's file of rows, by key. `stack` removes any left over."""
    drafts = {}
    for plan in plans:
        draft = AppendedFile(draft_of(folder.path / plan.rows_file))
        stack.callback(draft.path.unlink, missing_ok=True)
        draft.path.write_bytes(b"")
        drafts[plan.key] = draft
    return drafts


def _store_drafts(state: JobState, drafts: Mapping[str, AppendedFile]) -> None:
    """Flush the drafts to the disk, and note them in `state.stored` with their runs' totals."""
    for key, draft in drafts.items():
        draft.sync()
        run = state.runs[key]
        if run.trials:
            state.stored.runs[key] = StoredRun(
                run.tally.to_data(), run.milestones, draft.size, draft.digest
            )
