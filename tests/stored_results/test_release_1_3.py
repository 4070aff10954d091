"""What 1.3.0 stored in a new form. If one of these fails, the code is wrong, not the folder."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import release_1_3_cases as cases
from support import DATA, assert_holds, cli

import cardsim_parallel as cp

STORED = DATA / "release-1.3"
# A fingerprint of code holds for one minor version of Python.
GOING_ON = {"out": "old", "accept_changed_code": sys.version_info[:2] != (3, 11)}
pytestmark = [pytest.mark.usefixtures("no_drawing"), pytest.mark.filterwarnings("once:a poor fit")]


def stored(name):
    shutil.copytree(STORED / name, "old")
    return json.loads(Path("old/summary.json").read_text())


@pytest.mark.parametrize("name", cases.RUNS)
def test_a_stored_run_opens_verifies_and_is_drawn_again(name):
    assert stored(name) == cp.load("old").summary
    cli("verify", "old")
    cli("report", "old")


@pytest.mark.parametrize("case", cases.LENGTHS, ids=lambda case: case.__name__)
def test_a_stored_study_or_analysis_opens_and_goes_on(case):
    assert stored(case.__name__) == cp.load("old").summary
    longer = 2 * cases.LENGTHS[case]
    assert_holds(case(longer, **GOING_ON).summary["rows"], case(longer).summary["rows"])


def test_a_stored_study_knows_which_trials_failed_and_warned():
    stored("study")
    result = cp.load("old")
    draws = cp.parfor(lambda i, rng: cases.uniform(rng), cases.TRIALS, **cases.OPTIONS)
    errors = result.trials(0)["error"]
    assert [bool(error) for error in errors] == [x < 0.1 for x in draws]
    assert result.rows[0]["warned"] == sum(x > 0.8 for x in draws) > 0


def test_a_stored_loop_with_early_results_goes_on():
    shutil.copytree(STORED / "loop", "old")
    assert cases.loop(**GOING_ON) == cases.loop()
