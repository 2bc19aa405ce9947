"""Outlooks made to order, for the tests of pages and exports."""

from dataclasses import replace
from datetime import date

import pandas as pd

from hab_ray.forecasting.outlook import Outlook

SUMMER = pd.Timestamp("2024-07-14")
WINTER = pd.Timestamp("2024-02-04")
TODAY = date(2024, 7, 14)
HOSTILE = (
    "</script><script>window.harmed=1</script><img src=x onerror=window.harmed=1>",
    '=HYPERLINK("x","{0}")',
    "[bold]{{ 7*7 }} :smile:",
)


def outlook_of(model, record, as_of=SUMMER, config=None, drivers=False):
    return Outlook.make(model, record, model.settings(config), as_of, drivers)


def renamed(record, names):
    """The record with each station's code and both its names replaced."""
    new = dict(zip((station.code for station in record.stations), names, strict=True))
    samples = record.samples.assign(station=record.samples["station"].map(new))
    stations = (
        replace(s, **dict.fromkeys(["code", "name", "name_ko"], new[s.code]))
        for s in record.stations
    )
    return replace(
        record,
        samples=samples.sort_values(["station", "date"], ignore_index=True),
        stations=tuple(stations),
    )


def as_other_target(model, config):
    """The model as if it had been trained under these settings."""
    settings = model.manifest.settings.updated(config)
    return replace(model, manifest=model.manifest.model_copy(update={"settings": settings}))


CHLOROPHYLL = {
    "target": {
        "column": "chlorophyll",
        "unit": "mg/m³",
        "thresholds": {"watch": 1000, "act": 10000, "close": 1000000},
    }
}
