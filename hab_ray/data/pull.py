"""Download a record from NIER or KMA, or top one up."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hab_ray import storage
from hab_ray.config import Config, Settings
from hab_ray.data import limits
from hab_ray.data.columns import Vocabulary
from hab_ray.data.dates import KOREA, parse_dates, parse_day
from hab_ray.data.formats import file_grids
from hab_ray.data.grids import frame_grid, text_of
from hab_ray.data.places import river_named
from hab_ray.data.record import Station
from hab_ray.data.safe_csv import csv_bytes
from hab_ray.data.series import canonical
from hab_ray.data.stations import BUILT_IN, RIVERS_KO, find_station
from hab_ray.data.top_up import DAY, IN_ANALYSIS, topped_up
from hab_ray.errors import DataError, SettingsError

FIRST_DAY = dt.date(2013, 1, 1)
# Results arrive late and are corrected, so a top-up asks again for these last weeks.
_ASK_AGAIN = pd.Timedelta(weeks=8)


@dataclass(frozen=True)
class Pulled:
    """The file's whole table, and how many of its rows are new or differ from before."""

    table: pd.DataFrame
    new_rows: int


def pull(
    service: str,
    out: storage.Location,
    *,
    rivers: str | Sequence[str] = (),
    stations: str | Sequence[str] = (),
    start: str | dt.date | None = None,
    end: str | dt.date | None = None,
    url: str | None = None,
    config: Config = None,
    progress: bool = False,
) -> Pulled:
    """Fetch "nier" samples or "kma" weather into the CSV file `out`, keeping the rows it has.

    With no river or station, the file's own stations are topped up. The key is read from the
    environment variable DATA_GO_KR_KEY. The file is written only once every request has succeeded.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from hab_ray.data.portal import connect
    from hab_ray.data.services import SERVICES

    if service not in SERVICES:
        raise SettingsError(f"unknown service {service!r}: give nier or kma")
    if not str(out).lower().endswith(".csv"):
        raise SettingsError(f"{out}: pull writes CSV, so the name must end in .csv")
    api, settings = SERVICES[service], Settings().updated(config)
    place, date = api.fields[0], api.date_field
    old = _with_days(_saved(out, api.fields, date, settings), date, str(out), settings)
    wanted = _wanted(service, _listed(rivers), _listed(stations))
    wanted = wanted or sorted(set(old.loc[old[DAY].notna(), place]) - {""})
    if not wanted:
        raise SettingsError(f"name a station or a river ({', '.join(RIVERS_KO)})")
    last = (dt.datetime.now(KOREA) - api.delay).date()
    last = min(last, parse_day(end, "end")) if end else last
    first = parse_day(start, "start") if start else None
    if first and first > last:
        raise SettingsError(f"start: {first} is after the last day to fetch, {last}")
    firsts = {code: first or _resume_day(old[old[place] == code], last) for code in wanted}

    pending = (old == IN_ANALYSIS).any(axis=1)
    oldest = old[pending & (first is None)].dropna(subset=DAY).groupby(place)[DAY].min().dt.date
    asked = {code: min(day, oldest.get(code, day)) for code, day in firsts.items()}

    queries = list(api.queries(asked, last))
    items = []
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), disable=not progress)
    with connect(url or api.url) as portal, bar:
        for query in bar.track(queries, description=f"Asking {service.upper()}"):
            items += portal.items(query, api.read)
        rows = [[portal.hide_key(text_of(item.get(f))) for f in api.fields] for item in items]
    new = _with_days(pd.DataFrame(rows, columns=api.fields, dtype="str"), date, service, settings)
    if new[DAY].isna().any() or (new[place] == "").any():
        raise DataError(f"the service sent rows without a readable {place} and {date}")
    new = new[new[DAY] <= pd.Timestamp(last)].drop_duplicates()
    # A reply holds whole years, and would undo what a user has corrected in the earlier weeks.
    asked_again = (new[DAY] >= pd.to_datetime(new[place].map(firsts))).to_numpy()
    if old.empty and not asked_again.any():
        raise DataError(f"the service has no rows for {', '.join(wanted)} in that period")

    table = topped_up(old, new, asked_again, place, api.result_field)
    storage.write_bytes(out, csv_bytes(table))
    before = set(old[table.columns].itertuples(index=False, name=None))
    return Pulled(table, len(set(table.itertuples(index=False, name=None)) - before))


def _listed(names: str | Sequence[str]) -> list[str]:
    return [
        name.strip()
        for text in ([names] if isinstance(names, str) else names)
        for name in text.split(",")
    ]


def _wanted(service: str, rivers: list[str], names: list[str]) -> list[str]:
    """NIER's codes or KMA's numbers. A river stands for its weirs, and a lake for its sites."""
    found: list[Station] = []
    for text in rivers:
        on_river = [s for s in BUILT_IN.values() if s.river == river_named(text)]
        if not on_river:
            raise SettingsError(f"unknown river {text!r}: give {', '.join(RIVERS_KO)}")
        found += [station for station in on_river if station.name_ko.endswith("보")] or on_river
    given = []
    for text in names:
        if service == "kma" and canonical(text).startswith("KMA "):
            given.append(canonical(text).removeprefix("KMA "))
        elif service == "nier" and re.fullmatch(r"[0-9]{4}[A-Za-z][0-9]{2}", text):
            given.append(text.upper())
        else:
            found.append(find_station(BUILT_IN.values(), text))
    if service == "nier":
        return sorted({*given, *(station.code for station in found)})
    series = {name for station in found for name in station.daily if name.startswith("KMA ")}
    return sorted({*given, *(name.removeprefix("KMA ") for name in series)})


def _saved(
    out: storage.Location, fields: tuple[str, ...], date: str, settings: Settings
) -> pd.DataFrame:
    """The rows that the file has, with any column added to it, however it was saved since."""
    files = storage.list_files(out) if storage.exists(out) else []
    if not any(file.size for file in files):
        return pd.DataFrame(columns=fields, dtype="str")
    limits.refuse_above(limits.FILE_BYTES, files[0].size, "bytes", str(out))
    grid = file_grids(str(out), storage.read_bytes(out), Vocabulary.of(settings))[0]
    # A spreadsheet may have left empty columns at the end.
    columns = [column for column in grid.columns if column.filled().any()]
    header = [column.text(0) for column in columns]
    if not {fields[0], date} <= set(header) or len(set(header)) < len(header):
        raise DataError(f"{out}: this file is not a table of this service; choose another name")
    cells = {
        name: column.spread(list(map(text_of, column.distinct)), object)[1:]
        for name, column in zip(header, columns, strict=True)
    }
    table = pd.DataFrame(cells, dtype="str")
    table = table[(table != "").any(axis=1)]
    return table.assign(**{field: "" for field in fields if field not in table})


def _with_days(table: pd.DataFrame, date: str, where: str, settings: Settings) -> pd.DataFrame:
    column = frame_grid(where, table[[date]]).columns[0]
    days = parse_dates(column, settings.reading.date_order, lambda at: f"{where}, row {at + 2}")
    # One spelling throughout, whatever a spreadsheet has made of the older rows.
    spelling = "%Y.%m.%d" if date == "CHCK_DE" else "%Y-%m-%d"
    table = table.assign(**{DAY: days.astype("datetime64[us]")})
    return table.assign(**{date: table[DAY].dt.strftime(spelling).fillna(table[date])})


def _resume_day(rows: pd.DataFrame, last: dt.date) -> dt.date:
    rows = rows[rows[DAY] <= pd.Timestamp(last)]
    if rows.empty:
        return min(FIRST_DAY, last)
    return (rows[DAY].max() - _ASK_AGAIN).date()
