"""The shapes of the replies other than the forecast itself."""

import json
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import Response

from hab_ray.config import Settings
from hab_ray.data.notes import printable
from hab_ray.ensemble.model import Model
from hab_ray.evaluation.scores import held_out_scores
from hab_ray.exports.document import TargetStamp
from hab_ray.models import FAMILIES
from hab_ray.serving.feed import Snapshot

RETRY_AFTER = {"Retry-After": "2"}
LONGEST_DETAIL = 2_000


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, starting with the field or row.")


class Probe(BaseModel):
    status: str


class StationEntry(BaseModel):
    station: str = Field(description="Its code.")
    name: str
    name_ko: str
    river: str
    order: int | None = Field(description="Higher is further downstream.")
    counts: int
    last_sample: date | None = Field(description="The newest with a count.")
    trained_on: bool


class RecordState(BaseModel):
    read_at: datetime
    set_aside: int = Field(description="Rows and values not used; `hab-ray check` lists them.")
    fault: str | None = Field(description="Why newer files are not in use, if they are not.")


class StationList(BaseModel):
    stations: list[StationEntry] = Field(description="River by river, upstream first.")
    record: RecordState


class ModelCard(BaseModel):
    id: str = Field(description="The model's version. Equal ids give equal forecasts.")
    trained_until: date
    simulated: bool
    preset: str
    target: TargetStamp
    stations: list[str]
    families: list[str]
    libraries: dict[str, str]
    held_out_scores: list[dict[str, str | float | None]] = Field(
        description="The rows of the run's scores.csv. Null is not assessable."
    )


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # The detail may quote what the caller sent, however long or malformed that was.
    body = Problem(detail=printable(detail[:LONGEST_DETAIL])).model_dump_json()
    return Response(body, status, headers, "application/json")


def station_list(snapshot: Snapshot, fault: str | None, model: Model) -> StationList:
    record = snapshot.record
    counted = record.samples.dropna(subset="cells").groupby("station")["date"]
    counts, newest = counted.size().to_dict(), counted.max().to_dict()
    entries = [
        StationEntry(
            **vars(station),
            station=station.code,
            counts=counts.get(station.code, 0),
            last_sample=newest.get(station.code),
            trained_on=model.manifest.station(station.code) is not None,
        )
        for station in record.stations
    ]
    state = RecordState(read_at=snapshot.read_at, set_aside=len(record.set_aside), fault=fault)
    return StationList(stations=entries, record=state)


def model_card(model: Model, settings: Settings) -> ModelCard:
    manifest, target = model.manifest, settings.target
    scores: Any = json.loads(held_out_scores(model).to_json(orient="records", double_precision=4))
    return ModelCard(
        id=manifest.id,
        trained_until=manifest.trained_until,
        simulated=manifest.simulated,
        preset=manifest.settings.preset,
        target=TargetStamp(**target.model_dump(), variable=target.column),
        stations=[station.code for station in manifest.stations],
        families=list(FAMILIES),
        libraries=manifest.libraries,
        held_out_scores=scores,
    )
