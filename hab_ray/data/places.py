"""Which station each row was sampled at."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hab_ray.config import Settings
from hab_ray.data.record import Station
from hab_ray.data.stations import BUILT_IN, RIVERS_KO, has_one_place, name_key, only, spellings
from hab_ray.data.table import Label, Table

# The station of a table that names none. It is the same for every file, so that a model trained
# on one file forecasts from the next.
SITE = "site"
_RIVERS = {name_key(text): river for river, ko in RIVERS_KO.items() for text in (river, ko)}
_RIVER_RANKS = {river: rank for rank, river in enumerate(RIVERS_KO)}
_BUILT_IN_CODES = {name_key(code): code for code in BUILT_IN}
_BUILT_IN_NAMES = {
    spelling: [other.code for other in BUILT_IN.values() if spelling in spellings(other)]
    for station in BUILT_IN.values()
    for spelling in spellings(station)
}


def phrases(text: str) -> set[str]:
    """Each run of up to four words in a title or a file name, folded."""
    words = re.findall(r"[^\W_]+", text)[:60]
    runs = (words[at : at + size] for at in range(len(words)) for size in range(1, 5))
    # A bare number is a year or a copy's number, not a place.
    return {key for run in runs if not (key := name_key(" ".join(run))).isdecimal()}


def river_named(text: str) -> str:
    key = name_key(text)
    return _RIVERS.get(key) or _RIVERS.get(key.removesuffix("river").removeprefix("lake"), text)


def in_river_order(stations: Iterable[Station]) -> tuple[Station, ...]:
    def position(station: Station) -> tuple[object, ...]:
        river = _RIVER_RANKS.get(station.river, len(_RIVER_RANKS)), station.river
        return *river, station.order is None, station.order or 0, station.code

    return tuple(sorted(stations, key=position))


def _oldest_first(tables: list[Table]) -> list[Label]:
    """A station keeps its earliest spelling, whatever the order of files and whatever is added."""
    dated: list[tuple[int, Label]] = []
    for table in tables:
        firsts = np.full(len(table.labels), np.iinfo(np.int64).max)
        np.minimum.at(firsts, table.label_of, table.dates.astype(np.int64))
        dated += zip(firsts.tolist(), table.labels, strict=True)
    return list(dict.fromkeys(label for _, label in sorted(dated) if label.text))


class Directory:
    """The built-in stations, then those that the tables and the settings add."""

    def __init__(self, tables: list[Table], settings: Settings) -> None:
        self.stations = dict(BUILT_IN)
        self._codes = dict(_BUILT_IN_CODES)
        self._names = dict(_BUILT_IN_NAMES)
        labels = _oldest_first(tables)
        # Rows with both a code and a name teach the names that other rows go by.
        for label in labels:
            if label.station and (label.name or label.name_ko) and not self._matches(label):
                self._add(label)
        for text, setting in settings.stations.items():
            if setting.name and not self._matches(Label(text)):
                self._add(Label(text, setting.name))
        for label in sorted(labels, key=lambda label: not label.river):
            if not self._matches(label):
                self._add(label)
        for text, setting in settings.stations.items():
            found = self._matches(Label(text)) or [self._add(Label(text))]
            station = only(found, text, "settings: stations: ")
            changes = setting.model_dump(exclude_none=True)
            if setting.river:
                changes["river"] = river_named(setting.river)
            if setting.name and station.name_ko == station.name:
                changes["name_ko"] = setting.name
            self._enter(replace(station, **changes))

    def codes(self, table: Table) -> list[str]:
        """The station of each of the table's labels."""
        codes = []
        for at, label in enumerate(table.labels):
            found = self._matches(label) if label.text else [self._unlabelled(table)]
            if len(found) > 1:
                row = table.rows[np.argmax(table.label_of == at)]
                only(found, label.text, f"{table.where}, row {row}: ")
            codes.append(found[0].code)
        return codes

    def _matches(self, label: Label) -> list[Station]:
        code = self._codes.get(name_key(label.station))
        if code and (code in BUILT_IN or label.text == label.station):
            return [self.stations[code]]
        first = label.station or label.name or label.name_ko
        whole = name_key(f"{first} {label.place}".strip())
        codes = [self._codes[whole]] if whole in self._codes else self._names.get(whole)
        if not codes and label.place:
            codes = [code for code in self._names.get(name_key(first), []) if has_one_place(code)]
        return [self.stations[code] for code in codes or []]

    def _add(self, label: Label) -> Station:
        name = f"{label.name} {label.place}".strip() if label.name else ""
        code = label.text
        order = int(label.river_order) if re.fullmatch(r"[0-9]{1,9}", label.river_order) else None
        river = label.river or ((label.name or label.station) if label.place else "")
        name_ko = label.name_ko or name or code
        return self._enter(Station(code, name or code, name_ko, river_named(river), order))

    def _enter(self, station: Station) -> Station:
        self.stations[station.code] = station
        self._codes[name_key(station.code)] = station.code
        for spelling in spellings(station):
            self._names[spelling] = sorted({*self._names.get(spelling, []), station.code})
        return station

    def _unlabelled(self, table: Table) -> Station:
        for hint in table.hints:
            named = [self._names[key] for key in phrases(hint) if key in self._names]
            codes = {found[0] for found in named if len(found) == 1} - {SITE}
            if len(codes) == 1:
                return self.stations[codes.pop()]
        return self.stations.get(self._codes.get(SITE, SITE)) or self._add(Label(SITE))
