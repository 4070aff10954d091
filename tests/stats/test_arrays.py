"""The points of an array, worked out together, give what each would give by itself."""

import hashlib
import json
from fractions import Fraction

import numpy as np
import pytest
from support import SEED

import cardsim_parallel as cp
from cardsim_parallel.stats import array_blocks, array_estimate, array_sums
from cardsim_parallel.stats.array_blocks import ArrayBlockSums
from cardsim_parallel.stats.array_intervals import all_rare_event_bounds
from cardsim_parallel.stats.float_sums import BlockSums
from cardsim_parallel.stats.intervals import rare_event_bounds
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.json_text import float_texts, json_text
from cardsim_parallel.storage.tally_json import tally_digest

POINTS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "offset": lambda rng, n: 1e9 + rng.normal(size=n) * 1e-6,
    "many sizes": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-60, 60, n),
    "huge": lambda rng, n: rng.normal(size=n) * 1e300,
    "subnormal": lambda rng, n: rng.normal(size=n) * 1e-310,
    "zeros": lambda rng, n: np.zeros(n),
    "all bits set": lambda rng, n: np.full(n, np.nextafter(1.0, 0)),
    "share": lambda rng, n: 1.0 * (rng.random(n) < 0.1),
    "rare": lambda rng, n: 1.0 * rng.poisson(0.05, n),
    "skewed": lambda rng, n: rng.lognormal(0, 3, n),
    "positive": lambda rng, n: rng.uniform(5, 6, n),
}


def table(rng, rows):
    return np.column_stack([draw(rng, rows) for draw in POINTS.values()])


@pytest.mark.parametrize("rows", [1, 40, 1100])
def test_sums_are_those_of_fractions(rows, monkeypatch):
    monkeypatch.setattr(array_sums, "MOST_ROWS", 1024)
    monkeypatch.setattr(array_sums, "TILE_VALUES", 2048)
    rng = np.random.default_rng(SEED)
    x = table(rng, rows)
    y = table(rng, rows)[:, ::-1]
    totals, squares = array_sums.table_sums(x)
    _, products = array_sums.table_sums(x, y)
    for place in range(len(POINTS)):
        a = list(map(Fraction, x[:, place].tolist()))
        b = list(map(Fraction, y[:, place].tolist()))
        assert totals[place] == sum(a)
        assert squares[place] == sum(value**2 for value in a)
        assert products[place] == sum(p * q for p, q in zip(a, b, strict=True))
        assert squares.texts()[place] == str(sum(value**2 for value in a))


@pytest.mark.parametrize("size", [1, 2, 7, 33, 1000, 4096, 4097, 8193, 20_000])
def test_blocks_are_rounded_as_those_of_a_number_are(size, monkeypatch):
    monkeypatch.setattr(array_blocks, "MOST_WAITING", 20)
    rng = np.random.default_rng(SEED)
    is_extreme = np.isin(list(POINTS), ["huge", "subnormal"])
    floats = table(rng, 3 * size)
    usual = floats[:, ~is_extreme]
    bools = rng.random(usual.shape) < 0.3
    pairs = [(floats, None), (usual, None), (bools, None), (floats, floats[::-1, ::-1])]
    pairs += [(usual, usual[::-1]), (bools, bools[::-1]), (bools, usual), (usual, bools)]
    for x, y in pairs:
        together = ArrayBlockSums(x.shape[1])
        apart = [BlockSums() for _ in x.T]
        for rows in np.split(np.arange(3 * size), 3):
            tables = [x[rows]] if y is None else [x[rows], y[rows]]
            together.add(*tables)
            for place, running in enumerate(apart):
                running.add(*[each[:, place] for each in tables])
        found = together.totals()
        expected = [running.totals() for running in apart]
        assert list(found.squares) == [point.squares for point in expected]
        assert type(found.squares[0]) is type(expected[0].squares)
        if y is None:
            assert found.to_data() == [point.to_data() for point in expected]


def test_the_intervals_of_many_rare_events_are_those_of_each():
    rng = np.random.default_rng(SEED)
    events = np.concatenate([rng.uniform(1, 40, 1500), 10 ** rng.uniform(-4, 1, 500), [1, 1, 2]])
    means = 10 ** rng.uniform(-30, 30, len(events))
    errors = means / np.sqrt(events)
    lows, highs = all_rare_event_bounds(means, errors)
    expected = list(map(rare_event_bounds, means.tolist(), errors.tolist()))
    assert list(zip(lows.tolist(), highs.tolist(), strict=True)) == expected


def with_holes(rng, size, shift):
    values = table(rng, size) + shift * rng.normal(size=(size, len(POINTS)))
    values[rng.random(values.shape) < 0.01] = np.nan
    return values


