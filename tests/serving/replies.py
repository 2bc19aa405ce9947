"""Comparing the API's replies with the `forecast` verb."""

import numpy as np
import pandas as pd

import hab_ray

STATION, ORIGIN, NEXT_MONDAY = "SIM-A2", "2024-08-12", "2024-08-19"


def what_if(cells=5000, **changes):
    return {"samples": [{"station": STATION, "date": NEXT_MONDAY, "cells": cells} | changes]}


def with_count(frames, cells=5000):
    """The simulated river, with the sample of `what_if` added to it."""
    samples, daily = frames
    row = samples[samples["station"] == STATION].tail(1)
    row = row[[name for name in row if not pd.api.types.is_float_dtype(row[name])]]
    row = row.assign(date=pd.Timestamp(NEXT_MONDAY), cells=float(cells))
    return [pd.concat([samples, row], ignore_index=True), daily]


def means(document):
    return [week["mean"] for station in document["stations"] for week in station["weeks"]]


def assert_agrees(document, model, data, config=None):
    table = hab_ray.forecast(model, list(data), members=True, config=config)
    weeks = [(station, week) for station in document["stations"] for week in station["weeks"]]
    assert document["model"]["id"] == model.manifest.id
    assert [station["station"] for station, _ in weeks] == list(table["station"])
    for (station, week), row in zip(weeks, table.to_dict("records"), strict=True):
        assert (station["alert_level"], week["week"]) == (row["alert_level"], f"{row['week']:%F}")
        served = {"mean": week["mean"], **week["quantiles"]}
        served |= {f"mean_{name}": mean for name, mean in week.get("members", {}).items()}
        np.testing.assert_allclose(list(served.values()), [row[k] for k in served], atol=1.01e-4)
        for level, chance in week["chance_of_level"].items():
            assert abs(chance - row[f"chance_{level}"]) <= 0.0051
