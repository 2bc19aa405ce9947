"""The server's speed under wrk, beside an empty endpoint and a plain graph on the same proxy.

    python -m benchmarks.serving [MODEL FILE...]

The plain graph has the same deployments, HTTP layer, features and arrays. It differs in one
thing: for each request, it calls each seed member on its own.
"""

import asyncio
import tempfile

import httpx
from ray import serve

import hab_ray
from benchmarks.serving_load import load, model_and_files, parser_of, what_ifs
from hab_ray.models import FAMILIES
from hab_ray.models.base import pool
from hab_ray.serving.batching import GraphLine
from hab_ray.serving.ensemble import CombinerDeployment, FamilyDeployment
from hab_ray.serving.graph import options
from hab_ray.serving.ingress import Ingress

POST_CONNECTIONS = 16


class Empty:
    async def __call__(self, request):
        return ""


class PlainFamily(FamilyDeployment):
    async def predict(self, wanted, group, seed, inputs):
        model = await self._shelf.take(wanted)
        return model.members(group, self._family)[seed].predict(inputs)


class PlainCombiner(CombinerDeployment):
    def __init__(self, families, seeds):
        super().__init__(families)
        self._seeds = seeds

    async def combine(self, wanted, batch):
        groups = (await self._shelf.take(wanted)).manifest.groups

        async def family(name, group, inputs):
            seeds = range(self._seeds[name])
            calls = [self._predict[name].remote(wanted, group, seed, inputs) for seed in seeds]
            return pool(await asyncio.gather(*calls))

        async def blend(group, inputs):
            forecasts = await asyncio.gather(*(family(name, group, inputs) for name in FAMILIES))
            return groups[group].combiner(dict(zip(FAMILIES, forecasts, strict=True)), inputs)

        return await asyncio.gather(*(blend(*rows) for rows in batch))


class PlainLine(GraphLine):
    async def combine(self, rows):
        return dict(zip(rows, await self._call(self._combine, list(rows.items())), strict=True))


class PlainIngress(Ingress):
    def __init__(self, release, combiner):
        super().__init__(release, combiner, None)
        self._forecaster.line = PlainLine(combiner, self._forecaster.line._model)


def plain_graph(release):
    folders = {name.rpartition("/")[0] for name in release.model().files}
    seeds = {name: sum(f.startswith(f"members/0/{name}/") for f in folders) for name in FAMILIES}
    print(f"The model has {sum(seeds.values())} members.")
    # Room for every call, so that the plain graph neither sheds nor backs off.
    roomy = options(1, ingress=False) | {"max_ongoing_requests": 1000, "max_queued_requests": -1}
    families = {n: serve.deployment(PlainFamily, name=n, **roomy).bind(n) for n in FAMILIES}
    combiner = serve.deployment(PlainCombiner, **roomy).bind(families, seeds)
    ingress = serve.deployment(serve.ingress()(PlainIngress), **options(1, ingress=True))
    return ingress.bind(release, combiner)


def measure(label, url, connections, seconds, bodies=None):
    # One request warms the path, and waits out whatever the last run left in the queue.
    body = {"content": bodies[0], "headers": {"Content-Type": "application/json"}} if bodies else {}
    reply = httpx.request("POST" if bodies else "GET", url, timeout=60, trust_env=False, **body)
    reply.raise_for_status()
    result = load(url, connections, seconds, bodies)
    print(f"{label:28}{connections:3} connections {result}", flush=True)
    return result


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--seconds", type=int, default=12, help="of each POST run")
    arguments = parser.parse_args()
    seconds = arguments.seconds
    with (
        tempfile.TemporaryDirectory() as folder,
        hab_ray.serve(*model_and_files(arguments.inputs, folder), port=0) as up,
    ):
        ours, plain = f"{up.url}/v1/forecast", f"{up.url}/plain/v1/forecast"
        empty = serve.deployment(Empty, **options(1, ingress=True)).bind()
        serve.run(empty, name="empty", route_prefix="/empty")
        for connections in (1, 32):
            floor = measure("empty endpoint", f"{up.url}/empty", connections, seconds // 4)
            cached = measure("GET /v1/forecast", ours, connections, seconds // 4)
            print(f"  median latency: {cached.median_ms / floor.median_ms:.2f} times the empty's")

        serve.run(plain_graph(up.release), name="plain", route_prefix="/plain")
        for stations in (1, 8):
            bodies = what_ifs(up.url, stations)
            slow = measure(
                f"plain POST, {stations} weirs", plain, POST_CONNECTIONS, seconds, bodies
            )
            fast = measure(f"POST, {stations} weirs", ours, POST_CONNECTIONS, seconds, bodies)
            # The end of a run cuts off a request per connection, which costs the slower one more.
            credited = (slow.good + POST_CONNECTIONS) / slow.seconds
            print(
                f"  throughput: {fast.per_second / slow.per_second:.2f} times the plain graph's, "
                f"or {fast.per_second / credited:.2f} if its unfinished requests count"
            )
        measure("POST, 1 weir", ours, 1, seconds // 4, what_ifs(up.url, 1))
        for name in ("empty", "plain"):
            serve.delete(name, _blocking=False)


if __name__ == "__main__":
    main()
