"""The figures that are derived under one condition, from `derive` and `truth`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.errors import error_context
from cardsim_parallel.stats.derived import Formula
from cardsim_parallel.stats.needs import Need
from cardsim_parallel.stats.points import figure_name
from cardsim_parallel.studies.batch import StudyBatch
from cardsim_parallel.studies.formula_text import FormulaReader
from cardsim_parallel.studies.measures import FIGURES, PRECISION_GAIN, Measures

T = TypeVar("T")


@dataclass
class Derivation:
    """The formulas of one condition. It is false if there are none.

    Attributes:
        texts: The formulas of `derive` by name, as they were written.
        measures: Those that `truth` adds.
    """

    texts: Mapping[str, str]
    condition: Mapping[str, Any]
    measures: Measures | None
    check_names: Callable[[list[str]], None]  # which refuses two columns of one name
    _by_figures: dict[frozenset[str], dict[str, Formula]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.texts or self.measures)

    def formulas(self, figures: Collection[str]) -> dict[str, Formula]:
        """Give every formula by name, for trials that give these figures."""
        if not self or not figures:
            return {}
        key = frozenset(figures)
        if key not in self._by_figures:
            self._by_figures[key] = self._read_formulas(figures)
        return self._by_figures[key]

    def _read_formulas(self, figures: Collection[str]) -> dict[str, Formula]:
        """Make the formulas, and refuse any whose columns would clash with others."""
        names = _each_once(figure_name(column) for column in figures)
        measures = {}
        if self.measures:
            measures = self.measures.formulas(figures)
            names.extend(measures)
            names.append(PRECISION_GAIN)
        names.extend(self.texts)
        self.check_names(names)
        return self._with_written(measures, figures)

    def _with_written(
        self, measures: dict[str, Formula], figures: Collection[str] | None
    ) -> dict[str, Formula]:
        """Add the formulas of `derive`. Without a trial's `figures`, any name may be one."""
        found = dict(measures)
        trees = {}
        shares: frozenset[str] = frozenset()
        for name, measure in measures.items():
            trees[name] = measure.tree
            shares |= measure.shares
        for name, text in self.texts.items():
            with error_context(f"derive.{name}"):
                trees[name] = FormulaReader(self.condition, trees, figures).read(text)
            found[name] = Formula(trees[name], shares=shares)
        return found

    def needs(self, figures: Mapping[str, object]) -> list[Need]:
        """List the totals that its formulas need, for trials that give these figures."""
        return needs_of(self.formulas(figures).values(), figures)

    def needs_as_written(self) -> list[Need]:
        """Read `derive` before any trial has shown the figures, and refuse what can be seen."""
        return needs_of(self._with_written({}, None).values(), {})

    def column(self, name: str, batch: StudyBatch) -> Floats:
        """Give a column that a formula names. It is NaN where a trial lacks it."""
        if name in batch.values:
            return batch.values_or_nan(name)
        assert self.measures
        used = batch.values.keys() & FIGURES
        columns = {figure: batch.values_or_nan(figure) for figure in used}
        return self.measures.column(name, columns)


def measures_for(
    truth: float | str | None, condition: Mapping[str, Any], has_open_intervals: bool
) -> Measures | None:
    """Read `truth`, which is a number or a formula of the condition."""
    if truth is None:
        return None
    with error_context("truth"):
        return Measures(FormulaReader(condition, {}, ()).number(str(truth)), has_open_intervals)


def needs_of(formulas: Iterable[Formula], own_figures: Mapping[str, object]) -> list[Need]:
    """List the totals that some formulas need, besides those kept for `own_figures` anyway."""
    needs: list[Need] = []
    for formula in formulas:
        needs.extend(formula.needs(own_figures))
    return _each_once(needs)


def _each_once(items: Iterable[T]) -> list[T]:
    """Drop repeats, and keep the order."""
    return list(dict.fromkeys(items))
