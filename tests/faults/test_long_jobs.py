"""A long job loses nothing, mixes nothing, and keeps nothing that it no longer needs."""

import errno
import gc
import json
import math
import re
import shutil
import tempfile
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from support import CONFIGS, SEED, cli, refused, results_of, script, slow, tables

import cardsim_parallel as cp
from cardsim_parallel.cli import running
from cardsim_parallel.engine import replay

pytestmark = pytest.mark.usefixtures("no_drawing")
HERE = {"seed": SEED, "workers": 1}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def normal(rng):
    return rng.normal()


@pytest.mark.parametrize("more", [{"keep": True}, {"derive": {"twice": "2 * value"}}], ids=str)
def test_a_merge_deletes_nothing_of_a_study_with_the_same_totals(more):
    cp.study(normal, trials=50, out="all", **HERE, **more)
    before = contents("all")
    shards = [cp.study(normal, trials=50, shard=(k, 2), out=f"{k}", **HERE).folder for k in (1, 2)]
    with pytest.raises(
        cp.InputError, match=r"the same trials, but with another study\.(keep|derive)"
    ):
        cp.merge(shards, out="all")
    assert contents("all") == before
    cp.merge(shards, out="all", force=True)
    cp.merge(shards, out="all")


def test_a_merge_deletes_no_score():
    cp.run(tables(), out="all")
    before = contents("all")
    for k in (1, 2):
        cp.run(tables(), shard=(k, 2), set={"output.score": False}, out=f"{k}")
    assert "another output.score" in refused("merge", "1", "2", "--out", "all")
    assert contents("all") == before


def test_a_game_that_has_read_other_data_does_not_replace_its_results():
    class Prize:
        name = "prize"

        def play(self, shoes):
            return cp.Batch({"won": np.full(len(shoes), int(Path("prize").read_text()))})

        def summarize(self, tally):
            return cp.Summary({"won": tally.mean("won")}, tally.mean("won"))

    Path("prize").write_text("1")
    for _ in range(2):
        cp.run({}, game=Prize, shoes=20, out="out", **HERE)
    Path("prize").write_text("2")
    with pytest.raises(cp.InputError, match="other results of the same code"):
        cp.run({}, game=Prize, shoes=20, out="out", **HERE)
    assert cp.load("out").summary["won"]["value"] == 1


@pytest.mark.parametrize(("changed", "trials"), [("d", 4), ("b", 22)])
def test_every_condition_that_goes_on_is_probed_however_slow(changed, trials, monkeypatch):
    def trial(rng, arm):
        time.sleep(0.001)
        return rng.normal(json.loads(Path("effects").read_text()).get(arm, 0))

    for module in ("parallel.probe", "engine.probe"):  # as if each trial took longer than that
        monkeypatch.setattr(f"cardsim_parallel.{module}.PROBE_SECONDS", 1e-6)
    grid = {"arm": list("abcd")}
    Path("effects").write_text("{}")
    cp.study(trial, grid, trials=2, out="out", **HERE)
    cp.study(trial, grid, trials=trials, shard=(1, 2), out="1", **HERE)
    Path("effects").write_text(json.dumps({changed: 1000}))
    with pytest.raises(cp.InputError, match="no longer gives the results"):
        cp.study(trial, grid, trials=trials, out="out", **HERE)
    cp.study(trial, grid, trials=trials, shard=(2, 2), out="2", **HERE)
    with pytest.raises(cp.InputError, match="of another model"):
        cp.merge(["1", "2"], out="all")


def test_the_replay_for_a_new_formula_goes_on_where_it_was_killed(monkeypatch, capsys):
    class Killed(BaseException):
        pass

    def dying(progress):
        progress.save()
        if all(run.trials > 2000 for run in progress._replays.values()):
            progress.end()  # a kill leaves no time to save again
            raise Killed

    def trial(rng, scale):
        return scale * rng.normal()

    options = {"trials": 4000, "keep": True, "compare": True, **HERE}
    grid = {"scale": [1, 2]}
    derive = {"median": "quantile(value, 0.5)", "spread": "sd(value)"}
    cp.study(trial, grid, out="out", **options)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(replay._ReplayProgress, "save_if_due", dying)
        cp.study(trial, grid, out="out", derive=derive, **options)
    assert cp.load("out").summary["complete"]
    cp.study(trial, grid, out="out", derive=derive, **options)
    assert re.search(
        r"its 8,000 trials .* the last [0-3],\d{3} trials", capsys.readouterr().err, re.S
    )
    cp.study(trial, grid, out="whole", derive=derive, **options)
    assert results_of("out") == results_of("whole")


def test_no_replay_is_made_where_the_stored_totals_suffice(capsys):
    def frame(rng, noise):
        return {"errors": rng.binomial(100, noise), "bits": 100}

    options = {"trials": 300, "compare": True, **HERE}
    grid = {"noise": [0.1, 0.2]}
    derive = {"rate": "errors / bits", "logged": "log(errors)"}
    cp.study(frame, grid, out="out", **options)
    added = cp.study(frame, grid, out="out", derive=derive, **options)
    assert "played again" not in capsys.readouterr().err
    assert added.summary == cp.study(frame, grid, derive=derive, **options).summary


