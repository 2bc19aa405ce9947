"""The default training beside the paper's recipe run serially, which is timed once and scaled.

    python benchmarks/paper_recipe.py FILE... --out DIR

The recipe is timed by `hab-ray reproduce`'s own trials and final fits, for one station and one
horizon, and multiplied by the stations and the four horizons. Both are scored on its test year.
"""

import argparse
import subprocess
from pathlib import Path

import pandas as pd
from watching import HAB_RAY, watch

import hab_ray
from hab_ray.config import HORIZONS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    asked = parser.parse_args()
    asked.out.mkdir()
    paper, run = asked.out / "paper", asked.out / "run"
    options = ["--until", "2021-12-31", "--out", str(run)]
    ours = watch([*HAB_RAY, "train", *asked.files, *options], stdout=subprocess.DEVNULL)
    whole = watch([*HAB_RAY, "reproduce", *asked.files, "--out", str(paper)])

    fits = pd.read_csv(paper / "run" / "fits.csv").query("stage == 'final'")
    one = pd.read_csv(paper / "run" / "trials.csv")["seconds"].sum() + fits["seconds"].sum()
    model = hab_ray.load_model(run / "model.hab")
    serial = one * len(model.manifest.stations) * len(HORIZONS)
    print(f"reproduce: {whole.seconds:.0f} s; its trials and final fits, one by one: {one:.0f} s")
    print(
        f"train: {ours.seconds:.1f} s, {ours.cpu_seconds / ours.seconds:.2f} cores busy, "
        f"{ours.peak_gb:.2f} GB; the recipe for all: {serial:.0f} s, {serial / ours.seconds:.0f}x"
    )

    theirs = pd.read_csv(paper / "forecasts.csv", parse_dates=["origin"])
    table = hab_ray.backtest(model, asked.files, theirs["origin"].min())
    both = theirs.merge(table, on=["station", "origin", "horizon", "observed"])
    both = both[both["count_age_weeks"] == 0]
    for name, column in (("the recipe", "mean_final"), ("the default", "mean")):
        print(f"RMSE of {name}: {((both[column] - both['observed']) ** 2).mean() ** 0.5:.3f}")
