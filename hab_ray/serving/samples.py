"""A caller's own samples, as JSON or as files, made into the record to forecast from."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    model_validator,
)

from hab_ray.config import Reading, Settings
from hab_ray.data import limits
from hab_ray.data.columns import VARIABLES, converted_header
from hab_ray.data.notes import describe, lost_counts
from hab_ray.data.overlay import overlay
from hab_ray.data.reading import read_record
from hab_ray.data.record import Record
from hab_ray.data.sources import Upload
from hab_ray.data.stations import find_station
from hab_ray.errors import DataError

MOST_JSON_ROWS = 50_000
# These bound the memory of a request's features and of its reply.
MOST_STATIONS = 200
MOST_STATION_WEEKS = 200_000
# A few packed kilobytes can hold millions of cells, so uploads get less room than files on disk.
UPLOAD_ROOM = limits.Room(rows=100_000, cells=1_500_000, unpacked_bytes=80_000_000)
FAULTS_SHOWN = 5


def _iso_day(value: object) -> dt.date:
    # Left to itself, pydantic would read "0" or "86400" as seconds since 1970.
    if not isinstance(value, str) or not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        raise ValueError("not a date such as 2024-08-12")
    return dt.date.fromisoformat(value)


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Sampling(Strict):
    station: str = Field(min_length=1, max_length=200, description="A code, or either name.")
    date: Annotated[dt.date, BeforeValidator(_iso_day)]
    cells: float | None = Field(None, ge=0, description="The target: by default, cells/mL.")

    @model_validator(mode="after")
    def _hold_a_value(self) -> Self:
        if all(getattr(self, name) is None for name in self.model_fields_set - {"station", "date"}):
            raise ValueError("give cells or another variable")
        return self


_READINGS: dict[str, Any] = {
    name: (float | None, Field(None, ge=variable.low, le=variable.high, title=variable.english))
    for name, variable in VARIABLES.items()
    if name != "cyanobacteria"
}
Sample = create_model("Sample", __base__=Sampling, **_READINGS)


class SampleList(Strict):
    samples: list[Sample] = Field(  # type: ignore[valid-type]
        min_length=1, max_length=MOST_JSON_ROWS, fail_fast=True
    )
    replace: bool = Field(False, description="Whether these are the whole record.")


@dataclass(frozen=True)
class Uploads:
    files: Sequence[Upload]
    replace: bool = False
    skip_bad_rows: bool = False


def record_from_json(body: bytes, base: Record, settings: Settings) -> tuple[Record, bool]:
    """The record, and whether it is the caller's alone."""
    try:
        given = SampleList.model_validate_json(body)
    except ValidationError as error:
        raise DataError(describe_faults(error.errors(include_input=False))) from None
    rows = given.model_dump(exclude_none=True)["samples"]
    if not given.replace:
        _name_by_code(rows, base)
    frame = pd.DataFrame(rows).rename(columns={"cells": converted_header(settings.target)})
    if frame.columns.has_duplicates:
        raise DataError(f"samples: give {settings.target.column} as cells only; it is the target")
    # The reading settings describe the server's files, and the API's names are fixed.
    plain = settings.model_copy(update={"reading": Reading()})
    try:
        record = _placed(read_record(frame, plain, partial=True), base, given.replace)
    except DataError as error:
        raise DataError(f"samples: {str(error).removeprefix('frame: ')}") from None
    if len(record.set_aside):
        notes = record.set_aside.head(FAULTS_SHOWN).to_dict("records")
        raise DataError("; ".join(_json_fault(note, frame) for note in notes))
    return record, given.replace


def record_from_uploads(given: Uploads, base: Record, settings: Settings) -> Record:
    """Its `set_aside` holds what was not used. A bad count, date or row is refused unless asked."""
    own = read_record(given.files, settings, partial=not given.replace, room=UPLOAD_ROOM)
    record = _placed(own, base, given.replace)
    bad = lost_counts(record.set_aside, settings)
    if len(bad) and not given.skip_bad_rows:
        faults = "; ".join(describe(bad, FAULTS_SHOWN))
        raise DataError(f"{faults}. To go on without such rows, add skip_bad_rows=true.")
    if own.samples.empty and own.daily.empty:
        causes = describe(record.set_aside) or ["any value is empty or still in analysis"]
        raise DataError("; ".join(["file: holds no usable row", *causes]))
    if not given.replace:
        known = {station.code for station in base.stations}
        for station in record.stations:
            if station.code not in known:
                raise DataError(
                    f"file: unknown station {station.code!r}. For stations that the server does "
                    "not have, send their whole record with replace=true."
                )
    return record


def describe_faults(faults: Sequence[Any]) -> str:
    """pydantic's errors, each as in "samples[3].cells: Input should be a finite number"."""
    lines = []
    for fault in faults[:FAULTS_SHOWN]:
        path = "".join(f"[{at}]" if isinstance(at, int) else f".{at[:60]}" for at in fault["loc"])
        lines.append(f"{path[1:] or 'body'}: {fault['msg'].removeprefix('Value error, ')}")
    return "; ".join(lines)


def _name_by_code(rows: list[dict[str, Any]], base: Record) -> None:
    codes = {station.code: station.code for station in base.stations}
    for number, row in enumerate(rows):
        if row["station"] not in codes:
            try:
                codes[row["station"]] = find_station(base.stations, row["station"]).code
            except DataError as error:
                raise DataError(f"samples[{number}].station: {error}") from None
        row["station"] = codes[row["station"]]


def _placed(own: Record, base: Record, replace: bool) -> Record:
    record = own if replace else overlay(base, own)
    stations, weeks = len(record.stations), _weeks(record)
    where = "the record"
    limits.refuse_above(max(MOST_STATIONS, len(base.stations)), stations, "stations", where)
    if stations * weeks > MOST_STATION_WEEKS:
        most = max(MOST_STATION_WEEKS, 2 * len(base.stations) * _weeks(base))
        limits.refuse_above(most, stations * weeks, "station-weeks", where)
    return record


def _weeks(record: Record) -> int:
    dates = record.samples["date"]
    return (dates.max() - dates.min()).days // 7 + 1 if len(dates) else 0


def _json_fault(note: dict[Any, Any], frame: pd.DataFrame) -> str:
    if pd.notna(note["row"]):
        row = f"[{note['row'] - 1}]"
    elif pd.notna(note["date"]):
        row = f"[{(frame['date'] == note['date'].date()).argmax()}]"
    else:
        row = ""
    return f"samples{row}{'.' * bool(note['column'])}{note['column']}: {note['reason']}"
