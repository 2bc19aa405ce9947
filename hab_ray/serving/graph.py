"""The one Serve application, however it is started."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from ray import serve

from hab_ray.ensemble.archive import load_model
from hab_ray.models import FAMILIES
from hab_ray.serving.access import key_digest
from hab_ray.serving.ensemble import CombinerDeployment, FamilyDeployment
from hab_ray.serving.ingress import Ingress
from hab_ray.serving.release import Release

MOST_REPLICAS = 4


class Arguments(BaseModel):
    """The `args` of serve_config.yaml, or the key=value arguments of `serve run`."""

    model_config = ConfigDict(extra="forbid")

    model: str
    data: str | list[str]
    config: str | None = None


def build(arguments: Arguments) -> serve.Application:
    """For Serve's own commands. A broken model fails here, before any replica is replaced."""
    digest = key_digest()
    release = Release.of(load_model(arguments.model), arguments.data, arguments.config)
    release.try_out()
    return graph(release, digest, MOST_REPLICAS)


def graph(release: Release, digest: bytes | None, most_replicas: int) -> serve.Application:
    inner = options(most_replicas, ingress=False)
    families = {
        name: serve.deployment(FamilyDeployment, name=name, **inner).bind(name) for name in FAMILIES
    }
    combiner = serve.deployment(CombinerDeployment, name="combiner", **inner).bind(families)
    outer = options(most_replicas, ingress=True)
    ingress = serve.deployment(serve.ingress()(Ingress), name="ingress", **outer)
    return ingress.bind(release, combiner, digest)


def options(most_replicas: int, ingress: bool) -> dict[str, Any]:
    """A deployment's settings. serve_config.yaml spells out the same ones, to be edited."""
    return {
        # Two whole graphs have to fit on one core, since the old one serves until the new is up.
        "ray_actor_options": {"num_cpus": 0.05},
        "max_surge_percent": 100,
        "autoscaling_config": {
            "min_replicas": 1,
            "max_replicas": most_replicas,
            "target_ongoing_requests": 32 if ingress else 4,
        },
        # Above the ingress's own limit on POSTs, so that GETs and probes still get through.
        "max_ongoing_requests": 256 if ingress else 16,
        "max_queued_requests": 128,
        "backpressure_config": {"retry_after_s": 2},
        "health_check_period_s": 2,
        "health_check_timeout_s": 20,
        # Longer than any request may take.
        "graceful_shutdown_timeout_s": 100,
        "logging_config": {"enable_access_log": False},
    }
