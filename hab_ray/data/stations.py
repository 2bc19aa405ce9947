"""The stations and daily series that hab-ray knows, and how a name finds one."""

import csv
import re
from collections.abc import Iterable
from importlib import resources

from hab_ray.data.columns import fold
from hab_ray.data.record import Station
from hab_ray.errors import DataError

RIVERS_KO = {
    "Nakdong": "낙동강",
    "Han": "한강",
    "Geum": "금강",
    "Yeongsan": "영산강",
    "Daecheong": "대청호",
}
SERIES_NAMES = {
    "KMA 143": ("Daegu", "대구"),
    "KMA 203": ("Icheon", "이천"),
    "KMA 236": ("Buyeo", "부여"),
    "KMA 156": ("Gwangju", "광주"),
    "KMA 133": ("Daejeon", "대전"),
    "Daecheong Dam": ("대청댐", "대청다목적댐"),
}

_TEXT = resources.files(__package__).joinpath("stations.csv").read_text(encoding="utf-8")
_ROWS = {row["code"]: row for row in csv.DictReader(_TEXT.splitlines())}

# River by river, upstream first.
BUILT_IN = {
    code: Station(
        code,
        row["name"],
        row["name_ko"],
        row["river"],
        int(row["order"]),
        tuple(row["daily"].split("|")),
    )
    for code, row in _ROWS.items()
}


def _built_in_spellings(row: dict[str, str]) -> set[str]:
    name, name_ko = row["name"].removesuffix(" intake"), row["name_ko"].removesuffix(" 취수원")
    river, river_ko = row["river"], RIVERS_KO[row["river"]]
    spellings = [row["code"], name, name_ko, row["name_ko"], f"{name} {row['kind']}"]
    if row["kind"] == "weir":
        spellings += [name_ko.removesuffix("보"), f"{name} bo", river_ko + name_ko]
        spellings += [name_ko + row["place"]]
    else:
        # The portal gives a water body and then a sampling point, and sometimes both in the first.
        spellings += [river_ko + name_ko, river_ko + name_ko * 2, name_ko * 2, river + name]
    return set(map(fold, spellings))


_SPELLINGS = {code: _built_in_spellings(row) for code, row in _ROWS.items()}


def spellings(station: Station) -> set[str]:
    """Every folded text that names the station."""
    own = {name_key(text) for text in (station.code, station.name, station.name_ko)}
    return own | _SPELLINGS.get(station.code, set())


def name_key(text: str) -> str:
    """Like `fold`, but sites 1-1, 1.1 and 11 stay apart, and a name of signs alone is kept."""
    return "-".join(map(fold, re.split(r"(?<=\d)[\W_]+(?=\d)", text))) or text


def has_one_place(code: str) -> bool:
    """Whether the table lacks this weir's sampling point, so that any point named is its own."""
    return code in _ROWS and _ROWS[code]["kind"] == "weir" and not _ROWS[code]["place"]


def find_station(stations: Iterable[Station], text: str) -> Station:
    """The one station that has this code, Korean name or English name."""
    stations = list(stations)
    key = name_key(text)
    found = [station for station in stations if name_key(station.code) == key]
    found = found or [station for station in stations if key in spellings(station)]
    if not found:
        known = ", ".join(f"{station.name} ({station.code})" for station in stations[:30])
        raise DataError(f"unknown station {text!r}; the stations are {known}")
    return only(found, text)


def only(found: list[Station], text: str, where: str = "") -> Station:
    if len(found) > 1:
        choices = " and ".join(f"{station.code} ({station.name_ko})" for station in found)
        raise DataError(f"{where}the name {text!r} fits {choices}; write the code instead")
    return found[0]
