"""Time one `hab-ray train`, and project from its task times how many cores it could keep busy.

    python benchmarks/training_run.py FILE... --dealing T P --out RUN [any option of hab-ray train]
    python benchmarks/training_run.py --dealing T P --finished RUN
    python benchmarks/training_run.py --dealing T P --reproduced FOLDER

T and P are the driver's milliseconds for a task and for a guided proposal, from dealing_rate.py.
The second form reads a run that is already there, and leaves out what only watching can tell.
The third stands in for the paper preset, which takes hours: it repeats the one station of a
finished `hab-ray reproduce` eight times, and gives its boosters' fits all four horizons.
"""

import argparse
import heapq
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from watching import CORES, HAB_RAY, watch

from hab_ray.config import HORIZONS
from hab_ray.ensemble.archive import load_model
from hab_ray.models import BOOSTERS
from hab_ray.training.studies import batch_ends

WEIRS = 8

# A study's batches, each waiting for the whole batch before. A task is its seconds of work, and
# the number of guided proposals that the driver has to make before it.
Batches = list[list[tuple[float, int]]]


@dataclass
class Queue:
    batches: Batches
    dealt: int = 0
    ready: float = 0
    end: float = 0

    def seconds_left(self) -> float:
        out = self.batches[0][: self.dealt]
        return sum(s for batch in self.batches for s, _ in batch) - sum(s for s, _ in out) / 2


def replay(studies: list[Batches], cores: int, task_ms: float, proposal_ms: float) -> float:
    """The seconds on `cores` workers, to which one driver deals tasks in the product's order."""
    queues, free, now = [Queue(study) for study in studies], [0.0] * cores, 0.0
    while queues := [queue for queue in queues if queue.batches]:
        now = max(now, free[0], min(queue.ready for queue in queues))
        queue = max((queue for queue in queues if queue.ready <= now), key=Queue.seconds_left)
        seconds, proposals = queue.batches[0][queue.dealt]
        now += (task_ms + proposals * proposal_ms) / 1000
        heapq.heapreplace(free, now + seconds)
        queue.dealt, queue.end = queue.dealt + 1, max(queue.end, now + seconds)
        if queue.dealt == len(queue.batches[0]):
            queue.batches, queue.dealt, queue.ready = queue.batches[1:], 0, queue.end
    return max(free)


def batches_of(study: pd.DataFrame) -> Batches:
    trials = [str(text).split() for text in study["task_seconds"]]
    ends = batch_ends(len(trials))
    return [
        [
            (float(seconds), int(start > 0 and part == 0))
            for trial in trials[start:end]
            for part, seconds in enumerate(trial)
        ]
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def project(trials: pd.DataFrame, fits: pd.DataFrame, dealing: list[float]) -> None:
    studies = [batches_of(study) for _, study in trials.groupby(["station", "family"])]
    bootstrap = [[[(seconds, 0) for seconds in fits.sort_values("start")["seconds"]]]]
    tasks = [seconds for study in studies + bootstrap for batch in study for seconds, _ in batch]
    work = sum(tasks)
    print(
        f"\n{len(tasks)} tasks take {work:.0f} s, and the longest {max(tasks):.1f} s. If none"
        f" waited for another, they would keep {work / max(tasks):.0f} cores busy."
    )
    print("A projection without the start of workers: seconds, and cores busy on average")
    print("cores       with the driver    if it took no time")
    for cores in (2, 8, 16, 32, 64, 128, 1024):
        times = [
            replay(studies, cores, *costs) + replay(bootstrap, cores, *costs)
            for costs in (dealing, (0, 0))
        ]
        print(f"{cores:5}", *(f"{seconds:12.1f} s {work / seconds:6.1f}" for seconds in times))


def as_paper_preset(run: Path) -> list[pd.DataFrame]:
    trials, fits = pd.read_csv(run / "trials.csv"), pd.read_csv(run / "fits.csv")
    fits.loc[fits["family"].isin(BOOSTERS), "seconds"] *= len(HORIZONS)
    return [pd.concat(work.assign(station=n) for n in range(WEIRS)) for work in (trials, fits)]


def span(work: pd.DataFrame) -> float:
    return (pd.to_datetime(work["end"]).max() - pd.to_datetime(work["start"]).min()).total_seconds()


def describe(run: Path, whole_seconds: float | None) -> list[pd.DataFrame]:
    trials, fits = pd.read_csv(run / "trials.csv"), pd.read_csv(run / "fits.csv")
    stages = load_model(run / "model.hab").manifest.stage_seconds
    for stage, work in (("search", trials), ("bootstrap", fits)):
        print(
            f"\n{stage}: {stages[stage]:.1f} s, of which {stages[stage] - span(work):.1f} s start"
            f" and end workers; in the rest, the cores spend"
            f" {1 - work['seconds'].sum() / CORES / span(work):.1%} of their time outside tasks"
        )
        print(work.groupby("family")["seconds"].agg(["count", "sum", "max"]).round(1).to_string())
    if whole_seconds:
        alone = whole_seconds - stages["search"] - stages["bootstrap"]
        print(
            f"\nThe driver alone (imports, reading, Ray's start, assembly, outputs): {alone:.1f} s"
        )
    return [trials, fits]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--dealing", type=float, nargs=2, required=True, metavar=("T", "P"))
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--out", type=Path)
    where.add_argument("--finished", type=Path)
    where.add_argument("--reproduced", type=Path)
    known, passed_on = parser.parse_known_args()
    if known.out:
        if known.out.exists():
            parser.error("--out must be new, or its finished work would not be timed")
        used = watch([*HAB_RAY, "train", *passed_on, "--out", str(known.out)])
        print(
            f"\n{used.seconds:.1f} s on {CORES} cores, {used.cpu_seconds / used.seconds:.2f} busy"
            f" on average; peak memory of all processes {used.peak_gb:.2f} GB (PSS)"
        )
        timings = describe(known.out, used.seconds)
    elif known.finished:
        timings = describe(known.finished, None)
    else:
        timings = as_paper_preset(known.reproduced / "run")
    project(*timings, known.dealing)
