"""cp.study: its figures, against NumPy's own Generators and closed forms."""

import csv
import math
import statistics
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import option_price
import pandas as pd
import power_study
import pytest
import queue_waits
from scipy import stats
from support import ROOT, SEED, assert_within, slow

import cardsim_parallel as cp


def study(*arguments, **options):
    return cp.study(*arguments, **{"seed": SEED, "workers": 1} | options)


def generators(count):
    return map(np.random.default_rng, np.random.SeedSequence(SEED).spawn(count))


def test_rows_are_those_of_parfors_generators_with_the_last_key_fastest():
    def trial(rng, n, effect):
        x = rng.normal(effect, 1, n)
        return {"mean": x.mean(), "reject": abs(x.mean()) * n**0.5 > 1.96}

    result = study(trial, {"n": [10, 30], "effect": np.array([0, 0.5])}, trials=500, out="out")
    table = pd.DataFrame(result.rows)
    assert table[["n", "effect"]].values.tolist() == [[10, 0], [10, 0.5], [30, 0], [30, 0.5]]
    for row in result.rows:
        values = pd.DataFrame(trial(rng, row["n"], row["effect"]) for rng in generators(500))
        assert (row["trials"], row["failed"]) == (500, 0)
        assert row["mean"] == float(sum(map(Fraction, values["mean"])) / 500)
        assert row["mean_sd"] == pytest.approx(values["mean"].std(), rel=1e-12)
        assert row["mean_high"] == pytest.approx(row["mean"] + 1.959964 * values["mean"].sem())
        wilson = stats.binomtest(values["reject"].sum(), 500).proportion_ci(method="wilson")
        assert (row["reject_low"], row["reject_high"]) == pytest.approx(tuple(wilson))
    assert cp.load("out").rows == result.rows
    assert pd.read_csv("out/study.csv", float_precision="round_trip").equals(table)
    assert str(cp.load("out")) == str(result)
    assert len({len(line) for line in str(result).splitlines()}) == 1
    assert result._repr_html_().count("<tr>") == 5


@pytest.mark.parametrize("batch", [None, slow(1), slow(7), slow(1000), slow(3000)])
def test_floats_give_the_same_bytes_on_any_workers_and_after_extending(no_drawing, batch):
    def trial(rng, size=None, *, scale):
        x = rng.standard_cauchy(size) * scale
        return {"x": x, "big": abs(x) > 1}

    options = {"grid": {"scale": [1, 1e-3]}, "batch": batch, "keep": True, "compare": True}
    summed = study(trial, options["grid"], batch=batch, trials=2345).rows[1]
    assert summed.items() < study(trial, trials=2345, **options).rows[1].items()
    study(trial, trials=2345, out="whole", **options)
    for trials, workers in ((11, 1), (1234, 2), (2345, 3)):
        study(trial, trials=trials, workers=workers, out="steps", **options)
    for path in Path("whole").iterdir():
        if path.name != "run.json":
            assert Path("steps", path.name).read_bytes() == path.read_bytes(), path.name


def test_block_b_has_generator_b_and_is_drawn_once_and_whole():
    def trial(rng, size):
        with Path("calls").open("a") as calls:
            print(size, file=calls)
        return rng.normal(size=size)

    result = study(trial, batch=1000, trials=2500, keep=True)
    assert Path("calls").read_text().split() == ["1000"] * 3
    expected = np.concatenate([rng.normal(size=1000) for rng in generators(3)])[:2500]
    assert (result.values(0)["value"] == expected).all()
    assert result.rows[0]["value"] == pytest.approx(expected.mean(), rel=1e-12)


@pytest.mark.parametrize("batch", [None, 500])
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-200), (0, 1e200), (1e15, 0)])
def test_errors_are_right_at_any_scale(batch, offset, scale):
    def trial(rng, size=None):
        return offset + scale * rng.normal(size=size)

    result = study(trial, batch=batch, trials=1800, keep=True)
    values = result.values()["value"].tolist()
    assert result.rows[0]["value_sd"] == pytest.approx(statistics.stdev(values), rel=1e-12, abs=0)
    assert result.rows[0]["value"] == pytest.approx(statistics.mean(values), rel=1e-12, abs=0)
    assert max(map(len, str(result).splitlines())) < 80


