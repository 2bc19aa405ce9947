"""What `check` says about a record."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hab_ray.config import Config, Settings
from hab_ray.data.columns import Vocabulary, converted_header
from hab_ray.data.dates import today
from hab_ray.data.panel import daily_values, weekly_panel
from hab_ray.data.reading import read_record
from hab_ray.data.record import SHOWN_COLUMNS, Record, Station, from_log
from hab_ray.data.sources import Sources
from hab_ray.data.stations import BUILT_IN


@dataclass(frozen=True)
class Summary:
    """`stations` has a row a station, `series` a row a daily series, and `panel` a row a week.

    A gap is a run of weeks without a count, between a station's first count and its last.
    """

    stations: pd.DataFrame
    series: pd.DataFrame
    panel: pd.DataFrame
    set_aside: pd.DataFrame
    record: Record


def check(data: Sources, config: Config = None) -> Summary:
    """Read the data, and say what they hold and what was set aside."""
    settings = Settings().updated(config)
    record = read_record(data, settings)
    panel = weekly_panel(record, settings.target)
    weeks = dict(iter(panel.groupby("station")))
    present = set(record.daily["series"].unique())
    stations = [_station_row(record, s, weeks[s.code], present) for s in record.stations]
    return Summary(
        stations=pd.DataFrame(stations),
        series=_series(record),
        panel=_standing_alone(panel, record, settings),
        set_aside=record.set_aside[SHOWN_COLUMNS],
        record=record,
    )


def _station_row(
    record: Record, station: Station, weeks: pd.DataFrame, present: set[str]
) -> dict[str, object]:
    counted = np.flatnonzero(weeks["samples"].to_numpy())
    gaps = np.diff(counted) - 1
    newest = weeks["last_sample"].max()
    readings = weeks.drop(columns=["station", "week", "samples", "log_cells", "last_sample"])
    return {
        "station": station.code,
        "name": station.name,
        "name_ko": station.name_ko,
        "river": station.river,
        "first_count": weeks["last_sample"].min(),
        "newest_count": newest,
        "count_age_days": (pd.Timestamp(today()) - newest) / pd.Timedelta(days=1),
        "weeks_with_count": len(counted),
        "gaps": np.count_nonzero(gaps),
        "longest_gap_weeks": gaps.max(initial=0),
        "variables": ", ".join(readings.dropna(axis=1, how="all").columns),
        "daily_series": ", ".join(name for name in station.daily if name in present),
        "daily_variables": ", ".join(daily_values(record, station).columns),
    }


def _series(record: Record) -> pd.DataFrame:
    rows = [
        (
            name,
            days["date"].min(),
            days["date"].max(),
            (days["date"].max() - days["date"].min()).days + 1 - len(days),
            ", ".join(days.drop(columns=["series", "date"]).dropna(axis=1, how="all").columns),
            ", ".join(station.name for station in record.stations if name in station.daily),
        )
        for name, days in record.daily.groupby("series")
    ]
    return pd.DataFrame(
        rows, columns=["series", "first", "last", "missing_days", "variables", "feeds"]
    )


def _standing_alone(panel: pd.DataFrame, record: Record, settings: Settings) -> pd.DataFrame:
    """The panel, with what it needs to be read back: its target by name, and who is where."""
    target = Vocabulary.of(settings).target
    table = panel.drop(columns="last_sample")
    # Under its own column's name, which may state another unit, it would be converted again.
    own = converted_header(settings.target) if target == settings.target.column else target
    table["cells" if target == "cyanobacteria" else own] = from_log(
        panel["log_cells"], settings.target
    )
    table["last_sample"] = panel["last_sample"]
    if any(station.code not in BUILT_IN for station in record.stations):
        places = pd.DataFrame(
            [(s.code, s.name, s.name_ko, s.river, s.order) for s in record.stations],
            columns=["station", "name", "name_ko", "river", "river_order"],
        )
        table = table.merge(places.astype({"river_order": "Int64"}), on="station")
    return table.assign(simulated="yes") if record.simulated else table
