"""A table once read: a place, a day and checked values in each row."""

from dataclasses import dataclass, replace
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

    def note(self, at: int | np.integer, reason: str, column: str = "", value: str = "") -> Note:
        beside = [self.dates[row] for row in (at - 1, at + 1) if 0 <= row < len(self.dates)]
        return Note(
            file=self.where,
            row=int(self.rows[at]),
            station=self.labels[self.label_of[at]].text,
            date=self.dates[at],
            column=column,
            value=value,
            reason=reason,
            beside=np.max(beside) if beside else None,
        )
