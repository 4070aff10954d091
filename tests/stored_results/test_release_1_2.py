"""What 1.2.0 stored in a new form. If one of these fails, the code is wrong, not the folder."""

import json
import shutil
from pathlib import Path

from support import DATA, cli

import cardsim_parallel as cp


def stored(name):
    shutil.copytree(DATA / "release-1.2" / name, "old")
    return json.loads(Path("old/summary.json").read_text())


def test_a_protection_report_opens_verifies_and_is_drawn_again():
    assert stored("protection") == cp.load("old").summary
    cli("verify", "old")
    cli("report", "old")
