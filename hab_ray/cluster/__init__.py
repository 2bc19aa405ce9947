"""The one place that starts or joins Ray."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import ray

import hab_ray
from hab_ray.cluster.driver import environment, init_ray, quiet, signals_as_exits
from hab_ray.cluster.private import private_ray
from hab_ray.config import Settings
from hab_ray.errors import ClusterError

__all__ = ["Cluster", "connect", "environment"]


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
    with quiet():
        if ray.is_initialized():
            yield Cluster(private=False)
        elif address and address != "local":
            with _joined(address):
                yield Cluster(private=False)
        else:
            with private_ray(settings):
                yield Cluster(private=True)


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
    with signals_as_exits():
        try:
            init_ray(address=address, runtime_env=None if in_job else {"py_modules": [hab_ray]})
            yield
        finally:
            ray.shutdown()