def test_a_few_trials_get_students_interval():
    for trials in (2, 3, 8, 31, 99):
        (row,) = study(lambda rng: rng.normal(), trials=trials).rows
        reach = (row["value_high"] - row["value"]) / row["value_se"]
        assert reach == pytest.approx(stats.t.ppf(0.975, trials - 1))


@pytest.mark.slow
def test_intervals_cover_the_truth_95_times_in_100():
    def trial(rng, size, mean):
        x = rng.normal(mean, 1, size)
        return {"square": x**2, "above": x > 1}

    seeds, held = 400, np.zeros(4)
    truths = {"square": 1.25, "above": stats.norm.sf(0.5)}
    differences = {"square": 0.25, "above": stats.norm.sf(0.5) - stats.norm.sf(1)}
    for seed in range(seeds):
        grid = {"mean": [0, 0.5]}
        row = study(trial, grid, batch=50, trials=5000, seed=seed, compare=True).rows[1]
        held[:2] += [row[f"{x}_low"] < truth < row[f"{x}_high"] for x, truth in truths.items()]
        held[2:] += [
            abs(row[f"{x}_diff"] - truth) < 1.96 * row[f"{x}_diff_se"]
            for x, truth in differences.items()
        ]
    for count in held:
        assert_within(count / seeds, 0.95, (0.95 * 0.05 / seeds) ** 0.5)


@pytest.mark.parametrize("workers", [1, 2])
def test_each_condition_stops_by_itself_at_a_milestone(workers):
    def trial(rng, size, sd):
        return {"x": rng.normal(0, sd, size), "never": np.zeros(size, bool)}

    def lengths(precision, **options):
        options |= {"batch": 30, "trials": 70_000, "workers": workers}
        result = study(trial, {"sd": [0.01, 1.2, 2.1]}, precision=precision, **options)
        return [row["trials"] for row in result.rows]

    # (sd / precision)^2 is 3,600 and 11,025; then 14,400 and 44,100. An error from blocks is
    # rough, so each may stop at the milestone on either side.
    rough = lengths({"x": 0.02}, out="out")
    assert rough[0] == 1000 and 3200 <= rough[1] <= 5000 and 10_000 <= rough[2] <= 13_000
    fine = lengths({"x": 0.01}, out="out")
    assert fine == lengths(0.01)
    assert fine[0] == 1000 and 13_000 <= fine[1] <= 16_000 and 40_000 <= fine[2] <= 50_000
    # With no event, the interval's half-width / 1.96 is 0.941 / n: 0.0002 at 4,705.
    assert lengths({"never": 0.0002}) == [5000] * 3


def test_a_figure_that_never_varies_never_counts_as_precise():
    result = study(lambda rng: 2.0, trials=1500, precision=0.1)
    assert result.rows[0]["trials"] == 1500
    assert "not reached" in str(result)


def test_compared_conditions_stop_together_on_the_error_of_their_differences():
    def trial(rng, shift):
        return 100 * rng.normal() + shift * rng.normal(1)

    grid = {"shift": [0, 0.5, 1.2]}
    result = study(trial, grid, trials=10**6, compare=True, precision=0.02, keep=True)
    assert [row["trials"] for row in result.rows] == [4000] * 3  # (1.2 / 0.02)^2 is 3,600
    first = result.values({"shift": 0})["value"]
    for row in result.rows:
        paired = result.values(row)["value"] - first
        assert (row["value_diff"], row["value_diff_se"]) == pytest.approx(
            (paired.mean(), stats.sem(paired)), rel=1e-9
        )


def counted(rng, a):
    with Path("calls").open("a") as calls:
        print(a, file=calls)
    return rng.normal(a, 1 + a)


def calls():
    text = Path("calls").read_text()
    Path("calls").write_text("")
    return {int(a): text.split().count(a) for a in set(text.split())}


