"""Nothing is removed or cut short until what replaces it is whole, and the call is valid."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import COMMAND, SEED, cli, refused, slow, spawn, tables, wait_for, write_config

import cardsim_parallel as cp
from cardsim_parallel.storage import pacing

QUICK = {"seed": SEED, "workers": 1}
HI_LO = tables("blackjack", shoes=300, decks=1, count="hi-lo", ramp={"2": 4})
SMALL_BACCARAT = tables(shoes=50, decks=1, output={"report": True})


def contents(folder="."):
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    # run.json lists a file before it is written, and keeps timings.
    return {str(x): x.read_bytes() for x in paths if x.name not in ("run.json", ".cardsim.lock")}


def on_a_full_disk(line, size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return subprocess.run(
        [*COMMAND, *line.split()], preexec_fn=limit, capture_output=True, text=True
    )


# What writes some files, and what would then replace them.
WRITERS = {
    "run": ("run b.toml --out out", "run b.toml --out out --seed 2 --force"),
    "the same run": ("run b.toml", "run b.toml"),
    "resume": ("run b.toml --out out", "resume out --shoes 5000"),
    "report": ("run b.toml --out out", "report out"),
    "sweep": (
        "sweep b.toml --vary game.decks=1,2 --out out",
        "sweep b.toml --vary game.decks=2,3 --out out --force",
    ),
    "protect": (
        "protect b.toml --bet tie --shoes 20 --out out",
        "protect b.toml --bet tie --shoes 30 --out out --force",
    ),
    "indices": ("indices j.toml --top 18 --out i.csv", "indices j.toml --out i.csv --force"),
    "chart": ("chart j.toml --out c.csv", "chart j.toml --out c.csv --force"),
    "ramp": (
        "run j.toml --out out; ramp out --bankroll 900 --min 1 --spread 4 --out r.html",
        "ramp out --bankroll 900 --min 1 --spread 8 --out r.html --force",
    ),
    "export": (
        "run b.toml --out out; export out --shoes 1-9 --out e.csv",
        "export out --shoes 1-50 --out e.csv --force",
    ),
    "show": (
        "run b.toml --out out; show out --shoe 1 --picture p.png",
        "show out --shoe 2 --picture p.png --force",
    ),
    "analyze": ("analyze BPPBTB --picture p.png", "analyze BPPBTBB --picture p.png --force"),
}


@pytest.mark.parametrize("size", [200, slow(1500)])
@pytest.mark.parametrize("name", [slow(x) if x == "indices" else x for x in WRITERS])
def test_a_full_disk_costs_no_earlier_file(name, size):
    write_config(SMALL_BACCARAT, "b.toml"), write_config(HI_LO, "j.toml")
    first, second = WRITERS[name]
    for line in first.split("; "):
        cli(*line.split())
    before = contents()
    done = on_a_full_disk(second, size)
    assert "Traceback" not in done.stderr
    if done.returncode == 0:  # what it had to write was small enough
        assert size > 200
    elif name == "resume":
        assert cp.load("out").summary["trials"] >= 50
        cli("verify", "out")
    else:
        assert done.returncode == 1 and "too large" in done.stderr
        assert contents() == before


def test_checkpoints_do_not_grow_rarer_as_the_wait_makes_them_dearer(monkeypatch):
    clock, saves = [0.0], [0.0]
    monkeypatch.setattr(pacing, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def snapshot():
        clock[0] += 0.15 * (clock[0] - saves[-1])  # it pickles all that is new
        saves.append(clock[0])
        return lambda: None

    pacer = pacing.Pacer(only_new_results=True)
    while clock[0] < 60:
        clock[0] += 0.25
        pacer.note(snapshot)
        pacer.save_if_due()
        time.sleep(0.001)
    pacer.finish()
    assert max(later - earlier for earlier, later in zip(saves, saves[1:] + clock, strict=True)) < 4


def test_results_are_saved_while_a_long_iteration_follows_them():
    def body(i, rng):
        if i == 3:
            wait_for(lambda: json.loads(Path("out/parfor.json").read_text())["state"]["done"], 20)
        return i

    assert cp.parfor(body, 4, seed=SEED, workers=2, out="out") == [0, 1, 2, 3]


def test_an_interrupted_protect_leaves_the_earlier_report():
    line = ["protect", write_config(SMALL_BACCARAT), "--bet", "tie", "--out", "out"]
    cli(*line, "--shoes", 20)
    before = contents("out")
    process = spawn(*line, "--shoes", 10**7, "--force", "--workers", 1)
    time.sleep(2)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert contents("out") == before


@pytest.mark.parametrize(
    ("trial", "options", "error"),
    [
        (lambda rng: {"x": rng.random()}, {"precision": {"xx": 0.1}}, cp.InputError),
        (lambda rng: {"trials": 1}, {}, cp.InputError),
        (lambda rng, size: rng.random(), {"batch": 5}, cp.InputError),
        (lambda rng: rng.misspelt(), {}, cp.IterationError),
        (lambda rng: rng.random(), {"cluster": "not an address"}, cp.InputError),
    ],
)
def test_force_replaces_nothing_for_a_call_that_cannot_work(trial, options, error):
    cp.study(lambda rng: {"x": rng.random()}, trials=50, out="out", **QUICK)
    before = contents("out")
    with pytest.raises(error):
        cp.study(trial, trials=50, out="out", force=True, **options, **QUICK)
    assert contents("out") == before


def test_force_replaces_no_loop_for_a_body_that_fails_at_once():
    cp.parfor(lambda i, rng: i, 5, out="out", **QUICK)
    before = contents("out")
    with pytest.raises(cp.IterationError):
        cp.parfor(lambda i, rng: rng.misspelt(), 5, out="out", force=True, **QUICK)
    assert contents("out") == before


@pytest.mark.parametrize("reduce", [None, max])
def test_a_loop_that_has_lost_its_checkpoint_is_not_replaced(reduce):
    cp.parfor(lambda i, rng: i, 5, out="out", reduce=reduce, **QUICK)
    Path("out/parfor.json").unlink()
    before = contents("out")
    with pytest.raises(cp.InputError, match=r"has lost its parfor\.json"):
        cp.parfor(lambda i, rng: i, 5, out="out", reduce=reduce, **QUICK)
    assert contents("out") == before


def test_a_sweep_keeps_a_point_whose_config_was_edited():
    line = ["sweep", write_config(tables()), "--vary", "game.decks=1,2"]
    cli(*line), cli(*line, "--out", "out")
    for folder in ("out", "results/test_sweep"):
        config = Path(folder, "point-2/config.toml")
        config.write_text(edited := config.read_text().replace("decks = 2", "decks = 4"))
    assert "point-2: config.toml: the settings have changed" in refused(*line, "--out", "out")
    cli(*line)
    for folder in ("out", "results/test_sweep.1"):
        assert Path(folder, "point-2/config.toml").read_text() == edited


def test_force_without_out_says_nothing():
    assert cli("run", write_config(tables()), "--force").stderr == ""
