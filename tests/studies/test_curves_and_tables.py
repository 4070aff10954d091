"""Figures that are arrays, and a study's tables and plots."""

import csv
import re
from pathlib import Path

import numba
import numpy as np
import pytest
from support import SEED, SIGMAS, results_of

import cardsim_parallel as cp


def study(trial, grid=None, **options):
    return cp.study(trial, grid, **{"seed": SEED, "workers": 1} | options)


def walk(rng, size=None, steps=20):
    squares = rng.normal(size=(size, steps) if size else steps).cumsum(axis=-1) ** 2
    return {"square": squares, "last": squares[..., -1]}


@pytest.mark.parametrize("batch", [None, 5])
def test_a_gaussian_walk(batch):
    (row,), t, n = study(walk, trials=10_000, batch=batch).rows, np.arange(1, 21), 10_000
    assert (abs(row["square"] - t) < SIGMAS * row["square_se"]).all()
    assert row["square_se"] == pytest.approx(t * (2 / n) ** 0.5, rel=SIGMAS * (3.5 / 2000) ** 0.5)
    assert (row["square_low"] < row["square"]).all() and row["square"][-1] == row["last"]


def test_arrays_are_stored_compared_and_written_a_row_a_point(no_drawing):
    def play(out, trials, workers):
        options = {"keep": True, "compare": True, "workers": workers, "out": out}
        return study(walk, {"steps": [12, 3]}, trials=trials, **options)

    result = play("whole", 300, 1)
    play("in steps", 17, 2), play("in steps", 300, 2)
    assert results_of("in steps") == results_of("whole")
    values, row = cp.load("whole").values({"steps": 3}), cp.load("whole").rows[1]
    assert values["square"].shape == (300, 3) and (values["square"][:, 2] == values["last"]).all()
    assert row["square"] == pytest.approx(values["square"].mean(axis=0))
    assert row["square_diff"].tolist() == [0, 0, 0]
    points = list(csv.DictReader(Path("whole/study-points.csv").read_text().splitlines()))
    assert [(x["steps"], x["point"]) for x in points[11:13]] == [("12", "11"), ("3", "0")]
    assert float(points[-1]["square_se"]) == row["square_se"][2]
    assert "square" not in Path("whole/study.csv").read_text()
    assert "square[11]" in str(result) and "\x1f" not in Path("whole/report.html").read_text()
    assert "u001f" not in Path("whole/summary.json").read_text()
    assert result.plot("square").axes[0].lines[1].get_ydata() == pytest.approx(row["square"])


def test_a_compiled_trials_tuple_or_array_is_a_figure():
    for source in (lambda rng: (rng.random(), 2), lambda rng: np.array([rng.random(), 2])):
        compiled, plain = (study(x, trials=99).summary for x in (numba.njit(source), source))
        assert compiled == plain and compiled["rows"][0]["value"][1] == 2


def test_a_number_beside_arrays_is_one_point():
    result = study(lambda rng, size: rng.random(size) + 1, {"size": [None, 2]}, trials=9)
    assert [len(row["value"]) for row in result.rows] == [1, 2]
    assert str(result).count("±") == 3


def test_a_precision_is_for_every_point():
    (row,) = study(walk, trials=10**5, precision={"square": 0.5}).rows
    assert 0.4 < row["square_se"].max() < 0.5


@pytest.mark.parametrize("batch", [None, 3])
def test_an_array_that_changes_its_length_is_refused(batch):
    def trial(rng, size=None):
        return {
            "path": np.zeros((size, 2 + (rng.random() < 0.1)) if size else 2 + (rng.random() < 0.1))
        }

    with pytest.raises(cp.InputError, match="'path' changes its length"):
        study(trial, trials=900, batch=batch)


def test_a_wide_result_is_printed_a_row_a_figure(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = study(
        lambda rng, k: {f"figure{x}": rng.random() for x in range(30)}, {"k": range(9)}, trials=9
    )
    lines = str(result).splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(bool(re.match(r"\d +figure\d+ +0\.\d+ ± ", line)) for line in lines) == 270


def test_small_rates_are_not_percentages():
    def rare(rng, size):
        return {"rare": rng.random(size) < 2e-5, "common": rng.random(size) < 0.5}

    printed = str(study(rare, trials=10**7, batch=10**5))
    assert re.search(r"\d\.\d\de-5 ± 0\.\d\de-5 +\d\d\.\d+% ±", printed)


def test_a_papers_table_escapes_names():
    name = r"a_b|c & 5% \d"

    def trial(rng, way):
        return {name: 0.049 + 0.12 * rng.normal(), "less": -2 + rng.normal()}

    result = study(trial, {"way": ["[x]*"]}, trials=1600)
    value = f"{result.rows[0][name]:.3f} (0.003)"
    header, _, row = result.to_markdown().splitlines()
    assert header == r"| way | Trials | a\_b\|c \& 5% \\d | less |"
    assert row.startswith(rf"| \[x\]\* | 1,600 | {value} | -")
    latex = result.to_latex()
    assert r"a\_b$|$c \& 5\% \textbackslash{}d" in latex
    assert f"{{[}}x{{]}}{{*}} & 1,600 & {value} & $-$" in latex
    assert "a\\_b" not in result.to_latex(["less"])
    with pytest.raises(cp.InputError, match=r"no figure 'les'.*less"):
        result.to_markdown(["les"])


def test_plots_use_a_numeric_key_on_its_own_scale():
    def trial(rng, method, x):
        return {"steep": 10.0**-x * (1 + rng.random()), "flat": rng.random()}

    grid = {"method": list("abcd"), "x": [5, 1, 2]}
    result = study(trial, grid, trials=20)
    (steep,), (flat,) = result.plot("steep").axes, result.plot("flat").axes
    assert (steep.get_yscale(), flat.get_yscale(), flat.get_xlabel()) == ("log", "linear", "x")
    assert list(flat.containers[0].lines[0].get_xdata()) == [1, 2, 5]
    (compared,) = study(trial, grid, trials=20, compare="method").plot("flat_diff").axes
    places = [container.lines[0].get_xdata()[0] for container in compared.containers]
    assert places == sorted(set(places)) and places == pytest.approx([1] * 4, abs=0.2)
