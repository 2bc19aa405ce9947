"""Whether a forecast's stated chances came true, as points to plot against the diagonal."""

import numpy as np
import pandas as pd

from hab_ray.config import QUANTILE_LEVELS, Target
from hab_ray.ensemble.columns import QUANTILE_COLUMNS, chance_column
from hab_ray.evaluation.scores import reached

BIN_EDGES = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95)


def shares_below(cases: pd.DataFrame) -> list[float]:
    """For each quantile, the share of outcomes below it.

    A sample of 0 ties with every quantile that is 0. It is spread evenly over the chance that the
    forecast gave to 0, so that a sound forecast of a winter lies on the diagonal.
    """
    levels = np.array(QUANTILE_LEVELS)
    quantiles, observed = cases[QUANTILE_COLUMNS].to_numpy(), cases[["observed"]].to_numpy()
    tied = (quantiles <= 0) & (observed <= 0)
    midpoints = np.array([1, *(levels[:-1] + levels[1:]) / 2, 1])
    chance_of_zero = midpoints[tied.sum(axis=1, keepdims=True)]
    return np.where(tied, levels / chance_of_zero, observed <= quantiles).mean(axis=0).tolist()


def reliability(cases: pd.DataFrame, threshold: float, target: Target) -> list[list[float]]:
    """For each band of stated chance: its mean, how often the threshold was reached, and n."""
    stated = cases[chance_column(threshold)].to_numpy()
    above = reached(cases["observed"].to_numpy(), threshold, target)
    if not above.any():
        return []
    bands = np.digitize(stated, BIN_EDGES)
    return [
        [stated[inside].mean(), above[inside].mean(), int(inside.sum())]
        for inside in (bands == band for band in np.unique(bands))
    ]
