"""What 1.1.0 stored. If one of these fails, the code is wrong, not the folder."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import release_1_1_cases as cases
import release_1_1_code_cases as code_cases
from support import DATA, SEED, assert_holds, cli, without_warned

import cardsim_parallel as cp

OPTIONS = {"seed": SEED, "workers": 1}


def stored(name):
    shutil.copytree(DATA / "release-1.1" / name, "old")
    summary = Path("old/summary.json")
    return json.loads(summary.read_text()) if summary.exists() else None


@pytest.mark.parametrize("case", cases.GROWING, ids=lambda case: case.__name__)
def test_a_stored_grid_or_loop_opens_and_goes_on(case):
    if summary := stored(case.__name__):
        assert cp.load("old").summary == summary
        cli("report", "old")
    # A fingerprint of code holds for one minor version of Python.
    changed = {"accept_changed_code": sys.version_info[:2] != (3, 11)}
    assert case(70, out="old", **OPTIONS, **changed) == without_warned(case(70, **OPTIONS))


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the fingerprints are of Python 3.11")
@pytest.mark.parametrize("case", code_cases.GROWING, ids=lambda case: case.__name__)
def test_stored_results_of_a_users_code_open_and_go_on(case):
    if summary := stored(case.__name__):
        assert cp.load("old").summary == summary
    assert without_warned(case(70, out="old", **OPTIONS)) == without_warned(case(70, **OPTIONS))


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the fingerprints are of Python 3.11")
def test_a_stored_or_of_true_and_false_is_counted_again(capsys):
    stored("parfor_count")
    assert code_cases.parfor_count(30, out="old", **OPTIONS) == 20
    assert "played again" in capsys.readouterr().err
    assert code_cases.parfor_count(33, out="old", **OPTIONS) == 22
    assert capsys.readouterr().err == ""


def test_a_stored_study_keeps_its_setting_for_global_generators():
    stored("study")
    changed = {"accept_changed_code": sys.version_info[:2] != (3, 11)}
    cases.study(40, out="old", **OPTIONS, **changed)
    with pytest.raises(cp.InputError, match="seed_globals=False"):
        cases.study(50, out="old", seed_globals=True, **OPTIONS, **changed)


def test_stored_grids_verify_and_keep_their_values():
    cli("verify", shutil.copytree(DATA / "release-1.1" / "sweep", "sweep"))
    stored("study")
    expected = cp.parfor(lambda i, rng: cases.trial(rng)["x"], cases.STORED_TRIALS, **OPTIONS)
    assert cp.load("old").values(0)["x"].tolist() == expected


@pytest.mark.parametrize("name", cases.RUNS)
def test_a_stored_run_with_the_new_settings_verifies_and_extends(name):
    assert stored(name) == cp.load("old").summary
    cli("verify", "old")
    whole = cp.run(cases.RUNS[name], trials=70, **OPTIONS)
    assert cp.resume("old", trials=70, workers=1).summary == whole.summary


def test_a_martingales_sure_profit_is_corrected_by_resume():
    assert stored("martingale")["systems"]["martingale"]["edge_se"] < 0.1
    assert "played again" in cli("resume", "old").stderr
    assert cp.load("old").rows[0]["systems.martingale.mean_net_low"] < 0


def test_a_stored_protection_report_opens_and_repeats():
    summary = stored("protection")
    assert cp.load("old").summary == summary
    today = cases.protection(out="old", **OPTIONS)
    for table in (today, *today["cuts"], *today["by_depth"]):
        assert table["counts"].pop()["name"] == "one rank"  # which 1.1.0 did not try
    for cut in (*summary["cuts"], *summary["by_depth"]):
        for way in (cut["perfect"], cut["count"], *cut["counts"]):  # these were from pay-offs
            del way["desirability_index"], way["desirability_index_se"]
    assert_holds(summary, today)
