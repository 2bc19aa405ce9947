"""Time one `hab-ray train`, and project from its task times how many cores it could keep busy.

    python benchmarks/training_run.py FILE... --out RUN [any option of hab-ray train]
    python benchmarks/training_run.py --finished RUN

The second form reads a run that is already there, and leaves out what only watching can tell.
"""

import argparse
import heapq
from pathlib import Path

import pandas as pd
from watching import CORES, HAB_RAY, watch

from hab_ray.ensemble.archive import load_model
from hab_ray.training.studies import batch_ends


def search_seconds(trials: pd.DataFrame, cores: int) -> float:
    """The search on `cores` free workers, where a batch waits for the whole batch before it."""
    studies = []
    for _, study in trials.groupby(["station", "family"]):
        ends, seconds = batch_ends(len(study)), study["seconds"].tolist()
        studies.append([seconds[a:b] for a, b in zip([0, *ends], ends, strict=False)])
    ready = [(0.0, n, s, t) for s, bs in enumerate(studies) for n, t in enumerate(bs.pop(0))]
    heapq.heapify(ready)
    free, batch_end = [0.0] * cores, [0.0] * len(studies)
    while ready:
        since, _, study, seconds = heapq.heappop(ready)
        end = max(since, free[0]) + seconds
        heapq.heapreplace(free, end)
        batch_end[study] = max(batch_end[study], end)
        if studies[study] and all(other != study for _, _, other, _ in ready):
            for number, seconds in enumerate(studies[study].pop(0)):
                heapq.heappush(ready, (batch_end[study], number, study, seconds))
    return max(free)


def bootstrap_seconds(fits: pd.DataFrame, cores: int) -> float:
    free = [0.0] * cores
    for seconds in fits.sort_values("start")["seconds"]:
        heapq.heapreplace(free, free[0] + seconds)
    return max(free)


def describe(run: Path) -> None:
    trials, fits = pd.read_csv(run / "trials.csv"), pd.read_csv(run / "fits.csv")
    stages = load_model(run / "model.hab").manifest.stage_seconds
    print("stages:", ", ".join(f"{name} {seconds:.1f} s" for name, seconds in stages.items()))
    for name, work in (("trials", trials), ("fits", fits)):
        print(f"\nseconds of {name}")
        print(work.groupby("family")["seconds"].agg(["count", "sum", "max"]).round(1).to_string())

    in_trials = trials["seconds"].sum() / CORES
    span = pd.to_datetime(trials["end"]).max() - pd.to_datetime(trials["start"]).min()
    print(
        f"\nTune's overhead, as the cores' time outside trials:"
        f" {1 - in_trials / span.total_seconds():.1%} from the first trial to the last, and"
        f" {1 - in_trials / stages['search']:.1%} with the start of workers"
    )

    print("\nA projection from these task times, without the start of workers")
    work = trials["seconds"].sum() + fits["seconds"].sum()
    for cores in (2, 8, 16, 32, 64, 128, 1024):
        seconds = search_seconds(trials, cores) + bootstrap_seconds(fits, cores)
        print(f"{cores:5} cores: {seconds:6.1f} s, {work / seconds:5.1f} busy on average")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--out", type=Path)
    where.add_argument("--finished", type=Path)
    known, passed_on = parser.parse_known_args()
    if known.out:
        if known.out.exists():
            parser.error("--out must be new, or its finished work would not be timed")
        used = watch([*HAB_RAY, "train", *passed_on, "--out", str(known.out)])
        print(
            f"\n{used.seconds:.1f} s on {CORES} cores, {used.cpu_seconds / used.seconds:.2f} busy"
            f" on average; peak memory of all processes {used.peak_gb:.2f} GB (PSS)"
        )
    describe(known.out or known.finished)
