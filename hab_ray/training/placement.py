"""Where a trial or a fit runs, and the note that it leaves of that."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from hab_ray.cluster import Cluster
from hab_ray.errors import ClusterError
from hab_ray.models import FAMILIES
from hab_ray.training.plan import Plan

# The network is far too small to fill a GPU alone.
GPU_SHARE = 0.25
# How often work is tried whose worker or node was lost under it.
ATTEMPTS = 4

Result = TypeVar("Result")


@dataclass(frozen=True)
class Timing:
    """When and where work ran. `gpu_share` is what Ray gave it, and `device` what it used."""

    seconds: float
    start: str
    end: str
    node: str
    gpu_share: float
    device: str


class Placement:
    """A plan's data in the object store, and the resources that its work may ask for."""

    def __init__(self, plan: Plan, cluster: Cluster) -> None:
        self._gpu = plan.settings.gpu
        self.max_cpus = plan.settings.max_cpus
        if self._gpu == "require" and cluster.private and not _has("GPU"):
            raise ClusterError('gpu = "require", but this machine has no GPU that Ray can see')
        # Trials that wait for a worker are what an autoscaler sees. In a longer queue than that,
        # the slowest family's next batch would stand behind the others' trials.
        cpus = int(ray.cluster_resources().get("CPU", 0))
        self.queue_depth = max(cpus, 4 if cluster.private else 32)
        self.groups = {name: ray.put(group) for name, group in plan.groups.items()}

    def on_gpu(self, family: str) -> bool:
        """Asks the cluster anew each time, so that under "auto" no work waits for a lost GPU."""
        if self._gpu == "off" or not FAMILIES[family].uses_gpu:
            return False
        return self._gpu == "require" or _has("GPU")

    def awaited(self) -> list[str]:
        """The kinds of node that the work needs and the cluster does not have yet."""
        needed = ["CPU", "GPU"] if self._gpu == "require" else ["CPU"]
        return [resource for resource in needed if not _has(resource)]


def resources(on_gpu: bool) -> dict[str, float]:
    # Work on a GPU reserves no CPU: boosters hold theirs for a whole search and would starve it.
    return {"cpu": 0, "gpu": GPU_SHARE} if on_gpu else {"cpu": 1, "gpu": 0}


def one_gpu_per_node() -> bool:
    return max(node["Resources"].get("GPU", 0) for node in ray.nodes()) == 1


def load_library(family: str) -> None:
    """This is start-up, not work. If it fails, the work will say so."""
    with suppress(Exception):
        _ = FAMILIES[family].member


def timed(work: Callable[[str], Result]) -> tuple[Result, Timing]:
    """Call `work` with the device of this worker."""
    gpu_share = GPU_SHARE if ray.get_gpu_ids() else 0.0
    device = "cuda" if gpu_share and _torch_has_cuda() else "cpu"
    start, clock = _now(), time.perf_counter()
    result = work(device)
    seconds = round(time.perf_counter() - clock, 4)
    return result, Timing(seconds, start, _now(), ray.util.get_node_ip_address(), gpu_share, device)


def fetch(task: ray.ObjectRef, what: str) -> Any:
    """A task's result, or an error that gives the cause without Ray's wrapping."""
    try:
        return ray.get(task)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        raise ClusterError(f"{what} failed with {type(cause).__name__}: {cause}") from error


def _torch_has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def _has(resource: str) -> bool:
    return ray.cluster_resources().get(resource, 0) > 0


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
