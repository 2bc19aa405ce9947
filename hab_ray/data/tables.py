"""One grid read as a table: a place, a day and checked values in each row."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.config import Settings
from hab_ray.data.columns import ROLES, VARIABLES, Variable, Vocabulary, stated_unit, without_unit
from hab_ray.data.dates import parse_dates, today
from hab_ray.data.grids import Column, Grid, text_of
from hab_ray.data.headers import Header
from hab_ray.data.notes import Note, printable
from hab_ray.data.numbers import is_number, parse_numbers
from hab_ray.data.record import from_log
from hab_ray.errors import DataError

_PLACEHOLDERS = np.array([8888888, 88888888, 888888888, 9999999, 99999999, 999999999])
_ANY_TARGET = Variable("", "", 0, 1e15)
_FIRST_DAY = np.datetime64("1900-01-01")
_DAILY = {name for name, variable in VARIABLES.items() if variable.daily}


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
        return self.station or f"{self.name} {self.place}".strip() or self.name_ko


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

    def note(self, at: int, reason: str, column: str = "", value: str = "") -> Note:
        return Note(
            file=self.where,
            row=int(self.rows[at]),
            station=self.labels[self.label_of[at]].text,
            date=self.dates[at],
            column=column,
            value=value,
            reason=reason,
        )


def read_table(
    grid: Grid, header: Header, where: str, settings: Settings, until: np.datetime64 | None
) -> tuple[Table, list[Note]]:
    vocabulary = Vocabulary.of(settings)
    rows = np.arange(header.first_data_row, len(grid.widths))
    dates = _dates(grid, header, rows, where, settings)
    if until is not None:
        # The cut comes first, so that no later row has a say in anything below.
        rows, dates = rows[~(dates > until)], dates[~(dates > until)]
    columns = {meaning: grid.columns[at].take(rows) for meaning, at in header.positions.items()}
    measured = {name: column for name, column in columns.items() if name not in ROLES}
    # A whole panel gives its target by name, and only a trimmed one by its log alone.
    trimmed = "log_cells" in columns and "last_sample" not in header.names
    if trimmed and vocabulary.target not in measured:
        measured["log_cells"] = columns["log_cells"]
    values = parse_numbers(
        measured,
        {"cyanobacteria"},
        grid.delimiter,
        settings.reading.decimal,
        lambda at: f"{where}, row {rows[at] + 1}",
    )
    labels, label_of = _labels(columns, len(rows))
    marks = columns["simulated"].distinct if "simulated" in columns else []
    table = Table(
        where=where,
        hints=(header.title, grid.sheet, grid.file.replace("\\", "/").rpartition("/")[2]),
        labels=labels,
        label_of=label_of,
        rows=rows + 1,
        dates=dates,
        samples={},
        daily={},
        is_panel="log_cells" in columns,
        simulated=any(text_of(mark).lower() in ("yes", "true", "1") for mark in marks),
    )
    usable, notes = _usable_rows(table, grid, header, columns["date"], values)
    held = np.zeros(len(rows), bool)
    for name, numbers in values.items():
        written = header.names[header.positions[name]]
        if name == "rain_mm" and _is_kma(header):
            numbers[
                measured[name].spread([not text_of(c) for c in measured[name].distinct], bool)
            ] = 0
        is_target = name in (vocabulary.target, "log_cells")
        numbers, faults = _checked(name, numbers, written, is_target, settings)
        for reason, faulty in faults.items():
            for at in np.flatnonzero(faulty & usable):
                notes.append(table.note(at, reason, written, measured[name].text(at)))
        held |= ~np.isnan(numbers)
        kind = table.daily if name in _DAILY and not is_target else table.samples
        kind["cells" if is_target else name] = numbers
    if not table.samples:
        _refuse_hourly(table, columns["date"], usable)
    return table.take(usable & held), notes + _unknown_columns(grid, header, rows[usable], where)


def _dates(
    grid: Grid, header: Header, rows: NDArray[np.intp], where: str, settings: Settings
) -> NDArray[np.datetime64]:
    def parse(position: int) -> NDArray[np.datetime64]:
        column = grid.columns[position].take(rows)
        order = settings.reading.date_order
        return parse_dates(column, order, lambda at: f"{where}, row {rows[at] + 1}")

    dates = parse(header.positions["date"])
    names = [without_unit(name) for name in header.names]
    if "log_cells" in header.positions and "week" in names:
        # A panel's week without a count has no last sample.
        return np.where(np.isnat(dates), parse(names.index("week")), dates)
    return dates


def _labels(columns: dict[str, Column], height: int) -> tuple[list[Label], NDArray[np.intp]]:
    present = {field: columns[field] for field in Label._fields if field in columns}
    label_of = np.zeros(height, np.intp)
    for column in present.values():
        label_of = pd.factorize(label_of * len(column.distinct) + column.codes)[0]
    firsts = np.unique(label_of, return_index=True)[1]
    texts = (
        {field: printable(column.text(at)) for field, column in present.items()} for at in firsts
    )
    return [Label(**text) for text in texts], label_of


def _usable_rows(
    table: Table, grid: Grid, header: Header, date: Column, values: dict[str, NDArray[np.float64]]
) -> tuple[NDArray[np.bool_], list[Note]]:
    """Rows with a possible day and a place. Titles, notes and blank rows hold no number."""
    has_number = np.zeros(len(table.rows), bool)
    for numbers in values.values():
        has_number |= np.isfinite(numbers)
    named = np.array([bool(label.text) for label in table.labels], bool)[table.label_of]
    dated = ~np.isnat(table.dates)
    written = header.names[header.positions["date"]]
    faults = [
        (_overflowing(grid, header, table.rows - 1, dated), "", "more cells than the header has"),
        (~dated, written, "not a date"),
        (table.dates > today(), written, "dated after today"),
        (table.dates < _FIRST_DAY, written, "dated before 1900"),
        (~named & (named & dated).any(), "station", "no station is named"),
    ]
    usable = np.ones(len(table.rows), bool)
    notes = []
    for faulty, column, reason in faults:
        for at in np.flatnonzero(faulty & usable & has_number):
            notes.append(table.note(at, reason, column, date.text(at) if column == written else ""))
        usable &= ~faulty
    return usable, notes


def _overflowing(
    grid: Grid, header: Header, rows: NDArray[np.intp], dated: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """An unquoted 1,234 takes two cells and shifts the rest of its row."""
    width = grid.widths[header.row] if grid.header is None else len(grid.header)
    widths = grid.widths[rows]
    filled = np.zeros(len(rows), bool)
    for column in grid.columns[width:]:
        filled |= column.spread([bool(text_of(cell)) for cell in column.distinct], bool)[rows]
    usual = np.bincount(widths[dated], minlength=1).argmax()
    return filled | (widths > max(width, usual))


def _checked(
    name: str, numbers: NDArray[np.float64], written: str, is_target: bool, settings: Settings
) -> tuple[NDArray[np.float64], dict[str, NDArray[np.bool_]]]:
    """The values in our units and without the impossible ones, and those by their reason."""
    variable = VARIABLES.get(name, _ANY_TARGET)
    unreadable = np.isinf(numbers)
    placeholder = (numbers[:, None] == _PLACEHOLDERS).any(axis=1)
    unit = stated_unit(written)
    if name == "log_cells":
        numbers = from_log(np.minimum(numbers, 99), settings.target)
    elif name.endswith("_temp") and unit in ("°f", "f", "degf"):
        numbers = (numbers - 32) / 1.8
    elif is_target and unit == stated_unit(f"({settings.target.unit})"):
        variable = _ANY_TARGET if unit in variable.units else variable
    else:
        numbers = numbers * variable.units.get(unit, 1)
    low = max(variable.low, 0) if is_target else variable.low
    impossible = (numbers < low) | (numbers > variable.high)
    faults = {
        "not a number": unreadable,
        "a placeholder": placeholder,
        f"impossible: outside {low:,.10g} to {variable.high:,.10g}": (
            impossible & ~unreadable & ~placeholder
        ),
    }
    return np.where(unreadable | placeholder | impossible, np.nan, numbers), faults


def _is_kma(header: Header) -> bool:
    """KMA leaves a dry day's rain empty. In any other table an empty cell is unknown."""
    names = set(map(without_unit, header.names))
    return bool(names & {"일강수량", "sumrn"}) or {"지점", "강수량"} <= names


def _refuse_hourly(table: Table, date: Column, usable: NDArray[np.bool_]) -> None:
    days = len(np.unique(table.dates[usable]))
    if len(np.unique(date.codes[usable])) > 2 * days:
        raise DataError(f"{table.where}: has several times a day; give one row a day")


def _unknown_columns(grid: Grid, header: Header, rows: NDArray[np.intp], where: str) -> list[Note]:
    return [
        Note(
            file=where,
            row=header.row + 1 or None,
            column=header.names[at],
            reason="column not recognised; reading.columns can say what it holds",
        )
        for at in header.unknown
        if any(map(is_number, grid.columns[at].take(rows).distinct))
    ]
