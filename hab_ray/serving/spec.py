"""What the OpenAPI document says beyond the routes: the POST body, the key, and live examples."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI

from hab_ray.forecasting.outlook import Outlook
from hab_ray.serving.access import PROBES
from hab_ray.serving.intake import FORM, JSON, MOST_BODY_BYTES, MOST_FILES
from hab_ray.serving.replies import Problem
from hab_ray.serving.samples import MOST_JSON_ROWS, MOST_STATIONS, SampleList

DESCRIPTION = (
    "Forecasts of harmful cyanobacteria, one to four weeks ahead. A POST takes at most "
    f"{MOST_BODY_BYTES:,} bytes, {MOST_JSON_ROWS:,} JSON samples and {MOST_STATIONS} stations."
)
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is at fault; `detail` says where."},
    503: {"model": Problem, "description": "Overloaded, or a member is away. See Retry-After."},
}
FORM_SCHEMA = {
    "type": "object",
    "required": ["file"],
    "additionalProperties": False,
    "properties": {
        "file": {
            "type": "array",
            "items": {"type": "string", "format": "binary"},
            "minItems": 1,
            "maxItems": MOST_FILES,
            "description": "Sample or daily tables: CSV, Excel or Parquet.",
        },
        "replace": {
            "type": "boolean",
            "default": False,
            "description": "Whether these are the whole record.",
        },
        "skip_bad_rows": {
            "type": "boolean",
            "default": False,
            "description": "Whether to go on without rows whose count or date is bad.",
        },
    },
}
KEY_SCHEMES = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}


def complete(app: FastAPI, current: Callable[[], Outlook], keyed: bool) -> None:
    """The examples are drawn from the record in use, so that they work as they stand."""
    plain = app.openapi

    def openapi() -> dict[str, Any]:
        document = plain()
        _describe_post(document, current())
        if keyed:
            document["components"]["securitySchemes"] = KEY_SCHEMES
            document["security"] = [{scheme: []} for scheme in KEY_SCHEMES]
            for probe in PROBES:
                document["paths"][probe]["get"]["security"] = []
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _describe_post(document: dict[str, Any], outlook: Outlook) -> None:
    newest = outlook.table.loc[outlook.table["last_sample"].idxmax()]
    sample = {
        "station": newest["station"],
        "date": f"{newest['last_sample']:%Y-%m-%d}",
        "cells": 5 * outlook.settings.target.first_threshold,
    }
    # FastAPI never sees this body, which is read piece by piece against the limits.
    schema = SampleList.model_json_schema(ref_template="#/components/schemas/{model}")
    document["components"]["schemas"] |= schema.pop("$defs")
    what_if = {"summary": "What if the newest count were this?", "value": {"samples": [sample]}}
    document["paths"]["/v1/forecast"]["post"]["requestBody"] = {
        "required": True,
        "content": {
            JSON: {"schema": schema, "examples": {"what_if": what_if}},
            FORM: {"schema": FORM_SCHEMA},
        },
    }
    station = document["paths"]["/v1/forecast/{station}"]["get"]["parameters"][0]
    station["example"] = newest["station"]
