"""How many cores this process has been granted."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

OWN_GROUPS, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def granted_cores() -> int:
    """Give the least of what the machine, a container, a control group and SLURM allow."""
    from joblib import cpu_count  # which heeds CPU binding, and a container's own quota

    return max(1, min([cpu_count(), *_control_group_quotas(), *_slurm_grant()]))


def _slurm_grant() -> list[int]:
    """SLURM may grant cores without binding the job to them."""
    if for_each_task := _number("SLURM_CPUS_PER_TASK"):
        return [for_each_task]
    if on_node := _number("SLURM_CPUS_ON_NODE"):
        # A batch script has them all. The tasks of `srun` share them.
        tasks, nodes = _number("SLURM_STEP_NUM_TASKS") or 1, _number("SLURM_STEP_NUM_NODES") or 1
        return [on_node // math.ceil(tasks / nodes)]
    return []


def _control_group_quotas() -> Iterator[int]:
    """Yield the quotas of its group and of those above it, as systemd and Apptainer set them."""
    lines = []
    with contextlib.suppress(OSError):
        lines = OWN_GROUPS.read_text(errors="replace").splitlines()
    for group in (PurePosixPath(line[4:]) for line in lines if line.startswith("0::/")):
        for each in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # it has no quota
                quota, period = map(int, (CONTROL_GROUPS / each / "cpu.max").read_text().split())
                yield math.ceil(quota / period)


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0
