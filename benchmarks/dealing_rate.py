"""How many trials a second the driver can propose, place and record: the search's serial step.

python benchmarks/dealing_rate.py
"""

import tempfile

import pandas as pd

from hab_ray.cluster import connect
from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.data.simulation import simulate
from hab_ray.training import tasks
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Placement
from hab_ray.training.plan import make_plan
from hab_ray.training.progress import Progress
from hab_ray.training.search import search


def no_work(group, family, params, device):
    return sum(value for value in params.values() if isinstance(value, float))


tasks.trial_loss = no_work
settings = Settings(pooling="station", gpu="off")
plan = make_plan(read_record(list(simulate(stations=3, years=6)), settings), settings)
with tempfile.TemporaryDirectory() as folder, Ledger(folder) as ledger, connect(settings) as ray:
    trials = search(plan, Placement(plan, ray), ledger, Progress(False)).trials
# The first tenth waits for workers to load their libraries.
ends = pd.to_datetime(trials["end"]).sort_values().iloc[len(trials) // 10 :]
seconds = (ends.max() - ends.min()).total_seconds()
print(f"{len(ends)} empty trials in {seconds:.1f} s: {len(ends) / seconds:.0f} a second")
