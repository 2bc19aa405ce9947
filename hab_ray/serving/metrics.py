"""Prometheus metrics: Serve's own and two of ours, all exported by this node's Ray agent."""

import asyncio
from datetime import date

import httpx
import ray
from ray._common.network_utils import build_address
from ray._private.authentication.http_token_authentication import get_auth_headers_if_auth_enabled
from ray.serve.metrics import Gauge

from hab_ray.errors import ClusterError
from hab_ray.serving.forecaster import Forecaster

PREFIXES = ("ray_serve_", "ray_hab_")
REPORT_SECONDS = 5


async def report_freshness(forecaster: Forecaster) -> None:
    age = Gauge("hab_data_age_days", "Days since the newest count in the server's record.")
    kept = Gauge("hab_record_kept", "1 while bad files leave the last good record in use.")
    while True:
        newest = forecaster.edition.outlook.table["last_sample"].max()
        age.set((date.today() - newest.date()).days)
        kept.set(int(forecaster.fault is not None))
        await asyncio.sleep(REPORT_SECONDS)


def scrape() -> str:
    """The agent picks a port at random, so its page is passed on under the API's own address."""
    here = ray.get_runtime_context().get_node_id()
    node = next(node for node in ray.nodes() if node["NodeID"] == here)
    address = build_address(node["NodeManagerAddress"], node["MetricsExportPort"])
    try:
        token = get_auth_headers_if_auth_enabled({})
        reply = httpx.get(f"http://{address}/metrics", headers=token, trust_env=False)
        page = reply.raise_for_status().text
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ClusterError("Ray's metrics agent is not answering.") from error
    return "".join(
        line
        for line in page.splitlines(keepends=True)
        if line.removeprefix("# HELP ").removeprefix("# TYPE ").startswith(PREFIXES)
    )
