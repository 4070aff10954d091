"""However the work of a checkpoint is shared out, its bytes are those of plain `json.dumps`."""

import hashlib
import json
import threading
from pathlib import Path

import numpy as np
import pytest
from support import SEED, script, wait_for

import cardsim_parallel as cp
from cardsim_parallel.basics.background import Background
from cardsim_parallel.engine import execute, parts, runs, stores
from cardsim_parallel.engine.runs import Group
from cardsim_parallel.parallel.scheduler import Scheduler
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage import pacing, score
from cardsim_parallel.storage.prewritten import JsonWriter, Prewritten

pytestmark = pytest.mark.usefixtures("no_drawing")


def curves(rng, k):
    x = rng.normal(size=120).cumsum() * 10.0 ** rng.integers(-9, 20)
    return {"z": x, 'é"': x[0] + k, "A": x > 0, "w": rng.random()}


def grid_json(folder):
    return Path(folder, "grid.json").read_bytes()


def test_a_checkpoint_is_what_python_writes_of_its_tallies(monkeypatch):
    options = {"trials": 2500, "seed": SEED, "compare": True, "workers": 2}
    options["derive"] = {"q": "quantile(w, 0.9)", "t": "quantile(w, 0.5, w) / w", "r": "w * w"}
    cp.study(curves, {"k": [1, 0, 2]}, out="out", **options)
    whole = json.loads(grid_json("out"))
    assert grid_json("out") == json.dumps(whole).encode()
    with_sorted_keys = json.dumps(whole["state"], sort_keys=True).encode()
    assert whole["sha256"] == hashlib.sha256(with_sorted_keys).hexdigest()

    def plainly(tallies, threads):
        return [tally.to_data() for tally in tallies]

    monkeypatch.setattr(stores, "prewritten_data", plainly)
    cp.study(curves, {"k": [1, 0, 2]}, out="plain", **options)
    assert grid_json("plain") == grid_json("out")


def test_prewritten_values_keep_their_places_when_keys_are_sorted():
    data = {"b": Prewritten(b"[1]"), "a": ["x", Prewritten(b'{"d": 1, "c": 2}', b"SORTED")]}
    writer = JsonWriter(data)
    assert b"".join(writer.pieces()) == b'{"b": [1], "a": ["x", {"d": 1, "c": 2}]}'
    assert b"".join(writer.pieces(sort_keys=True)) == b'{"a": ["x", SORTED], "b": [1]}'
    with pytest.raises(TypeError, match="a set cannot"):
        JsonWriter({"a": {1}}).pieces()


@pytest.mark.parametrize("options", [{}, {"shard": (1, 2)}, {"shard": (2, 2)}])
def test_workers_give_the_digests_that_the_parent_would(options, monkeypatch):
    def counted(tally, real=runs.tally_digest):
        digested.append(tally.trials)
        return real(tally)

    monkeypatch.setattr(runs, "tally_digest", counted)
    counts = {}
    for workers in (1, 2):
        digested = []
        grid = {"k": range(12)}
        cp.study(curves, grid, trials=48, seed=SEED, workers=workers, out=f"w{workers}", **options)
        counts[workers] = len(digested)
    one, two = (json.loads(grid_json(folder))["state"]["runs"] for folder in ("w1", "w2"))
    assert list(two.items()) == list(one.items())
    assert counts[2] < counts[1]


def test_a_run_that_goes_on_gets_no_digest_of_only_its_new_trials():
    grid = {"k": range(6)}
    cp.study(curves, grid, trials=50, seed=SEED, workers=1, out="whole")
    cp.study(curves, grid, trials=11, seed=SEED, workers=2, out="out")
    cp.study(curves, grid, trials=50, seed=SEED, workers=2, out="out")
    assert grid_json("out") == grid_json("whole")


def test_totals_that_do_not_fit_are_left_for_the_parent_to_refuse():
    run = parts.SentRun(None, range(20), False, b"", None, 0, stops_from=1, first_milestone=1)
    totals = parts._RunningTotals([run], start=0)
    first = parts.Part(Tally(1, {"a": [1] * 300}))
    totals.add({0: first}, end=1)
    later = [parts.Part(Tally(trials, {"b": [1] * 300})) for trials in (9, 3)]
    totals.add({0: later[0]}, end=10)
    totals.add({0: later[1]}, end=13)
    assert first.digest
    assert [part.digest for part in later] == [None, None]


