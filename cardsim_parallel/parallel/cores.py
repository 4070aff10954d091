"""How many cores this process has been granted."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

OWN_GROUPS, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The variables that hold a grant of PBS, LSF and SGE, after one that shows that this is its job.
GRANTS = {
    "PBS_JOBID": ("NCPUS", "PBS_NUM_PPN"),
    "LSB_JOBID": ("LSB_DJOB_NUMPROC",),
    "JOB_ID": ("NSLOTS",),
}


def granted_cores() -> int:
    """Give the least of what the machine, a container, a control group and a scheduler allow."""
    from joblib import cpu_count  # which heeds CPU binding, and a container's own quota

    return max(1, min([cpu_count(), *_control_group_quotas(), *_slurm_grant(), *_other_grants()]))


def _slurm_grant() -> list[int]:
    """SLURM may grant cores without binding the job to them."""
    if for_each_task := _number("SLURM_CPUS_PER_TASK"):
        return [for_each_task]
    if on_node := _number("SLURM_CPUS_ON_NODE"):
        # A batch script has them all. The tasks of `srun` share them.
        tasks, nodes = _number("SLURM_STEP_NUM_TASKS") or 1, _number("SLURM_STEP_NUM_NODES") or 1
        return [on_node // math.ceil(tasks / nodes)]
    return []


def _other_grants() -> list[int]:
    grants = []
    for job_variable, variables in GRANTS.items():
        if job_variable in os.environ:
            grants += list(filter(None, map(_number, variables)))[:1]
    return grants


def _control_group_quotas() -> Iterator[int]:
    """Yield the quotas of its group and of those above it, as systemd and Apptainer set them."""
    lines = []
    with contextlib.suppress(OSError):
        lines = OWN_GROUPS.read_text(errors="replace").splitlines()
    for line in lines:
        controllers, _, path = line.partition(":")[2].partition(":")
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
        return list(map(int, (CONTROL_GROUPS / group / "cpu.max").read_text().split()))
    folder = CONTROL_GROUPS / "cpu" / group
    if not folder.exists():
        folder = CONTROL_GROUPS / controllers / group
    return [int((folder / f"cpu.cfs_{name}_us").read_text()) for name in ("quota", "period")]


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0
