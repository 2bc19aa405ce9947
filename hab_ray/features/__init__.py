"""The record as model inputs. One function serves training, backtests and the server alike."""

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS, Settings
from hab_ray.data.record import Record
from hab_ray.features import causal
from hab_ray.features.grid import lay_out
from hab_ray.features.inputs import Inputs
from hab_ray.features.paper import paper_features
from hab_ray.features.standard import NEIGHBOUR_WEEKS, standard_features

__all__ = ["Inputs", "build_inputs"]


def build_inputs(
    record: Record,
    settings: Settings,
    first_origin: pd.Timestamp | None = None,
    last_origin: pd.Timestamp | None = None,
) -> Inputs:
    """A row for each station and origin week, from the station's first count on."""
    grid = lay_out(record, settings.target, last_origin)
    latest, age = causal.carry_forward(grid.log_cells)
    usual = causal.usual(grid.log_cells)
    features = (paper_features if settings.preset == "paper" else standard_features)(grid, usual)

    counted_lately = ~np.isnan(latest) & (age <= NEIGHBOUR_WEEKS)
    wanted = ~np.isnan(latest)
    if first_origin is not None:
        wanted &= grid.weeks >= first_origin
    if last_origin is not None:
        wanted &= grid.weeks <= last_origin
    station, week = np.nonzero(wanted)

    def rows(arrays: list[np.ndarray]) -> np.ndarray:
        return np.stack([array[station, week] for array in arrays], axis=-1)

    past = week[:, None] - np.arange(features.window_weeks)[::-1]
    window = np.stack(list(features.channels.values()), -1)[station[:, None], np.maximum(past, 0)]
    window[past < 0] = np.nan
    return Inputs(
        paper=settings.preset == "paper",
        station=np.array([each.code for each in record.stations])[station],
        river=np.array([each.river for each in record.stations])[station],
        origin=grid.weeks.to_numpy("datetime64[D]")[week],
        age=age[station, week],
        has_neighbours=grid.has_neighbours(counted_lately)[station, week],
        latest=latest[station, week],
        usual=rows(list(usual[1:])),
        anchor=rows(features.anchors),
        zero_shift=np.zeros((len(week), len(HORIZONS))),
        step=np.zeros((len(week), len(HORIZONS))),
        columns=tuple(features.table),
        table=rows(list(features.table.values())).astype(np.float32),
        channels=tuple(features.channels),
        window=window.astype(np.float32),
        targets=rows([causal.lag(grid.log_cells, -horizon) for horizon in HORIZONS]),
    )
