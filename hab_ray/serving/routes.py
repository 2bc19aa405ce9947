"""The HTTP API."""

import asyncio
from typing import Annotated, Any

from fastapi import FastAPI, Path, Query, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from hab_ray.data.stations import find_station
from hab_ray.errors import ClusterError, DataError, HabRayError
from hab_ray.exports.document import ForecastDocument
from hab_ray.serving import metrics, spec
from hab_ray.serving.access import Gate
from hab_ray.serving.forecaster import Forecaster
from hab_ray.serving.intake import JSON, Intake
from hab_ray.serving.replies import RETRY_AFTER, ModelCard, Probe, StationList, problem
from hab_ray.serving.samples import describe_faults

READY_SECONDS = 5

Members = Annotated[bool, Query(description="Add each family's and baseline's own forecast.")]
Drivers = Annotated[bool, Query(description="Add what moves each forecast, in words.")]


def make_app(forecaster: Forecaster, key_digest: bytes | None) -> FastAPI:
    app = FastAPI(
        title="hab-ray",
        version="1",
        description=spec.DESCRIPTION,
        responses=spec.PROBLEMS,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(EXPECTED, _refusal),
    )
    app.add_middleware(Gate, digest=key_digest)
    spec.complete(app, lambda: forecaster.edition.outlook, keyed=key_digest is not None)
    intake = Intake()

    @app.get("/v1/forecast", response_model=ForecastDocument)
    async def forecast(members: Members = False, drivers: Drivers = False) -> Response:
        """The next four weeks at every station, from the server's record."""
        return Response(await forecaster.forecast(None, members, drivers), media_type=JSON)

    @app.get("/v1/forecast/{station:path}", response_model=ForecastDocument)
    async def station_forecast(
        station: Annotated[str, Path(description="A code, or either name.", max_length=200)],
        members: Members = False,
        drivers: Drivers = False,
    ) -> Response:
        """The next four weeks at one station."""
        try:
            code = find_station(forecaster.edition.snapshot.record.stations, station).code
            return Response(await forecaster.forecast(code, members, drivers), media_type=JSON)
        except DataError as error:
            raise HTTPException(404, f"station: {error}") from None

    @app.post("/v1/forecast", response_model=ForecastDocument)
    async def what_if(
        request: Request, members: Members = False, drivers: Drivers = False
    ) -> Response:
        """The forecast from your samples, laid over the server's record or in place of it.

        Nothing on the server changes.
        """
        with intake.admitted() as place:
            given = await intake.read(request, place)
            return Response(await forecaster.what_if(given, members, drivers), media_type=JSON)

    @app.get("/v1/stations")
    async def stations() -> StationList:
        """The stations in the server's record, and the state of its files."""
        return await forecaster.stations()

    @app.get("/v1/model", response_model=ModelCard)
    async def model() -> Response:
        """The model in use, and its scores on the weeks that training held out."""
        return Response(await forecaster.card(), media_type=JSON)

    @app.get("/", response_class=HTMLResponse)
    async def bulletin() -> Response:
        """The forecast as a page for people."""
        return HTMLResponse(await forecaster.bulletin())

    @app.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> str:
        """Serve's Prometheus metrics on this node, and the age of the data."""
        return metrics.scrape()

    @app.get("/health")
    async def health() -> Probe:
        """Whether the ingress answers. Needs no key."""
        return Probe(status="ok")

    @app.get("/ready")
    async def ready() -> Probe:
        """Whether the combiner and every family answer too. Needs no key."""
        await asyncio.wait_for(forecaster.ping(), READY_SECONDS)
        return Probe(status="ready")

    return app


EXPECTED: tuple[Any, ...] = (
    HTTPException,
    RequestValidationError,
    HabRayError,
    TimeoutError,
    ClientDisconnect,
)


async def _refusal(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, describe_faults(error.errors()))
        case ClusterError():
            return problem(503, f"{error} Try again shortly.", RETRY_AFTER)
        case TimeoutError():
            return problem(503, "No answer came in time. Try again shortly.", RETRY_AFTER)
        case ClientDisconnect():
            return problem(400, "body: cut off.")
    return problem(422, str(error))
