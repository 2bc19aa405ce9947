"""Any mix of files, folders and frames as one record."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.columns import Vocabulary, nearest
from hab_ray.data.limits import FULL_ROOM, Room
from hab_ray.data.merging import STRAY_REASON, Placed, merge, refuse_long_span, strays
from hab_ray.data.notes import Note, as_table, describe
from hab_ray.data.panel import week_numbers
from hab_ray.data.places import SITE, Directory, in_river_order
from hab_ray.data.record import Record, Station
from hab_ray.data.rivals import refuse_rivals
from hab_ray.data.series import feed, series_names, unfed_note
from hab_ray.data.sources import Sources, as_list, read_tables
from hab_ray.data.stations import find_station
from hab_ray.data.table import Table
from hab_ray.errors import DataError


def read_record(
    sources: Sources,
    settings: Settings,
    *,
    until: pd.Timestamp | None = None,
    partial: bool = False,
    room: Room = FULL_ROOM,
) -> Record:
    """The record in `sources`, as if they had been cut at the end of the day `until`.

    A `partial` record is meant for `overlay`: it need not hold any count.
    """
    listed = as_list(sources)
    if len(listed) == 1 and isinstance(listed[0], Record):
        return listed[0] if until is None else listed[0].until(until)
    last_day = None if until is None else np.datetime64(pd.Timestamp(until).date())
    tables, notes = read_tables(listed, settings, last_day, room)
    tables = _without_strays(tables, notes)

    sampled = [table for table in tables if table.samples]
    directory = Directory(sampled, settings)
    parts = [Placed(table, directory.codes(table), table.samples) for table in sampled]
    refuse_rivals(parts)
    if not partial:
        parts = _at_counted_stations(parts, notes)
    samples, conflicts = merge(_without_repeated_weeks(parts), "station")
    target = settings.target.column
    notes += [
        replace(note, column=target) if note.column == "cells" else note for note in conflicts
    ]
    if "cells" not in samples:
        if not partial:
            raise DataError(_why_no_count(tables, notes, settings, last_day))
        samples.insert(2, "cells", np.nan)
    refuse_long_span(samples, "the samples")

    stations = in_river_order(directory.stations[code] for code in samples["station"].unique())
    daily_parts = [replace(part, values=part.table.daily) for part in parts if part.table.daily]
    daily_parts += [
        Placed(table, series_names(table, stations), table.daily)
        for table in tables
        if table.daily and not table.samples
    ]
    daily, conflicts = merge(daily_parts, "series")
    refuse_long_span(daily, "the daily tables")
    stations = _fed(stations, daily_parts, directory, settings, [] if partial else notes)
    simulated = any(table.simulated for table in tables)
    return Record(samples, daily, stations, as_table(notes + conflicts), simulated)


def _without_strays(tables: list[Table], notes: list[Note]) -> list[Table]:
    kept = []
    for group in ([t for t in tables if t.samples], [t for t in tables if not t.samples]):
        if not group:
            continue
        stray = strays(np.concatenate([table.dates for table in group]))
        ends = np.cumsum([len(table.rows) for table in group])
        for table, far in zip(group, np.split(stray, ends[:-1]), strict=True):
            notes += [
                table.note(at, STRAY_REASON, "date", str(table.dates[at]))
                for at in np.flatnonzero(far)
            ]
            kept.append(table.take(~far) if far.any() else table)
    return kept


def _at_counted_stations(parts: list[Placed], notes: list[Note]) -> list[Placed]:
    """A water-quality table may cover sites where nothing is counted, or name no site at all."""
    counted = {code for part in parts if "cells" in part.values for code in part.places}
    kept = []
    for part in parts:
        places = list(counted) if part.places == [SITE] and len(counted) == 1 else part.places
        for code in sorted(set(places) - counted) if counted else ():
            reason = f"no table has a count for the station {code!r}"
            notes.append(Note(file=part.table.where, station=code, reason=reason))
        rows = np.array([code in counted for code in places], bool)[part.table.label_of]
        kept.append(replace(part, places=places).take(rows))
    return kept


def _without_repeated_weeks(parts: list[Placed]) -> list[Placed]:
    """A saved weekly panel stands in only for weeks whose own samples are not there."""
    if not any(part.table.is_panel for part in parts):
        return parts

    def weeks(part: Placed) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([part.row_places(), week_numbers(part.table.dates)])

    kept = [part for part in parts if not part.table.is_panel]
    covered = {week for part in kept if "cells" in part.values for week in weeks(part)}
    # Of two panels, the one that runs later has the fuller version of a week that both hold.
    panels = [part for part in parts if part.table.is_panel and len(part.table.rows)]
    for panel in sorted(panels, key=lambda p: (p.table.dates.max(), p.table.where), reverse=True):
        kept.append(panel.take(np.array([week not in covered for week in weeks(panel)], bool)))
        covered.update(weeks(panel))
    return kept


def _fed(
    stations: tuple[Station, ...],
    parts: list[Placed],
    directory: Directory,
    settings: Settings,
    notes: list[Note],
) -> tuple[Station, ...]:
    fixed = {
        find_station(directory.stations.values(), text).code
        for text, setting in settings.stations.items()
        if setting.daily is not None
    }
    files = {series: part.table.where for part in parts for series in part.places}
    stations = feed(stations, files, fixed)
    used = {series for station in stations for series in station.daily}
    notes += [unfed_note(series, files[series]) for series in sorted(files.keys() - used)]
    return stations


def _why_no_count(
    tables: list[Table], notes: list[Note], settings: Settings, until: np.datetime64 | None
) -> str:
    counted = [table.where for table in tables if "cells" in table.samples]
    files = counted or [table.where for table in tables]
    where = ", ".join(files[:3]) + (", ..." if len(files) > 3 else "")
    target = Vocabulary.of(settings).target
    what = "count" if target == "cyanobacteria" else repr(settings.target.column)
    if counted:
        cause = f"{where}: no usable {what}" + (f" on or before {until}" if until else "")
    elif tables:
        column = settings.target.column
        held = [name for table in tables for name in (*table.samples, *table.daily)]
        hint = nearest(column, [*held, *(note.column for note in notes)])
        cause = (
            f"{where}: no {what} column. {hint}Name it {column!r}, or say which it is "
            "with the setting reading.columns"
        )
    else:
        cause = "the input holds no table of samples"
    return "\n  ".join([cause, *describe(as_table(notes))])
