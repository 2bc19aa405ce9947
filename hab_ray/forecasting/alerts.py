"""The two-sample rule. Levels are numbered: 0 is none, 1 is the lowest threshold, and so on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hab_ray.config import Target
from hab_ray.data.panel import week_numbers
from hab_ray.data.record import Record, to_log

# After longer without a count, as at a lake sampled only in summer, the rule starts afresh.
LAPSE_WEEKS = 26
# A longer run of samples is taken to have settled the level.
FEW_SAMPLES = 26
# How many of the latest gaps between samples show a station's rhythm.
RHYTHM_GAPS = 4


@dataclass(frozen=True)
class AlertState:
    """A level, and the newest sample."""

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


def levels_after(bands: np.ndarray, start: int = 0) -> np.ndarray:
    """The level after each of a run of samples. `start` is the level and the band before them."""
    previous = np.concatenate([[start], bands[:-1]])
    levels = np.zeros(len(bands), int)
    # Each threshold is passed when two samples running reach it, and left when two do not.
    for threshold in range(1, bands.max(initial=start) + 1):
        agree = (bands >= threshold) == (previous >= threshold)
        decided = np.maximum.accumulate(np.where(agree, np.arange(len(bands)), -1))
        levels += np.where(decided >= 0, bands[decided], start) >= threshold
    return levels


def state_at(record: Record, station: np.ndarray, week: np.ndarray, target: Target) -> AlertState:
    """Each station's state at the end of each week, which must follow its first count."""
    codes, owner, dates, counts = _counted(record)
    # Numbered so that two stations' weeks lie further apart than any lapse.
    weeks = (owner << 32) + week_numbers(dates)
    starts = np.flatnonzero(np.diff(weeks) > LAPSE_WEEKS) + 1
    runs = np.split(band(to_log(counts, target), target), starts)
    levels = np.concatenate([levels_after(bands) for bands in runs])
    wanted = (codes.get_indexer(station) << 32) + week_numbers(week)
    last = np.searchsorted(weeks, wanted, side="right") - 1
    return AlertState(
        levels[last] * (wanted - weeks[last] <= LAPSE_WEEKS), counts[last], dates[last]
    )


def rule_caveats(record: Record, target: Target) -> dict[str, list[str]]:
    """Stations whose level hangs on samples before the record, and those not sampled weekly."""
    codes, owner, dates, counts = _counted(record)
    found: dict[str, list[str]] = {"level_unknown": [], "not_weekly": []}
    for rows in np.split(np.arange(len(owner)), np.flatnonzero(np.diff(owner)) + 1):
        code = codes[owner[rows[0]]]
        if len(rows) <= FEW_SAMPLES:
            bands = band(to_log(counts[rows], target), target)
            if levels_after(bands)[-1] != levels_after(bands, len(target.thresholds))[-1]:
                found["level_unknown"].append(code)
        gaps = np.diff(week_numbers(dates[rows[-RHYTHM_GAPS - 1 :]]))
        if (gaps > 1).sum() > RHYTHM_GAPS / 2:
            found["not_weekly"].append(code)
    return found


def levels_along(
    paths: np.ndarray, level: np.ndarray, last_count: np.ndarray, age: np.ndarray, target: Target
) -> np.ndarray:
    """The level after each week of each path (rows, horizons, paths). A week is one sample."""
    levels = band(paths, target)
    standing, previous = age < LAPSE_WEEKS, band(to_log(last_count, target), target)
    level, previous = (level * standing)[:, None], (previous * standing)[:, None]
    for week in range(paths.shape[1]):
        sample = levels[:, week].copy()
        level = np.clip(level, np.minimum(previous, sample), np.maximum(previous, sample))
        levels[:, week], previous = level, sample
    return levels


def _counted(record: Record) -> tuple[pd.Index, np.ndarray, np.ndarray, np.ndarray]:
    """The stations' codes, and each count's station number, day and value."""
    counts = record.samples["cells"].to_numpy()
    counted = ~np.isnan(counts)
    owner, codes = pd.factorize(record.samples["station"].array)
    dates = record.samples["date"].to_numpy("datetime64[D]")
    return pd.Index(codes), owner[counted], dates[counted], counts[counted]