@pytest.mark.parametrize("trials, batch", [(1, None), (40, None), (300, None), (300, 25), (30, 25)])
@pytest.mark.parametrize("holes", [False, True])
def test_an_array_gives_what_separate_figures_give(trials, batch, holes, monkeypatch):
    monkeypatch.setattr(array_estimate, "FEWEST_RARE_TOGETHER", 1)

    def as_array(rng, size=None, shift=0):
        values = with_holes(rng, size or 1, shift) if holes else table(rng, size or 1) + shift
        return {"x": values if size else values[0]}

    def as_numbers(rng, size=None, shift=0):
        return dict(zip(POINTS, as_array(rng, size, shift)["x"].T, strict=True))

    options = {"trials": trials, "batch": batch, "seed": SEED, "workers": 1, "compare": True}
    options |= {"on_error": "record", "check": False}
    together = cp.study(as_array, {"shift": [0, 1]}, **options).summary["rows"]
    apart = cp.study(as_numbers, {"shift": [0, 1]}, **options).summary["rows"]
    for row, expected in zip(together, apart, strict=True):
        endings = [key[1:] for key in row if key.startswith("x")]
        assert len(endings) == 10
        for ending in endings:
            assert row["x" + ending] == [expected[name + ending] for name in POINTS]


@pytest.mark.parametrize("batch", [None, 7, 60])
@pytest.mark.parametrize("compare", [False, True])
def test_an_array_stops_where_separate_figures_do(batch, compare):
    def as_array(rng, size=None, shift=0):
        n = size or 1
        points = [rng.normal(0, 1 + shift, n), rng.random(n) < 0.1 + shift]
        points += [rng.lognormal(shift, 1, n) / 3, rng.poisson(0.2 + shift, n)]
        values = np.column_stack(points)
        return values if size else values[0]

    def as_numbers(rng, size=None, shift=0):
        return dict(zip("abcd", as_array(rng, size, shift).T, strict=True))

    options = {"trials": 20_000, "batch": batch, "precision": 0.05, "compare": compare}
    options |= {"seed": SEED, "workers": 1, "check": False}
    together = cp.study(as_array, {"shift": [0, 0.2]}, **options).summary["trials"]
    assert together == cp.study(as_numbers, {"shift": [0, 0.2]}, **options).summary["trials"]
    assert together < 40_000


@pytest.mark.parametrize("batch", [None, 8])
def test_a_digest_is_that_of_the_stored_data(batch, tmp_path):
    def trial(rng, size=None, holes=False):
        x = with_holes(rng, size or 1, 0) if holes else table(rng, size or 1)
        if holes:
            x[:, 0] = np.nan  # a point that never has a value
        figures = {'é"': x, "a": x[:, 1], "Z": x[:, 1:4] < 0.5, "a b": x[:, :2]}
        return figures if size else {name: values[0] for name, values in figures.items()}

    grid = {"holes": [False, True]}
    options = {"compare": True, "on_error": "record", "workers": 1, "out": tmp_path / "out"}
    cp.study(trial, grid, trials=50, batch=batch, seed=SEED, **options)
    runs = json.loads((tmp_path / "out" / "grid.json").read_text())["state"]["runs"]
    assert len(runs) == 3
    for run in runs.values():
        tally = Tally.from_data(run["tally"])
        assert tally.to_data() == run["tally"]
        del run["tally"]["bins"]
        run["tally"].pop("log", None)  # which trials failed; earlier releases did not note that
        expected = hashlib.sha256(json.dumps(run["tally"], sort_keys=True).encode()).hexdigest()
        assert tally_digest(tally) == run["milestones"][-1]["digest"] == expected[:16]


def test_json_is_written_as_python_writes_it():
    rng = np.random.default_rng(SEED)
    any_bits = rng.integers(2**64, size=20_000, dtype=np.uint64).view(float)
    usual = rng.normal(size=20_000) * 10.0 ** rng.integers(-7, 19, 20_000)
    floats = np.concatenate([any_bits, usual, usual.round(2), [0, -0.0, 1e-4, 1e16, 1e15]])
    assert float_texts(floats) == list(map(repr, floats.tolist()))
    data = {"\ud800\\ud": [1e-5, 1e22, [], {}, "é😀\\né", 2**80], "x": {"y": [[0.5, 2.0], None]}}
    data["long"] = floats[20_000:].tolist()
    assert json_text(data) == json.dumps(data, indent=2) + "\n"


def test_too_many_points_in_all_are_refused_at_the_first_trials():
    with pytest.raises(cp.InputError, match="600 conditions of 10,000 figures and points"):
        cp.study(lambda rng, k: np.zeros(10_000), {"k": range(600)}, trials=10**9, seed=SEED)
