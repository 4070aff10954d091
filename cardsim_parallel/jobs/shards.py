"""Telling whether some folders are all the shards of one job, and naming those that are not."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cardsim_parallel.engine.shard import without_shard
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.jobs.grid_display import first_few
from cardsim_parallel.messages import advice
from cardsim_parallel.stats.points import shown_name
from cardsim_parallel.storage.formats import digest, holds_job, read_job
from cardsim_parallel.storage.state import StoredJob, StoredShard
from cardsim_parallel.usercode.changes import differing_figure, unsteady_figures

MOST_CAUSES = 8  # in a message
MOST_MODELS = 20  # that are told apart


@dataclass
class Problems:
    """What keeps some shards from being merged."""

    causes: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    to_replace: set[int] = field(default_factory=set)  # running these again would not mend them
    of_folders: list[str] = field(default_factory=list)  # which are no shard's number
    may_be_accepted: bool = False

    def add(self, number: int, cause: str, needs_force: bool = False) -> None:
        self.causes[cause].append(number)
        if needs_force:
            self.to_replace.add(number)

    def refuse(self) -> None:
        """Raise them, if there are any."""
        lines = [f"Shard {as_ranges(numbers)}: {cause}" for cause, numbers in self.causes.items()]
        if not (lines := lines + self.of_folders):
            return
        if lines[MOST_CAUSES:]:
            lines[MOST_CAUSES:] = [f"and {len(lines) - MOST_CAUSES:,} more"]
        if again := set(itertools.chain(*self.causes.values())) - self.to_replace:
            lines.append(f"Run again: {as_ranges(again)}")
        if self.to_replace:
            lines.append(f"Run again with {advice.switch('force')}: {as_ranges(self.to_replace)}")
        if self.may_be_accepted:
            accept = advice.switch("accept_changed_code")
            lines.append(f"Or, if the trials of all of them hold, merge with {accept}")
        raise InputError("\n  ".join(["these shards cannot be merged", *lines]))


def in_order(folders: Sequence[Path]) -> list[Path]:
    """Sort the folders by their shards' numbers. They must be every shard of one job, finished.

    Where they differ, the job is the one that most of them belong to.
    """
    problems, by_job = Problems(), defaultdict[str, list[tuple[int, bool, Path]]](list)
    spoiled = set()
    for folder in folders:
        try:
            stored = _read_shard(folder)
        except InputError as error:
            problems.of_folders.append(str(error))
            continue
        by_job[digest(_settings(stored))].append((shard_of(stored).number, stored.complete, folder))
        if stored.spoiled:
            spoiled.add(folder)
    if not by_job:
        raise InputError(f"there is no shard to merge: {first_few(problems.of_folders, '; ')}")
    ours, *others = sorted(by_job.values(), key=lambda shards: -len({x[0] for x in shards}))
    reference, paths = read_job(ours[0][2]), dict[int, Path]()
    for number, complete, folder in ours:
        if number in paths:
            problems.of_folders.append(
                f"Shard {number} is given twice, as {paths[number]} and {folder}; leave one out"
            )
        elif folder in spoiled:
            problems.add(number, "its results were found to be wrong", needs_force=True)
        elif not complete:
            problems.add(number, "unfinished")
        paths.setdefault(number, folder)
    missing = set(range(1, shard_of(reference).of + 1)) - paths.keys()
    for shards in others:
        cause = _other_settings(reference, read_job(shards[0][2]))
        for number, _, folder in shards:
            if number in missing:
                problems.add(number, cause, needs_force=True)
                missing.remove(number)
            else:
                problems.of_folders.append(f"{folder} is a shard {cause}; leave it out")
    for number in sorted(missing):
        problems.add(number, "missing")
    problems.refuse()
    return [paths[number] for number in sorted(paths)]


def other_models(folders: Sequence[Path]) -> dict[int, str]:
    """Say how each shard differs, if its code or what that gives is not that of most shards."""
    unsteady, causes = _unsteady(read_job(folders[0])), {}
    models: list[tuple[StoredJob, list[int]]] = []  # the first of each, and the shards that agree
    for number, folder in enumerate(folders, start=1):
        stored = read_job(folder)
        stored.runs, stored.recipe = {}, {}  # which may be large
        if stored.code and stored.code.changed_after:
            causes[number] = "mixes the results of two versions of its code"
        elif same := [x for first, x in models if not _other_model(first, stored, unsteady)]:
            same[0].append(number)
        elif len(models) < MOST_MODELS:
            models.append((stored, [number]))
        else:
            causes[number] = "gives other results than the earlier shards"
    models.sort(key=lambda model: -len(model[1]))
    for stored, numbers in models[1:]:
        usual, (example, *_) = models[0]
        causes |= dict.fromkeys(
            numbers, f"{_other_model(usual, stored, unsteady)}, against shard {example}"
        )
    return causes


def shard_of(stored: StoredJob) -> StoredShard:
    assert stored.shard
    return stored.shard


def as_ranges(numbers: Iterable[int]) -> str:
    """Write 1-3,7, as `sbatch --array` takes it."""
    spans: list[list[int]] = []
    for number in sorted(numbers):
        if spans and number == spans[-1][1] + 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return ",".join(f"{low}-{high}" if low < high else str(low) for low, high in spans)


def _read_shard(folder: Path) -> StoredJob:
    if not holds_job(folder):
        raise InputError(f"{folder} holds no results")
    if (stored := read_job(folder)).shard is None:
        raise InputError(f"{folder} is not a shard; leave it out")
    return stored


def _settings(stored: StoredJob) -> dict[str, Any]:
    """Give all that the shards of one job must share."""
    recipe = without_shard(stored.recipe)
    return {"kind": stored.kind, "shards": shard_of(stored).of, **recipe}


def _other_settings(ours: StoredJob, other: StoredJob) -> str:
    difference = first_difference(_settings(ours), _settings(other))
    if difference is None:  # such as 1 and 1.0
        return "of another job"
    key = difference.key.replace("identity.", "").replace("config.", "")
    found, usual = (repr(value)[:60] for value in (difference.now, difference.was))
    return f"of another job, with {key} = {found} and not {usual}"


def _other_model(usual: StoredJob, other: StoredJob, unsteady: set[str]) -> str | None:
    ours, theirs = shard_of(usual), shard_of(other)
    for name in ours.versions.keys() & theirs.versions.keys():
        if ours.versions[name] != theirs.versions[name]:
            return f"played with {name} {theirs.versions[name]} and not {ours.versions[name]}"
    if usual.code and other.code and not {*usual.code.fingerprints} & {*other.code.fingerprints}:
        return "played by other code, or with another value of something that the code uses"
    for key, by_trials in theirs.probe.items():
        known = {n: ours.probe[key][n] for n in by_trials if n in ours.probe.get(key, {})}
        now = {n: by_trials[n][0] or {} for n in known}
        if figure := differing_figure(known, now, unsteady):
            return f"of another model: the same trials give another {shown_name(figure)!r}"
    return None


def _unsteady(first_shard: StoredJob) -> set[str]:
    """Name the figures that do not repeat, such as timings. The first shard plays them twice."""
    names = set()
    for key, by_trials in shard_of(first_shard).probe.items():
        for milestone in first_shard.run(key).milestones:
            if milestone.outlines and milestone.trials in by_trials:
                once, again = by_trials[milestone.trials][0], milestone.outlines[0]
                names |= unsteady_figures(once or {}, again or {})
    return names
