"""Run a command, and watch the time, CPU and memory of all the processes that it starts."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

HAB_RAY = [sys.executable, "-c", "from hab_ray.cli import main; main()"]
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    # Proportional set size, which counts a page shared by several processes once.
    peak_gb: float


def watch(command: list[str], **options: object) -> Usage:
    start = time.perf_counter()
    root = psutil.Popen(command, **options)
    cpu: dict[psutil.Process, float] = {}
    peak = 0
    while root.poll() is None:
        memory = 0
        with suppress(psutil.Error):
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    cpu[process] = sum(process.cpu_times()[:2])
                    memory += process.memory_full_info().pss
        peak = max(peak, memory)
        with suppress(psutil.TimeoutExpired):
            root.wait(timeout=1)
    if root.returncode:
        raise subprocess.CalledProcessError(root.returncode, command)
    return Usage(time.perf_counter() - start, sum(cpu.values()), peak / 1e9)
