"""What 1.2.0 stored in a new form. If one of these fails, the code is wrong, not the folder."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import release_1_2_cases as cases
from support import DATA, assert_holds, cli, without_warned

import cardsim_parallel as cp

STORED = DATA / "release-1.2"
pytestmark = pytest.mark.usefixtures("no_drawing")


def stored(name):
    shutil.copytree(STORED / name, "old")
    return json.loads(Path("old/summary.json").read_text())


@pytest.mark.parametrize("name", ["protection", *cases.RUNS])
def test_a_stored_run_opens_verifies_and_is_drawn_again(name):
    assert stored(name) == cp.load("old").summary
    cli("verify", "old")
    cli("report", "old")


def test_a_stored_study_with_formulas_opens_and_goes_on():
    assert stored("study") == cp.load("old").summary
    assert cp.load("old").rows[1]["weights"] == [1.0] * 400
    assert cp.load("old").values(0)["curve"].shape[1] == 2
    cli("report", "old")
    # A fingerprint of code holds for one minor version of Python.
    longer = cases.study(90, out="old", accept_changed_code=sys.version_info[:2] != (3, 11))
    assert longer.summary["rows"] == without_warned(cases.study(90).summary["rows"])
    assert json.loads(Path("old/run.json").read_text())["timings"][-1]["trials"] == 2 * 30


@pytest.mark.parametrize("case", cases.SHARDED, ids=lambda case: case.__name__)
def test_stored_shards_open_and_merge(case):
    shards = sorted(STORED.glob(f"{case.__name__}-shard-*"))
    assert [cp.load(shard).summary["shard"] for shard in shards] == ["1/2", "2/2"]
    merged, whole = cp.merge(shards, out="all"), case(cases.TRIALS, out="whole")
    assert_holds(merged.summary, whole.summary)
