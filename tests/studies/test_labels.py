"""Figures that are a Series, a table of blocks, or a masked array."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SEED

import cardsim_parallel as cp

one_and_many = pytest.mark.parametrize("workers", [1, 2])


def counts(rng, kinds="abc"):
    return pd.Series(rng.choice(list(kinds), 30)).value_counts()


def in_order(rng, kinds="abc"):
    return {"n": counts(rng, kinds).reindex(list(kinds), fill_value=0)}


@one_and_many
def test_labels_that_change_places_are_refused_with_the_cure(workers):
    with pytest.raises(
        cp.InputError, match=r"labels \[., ., .\] in one trial.*reindex\(labels, fill"
    ):
        cp.study(counts, trials=50, seed=SEED, workers=workers, on_error="record")


def test_labels_are_compared_across_sittings_and_compared_conditions(no_drawing):
    def trial(rng):
        return pd.Series([1.0, rng.random()], list(Path("labels").read_text()))

    options = {"seed": SEED, "workers": 1}
    Path("labels").write_text("ab")
    cp.study(trial, trials=5, out="out", **options)
    Path("labels").write_text("ba")
    with pytest.raises(cp.InputError, match=r"\[a, b\] in one trial, and \[b, a\]"):
        cp.study(trial, trials=9, out="out", **options)
    with pytest.raises(cp.InputError, match="in one compared condition"):
        cp.study(in_order, {"kinds": ["ab", "ba"]}, trials=5, compare=True, **options)


@one_and_many
def test_a_labelled_array_stays_an_array_and_tables_show_its_labels(workers):
    result = cp.study(
        in_order, {"kinds": ["ab", "b=c"]}, trials=40, seed=SEED, workers=workers, out="out"
    )
    streams = [np.random.SeedSequence(SEED, spawn_key=(i,)) for i in range(40)]
    plain = [in_order(np.random.default_rng(stream), "ab")["n"] for stream in streams]
    assert result.rows[0]["n"].tolist() == pytest.approx(np.mean(plain, axis=0))
    header, _, first, second = (x.split("|") for x in cp.load("out").to_markdown().splitlines()[:4])
    cells = {
        name.strip(): (a.strip(), b.strip())
        for name, a, b in zip(header, first, second, strict=True)
    }
    by_label = {name.replace("\\", ""): both for name, both in cells.items()}
    assert [bool(x) for x in by_label["n[a]"] + by_label["n[c]"]] == [True, False, False, True]
    assert by_label["n[b]"][1].startswith(f"{result.rows[1]['n'][0]:.1f}"[:2])
    with Path("out/study-points.csv").open(encoding="utf-8-sig") as file:
        assert [row["n_label"] for row in csv.DictReader(file)] == ["a", "b", "b", "'=", "c"]
    assert [x.get_text() for x in result.plot().axes[0].get_xticklabels()] == ["a", "b", "=", "c"]


def test_a_blocks_columns_are_its_labels_and_its_index_is_not():
    def trial(rng, size):
        table = pd.DataFrame(rng.random((size, 2)), rng.permutation(size), ["low", "high"])
        return {"x": table, "y": table["low"]}

    result = cp.study(trial, trials=40, batch=10, seed=SEED, workers=1)
    assert result.summary["figures"]["x"]["labels"] == ["low", "high"] and "x[high]" in str(result)
    assert result.rows[0]["y"] == result.rows[0]["x"][0]


@pytest.mark.parametrize(
    "hide", [np.ma.masked_equal, lambda x, _: pd.Series(x, dtype="Int64").replace(-999, pd.NA)]
)
def test_a_masked_value_is_as_nan(hide):
    def trial(rng):
        depths = hide(np.where(rng.random(3) < 0.2, -999, 5), -999)
        return {"depths": depths, "first": np.ma.masked_equal([rng.integers(2)], 0)[0]}

    (row,) = cp.study(trial, trials=200, seed=SEED, workers=1, on_error="record").rows
    assert (row["depths"].tolist(), row["first"]) == ([5, 5, 5], 1) and row["failed"] > 0
    with pytest.raises(cp.IterationError, match="NaN"):
        cp.study(trial, trials=200, seed=SEED, workers=1)
