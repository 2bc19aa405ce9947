"""The same trials on two cores, on one, and on Ray Tune's defaults.

    python benchmarks/search_speed.py FILE... [--trials N] [--against one_core tune_defaults]

N is the trials a family: 50 as in `standard`, or 20 against Tune's defaults.

Each is timed from a running Ray to its last result, so it pays for its own workers. That all ran
the very same trials is checked by their losses.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

from ray import tune
from ray.tune.search.hyperopt import HyperOptSearch

from hab_ray.cluster import connect
from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.training import tasks
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Placement
from hab_ray.training.plan import PRESETS, Plan, make_plan
from hab_ray.training.progress import Progress
from hab_ray.training.search import search

CORES = {"two_cores": 2, "one_core": 1, "tune_defaults": 2}
# Tune's defaults draw this many at random, and only those are the same trials as ours.
RANDOM_TRIALS = 20


def on_tune_defaults(plan: Plan) -> list[float]:
    """A function trainable, and a Tuner for each family in turn."""

    def objective(params, group, family):
        return {"loss": tasks.trial_loss(group, family, params)}

    results = []
    for study in plan.studies():
        group = plan.groups[study.group]
        space = tasks.search_space(group, study.family)
        with tempfile.TemporaryDirectory() as scratch:
            tuner = tune.Tuner(
                tune.with_parameters(objective, group=group, family=study.family),
                tune_config=tune.TuneConfig(
                    search_alg=HyperOptSearch(space, "loss", "min", random_state_seed=study.seed),
                    num_samples=study.trials,
                ),
                run_config=tune.RunConfig(storage_path=scratch),
            )
            results += [result.metrics for result in tuner.fit()]
    return [result["loss"] for result in results]


def measure(way: str, files: list[str], trials: int) -> dict:
    settings = Settings().updated({"budget": {"trials": trials}}, gpu="off")
    plan = make_plan(read_record(files, settings), settings)
    with connect(settings) as cluster:
        start = time.perf_counter()
        if way == "tune_defaults":
            losses = on_tune_defaults(plan)
        else:
            table = search(plan, Placement(plan, cluster), Ledger(), Progress(False)).trials
            losses = table["loss"].tolist()
        return {"seconds": time.perf_counter() - start, "losses": sorted(losses)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--trials", type=int, metavar="N")
    parser.add_argument("--against", nargs="*", choices=[*CORES][1:], default=[*CORES][1:])
    parser.add_argument("--one", choices=CORES, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    most = RANDOM_TRIALS if "tune_defaults" in asked.against else None
    trials = asked.trials or most or PRESETS["standard"]["trials"]
    if most and trials > most:
        parser.error(f"Tune's defaults run the same trials only up to {RANDOM_TRIALS}")
    if asked.one:
        print("\n" + json.dumps(measure(asked.one, asked.files, trials)))
        sys.exit()

    allowed, results = sorted(os.sched_getaffinity(0)), {}
    for way in ["two_cores", *asked.against]:
        # Inherited by Ray and all its workers.
        os.sched_setaffinity(0, allowed[: CORES[way]])
        output = subprocess.check_output([sys.executable, *sys.argv, "--one", way], text=True)
        result = results[way] = json.loads(output.splitlines()[-1])
        ours = results["two_cores"]
        assert result["losses"] == ours["losses"], "these were not the same trials"
        print(
            f"{way:14} {len(result['losses'])} trials in {result['seconds']:6.1f} s,"
            f" {result['seconds'] / ours['seconds']:.2f} times as long as on two cores"
        )
