"""What it means for two run folders to hold the same model."""

import pandas as pd

from hab_ray.ensemble.archive import load_model
from hab_ray.forecasting.forecast import answer, prepare
from hab_ray.training.search import TIMING_COLUMNS


def assert_same_model(folder, other, record):
    def outcome(run):
        model = load_model(str(run / "model.hab"))
        return (
            pd.read_csv(run / "trials.csv").drop(columns=TIMING_COLUMNS),
            pd.read_csv(run / "scores.csv"),
            answer(model, prepare(model.manifest, record, model.settings())),
        )

    for table, expected in zip(outcome(folder), outcome(other), strict=True):
        pd.testing.assert_frame_equal(table, expected, check_exact=True)
