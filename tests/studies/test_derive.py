"""Derived figures: their values and errors, how they are stored, and what is refused."""

import math
from pathlib import Path

import numba
import numpy as np
import pytest
import scipy.stats
from support import SEED, assert_within, cli, refused, results_of

import cardsim_parallel as cp

EVERY_KIND = {
    "ratio": "y / n",
    "spread": "sd(x) / sqrt(var(y))",
    "r": "corr(x, y)",
    "q": "quantile(y, 0.9)",
    "es": "shortfall(y, 0.9, n)",
    "mixed": "(q - y) / sd(y)",
}


def study(trial, grid=None, **options):
    return cp.study(trial, grid, **{"seed": SEED, "workers": 1} | options)


def trial(rng, size=None, slope=1):
    x = rng.normal(size=size)
    return {"x": 1e9 + x, "y": 3 + slope * x + rng.normal(size=size), "n": 1 + rng.random(size)}


def test_values_and_errors_are_the_textbooks():
    derive = {"ratio": "y / n", "v": "var(x)", "c": "cov(x, y)", "r": "corr(x, y)"}
    derive["all"] = "exp(-n) * log(y) - abs(-slope) ** 2 + 2**n"
    result = study(trial, {"slope": [2]}, trials=2000, keep=True, derive=derive)
    (row,), (x, y, n) = result.rows, result.values().values()
    x = x - 1e9
    ratio, dx, dy = y.mean() / n.mean(), x - x.mean(), y - y.mean()
    a, b = math.exp(-n.mean()), math.log(y.mean())
    expected = {  # each value, and what each trial adds to its error
        "ratio": (ratio, (y - ratio * n) / n.mean()),
        "v": (x.var(ddof=1), dx**2 * 2000 / 1999),
        "c": (np.cov(x, y)[0, 1], dx * dy * 2000 / 1999),
        "all": (
            a * b - 4 + 2 ** n.mean(),
            a / y.mean() * y + (2 ** n.mean() * math.log(2) - a * b) * n,
        ),
    }
    for name, (value, influence) in expected.items():
        assert row[name] == pytest.approx(value, rel=1e-12)
        assert row[f"{name}_se"] == pytest.approx(scipy.stats.sem(influence), rel=1e-9)
        assert row[f"{name}_low"] < row[name] < row[f"{name}_high"]
    assert row["r"] == pytest.approx(np.corrcoef(x, y)[0, 1], rel=1e-12)


def test_with_batch_the_block_is_the_unit():
    def shared(rng, size):
        return {"top": rng.normal() + rng.normal(5, 1, size), "bottom": 1 + rng.random(size)}

    result = study(shared, trials=5000, batch=100, keep=True, derive={"ratio": "top / bottom"})
    top, bottom = (x.reshape(50, 100).mean(axis=1) for x in result.values().values())
    influence = (top - top.mean() / bottom.mean() * bottom) / bottom.mean()
    assert result.rows[0]["ratio_se"] == pytest.approx(scipy.stats.sem(influence), rel=1e-9)


def test_a_formula_uses_the_trials_that_have_all_its_figures():
    def gappy(rng):
        a, b, c = np.where(rng.random(3) < 0.2, np.nan, rng.exponential(size=3))
        return 1 / 0 if rng.random() < 0.05 else {"a": a, "b": b, "c": c}

    derive = {"ratio": "a / b", "root": "sqrt(a)", "gap": "quantile(a, 0.5) - c"}
    result = study(gappy, trials=1500, keep=True, on_error="record", derive=derive)
    (row,), (a, b, c) = result.rows, result.values().values()
    with_b, with_c = ~np.isnan(a + b), ~np.isnan(a + c)
    assert row["ratio"] == pytest.approx(a[with_b].sum() / b[with_b].sum())
    assert row["root"] == pytest.approx(np.nanmean(a) ** 0.5)
    median = np.quantile(a[with_c], 0.5, method="inverted_cdf")
    assert row["gap"] == pytest.approx(median - c[with_c].mean())
    assert (row["ratio_n"], row["gap_n"]) == (with_b.sum(), with_c.sum())


