"""Operations on station-by-week arrays in which no week's result depends on a later week."""

import numpy as np

from hab_ray.config import HORIZONS

WEEKS_PER_YEAR = 365.2425 / 7
SEASON_HALF_LIFE_YEARS = 12
# Narrow, because the monsoon empties a river in much the same weeks each year.
SEASON_KERNEL = {-2: 0.14, -1: 0.61, 0: 1.0, 1: 0.61, 2: 0.14}


def lag(values: np.ndarray, weeks: int, fill: float = np.nan) -> np.ndarray:
    shifted = np.full(values.shape, fill, float)
    if weeks > 0:
        shifted[..., weeks:] = values[..., :-weeks]
    else:
        shifted[..., : max(values.shape[-1] + weeks, 0)] = values[..., -weeks:]
    return shifted


def carry_forward(values: np.ndarray, limit: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
    """The latest known value, if no older than `limit` steps, and its age."""
    steps = np.arange(values.shape[-1])
    source = np.maximum.accumulate(np.where(np.isnan(values), -1, steps), axis=-1)
    age = steps - source
    carried = np.take_along_axis(values, np.maximum(source, 0), axis=-1)
    return np.where(age <= limit, carried, np.nan), age


def recent(values: np.ndarray, limit: int) -> np.ndarray:
    return carry_forward(values, limit)[0]


def smooth(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponentially weighted mean of the known values."""
    sums = _with_weights(values)
    # Doubling the reach each pass sums the whole past in a few whole-array steps.
    reach = 1
    while reach < 64 * half_life:
        sums[..., reach:] += 0.5 ** (reach / half_life) * sums[..., :-reach]
        reach *= 2
    return _mean(sums)


def usual(values: np.ndarray) -> np.ndarray:
    """Earlier years' level in this week and in each of the next four, on a new first axis."""
    weeks, ahead = values.shape[-1], max(HORIZONS)
    sums = np.pad(_with_weights(values), [(0, 0), (0, 0), (0, ahead)])
    nearby = sum(weight * lag(sums, offset, 0) for offset, weight in SEASON_KERNEL.items())
    earlier = np.zeros_like(sums)
    for years in range(1, int((weeks + ahead) / WEEKS_PER_YEAR) + 2):
        back = round(years * WEEKS_PER_YEAR)
        weight = 0.5 ** (years / SEASON_HALF_LIFE_YEARS)
        earlier[..., back:] += weight * np.asarray(nearby)[..., :-back]
    level = _mean(earlier)
    return np.stack([level[:, horizon : horizon + weeks] for horizon in (0, *HORIZONS)])


def known_mean(values: np.ndarray) -> np.ndarray:
    """The mean over the first axis of the values that are known."""
    return _mean(_with_weights(values).sum(axis=1))


def otherwise(values: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), fallback, values)


def _with_weights(values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return np.stack([np.where(known, values, 0), known])


def _mean(sums: np.ndarray) -> np.ndarray:
    return np.divide(sums[0], sums[1], out=np.full(sums[0].shape, np.nan), where=sums[1] > 0)
