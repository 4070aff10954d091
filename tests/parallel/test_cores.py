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
    for name in [x for x in os.environ if x.startswith("SLURM") or x in cores.GRANTS]:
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


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"PBS_JOBID": "7.head", "NCPUS": "4"}, 4),
        ({"PBS_JOBID": "7.head", "PBS_NUM_PPN": "4"}, 4),
        ({"LSB_JOBID": "7", "LSB_DJOB_NUMPROC": "4"}, 4),
        ({"JOB_ID": "7", "NSLOTS": "4"}, 4),
        ({"NCPUS": "4", "NSLOTS": "4", "LSB_DJOB_NUMPROC": "4"}, 64),
    ],
)
def test_other_schedulers_count_only_inside_their_jobs(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert cores.granted_cores() == expected


def test_a_nested_quota_of_version_1():
    Path("cgroup").write_text("5:memory:/other\n3:cpu,cpuacct:/jobs/one\n")
    Path("groups/cpu,cpuacct/jobs/one").mkdir(parents=True)
    for group, quota in (("jobs/one", -1), ("jobs", 400_000)):
        Path(f"groups/cpu,cpuacct/{group}/cpu.cfs_quota_us").write_text(f"{quota}\n")
        Path(f"groups/cpu,cpuacct/{group}/cpu.cfs_period_us").write_text("100000\n")
    assert cores.granted_cores() == 4


def test_a_run_uses_the_grant(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    cp.run(tables(), workers=-1, out="out")
    assert json.loads(Path("out/run.json").read_text())["workers"] == 1
