"""Studies that were stored without each figure's own totals, and whose errors may need them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cardsim_parallel.engine.grid.model import GridOutcome
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.replay import Replay, replayed_parts
from cardsim_parallel.engine.simulation import users_code
from cardsim_parallel.engine.totals import Team, Totals
from cardsim_parallel.errors import RunError
from cardsim_parallel.stats.intervals import SKEWED_EVENTS
from cardsim_parallel.storage.checkpoint import GRID, sealed
from cardsim_parallel.storage.folder import Folder
from cardsim_parallel.storage.grid_state import GridState, StoredRun
from cardsim_parallel.storage.score import AppendedFile
from cardsim_parallel.storage.whole_files import draft_of

OLD_ERRORS = "Its errors are worked out as 1.1.0 did, and may be too small."


def complete_totals(
    outcome: GridOutcome, state: GridState, folder: Folder, options: Options
) -> None:
    """Play the stored trials again where they lack totals that matter, and store the new ones."""
    teams = [team for team in outcome.teams if any(_needs_replay(x, team) for x in team.members)]
    if not teams:
        return
    lacks = f"{folder.path} lacks totals that its errors need"
    if users_code(teams[0].runs[0].plan.simulation) is None:
        options.notify(f"{lacks}; with --code, its trials are played again. {OLD_ERRORS}")
        return
    options.notify(f"{lacks}, so its trials are played again.")
    keys = {run: key for key, run in outcome.runs.items()}
    replays = {
        run: Replay(run.plan, state.runs.get(keys[run], StoredRun.empty()), folder.path)
        for team in teams
        for run in team.members
    }
    files = {outcome.runs[x.key]: folder.path / x.score_file for x in outcome.grid.points}
    kept = {replays[run]: path for run, path in files.items() if run in replays}
    with _drafts({x: path for x, path in kept.items() if x.plan.keeps_rows}) as drafts:
        again = [Team([replays[x] for x in t.runs], [replays[x] for x in t.pairs]) for t in teams]
        try:
            for replay, part in replayed_parts(again, options):
                if replay in drafts:
                    drafts[replay].append(part.score)
        except RunError as error:
            options.notify(f"They do not repeat ({error}), and are kept as they are. {OLD_ERRORS}")
            return
        for run, replay in replays.items():
            run.tally, run.milestones = replay.tally, replay.milestones
            score = (drafts[replay].size, drafts[replay].digest) if replay in drafts else ()
            if run.trials:
                state.runs[keys[run]] = StoredRun(run.tally.to_data(), run.milestones, *score)
        folder.make_durable()
        for draft in drafts.values():
            draft.sync()
        folder.write_all({GRID: sealed(state)}, with_drafts=[kept[x] for x in drafts])


def _needs_replay(run: Totals, team: Team) -> bool:
    tally = run.tally
    if not tally.trials or tally.by_figure is not None:
        return False
    if run.plan.profile.block > 1 or tally.failures.keys() & {"NaN", "infinity"}:
        return True
    if run.plan.precision and not team.complete:  # which must see whether a few trials carry it
        return True
    if run not in team.runs:
        return False
    for name, totals in tally.figure_totals().items():
        mean = totals.estimate()
        if totals.is_share and not tally.is_whole(name):  # only its least and greatest can confirm
            return True
        if not totals.is_share and mean.value and mean.value > 0 and mean.se:
            may_be_rare_events = (mean.value / mean.se) ** 2 < min(SKEWED_EVENTS, tally.samples / 3)
            if may_be_rare_events or (mean.interval or (0, 0))[0] < 0:
                return True
    return False


@contextlib.contextmanager
def _drafts(paths: dict[Replay, Path]) -> Iterator[dict[Replay, AppendedFile]]:
    """For the kept values, which now have rows for the trials that lack one figure."""
    drafts = {replay: AppendedFile(draft_of(path)) for replay, path in paths.items()}
    try:
        for draft in drafts.values():
            draft.cut_back()
        yield drafts
    finally:
        for draft in drafts.values():
            draft.path.unlink(missing_ok=True)
