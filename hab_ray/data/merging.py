"""Rows from many tables to one row per place and day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.data import limits
from hab_ray.data.columns import VARIABLES
from hab_ray.data.notes import Note
from hab_ray.data.table import Table

STRAY_REASON = "more than two years from all other dates"
_STRAY_GAP = np.timedelta64(2 * 365, "D")
_STRAY_DAYS = 2
_DAYS = 1 << 20  # more than there are from 1900 on


@dataclass(frozen=True)
class Placed:
    """A table's values, with the station or series that each of its labels stands for."""

    table: Table
    places: list[str]
    values: dict[str, NDArray[np.float64]]

    def row_places(self) -> NDArray[np.object_]:
        return np.array(self.places, object)[self.table.label_of]

    def take(self, rows: NDArray[np.bool_]) -> "Placed":
        if rows.all():
            return self
        places = [self.places[at] for at in pd.unique(self.table.label_of[rows])]
        return Placed(self.table.take(rows), places, {n: v[rows] for n, v in self.values.items()})


def in_column_order(names: set[str]) -> list[str]:
    return [name for name in ("cells", *VARIABLES) if name in names]


def strays(dates: NDArray[np.datetime64]) -> NDArray[np.bool_]:
    """Dates in a group of one or two days that lies years away from a real record."""
    days = np.unique(dates)
    group = np.cumsum(np.diff(days, prepend=days[:1]) > _STRAY_GAP)
    sizes = np.bincount(group, minlength=1)
    if sizes.max() <= 2 * _STRAY_DAYS:
        return np.zeros(len(dates), bool)
    return np.isin(dates, days[sizes[group] <= _STRAY_DAYS])


def refuse_long_span(frame: pd.DataFrame, where: str) -> None:
    """Inputs are made for every station in every week, however few the samples are."""
    if frame.empty:
        return
    days = np.ptp(frame["date"].to_numpy().astype("datetime64[D]").astype(np.int64))
    limits.refuse_above(limits.SPAN_YEARS, days / 365.25, "years of dates", where)
    weeks = frame.iloc[:, 0].nunique() * days / 7
    limits.refuse_above(limits.STATION_WEEKS, weeks, "station-weeks", where)


def day_keys(place: NDArray[np.int64], day: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each place and day, in that order."""
    return place * _DAYS + day


def merge(parts: list[Placed], place_column: str) -> tuple[pd.DataFrame, list[Note]]:
    """Within a table, rows of one day are averaged. Between tables, the higher value stands."""
    parts = sorted(parts, key=lambda part: part.table.where)
    places = sorted({place for part in parts for place in part.places})
    numbers = {place: number for number, place in enumerate(places)}
    place = _joined(
        [
            np.array([numbers[p] for p in part.places], np.int64)[part.table.label_of]
            for part in parts
        ]
    )
    day = _joined([part.table.dates.astype(np.int64) for part in parts])
    source = np.repeat(np.arange(len(parts)), [len(part.table.rows) for part in parts])
    position = _joined([np.arange(len(part.table.rows)) for part in parts])

    key = day_keys(place, day)
    order = np.argsort(key, kind="stable")
    key, source, position = key[order], source[order], position[order]
    new_day = np.diff(key, prepend=key[:1] - 1) != 0
    table_starts = np.flatnonzero(new_day | (np.diff(source, prepend=-1) != 0))
    day_of = np.cumsum(new_day[table_starts]) - 1
    day_starts = np.flatnonzero(new_day[table_starts])

    columns, notes = {}, []
    for name in in_column_order({name for part in parts for name in part.values}):
        absent = [np.broadcast_to(np.nan, len(part.table.rows)) for part in parts]
        values = np.concatenate([p.values.get(name, a) for p, a in zip(parts, absent, strict=True)])
        if np.isnan(values).all():
            continue
        means = group_means(values[order], table_starts)
        columns[name] = np.fmax.reduceat(means, day_starts)
        kept = columns[name][day_of]
        for loser in np.flatnonzero(kept - means > 1e-9 * np.abs(kept)):
            first = day_starts[day_of[loser]]
            winner = table_starts[
                first + np.argmax(means[first : first + len(parts)] == kept[loser])
            ]
            other = parts[source[winner]].table
            reason = (
                f"{other.where}, row {other.rows[position[winner]]} has {kept[loser]:.10g} for "
                "the same day, and the higher value is used; if that one is wrong, correct it there"
            )
            at = table_starts[loser]
            notes.append(
                parts[source[at]].table.note(position[at], reason, name, f"{means[loser]:.10g}")
            )

    held = np.zeros(len(day_starts), bool)
    for values in columns.values():
        held |= ~np.isnan(values)
    rows = order[new_day][held]
    keys = {
        place_column: pd.array(places, dtype="str").take(place[rows]),
        "date": day[rows].astype("datetime64[D]").astype("datetime64[us]"),
    }
    return pd.DataFrame(keys | {name: values[held] for name, values in columns.items()}), notes


def group_means(values: NDArray[np.float64], starts: NDArray[np.intp]) -> NDArray[np.float64]:
    """The mean of each run of rows, over the values that it has."""
    known = ~np.isnan(values)
    counts = np.add.reduceat(known, starts, dtype=np.int64)
    return np.add.reduceat(np.where(known, values, 0), starts) / np.where(counts, counts, np.nan)


def _joined(arrays: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return np.concatenate([np.zeros(0, np.int64), *arrays])
