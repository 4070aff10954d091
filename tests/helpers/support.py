"""Helpers shared by the tests."""

import functools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from click.testing import CliRunner

import cardsim_parallel as cp
from cardsim_parallel.casino.cards.shoes import FileShoes, ShoeSource
from cardsim_parallel.casino.cards.text import parse_cards
from cardsim_parallel.cli import cli as commands
from cardsim_parallel.registry import load_plan

ROOT = Path(__file__).parents[2]
HELPERS = ROOT / "tests" / "helpers"
CONFIGS, DATA = ROOT / "configs", ROOT / "tests" / "data"
MAIN = CONFIGS / "baccarat_8deck.toml"
COMMAND = [sys.executable, "-m", "cardsim_parallel"]
SEED = 1  # every statistical test uses this seed and this bound; neither was tuned
SIGMAS = 4


def slow(*values):
    """One case of a parametrized test, for `make test-all` alone."""
    return pytest.param(*values, marks=pytest.mark.slow)


def cli(*args, code=0):
    """Run a command in this process."""
    result = CliRunner().invoke(commands, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def cli_json(*args):
    return json.loads(cli(*args, "--json").stdout)


def refused(*args):
    return cli(*args, code=2).stderr


def spawn(*args, command=COMMAND, **options):
    """Start a command in a process group of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, *map(str, args)], start_new_session=True, **pipes | options)


def script(source, **environment):
    """Run a user's script in a process of its own. It has `np` and `cp`."""
    Path("script.py").write_text(f"import numpy as np\nimport cardsim_parallel as cp\n{source}")
    command = [sys.executable, "script.py"]
    ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert ended.returncode == 0, ended.stderr
    return ended


def wait_for(condition, seconds=300):
    """Give the condition's value, once that is true. On a busy machine it waits longer."""
    for _ in range(100 * seconds):
        value = condition()
        if value:
            return value
        time.sleep(0.01 * max(1, os.getloadavg()[0] / os.cpu_count()))
    raise AssertionError("timed out")


def tables(name="baccarat", shoes=100, trips=None, output=None, **game):
    config = {"run": {"shoes": shoes, "seed": SEED}, "game": {"name": name, **game}}
    config["output"] = {"report": False} | (output or {})
    return config | ({"trips": trips} if trips else {})


def write_config(config, name="test.toml"):
    Path(name).write_text(tomli_w.dumps(config), encoding="utf-8")
    return name


def game_of(name="baccarat", **settings):
    return load_plan(tables(name, **settings)).simulation.game


def arranged(*lines):
    """Shoes of cards written out, such as "As Td 9"."""
    given = FileShoes.of({i: parse_cards(line, "values") for i, line in enumerate(lines, start=1)})
    return ShoeSource(SEED, given).shoes(range(len(lines)))


def seeded(count, seed=SEED):
    return ShoeSource(seed).shoes(range(count))


def results_of(folder):
    """The files that must repeat exactly."""
    paths = [Path(folder, name) for name in ("summary.json", "score.txt")]
    return {path.name: path.read_bytes() for path in paths if path.exists()}


def assert_within(value, expected, *errors):
    """`errors`: the standard errors of the two figures."""
    assert abs(value - expected) <= SIGMAS * np.hypot.reduce([0, *errors]), (
        value,
        expected,
        errors,
    )


def assert_uniform(counts, freedom, scale=1.0):
    """Pearson's chi-square, in standard errors from its mean."""
    expected = np.mean(counts)
    statistic = scale * ((counts - expected) ** 2 / expected).sum()
    assert_within(statistic, freedom, np.sqrt(2 * freedom))


# The command, with checkpoints so often that a short run has many.
HASTY_SETUP = "from cardsim_parallel.storage import pacing; pacing.CHECKPOINT_SECONDS = 0.1"
HASTY = [sys.executable, "-c", f"{HASTY_SETUP}; from cardsim_parallel.cli import main; main()"]

# A few seconds' play, slowed by counts so that its score stays small.
LONG = tables(shoes=250_000, streaks=True, counts=[{"name": "panda8"}])
LONG["game"]["counts"] += [
    {"name": f"{n}", "bet": "tie", "trigger": n, "tags": {"7": 1}} for n in range(19)
]


@functools.cache
def undisturbed():
    with tempfile.TemporaryDirectory() as folder:
        cp.run(LONG, out=folder, workers=1)
        return results_of(folder)


LONG_JOB = [sys.executable, HELPERS / "long_job.py"]


def long_job_output(kind, folder, **environment):
    """What it prints, and the files that must repeat exactly."""
    printed = subprocess.check_output([*LONG_JOB, kind, folder], env=os.environ | environment)
    paths = [
        x for pattern in ("summary.json", "*.csv", "*.bin") for x in Path(folder).glob(pattern)
    ]
    return printed, {path.name: path.read_bytes() for path in paths}


@functools.cache
def undisturbed_job(kind):
    with tempfile.TemporaryDirectory() as folder:
        return long_job_output(kind, Path(folder, "out"), QUICK="1")


def calls_made():
    return Path("out.calls").stat().st_size if Path("out.calls").exists() else 0


def checkpointed(folder):
    path = Path(folder, "checkpoint.json")
    return path.exists() and json.loads(path.read_text())["state"]["tally"]["trials"]


# Errors that 1.2.0 raises to a floor where few bets give them, and intervals of few events.
RAISED_ERRORS = re.compile(r"\.(by_count|bets|counts)\..*\.(\w+_)?se$|\.(mean_net\w*|edge)_se$")
EXACT_INTERVALS = re.compile(r"\.ruin_interval\[")


def assert_holds(pinned, found, where=""):
    """A later release may add keys, and another machine may round a logarithm otherwise."""
    if isinstance(pinned, dict):
        assert pinned.keys() <= found.keys(), where
        for key, item in pinned.items():
            assert_holds(item, found[key], f"{where}.{key}")
    elif isinstance(pinned, list):
        assert len(found) == len(pinned), where
        for i, item in enumerate(pinned):
            assert_holds(item, found[i], f"{where}[{i}]")
    elif isinstance(pinned, float) and RAISED_ERRORS.search(where):
        assert found >= pinned * (1 - 1e-12), where
    elif isinstance(pinned, float) and EXACT_INTERVALS.search(where):
        assert found == pytest.approx(pinned, abs=0.01), where
    elif isinstance(pinned, float):
        assert found == pytest.approx(pinned, rel=1e-12, abs=0), where
    else:
        assert found == pinned, where


def without_warned(data):
    """Give a new study's rows as those of an older folder are, which counted no warnings."""
    if type(data) in (list, tuple):
        return type(data)(map(without_warned, data))
    if type(data) is dict:
        return {key: without_warned(value) for key, value in data.items() if key != "warned"}
    return data
