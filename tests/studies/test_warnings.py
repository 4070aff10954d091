"""The column `warned`."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from support import script

import cardsim_parallel as cp

pytestmark = [pytest.mark.usefixtures("no_drawing"), pytest.mark.filterwarnings("default")]


def first_draws(count):
    return np.array(
        [np.random.default_rng(x).random() for x in np.random.SeedSequence(1).spawn(count)]
    )


def fit(rng, limit):
    x = rng.random()
    if x < limit:
        warnings.warn("did not converge", RuntimeWarning, stacklevel=1)
        warnings.warn("did not converge", RuntimeWarning, stacklevel=1)
    if x < limit / 2:
        warnings.warn("separation", UserWarning, stacklevel=1)
    return x


@pytest.mark.parametrize("workers", [1, 2])
def test_each_trial_that_warns_is_counted_once(workers):
    result = cp.study(fit, {"limit": [0, 0.2]}, trials=300, seed=1, workers=workers)
    warned = np.flatnonzero(first_draws(300) < 0.2)
    separated = np.flatnonzero(first_draws(300) < 0.1)
    assert [row["warned"] for row in result.rows] == [0, len(warned)]
    text = " ".join(repr(result).split())
    assert "Warned" in text
    where = "trials with limit = 0.2 gave"
    assert f"{len(warned)} {where} a RuntimeWarning, first at i={warned[0]}: did not" in text
    assert f"{len(separated)} {where} a UserWarning, first at i={separated[0]}: separation" in text


def test_the_counts_do_not_depend_on_sittings_or_shards():
    grid = {"limit": [0.2]}
    cp.study(fit, grid, trials=200, seed=1, out="whole", workers=1)
    cp.study(fit, grid, trials=77, seed=1, out="twice", workers=2)
    cp.study(fit, grid, trials=200, seed=1, out="twice", workers=1)
    for k in (1, 2):
        cp.study(fit, grid, trials=200, seed=1, out=f"shard-{k}", shard=(k, 2), workers=1)
    cp.merge("shard-1", "shard-2", out="merged")
    for folder in ("twice", "merged"):
        assert Path(folder, "summary.json").read_text() == Path("whole/summary.json").read_text()


def test_a_blocks_warning_counts_for_its_trials():
    def trial(rng, size):
        return np.full(size, fit(rng, 0.3))

    result = cp.study(trial, trials=95, batch=10, seed=1, workers=1)
    expected = np.repeat(first_draws(10) < 0.3, 10)[:95].sum()
    assert result.rows[0]["warned"] == expected


def test_numpys_warnings_count_and_ignored_ones_do_not():
    def trial(rng, is_ignored):
        with warnings.catch_warnings():
            if is_ignored:
                warnings.simplefilter("ignore")
            return min(np.float64(1) / (rng.random() > 0.5), 5)

    result = cp.study(trial, {"is_ignored": [False, True]}, trials=50, seed=1, workers=1)
    assert [row["warned"] for row in result.rows] == [(first_draws(50) <= 0.5).sum(), 0]


def test_a_figure_may_still_be_named_warned():
    result = cp.study(lambda rng: {"warned": fit(rng, 1) * 0 + 7}, trials=4, seed=1, workers=1)
    assert (result.rows[0]["warned"], result.rows[0]["warned_"]) == (7, 4)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_repeated_warning_does_not_flood_the_screen(workers):
    ended = script(
        "import warnings\n"
        "def trial(rng):\n"
        "    warnings.warn('again' + '!')\n"
        "    return rng.random()\n"
        f"print(cp.study(trial, trials=500, seed=1, workers={workers}).rows[0]['warned'])\n"
    )
    assert ended.stdout == "500\n"
    assert 1 <= ended.stderr.count("again!") <= workers


def test_a_warning_is_shown_once_though_a_library_asks_for_all():
    def trial(rng):
        warnings.warn("did not converge", RuntimeWarning, stacklevel=1)
        return rng.random()

    with warnings.catch_warnings(record=True, action="always") as shown:
        result = cp.study(trial, trials=50, seed=1, workers=1)
    assert (len(shown), result.rows[0]["warned"]) == (1, 50)
