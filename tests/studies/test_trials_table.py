"""`Result.trials` and `Result.rerun`."""

import itertools
import pickle
import tracemalloc
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cardsim_parallel as cp

pytestmark = pytest.mark.usefixtures("no_drawing")
GRID = {"scale": [1, 10]}
CAPTURED = np.random.default_rng(5)
FOLDERS = itertools.count()


def plain(rng, scale):
    x = rng.normal()
    return {"x": scale * x, "up": x > 0}


def failing(rng, scale):
    x = rng.random()
    if x < 0.2:
        raise ValueError(f"too small at {scale}")
    return {"x": scale * x, "y": np.nan if x > 0.8 else 1 - x}


def with_other_generators(rng, scale):
    return {"x": scale * CAPTURED.normal(), "y": np.random.random(), "z": rng.random()}


def with_an_array(rng, scale):
    return {"path": scale * rng.normal(size=3)}


def in_blocks(rng, size, scale):
    if rng.random() < 0.2:
        raise KeyError("block")
    return {"x": scale * rng.normal(size=size) + CAPTURED.random()}


@numba.njit
def compiled(rng, scale):
    x = rng.random()
    if x < 0.1:
        raise ValueError("compiled")
    return scale * x + np.random.random()


KINDS = {
    plain: {},
    failing: {},
    with_other_generators: {},
    with_an_array: {},
    in_blocks: {"batch": 7},
    compiled: {},
}


def as_cells(returned):
    if not isinstance(returned, dict):
        return {"value": returned}
    cells = {}
    for name, value in returned.items():
        if np.ndim(value):
            cells |= {f"{name}[{place}]": point for place, point in enumerate(value)}
        else:
            cells[name] = value
    return cells


@settings(max_examples=40)
@given(
    st.sampled_from(list(KINDS)),
    st.integers(0, 2**53 - 1),
    st.integers(30, 60),
    st.sampled_from([1, 1, 2]),
    st.booleans(),
    st.randoms(),
)
def test_rerun_gives_the_value_in_the_table(trial, seed, trials, workers, is_loaded, chance):
    options = {"keep": True, "on_error": "record", "workers": workers, **KINDS[trial]}
    if is_loaded:
        options["out"] = f"study-{next(FOLDERS)}"
    result = cp.study(trial, GRID, trials=trials, seed=seed, **options)
    if is_loaded:
        result = cp.load(options["out"])
    table = pd.DataFrame(result.trials())
    assert table["i"].tolist() == 2 * list(range(trials))
    for place in chance.sample(range(len(table)), 8):
        row = table.iloc[place]
        condition = {"scale": int(row["scale"])}
        if isinstance(row["error"], str):
            with pytest.raises((ValueError, KeyError)) as raised:
                result.rerun(trial, row["i"], condition)
            assert row["error"] == f"{raised.type.__name__}: {raised.value}"
            assert row.drop(["scale", "i", "error"]).isna().all()
        else:
            for name, value in as_cells(result.rerun(trial, row["i"], condition)).items():
                np.testing.assert_equal(float(row[name]), float(value))


def test_the_table_has_numpys_own_draws():
    table = cp.study(plain, GRID, trials=5, seed=3, keep=True, workers=1).trials()
    draws = [np.random.default_rng(seed).normal() for seed in np.random.SeedSequence(3).spawn(5)]
    assert list(table) == ["scale", "i", "x", "up", "error"]
    assert table["x"].tolist() == [scale * draw for scale in (1, 10) for draw in draws]
    assert table["up"].tolist() == 2 * [draw > 0 for draw in draws]
    assert table["scale"].tolist() == [1] * 5 + [10] * 5


def test_one_condition_can_be_picked():
    result = cp.study(plain, GRID, trials=5, seed=3, keep=True, workers=1)
    assert result.trials(row={"scale": 10})["x"].tolist() == result.trials()["x"][5:].tolist()


def test_the_users_names_come_first():
    result = cp.study(lambda rng, i: {"error": i}, {"i": [7]}, trials=2, seed=1, keep=True)
    table = {name: column.tolist() for name, column in result.trials().items()}
    assert table == {"i": [7, 7], "i_": [0, 1], "error": [7, 7], "error_": [None, None]}


def test_a_shard_has_its_own_numbers():
    options = {"trials": 10, "seed": 1, "keep": True, "workers": 1}
    shard = cp.study(plain, GRID, shard=(2, 2), out="shard", **options).trials(0)
    assert shard["i"].tolist() == [5, 6, 7, 8, 9]
    assert shard["x"].tolist() == cp.study(plain, GRID, **options).trials(0)["x"][5:].tolist()


def test_merged_shards_keep_their_failed_rows():
    options = {"trials": 40, "seed": 1, "keep": True, "workers": 1, "on_error": "record"}
    for k in (1, 2):
        cp.study(failing, GRID, shard=(k, 2), out=f"shard-{k}", **options)
    merged = pd.DataFrame(cp.merge("shard-1", "shard-2", out="all").trials())
    pd.testing.assert_frame_equal(merged, pd.DataFrame(cp.study(failing, GRID, **options).trials()))


def test_turning_on_keep_plays_a_stored_study_again():
    options = {"seed": 1, "workers": 1, "on_error": "record"}
    cp.study(failing, GRID, trials=30, out="later", **options)
    with pytest.raises(cp.InputError, match="keep=True"):
        cp.load("later").trials()
    cp.study(failing, GRID, trials=50, out="later", keep=True, **options)
    cp.study(failing, GRID, trials=50, out="at-once", keep=True, **options)
    for path in [*Path("at-once").glob("*.bin"), Path("at-once/summary.json")]:
        assert Path("later", path.name).read_bytes() == path.read_bytes()
    pd.testing.assert_frame_equal(
        pd.DataFrame(cp.load("later").trials()), pd.DataFrame(cp.load("at-once").trials())
    )


def test_the_table_takes_little_more_memory_than_its_columns():
    def trial(rng, size):
        return {"x": rng.random(size), "y": rng.random(size)}

    cp.study(trial, trials=500_000, batch=50_000, seed=1, keep=True, out="large", workers=1)
    result = cp.load("large")
    tracemalloc.start()
    table = result.trials()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * sum(column.nbytes for column in table.values())


def test_rerun_needs_no_keep_and_changes_nothing():
    seen = []

    def trial(rng):
        seen.append(1)
        return rng.random() + len(seen)

    result = cp.study(trial, trials=5, seed=2, workers=1)
    expected = np.random.default_rng(np.random.SeedSequence(2).spawn(4)[3]).random() + 1
    assert [result.rerun(trial, 3), result.rerun(trial, 3)] == [expected, expected]
    assert seen == []


def test_rerun_says_what_it_lacks():
    def trial(rng, function):
        return function(rng.random())

    grid = {"function": [np.sqrt, np.exp]}
    result = cp.study(trial, grid, trials=3, seed=1, keep=True, out="objects", workers=1)
    with pytest.raises(cp.InputError, match="say which"):
        result.rerun(trial, 0)
    expected = result.trials(1)["value"][2]
    assert result.rerun(trial, 2, 1) == expected
    for later in cp.load("objects"), pickle.loads(pickle.dumps(result)):
        with pytest.raises(cp.InputError, match="give the study's grid"):
            later.rerun(trial, 2, 1)
        assert later.rerun(trial, 2, 1, grid=grid) == expected
    with pytest.raises(cp.InputError, match="only the result of a study"):
        cp.run({"game": {"name": "baccarat"}}, shoes=2, seed=1).rerun(trial, 0)
