"""Serve's HTTP proxy, which all applications on a cluster share."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from ray import serve
from ray._common.network_utils import build_address
from ray.serve.context import _get_global_client

from hab_ray.errors import SettingsError


def proxy_address() -> tuple[str, int] | None:
    """Where the cluster's proxy really listens, whoever started it; None if Serve is not up."""
    client = _get_global_client(raise_if_no_controller_running=False)
    return (client.http_config.host or "", client.http_config.port) if client else None


@contextmanager
def running_proxy(host: str, port: int) -> Iterator[tuple[str, int]]:
    """The address of the cluster's proxy: the one that is running, or else a new one."""
    if running := proxy_address():
        yield running
        return
    port = free_port(host, port)
    try:
        serve.start(
            proxy_location="EveryNode",
            http_options={"host": host, "port": port},
            logging_config={"enable_access_log": False},
        )
        # Another driver may have started Serve a moment before us.
        yield proxy_address() or (host, port)
    finally:
        if not serve.status().applications:
            serve.shutdown()


def free_port(host: str, port: int) -> int:
    # Serve binds with SO_REUSEPORT, and would silently share the port with another Serve.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise SettingsError(
            f"Cannot listen on {build_address(host, port)}: {cause}. Choose another host or port."
        ) from None
