"""What 1.0.0 gave and stored. If one of these fails, the code is wrong, not the pin."""

import json
import re
import shutil
from pathlib import Path

import pytest
import release_cases as cases
from support import DATA, assert_holds, cli

import cardsim_parallel as cp

RELEASE = DATA / "release-1.0"
PINS = json.loads((RELEASE / "pins.json").read_text())


@pytest.mark.parametrize("name", PINS["runs"])
def test_figures_and_scores(name):
    assert_holds(PINS["runs"][name], cases.run_pins(name))


@pytest.mark.parametrize("name", PINS["commands"])
def test_what_commands_print(name):
    found = cases.command_pins(name)
    for line, text in found.items():
        if line.startswith("export"):  # which has gained columns at its end
            found[line] = re.sub(r"(?m)^((?:[^,]*,){6}[^,]*),.*", r"\1", text)
    assert_holds(PINS["commands"][name], found)


def test_a_sweeps_points_and_columns():
    found, pinned = cases.sweep_pins(), PINS["sweep"]
    assert found["json"]["complete"]
    for number, point in enumerate(pinned["json"]["points"], start=1):
        assert point["settings"].items() <= found["json"]["rows"][number - 1].items()
        assert_holds(point["summary"], cp.load(f"sweep/point-{number}").summary)
    renamed = {"Net units a hand": "ev", "Net units a hand se": "ev_se"}
    assert_holds(
        {renamed.get(x, x): cells for x, cells in pinned["columns"].items()}, found["columns"]
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_parfor(workers):
    assert cases.parfor_pins(workers) == PINS["parfor"]


def test_commands_flags_names_and_parameters():
    assert_holds(PINS["interface"], cases.interface_pins())


@pytest.mark.parametrize("name", cases.STORED)
def test_a_stored_run_loads_verifies_reports_and_extends(name):
    shutil.copytree(RELEASE / "folders" / name, "run")
    game = cases.own_game(name)
    assert cp.load("run").summary == json.loads(Path("run/summary.json").read_text())
    if game is None:
        cli("verify", "run")
        cli("report", "run")
        assert Path("run/report.html").is_file()
    cp.resume("run", trials=cases.CASES[name]["run"]["trials"], game=game, workers=1)
    assert_holds(PINS["runs"][name], cases.folder_pins("run"))


def test_the_points_of_a_stored_sweep_load_and_verify():
    shutil.copytree(RELEASE / "folders" / "sweep", "sweep")
    for number, point in enumerate(PINS["sweep"]["json"]["points"], start=1):
        assert cp.load(f"sweep/point-{number}").summary == point["summary"]
        cli("verify", f"sweep/point-{number}")
