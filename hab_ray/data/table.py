"""A table once read: a place, a day and checked values in each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.data.notes import Note


class Label(NamedTuple):
    """What a row says about where it was measured."""

    station: str = ""
    name: str = ""
    place: str = ""
    name_ko: str = ""
    river: str = ""
    river_order: str = ""

    @property
    def text(self) -> str:
        if self.station and self.name:
            return self.station
        return f"{self.station or self.name or self.name_ko} {self.place}".strip()


@dataclass(frozen=True)
class Table:
    where: str
    # The title, sheet name and file name, which may say where an unlabelled table belongs.
    hints: tuple[str, str, str]
    labels: list[Label]
    label_of: NDArray[np.intp]
    rows: NDArray[np.intp]
    dates: NDArray[np.datetime64]
    samples: dict[str, NDArray[np.float64]]
    daily: dict[str, NDArray[np.float64]]
    is_panel: bool
    simulated: bool

    def take(self, keep: NDArray[Any]) -> "Table":
        label_of, used = pd.factorize(self.label_of[keep])
        return replace(
            self,
            labels=[self.labels[at] for at in used],
            label_of=label_of,
            rows=self.rows[keep],
            dates=self.dates[keep],
            samples={name: values[keep] for name, values in self.samples.items()},
            daily={name: values[keep] for name, values in self.daily.items()},
        )

    @cached_property
    def _latest_days(self) -> NDArray[np.datetime64]:
        """For each row, the latest day that its station's other rows suggest, at one a week."""
        dates = pd.Series(self.dates.astype("datetime64[us]"))
        weeks = dates.groupby(self.label_of).cumcount() * pd.Timedelta(weeks=1)
        above = (dates - weeks).groupby(self.label_of).shift(1).groupby(self.label_of).ffill()
        below = (dates + weeks).groupby(self.label_of).shift(-1).groupby(self.label_of).bfill()
        # A label with no date at all, such as "Average", is no station's new sample.
        return pd.Series(np.fmax(above + weeks, below - weeks)).fillna(dates.min()).to_numpy()

    def note(self, at: int | np.integer, reason: str, column: str = "", value: str = "") -> Note:
        return Note(
            file=self.where,
            row=int(self.rows[at]),
            station=self.labels[self.label_of[at]].text,
            date=self.dates[at],
            column=column,
            value=value,
            reason=reason,
            latest=self._latest_days[at],
        )
