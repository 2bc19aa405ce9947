"""The default training beside the paper's recipe run serially, which is timed once and scaled.

    python benchmarks/paper_recipe.py FILE... --out DIR [--reproduced FOLDER]

The recipe is timed by `hab-ray reproduce`'s own trials and final fits, for one station and one
horizon, and multiplied by the stations and the four horizons. FOLDER holds a finished `reproduce`.

Both are scored on the recipe's test year: on that station and horizon, and then on all of them.
For that, the recipe is fitted to each with one seed and the parameters that its one search found.
"""

import argparse
import subprocess
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from watching import CORES, HAB_RAY, watch

import hab_ray
from hab_ray.config import HORIZONS, Target
from hab_ray.data.reading import read_record
from hab_ray.ensemble.model import Manifest
from hab_ray.evaluation.scores import skill
from hab_ray.features import Inputs, build_inputs
from hab_ray.models import BOOSTERS, NETWORK
from hab_ray.reproduction.published import FIRST_YEAR, TEST_YEAR
from hab_ray.training.folds import Period
from hab_ray.training.plan import FitOrder, Group, budget
from hab_ray.training.tasks import fit

KEYS = ["station", "origin", "horizon"]
TEST = Period(np.datetime64(f"{TEST_YEAR}-01-01"), np.datetime64(f"{TEST_YEAR + 1}-01-01"))


def refitted(recipe: Manifest, station: Inputs, horizon: int) -> pd.DataFrame:
    """The recipe's forecasts of the test year, from the years before it."""
    searched, effort = recipe.groups[0], budget(recipe.settings)["effort"]
    group = Group("", station.only_targets(np.array(HORIZONS) == horizon), (), TEST, effort, 0)
    means = {}
    for family in (*BOOSTERS, NETWORK):
        order = FitOrder("", family, searched.params[family], "fold", TEST.start, TEST.end, seed=0)
        means[family] = np.maximum(fit(group, order).arrays["forecasts"][:, horizon - 1, 0], 0)
    tested = station.take(TEST.rows(station))
    keys = dict(zip(KEYS, (tested.station, tested.origin, horizon), strict=True))
    return pd.DataFrame(keys | {"recipe": searched.combiner.blend(means)["final"]})


def everywhere(recipe: Manifest, files: list[str]) -> pd.DataFrame:
    record = read_record(files, recipe.settings)
    samples = record.samples[record.samples["date"].dt.year.between(FIRST_YEAR, TEST_YEAR)]
    inputs = build_inputs(replace(record, samples=samples), recipe.settings)
    stations = [inputs.take(inputs.station == code) for code in np.unique(inputs.station)]
    pairs = [(station, horizon) for station in stations for horizon in HORIZONS]
    with ProcessPoolExecutor(CORES, get_context("spawn")) as workers:
        return pd.concat(workers.map(partial(refitted, recipe), *zip(*pairs, strict=True)))


def compare(title: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    # `skill` gives its gain over a baseline with an interval, so the recipe stands in for one.
    both = ours.merge(theirs, on=KEYS).assign(mean_persistence=lambda table: table["recipe"])
    (row,) = skill(both[both["week"].dt.year == TEST_YEAR], Target(), by=()).itertuples()
    print(
        f"{title:34}{row.n:6}{row.rmse_persistence:8.3f}{row.rmse:9.3f}{row.gain_persistence:+7.1%}"
        f" ({row.gain_persistence_low:+.1%} to {row.gain_persistence_high:+.1%})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--reproduced", type=Path, metavar="FOLDER")
    asked = parser.parse_args()
    asked.out.mkdir()
    paper, run = asked.reproduced or asked.out / "paper", asked.out / "run"
    options = ["--until", f"{TEST_YEAR - 1}-12-31", "--out", str(run)]
    ours = watch([*HAB_RAY, "train", *asked.files, *options], stdout=subprocess.DEVNULL)
    if not asked.reproduced:
        watch([*HAB_RAY, "reproduce", *asked.files, "--out", str(paper)])

    fits = pd.read_csv(paper / "run" / "fits.csv").query("stage == 'final'")
    one = pd.read_csv(paper / "run" / "trials.csv")["seconds"].sum() + fits["seconds"].sum()
    model = hab_ray.load_model(run / "model.hab")
    serial = one * len(model.manifest.stations) * len(HORIZONS)
    print(f"reproduce's trials and final fits, one by one: {one:.0f} s")
    print(
        f"train: {ours.seconds:.1f} s, {ours.cpu_seconds / ours.seconds:.2f} cores busy, "
        f"{ours.peak_gb:.2f} GB; the recipe for all: {serial:.0f} s, {serial / ours.seconds:.0f}x"
    )

    table = hab_ray.backtest(model, asked.files, f"{TEST_YEAR}-01-01")
    searched = pd.read_csv(paper / "forecasts.csv", parse_dates=["origin"], dtype={"station": str})
    print(f"\nRMSE in {TEST_YEAR:<26} cases  recipe  default   gain (90% interval)")
    compare(
        "the searched station and horizon",
        table,
        searched[KEYS].assign(recipe=searched["mean_final"]),
    )
    refits = everywhere(hab_ray.load_model(paper / "run" / "model.hab").manifest, asked.files)
    compare("the same, refitted with one seed", table, refits.merge(searched[KEYS]))
    for horizon in HORIZONS:
        compare(f"all stations, horizon {horizon}", table, refits[refits["horizon"] == horizon])
    compare("all stations and horizons", table, refits)
