"""Fingerprints, `--code`, and what games of one's own may do."""

import functools
import operator
import os
import subprocess
import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, SEED, assert_within, cli, cli_json, refused, results_of, seeded

import cardsim_parallel as cp
from cardsim_parallel.usercode.fingerprint import fingerprint

SOURCE = """
import dataclasses, functools, operator, threading
import numpy as np
RATE, NAMES, TABLE, LOCK = 0.5, {"a", "b", "c"}, np.arange(4), threading.Lock()
scale = functools.partial(operator.mul, 1)

class Model:
    bias = 3
    def draw(self, rng):
        return rng.normal() + self.bias

@dataclasses.dataclass
class Options:
    sizes: list = dataclasses.field(default_factory=lambda: [11])

class Times:
    def __init__(self, factor, function):
        functools.update_wrapper(self, function)
        self.factor = factor

def make(power):
    return lambda x, shift=0: x**power + shift

helper, model = make(2), Model()
extras = Options, Times(12, helper), np.frompyfunc(lambda x: x + 13, 1, 1)

def trial(rng):
    'What it does.'
    with LOCK:
        x = np.mean(TABLE) * RATE + len(NAMES) + len(extras) + ("q" in {"p", "q", "r"})
    return scale(helper(x)) + model.draw(rng) + 7
"""


def fingerprint_of(*cells):
    namespace = {"__name__": "__main__"}
    for number, cell in enumerate(cells):
        exec(compile(cell, f"<cell {number}>", "exec"), namespace)
    return fingerprint(namespace["trial"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 7", "+ 8"),
        ("+ 7", "+ 7.0"),
        ("+ 7", "- 7"),
        ("0.5", "0.25"),
        ('"c"', '"d"'),
        ("arange(4)", "arange(1, 5)"),
        ("mul, 1", "mul, 100"),
        ("operator.mul", "operator.add"),
        ("make(2)", "make(3)"),
        ("shift=0", "shift=1"),
        ("bias = 3", "bias = 4"),
        ("rng.normal", "rng.random"),
        ("np.mean", "np.median"),
        ("[11]", "[9]"),
        ("Times(12", "Times(9"),
        ("x + 13", "x + 9"),
    ],
)
def test_a_change_that_can_matter_changes_the_fingerprint(old, new):
    assert fingerprint_of(SOURCE.replace(old, new)) != fingerprint_of(SOURCE)


def test_comments_other_code_and_notebook_cells_do_not():
    setup, function = SOURCE.split("def trial")
    assert {
        fingerprint_of("\n\n# moved\nunused = 1\n" + SOURCE.replace("What it does", "Other words")),
        fingerprint_of(setup, "def trial" + function),  # apart from its imports
    } == {fingerprint_of(SOURCE)}


@pytest.mark.slow
def test_a_script_goes_on_in_a_new_process_until_a_module_of_its_own_changes():
    def run(trials, hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "script.py", trials]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stderr

    Path("model.py").write_text(SOURCE)
    Path("script.py").write_text(
        "import sys, model, scipy.stats, cardsim_parallel as cp\n"
        "noise, cache = scipy.stats.norm(0, 2), {}\n"
        "def trial(rng):\n"
        "    return model.trial(rng) + noise.rvs(random_state=rng) + cache.setdefault(1, 1)\n"
        "cp.study(trial, trials=int(sys.argv[1]), seed=1, workers=1, out='out')"
    )
    for notice in (run("10", "1"), run("20", "2")):
        assert notice.startswith("The function changes `cache`")
        assert len(notice.splitlines()) == 1
    Path("model.py").write_text(SOURCE.replace("0.5", "0.6"))
    assert "the function has changed" in run("30", "3")
    assert cp.load("out").rows[0]["trials"] == 20


def test_a_cache_that_the_study_itself_filled_is_no_change():
    cache = {}
    for trials in (5, 10):
        cp.study(lambda rng: cache.setdefault(1, 2), trials=trials, seed=1, workers=1, out="out")
    assert cp.load("out").rows[0]["trials"] == 10


@dataclass
class Scaled:
    scale: object
    name = "scaled"

    def play(self, shoes):
        return cp.Batch({"x": self.scale(shoes.deal(1, 1)[:, 0].astype(int))})

    def summarize(self, tally):
        return cp.Summary({"x": tally.mean("x")}, tally.mean("x"))


def test_an_own_games_code_is_fingerprinted():
    def game(factor):
        return Scaled(functools.partial(operator.mul, factor))

    config = {"run": {"shoes": 20, "seed": SEED, "workers": 1}, "output": {"report": False}}
    cp.run(config, game=game(1), out="out")
    assert cp.resume("out", shoes=30, game=game(1), workers=1).summary["complete"]
    with pytest.raises(cp.InputError, match="the game has changed"):
        cp.resume("out", shoes=40, game=game(100))
    with pytest.raises(cp.InputError, match="another run"):
        cp.run(config, shoes=30, game=game(100), out="out")
    assert cp.resume("out", shoes=40, game=game(100), workers=1, accept_changed_code=True)


STUDY = """
from pathlib import Path
Path("loaded").touch()

def trial(rng, n, effect):
    return {"mean": rng.normal(effect, 1, n).mean(), "whole": type(effect) is int}

if __name__ == "__main__":
    raise SystemExit("not this part")
"""
CONFIG = "[run]\ntrials = 60\nseed = 1\n[study]\nfunction = 'trial'\n"
CONFIG += "grid = { n = [10, 30], effect = [0, 2.0] }\nkeep = true\n"


