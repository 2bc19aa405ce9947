"""The ingress without Ray: the real routes, and the model's members called in this process."""

from contextlib import contextmanager

from starlette.testclient import TestClient

from hab_ray.errors import ClusterError
from hab_ray.forecasting.drivers import EXPLAINING
from hab_ray.models import FAMILIES
from hab_ray.serving.forecaster import Forecaster
from hab_ray.serving.release import Release
from hab_ray.serving.routes import make_app


class LocalLine:
    def __init__(self, model):
        self.model, self.calls, self.broken = model, 0, False

    async def ping(self):
        self.calls += 1
        if self.broken:
            raise ClusterError("A part of the ensemble is not answering.")

    async def combine(self, rows):
        await self.ping()
        return {
            group: self.model.manifest.groups[group].combiner(
                {name: self.model.predict(group, name, inputs) for name in FAMILIES}, inputs
            )
            for group, inputs in rows.items()
        }

    async def explain(self, rows):
        await self.ping()
        return {
            group: {name: self.model.explain(group, name, inputs) for name in EXPLAINING}
            for group, inputs in rows.items()
        }


@contextmanager
def ingress(model, data, key_digest=None, config=None, release=None):
    forecaster = Forecaster(model, release or Release.of(model, data, config), LocalLine(model))
    with TestClient(make_app(forecaster, key_digest), "http://localhost") as client:
        client.portal.call(forecaster.start)
        client.forecaster = forecaster
        yield client