@pytest.mark.parametrize("batch", [None, 64])
def test_a_large_group_in_steps_stores_what_one_worker_does(batch):
    def one_by_one(rng, k):
        return rng.normal() + k

    def in_blocks(rng, size, k):
        return rng.normal(size=size) + k

    function = in_blocks if batch else one_by_one
    options = {"seed": SEED, "compare": True, "batch": batch}
    cp.study(function, {"k": range(26)}, trials=1280, workers=1, out="whole", **options)
    for trials in (128, 1280):
        cp.study(function, {"k": range(26)}, trials=trials, workers=2, out="out", **options)
    assert grid_json("out") == grid_json("whole")


def test_no_checkpoint_is_taken_while_only_the_last_results_are_read(monkeypatch):
    def remembered(scheduler, *args, real=Scheduler.__init__, **options):
        real(scheduler, *args, **options)
        schedulers.append(scheduler)

    def save_if_due(pacer):
        tasks_left.append(len(schedulers[-1]._running + schedulers[-1]._todo))

    schedulers = []
    tasks_left = []
    monkeypatch.setattr(Scheduler, "__init__", remembered)
    monkeypatch.setattr(pacing.Pacer, "save_if_due", save_if_due)
    cp.study(curves, {"k": range(4)}, trials=500, seed=SEED, workers=2, out="out")
    assert min(tasks_left) > 0


def test_the_last_results_of_a_long_play_are_saved_before_its_check(monkeypatch):
    def saved_trials():
        stored = json.loads(grid_json("out"))["state"]["runs"]
        return sum(run["tally"]["trials"] for run in stored.values())

    def check_results(state, check):
        wait_for(lambda: saved_trials() == 1, 20)
        checked.append(True)

    checked = []
    monkeypatch.setattr(pacing, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(execute, "LONG_PLAY_SECONDS", 0)
    monkeypatch.setattr(execute, "_check_results", check_results)
    cp.study(lambda rng: rng.normal(), trials=1, seed=SEED, workers=2, out="out")
    assert checked


def test_conditions_that_were_prepared_early_are_stored_in_their_order(monkeypatch):
    def last_first(store, real=stores.FolderStore.commit_last):
        store.stored.runs.clear()
        for run in reversed(store._state.condition_runs):
            store.prepare(Group([run]))
        real(store)

    cp.study(curves, {"k": range(3)}, trials=20, seed=SEED, workers=1, out="whole")
    monkeypatch.setattr(stores.FolderStore, "commit_last", last_first)
    cp.study(curves, {"k": range(3)}, trials=20, seed=SEED, workers=1, out="out")
    assert grid_json("out") == grid_json("whole")


def test_a_job_is_stored_by_a_thread_that_outlasts_the_main_one():
    source = """
import threading
from cardsim_parallel.storage import pacing

def play():
    threading.main_thread().join()
    cp.study(lambda rng: rng.normal(), trials=3000, seed=1, workers=1, out="out")

pacing.CHECKPOINT_SECONDS = 0
cp.study(lambda rng: rng.normal(), trials=3, seed=1, workers=1, out="first")
threading.Thread(target=play).start()
"""
    assert "Error" not in script(source).stderr
    assert cp.load("out").summary["trials"] == 3000


def test_background_calls_give_their_results_and_errors_and_leave_no_thread():
    before = set(threading.enumerate())
    background = Background(2)
    for _ in range(2):  # it can be used again after closing
        futures = [background.submit(lambda n=n: 6 // n) for n in (1, 0, 2, 3)]
        background.close()
        assert set(threading.enumerate()) <= before
        assert isinstance(futures.pop(1).exception(0), ZeroDivisionError)
        assert [future.result(0) for future in futures] == [6, 3, 2]


def test_workers_send_a_long_scores_lines_towards_the_disk_in_whole_windows(monkeypatch):
    spans = []
    start_saving = score.LinesFile._start_saving

    def noted(lines_file, span):
        spans.append(span)
        start_saving(lines_file, span)

    monkeypatch.setattr(score.LinesFile, "_start_saving", noted)
    monkeypatch.setattr(score, "WINDOW", 100)
    monkeypatch.setattr(score, "SHORT_FILE", 200)
    path = Path("score.txt")
    path.touch()
    lines = np.arange(700).astype(np.uint8).reshape(100, 7)
    for first, stop in [(0, 20), (20, 30), (50, 55), (30, 50), (55, 100)]:
        score.LinesFile.at(path).write(first, lines[first:stop])
    assert spans == [range(200, 300), range(300, 700)]
    assert path.read_bytes() == lines.tobytes()
