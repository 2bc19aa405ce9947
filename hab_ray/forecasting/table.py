"""The forecast table: a row per station, origin and horizon."""

import math

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS, Target
from hab_ray.data.record import Record, from_log
from hab_ray.data.stations import name_key
from hab_ray.ensemble.columns import COMPARED, QUANTILE_COLUMNS, chance_column
from hab_ray.ensemble.combiner import Combined
from hab_ray.ensemble.experience import NOTABLE_SHARE, handed_over
from hab_ray.ensemble.model import StationGroup
from hab_ray.ensemble.spread import quantiles
from hab_ray.features import Inputs
from hab_ray.features.causal import otherwise
from hab_ray.features.inputs import variable_of
from hab_ray.forecasting.alerts import band, level_names, levels_along, state_at

DECIMALS = 4


def tabulate(
    inputs: Inputs, combined: Combined, group: StationGroup, record: Record, target: Target
) -> pd.DataFrame:
    state = state_at(record, inputs.station, inputs.origin, target)
    levels = levels_along(combined.paths, state.level, state.last_count, inputs.age, target)
    bands = band(combined.paths, target)
    ranges = np.moveaxis(quantiles(combined.paths), -1, 0).round(DECIMALS)
    spread = dict(zip(QUANTILE_COLUMNS, ranges, strict=True))
    digits = max(0, math.ceil(-math.log10(target.log_offset))) + 2 * (target.column != "cells")
    names = {station.code: station.name for station in record.stations}
    means = combined.means | {
        "persistence": inputs.latest[:, None],
        "seasonal": otherwise(inputs.usual, inputs.latest[:, None]),
    }
    columns = {
        "station": inputs.station,
        "origin": inputs.origin.astype("datetime64[us]"),
        "horizon": np.array([HORIZONS]),
        "week": inputs.target_weeks.astype("datetime64[us]"),
        "mean": means["final"].round(DECIMALS),
        **spread,
        **{
            chance_column(threshold): (bands >= number).mean(axis=-1)
            for number, threshold in enumerate(target.thresholds.values(), 1)
        },
        "name": np.array([names[code] for code in inputs.station]),
        "cells": from_log(spread["q50"], target).round(digits),
        "cells_low": from_log(spread["q10"], target).round(digits),
        "cells_high": from_log(spread["q90"], target).round(digits),
        "count_age_weeks": inputs.age,
        "last_count": state.last_count,
        "last_sample": state.last_date.astype("datetime64[us]"),
        "alert_level": np.array(level_names(target))[state.level],
        **{
            f"chance_{name}": (levels == number).mean(axis=-1)
            for number, name in enumerate(level_names(target))
        },
        "p_alert_by": (np.maximum.accumulate(levels, axis=1) > 0).mean(axis=-1),
        "verified": np.isin([HORIZONS], group.verified),
        "lacked": _lacked(inputs, group, combined),
        # Adding 0 leaves no negative zero in a file.
        "step": handed_over(inputs.step, 0, combined.beyond).round(2) + 0,
        **{f"mean_{name}": means[name].round(DECIMALS) for name in COMPARED},
    }
    shape = (len(inputs), len(HORIZONS))
    return pd.DataFrame(
        {
            name: np.broadcast_to(values.reshape(len(values), -1), shape).flatten()
            for name, values in columns.items()
        },
        copy=False,
    )


def _lacked(inputs: Inputs, group: StationGroup, combined: Combined) -> np.ndarray:
    """Per row, what the model learned with and this forecast went without, joined by spaces."""
    missing = {name: np.zeros(len(inputs), bool) for name in group.variables}
    for column in group.columns:
        # An anomaly also needs earlier years, whose lack is named apart.
        if (variable := variable_of(column)) in missing and not column.endswith(".anomaly"):
            missing[variable] |= np.isnan(inputs.column(column))
    missing["earlier_years"] = np.isnan(inputs.usual).any(axis=1)
    if "river.level_gap" in group.columns:
        missing["neighbours"] = ~inputs.has_neighbours
    trained = set(map(name_key, group.stations))
    missing["training"] = np.array([name_key(code) not in trained for code in inputs.station])
    missing["experience"] = combined.beyond >= NOTABLE_SHARE
    names, rows = np.array(list(missing)), np.column_stack(list(missing.values()))
    return np.array([" ".join(names[row]) for row in rows])