@pytest.mark.parametrize("workers", [1, slow(2)])
@pytest.mark.parametrize("kind", ["loop", "study", "condition", "rerun"])
def test_a_calls_data_is_freed_when_it_returns(kind, workers):
    def call(data):
        options = {"seed": SEED, "workers": workers}
        if kind == "loop":
            cp.parfor(lambda i, rng: data[i], 3, **options)
        elif kind == "study":
            cp.study(lambda rng: data[0] + rng.random(), trials=3, **options)
        elif kind == "condition":
            cp.study(lambda rng, x: x[0] + rng.random(), {"x": [data]}, trials=3, **options)
        else:
            cp.rerun(lambda i, rng: data[i], 2, seed=SEED)

    gc.collect()
    gc.disable()
    try:
        data = np.zeros(1_000_000)
        alive = weakref.ref(data)
        call(data)
        del data
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.slow
def test_no_temporary_file_of_a_calls_data_outlasts_it():
    Path("temp").mkdir()
    source = """
import pathlib, time, psutil
def held():
    files = [x.stat().st_size for x in pathlib.Path("temp").rglob("*") if x.is_file()]
    family = [psutil.Process(), *psutil.Process().children()]
    return sum(files), sum("temp" in x.path for each in family for x in each.open_files())
for workers in (1, 2):
    for _ in range(3):
        cp.parfor(lambda i, rng, data=np.ones(10**6): data * i, 9, seed=1, workers=workers)
def is_cleared():
    try:
        size, open_files = held()
    except FileNotFoundError:  # a worker has just removed it
        return False
    return size < 10**5 and open_files <= 4  # each worker's beacon is open there, and here
deadline = time.monotonic() + 30
while not is_cleared() and time.monotonic() < deadline:
    time.sleep(0.01)
print(is_cleared())
"""
    assert script(source, TMPDIR=str(Path("temp").absolute())).stdout == "True\n"


def test_a_full_temporary_folder_is_no_failure_of_an_iteration(monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    def talkative(i, rng):
        print("x" * 400_000)
        return i

    with monkeypatch.context() as patch, pytest.raises(cp.RunError, match=r"No space.*TMPDIR"):
        patch.setattr(tempfile, "TemporaryFile", full)
        cp.parfor(talkative, 50, on_error="record", **HERE)
    source = """
import resource
def limit():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
for body in (lambda i, rng: print("x" * 3 * 10**6) or i, lambda i, rng: bytes(3 * 10**6)):
    try:
        cp.parfor(body, 5, seed=1, workers=2, on_error="record", setup=limit)
    except cp.RunError as error:
        print(type(error) is cp.IterationError, "TMPDIR" in str(error))
"""
    assert script(source).stdout == "False True\n" * 2


def test_after_an_interrupted_force_the_message_says_where_the_earlier_results_are():
    cp.run(tables(), out="earlier")
    shutil.copytree("earlier", "out/cardsim-replaced-1")
    assert "cardsim-replaced-1" in refused("resume", "out")
    with pytest.raises(cp.InputError, match=r"earlier results.*cardsim-replaced-1"):
        cp.load("out")


def test_a_small_shortage_of_disk_is_told_in_megabytes(monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=2_500_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(cp.InputError, match=r"need 10\.5 MB; the disk has 2\.5 MB"):
        cp.run(tables(shoes=100_000), out="out")


def test_init_in_a_checkout_without_links(monkeypatch):
    Path("checkout/package").mkdir(parents=True)
    Path("checkout/package/configs").write_text("../configs")
    monkeypatch.setattr(running, "__file__", str(Path("checkout/package/cli/x.py").absolute()))
    assert "checkout without links" in refused("init")
    shutil.copytree(CONFIGS, "checkout/configs")
    cli("init", "baccarat_8deck")
    assert Path("baccarat_8deck.toml").exists()


@pytest.mark.parametrize(
    ("trials", "level"), [(21, 0.5), (10, 0.5), (50, 0.9), (400, 0.99), (3000, 0.25)]
)
def test_a_quantiles_interval_has_the_ranks_that_cover_95_percent(trials, level):
    result = cp.study(
        normal, trials=trials, keep=True, derive={"q": f"quantile(value, {level})"}, **HERE
    )
    ordered = np.sort(result.values()["value"]).tolist()
    low, high = (ordered.index(result.rows[0][end]) + 1 for end in ("q_low", "q_high"))
    below = scipy.stats.binom(trials, level)  # how many values lie below the true quantile
    assert below.cdf(low - 1) <= 0.025 < below.cdf(low)
    assert below.sf(high - 1) <= 0.025 < below.sf(high - 2)
    assert math.isfinite(result.rows[0]["q_se"])
