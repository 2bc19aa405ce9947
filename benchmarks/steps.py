"""What following a change of level gains, on real counts with simulated changes laid over them.

    python benchmarks/steps.py NAKDONG.csv [--peers-python .venv-peers/bin/python]

The record is the lowest three weirs until 2021. Models are made as in designs.py, and scored on
origins from 2019 by the quantile score. With the peers' environment (see peers.py), Chronos-2
forecasts the same cases.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from designs import LAST_DAY, SETTINGS, WITHOUT_IN_MEMBERS, losses, out_of_fold, stretch
from peers import run_peer

from hab_ray.data.panel import weekly_panel
from hab_ray.data.reading import read_record
from hab_ray.ensemble.columns import QUANTILE_COLUMNS
from hab_ray.ensemble.spread import quantile_loss
from hab_ray.features import build_inputs
from hab_ray.features.inputs import WEEK
from hab_ray.models.guide import Guide
from hab_ray.models.steps import LOOK_BACK, STEP_CHANCE, notable, with_steps

FIRST_ORIGIN = "2019-01-01"
CELLS_PER_COLONY = 30
# The factor on the counts, its first and last day, and how many weirs it reaches, from upstream.
CHANGES = {
    "none": (1, "2019-01-01", LAST_DAY, 3),
    "20 times fewer from 2019": (1 / 20, "2019-01-01", LAST_DAY, 3),
    "6 times more from 2019": (6, "2019-01-01", LAST_DAY, 3),
    "30 times fewer from 2019 at one weir": (1 / 30, "2019-01-01", LAST_DAY, 1),
    "20 times fewer in 2019 only": (1 / 20, "2019-01-01", "2019-12-31", 3),
    "20 times fewer from June 2017": (1 / 20, "2017-06-01", LAST_DAY, 3),
}


def changed(record, factor, first, last, weirs):
    samples = record.samples
    chosen = samples["station"].isin([station.code for station in record.stations[:weirs]])
    chosen &= samples["date"].between(first, last)
    cells = samples["cells"] * factor
    if factor < 1:
        # A thin sample may hold no colony at all, and then reads zero.
        cells *= np.random.default_rng(0).poisson(cells.fillna(0) / CELLS_PER_COLONY) > 0
    return replace(record, samples=samples.assign(cells=cells.where(chosen, samples["cells"])))


def cases_of(inputs):
    cases = losses(inputs, out_of_fold(inputs))
    return cases[cases["origin"] >= FIRST_ORIGIN]


def weeks_to_notice(inputs):
    """From the start of 2019 until a model trained before it names any weir."""
    start = np.datetime64(FIRST_ORIGIN)
    guide = Guide.fit(inputs.before(start).with_targets())
    later = with_steps(inputs.take(inputs.origin >= start - LOOK_BACK), guide, STEP_CHANCE)
    named = later.origin[(later.origin >= start) & notable(later.step).any(axis=1)]
    return (named.min() - start) // WEEK if len(named) else np.nan


def chronos_score(record, cases, python):
    with tempfile.TemporaryDirectory() as folder:
        panel = weekly_panel(record, SETTINGS.target)
        table, _ = run_peer(python, "chronos2", panel, FIRST_ORIGIN, Path(folder))
    scored = cases.merge(table, "left", ["station", "origin", "horizon"])
    return quantile_loss(scored[QUANTILE_COLUMNS].to_numpy(), scored["observed"].to_numpy()).mean()


def scores(record, peers_python):
    inputs = build_inputs(record, SETTINGS)
    cases = cases_of(inputs)
    found = {"hab-ray": cases["quantile"].mean()}
    with WITHOUT_IN_MEMBERS["following steps"]():
        found["without steps"] = cases_of(inputs)["quantile"].mean()
        with WITHOUT_IN_MEMBERS["a level that wanders"]():
            found["without wander too"] = cases_of(inputs)["quantile"].mean()
    if peers_python:
        found["Chronos-2"] = chronos_score(record, cases, peers_python)
    return found | {"weeks to a notice": weeks_to_notice(inputs)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("nakdong")
    parser.add_argument("--peers-python")
    asked = parser.parse_args()
    weirs = stretch(read_record(asked.nakdong, SETTINGS, until=LAST_DAY), slice(-3, None))
    rows = {name: scores(changed(weirs, *how), asked.peers_python) for name, how in CHANGES.items()}
    print(pd.DataFrame(rows).T.round(4).to_string())
