"""The bootstrap: a Ray task for every fit that the plan orders with the best parameters."""

import json
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass

import pandas as pd
import ray

from hab_ray.models import FAMILIES
from hab_ray.training import tasks
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import (
    ATTEMPTS,
    Placement,
    fetch,
    load_library,
    one_gpu_per_node,
    resources,
    timed,
)
from hab_ray.training.plan import FitOrder, Group, Plan
from hab_ray.training.progress import Progress
from hab_ray.training.tasks import Fit

# More waiting tasks than this would tell an autoscaler nothing new.
MOST_AT_ONCE = 512

Params = dict[tuple[str, str], dict]


@dataclass(frozen=True)
class BootstrapResult:
    fits: list[tuple[FitOrder, Fit]]
    timings: pd.DataFrame


def bootstrap(
    plan: Plan, best: Params, placement: Placement, ledger: Ledger, progress: Progress
) -> BootstrapResult:
    """Fit every order. `best` holds the parameters by group and family, slowest family first."""
    unsearched: Params = {
        (group, name): {}
        for group in plan.groups
        for name, family in FAMILIES.items()
        if not family.searched
    }
    chosen = best | unsearched
    orders = {study: plan.fit_orders(*study, params) for study, params in chosen.items()}
    queue = [order for study_orders in orders.values() for order in study_orders]
    entries = {order.key: entry for order in queue if (entry := ledger.recall(order.key))}
    missing = [order for order in queue if order.key not in entries]
    with (
        progress.stage("bootstrap", len(queue), "fits") as report,
        closing(_fan_out(missing, placement)) as finished,
    ):
        report(len(entries))
        for order, entry in finished:
            ledger.keep(order.key, entry)
            entries[order.key] = entry
            report(len(entries))
    # In the plan's order, so that nothing downstream can depend on which fit was faster.
    fits, rows = [], []
    for order in (o for g in plan.groups for f in FAMILIES for o in orders.get((g, f), [])):
        timing, _, fit = entries[order.key].partition(b"\n")
        fits.append((order, Fit.from_bytes(fit)))
        named = {"station": order.group, "family": order.family, "stage": order.stage}
        rows.append(named | {"cutoff": order.cutoff, "seed": order.seed} | json.loads(timing))
    return BootstrapResult(fits, pd.DataFrame(rows))


def fit_member(fit: Callable[..., Fit], group: Group, order: FitOrder) -> bytes:
    """A fit's timing on one line, then the fit."""
    load_library(order.family)
    result, timing = timed(lambda device: fit(group, order, device))
    return json.dumps(asdict(timing)).encode() + b"\n" + result.to_bytes()


def _fan_out(
    orders: Sequence[FitOrder], placement: Placement
) -> Generator[tuple[FitOrder, bytes], None, None]:
    remote = {
        on_gpu: ray.remote(
            num_cpus=resources(on_gpu)["cpu"],
            num_gpus=resources(on_gpu)["gpu"],
            max_retries=ATTEMPTS - 1,
            # A process stays on the first GPU it used, so it is reused only where that is safe.
            max_calls=1 if on_gpu and not one_gpu_per_node() else 0,
        )(fit_member)
        for on_gpu in (False, True)
    }
    waiting = deque(orders)
    running: dict[ray.ObjectRef, tuple[FitOrder, bool]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < (placement.max_cpus or MOST_AT_ONCE):
                order = waiting.popleft()
                on_gpu = placement.on_gpu(order.family)
                task = remote[on_gpu].remote(tasks.fit, placement.groups[order.group], order)
                running[task] = order, on_gpu
            ready, _ = ray.wait(list(running), timeout=2)
            if ready:
                order, _ = running.pop(ready[0])
                yield order, fetch(ready[0], f"a fit of {order.family} (stations: {order.group})")
                continue
            for task, (order, on_gpu) in list(running.items()):
                if on_gpu and not placement.on_gpu(order.family):
                    ray.cancel(task)
                    waiting.append(running.pop(task)[0])
    finally:
        for task in running:
            ray.cancel(task)
