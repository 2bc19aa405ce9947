"""hab-ray's quick preset beside Chronos-2 and AutoGluon: time and quantile score in one run.

    python -m venv .venv-peers && .venv-peers/bin/pip install -r benchmarks/peers_requirements.txt
    python benchmarks/peers.py FILE... --peers-python .venv-peers/bin/python --out DIR

All may use every core. Each backtest is timed with its model loaded and its data read.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import pandas as pd
from watching import CORES, HAB_RAY, watch

import hab_ray
from hab_ray.ensemble.columns import QUANTILE_COLUMNS
from hab_ray.ensemble.spread import quantile_loss
from hab_ray.evaluation.scores import cases_of

KEY = ["station", "origin", "horizon"]


def timed_backtest(model, record, start):
    hab_ray.forecast(model, record)
    started = time.perf_counter()
    table = hab_ray.backtest(model, record, start)
    return table, time.perf_counter() - started


def quantile_score(forecasts, cases):
    scored = cases[[*KEY, "observed"]].merge(forecasts[[*KEY, *QUANTILE_COLUMNS]], "left", KEY)
    losses = quantile_loss(scored[QUANTILE_COLUMNS].to_numpy(), scored["observed"].to_numpy())
    return pd.Series(losses).groupby(scored["horizon"]).mean(skipna=False).sum(skipna=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--peers-python", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--from", dest="start", default="2022-01-01")
    parser.add_argument("--model", help="Also backtest this model, such as the default preset's.")
    asked = parser.parse_args()
    asked.out.mkdir()
    read = hab_ray.check(asked.files)
    read.panel.to_csv(asked.out / "panel.csv", index=False)

    until = f"{pd.Timestamp(asked.start) - pd.Timedelta(days=1):%Y-%m-%d}"
    options = ["--preset", "quick", "--until", until, "--out", str(asked.out / "quick")]
    trained = watch([*HAB_RAY, "train", *asked.files, *options], stdout=subprocess.DEVNULL)
    ours = {"quick": (asked.out / "quick" / "model.hab", trained.seconds)}
    rows = {}
    for name, (file, seconds) in (ours | {"given": (asked.model, None)}).items():
        if file:
            model = hab_ray.load_model(file)
            table, backtest = timed_backtest(model, read.record, asked.start)
            cases = cases_of(table, model.settings().target)
            rows[f"hab-ray, {name}"] = (seconds, backtest, quantile_score(table, cases))
    for peer in ("autogluon", "chronos2"):
        script = Path(__file__).with_name("peer_forecasts.py")
        arguments = [peer, asked.out / "panel.csv", asked.start, str(CORES), asked.out]
        subprocess.run([asked.peers_python, script, *arguments], check=True)
        seconds = json.loads((asked.out / f"{peer}.json").read_text())
        table = pd.read_csv(asked.out / f"{peer}.csv", parse_dates=["origin"])
        rows[peer] = (seconds["prepare"], seconds["backtest"], quantile_score(table, cases))
    print(pd.DataFrame(rows, ["train or load, s", "backtest, s", "quantile score"]).T.round(3))