@pytest.mark.parametrize("batch", [None, 70])
def test_the_same_bytes_on_any_workers_and_after_extending(batch, no_drawing):
    def play(out, trials, workers):
        options = {"batch": batch, "compare": "slope", "derive": EVERY_KIND, "workers": workers}
        return study(trial, {"slope": [1, 2]}, trials=trials, out=out, **options)

    rows = play("whole", 4000, 1).rows
    assert all(rows[1][f"{name}_diff_se"] > 0 for name in EVERY_KIND)
    assert rows[1]["q_diff"] == rows[1]["q"] - rows[0]["q"]
    play("in steps", 333, 2), play("in steps", 4000, 2)
    assert results_of("in steps") == results_of("whole")


def test_a_compiled_trial_derives_the_same():
    compiled = numba.njit(lambda rng: rng.standard_t(4))
    derive = {"s": "sd(value)", "q": "quantile(value, 0.99)"}
    rows = [study(x, trials=3000, derive=derive).rows for x in (compiled, compiled.py_func)]
    assert rows[0] == rows[1]


def test_a_later_formula_is_answered_from_the_totals_where_they_suffice(capsys, no_drawing):
    def plays_again(derive, trials=500):
        rows = study(trial, trials=trials, derive=derive, out="out").rows
        assert rows == study(trial, trials=trials, derive=derive).rows
        return "played again" in capsys.readouterr().err

    assert not plays_again({"r": "corr(x, y)", "q": "quantile(y, 0.9)"})
    assert not plays_again({"root": "sqrt(n)", "v": "var(x)", "s": "shortfall(y, 0.5)"})
    assert plays_again({"ratio": "y / n"})
    assert not plays_again({"c": "cov(x, y)", "ratio": "n / y"}, trials=700)
    assert plays_again({"q": "quantile(y, 0.9)"}, trials=700)  # its bins missed the last trials


def test_the_reference_values():
    def t4(rng, size):
        return {"loss": rng.standard_t(4, size)}

    derive = {"q": "quantile(loss, level)", "s": "shortfall(loss, level)"}
    (row,) = study(
        lambda rng, size, level: t4(rng, size),
        {"level": [0.99]},
        trials=10**6,
        batch=10**4,
        derive=derive,
    ).rows
    assert_within(row["q"], 3.746947, row["q_se"])
    assert_within(row["s"], 5.220584, row["s_se"])

    def averages(rng, size):
        x = rng.normal(size=(size, 401))
        return {"mean": x.mean(axis=1), "median": np.median(x, axis=1), "x": 3 * x[:, 0]}

    derive = {"efficiency": "var(mean) / var(median)", "s": "sd(x)"}
    (row,) = study(averages, trials=20_000, batch=10, derive=derive).rows
    assert_within(row["efficiency"], 2 / math.pi, row["efficiency_se"])
    error = 3 / math.sqrt(2 * 19_999)
    assert_within(row["s_se"], error, error / math.sqrt(2 * 2000))  # an error from 2,000 blocks

    def faded(rng, size):
        wrong = rng.normal(size=(size, 10)) > rng.rayleigh(0.5**0.5, (size, 1)) * 20**0.5
        return {"errors": wrong.sum(axis=1), "bits": np.full(size, 10)}

    (row,) = study(faded, trials=10**5, batch=1000, derive={"ber": "errors / bits"}).rows
    assert_within(row["ber"], 0.023269, row["ber_se"])


def test_an_epidemic_dies_out_or_infects_most():
    @numba.njit
    def outbreak(rng):
        well, ill = 9999, 1
        while ill:
            spreads = rng.random() * (well / 5000 + 1) < well / 5000
            well, ill = well - spreads, ill + 2 * spreads - 1
        return (1 - well / 10_000) * (well < 9000)

    def both(rng):
        infected = outbreak(rng)
        return {"infected": infected, "major": infected > 0}

    (row,) = study(both, trials=2000, derive={"size": "infected / major"}).rows
    assert_within(row["major"], 0.5, row["major_se"])
    assert_within(row["size"], 0.7968, row["size_se"])


