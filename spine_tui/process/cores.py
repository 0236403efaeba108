"""How many threads native work may use."""

import math
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_DEVICES = Path("/sys/devices")
_SYSCTL = Path("/usr/sbin/sysctl")  # a folder that is often not on PATH


def usable_cores() -> int:
    """llama.cpp's threads spin while they wait, so more threads than cores is very slow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # A second thread on one physical core only competes for its arithmetic.
    cores = min(cores or 1, max(2, psutil.cpu_count(logical=False) or cores or 1))
    # Every step waits for its slowest thread, so an efficiency core holds the others back.
    cores = min(cores, _performance_cores() or cores)
    if _CONTAINER_QUOTA.is_file():
        quota, period = _CONTAINER_QUOTA.read_text().split()
        if quota != "max":
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores


def _performance_cores() -> int:
    """0 where all cores are alike."""
    with suppress(OSError, ValueError):
        if sys.platform == "darwin":
            command = [str(_SYSCTL), "-n", "hw.perflevel0.physicalcpu"]
            return int(subprocess.run(command, capture_output=True, text=True).stdout)
        # Intel's hybrid processors; the threads of one core have the same siblings.
        threads = _numbers((_DEVICES / "cpu_core/cpus").read_text())
        siblings = (_DEVICES / f"system/cpu/cpu{n}/topology/thread_siblings_list" for n in threads)
        return len({file.read_text() for file in siblings})
    return 0


def _numbers(cpu_list: str) -> list[int]:
    """From the kernel's form, such as `0-7,16`."""
    spans = ([*map(int, span.split("-"))] for span in cpu_list.split(","))
    return [number for span in spans for number in range(span[0], span[-1] + 1)]
