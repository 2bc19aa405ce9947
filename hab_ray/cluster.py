"""The one place that starts or joins Ray."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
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

import hab_ray
from hab_ray.config import Settings
from hab_ray.errors import ClusterError

# Ray puts sockets below its folder, and a socket's path has at most 103 bytes on macOS.
LONGEST_TEMPORARY_ROOT = 10
ENDING_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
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


@dataclass(frozen=True)
class Cluster:
    # A private Ray is this machine alone, and no worker will ever join it.
    private: bool


@contextmanager
def connect(settings: Settings) -> Iterator[Cluster]:
    """Have a Ray for the length of the block, and leave everything as it was found.

    That is the caller's own, after `ray.init`; or else the cluster that RAY_ADDRESS names, as it
    does in a job; or else a private one on loopback. With the last two, SIGTERM and SIGHUP raise
    SystemExit inside the block, so that it can tidy up.
    """
    address = os.environ.get("RAY_ADDRESS")
    with _quiet():
        if ray.is_initialized():
            yield Cluster(private=False)
        elif address and address != "local":
            with _joined(address):
                yield Cluster(private=False)
        else:
            with _private(settings):
                yield Cluster(private=True)


@contextmanager
def environment(**values: str) -> Iterator[None]:
    """Set environment variables for the length of the block. Ray has no other way in for many."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if "://" in address:
        raise ClusterError(
            f"RAY_ADDRESS is {address}, which takes jobs or clients. Use `ray job submit`, "
            "or set it to the head's host:port, or unset it to run on this machine."
        )
    host, _, port = address.rpartition(":")
    if port.isdigit():
        # Ray itself retries a dead address for minutes.
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise ClusterError(f"no Ray answers at RAY_ADDRESS={address}: {error}") from None
    # Workers must run this very code. A job's own runtime environment sees to that.
    in_job = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    with _signals_as_exits():
        try:
            _init(address=address, runtime_env=None if in_job else {"py_modules": [hab_ray]})
            yield
        finally:
            ray.shutdown()


@contextmanager
def _private(settings: Settings) -> Iterator[None]:
    root = get_default_system_temp_dir()
    with ExitStack() as stack:
        stack.enter_context(_signals_as_exits())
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
            _init(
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


def _init(**options: Any) -> None:
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        # Ray would leave `breakpoint()` pointing at its own debugger.
        with environment(PYTHONBREAKPOINT=os.environ.get("PYTHONBREAKPOINT", "")):
            ray.init(log_to_driver=False, logging_level=logging.CRITICAL, **options)
    except Exception as error:
        raise ClusterError(f"cannot start or join Ray: {error}") from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)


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


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {number: signal.getsignal(number) for number in ENDING_SIGNALS}

    def leave(number: int, _: object) -> None:
        # A closing terminal sends SIGHUP twice, and the second must not cut the clean-up short.
        signal.signal(number, signal.SIG_IGN)
        raise SystemExit(128 + number)

    for number, handler in before.items():
        # A handler of the caller's stays, and so does nohup's choice to ignore SIGHUP.
        if handler == signal.SIG_DFL:
            signal.signal(number, leave)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("ray")
    level, propagate, handlers = logger.level, logger.propagate, logger.handlers
    logger.setLevel(logging.CRITICAL)
    logger.handlers = [logging.NullHandler()]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"ray\.")
            yield
    finally:
        logger.setLevel(level)
        logger.propagate, logger.handlers = propagate, handlers