def test_calling_again_plays_only_what_is_missing_on_the_stored_seed():
    first = study(counted, {"a": [1, 2]}, trials=50, seed=None, out="out")
    assert calls() == {1: 50, 2: 50}
    grown = study(counted, {"a": [0, 2, 1]}, trials=80, seed=None, out="out")
    assert calls() == {0: 80, 1: 10 + 30, 2: 10 + 30}  # ten stored trials are tried again
    assert study(counted, {"a": [2]}, seed=None, out="out").rows == grown.rows[1:2]
    assert study(counted, {"a": [0, 2, 1]}, seed=None, out="out").rows == grown.rows
    assert calls() == {0: 10, 1: 10, 2: 20}
    assert (
        grown.rows == study(counted, {"a": [0, 2, 1]}, trials=80, seed=first.summary["seed"]).rows
    )


def test_adding_a_condition_to_a_comparison_replays_the_first():
    options = {"compare": True, "trials": 10**5, "precision": 0.055}
    study(counted, {"a": [0, 1]}, out="out", **options)
    assert calls() == {0: 1000, 1: 1000}
    grown = study(counted, {"a": [0, 1, 2]}, out="out", **options)  # (2 / 0.055)^2 is 1,322
    length = grown.rows[0]["trials"]
    assert length in (1300, 1600)
    assert calls() == {0: 100 + length, 1: 100 + length - 1000, 2: length}
    assert grown.rows == study(counted, {"a": [0, 1, 2]}, **options).rows


def test_a_finished_study_can_be_compared_afterwards():
    study(counted, {"a": [0, 1]}, trials=300, out="out")
    later = study(counted, {"a": [0, 1]}, trials=400, out="out", compare=True)
    assert later.rows == study(counted, {"a": [0, 1]}, trials=400, compare=True).rows


@pytest.mark.parametrize("workers", [1, 2])
def test_failed_trials_are_counted_by_kind_and_never_averaged(workers):
    def trial(rng, risk):
        x = rng.random()
        if x < risk:
            return np.linalg.inv(np.zeros((2, 2)))
        return {"x": None if x > 1 - risk else math.inf if x > 1 - 2 * risk else x}

    options = {"trials": 400, "on_error": "record", "workers": workers, "keep": True}
    result = study(trial, {"risk": [0, 0.1, 1]}, compare=True, out="out", **options)
    x = np.array([rng.random() for rng in generators(400)])
    kinds = {"LinAlgError": x < 0.1, "NaN": x > 0.9, "infinity": (x > 0.8) & (x <= 0.9)}
    found = {f["error"]: (f["trials"], f["first"]) for f in result.summary["failures"][:3]}
    assert found == {kind: (hit.sum(), hit.argmax()) for kind, hit in kinds.items()}
    good = x[(x >= 0.1) & (x <= 0.8)]
    _, some, every = result.rows
    assert (some["trials"], some["failed"]) == (400, 400 - len(good))
    assert (some["x"], some["x_se"]) == pytest.approx((good.mean(), stats.sem(good)))
    assert (some["x_diff"], some["x_diff_se"]) == (0, 0)  # on the trials that both had
    assert (every["failed"], every["x"], every["x_diff"]) == (400, None, None)
    kept = cp.load("out").values(1)["x"]
    assert len(kept) == (x >= 0.1).sum() and (kept[np.isfinite(kept)] == good).all()
    assert f"LinAlgError, first at i={kinds['LinAlgError'].argmax()}" in str(result)


