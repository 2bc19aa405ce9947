"""The default inputs: a station's history, its season, its river, its water and the weather.

A name that ends in `_gap` is a level less the station's latest count.
"""

import numpy as np

from hab_ray.config import HORIZONS
from hab_ray.features.causal import carry_forward, lag, otherwise, recent, smooth
from hab_ray.features.grid import READING_WEEKS, Features, Grid

WINDOW_WEEKS = 8
NEIGHBOUR_WEEKS = 2
WATER = ("water_temp", "chlorophyll", "ph", "oxygen", "nitrogen", "phosphorus")
DAILY = {"rain_mm": (3, 14), "inflow": (3, 14), "outflow": (7,)}

Columns = dict[str, np.ndarray]


def standard_features(grid: Grid, usual: np.ndarray) -> Features:
    latest, age = carry_forward(grid.log_cells)
    level = otherwise(smooth(grid.log_cells, 1), latest)
    usual = np.stack([otherwise(own, grid.river_mean(own)) for own in usual])
    table = (
        _history(grid.log_cells, latest, age, level)
        | _season(grid, latest, usual)
        | _river(grid, latest)
        | _water(grid)
        | _daily(grid)
    )
    channels = {
        "own.latest": latest,
        "own.stale": 1.0 * (age > 0),
        "season.usual": usual[0],
        "river.level": latest + table["river.level_gap"],
        "upstream.level": latest + table["upstream.level_gap"],
        "river.downstream": latest + table["river.downstream_gap"],
        "water.water_temp": table["water.water_temp"],
    }
    # The older the count, the further the anchor has drifted from it to the usual level.
    anchors = [
        level + otherwise(usual[horizon] - level, 0) * (1 - 0.93 * 0.86 ** (horizon + age))
        for horizon in HORIZONS
    ]
    return Features(table, channels, WINDOW_WEEKS, anchors)


def _history(counts: np.ndarray, latest: np.ndarray, age: np.ndarray, level: np.ndarray) -> Columns:
    lags = [lag(latest, weeks) for weeks in (1, 2, 3)]
    is_zero = np.where(np.isnan(counts), np.nan, counts == 0)
    return {
        "own.latest": latest,
        "own.age": np.minimum(age, 26),
        **{f"own.lag{weeks}_gap": past - latest for weeks, past in enumerate(lags, 1)},
        "own.mean1_gap": level - latest,
        **{f"own.mean{weeks}_gap": smooth(counts, weeks) - latest for weeks in (2, 4, 10)},
        "own.highest_gap": np.fmax.reduce([latest, *lags]) - latest,
        "own.lowest_gap": np.fmin.reduce([latest, *lags]) - latest,
        "own.zeros.now": 1.0 * (latest == 0),
        "own.zeros.lately": smooth(is_zero, 2),
        "own.zeros.season": smooth(is_zero, 8),
        "own.zeros.nonzero_gap": smooth(np.where(counts > 0, counts, np.nan), 2) - latest,
        "own.zeros.jumpiness": smooth(np.abs(counts - lags[0]), 4),
    }


def _season(grid: Grid, latest: np.ndarray, usual: np.ndarray) -> Columns:
    phase = np.broadcast_to(2 * np.pi * grid.weeks.day_of_year.to_numpy() / 365.25, grid.shape)
    return {
        "season.phase": phase,
        "season.sin": np.sin(phase),
        "season.cos": np.cos(phase),
        "season.sin2": np.sin(2 * phase),
        "season.cos2": np.cos(2 * phase),
        **{f"season.usual{horizon}_gap": usual[horizon] - latest for horizon in HORIZONS},
    }


def _river(grid: Grid, latest: np.ndarray) -> Columns:
    now = recent(grid.log_cells, NEIGHBOUR_WEEKS)
    change = now - lag(latest, 1)
    lately = np.where(np.isnan(now), np.nan, smooth(grid.log_cells, 2))
    river, upstream = grid.river_mean(now), grid.neighbour(now, upstream=True)
    downstream = grid.neighbour(now, upstream=False)
    levels = {
        "upstream.level": upstream,
        "upstream.further": grid.neighbour(upstream, upstream=True),
        "upstream.lately": grid.neighbour(lately, upstream=True),
        "river.downstream": downstream,
        "river.downstream_further": grid.neighbour(downstream, upstream=False),
        "river.downstream_lately": grid.neighbour(lately, upstream=False),
        "river.level": river,
        "river.lately": grid.river_mean(lately),
    }
    return {f"{name}_gap": otherwise(values - latest, 0) for name, values in levels.items()} | {
        "upstream.change": grid.neighbour(change, upstream=True),
        "river.change": grid.river_mean(change),
        "river.trend": grid.river_mean(now - lately),
        "river.zeros": grid.river_mean(np.where(np.isnan(now), np.nan, now == 0)),
        "river.standing": smooth(grid.log_cells - river, 10),
        "river.rank": smooth(grid.log_cells - river, 150),
    }


def _water(grid: Grid) -> Columns:
    columns = {}
    for variable in WATER:
        values = grid.values(variable)
        values = np.log10(1 + values) if variable == "chlorophyll" else values
        now = recent(values, READING_WEEKS)
        columns[f"water.{variable}"] = now
        columns[f"water.{variable}.change"] = grid.river_mean(now - smooth(values, 2))
    return columns


def _daily(grid: Grid) -> Columns:
    return {
        f"daily.{variable}.{days}": np.arcsinh(grid.daily_mean(variable, days))
        for variable, spans in DAILY.items()
        for days in spans
    }
