"""What is said of a run: its text summary, and its report."""

from collections.abc import Sequence

import tomli_w

from cardsim_parallel import advice
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.simulation import (
    HasPictures,
    HasReportSections,
    Profile,
    Summary,
    users_code,
)
from cardsim_parallel.notices import Notify
from cardsim_parallel.report.content import Panel, Picture, Series, Table, one_line
from cardsim_parallel.report.drawing import load_plots, png
from cardsim_parallel.report.page import Report, html, load_template
from cardsim_parallel.report.text import estimates_table, render
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.milestones import is_milestone, is_precise
from cardsim_parallel.storage.folder import Folder

REPORT = "report.html"
REPORT_ENDINGS = (".html", ".png")
ROUGH_START = 1000  # convergence is drawn over the last so-many-fold growth, to keep its scale


def summary_text(outcome: Outcome, encoding: str | None = None) -> str:
    plan, summary, unit = outcome.plan, outcome.summary, outcome.plan.profile.unit
    opening = [*(summary.lines if summary else ()), *filter(None, [_status(outcome)])]
    facts = [f"Rules: {plan.profile.rules}"] if plan.profile.rules else []
    facts.append(f"Seed: {plan.seed}")
    if outcome.played and outcome.seconds:
        rate = outcome.played / outcome.seconds
        speed = f"{rate:,.0f} {unit}s/s"
        events = plan.profile.events
        if summary and isinstance(count := summary.figures.get(events), int):
            speed += f", {rate * count / outcome.tally.trials / 1e6:,.1f}M {events}/s"
        workers = f"{outcome.workers} worker{'s' * (outcome.workers != 1)}"
        facts.append(f"Speed: {speed} ({outcome.seconds:.2f} s on {workers}, start-up included)")
    if outcome.folder:
        facts.append(f"Results: {outcome.folder}")
    tables = _tables(summary, plan.profile) if summary else []
    return render(["\n".join(opening), *tables, "\n".join(facts)], encoding)


def _tables(summary: Summary, profile: Profile) -> list[Table]:
    """The first is the answer."""
    listed = (
        [estimates_table(summary.estimates, profile.exact_note, profile.note)]
        if summary.estimates
        else []
    )
    return [*listed, *summary.tables]


def _status(outcome: Outcome) -> str:
    plan, done = outcome.plan, outcome.tally.trials
    if not outcome.complete:
        status = f"INCOMPLETE: {done:,} of {plan.trials:,} {plan.profile.unit}s."
        needs_code = users_code(plan.simulation) is not None
        return (
            f"{status} {advice.going_on(outcome.folder, needs_code)}" if outcome.folder else status
        )
    if not isinstance(plan.precision, int | float) or not outcome.summary:
        return ""
    headline = outcome.summary.headline
    met = is_precise(headline.se, plan.precision)
    return (
        f"Precision {plan.precision:g} on {headline.name}: {'' if met else 'not '}reached "
        f"{'after' if met else 'within the cap of'} {done:,} {plan.profile.unit}s."
    )


def prepare_report() -> None:
    """Loading what draws a report takes half a second, so a run does it while its workers start."""
    load_plots()
    load_template()


def write_report(outcome: Outcome, folder: Folder, notify: Notify) -> None:
    plan, summary = outcome.plan, outcome.summary
    assert summary
    simulation, pictures = plan.simulation, []
    if isinstance(simulation, HasPictures):
        pictures = simulation.pictures(outcome.tally, outcome.score)
    pictures[1:1] = convergence(outcome, summary.headline)
    done, tables = outcome.tally.trials, _tables(summary, plan.profile)
    report = Report(
        title=f"{plan.profile.name}: {done:,} {plan.profile.unit}{'s' * (done != 1)}",
        warning="" if outcome.complete else f"Incomplete: {plan.trials:,} were asked for.",
        sentence=summary.sentence or f"{summary.headline.name}: {summary.headline}.",
        estimates=tables[0] if tables else None,
        tables=tables[1:],
        settings_note=(
            f"Seed {plan.seed}. Saved as a config, these settings give the same results on any "
            "machine."
        ),
        settings=tomli_w.dumps(plan.tables),
        rules=plan.profile.rules,
        sections=simulation.report_sections(outcome.tally)
        if isinstance(simulation, HasReportSections)
        else (),
    )
    write_page(folder, report, pictures, notify)


def write_page(folder: Folder, report: Report, pictures: Sequence[Picture], notify: Notify) -> None:
    drawn = [(picture, png(picture)) for picture in pictures]
    files = {f"{picture.name}.png": content for picture, content in drawn}
    files[REPORT] = html(report, drawn).encode(errors="backslashreplace")
    for name in list(filter(folder.is_foreign, files)):
        notify(f"{folder.path / name} was not written by a run, and is left as it is.")
        del files[name]
    folder.write_all(files)
    folder.remove_outdated(files, REPORT_ENDINGS)


def convergence(outcome: Outcome, headline: Estimate) -> list[Picture]:
    done = outcome.tally.trials
    points = {
        milestone.trials: Estimate(*figures, percent=headline.percent)
        for milestone in outcome.milestones
        if (figures := milestone.estimates.get(headline.name))
        and milestone.trials * ROUGH_START >= done
        and is_milestone(milestone.trials)
    } | {done: headline}
    if len(points) < 5:
        return []
    series = Series.of(list(points), list(points.values()), "Estimate, 95% interval", "line")
    scale, unit = (100, " (%)") if headline.percent else (1, "")
    level = None if headline.exact is None else ("Exact", scale * headline.exact)
    trials = f"{outcome.plan.profile.unit.title()}s played"
    panel = Panel(
        "Convergence", trials, one_line(headline.name) + unit, [series], level, log_x=True
    )
    caption = (
        "The headline figure as the run went on. Ten times the precision takes 100 times the play."
    )
    return [Picture("convergence", caption, [panel])]
