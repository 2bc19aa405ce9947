"""The inputs of Ahn, Kim & Kim (2023): past weeks of one station's own readings."""

import numpy as np

from hab_ray.config import HORIZONS
from hab_ray.features.causal import carry_forward, lag, recent
from hab_ray.features.grid import READING_WEEKS, Features, Grid

# The paper does not give its sequence length.
WINDOW_WEEKS = 4
WATER = ("water_temp", "ph", "oxygen", "nitrogen", "phosphorus")


def paper_features(grid: Grid, usual: np.ndarray) -> Features:
    channels = {
        "own.latest": carry_forward(grid.log_cells)[0],
        **{f"water.{name}": recent(grid.values(name), READING_WEEKS) for name in WATER},
        "season.month": np.broadcast_to(grid.weeks.month.to_numpy(float), grid.shape),
        "daily.rain_mm": 7 * grid.daily_mean("rain_mm", 7),
    }
    table = {
        f"{name}.lag{weeks}": lag(values, weeks)
        for name, values in channels.items()
        for weeks in range(WINDOW_WEEKS)
    }
    return Features(table, channels, WINDOW_WEEKS, [channels["own.latest"] for _ in HORIZONS])
