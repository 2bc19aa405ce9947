"""One record laid over another, as when a request adds this week's samples to the server's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hab_ray.data.merging import STRAY_REASON, day_keys, in_column_order, refuse_long_span, strays
from hab_ray.data.notes import Note, as_table
from hab_ray.data.places import SITE, in_river_order
from hab_ray.data.record import Record, Station
from hab_ray.data.series import feed, unfed_note
from hab_ray.data.stations import BUILT_IN, name_key, only, spellings
from hab_ray.errors import DataError

_ADDED = "the added rows"


def overlay(base: Record, extra: Record) -> Record:
    """`base`, with each value that `extra` gives for a station and day in place of its own.

    The result's `set_aside` is about `extra` alone.
    """
    matched = {station.code: _match(station, base.stations) for station in extra.stations}
    codes = {code: station.code for code, station in matched.items()}
    samples, notes = _laid_over(base.samples, extra.samples, codes)
    daily, more = _laid_over(base.daily, extra.daily, codes)

    present = set(samples["station"].unique())
    known = {station.code: station for station in base.stations}
    added = {s.code: s for s in matched.values() if s.code not in known and s.code in present}
    stations = in_river_order((known | added).values())
    if added:
        stations = feed(stations, base.daily["series"].unique(), fixed=known)
    if len(extra.daily):
        series = {codes.get(name, name) for name in extra.daily["series"].unique()}
        # What is laid over stands, even where the record has another series for that day.
        new = series - set(base.daily["series"].unique())
        stations = tuple(
            replace(station, daily=tuple(sorted(station.daily, key=lambda name: name not in new)))
            for station in feed(stations, series)
        )
        used = {name for station in stations for name in station.daily}
        more += [unfed_note(name, _ADDED) for name in sorted(series - used)]
    set_aside = extra.set_aside
    if notes or more:
        set_aside = pd.concat([set_aside, as_table(notes + more)], ignore_index=True)
    return Record(samples, daily, stations, set_aside, base.simulated or extra.simulated)


def _match(station: Station, known: tuple[Station, ...]) -> Station:
    key = name_key(station.code)
    found = [other for other in known if name_key(other.code) == key]
    # A built-in station is itself, even where it shares a name with another.
    if not found and station.code not in BUILT_IN:
        found = [other for other in known if key in spellings(other)]
        found = found or [other for other in known if name_key(other.code) in spellings(station)]
    if not found and station.code == SITE:
        if len(known) > 1:
            raise DataError(f"{_ADDED} name no station, and the record has {len(known)}")
        found = list(known)
    return only(found or [station], station.code)


def _laid_over(
    under: pd.DataFrame, over: pd.DataFrame, codes: dict[str, str]
) -> tuple[pd.DataFrame, list[Note]]:
    if over.empty:
        return under, []
    place_column = under.columns[0]
    renamed = pd.array([codes.get(name, name) for name in over[place_column].tolist()], dtype="str")
    places = pd.concat([under[place_column], pd.Series(renamed)], ignore_index=True)
    place, names = pd.factorize(places.array, sort=True)
    dates = np.concatenate([under["date"].to_numpy(), over["date"].to_numpy()])
    days = dates.astype("datetime64[D]")

    stray = strays(days) & (np.arange(len(days)) >= len(under))
    notes = [
        Note(
            file=_ADDED,
            station=names[place[at]],
            date=days[at],
            column="date",
            value=str(days[at]),
            reason=STRAY_REASON,
        )
        for at in np.flatnonzero(stray)
    ]
    key = day_keys(place, days.astype(np.int64))[~stray]
    _, firsts, slot = np.unique(key, return_index=True, return_inverse=True)
    rows = np.flatnonzero(~stray)[firsts]
    columns = {place_column: names.take(place[rows]), "date": dates[rows]}
    for name in in_column_order({*under.columns, *over.columns}):
        values = columns[name] = np.full(len(rows), np.nan)
        if name in under:
            values[slot[: len(under)]] = under[name].to_numpy()
        if name in over:
            given = over[name].to_numpy()[~stray[len(under) :]]
            values[slot[len(under) :][~np.isnan(given)]] = given[~np.isnan(given)]
    merged = pd.DataFrame(columns)
    refuse_long_span(merged, _ADDED)
    return merged, notes
