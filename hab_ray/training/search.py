"""The search: every family's study, for every group, at the same time."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, fields
from threading import Event
from typing import Any

import pandas as pd

from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Placement, Timing
from hab_ray.training.plan import Plan
from hab_ray.training.progress import Progress
from hab_ray.training.space_loading import load_spaces
from hab_ray.training.studies import BatchedStudy
from hab_ray.training.tune_settings import tune_settings
from hab_ray.training.tuner import run_studies

SECONDS_BETWEEN_GPU_CHECKS = 2
TIMING_COLUMNS = [*(field.name for field in fields(Timing)), "task_seconds"]


@dataclass(frozen=True)
class SearchResult:
    trials: pd.DataFrame
    # By group and family. The slowest comes first, so that its fits do not start last.
    best_params: dict[tuple[str, str], dict]


class LeaveTune(Exception):
    """Ends an experiment at once. Any unfinished trials go back to their studies."""


def search(plan: Plan, placement: Placement, ledger: Ledger, progress: Progress) -> SearchResult:
    total = sum(study.trials for study in plan.studies())
    with progress.stage("search", total, "trials") as report, tune_settings(placement.queue_depth):
        spaces = load_spaces(plan.studies(), placement)
        studies = [BatchedStudy(study, spaces[study], ledger) for study in plan.studies()]
        # More than one round only if the cluster loses its last GPU.
        while unfinished := [study for study in studies if not study.finished]:
            _run_side_by_side(
                unfinished, placement, lambda: report(sum(len(s.trials) for s in studies))
            )
    trials = [study.trials[number] for study in studies for number in sorted(study.trials)]
    if failed := [trial for trial in trials if trial.error]:
        progress.note(f"{len(failed)} of {total} trials failed, the first with {failed[0].error}")
    if any(t.gpu_share and t.device == "cpu" for trial in trials for t in trial.timings):
        progress.note("The network was given a GPU that torch cannot use, and ran on a CPU.")
    slowest_first = sorted(studies, key=lambda study: -study.best().seconds)
    return SearchResult(
        _table(studies), {(s.study.group, s.study.family): s.best().params for s in slowest_first}
    )


def _run_side_by_side(
    studies: Sequence[BatchedStudy], placement: Placement, report: Callable[[], None]
) -> None:
    """One experiment for CPUs and one for GPUs: Tune reuses actors only among equal requests."""
    on_gpu = {family: placement.on_gpu(family) for family in {s.study.family for s in studies}}
    lanes = {
        gpu: lane
        for gpu in (True, False)
        if (lane := [study for study in studies if on_gpu[study.study.family] == gpu])
    }
    cap = gpu_cap = cpu_cap = placement.max_cpus
    if cap and len(lanes) > 1:
        # A trial on a GPU keeps a core busy too. Under a cap of one, the experiments take turns.
        gpu_cap = max(1, cap // 4)
        cpu_cap = max(1, cap - gpu_cap)
    cancelled = Event()

    def run(gpu: bool) -> None:
        checked = time.monotonic()

        def each_step() -> None:
            nonlocal checked
            # Left to end by itself, Tune would first spend seconds on a snapshot of every trial.
            if cancelled.is_set() or all(study.finished for study in lanes[gpu]):
                raise LeaveTune
            if gpu and time.monotonic() - checked > SECONDS_BETWEEN_GPU_CHECKS:
                checked = time.monotonic()
                if not placement.on_gpu(lanes[gpu][0].study.family):
                    raise LeaveTune

        with suppress(LeaveTune):
            run_studies(lanes[gpu], placement, gpu, gpu_cap if gpu else cpu_cap, each_step)

    with ThreadPoolExecutor(min(len(lanes), cap or 2)) as threads:
        try:
            running = {threads.submit(run, gpu) for gpu in lanes}
            while running:
                ended, running = wait(running, timeout=0.2, return_when=FIRST_EXCEPTION)
                for experiment in ended:
                    experiment.result()
                report()
        finally:
            cancelled.set()


def _table(studies: Sequence[BatchedStudy]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "station": study.study.group,
            "family": study.study.family,
            "trial": number,
            "status": "failed" if trial.error else "ok",
            "loss": trial.loss,
            **_timing_columns(trial.timings),
            "error": trial.error,
            **trial.params,
        }
        for study in studies
        for number, trial in sorted(study.trials.items())
    )


def _timing_columns(timings: Sequence[Timing]) -> dict[str, Any]:
    """The timings of a trial's tasks, as one."""
    if not timings:
        return dict.fromkeys(TIMING_COLUMNS)
    return {
        "seconds": round(sum(timing.seconds for timing in timings), 4),
        "start": min(timing.start for timing in timings),
        "end": max(timing.end for timing in timings),
        "node": " ".join(sorted({timing.node for timing in timings})),
        "gpu_share": max(timing.gpu_share for timing in timings),
        "device": " ".join(sorted({timing.device for timing in timings})),
        "task_seconds": " ".join(str(timing.seconds) for timing in timings),
    }
