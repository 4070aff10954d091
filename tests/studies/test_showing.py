"""The tables and plots of a study."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import assert_within

import cardsim_parallel as cp

QUICK = {"seed": 1, "workers": 1}


def product(rng, a, b, c=0):
    return a * b + c + 0.01 * rng.normal()


def curves(figure):
    """Give the x and the rounded y of each curve."""
    lines = [bars.lines[0] for bars in figure.axes[0].containers]
    return [(list(line.get_xdata()), list(np.round(line.get_ydata()))) for line in lines]


def test_a_plot_takes_its_axis_and_its_curves():
    result = cp.study(product, {"a": [1, 2, 3], "b": [10, 20]}, trials=5, **QUICK)
    along_b = [([10, 20], [10 * a, 20 * a]) for a in (1, 2, 3)]
    for chosen in {"x": "b"}, {"by": "a"}, {"x": "b", "by": ["a"]}:
        figure = result.plot(**chosen)
        assert figure.axes[0].get_xlabel() == "b"
        for (x, y), (expected_x, expected_y) in zip(curves(figure), along_b, strict=True):
            assert x == pytest.approx(expected_x, abs=0.5)
            assert y == expected_y
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"x": "z"}, "no key 'z'"),
        ({"x": "a", "by": "a"}, "both"),
        ({"x": "a", "by": "b"}, "'c' varies too"),
        ({"by": ["a", "b", "c"]}, "leaves none"),
    ],
)
def test_a_plot_refuses_what_would_mislead(chosen, message):
    result = cp.study(product, {"a": [1, 2], "b": [1, 2], "c": [1, 2]}, trials=2, **QUICK)
    with pytest.raises(cp.InputError, match=message):
        result.plot(**chosen)


@pytest.mark.usefixtures("no_drawing")
def test_a_report_ends_with_a_few_convergence_plots():
    def trial(rng):
        return {f"x{k}": rng.normal() for k in range(19)}

    cp.study(trial, trials=300, derive={"q": "quantile(x0, 0.9)"}, out="many", **QUICK)
    captions = re.findall(r"<figcaption>(.*?)<", Path("many/report.html").read_text(), re.DOTALL)
    assert ["as the study went on" in caption for caption in captions] == [False, True, True, True]
    assert captions[1].startswith("q ")


def test_conditions_with_truth_stand_side_by_side():
    def trial(rng, n):
        x = rng.normal(size=n)
        return {"estimate": x.mean(), "se": x.std(ddof=1) / n**0.5}

    lines = repr(cp.study(trial, {"n": [10, 20, 40]}, trials=50, truth=0, **QUICK)).splitlines()
    assert re.split(" {2,}", lines[0]) == ["Figure", "n = 10", "n = 20", "n = 40"]
    assert sum(line.startswith("bias") for line in lines) == 1


def test_a_figure_that_was_always_zero_shows_zero_and_its_limit():
    result = cp.study(lambda rng: {"lost": 0 * rng.random()}, trials=30, **QUICK)
    assert "0 (< 0.12)" in repr(result)  # 1 - 0.025 ** (1 / 30) is 0.116
    assert "0 (\\< 0.12)" in result.to_markdown()


def test_a_trial_that_lacks_one_figure_is_not_shown_as_failed():
    def trial(rng):
        return {"x": rng.random(), "y": np.nan if rng.random() < 0.3 else rng.random()}

    text = repr(cp.study(trial, trials=30, on_error="record", **QUICK))
    assert "Lack a figure" in text
    assert "Failed" not in text
    assert "failed" not in text


@pytest.mark.usefixtures("no_drawing")
def test_a_grid_may_name_its_values():
    def trial(rng, model):
        return model(4.0) + 0 * rng.random()

    grid = {"model": {"root": np.sqrt, "twice": lambda x: 2 * x}}
    result = cp.study(trial, grid, trials=3, out="named", keep=True, **QUICK)
    for shown in result, cp.load("named"):
        assert [(row["model"], row["value"]) for row in shown.rows] == [("root", 2), ("twice", 8)]
        assert shown.trials({"model": "twice"})["model"].tolist() == ["twice"] * 3
    assert result.rerun(trial, 0, {"model": "twice"}) == 8
    # The same name for another value is another condition.
    changed = cp.study(trial, {"model": {"root": np.cbrt}}, trials=3, out="named", **QUICK)
    assert changed.rows[0]["value"] == pytest.approx(4 ** (1 / 3))


def test_a_formula_may_quote_a_name():
    wait = "mean wait (\N{GREEK SMALL LETTER SIGMA})"

    def trial(rng, **condition):
        return {wait: 2 + 0 * rng.random(), "a-b": 3.0}

    derive = {
        "ratio": f"`{wait}` / `a-b` * `the rate`",
        "spread": "sd(`a-b`)",
    }
    row = cp.study(trial, {"the rate": [6]}, trials=3, derive=derive, **QUICK).rows[0]
    assert (row["ratio"], row["spread"]) == (4, 0)


def test_an_interval_may_be_one_sided():
    def trial(rng):
        x = rng.normal()
        return {"estimate": x, "low": x - 1.6449, "high": np.inf}

    result = cp.study(trial, trials=4000, truth=0, keep=True, **QUICK)
    row = result.rows[0]
    assert (row["failed"], row["high"]) == (0, None)
    assert_within(row["coverage"], 0.95, row["coverage_se"])
    assert np.isposinf(result.trials()["high"]).all()


def odd_names():
    def trial(rng, **condition):
        return {"σ² ≥ 1": rng.normal(), "naïve_% [x]": rng.random(), "中": rng.random()}

    return cp.study(trial, {"Δ": [-0.5, 1e-7]}, trials=10, **QUICK).to_latex()


def test_latex_has_commands_for_symbols_and_sets_conditions_as_numbers():
    text = odd_names()
    assert text.isascii()
    assert r"$\sigma$$^{2}$ $\geq$ 1" in text
    assert "\n$-$0.5 & " in text
    assert "\n1$\\times 10^{-7}$ & " in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles():
    page = f"\\documentclass{{article}}\\begin{{document}}\n{odd_names()}\\end{{document}}\n"
    Path("table.tex").write_text(page)
    subprocess.run(["pdflatex", "-halt-on-error", "table.tex"], check=True, capture_output=True)
    assert Path("table.pdf").stat().st_size
