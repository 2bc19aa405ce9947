"""Which daily series a table holds, and which stations each series feeds."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from hab_ray.data.notes import Note
from hab_ray.data.places import phrases, river_named
from hab_ray.data.record import Station
from hab_ray.data.stations import RIVERS_KO, SERIES_NAMES, name_key, spellings
from hab_ray.data.table import Label, Table

UNNAMED = "unnamed"
_KNOWN = {
    name_key(text): series for series, names in SERIES_NAMES.items() for text in (series, *names)
}


def canonical(text: str) -> str:
    """KMA's station 143 is one series, whether it is called 143, Daegu or 대구."""
    if text.isdecimal() and len(text) <= 3:
        return f"KMA {int(text)}"
    return _KNOWN.get(name_key(text), text)


def series_names(table: Table, stations: Collection[Station]) -> list[str]:
    """The series of each of the table's labels."""
    return [_labelled(label, stations) or _hinted(table, stations) for label in table.labels]


def feed(
    stations: Collection[Station], series: Iterable[str], fixed: Collection[str] = ()
) -> tuple[Station, ...]:
    """The stations, with the series that belong to each added to its `daily`.

    A series belongs to the station or the river that it is named after. An unnamed one belongs to
    every station, unless they lie on several rivers. Stations in `fixed` take no more than they
    list.
    """
    present = {name_key(name): name for name in sorted(series, reverse=True)}
    one_river = len({station.river for station in stations} - {""}) <= 1
    fed = []
    for station in stations:
        listed = [present.get(name_key(name), name) for name in map(canonical, station.daily)]
        if station.code not in fixed:
            own = sorted(present[key] for key in spellings(station) & present.keys())
            river = [present[key] for key in sorted(_river_keys(station) & present.keys())]
            listed = own + river + listed + [UNNAMED] * (one_river and UNNAMED in present)
        fed.append(replace(station, daily=tuple(dict.fromkeys(listed))))
    return tuple(fed)


def unfed_note(series: str, file: str) -> Note:
    reason = (
        f"the daily series {series!r} belongs to none of these stations; the setting "
        f'stations.CODE.daily = ["{series}"] gives it to one'
    )
    return Note(file=file, reason=reason)


def _river_keys(station: Station) -> set[str]:
    return {name_key(station.river), RIVERS_KO.get(station.river, "")} - {""}


def _wanted(stations: Collection[Station]) -> dict[str, str]:
    """The series that would feed some station, by each folded name."""
    wanted: dict[str, str] = {}
    for station in stations:
        wanted |= dict.fromkeys(spellings(station), station.code)
        wanted |= dict.fromkeys(_river_keys(station), station.river)
        wanted |= {name_key(name): canonical(name) for name in station.daily}
    return wanted


def _labelled(label: Label, stations: Collection[Station]) -> str:
    if label.station in {station.code for station in stations}:
        return label.station
    return canonical(label.text or river_named(label.river))


def _hinted(table: Table, stations: Collection[Station]) -> str:
    title, *names = table.hints
    # K-water's title is the dam's name, a colon and the period.
    dam = title.partition(":")[0].strip()
    if dam.endswith(("댐", "보")) and len(dam.split()) == 1:
        return canonical(dam)
    wanted = _wanted(stations)
    # A gauge in a file's name says nothing about stations whose gauge we don't know.
    if any(station.daily for station in stations):
        wanted |= _KNOWN
    for hint in (title, *names):
        found = {wanted[key] for key in phrases(hint) if key in wanted}
        found = (found & SERIES_NAMES.keys()) or found
        if len(found) == 1:
            return found.pop()
    return UNNAMED
