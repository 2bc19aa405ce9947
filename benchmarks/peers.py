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


def run_peer(python, peer, panel, start, folder):
    """The peer's forecasts from every origin since `start`, and its times."""
    script, file = Path(__file__).with_name("peer_forecasts.py"), folder / "panel.csv"
    panel.to_csv(file, index=False)
    subprocess.run([python, script, peer, file, start, str(CORES), folder], check=True)
    table = pd.read_csv(folder / f"{peer}.csv", parse_dates=["origin"])
    return table, json.loads((folder / f"{peer}.json").read_text())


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
        table, seconds = run_peer(asked.peers_python, peer, read.panel, asked.start, asked.out)
        rows[peer] = (seconds["prepare"], seconds["backtest"], quantile_score(table, cases))
    print(pd.DataFrame(rows, ["train or load, s", "backtest, s", "quantile score"]).T.round(3))
