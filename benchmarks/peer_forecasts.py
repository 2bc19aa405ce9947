"""One peer's forecasts from every origin, and its times. Run by peers.py in the peers' environment.

peer_forecasts.py chronos2|autogluon PANEL.csv FROM THREADS FOLDER
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

LEVELS = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
READINGS = ["water_temp", "ph", "oxygen", "turbidity", "chlorophyll", "secchi"]
CONTEXT_WEEKS = 320


def chronos2(panel, origins, folder):
    """Zero-shot, a river's stations jointly, with its mean temperature and chlorophyll-a."""
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    wide = panel.pivot(index="week", columns="station").astype("float32")

    def forecast():
        pasts = [wide.loc[:origin].tail(CONTEXT_WEEKS) for origin in origins]
        tasks = [
            {
                "target": past["log_cells"].to_numpy().T,
                "past_covariates": {
                    name: past[name].mean(axis=1).to_numpy()
                    for name in ("water_temp", "chlorophyll")
                },
            }
            for past in pasts
        ]
        quantiles, _ = pipeline.predict_quantiles(tasks, 4, LEVELS, batch_size=64)
        return np.stack([each.numpy() for each in quantiles])

    return forecast


def autogluon(panel, origins, folder):
    """Seven models at their defaults and their weighted ensemble, fitted once."""
    from autogluon.timeseries import TimeSeriesDataFrame, TimeSeriesPredictor

    def series(frame):
        return TimeSeriesDataFrame.from_data_frame(frame, "station", "week")

    names = "SeasonalNaive Theta RecursiveTabular DirectTabular TemporalFusionTransformer"
    predictor = TimeSeriesPredictor(
        target="log_cells",
        prediction_length=4,
        freq="W-MON",
        eval_metric="WQL",
        quantile_levels=LEVELS,
        path=folder / "autogluon",
        verbosity=2,
    ).fit(
        series(panel[panel["week"] < origins[0]]),
        hyperparameters={name: {} for name in [*names.split(), "DeepAR", "PatchTST"]},
        num_val_windows=13,
        refit_every_n_windows=None,
        time_limit=600,
    )
    predictor.persist()
    station = pd.factorize(panel["station"], sort=True)[0]

    def forecast():
        # Every origin in one call, each as series of its own.
        pasts = [
            panel.assign(station=number * 1000 + station)[panel["week"] <= origin]
            for number, origin in enumerate(origins)
        ]
        made = predictor.predict(series(pd.concat(pasts))).sort_index()
        return made[list(map(str, LEVELS))].to_numpy()

    return forecast


if __name__ == "__main__":
    peer, panel_file, start, threads, folder = sys.argv[1:]
    torch.set_num_threads(int(threads))
    panel = pd.read_csv(panel_file, parse_dates=["week"]).set_index(["station", "week"])
    every = pd.MultiIndex.from_product([level.sort_values() for level in panel.index.levels])
    panel = panel.reindex(every)[["log_cells", *READINGS]].reset_index()
    origins = pd.date_range(start, panel["week"].max(), freq="W-MON")

    started = time.perf_counter()
    forecast = {"chronos2": chronos2, "autogluon": autogluon}[peer](panel, origins, Path(folder))
    ready = time.perf_counter()
    quantiles = np.sort(np.maximum(forecast(), 0).reshape(-1, len(LEVELS)))
    seconds = {"prepare": ready - started, "backtest": time.perf_counter() - ready}

    keys = pd.MultiIndex.from_product(
        [origins, every.levels[0], [1, 2, 3, 4]], names=["origin", "station", "horizon"]
    )
    table = pd.DataFrame(quantiles, keys, [f"q{round(100 * level):02d}" for level in LEVELS])
    table.assign(mean=quantiles.mean(axis=1)).to_csv(Path(folder, f"{peer}.csv"))
    Path(folder, f"{peer}.json").write_text(json.dumps(seconds))
