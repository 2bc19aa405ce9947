"""A Ray for one command: on loopback, calling no other address, and leaving nothing behind.

`ray.init` has no option for much of that, so this reaches into Ray. pyproject.toml therefore holds
Ray to one minor version, and tests/test_cluster.py traces every address that is called.
"""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._common.utils import get_default_system_temp_dir
from ray._private import ray_constants, services
from ray._private.node import Node
from ray._private.utils import get_num_cpus
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from hab_ray.cluster.driver import environment, init_ray, signals_as_exits
from hab_ray.config import Settings

# Ray puts sockets below its folder, and a socket's path has at most 103 bytes on macOS.
LONGEST_TEMPORARY_ROOT = 10
# A killed driver cannot tidy up: Ray's agents would outlive it by a minute, its folder for good.
SWEEPER = """
import contextlib, shutil, sys, psutil
processes = [psutil.Process(int(pid)) for pid in sys.argv[2:] if psutil.pid_exists(int(pid))]
sys.stdin.read()
for process in processes:
    with contextlib.suppress(psutil.Error):
        process.kill()
psutil.wait_procs(processes, timeout=1)
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def private_ray(settings: Settings) -> Iterator[None]:
    root = get_default_system_temp_dir()
    with ExitStack() as stack:
        stack.enter_context(signals_as_exits())
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(
                prefix="hab-",
                dir=root if len(root) <= LONGEST_TEMPORARY_ROOT or os.name == "nt" else "/tmp",
                ignore_cleanup_errors=True,
            )
        )
        stack.enter_context(_token(Path(folder)))
        stack.enter_context(
            environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
        )
        # Ray read the first of those when it was imported. Off, it binds to loopback only.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # With no API server, Ray's agent logs an error every second for as long as a server runs.
        stack.enter_context(
            environment(RAY_ROTATION_MAX_BYTES="5000000", RAY_ROTATION_BACKUP_COUNT="1")
        )
        stack.callback(_stop_private, folder)
        # Even with no dashboard and no usage statistics, Ray's API server asks cloud metadata
        # addresses where it is. `ray.init` has no switch for it, nor for the autoscaler and the
        # log relay, which a private Ray has no use for and which cost a second of CPU each.
        skipped = ("start_api_server", "start_monitor", "start_log_monitor")
        unwanted: dict[str, Any] = dict.fromkeys(skipped, _skip)
        # A closing terminal signals its whole process group. If Ray's processes died of that, the
        # driver would wait for them instead of tidying up.
        apart = partial(services.ConsolePopen, start_new_session=True)
        with patch.multiple(Node, **unwanted), patch.object(services, "ConsolePopen", apart):
            init_ray(
                address="local",
                num_cpus=min(_usable_cpus(), settings.max_cpus or sys.maxsize),
                num_gpus=0 if settings.gpu == "off" else None,
                include_dashboard=False,
                # Ray opens its own folder to every user, so it gets one inside ours.
                _temp_dir=str(Path(folder, "r")),
                # A service manager signals every process, and nothing restarts them here.
                _system_config={"gcs_rpc_server_reconnect_timeout_s": 10},
                # Under `uv run` the hook would upload the current folder and install it afresh.
                _skip_env_hook=True,
            )
        pids = [str(process.pid) for process in _processes_of(folder)]
        sweeper = subprocess.Popen(
            [sys.executable, "-P", "-c", SWEEPER, folder, *pids],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        with sweeper:
            try:
                yield
            finally:
                sweeper.kill()


def _skip(*_: object, **__: object) -> None:
    """Stands in for the start of a Ray process that is not wanted."""


def _usable_cpus() -> int:
    # Ray knows a container's quota, but not what `taskset` or a batch scheduler allows.
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else sys.maxsize
    return max(1, min(allowed, int(get_num_cpus())))


def _processes_of(folder: str) -> list[psutil.Process]:
    processes = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(folder in argument for argument in child.cmdline()):
                processes += [child, *child.children(recursive=True)]
    return processes


def _stop_private(folder: str) -> None:
    """End this Ray's processes, also those of a start that was cut short."""
    processes = _processes_of(folder)
    try:
        ray.shutdown()
    finally:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=1)


@contextmanager
def _token(folder: Path) -> Iterator[None]:
    """Use the caller's Ray token or else a throwaway one, where Ray would write one into HOME."""
    tokens = AuthenticationTokenLoader.instance()
    if tokens.has_token(ignore_auth_mode=True):
        yield
        return
    path = folder / "token"
    path.touch(mode=0o600)
    path.write_text(secrets.token_hex(32))
    try:
        with environment(RAY_AUTH_TOKEN_PATH=str(path)):
            tokens.reset_cache()
            yield
    finally:
        tokens.reset_cache()
