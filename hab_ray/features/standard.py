"""The default inputs: a station's history, its season, its river, its water and the weather.

A name that ends in `_gap` is a level less the station's latest count.
"""

import numpy as np

from hab_ray.config import HORIZONS
from hab_ray.features import causal
from hab_ray.features.causal import carry_forward, lag, otherwise, recent, smooth
from hab_ray.features.grid import READING_WEEKS, Features, Grid

WINDOW_WEEKS = 8
NEIGHBOUR_WEEKS = 2
NUTRIENTS = ("nitrogen", "phosphorus")
GENERA = ("microcystis", "anabaena", "oscillatoria", "aphanizomenon")
# A sample of fewer cells/mL says little about its make-up.
FEW_CELLS = 50
DAILY = {"rain_mm": (3, 14, 45), "inflow": (3, 14), "outflow": (7,)}
FLOOD_DAYS = (5, 14, 28)
# Below about 200 cells/mL, whether a count reads zero depends on the laboratory.
BLOOM_FLOOR = 2.3

Columns = dict[str, np.ndarray]


def standard_features(grid: Grid, usual: np.ndarray) -> Features:
    latest, age = carry_forward(grid.log_cells)
    level = otherwise(smooth(grid.log_cells, 1), latest)
    usual = np.stack([otherwise(own, grid.river_mean(own)) for own in usual])
    table = (
        _history(grid.log_cells, latest, age, level)
        | _season(grid)
        | _river(grid, latest)
        | _bloom(grid)
        | _traces(grid)
        | _water(grid)
        | _genera(grid)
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
    return {
        "own.latest": latest,
        "own.age": np.minimum(age, 26),
        "own.mean1_gap": level - latest,
        **{f"own.mean{weeks}_gap": smooth(counts, weeks) - latest for weeks in (2, 4, 10)},
    }


def _season(grid: Grid) -> Columns:
    phase = np.broadcast_to(2 * np.pi * grid.weeks.day_of_year.to_numpy() / 365.25, grid.shape)
    return {"season.sin": np.sin(phase), "season.cos": np.cos(phase)}


def _river(grid: Grid, latest: np.ndarray) -> Columns:
    now = recent(grid.log_cells, NEIGHBOUR_WEEKS)
    change = now - lag(latest, 1)
    lately = np.where(np.isnan(now), np.nan, smooth(grid.log_cells, 2))
    river, upstream = grid.river_mean(now), grid.neighbour(now, upstream=True)
    is_zero = np.where(np.isnan(grid.log_cells), np.nan, grid.log_cells == 0)
    counted = np.where(grid.log_cells > 0, grid.log_cells, np.nan)
    above_river = counted - grid.river_mean(counted)
    # A station that has no count yet is not there, or a replay would know of its coming.
    further = grid.neighbour(np.where(np.isnan(latest), np.nan, upstream), upstream=True)
    levels = {
        "upstream.level": upstream,
        "upstream.further": further,
        "upstream.lately": grid.neighbour(lately, upstream=True),
        "river.downstream": grid.neighbour(now, upstream=False),
        "river.downstream_lately": grid.neighbour(lately, upstream=False),
        "river.level": river,
        "river.lately": grid.river_mean(lately),
    }
    return {f"{name}_gap": otherwise(values - latest, 0) for name, values in levels.items()} | {
        "upstream.change": grid.neighbour(change, upstream=True),
        "river.change": grid.river_mean(change),
        "river.trend": grid.river_mean(now - lately),
        "river.zeros": grid.river_mean(np.where(np.isnan(now), np.nan, now == 0)),
        # Laboratories change how little they can count, and that shows in a year's zeros.
        "river.zeros_in_year": grid.river_mean(smooth(is_zero, 52)),
        "own.standing": smooth(grid.log_cells - river, 10),
        "own.rank": smooth(grid.log_cells - river, 150),
        **{f"own.above_river{weeks}": smooth(above_river, weeks) for weeks in (4, 30)},
    }


def _bloom(grid: Grid) -> Columns:
    """Recent levels with all low counts alike, so that a line can treat high ones differently."""
    floored = np.maximum(grid.log_cells, BLOOM_FLOOR)
    now = smooth(floored, 0.3)
    return {
        "own.bloom": now,
        "own.bloom_lately": smooth(floored, 2),
        "river.bloom": grid.river_mean(now),
    }


def _traces(grid: Grid) -> Columns:
    """How small the counts above zero run, which shows how little is being counted."""
    found = np.where(grid.log_cells > 0, np.minimum(grid.log_cells, BLOOM_FLOOR), np.nan)
    sampled = ~np.isnan(recent(grid.log_cells, READING_WEEKS))
    return {"river.traces": grid.river_mean(np.where(sampled, smooth(found, 1.5), np.nan))}


def _water(grid: Grid) -> Columns:
    warmth = grid.values("water_temp")
    now, unusual = recent(warmth, READING_WEEKS), smooth(warmth - causal.usual(warmth)[0], 1)
    return {
        "water.water_temp": now,
        "water.water_temp.change": grid.river_mean(now - smooth(warmth, 2)),
        "water.water_temp.anomaly": grid.river_mean(np.where(np.isnan(now), np.nan, unusual)),
        **{f"water.{name}": recent(grid.values(name), READING_WEEKS) for name in NUTRIENTS},
    }


def _genera(grid: Grid) -> Columns:
    """Aphanizomenon withstands the cold, so a bloom that holds it lasts into the winter."""
    genera, count = np.array([grid.values(genus) for genus in GENERA]), grid.cells_per_ml()
    total, own = np.nansum(genera, axis=0), grid.values("aphanizomenon")
    # Once genera are being counted, a blank is a zero if the others make up the count.
    begun = np.logical_or.accumulate(~np.isnan(genera).all(axis=0), axis=-1)
    own = np.where(np.isnan(own) & begun & (total >= 0.9 * count), 0, own)
    share = own / (np.fmax(total, count) + FEW_CELLS)
    lately = np.where(np.isnan(recent(share, READING_WEEKS)), np.nan, smooth(share, 0.5))
    return {"genera.aphanizomenon": grid.river_mean(lately)}


def _daily(grid: Grid) -> Columns:
    compressed = {
        f"daily.{variable}.{days}": np.arcsinh(grid.daily_mean(variable, days))
        for variable, spans in DAILY.items()
        for days in spans
    }
    # Uncompressed, a flood stands out from an ordinary wet spell.
    floods = {f"daily.rain_mm.flood{days}": grid.daily_mean("rain_mm", days) for days in FLOOD_DAYS}
    return compressed | floods