def test_an_event_not_yet_seen_has_an_upper_limit():
    def quiet(rng, size):
        return {"errors": 1.0 * (rng.random(size) < 0), "bits": np.full(size, 100.0)}

    result = study(quiet, trials=10**7, batch=10**5, derive={"ber": "errors / bits"})
    assert result.rows[0]["errors_high"] == pytest.approx(3.689e-7, rel=1e-3)
    assert result.rows[0]["ber_high"] == pytest.approx(3.689e-9, rel=1e-3)
    assert "< 3.7e-9" in str(result)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("y / (n - n)", "it divides by 0"),
        ("log(-y)", "logarithm"),
        ("sqrt(-y)", "negative number"),
        ("9 ** 9 ** 9 ** y", "too large"),
        ("x ** 30 * x ** 30", "too large"),
    ],
)
def test_what_is_undefined_is_null_with_its_reason(formula, reason):
    result = study(trial, trials=20, derive={"f": formula}, out="out")
    assert result.rows[0]["f"] is result.rows[0]["f_se"] is None
    assert reason in str(result)


def test_a_figure_that_squaring_would_lose_gives_no_wrong_sd():
    result = study(lambda rng: 1e-165 * rng.normal(), trials=50, derive={"s": "sd(value)"})
    assert result.rows[0]["s"] is None and "too small to square" in str(result)
    with pytest.raises(cp.InputError, match="scale it down"):
        study(lambda rng: 1e165 * rng.normal(), trials=50, derive={"s": "sd(value)"})


def test_an_event_not_yet_missed_has_a_limit_too():
    (row,) = study(lambda rng: rng.random() < 1, trials=1000, derive={"missed": "1 - value"}).rows
    assert (row["missed"], row["missed_high"]) == (0, pytest.approx(1 - 0.025**0.001))


