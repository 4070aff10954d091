"""Many conditions, and long values that they share."""

from pathlib import Path

import numpy as np
import pytest
from support import SEED, cli, results_of

import cardsim_parallel as cp

SOURCE = "def trial(rng, k, data):\n    return data[k] + rng.random()\n"


def draws(trials):
    seeds = np.random.SeedSequence(SEED).spawn(trials)
    return [np.random.default_rng(seed).random() for seed in seeds]


@pytest.mark.parametrize("batch", [None, 4])
def test_conditions_that_share_tasks_keep_their_own_trials(batch):
    def trial(rng, size=None, *, k):
        return k + rng.random(size)

    def study(out, trials, workers):
        options = {"batch": batch, "seed": SEED, "workers": workers, "out": out}
        return cp.study(trial, {"k": range(300)}, trials=trials, **options).rows

    rows = study("whole", 10, 1)
    first = rows[0]["value"] if batch else np.mean(draws(10))
    assert [row["value"] for row in rows] == pytest.approx(first + np.arange(300))
    study("in steps", 3, 2), study("in steps", 10, 2)
    assert results_of("in steps") == results_of("whole")


def test_a_large_grid_still_finds_another_model():
    def study(shift, trials):
        Path("shift").write_text(str(shift))
        cp.study(
            lambda rng, k: rng.random() + float(Path("shift").read_text()),
            {"k": range(150)},
            trials=trials,
            seed=SEED,
            workers=1,
            out="out",
        )

    study(0, 3)
    with pytest.raises(cp.InputError, match="no longer gives the results"):
        study(1, 6)


def test_a_long_value_is_stored_once_and_comes_back_whole():
    Path("model.py").write_text(SOURCE)
    namespace = {}
    exec(SOURCE, namespace)
    data = np.random.default_rng(SEED).random(5000).tolist()
    grid = {"k": range(40), "data": [data]}
    result = cp.study(namespace["trial"], grid, trials=4, seed=SEED, workers=1, out="out")
    assert sum(file.stat().st_size for file in Path("out").iterdir()) < 10**6
    assert "list of 5,000" in str(result)
    assert cp.load("out").rows[7]["data"] == data
    cli("resume", "out", "--code", "model.py", "--trials", 6, "--workers", 1)
    assert cp.load("out").rows[7]["value"] == pytest.approx(data[7] + np.mean(draws(6)))
