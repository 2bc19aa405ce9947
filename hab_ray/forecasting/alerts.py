"""The two-sample rule. Levels are numbered: 0 is none, 1 is the lowest threshold, and so on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hab_ray.config import Target
from hab_ray.data.panel import week_numbers
from hab_ray.data.record import Record, to_log


@dataclass(frozen=True)
class AlertState:
    """A level, and the sample that the next one is paired with."""

    level: np.ndarray
    last_count: np.ndarray
    last_date: np.ndarray


def level_names(target: Target) -> list[str]:
    return ["none", *target.thresholds]


def band(log_cells: np.ndarray, target: Target) -> np.ndarray:
    """How many thresholds each value is at or above."""
    bands = np.zeros(np.shape(log_cells), np.int8)
    for threshold in to_log(list(target.thresholds.values()), target):
        bands += log_cells >= threshold
    return bands


def levels_after(bands: np.ndarray) -> np.ndarray:
    """The level after each of a station's samples, starting from none."""
    previous = np.concatenate([[0], bands[:-1]])
    levels = np.zeros(len(bands), int)
    # Each threshold is passed when two samples running reach it, and left when two do not.
    for threshold in range(1, bands.max(initial=0) + 1):
        agree = (bands >= threshold) == (previous >= threshold)
        decided = np.maximum.accumulate(np.where(agree, np.arange(len(bands)), -1))
        levels += (decided >= 0) & (bands[decided] >= threshold)
    return levels


def state_at(record: Record, station: np.ndarray, week: np.ndarray, target: Target) -> AlertState:
    """Each station's state at the end of each week, which must follow its first count."""
    counts = record.samples["cells"].to_numpy()
    counted = ~np.isnan(counts)
    owner, codes = pd.factorize(record.samples["station"].array)
    owner, counts = owner[counted], counts[counted]
    dates = record.samples["date"].to_numpy("datetime64[D]")[counted]
    by_station = np.split(band(to_log(counts, target), target), np.flatnonzero(np.diff(owner)) + 1)
    levels = np.concatenate([levels_after(bands) for bands in by_station])
    wanted = (pd.Index(codes).get_indexer(station) << 32) + week_numbers(week)
    last = np.searchsorted((owner << 32) + week_numbers(dates), wanted, side="right") - 1
    return AlertState(levels[last], counts[last], dates[last])


def levels_along(
    paths: np.ndarray, level: np.ndarray, last_count: np.ndarray, target: Target
) -> np.ndarray:
    """The level after each week of each path (rows, horizons, paths). A week is one sample."""
    levels = band(paths, target)
    level, previous = level[:, None], band(to_log(last_count, target), target)[:, None]
    for week in range(paths.shape[1]):
        sample = levels[:, week].copy()
        level = np.clip(level, np.minimum(previous, sample), np.maximum(previous, sample))
        levels[:, week], previous = level, sample
    return levels