def test_a_study_from_the_shell():
    Path("mine.py").write_text(STUDY)
    Path("power.toml").write_text(CONFIG)
    code = ("--code", "mine.py")
    assert "--code FILE.py" in refused("run", "power.toml")
    rows = cli_json("run", "power.toml", *code, "--workers", 2, "--out", "out")["rows"]
    assert [row["whole"] for row in rows] == [1, 0, 1, 0]
    Path("loaded").unlink()
    for command in (["resume", "out"], ["verify", "out"], ["show", "out", "--trial", 1]):
        assert "--code FILE.py" in refused(*command)
    cli("report", "out")
    assert not Path("loaded").exists()

    cli("resume", "out", "--trials", 100, *code)
    assert "400 trials" in cli("verify", "out", *code).stdout
    cli("run", "power.toml", "--trials", 100, *code, "--out", "fresh")
    assert results_of("out") == results_of("fresh")
    shown = cli_json("show", "out", "--trial", 7, *code)["rows"]
    assert shown[3]["mean"] == cp.load("out").values(3)["mean"][6]
    swept = cli_json("sweep", "power.toml", "--vary", "study.grid.n=30", "--compare", *code)
    assert swept["rows"][1]["mean_diff"] == pytest.approx(2)

    for name, cause in (
        ("values-*", "values-"),
        ("study.csv", "study.csv"),
        ("summary.json", "rows"),
    ):
        path = next(Path("out").glob(name))
        sound = path.read_bytes()
        path.write_bytes(sound.replace(b"100", b"101")[:-1] + b"\n" if "." in name else sound[::-1])
        assert cause in cli("verify", "out", *code, code=1).stderr
        path.write_bytes(sound)
    Path("mine.py").write_text(STUDY.replace("1, n", "2, n"))
    assert "--accept-changed-code" in refused("resume", "out", "--trials", 200, *code)
    cli("resume", "out", "--trials", 200, "--accept-changed-code", *code)
    assert "two versions" in refused("verify", "out", *code)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def trail(rng): pass", "no function 'trial'; did you mean trail?"),
        ("x = 1\n1 / 0", "mine.py: line 2 raised ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("import cardsim_parallel as cp\ncp.study(print, trials=1)", "under `if __name__"),
    ],
)
def test_a_bad_code_file(source, cause):
    Path("mine.py").write_text(source)
    Path("power.toml").write_text(CONFIG)
    assert cause in refused("run", "power.toml", "--code", "mine.py")
    assert not Path("results").exists()


def test_an_own_game_from_the_shell():
    Path("war.toml").write_text("run = { shoes = 500, seed = 1 }\ngame.name = 'casino-war'")
    code = ("--code", ROOT / "examples" / "casino_war.py")
    assert "--code FILE.py" in refused("run", "war.toml")
    cli("run", "war.toml", *code, "--out", "out", "--workers", 2)
    assert cli_json("resume", "out", "--shoes", 900, *code, "--workers", 1)["trials"] == 900
    cli("verify", "out", *code)
    cli("report", "out", *code)
    assert set(cli_json("show", "out", "--shoe", 3, *code)["columns"]) == {"net", "war"}
    rows = cli_json("sweep", "war.toml", "--vary", "game.decks=1,8", "--compare", *code)["rows"]
    assert rows[1]["ev_diff"] == rows[1]["ev"] - rows[0]["ev"]
    cli("verify", "results/war_sweep", *code)


@pytest.mark.parametrize("workers", [1, 2])
def test_float_columns_other_randomness_and_differences(workers):
    class Noisy:
        name = "noisy"

        def play(self, shoes):
            rank = shoes.deal(1, 1)[:, 0] % 13
            noise = np.array([shoes.rng(row).normal() for row in range(len(shoes))])
            return cp.Batch({"rank": rank, "noisy": rank + 0.1 * noise + 1e9})

        def summarize(self, tally):
            gap = tally.difference("noisy", "rank")
            return cp.Summary({"gap": gap, "ratio": tally.ratio("rank", "noisy")}, gap)

    config = {"run": {"seed": SEED, "workers": workers}, "output": {"report": False}}
    cp.run(config, shoes=777, game=Noisy, out="out")
    summary = cp.resume("out", shoes=3000, game=Noisy, workers=1).summary
    columns = Noisy().play(seeded(3000)).columns
    gaps = columns["noisy"] - columns["rank"] - 1e9
    assert summary["gap"]["se"] == pytest.approx(gaps.std(ddof=1) / 3000**0.5, rel=1e-6)
    assert summary["ratio"]["value"] == float(
        int(columns["rank"].sum()) / sum(map(Fraction, columns["noisy"]))
    )
    assert_within(gaps.std(), 0.1, 0.1 / 6000**0.5)
    assert_within(np.corrcoef(gaps, columns["rank"])[0, 1], 0, 3000**-0.5)


def test_scaling_an_estimate_scales_all_of_it():
    estimate = cp.Estimate(2.0, 0.5, exact=3.0, bounds=(1.0, 4.0))
    assert (
        -2 * estimate == estimate / -0.5 == cp.Estimate(-4.0, 1.0, exact=-6.0, bounds=(-8.0, -2.0))
    )
