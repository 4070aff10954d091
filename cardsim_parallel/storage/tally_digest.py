"""The digest of a tally, which a milestone keeps: that of its data, as JSON with sorted keys.

A study has dozens of milestones for each condition. So the JSON of an array's many points is put
together here, several times as fast as by way of `Tally.to_data`.
"""

import functools
import hashlib
import json
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.exact_array import ExactArray
from cardsim_parallel.stats.points import is_array, point_names
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.json_text import float_texts

# By name: the JSON of each point's list, without its brackets. A number has one point.
Texts: TypeAlias = dict[str, list[str]]
# The totals that have been written so far, each with the text of each of its points.
WrittenTotals: TypeAlias = list[tuple[ExactArray, list[str]]]


def tally_digest(tally: Tally) -> str:
    """Give 16 hexadecimal digits that stand for the results in a tally."""
    # Formulas come and go, and earlier releases kept none of the others. The trials stay.
    tally = replace(tally, for_formulas={}, labels={}, repeats=None, log=None)
    names = list(tally.sums)
    if tally.by_figure:
        names.extend(tally.by_figure)
    arrays = {name for name in names if is_array(name)}
    data = _without(tally, arrays).to_data()
    del data["bins"]  # the number of empty bins is no result
    if arrays:
        text = _json_with_arrays(data, tally)
    else:
        text = json.dumps(data, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _without(tally: Tally, names: set[str]) -> Tally:
    """Give the tally without the totals of these names."""
    if not names or tally.by_figure is None:
        return tally
    return replace(
        tally,
        sums={name: x for name, x in tally.sums.items() if name not in names},
        by_figure={name: x for name, x in tally.by_figure.items() if name not in names},
    )


def _json_with_arrays(data: dict[str, Any], tally: Tally) -> str:
    """Write the data of a tally, from which its arrays have been left out, with those arrays."""
    written: WrittenTotals = []
    sums = _number_texts(data["sums"])
    for name, totals in tally.sums.items():
        if isinstance(totals, ExactArray) and totals.is_whole:
            sums[name] = list(map(str, totals.to_data()))
        elif isinstance(totals, ExactArray):
            sums[name] = _quoted(totals, written)
    by_figure = _number_texts(data["by_figure"])
    for name, of_figure in tally.figure_totals().items():
        if isinstance(of_figure, ArrayTotals):
            by_figure[name] = _point_texts(of_figure, written)
    json_by_key = {key: json.dumps(value, sort_keys=True) for key, value in data.items()}
    json_by_key["sums"] = _table(sums)
    json_by_key["by_figure"] = _table(by_figure)
    entries = [f'"{key}": {json_by_key[key]}' for key in sorted(json_by_key)]
    return "{" + ", ".join(entries) + "}"


def _number_texts(totals_by_name: dict[str, Any]) -> Texts:
    """Write the totals of figures that are not arrays, each as a single point."""
    return {name: [json.dumps(totals)[1:-1]] for name, totals in totals_by_name.items()}


def _point_texts(totals: ArrayTotals, written: WrittenTotals) -> list[str]:
    """Write the JSON of each point's list of totals, without its brackets."""
    if not totals.is_plain:
        return [json.dumps(point)[1:-1] for point in totals.to_data()]
    # By columns and with `map`, so that no line of Python runs for each point.
    columns = [
        map(str, totals.counts.tolist()),
        _quoted(totals.total, written),
        _quoted(totals.squares, written),
        float_texts(totals.lowest + 0.0),  # not -0.0
        float_texts(totals.highest + 0.0),
    ]
    return list(map(", ".join, zip(*columns, strict=True)))


def _quoted(totals: ExactArray, written: WrittenTotals) -> list[str]:
    """Write totals as JSON's strings. Most come twice, so `written` keeps those that are done."""
    for earlier, texts in written:
        if earlier.shift == totals.shift and np.array_equal(earlier.numerators, totals.numerators):
            return texts
    texts = totals.texts(quote='"')
    written.append((totals, texts))
    return texts


def _table(texts: Texts) -> str:
    """Write a JSON object that has a list for each point."""
    if not texts:
        return "{}"
    lengths = tuple((name, len(points)) for name, points in texts.items())
    order, openings = _layout(lengths)
    values: list[str] = []
    for points in texts.values():
        values += points
    # Openings and values take turns. Filling by slices is quicker than a loop over the points.
    pieces = [""] * (2 * len(values))
    pieces[::2] = openings
    pieces[1::2] = map(values.__getitem__, order)
    return "".join(pieces) + "]}"


@functools.lru_cache(maxsize=8)
def _layout(lengths: tuple[tuple[str, int], ...]) -> tuple[list[int], list[str]]:
    """Sort points by their keys. Gives their order, and the text that comes before each.

    Args:
        lengths: Each name, with its number of points.
    """
    keys: list[str] = []
    for name, length in lengths:
        keys.extend(point_names(name, length))
    order = sorted(range(len(keys)), key=keys.__getitem__)
    openings = [f"], {json.dumps(keys[place])}: [" for place in order]
    openings[0] = "{" + openings[0].removeprefix("], ")
    return order, openings
