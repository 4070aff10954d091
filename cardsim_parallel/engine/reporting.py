"""What is said of a run: its text summary, and its report."""

from collections.abc import Callable
from pathlib import Path

import tomli_w

from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.stored import open_run, resume_command, stored_score
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.content import Panel, Picture, Series, Table
from cardsim_parallel.report.text import estimates_table, render
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.milestones import is_precise
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.folder import Folder, reopened, write_errors

REPORT = "report.html"
ROUGH_START = 1000  # convergence is drawn over the last so-many-fold growth, to keep its scale


def summary_text(outcome: Outcome) -> str:
    config, summary, unit = outcome.config, outcome.summary, outcome.config.game.unit
    opening = [*(summary.lines if summary else ()), *filter(None, [_status(outcome)])]
    facts = [f"Seed: {config.source.seed}"]
    if outcome.played and outcome.seconds:
        rate = outcome.played / outcome.seconds
        speed = f"{rate:,.0f} {unit}s/s"
        if summary and isinstance(hands := summary.figures.get("hands"), int):
            speed += f", {rate * hands / outcome.tally.trials / 1e6:,.1f}M hands/s"
        workers = f"{outcome.workers} worker{'s' * (outcome.workers != 1)}"
        facts.append(f"Speed: {speed} ({outcome.seconds:.2f} s on {workers}, start-up included)")
    if outcome.folder:
        facts.append(f"Results: {outcome.folder}")
    tables: list[Table] = []
    if summary:
        tables = [estimates_table(summary.estimates, config.game.exact_note), *summary.tables]
    return render(["\n".join(opening), *tables, "\n".join(facts)])


def _status(outcome: Outcome) -> str:
    config, done = outcome.config, outcome.tally.trials
    if not outcome.complete:
        status = f"INCOMPLETE: {done:,} of {config.trials:,} {config.game.unit}s."
        return status + (f" To go on: {resume_command(outcome.folder)}" if outcome.folder else "")
    if not config.precision or not outcome.summary:
        return ""
    headline = outcome.summary.headline
    met = is_precise(headline.se, config.precision)
    return (
        f"Precision {config.precision:g} on {headline.name}: {'' if met else 'not '}reached "
        f"{'after' if met else 'within the cap of'} {done:,} {config.game.unit}s."
    )


def write_report(outcome: Outcome, folder: Folder, notify: Callable[[str], None]) -> None:
    from cardsim_parallel.report.page import Report, html
    from cardsim_parallel.report.plots import png

    config, summary = outcome.config, outcome.summary
    assert summary
    pictures = [*config.game.pictures(outcome.replay)]
    pictures[1:1] = _convergence(outcome, summary.headline)
    drawn = [(picture, png(picture)) for picture in pictures]
    done = outcome.tally.trials
    report = Report(
        title=f"{config.game.name}: {done:,} {config.game.unit}{'s' * (done != 1)}",
        warning="" if outcome.complete else f"Incomplete: {config.trials:,} were asked for.",
        sentence=summary.sentence or f"{summary.headline.name}: {summary.headline}.",
        estimates=estimates_table(summary.estimates, config.game.exact_note),
        tables=summary.tables,
        seed=config.source.seed,
        settings=tomli_w.dumps(config.tables),
    )
    files = {f"{picture.name}.png": content for picture, content in drawn}
    for name, content in (files | {REPORT: html(report, drawn).encode()}).items():
        if folder.is_foreign(name):
            notify(f"{folder.path / name} was not written by a run, and is left as it is.")
        else:
            folder.write(name, content)


def report_again(path: Path, notify: Callable[[str], None]) -> Path:
    with reopened(path) as folder, write_errors():
        checkpoint, config = open_run(path)
        if not checkpoint.trials:
            raise InputError(f"{path} has no results yet; {resume_command(path)} plays them")
        if folder.is_foreign(REPORT):
            raise InputError(f"{path / REPORT} was not written by a run; move it out of the way")
        tally, score = Tally.from_data(checkpoint.tally), stored_score(path, checkpoint, 1)
        outcome = Outcome(config, tally, checkpoint.milestones, checkpoint.complete, path, score)
        write_report(outcome, folder, notify)
    return path / REPORT


def _convergence(outcome: Outcome, headline: Estimate) -> list[Picture]:
    done = outcome.tally.trials
    points = {
        milestone.trials: Estimate(*figures, percent=headline.percent)
        for milestone in outcome.milestones
        if (figures := milestone.estimates.get(headline.name))
        and milestone.trials * ROUGH_START >= done
    } | {done: headline}
    if len(points) < 5:
        return []
    series = Series.of(list(points), list(points.values()), "Estimate, 95% interval", "line")
    scale, unit = (100, " (%)") if headline.percent else (1, "")
    level = None if headline.exact is None else ("Exact", scale * headline.exact)
    trials = f"{outcome.config.game.unit.title()}s played"
    panel = Panel("Convergence", trials, headline.name + unit, [series], level, log_x=True)
    caption = (
        "The headline figure as the run went on. Ten times the precision takes 100 times the play."
    )
    return [Picture("convergence", caption, [panel])]
