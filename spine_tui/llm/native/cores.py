"""How many threads native work may use."""

import math
import os
from pathlib import Path

import psutil

_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """llama.cpp's threads spin while they wait, so more threads than cores is very slow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # A second thread on one physical core only competes for its arithmetic.
    cores = min(cores or 1, max(2, psutil.cpu_count(logical=False) or cores or 1))
    if _CONTAINER_QUOTA.is_file():
        quota, period = _CONTAINER_QUOTA.read_text().split()
        if quota != "max":
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores
