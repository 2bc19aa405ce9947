"""The long table in which the Ecological Forecasting Initiative exchanges forecasts."""

import numpy as np
import pandas as pd

from hab_ray.config import QUANTILE_LEVELS, Target
from hab_ray.data.record import from_log
from hab_ray.ensemble.columns import QUANTILE_COLUMNS

# The middle of each tenth of the distribution, so that the members are equally likely.
MEMBER_LEVELS = np.linspace(0.05, 0.95, 10)


def efi_table(table: pd.DataFrame, target: Target) -> pd.DataFrame:
    """From `forecast_table`: an ensemble for each station and week, in the target's unit."""
    quantiles = table[QUANTILE_COLUMNS].to_numpy()
    members = np.concatenate([np.interp(MEMBER_LEVELS, QUANTILE_LEVELS, row) for row in quantiles])
    rows = table.loc[table.index.repeat(len(MEMBER_LEVELS))]
    return pd.DataFrame(
        {
            "project_id": "hab_ray",
            "model_id": "hab_ray_" + rows["model"] + np.where(rows["simulated"], "_simulated", ""),
            "reference_datetime": rows["origin"],
            "datetime": rows["week"],
            "duration": "P1W",
            "site_id": rows["station"],
            "family": "ensemble",
            "parameter": np.tile(np.arange(len(MEMBER_LEVELS)) + 1, len(table)),
            "variable": "cyanobacteria" if target.column == "cells" else target.column,
            "prediction": [float(f"{value:.4g}") for value in from_log(members, target)],
            "unit": target.unit,
            "notices": rows["notices"],
        }
    ).reset_index(drop=True)
