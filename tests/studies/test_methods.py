"""Comparing methods: `truth`, and `compare` by a key of the grid."""

import runpy

import numpy as np
import pytest
from support import ROOT, SEED, assert_within

import cardsim_parallel as cp


def study(trial, grid=None, **options):
    return cp.study(trial, grid, **{"seed": SEED, "workers": 1} | options)


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def average(rng, mu, method):
    x = rng.normal(mu, 1, 40)[: {"all": 40, "most": 30}[method]]
    return {"estimate": x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5}


def test_the_measures_are_those_of_table_6():
    grid, n = {"method": ["all", "most"], "mu": [0, 0.4]}, 4000
    result = study(average, grid, trials=n, truth="mu", compare="method", keep=True)
    row, first = result.rows[3], result.values(1)["estimate"]
    estimate, se = result.values(3).values()
    empirical, model, squared = estimate.std(ddof=1), np.mean(se**2) ** 0.5, (estimate - 0.4) ** 2
    covered, rejected = (
        np.mean(abs(estimate - 0.4) <= 1.959964 * se),
        np.mean(abs(estimate) > 1.959964 * se),
    )
    for name, value, error in [
        ("bias", estimate.mean() - 0.4, empirical / n**0.5),
        ("mse", squared.mean(), squared.std(ddof=1) / n**0.5),
        ("model_se", model, (np.var(se**2, ddof=1) / (4 * n * model**2)) ** 0.5),
        ("coverage", covered, (covered * (1 - covered) / n) ** 0.5),
        ("power", rejected, (rejected * (1 - rejected) / n) ** 0.5),
    ]:
        assert (row[name], row[f"{name}_se"]) == pytest.approx((value, error), rel=1 / n)
    # The table takes these three errors from normal theory. Ours rest on the trials' own fourth
    # moments, whose sampling error moves them by about 2 / sqrt(n) of themselves.
    ratio, rho = (first.std(ddof=1) / empirical) ** 2, np.corrcoef(first, estimate)[0, 1]
    relative = np.var(se**2, ddof=1) / (4 * n * model**4) + 1 / (2 * (n - 1))
    for name, value, error in [
        ("empirical_se", empirical, empirical / (2 * (n - 1)) ** 0.5),
        ("precision_gain", ratio - 1, 2 * ratio * ((1 - rho**2) / (n - 1)) ** 0.5),
        ("model_se_error", model / empirical - 1, model / empirical * relative**0.5),
    ]:
        assert row[name] == pytest.approx(value)
        assert_within(row[f"{name}_se"], error, 2 * error / n**0.5)
    assert row["estimate_diff"] == pytest.approx((estimate - first).mean())
    assert result.rows[1]["precision_gain"] == result.rows[1]["bias_diff"] == 0


def test_returned_ends_replace_the_normal_interval():
    def trial(rng):
        x = rng.random()
        return {"estimate": x, "se": 100.0, "low": x - 0.1, "high": x + 0.1}

    (row,) = study(trial, trials=2000, truth=0.5).rows
    assert_within(row["coverage"], 0.2, row["coverage_se"])
    assert_within(row["power"], 0.9, row["power_se"])
    assert "coverage" not in study(lambda rng: {"estimate": 1}, trials=2, truth=0).rows[0]


@pytest.mark.parametrize(
    ("figures", "cause"),
    [
        ({"estimate": 1, "bias": 1}, "'bias'"),
        ({"estimate": 1, "low": 0}, "both 'low' and 'high'"),
        ({"estimate": 1, "se": -1}, "se is negative"),
        ({"estimate": [1, 2]}, "not an array"),
    ],
)
def test_figures_that_do_not_suit_a_truth(figures, cause):
    with pytest.raises(cp.InputError, match=cause):
        study(lambda rng: figures, trials=5, truth=0)


def test_each_family_stops_by_itself_and_another_truth_needs_no_other_folder(no_drawing):
    def scaled(rng, scale, method):
        return {"estimate": scale * method * rng.normal(), "se": 1.0}

    grid, options = {"scale": [1, 5], "method": [1, 2]}, {"trials": 10**5, "compare": "method"}
    rows = study(scaled, grid, truth=0, precision={"bias": 0.1}, out="out", **options).rows
    assert rows[0]["trials"] == rows[1]["trials"] == 1000 < rows[2]["trials"] == rows[3]["trials"]
    again = study(scaled, grid, truth=1, precision={"bias": 0.1}, out="out", **options).rows
    assert again == study(scaled, grid, truth=1, precision={"bias": 0.1}, **options).rows


def test_section_7_of_morris_white_and_crowther():
    grid = {"gamma": [1.5], "method": ["weibull", "exponential"]}
    trial = example("compare_methods")["trial"]
    row = study(trial, grid, trials=1600, truth=-0.5, compare="method").rows[1]
    for name, value, error in [
        ("bias", 0.049, 0.003),
        ("empirical_se", 0.138, 0.002),
        ("coverage", 0.960, 0.005),
        ("precision_gain", 0.205, 0.004),
    ]:
        assert_within(row[name], value, error, row[f"{name}_se"])


def test_the_examples_of_rates_risk_and_saved_variance():
    ber = example("bit_error_rate")
    options = {"trials": 10**7, "derive": {"ber": "value / 1000"}, "rel_precision": {"ber": 0.1}}
    for row in study(ber["wrong_bits"], {"eb_n0_db": [0.0, 9.0]}, **options).rows:
        assert_within(row["ber"], ber["exact"](row["eb_n0_db"]), row["ber_se"])

    derive = {"q": "quantile(loss, 0.99, weight)", "s": "shortfall(loss, 0.99, weight)"}
    grid, options = {"sampling": ["plain", "importance"]}, {"trials": 2**17, "batch": 2**10}
    plain, aimed = study(example("value_at_risk")["trial"], grid, derive=derive, **options).rows
    for row in (plain, aimed):
        assert_within(row["q"], 3.746947, row["q_se"])
        assert_within(row["s"], 5.220584, row["s_se"])
    assert aimed["s_se"] < plain["s_se"] / 3

    grid = {"way": ["plain", "antithetic", "control", "importance", "Sobol"]}
    plain, *others = study(example("variance_reduction")["trial"], grid, **options).rows
    for row in others:
        assert_within(row["price"], 10.4506, row["price_se"])
        assert row["price_se"] < plain["price_se"]
