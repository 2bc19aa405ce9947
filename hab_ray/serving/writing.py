"""An outlook as a reply, with what the server itself has to say at the head of its notices."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from hab_ray.data.notes import describe
from hab_ray.data.record import Record
from hab_ray.ensemble.model import Model
from hab_ray.errors import DataError
from hab_ray.exports.document import ForecastDocument, forecast_document
from hab_ray.forecasting.notices import TEXTS, Notice
from hab_ray.forecasting.outlook import Outlook
from hab_ray.pages.bulletin import bulletin
from hab_ray.serving.feed import Snapshot


@dataclass(frozen=True)
class _Remarked(Outlook):
    remarks: Sequence[Notice] = ()

    def notices(self, today: date) -> list[Notice]:
        return [*self.remarks, *super().notices(today)]


def about_files(snapshot: Snapshot, fault: str | None) -> list[Notice]:
    details = {
        "record_kept": fault and f"{snapshot.read_at:%Y-%m-%d %H:%M} UTC: {fault}",
        "data_unread": snapshot.newly_unread,
    }
    return [
        Notice(kind, TEXTS[kind].format(detail=detail), detail=detail)
        for kind, detail in details.items()
        if detail
    ]


def set_aside(record: Record) -> list[Notice]:
    if not (count := len(record.set_aside)):
        return []
    return [Notice("set_aside", f"Set aside: {count:,}. {'; '.join(describe(record.set_aside))}")]


def as_json(
    outlook: Outlook, remarks: Sequence[Notice], members: bool, station: str | None = None
) -> bytes:
    document = forecast_document(_Remarked(**vars(outlook), remarks=remarks), date.today(), members)
    document = document if station is None else _only(document, station)
    return document.model_dump_json(exclude_none=True).encode()


def as_page(
    outlook: Outlook, remarks: Sequence[Notice], past: pd.DataFrame | None, model: Model
) -> bytes:
    remarked = _Remarked(**vars(outlook), remarks=remarks)
    return bulletin(remarked, date.today(), past, held_out=model.table("held_out")).encode()


def _only(document: ForecastDocument, code: str) -> ForecastDocument:
    station = next((each for each in document.stations if each.station == code), None)
    if station is None:
        raise DataError(f"no forecast for {code}: it has no count, or no members of its own")
    notices = [each for each in document.notices if code in (each.stations or [code])]
    return document.model_copy(
        update={"stations": [station], "notices": notices, "data_age_days": station.data_age_days}
    )