def test_in_a_block_only_the_trials_that_are_not_finite_fail():
    def trial(rng, size):
        x = rng.random(size)
        return np.where(x < 0.01, np.nan, x)

    x = np.concatenate([rng.random(300) for rng in generators(4)])[:1111]
    (row,) = study(trial, batch=300, trials=1111, on_error="record").rows
    assert (row["failed"], row["value"]) == ((x < 0.01).sum(), pytest.approx(x[x >= 0.01].mean()))
    first = int((x < 0.01).argmax())
    assert study(trial, batch=300, trials=first).rows[0]["failed"] == 0  # drawn, but not wanted
    with pytest.raises(cp.IterationError, match="'value' is NaN"):
        study(trial, batch=300, trials=first + 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_stops_the_study_and_keeps_every_trial_before_it(workers):
    def fragile(rng, n):
        return 1 / int(rng.random() > 0.002)

    def mended(rng, n):
        return 1.0

    first = next(i for i, rng in enumerate(generators(5000)) if rng.random() <= 0.002)
    options = {"grid": {"n": [3]}, "trials": 5000, "out": "out", "workers": workers}
    with pytest.raises(cp.IterationError, match=rf"\(n = 3\) i={first} .*ZeroDivision") as caught:
        study(fragile, **options)
    with pytest.raises(ZeroDivisionError):
        cp.rerun(lambda i, rng: fragile(rng, 3), caught.value.i, seed=caught.value.seed)
    assert (cp.load("out").rows[0]["trials"], cp.load("out").summary["complete"]) == (first, False)
    with pytest.raises(cp.InputError, match="accept_changed_code"):
        study(mended, **options)
    assert study(mended, accept_changed_code=True, **options).rows[0]["trials"] == 5000
    assert cp.load("out").summary["code_changed_after"] == [first]
    assert "code was changed" in str(study(mended, **options))


def moody(rng, n):
    return {"x": 1.0, "y": 2.0} if rng.random() < 0.002 else {"x": 1.0}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"grid": {"n": 10}}, r"grid\['n'\] must be a list .* \[10\]"),
        ({"grid": {"n": "big"}}, "must be a list"),
        ({"grid": {"n": []}}, "is empty"),
        ({"grid": {"n": {1, 2}}}, "has no order"),
        ({"grid": [1, 2]}, "grid must be lists by name"),
        ({"grid": 5}, "grid must be lists by name"),
        ({"grid": {1: [2]}}, "must be text"),
        ({"grid": {"n": range(10**12)}}, "limit of 10,000"),
        ({"grid": {"trials": [1]}}, "cannot have a key 'trials'"),
        ({"grid": {"m": [1]}}, r"takes \(rng, n\), but the study calls it with \(rng, m=...\)"),
        ({"batch": 10}, r"calls it with \(rng, size, n=...\)"),
        ({"batch": 0}, "batch: expected a whole number >= 1"),
        ({"on_error": "ignore"}, "on_error cannot be"),
        ({"precision": -1}, "precision"),
        ({"precision": {"valeu": 1}}, "did you mean value"),
        ({"seed": 2}, "seed=1"),
        ({"trials": 5}, "20 trials already"),
    ],
)
def test_a_bad_call_is_named_and_changes_nothing(change, cause):
    good = {"trial": lambda rng, n: rng.random(), "grid": {"n": [1]}, "trials": 20, "out": "out"}
    study(**good)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    with pytest.raises(cp.InputError, match=cause):
        study(**good | change)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        (lambda rng, n: {"n": 1.0}, "'n' is also a key of the grid"),
        (lambda rng, n: {"failed": 1.0}, "a column of every row"),
        (lambda rng, n: {"x": 1, "x_se": 2}, "a column of the figure 'x'"),
        (lambda rng, n: {}, "no figures"),
        (lambda rng, n: rng.random((3, 2)), "nor one row of numbers"),
        (lambda rng, n: np.zeros(10_001), "limit of 10,000"),
        (lambda rng, n: {"x": "3"}, "'3', a str"),
        (lambda rng, n: 1j, "a complex"),
    ],
)
def test_figures_that_cannot_be_averaged_are_named(trial, cause):
    with pytest.raises(cp.InputError, match=cause):
        study(trial, {"n": [1]}, trials=5, on_error="record", out="out")
    assert study(lambda rng, n: 1, {"n": [1]}, trials=5, out="out").summary["complete"]


def test_figures_that_change_are_named_and_the_earlier_trials_kept():
    first = next(i for i, rng in enumerate(generators(5000)) if rng.random() < 0.002)
    with pytest.raises(cp.InputError, match=r"with n = 1: .*'y'"):
        study(moody, {"n": [1]}, trials=5000, out="out")
    assert 0.7 * first < cp.load("out").rows[0]["trials"] <= first


