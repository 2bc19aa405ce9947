"""Rows of delimited text whose cells do not lie under the header's."""

import re

import numpy as np
from numpy.typing import NDArray

from hab_ray.data.dates import looks_like_date
from hab_ray.data.grids import Grid, text_of
from hab_ray.data.headers import Header
from hab_ray.data.numbers import is_number
from hab_ray.data.table import Table

_LONGEST_ROW = 500


def overflowing(
    grid: Grid, header: Header, rows: NDArray[np.intp], dated: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """An unquoted 1,234 takes two cells and shifts the rest of its row."""
    if grid.header is not None:
        return np.zeros(len(rows), bool)
    width = _width(grid, header)
    widths = grid.widths[rows]
    filled = np.zeros(len(rows), bool)
    for column in grid.columns[width:]:
        filled |= column.filled()[rows]
    usual = int(np.bincount(widths[dated], minlength=1).argmax())
    return filled | (widths > max(width, usual))


def misparted(
    table: Table, grid: Grid, header: Header, numberless: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Rows that seem to hold no number, since all is in one cell or the station was left out."""
    dated, date_at = ~np.isnat(table.dates), header.positions["date"]
    undated = np.flatnonzero(numberless & ~dated)
    first = grid.columns[0].take(table.rows[undated] - 1)
    in_one = first.spread([_is_a_row(text_of(cell), date_at) for cell in first.distinct], bool)
    is_figure = np.array([is_number(label.text) for label in table.labels], bool)
    is_figure[table.label_of[~numberless]] = False
    short = grid.widths[table.rows - 1] < _width(grid, header)
    return np.union1d(undated[in_one], np.flatnonzero(dated & short & is_figure[table.label_of]))


def _width(grid: Grid, header: Header) -> int:
    return int(grid.widths[header.row : header.first_data_row].max(initial=0))


def _is_a_row(text: str, date_at: int) -> bool:
    """Whether it has a date in the date's place, and a number. A sentence seldom ends in one."""

    def is_dated(cells: list[str]) -> bool:
        return len(cells) > max(date_at, 1) and looks_like_date(cells[date_at].strip())

    cells, words = re.split("[,;|\t]", text[:_LONGEST_ROW]), text[:_LONGEST_ROW].split()
    if is_dated(cells) and any(map(is_number, cells[:date_at] + cells[date_at + 1 :])):
        return True
    return is_dated(words) and is_number(words[-1])
