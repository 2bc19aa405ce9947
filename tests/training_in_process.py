"""Trains with default parameters and no Ray, for tests of everything that comes after a search."""

import pandas as pd

from hab_ray.config import Settings
from hab_ray.models import FAMILIES
from hab_ray.training.assembly import assemble_model
from hab_ray.training.plan import make_plan
from hab_ray.training.tasks import fit

TINY = {"budget": {"trials": 2, "folds": 2, "seeds": 2, "effort": 0.2}}


def train_in_process(record, config=TINY):
    plan = make_plan(record, Settings().updated(config))
    orders = [o for g in plan.groups for f in FAMILIES for o in plan.fit_orders(g, f, {})]
    fits = [(order, fit(plan.groups[order.group], order)) for order in orders]
    trials = pd.DataFrame(columns=["station", "family", "trial", "loss", "seconds"])
    return assemble_model(plan, trials, fits, {})
