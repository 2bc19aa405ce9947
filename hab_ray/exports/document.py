"""One origin's forecast as JSON: the shape of the HTTP API's replies and of `--out F.json`."""

from datetime import date
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from hab_ray.config import Target
from hab_ray.data.record import Station
from hab_ray.ensemble.columns import COMPARED, QUANTILE_COLUMNS, chance_column
from hab_ray.forecasting.alerts import level_names
from hab_ray.forecasting.outlook import Outlook, has_passed

Row = dict[str, Any]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class ModelStamp(Part):
    id: str = Field(description="Equal ids give equal forecasts.")
    trained_until: date


class TargetStamp(Part):
    variable: str
    unit: str
    log_offset: float = Field(description="The log scale is log10(1 + value / log_offset).")
    thresholds: dict[str, float] = Field(description="Each level's threshold, lowest first.")


class NoticeEntry(Part):
    kind: str
    text: str
    stations: list[str] = Field(description="The codes that it concerns; empty means all.")


class Driver(Part):
    topic: str
    phrase: str = Field(description="A stable key for `words`.")
    words: str
    effect: float = Field(description="How far it moves the forecast, on the log scale.")
    share: float = Field(description="Its part of all that moves the forecast.")


class WeekForecast(Part):
    horizon: int = Field(description="Weeks after the origin.")
    week: date = Field(description="Its Monday.")
    passed: bool = Field(description="Whether this week was already over on `today`.")
    verified: bool = Field(description="Whether training had enough samples this far apart.")
    mean: float = Field(description="On the log scale.")
    quantiles: dict[str, float] = Field(description="q05 to q95, on the log scale.")
    cells: float = Field(description="The median, in the target's unit.")
    cells_low: float = Field(description="The low end of the 80% range.")
    cells_high: float = Field(description="The high end of the 80% range.")
    chance_above: dict[str, float] = Field(
        description="By level: the chance that the week's sample is at or above its threshold."
    )
    chance_of_level: dict[str, float] = Field(
        description="The chance of each level at the week's end, under the two-sample rule."
    )
    p_alert_by: float = Field(description="The chance of any level in this week or an earlier one.")
    step: float = Field(
        description="How far the level was moved, on the log scale, because the station has long "
        "run above or below what the model expected."
    )
    members: dict[str, float] | None = Field(
        None, description="On request: each family's and baseline's own mean, on the log scale."
    )
    drivers: list[Driver] | None = Field(None, description="On request; the strongest first.")


class StationForecast(Part):
    station: str = Field(description="Its code.")
    name: str
    name_ko: str
    river: str
    alert_level: str = Field(description="Alert-equivalent, never an official alert.")
    last_count: float = Field(description="The newest sample, in the target's unit.")
    last_sample: date
    data_age_days: int = Field(description="From `last_sample` to `today`.")
    count_age_weeks: int = Field(description="From the newest sample's week to the origin.")
    weeks: list[WeekForecast]


class ForecastDocument(Part):
    model: ModelStamp
    origin: date = Field(description="The Monday of the week that the forecast starts from.")
    today: date
    data_age_days: int = Field(description="From the newest sample of any station to `today`.")
    target: TargetStamp
    simulated: bool = Field(description="Whether the record or the model's training was made up.")
    notices: list[NoticeEntry]
    stations: list[StationForecast] = Field(description="River by river, upstream first.")


def forecast_document(outlook: Outlook, today: date, members: bool = False) -> ForecastDocument:
    """The outlook as read on `today`, with drivers if it has them."""
    target, manifest = outlook.settings.target, outlook.manifest
    drivers: dict[tuple[str, int], list[Row]] = {}
    for row in [] if outlook.drivers is None else _rows(outlook.drivers):
        drivers.setdefault((row["station"], row["horizon"]), []).append(row)
    by_station: dict[str, list[Row]] = {}
    rows = _rows(outlook.table)
    for row in rows:
        row["drivers"] = drivers.get((row["station"], row["horizon"]))
        row["members"] = {name: row[f"mean_{name}"] for name in COMPARED} if members else None
        by_station.setdefault(row["station"], []).append(row)
    stations = [
        _station(station, by_station[station.code], target, today)
        for station in outlook.record.stations
        if station.code in by_station
    ]
    return ForecastDocument.model_validate(
        {
            "model": {"id": manifest.id, "trained_until": manifest.trained_until},
            "origin": rows[0]["origin"],
            "today": today,
            "data_age_days": min(station["data_age_days"] for station in stations),
            "target": target.model_dump() | {"variable": target.column},
            "simulated": manifest.simulated or outlook.record.simulated,
            "notices": [vars(notice) for notice in outlook.notices(today)],
            "stations": stations,
        }
    )


def _station(station: Station, rows: list[Row], target: Target, today: date) -> Row:
    above = {level: chance_column(value) for level, value in target.thresholds.items()}
    weeks = [
        row
        | {
            "passed": has_passed(row["week"], today),
            "quantiles": {name: row[name] for name in QUANTILE_COLUMNS},
            "chance_above": {level: row[column] for level, column in above.items()},
            "chance_of_level": {level: row[f"chance_{level}"] for level in level_names(target)},
        }
        for row in rows
    ]
    age = (today - rows[0]["last_sample"]).days
    return rows[0] | vars(station) | {"data_age_days": age, "weeks": weeks}


def _rows(table: pd.DataFrame) -> list[Row]:
    """Plain Python values, with dates for timestamps. Several times faster than `to_dict`."""
    names = list(table.columns)
    arrays = (column.to_numpy() for _, column in table.items())
    values = ((a.astype("datetime64[D]") if a.dtype.kind == "M" else a).tolist() for a in arrays)
    return [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]
