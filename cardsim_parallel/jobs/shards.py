"""Telling whether some folders are all the shards of one job, and naming those that are not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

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
        """Note what is wrong with the shard of this number."""
        self.causes[cause].append(number)
        if needs_force:
            self.to_replace.add(number)

    def refuse(self) -> None:
        """Raise them, if there are any."""
        lines = [f"Shard {as_ranges(numbers)}: {cause}" for cause, numbers in self.causes.items()]
        lines += self.of_folders
        if not lines:
            return
        if len(lines) > MOST_CAUSES:
            lines[MOST_CAUSES:] = [f"and {len(lines) - MOST_CAUSES:,} more"]
        faulty: set[int] = set()
        for numbers in self.causes.values():
            faulty.update(numbers)
        again = faulty - self.to_replace
        if again:
            lines.append(f"Run again: {as_ranges(again)}")
        if self.to_replace:
            lines.append(f"Run again with {advice.switch('force')}: {as_ranges(self.to_replace)}")
        if self.may_be_accepted:
            accept = advice.switch("accept_changed_code")
            lines.append(f"Or, if the trials of all of them hold, merge with {accept}")
        raise InputError("\n  ".join(["these shards cannot be merged", *lines]))


class _ShardFolder(NamedTuple):
    """The little that is kept of a shard while the others are read."""

    number: int
    path: Path
    complete: bool
    spoiled: bool


class _Model(NamedTuple):
    """Some shards that agree in their code and in what it gives."""

    first: StoredJob
    numbers: list[int]


def in_order(folders: Sequence[Path]) -> list[Path]:
    """Sort the folders by their shards' numbers. They must be every shard of one job, finished.

    Where they differ, the job is the one that most of them belong to.
    """
    problems = Problems()
    by_job = _shards_by_job(folders, problems)
    if not by_job:
        raise InputError(f"there is no shard to merge: {first_few(problems.of_folders, '; ')}")
    ours, *other_jobs = sorted(by_job, key=_count_numbers, reverse=True)
    reference = read_job(ours[0].path)
    paths: dict[int, Path] = {}
    for shard in ours:
        number = shard.number
        if number in paths:
            problems.of_folders.append(
                f"Shard {number} is given twice, as {paths[number]} and {shard.path}; leave one out"
            )
        elif shard.spoiled:
            problems.add(number, "its results were found to be wrong", needs_force=True)
        elif not shard.complete:
            problems.add(number, "unfinished")
        paths.setdefault(number, shard.path)
    missing = set(range(1, shard_of(reference).of + 1)) - paths.keys()
    for shards in other_jobs:
        cause = _other_settings(reference, read_job(shards[0].path))
        for shard in shards:
            if shard.number in missing:
                problems.add(shard.number, cause, needs_force=True)
                missing.remove(shard.number)
            else:
                problems.of_folders.append(f"{shard.path} is a shard {cause}; leave it out")
    for number in sorted(missing):
        problems.add(number, "missing")
    problems.refuse()
    return [paths[number] for number in sorted(paths)]


def other_models(folders: Sequence[Path]) -> dict[int, str]:
    """Say how each shard differs, if its code or what that gives is not that of most shards."""
    unsteady = _unsteady(read_job(folders[0]))
    causes = {}
    models: list[_Model] = []
    for number, folder in enumerate(folders, start=1):
        stored = read_job(folder)
        # These may be large, and are not compared.
        stored.runs = {}
        stored.recipe = {}
        if stored.code and stored.code.changed_after:
            causes[number] = "mixes the results of two versions of its code"
            continue
        agreeing = [model for model in models if not _other_model(model.first, stored, unsteady)]
        if agreeing:
            agreeing[0].numbers.append(number)
        elif len(models) < MOST_MODELS:
            models.append(_Model(stored, [number]))
        else:
            causes[number] = "gives other results than the earlier shards"
    models.sort(key=lambda model: len(model.numbers), reverse=True)
    for model in models[1:]:
        usual = models[0]
        difference = _other_model(usual.first, model.first, unsteady)
        for number in model.numbers:
            causes[number] = f"{difference}, against shard {usual.numbers[0]}"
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
    texts = []
    for low, high in spans:
        if low < high:
            texts.append(f"{low}-{high}")
        else:
            texts.append(str(low))
    return ",".join(texts)


def _shards_by_job(folders: Sequence[Path], problems: Problems) -> list[list[_ShardFolder]]:
    """Gather the shards that share their settings. Any other folder is added to `problems`."""
    by_settings = defaultdict(list)
    for folder in folders:
        try:
            stored = _read_shard(folder)
        except InputError as error:
            problems.of_folders.append(str(error))
            continue
        shard = _ShardFolder(shard_of(stored).number, folder, stored.complete, bool(stored.spoiled))
        by_settings[digest(_settings(stored))].append(shard)
    return list(by_settings.values())


def _count_numbers(shards: list[_ShardFolder]) -> int:
    """Count the shards. One that is given twice counts once."""
    return len({shard.number for shard in shards})


def _read_shard(folder: Path) -> StoredJob:
    if not holds_job(folder):
        raise InputError(f"{folder} holds no results")
    stored = read_job(folder)
    if stored.shard is None:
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
    found = repr(difference.now)[:60]
    usual = repr(difference.was)[:60]
    return f"of another job, with {key} = {found} and not {usual}"


def _other_model(usual: StoredJob, other: StoredJob, unsteady: set[str]) -> str | None:
    """Say how a shard's model differs from the usual one, other than in `unsteady` figures."""
    ours = shard_of(usual)
    theirs = shard_of(other)
    for name in ours.versions.keys() & theirs.versions.keys():
        if ours.versions[name] != theirs.versions[name]:
            return f"played with {name} {theirs.versions[name]} and not {ours.versions[name]}"
    if (
        usual.code
        and other.code
        and set(usual.code.fingerprints).isdisjoint(other.code.fingerprints)
    ):
        return "played by other code, or with another value of something that the code uses"
    for key, their_probe in theirs.probe.items():
        our_probe = ours.probe.get(key, {})
        in_both = [trials for trials in their_probe if trials in our_probe]
        known = {trials: our_probe[trials] for trials in in_both}
        now = {trials: their_probe[trials][0] or {} for trials in in_both}
        figure = differing_figure(known, now, unsteady)
        if figure:
            return f"of another model: the same trials give another {shown_name(figure)!r}"
    return None


def _unsteady(first_shard: StoredJob) -> set[str]:
    """Name the figures that do not repeat, such as timings. The first shard plays them twice."""
    names = set()
    for key, by_trials in shard_of(first_shard).probe.items():
        for milestone in first_shard.run(key).milestones:
            if milestone.outlines and milestone.trials in by_trials:
                once = by_trials[milestone.trials][0]
                again = milestone.outlines[0]
                names |= unsteady_figures(once or {}, again or {})
    return names
