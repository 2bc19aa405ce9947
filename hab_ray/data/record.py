"""What the files said, once cleaned: the one thing that the rest of the product reads."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hab_ray.config import Target

SHOWN_COLUMNS = ["file", "row", "station", "date", "column", "value", "reason"]
SET_ASIDE_COLUMNS = [*SHOWN_COLUMNS, "latest", "unread_until"]


@dataclass(frozen=True)
class Station:
    code: str
    name: str
    name_ko: str
    # Stations on one river are neighbours. A higher order is further downstream.
    river: str = ""
    order: int | None = None
    daily: tuple[str, ...] = ()


@dataclass(frozen=True)
class Record:
    """Samples and daily values.

    `samples` has one row per `station` (a code) and `date`, sorted by both. `cells` holds the
    target in its own unit, whichever column the settings name, and NaN where there is no count.
    Every other column is a float variable. `daily` has one row per `series` and `date`, then
    float variables; NaN or an absent day is unknown, never dry. `stations` runs river by river,
    upstream first.
    """

    samples: pd.DataFrame
    daily: pd.DataFrame
    stations: tuple[Station, ...]
    set_aside: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=SET_ASIDE_COLUMNS))
    simulated: bool = False

    def until(self, day: pd.Timestamp) -> Self:
        """The record as it stood at the end of `day`."""
        samples = self.samples[self.samples["date"] <= day]
        present = set(samples["station"].unique())
        return replace(
            self,
            samples=samples,
            daily=self.daily[self.daily["date"] <= day],
            set_aside=self.set_aside[~(self.set_aside["date"] > day)],
            stations=tuple(station for station in self.stations if station.code in present),
        )


def to_log(values: ArrayLike, target: Target) -> NDArray[np.float64]:
    return np.log10(1 + np.asarray(values, dtype=float) / target.log_offset)


def from_log(log_values: ArrayLike, target: Target) -> NDArray[np.float64]:
    return (10 ** np.asarray(log_values, dtype=float) - 1) * target.log_offset
