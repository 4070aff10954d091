"""By default, workers respect what has been granted."""

import json
import os
from pathlib import Path

import pytest
from support import tables

import cardsim_parallel as cp
from cardsim_parallel.parallel import cores


@pytest.fixture(autouse=True)
def large_machine(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setattr(cores, "OWN_GROUPS", Path("cgroup"))
    monkeypatch.setattr(cores, "CONTROL_GROUPS", Path("groups"))
    for name in [name for name in os.environ if name.startswith("SLURM")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 64),
        ({"CPUS_PER_TASK": "1", "CPUS_ON_NODE": "64"}, 1),
        ({"CPUS_ON_NODE": "8"}, 8),
        ({"CPUS_ON_NODE": "8", "STEP_NUM_TASKS": "8", "STEP_NUM_NODES": "2"}, 2),
        ({"CPUS_PER_TASK": "128"}, 64),
        ({"CPUS_PER_TASK": ""}, 64),
    ],
)
def test_slurm(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert cores.granted_cores() == expected


def test_the_quota_of_a_group_above_its_own():
    Path("cgroup").write_text("0::/jobs/one\n")
    Path("groups/jobs/one").mkdir(parents=True)
    Path("groups/jobs/one/cpu.max").write_text("max 100000\n")
    Path("groups/jobs/cpu.max").write_text("250000 100000\n")
    assert cores.granted_cores() == 3


def test_a_run_uses_the_grant(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    cp.run(tables(), workers=-1, out="out")
    assert json.loads(Path("out/run.json").read_text())["workers"] == 1
