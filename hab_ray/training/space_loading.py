"""The studies' search spaces, fetched without loading torch or a booster into the driver."""

from collections.abc import Sequence

import ray

from hab_ray.training import tasks
from hab_ray.training.placement import Placement, fetch
from hab_ray.training.plan import Study


def load_spaces(studies: Sequence[Study], placement: Placement) -> dict[Study, dict]:
    """Each study's search space, which takes its family's library to build.

    Workers build them: they load the libraries side by side, and will need them for the fits.
    """
    families = list(dict.fromkeys(study.family for study in studies))
    shares = min(len(families), placement.max_cpus or len(families))
    # With no CPU worker yet, waiting here would hide the trials' needs from an autoscaler.
    build = ray.remote(num_cpus=0 if "CPU" in placement.awaited() else 1)(_build_spaces)
    parts = [
        build.remote([s for s in studies if s.family in families[n::shares]], placement.groups)
        for n in range(shares)
    ]
    return {
        study: space
        for part in parts
        for study, space in fetch(part, "loading the model families").items()
    }


def _build_spaces(studies: list[Study], groups: dict[str, ray.ObjectRef]) -> dict[Study, dict]:
    return {s: tasks.search_space(ray.get(groups[s.group]), s.family) for s in studies}
