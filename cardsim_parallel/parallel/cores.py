"""How many cores this process has been granted."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

OWN_GROUPS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")
# The variables that hold a grant of PBS, LSF and SGE, after one that shows that this is its job.
GRANTS = {
    "PBS_JOBID": ("NCPUS", "PBS_NUM_PPN"),
    "LSB_JOBID": ("LSB_DJOB_NUMPROC",),
    "JOB_ID": ("NSLOTS",),
}


def granted_cores() -> int:
    """Give the least of what the machine, a container, a control group and a scheduler allow."""
    from joblib import cpu_count  # which heeds CPU binding, and a container's own quota

    limits: list[int] = [cpu_count()]
    limits += _control_group_quotas()
    limits += _slurm_grant()
    limits += _other_grants()
    return max(1, min(limits))


def _slurm_grant() -> list[int]:
    """List SLURM's grant, if there is one. It may grant cores without binding the job to them."""
    for_each_task = _number("SLURM_CPUS_PER_TASK")
    if for_each_task:
        return [for_each_task]
    on_node = _number("SLURM_CPUS_ON_NODE")
    if on_node:
        # A batch script has them all. The tasks of `srun` share them.
        tasks = _number("SLURM_STEP_NUM_TASKS") or 1
        nodes = _number("SLURM_STEP_NUM_NODES") or 1
        tasks_on_node = math.ceil(tasks / nodes)
        return [on_node // tasks_on_node]
    return []


def _other_grants() -> list[int]:
    """List the grant of each other scheduler whose job this is, from the first variable set."""
    grants = []
    for job_variable, variables in GRANTS.items():
        if job_variable not in os.environ:
            continue
        for variable in variables:
            cores = _number(variable)
            if cores:
                grants.append(cores)
                break
    return grants


def _control_group_quotas() -> Iterator[int]:
    """Yield the quotas of its group and of those above it, as systemd and Apptainer set them."""
    lines = []
    with contextlib.suppress(OSError):
        lines = OWN_GROUPS.read_text(errors="replace").splitlines()
    for line in lines:
        _, _, after_number = line.partition(":")  # a line is "number:controllers:path"
        controllers, _, path = after_number.partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = PurePosixPath(path.lstrip("/"))
        for each in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # it has no quota
                quota, period = _quota_and_period(controllers, each)
                if quota > 0:
                    yield math.ceil(quota / period)


def _quota_and_period(controllers: str, group: PurePosixPath) -> list[int]:
    """Read them in version 1 of control groups, or in version 2, which names no controllers."""
    if not controllers:
        text = (CONTROL_GROUPS / group / "cpu.max").read_text()
        return [int(word) for word in text.split()]
    folder = CONTROL_GROUPS / "cpu" / group
    if not folder.exists():
        folder = CONTROL_GROUPS / controllers / group
    quota = int((folder / "cpu.cfs_quota_us").read_text())
    period = int((folder / "cpu.cfs_period_us").read_text())
    return [quota, period]


def _number(variable: str) -> int:
    """Read a whole number from an environment variable; or give 0, if it holds none."""
    text = os.environ.get(variable, "")
    if text.isdecimal():
        return int(text)
    return 0
