"""The deployment that takes HTTP requests."""

import asyncio

import ray
from fastapi import FastAPI
from ray.serve.handle import DeploymentHandle

from hab_ray.serving.access import refuse_exposure
from hab_ray.serving.batching import GraphLine
from hab_ray.serving.ensemble import ModelRef
from hab_ray.serving.forecaster import Forecaster
from hab_ray.serving.metrics import report_freshness
from hab_ray.serving.proxy import proxy_address
from hab_ray.serving.release import Release
from hab_ray.serving.replica_port import keep_to_the_nodes_address
from hab_ray.serving.routes import make_app


class Ingress:
    def __init__(
        self, release: Release, combiner: DeploymentHandle, key_digest: bytes | None
    ) -> None:
        # Every way of deploying passes through here, so none can leave the API open.
        host, _ = proxy_address() or ("", 0)
        refuse_exposure(host, key_digest)
        keep_to_the_nodes_address()
        model = release.model()
        line = GraphLine(combiner, ModelRef(release.digest, ray.put(model)))
        self._forecaster = Forecaster(model, release, line)
        self._key_digest = key_digest

    async def __serve_build_asgi_app__(self) -> FastAPI:
        await self._forecaster.start()
        self._chores = asyncio.gather(
            self._forecaster.follow_the_files(), report_freshness(self._forecaster)
        )
        return make_app(self._forecaster, self._key_digest)
