"""A tally as JSON: for a checkpoint, and for the digest that a milestone keeps.

The bytes are those that `json.dumps` makes of `Tally.to_data`. But the JSON of an array's many
points is put together here by columns, which is several times as fast.
"""

import contextlib
import functools
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec
import numpy as np

from cardsim_parallel.basics.background import Background
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.exact_array import ExactArray
from cardsim_parallel.stats.points import is_array, point_names
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.json_text import float_texts
from cardsim_parallel.storage.prewritten import JsonWriter, Prewritten, sha256_of

T = TypeVar("T")

MANY_BINS = 2000  # fewer are compressed before a thread has had its turn
MOST_THREADS = 8

# By name: the JSON of each point's list, without its brackets. A number has one point.
Texts: TypeAlias = dict[str, list[str]]
# The totals that have been written so far, each with the text of each of its points.
WrittenTotals: TypeAlias = list[tuple[ExactArray, list[str]]]


class _PointOrder(NamedTuple):
    """Where the points stand in a JSON object."""

    order: list[int] | None  # their places in `Texts`; None if they stand as they do there
    openings: list[str]  # the text that comes before each


def tally_digest(tally: Tally) -> str:
    """Give 16 hexadecimal digits that stand for the results in a tally."""
    # Formulas come and go, and earlier releases kept none of the others. The trials stay.
    tally = replace(tally, for_formulas={}, labels={}, repeats=None, log=None)
    data, tables = _data_and_tables(tally)
    del data["bins"]  # the number of empty bins is no result
    for key, texts in tables.items():
        data[key] = Prewritten(_table(texts, sort_keys=True))
    return sha256_of(JsonWriter(data).pieces(sort_keys=True))[:16]


def prewritten_data(tallies: Sequence[Tally], threads: int) -> list[dict[str, Any]]:
    """Give what `Tally.to_data` does for each, with the long values `Prewritten`."""
    # Compressing bins is the one step that lets other threads run meanwhile.
    if threads < 2 or not any(map(_has_many_bins, tallies)):
        return [_prewritten(tally) for tally in tallies]
    with contextlib.closing(Background(min(threads, MOST_THREADS))) as background:
        futures = [background.submit(functools.partial(_prewritten, tally)) for tally in tallies]
    return [future.result() for future in futures]


def _has_many_bins(tally: Tally) -> bool:
    has_bins = any(need.kind == "distribution" for need in tally.for_formulas)
    return has_bins and tally.trials >= MANY_BINS


def _prewritten(tally: Tally) -> dict[str, Any]:
    data, tables = _data_and_tables(tally)
    for key, texts in tables.items():
        data[key] = Prewritten(_table(texts, sort_keys=False), _table(texts, sort_keys=True))
    for entry in data.get("for_formulas", ()):
        # Its totals end it. They are integers and ASCII, which msgspec writes as Python does.
        entry[-1] = Prewritten(msgspec.json.format(msgspec.json.encode(entry[-1]), indent=0))
    return data


def _data_and_tables(tally: Tally) -> tuple[dict[str, Any], dict[str, Texts]]:
    """Give a tally's data without its arrays; and by their keys, the tables that should have them.

    Those tables are whole, so each is to replace its own in the data.
    """
    if tally.by_figure is None or not any(map(is_array, tally.by_figure)):
        return tally.to_data(), {}
    numbers = replace(tally, sums=_not_arrays(tally.sums), by_figure=_not_arrays(tally.by_figure))
    data = numbers.to_data()
    written: WrittenTotals = []
    of_sums: Texts = {}
    for name, sums in tally.sums.items():
        if not isinstance(sums, ExactArray):
            of_sums[name] = [_without_brackets(data["sums"][name])]
        elif sums.is_whole:
            of_sums[name] = list(map(str, sums.to_data()))
        else:
            of_sums[name] = _quoted(sums, written)
    by_figure: Texts = {}
    for name, totals in tally.by_figure.items():
        if isinstance(totals, ArrayTotals):
            by_figure[name] = _point_texts(totals, written)
        else:
            by_figure[name] = [_without_brackets(data["by_figure"][name])]
    return data, {"sums": of_sums, "by_figure": by_figure}


def _not_arrays(by_name: dict[str, T]) -> dict[str, T]:
    return {name: totals for name, totals in by_name.items() if not is_array(name)}


def _without_brackets(totals: list[Any]) -> str:
    return json.dumps(totals)[1:-1]


def _point_texts(totals: ArrayTotals, written: WrittenTotals) -> list[str]:
    """Write the JSON of each point's list of totals, without its brackets."""
    distinct_counts, places = np.unique(totals.counts, return_inverse=True)  # mostly just one
    # By columns and with `map`, so that no line of Python runs for each point.
    columns = [
        distinct_counts.astype(str).astype(object)[places].tolist(),
        _quoted(totals.total, written),
        _quoted(totals.squares, written),
        float_texts(totals.lowest + 0.0),  # not -0.0
        float_texts(totals.highest + 0.0),
    ]
    if totals.of_blocks:
        columns.append(_quoted(totals.of_blocks.block_squares, written))
        columns.append(_quoted(totals.of_blocks.block_products, written))
        columns.append(list(map(str, totals.of_blocks.size_squares.to_data())))
    texts = list(map(", ".join, zip(*columns, strict=True)))
    for empty_places, point in totals.alike_points(totals.counts == 0):
        text = _without_brackets(point.to_data())
        for place in empty_places:
            texts[place] = text
    return texts


def _quoted(totals: ExactArray, written: WrittenTotals) -> list[str]:
    """Write totals as JSON's strings. Most come twice, so `written` keeps those that are done."""
    for earlier, texts in written:
        if earlier.equals(totals):
            return texts
    texts = totals.texts(quote='"')
    written.append((totals, texts))
    return texts


def _table(texts: Texts, sort_keys: bool) -> bytes:
    """Write a JSON object that has a list for each point."""
    if not texts:
        return b"{}"
    lengths = tuple((name, len(points)) for name, points in texts.items())
    order, openings = _layout(lengths, sort_keys)
    values: list[str] = []
    for points in texts.values():
        values += points
    if order:
        values = list(map(values.__getitem__, order))
    # Openings and values take turns. Filling by slices is quicker than a loop over the points.
    pieces = [""] * (2 * len(values))
    pieces[::2] = openings
    pieces[1::2] = values
    pieces.append("]}")
    return "".join(pieces).encode()


@functools.lru_cache(maxsize=16)
def _layout(lengths: tuple[tuple[str, int], ...], sort_keys: bool) -> _PointOrder:
    """Lay out points. `lengths` has each name, with its number of points."""
    keys: list[str] = []
    for name, length in lengths:
        keys.extend(point_names(name, length))
    order = None
    if sort_keys and keys != sorted(keys):
        order = sorted(range(len(keys)), key=keys.__getitem__)
        keys.sort()
    openings = [f"], {json.dumps(key)}: [" for key in keys]
    openings[0] = "{" + openings[0].removeprefix("], ")
    return _PointOrder(order, openings)