def test_too_short_a_tail_gives_no_error():
    result = study(trial, trials=100, derive={"q": "quantile(y, 0.99)", "s": "shortfall(y, 0.99)"})
    assert result.rows[0]["q_se"] is result.rows[0]["s_se"] is None
    assert "too few trials lie in its tail" in str(result)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"derive": {"f": "y /"}}, "derive.f: .* cannot be read"),
        ({"derive": {"f": "yy / n"}}, "named 'yy'.*x, y"),
        ({"derive": {"f": "y ^ 2"}}, r"\*\* for a power"),
        ({"derive": {"f": "y > 2"}}, "from the trial"),
        ({"derive": {"f": "mean(y)"}}, "name alone"),
        ({"derive": {"f": "var(y - n)"}}, "takes a figure"),
        ({"derive": {"f": "cov(y)"}}, r"write cov\(figure, figure\)"),
        ({"derive": {"f": "quantile(y, 99)"}}, "between 0 and 1"),
        ({"derive": {"f": "quantile(y, n)"}}, "must be a number"),
        ({"derive": {"f": "1e999 * y"}}, "not a finite number"),
        ({"derive": {"f": "y + " * 200 + "y"}}, "limit of 300 characters"),
        ({"derive": {"f0": "y"} | {f"f{k + 1}": f"f{k} * f{k}" for k in range(60)}}, "200 parts"),
        ({"derive": {f"f{k}": "y" for k in range(101)}}, "derive"),
        ({"derive": {"f": lambda y: y}}, "expected text"),
        ({"derive": {"y": "2 * n"}}, "also a column of the figure 'y'"),
        ({"derive": {"slope": "2 * n"}}, "a key of the grid"),
        ({"derive": {"f": "open('run', 'w')"}}, "no function 'open'"),
        ({"derive": {"f": "__import__('os').mkdir('run')"}}, "cannot have"),
        ({"derive": {"f": "(lambda: y)()"}}, "cannot have"),
        ({"derive": {"f": "y.real"}}, "cannot have"),
        ({"derive": {"f": "y"}, "rel_precision": {"g": 0.1}}, "rel_precision names 'g'"),
        ({"truth": 0}, "has 'estimate'"),
        ({"truth": "slop"}, "truth: .*mean slope"),
        ({"compare": "slop"}, "not a key of the grid.*mean slope"),
        ({"min_trials": 1000}, "more than trials"),
    ],
)
def test_a_mistake_is_refused_and_stored_work_is_untouched(options, cause, no_drawing):
    study(trial, {"slope": [1]}, trials=3, out="out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    for out in ("out", None):
        with pytest.raises(cp.InputError, match=cause):
            study(trial, {"slope": [1]}, trials=30, out=out, **options)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    assert not Path("run").exists()


def test_a_bad_formula_does_not_replace_stored_work():
    study(trial, trials=3, out="out")
    before = results_of("out")
    with pytest.raises(cp.InputError, match="named 'z'"):
        study(trial, trials=10**9, derive={"f": "z"}, out="out", force=True)
    assert results_of("out") == before


def test_limits_and_weights():
    with pytest.raises(cp.InputError, match="limit of 1,000"):
        study(trial, {"slope": range(1001)}, trials=5, derive={"q": "quantile(y, 0.5)"})
    with pytest.raises(cp.InputError, match="'y' is negative"):
        study(trial, trials=1000, derive={"q": "quantile(n, 0.5, y)"})


def test_weights_serve_the_lower_tail_too():
    def aimed(rng, size):
        x = rng.normal(-4, 1, size)
        return {"x": x, "w": np.exp(8 + 4 * x)}

    (row,) = study(aimed, trials=20_000, batch=100, derive={"q": "quantile(x, 1e-5, w)"}).rows
    assert_within(row["q"], scipy.stats.norm.ppf(1e-5), row["q_se"])
    assert row["q_low"] < row["q"] < row["q_high"] < row["q_low"] + 0.05


def test_a_relative_precision_goes_on_while_a_figure_is_0():
    def rare(rng, size, chance):
        return {"event": rng.random(size) < chance}

    grid = {"chance": [0.5, 0.001, 0]}
    options = {"trials": 10**6, "batch": 25, "rel_precision": 0.25}
    result = study(rare, grid, **options | {"trials": 40_000})
    common, seldom, never = result.rows
    assert common["trials"] == 1000 < seldom["trials"] < never["trials"] == 40_000
    assert 0.2 < seldom["event_se"] / seldom["event"] < 0.25
    assert "not reached in row 3" in str(result)
    for floor, stop in (800, 800), (2100, 2500):
        for kind in ("precision", "rel_precision"):
            options = {"trials": 10**6, "batch": 25, kind: 0.25, "min_trials": floor}
            assert study(rare, {"chance": [0.5]}, **options).rows[0]["trials"] == stop


def test_from_a_config():
    Path("model.py").write_text(
        "def trial(rng, mu, n):\n"
        "    return {'estimate': rng.normal(mu, 1, n).mean(), 'se': n**-0.5, 'path': rng.random(3)}"
    )
    Path("model.toml").write_text(
        """
        [run]
        trials = 100_000
        seed = 1
        min_trials = 400
        rel_precision = { rmse = 0.1 }
        [study]
        function = "trial"
        grid = { mu = [0, 2], n = [4, 9] }
        truth = "mu"
        compare = "n"
        derive = { rmse = "sqrt(mse)", q = "quantile(estimate, 0.9) - mu" }
        """
    )
    code = "--code", "model.py", "--workers", 1
    assert "precision_gain" in cli("run", "model.toml", "--out", "out", *code).stdout
    assert [row["trials"] for row in cp.load("out").rows] == [400] * 4
    cli("resume", "out", "--trials", 900, *code)
    assert "Verified" in cli("verify", "out", *code).stdout
    cli("report", "out")
    row = cp.load("out").rows[3]
    assert_within(row["rmse"], 1 / 3, row["rmse_se"])
    assert_within(row["precision_gain"], 9 / 4 - 1, row["precision_gain_se"])
    assert {"histograms.png", "curves.png"} <= {path.name for path in Path("out").iterdir()}
    assert "path" in cli("show", "out", "--code", "model.py", "--trial", 2).stdout
    assert "is an array" in refused("run", "model.toml", "--set", "study.derive.q=sd(path)", *code)
