"""What every model family learns from and forecasts from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from hab_ray.config import HORIZONS

WEEK = np.timedelta64(7, "D")
# With fewer cases than this, a horizon is neither searched on nor called verified.
FEWEST_CASES = 10


@dataclass(frozen=True)
class Inputs:
    """One row per station and origin. Counts are on the log scale, and NaN is unknown.

    `usual`, `anchor` and `targets` have a column per horizon. `usual` is the level of the target
    week in earlier years. `anchor` is the recent level, drawn toward `usual`. `table`
    is rows by `columns`; `window` is rows by past weeks, oldest first, by `channels`.
    """

    paper: bool
    station: np.ndarray
    river: np.ndarray
    origin: np.ndarray
    age: np.ndarray
    has_neighbours: np.ndarray
    latest: np.ndarray
    usual: np.ndarray
    anchor: np.ndarray
    # Added to the log-odds of a zero, per horizon; see models/drift.py.
    zero_shift: np.ndarray
    # Added to the level, per horizon; see models/steps.py.
    step: np.ndarray
    columns: tuple[str, ...]
    table: np.ndarray
    channels: tuple[str, ...]
    window: np.ndarray
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.origin)

    @property
    def target_weeks(self) -> np.ndarray:
        return self.origin[:, None] + WEEK * np.array(HORIZONS)

    @property
    def year_fraction(self) -> np.ndarray:
        return (self.origin - self.origin.astype("datetime64[Y]")).astype(float) / 365.25

    @property
    def cases(self) -> np.ndarray:
        """Where a forecast is scored: its origin week and its target week both have a count."""
        return (self.age == 0)[:, None] & ~np.isnan(self.targets)

    def column(self, name: str) -> np.ndarray:
        return self.table[:, self.columns.index(name)]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in self._row_fields()})

    def only_targets(self, keep: np.ndarray) -> Self:
        return replace(self, targets=np.where(keep, self.targets, np.nan))

    def with_targets(self) -> Self:
        """The rows that there is something to learn from."""
        return self.take(~np.isnan(self.targets).all(axis=1))

    def before(self, cutoff: np.datetime64) -> Self:
        """The rows and targets that were known before the week `cutoff`."""
        known = self.take(self.origin < cutoff)
        return known.only_targets(known.target_weeks < cutoff)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in parts[0]._row_fields()
        }
        return replace(parts[0], **joined)

    def _row_fields(self) -> list[str]:
        return [f.name for f in fields(self) if isinstance(getattr(self, f.name), np.ndarray)]


def variable_of(column: str) -> str | None:
    """The water reading or daily series that a column is made from, if any."""
    topic, name, *_ = column.split(".")
    return name if topic in ("water", "genera", "daily") else None
