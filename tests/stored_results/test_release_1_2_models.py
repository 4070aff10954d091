"""Folders of 1.2.0 with an installed package or a network open, and go on where they were right."""

import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import DATA, HELPERS, without_warned

import cardsim_parallel as cp

STORED = DATA / "release-1.2-models"
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
of_this_python = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="a fingerprint holds for one minor version of Python"
)


def play(case, folder):
    """Play 250 trials, where 200 are stored."""
    shutil.rmtree("site-packages", ignore_errors=True)
    command = [sys.executable, HELPERS / "release_1_2_model_cases.py", case, folder, "250", "1"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "name", ["installed-right", "installed-wrong", "network-right", "network-wrong"]
)
def test_it_opens(name):
    assert cp.load(STORED / name).summary == json.loads(
        (STORED / name / "summary.json").read_text()
    )


@of_this_python
@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("installed-right", "installed"),
        ("installed-loop", "installed-loop"),
        pytest.param("network-right", "network-copied", marks=needs_torch),
    ],
)
def test_right_results_go_on_with_the_same_draws(name, case):
    shutil.copytree(STORED / name, "old")
    longer, whole = play(case, "old"), play(case, "new")
    assert longer.returncode == 0, longer.stderr
    assert json.loads(longer.stdout) == without_warned(json.loads(whole.stdout))
    if case != "installed-loop":
        assert json.loads(Path("old/run.json").read_text())["timings"][-1]["trials"] == 50


@of_this_python
@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("installed-wrong", "installed"),
        pytest.param("network-wrong", "network-trained", marks=needs_torch),
    ],
)
def test_wrong_results_do_not_go_on(name, case):
    shutil.copytree(STORED / name, "old")
    assert "no longer gives the results that are stored" in play(case, "old").stderr
    assert Path("old/grid.json").read_bytes() == (STORED / name / "grid.json").read_bytes()
