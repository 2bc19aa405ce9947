"""The weekly panel as station-by-week arrays, and each station's view of its river."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hab_ray.config import CELL_UNIT, Target
from hab_ray.data.panel import daily_values, weekly_panel
from hab_ray.data.record import Record, from_log
from hab_ray.errors import DataError
from hab_ray.features import causal
from hab_ray.units import concentration_factor

# A reading older than this says nothing about the water now.
READING_WEEKS = 4
# The weather before the first sample counts too. No input reaches back further than this.
LEAD_DAYS = 60


@dataclass(frozen=True)
class Features:
    """Station-by-week arrays. A name starts with its topic, which drivers are summed by."""

    table: dict[str, np.ndarray]
    channels: dict[str, np.ndarray]
    window_weeks: int
    anchors: list[np.ndarray]


@dataclass(frozen=True)
class Grid:
    record: Record
    target: Target
    weeks: pd.DatetimeIndex
    panel: pd.DataFrame
    cells: tuple[np.ndarray, np.ndarray]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.record.stations), len(self.weeks)

    @cached_property
    def log_cells(self) -> np.ndarray:
        return self.values("log_cells")

    def cells_per_ml(self) -> np.ndarray:
        """The count, whether or not it is the target."""
        factor = concentration_factor(self.target.unit, CELL_UNIT)
        if self.target.column == "cells" and factor:
            return factor * from_log(self.log_cells, self.target)
        return self.values("cyanobacteria")

    def values(self, variable: str) -> np.ndarray:
        return self._spread(self.panel.get(variable, np.nan))

    def daily_mean(self, variable: str, days: int) -> np.ndarray:
        """The mean of the days up to each week's last sample, unknown if a third are missing."""
        means = np.full(self.shape, np.nan)
        for rows, series in self._daily:
            if variable in series:
                running = series[variable].rolling(days, min_periods=(2 * days + 2) // 3).mean()
                means[rows] = running.to_numpy()[self._last_day[rows]]
        return means

    def river_mean(self, values: np.ndarray) -> np.ndarray:
        means = np.empty(self.shape)
        for rows in self._rivers:
            means[rows] = causal.known_mean(values[rows])
        return means

    def has_neighbours(self, counted: np.ndarray) -> np.ndarray:
        others = np.empty(self.shape, bool)
        for rows in self._rivers:
            others[rows] = counted[rows].sum(axis=0) > counted[rows]
        return others

    def neighbour(self, values: np.ndarray, upstream: bool) -> np.ndarray:
        """The value at the nearest station that has one, in that direction; else one's own."""
        nearest = np.full(self.shape, np.nan)
        for river in self._rivers:
            rows = [row for row in river if self.record.stations[row].order is not None]
            rows = rows if upstream else rows[::-1]
            nearest[rows] = causal.lag(causal.carry_forward(values[rows].T)[0], 1).T
        return causal.otherwise(nearest, values)

    def _spread(self, values: pd.Series | float) -> np.ndarray:
        spread = np.full(self.shape, np.nan)
        spread[self.cells] = values
        return spread

    @cached_property
    def _rivers(self) -> list[list[int]]:
        return list(self._rows_by("river").values())

    @cached_property
    def _daily(self) -> list[tuple[list[int], pd.DataFrame]]:
        first = self.weeks[0] - pd.Timedelta(days=LEAD_DAYS)
        days = pd.date_range(first, periods=LEAD_DAYS + 7 * len(self.weeks))
        return [
            (rows, daily_values(self.record, self.record.stations[rows[0]]).reindex(days))
            for series, rows in self._rows_by("daily").items()
            if series
        ]

    @cached_property
    def _last_day(self) -> np.ndarray:
        weekday = self._spread(self.panel["last_sample"].dt.day_of_week)
        return LEAD_DAYS + 7 * np.arange(len(self.weeks)) + causal.otherwise(weekday, 0).astype(int)

    def _rows_by(self, attribute: str) -> dict[object, list[int]]:
        rows: dict[object, list[int]] = {}
        for row, station in enumerate(self.record.stations):
            rows.setdefault(getattr(station, attribute), []).append(row)
        return rows


def lay_out(record: Record, target: Target, last_week: pd.Timestamp | None) -> Grid:
    """Every week of the record, and on to `last_week` if the record ends before it."""
    if not record.samples["cells"].notna().any():
        raise DataError("The files hold no count on or before that day.")
    panel = weekly_panel(record, target)
    first, last = panel["week"].min(), panel["week"].max()
    weeks = pd.date_range(first, max(last, last_week or last), freq="7D")
    stations = pd.Index([station.code for station in record.stations])
    cells = stations.get_indexer(panel["station"]), weeks.get_indexer(panel["week"])
    return Grid(record, target, weeks, panel, cells)
