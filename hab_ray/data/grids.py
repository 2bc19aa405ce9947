"""Grids of cells that do not mean anything yet, and a frame as one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.data.limits import FULL_ROOM, Room

# A header is looked for in this many rows.
HEAD_ROWS = 60


@dataclass(frozen=True)
class Column:
    """Cells as positions in a list of the distinct ones, so that each is interpreted once."""

    codes: NDArray[np.intp]
    distinct: list[Any]

    def take(self, rows: NDArray[Any]) -> "Column":
        codes, used = pd.factorize(self.codes[rows])
        return Column(codes, [self.distinct[code] for code in used.tolist()])

    def spread(self, per_distinct: Sequence[Any], dtype: Any) -> NDArray[Any]:
        return np.array(per_distinct, dtype=dtype)[self.codes]

    def filled(self) -> NDArray[np.bool_]:
        return self.spread([bool(text_of(cell)) for cell in self.distinct], bool)

    def text(self, row: int | np.integer) -> str:
        return text_of(self.distinct[self.codes[row]])


@dataclass(frozen=True)
class Grid:
    file: str
    columns: list[Column]
    # How many cells each row has. Only delimited text can be ragged.
    widths: NDArray[np.intp]
    sheet: str = ""
    delimiter: str = ","
    # The names of a frame's columns. In a file, the header is among the cells.
    header: list[str] | None = None

    def row(self, row: int) -> list[str]:
        return [column.text(row) for column in self.columns]


def text_of(cell: object) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"
    text = "" if cell is None else str(cell).strip().strip("\ufeff\u200b").strip()
    # Spreadsheets keep text from being converted by writing it as 'text or ="text".
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text[1:] if re.match(r"'[-=+@\d']", text) else text


def frame_grid(name: str, frame: pd.DataFrame, room: Room = FULL_ROOM) -> Grid:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.rename_axis("date").reset_index(allow_duplicates=True)
    room.refuse_large_table(len(frame), len(frame.columns), name)
    columns = []
    for _, values in frame.items():
        try:
            codes, distinct = pd.factorize(values.array)
        except (TypeError, NotImplementedError):  # lists and other unhashable cells
            codes, distinct = pd.factorize(values.map(str).array)
        cells = [str(cell) if isinstance(cell, bool) else cell for cell in distinct.tolist()]
        columns.append(Column(np.where(codes < 0, len(cells), codes), [*cells, ""]))
    widths = np.full(len(frame), len(columns))
    return Grid(name, columns, widths, header=[text_of(header) for header in frame.columns])
