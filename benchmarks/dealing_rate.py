"""How many tasks a second the driver can propose, place and record: the search's serial step.

python benchmarks/dealing_rate.py [STATIONS]
"""

import sys
import tempfile
import time
from statistics import fmean
from unittest.mock import patch

import pandas as pd
from ray.tune.search.hyperopt import HyperOptSearch
from watching import CORES

from hab_ray.cluster import connect
from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.data.simulation import simulate
from hab_ray.training import search, tasks
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Placement
from hab_ray.training.plan import make_plan
from hab_ray.training.progress import Progress
from hab_ray.training.studies import BATCH


def no_work(group, family, params, device, part):
    return sum(value for value in params.values() if isinstance(value, float))


def clocked(function, seconds):
    """`function`, noting its thread's CPU time: on a cluster the driver has a core to itself."""

    def call(*arguments):
        start = time.thread_time()
        try:
            return function(*arguments)
        finally:
            seconds.append((arguments, time.thread_time() - start))

    return call


dealing, proposing = [], []
# Under this cap, as on a cluster with cores to spare, no task waits for a worker.
settings = Settings(pooling="station", gpu="off", max_cpus=CORES)
stations = int(sys.argv[1]) if sys.argv[1:] else 3
plan = make_plan(read_record(list(simulate(stations, years=6)), settings), settings)
with (
    patch.object(tasks, "trial_loss", no_work),
    patch.object(search, "run_studies", clocked(search.run_studies, dealing)),
    patch.object(HyperOptSearch, "suggest", clocked(HyperOptSearch.suggest, proposing)),
    tempfile.TemporaryDirectory() as folder,
    Ledger(folder) as ledger,
    connect(settings) as ray,
):
    trials = search.search(plan, Placement(plan, ray), ledger, Progress(False)).trials
ends = pd.to_datetime(trials["end"])
seconds = (ends.max() - ends.min()).total_seconds()
guided = [spent for (_, number), spent in proposing if int(number) > BATCH]
task = (sum(spent for _, spent in dealing) - sum(guided)) / len(trials)
print(f"{len(trials)} empty tasks, {len(trials) / seconds:.0f} a second on {CORES} shared cores")
print(f"the driver: {1000 * task:.1f} ms a task, {1000 * fmean(guided):.1f} ms a TPE proposal")
