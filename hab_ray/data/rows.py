"""The rows under a header, read into a table or set aside."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.config import Settings
from hab_ray.data import limits
from hab_ray.data.ambiguity import (
    refuse_hourly,
    refuse_second_header,
    refuse_unnamed_sites,
    repeated_days,
)
from hab_ray.data.columns import DAILY, ROLES, Vocabulary, without_unit
from hab_ray.data.count_units import row_factors
from hab_ray.data.dates import parse_dates, today
from hab_ray.data.grids import Column, Grid, text_of
from hab_ray.data.headers import Header
from hab_ray.data.notes import Note, printable
from hab_ray.data.numbers import is_number, parse_numbers
from hab_ray.data.parting import misparted, overflowing
from hab_ray.data.table import Label, Table
from hab_ray.data.values import checked, without_units

_LONGEST_NAME = 200
_FIRST_DAY = np.datetime64("1900-01-01")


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
        {
            name: without_units(column, name, header.names[header.positions[name]])
            for name, column in measured.items()
        },
        {"cyanobacteria"},
        grid.delimiter,
        settings.reading.decimal,
        lambda at: f"{where}, row {rows[at] + 1}",
    )
    labels, label_of = _labels(columns, len(rows), where)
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
    refuse_second_header(table, grid, header, vocabulary)
    usable, notes = _usable_rows(table, grid, header, columns["date"], values)
    if vocabulary.target == "cyanobacteria" and vocabulary.target in values:
        counts = values[vocabulary.target]
        counted = usable & np.isfinite(counts)
        undated, wanted = rows[np.isnat(dates)], settings.target.unit
        counts[counted] *= row_factors(grid, header, rows[counted], undated, wanted, where)
    held = np.zeros(len(rows), bool)
    for name, numbers in values.items():
        written = header.names[header.positions[name]]
        if name == "rain_mm" and _is_kma(header):
            numbers[~measured[name].filled()] = 0
        is_target = name in (vocabulary.target, "log_cells")
        target = settings.target if is_target else None
        numbers, faults = checked(numbers, name, written, target, where)
        for reason, faulty in faults.items():
            for at in np.flatnonzero(faulty & usable):
                notes.append(table.note(at, reason, written, measured[name].text(at)))
        held |= ~np.isnan(numbers)
        kind = table.daily if name in DAILY and not is_target else table.samples
        kind["cells" if is_target else name] = numbers
    if not table.samples:
        refuse_hourly(table, columns["date"], usable)
    table = table.take(usable & held)
    notes += repeated_days(table, grid, header)
    refuse_unnamed_sites(table, grid, header)
    return table, notes + _unknown_columns(table, grid, header, rows[usable], dates[usable])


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


def _labels(
    columns: dict[str, Column], height: int, where: str
) -> tuple[list[Label], NDArray[np.intp]]:
    present = {field: columns[field] for field in Label._fields if field in columns}
    label_of = np.zeros(height, np.intp)
    for column in present.values():
        label_of = pd.factorize(label_of * len(column.distinct) + column.codes)[0]
    firsts = np.unique(label_of, return_index=True)[1]
    limits.refuse_above(limits.STATIONS, len(firsts), "stations", where)
    texts = ({field: _name(column.text(at)) for field, column in present.items()} for at in firsts)
    return [Label(**text) for text in texts], label_of


def _name(text: str) -> str:
    """A spreadsheet may have written station 143 as 143.0."""
    whole = text.removesuffix(".0")
    return whole if whole.isdecimal() else printable(text)[:_LONGEST_NAME]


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
        (overflowing(grid, header, table.rows - 1, dated), "", "more cells than the header has"),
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
    for at in misparted(table, grid, header, ~has_number):
        reason = "its cells are not parted as the header's are"
        first = grid.columns[0].text(table.rows[at] - 1)
        notes.append(table.note(at, reason, written, printable(first)[:_LONGEST_NAME]))
    return usable, notes


def _is_kma(header: Header) -> bool:
    """KMA leaves a dry day's rain empty. In any other table an empty cell is unknown."""
    names = set(map(without_unit, header.names))
    return bool(names & {"일강수량", "sumrn"}) or {"지점", "강수량"} <= names


def _unknown_columns(
    table: Table, grid: Grid, header: Header, rows: NDArray[np.intp], days: NDArray[np.datetime64]
) -> list[Note]:
    may_hold_counts = len(days) and not table.daily and "cells" not in table.samples
    newest = days.max() if may_hold_counts else None
    return [
        Note(
            file=table.where,
            row=header.row + 1 or None,
            column=header.names[at],
            reason="column not recognised; reading.columns can say what it holds",
            unread_until=newest,
        )
        for at in header.unknown
        if any(map(is_number, grid.columns[at].take(rows).distinct))
    ]
