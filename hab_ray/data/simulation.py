"""Made-up rivers that behave like the Nakdong, for the demo and for tests."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray import storage
from hab_ray.data import limits
from hab_ray.data.dates import parse_day, today
from hab_ray.data.safe_csv import csv_bytes
from hab_ray.errors import SettingsError

# A Sunday in the bloom season.
DEFAULT_END = "2024-08-18"
_STATIONS_PER_RIVER = 8
_SMALLEST_COUNT = 10


def simulate(
    stations: int = 8,
    years: int = 10,
    seed: int = 0,
    *,
    end: str | pd.Timestamp = DEFAULT_END,
    southern: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Weekly samples and daily rain for the `years` up to `end`, each labelled as simulated.

    Blooms grow in warm water, drift downstream and are flushed out by rain. A river has up to
    eight stations. With `southern`, summer is in January.
    """
    if min(stations, years) < 1 or seed < 0:
        raise SettingsError("stations and years must be at least 1, and the seed at least 0")
    if years >= limits.SPAN_YEARS or stations * years * 53 > limits.STATION_WEEKS:
        raise SettingsError(
            f"simulate makes less than {limits.SPAN_YEARS} years, and at most "
            f"{limits.STATION_WEEKS:,} station-weeks"
        )
    last = pd.Timestamp(parse_day(end, "end"))
    if last > pd.Timestamp(today()):
        raise SettingsError(
            f"end: {last:%Y-%m-%d} is after today, so its samples would not be read"
        )
    weeks = round(years * 365.25 / 7)
    days = pd.date_range(
        last - pd.Timedelta(days=last.day_of_week + 7 * weeks - 7), periods=7 * weeks
    )
    rivers = [
        _river(number, min(_STATIONS_PER_RIVER, stations - first), days, southern, seed)
        for number, first in enumerate(range(0, stations, _STATIONS_PER_RIVER), 1)
    ]
    frames = (pd.concat(parts).assign(simulated="yes") for parts in zip(*rivers, strict=True))
    samples, daily = (frame[frame["date"] <= last].reset_index(drop=True) for frame in frames)
    return samples, daily


def save_simulation(frames: tuple[pd.DataFrame, pd.DataFrame], out: storage.Location) -> list[str]:
    files = [storage.join(out, f"simulated_{name}.csv") for name in ("samples", "rain")]
    for file, frame in zip(files, frames, strict=True):
        storage.write_bytes(file, csv_bytes(frame, float_format="%.15g"))
    return files


def _river(
    number: int, size: int, days: pd.DatetimeIndex, southern: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.default_rng([seed, number])
    # 1 in early August, or in early February in the south, and -1 half a year later.
    summer = np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 218) / 365.25) * (-1) ** southern
    monsoon = np.maximum(np.roll(summer, -12), 0) ** 4
    wet = random.random(len(days)) < 0.2 + 0.25 * monsoon
    rain = wet * random.gamma(0.6, 9 + 22 * monsoon)
    # The record ends in a dry spell, so that one which ends in summer ends in a bloom.
    rain[-35:] *= 0.15
    rain = rain.round(1)

    # Samples are taken on Mondays, so a week's rain acts on the next week's sample.
    rain_before = np.concatenate([[0], rain.reshape(-1, 7).sum(axis=1)[:-1]])
    weeks = len(rain_before)
    warmth = 16.5 + 12.5 * summer[::7] + _drift(random, (weeks,), 0.7, 1.0) - rain_before / 60
    temperature = np.maximum(warmth[:, None] + 0.2 * np.arange(size) - 0.7, 1.0)
    bloom = _bloom(random, temperature, rain_before)

    def noise(scale: float) -> NDArray[np.float64]:
        return random.normal(0, scale, bloom.shape)

    counts = np.round(10 ** np.minimum(bloom + noise(0.48), 6.2))
    lively = np.maximum(bloom, 0)
    turbidity = np.exp(1.2 + rain_before[:, None] / 130 + 0.08 * lively + noise(0.3))
    readings = {
        "cells": np.where(counts < _SMALLEST_COUNT, 0, counts),
        "water_temp": np.maximum(temperature + noise(0.4), 0.2).round(1),
        "ph": (7.7 + 0.17 * lively + noise(0.25)).round(1),
        "oxygen": np.maximum(14 - 0.22 * temperature + 0.3 * lively + noise(0.9), 1).round(1),
        "turbidity": np.minimum(turbidity, 900).round(1),
        "chlorophyll": np.exp(2.2 + 0.22 * lively + noise(0.45)).round(1),
    }
    # Floods and ice stop a whole river's sampling. Single samples go missing too.
    stopped = (rain_before > 190) | ((warmth < 4) & (random.random(weeks) < 0.4))
    taken = ~stopped[:, None] & (random.random(bloom.shape) > 0.02)
    taken[-1] = True
    order, week = np.nonzero(taken.T)
    letter = _letters(number)
    river = f"Simulated river {letter}"
    places = pd.DataFrame(
        {
            "station": f"SIM-{letter}{place}",
            "name": f"Simulated {letter}{place}",
            "name_ko": f"모의 {letter}{place}",
            "river": river,
            "river_order": place,
        }
        for place in range(1, size + 1)
    )
    samples = places.iloc[order].assign(
        date=days[::7][week], **{name: values[week, order] for name, values in readings.items()}
    )
    return samples, pd.DataFrame({"river": river, "date": days, "rain_mm": rain})


def _bloom(
    random: np.random.Generator, temperature: NDArray[np.float64], rain: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The true log10 of cells/mL, by week and station."""
    weeks, size = temperature.shape
    richness = np.linspace(-0.35, 0.45, _STATIONS_PER_RIVER)[-size:]
    good_spell = _drift(random, (weeks, 1), 0.95, 0.14)[::-1]
    capacity = -0.1 + 5.2 / (1 + np.exp(-(temperature - 17.5) / 4.5)) + richness + good_spell
    shocks = random.normal(0, 0.36, (weeks, 1)) + random.normal(0, 0.36, (weeks, size))
    flushing = np.minimum(np.maximum(rain - 20, 0) / 70, 2.2)
    bloom = np.empty_like(capacity)
    level = capacity[0]
    for week in range(weeks):
        from_upstream = np.concatenate([level[:1], level[:-1]])
        level = 0.45 * level + 0.2 * from_upstream + 0.35 * capacity[week] + shocks[week]
        level = bloom[week] = np.clip(level - flushing[week], -0.8, 6)
    return bloom


def _drift(
    random: np.random.Generator, shape: tuple[int, ...], memory: float, step: float
) -> NDArray[np.float64]:
    values = random.normal(0, step, shape)
    for week in range(1, len(values)):
        values[week] += memory * values[week - 1]
    return values


def _letters(number: int) -> str:
    """A to Z, then AA."""
    more, last = divmod(number - 1, 26)
    return (_letters(more) if more else "") + chr(ord("A") + last)
