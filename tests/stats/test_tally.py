import numpy as np
import pytest
from support import SEED

from cardsim_parallel import Batch, Estimate
from cardsim_parallel.stats.batch import tally_batch
from cardsim_parallel.stats.estimate import proportion


def test_a_ratios_error_is_the_delta_methods():
    rng = np.random.default_rng(SEED)
    hands = rng.integers(70, 90, 500)
    net = rng.integers(-30, 30, 500) - hands // 10
    ratio = tally_batch(Batch({"net": net, "hands": hands}), range(500)).ratio("net", "hands")
    residuals = net - net.sum() / hands.sum() * hands
    assert ratio.value == net.sum() / hands.sum()
    assert ratio.se == pytest.approx(residuals.std(ddof=1) / hands.mean() / 500**0.5)


@pytest.mark.parametrize("shape", [(3,), (3, 1), (3, 2)])
def test_sums_past_64_bits_stay_exact(shape):
    big = np.resize(np.array([2**62, 2**62 + 1, 2**62 + 2]), shape[::-1]).T
    tally = tally_batch(Batch({"x": big, "one": np.ones(3, int)}, [("one", "x")]), range(3))
    assert (tally + tally).total("x") == 6 * 2**62 + 6
    assert tally.mean("x").se == tally.ratio("x", "one").se == pytest.approx(3**-0.5)


def test_the_lowest_trial_keeps_a_tied_record():
    early, late = (
        tally_batch(Batch({}, maxima={"m": [-5, -2, -2]}), range(n, n + 3)) for n in (0, 3)
    )
    assert (late + early).maxima["m"] == (early + late).maxima["m"] == (-2, 2)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ([0.5, np.nan], "NaN or infinity"),
        (["a", "b"], "count in integers"),
        ([1], "a row for each"),
        (np.array([2**63, 1], np.uint64), "64"),
    ],
)
def test_columns_that_cannot_merge_exactly_are_refused(column, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        tally_batch(Batch({"net": column}), range(2))


def test_wilsons_interval():
    # The roots in p of (share - p)^2 = 1.96^2 p (1 - p) / n.
    assert proportion(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=5e-5)


def test_an_estimate_shows_the_digits_its_error_warrants():
    assert str(Estimate(0.4586351, 0.000056, percent=True)) == "45.8635% ± 0.0056%"
    assert str(Estimate(55051.3, 2771.2)) == "55,051 ± 2,771"
    assert str(Estimate(None, None)) == "-"