def test_conditions_reach_the_function_as_they_were_given():
    def trial(rng, shape, limit, pick):
        return pick(rng.random(shape)) * (type(shape) is tuple and limit == math.inf)

    grid = {"shape": [(2, 3)], "limit": [math.inf], "pick": [np.min, np.max]}
    rows = study(trial, grid, trials=400, out="out").rows
    assert [(row["shape"], row["limit"], row["pick"]) for row in cp.load("out").rows] == [
        ((2, 3), math.inf, "min"),
        ((2, 3), math.inf, "max"),
    ]
    for row, expected in zip(rows, (1 / 7, 6 / 7), strict=True):
        assert_within(row["value"], expected, row["value_se"])


@pytest.mark.parametrize("missing", [{"hit": None}, {"hit": math.nan}, None, math.nan])
def test_a_failed_trial_leaves_a_true_or_false_figure_as_it_is(missing):
    def trial(rng):
        return missing if rng.random() < 0.01 else {"hit": False}

    (row,) = study(trial, trials=5000, precision=0.01, on_error="record").rows
    assert row["trials"] == 1000 > row["failed"] > 0
    assert row["hit_high"] == pytest.approx(1 - 0.025 ** (1 / (1000 - row["failed"])))


def test_changed_code_that_gave_no_trial_leaves_no_mark():
    options = {"trials": 20, "out": "out"}
    study(lambda rng: {"a": 1}, trials=10, out="out")
    with pytest.raises(cp.InputError, match="'b'"):
        study(lambda rng: {"a": 1, "b": 2}, accept_changed_code=True, **options)
    assert cp.load("out").summary["code_changed_after"] == []
    assert study(lambda rng: {"a": 1}, **options).summary["code_changed_after"] == []


def test_tables_distributions_and_arrays_as_conditions():
    table = pd.DataFrame({"law": [stats.norm(0, 2), stats.t(df=3)]})
    result = study(lambda rng, law: law.rvs(random_state=rng), table, trials=3, keep=True)
    assert [row["law"] for row in result.rows] == ["norm(0, 2)", "t(df=3)"]
    assert (result.values({"law": table["law"][1]})["value"] == result.values(1)["value"]).all()
    with pytest.raises(cp.InputError, match="changes `x` and returns nothing"):
        study(lambda rng, x: rng.shuffle(x), {"x": [np.arange(30)]}, trials=1)


def test_names_stay_text():
    hostile = "<script>=$x^$"
    result = study(lambda rng, a: {hostile: 1.0}, {"a": ["=1+1", hostile]}, trials=3, out="out")
    assert "<script" not in Path("out/report.html").read_text("utf-8") + result._repr_html_()
    assert list(csv.reader(Path("out/study.csv").read_text().splitlines()))[1][0] == "'=1+1"


def test_a_study_of_plain_python_never_loads_a_compiler():
    script = "import sys, cardsim_parallel as cp"
    script += (
        "; cp.study(lambda rng: {'a': 1, 'b': True}, trials=50, workers=1); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded
    assert not {"numba", "llvmlite"} & set(loaded)


@pytest.mark.parametrize(
    ("example", "folder", "figure", "exact"),
    [
        slow(
            power_study, "power", "reject", lambda x: power_study.exact_power(x["n"], x["effect"])
        ),
        (option_price, "options", "price", lambda x: option_price.black_scholes(x["strike"])),
        slow(queue_waits, "queue", "wait", lambda x: queue_waits.exact_wait(x["load"])),
    ],
    ids=["power", "option", "queue"],
)
def test_the_examples_match_their_closed_forms(example, folder, figure, exact):
    subprocess.run([sys.executable, ROOT / example.__file__], check=True, capture_output=True)
    for row in cp.load(folder).rows:
        assert_within(row[figure], exact(row), row[f"{figure}_se"])
    assert "data:image/png" in Path(folder, "report.html").read_text("utf-8")
    assert option_price.black_scholes(100) == pytest.approx(
        10.4506, abs=5e-5
    )  # a textbook's figure
