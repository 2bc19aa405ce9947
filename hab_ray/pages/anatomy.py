"""How a model came to be, for the report: its searches, weights, inputs, attention and time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hab_ray.ensemble.columns import COMPARED
from hab_ray.ensemble.model import Manifest, Model, StationGroup
from hab_ray.features.inputs import variable_of
from hab_ray.forecasting.drivers import topic_of
from hab_ray.models import FAMILIES
from hab_ray.pages.text import WORDS, Text, as_given, say, station_name, values_name, variable_name

TOP_INPUTS = 10


@dataclass(frozen=True)
class Bar:
    name: Text
    value: float
    shown: Text
    code: str = ""


@dataclass(frozen=True)
class Search:
    family: str
    trials: int
    failed: int
    # Each group's name and best parameters.
    best: list[tuple[Text, dict[str, str]]]
    # For each group, its trials' numbers and losses.
    courses: list[list[list[float]]]


def forecast_name(name: str) -> Text:
    return WORDS.get(f"forecast.{name}") or as_given(COMPARED[name])


def searches(manifest: Manifest, trials: pd.DataFrame) -> list[Search]:
    found = []
    for family, own in trials.groupby("family", sort=False):
        scored = own[np.isfinite(own["loss"].astype(float))].sort_values("trial")
        courses = [
            course[["trial", "loss"]].to_numpy(float).round(4).tolist()
            for _, course in scored.groupby("station")
        ]
        best = [
            (_group_name(group, manifest), {k: _short(v) for k, v in group.params[family].items()})
            for group in manifest.groups
        ]
        found.append(Search(family, len(own), len(own) - len(scored), best, courses))
    return found


def bar_charts(model: Model, trials: pd.DataFrame) -> dict[str, list[Bar]]:
    """By the key of their titles. A model of several groups is shown by their mean."""
    blends = [group.combiner.blend for group in model.manifest.groups]
    importance = model.table("importance").groupby("column")["importance"].mean()
    importance = (importance / (importance.sum() or 1)).sort_values(ascending=False)
    importance = importance[importance > 0]
    topics = importance.groupby(topic_of).sum().sort_values(ascending=False)
    attention = model.table("attention").groupby("weeks_ago")["weight"].mean()
    seconds = trials.groupby("family", sort=False)["seconds"].sum()
    stages = model.manifest.stage_seconds

    def topic(name: str) -> Text:
        values = values_name(model.manifest.settings.target)
        return say(f"driver.{name}", values=values) if f"driver.{name}" in WORDS else as_given(name)

    def source(column: str) -> Text:
        variable = variable_of(column)
        return variable_name(variable) if variable else topic(topic_of(column))

    def weights(tables: list[dict[str, float]]) -> list[Bar]:
        return [_share(forecast_name(n), w) for n, w in pd.DataFrame(tables).mean().items()]

    return {
        "weights": weights([blend.weights for blend in blends]),
        "stack": weights([blend.stack for blend in blends]),
        "topics": [_share(topic(name), share) for name, share in topics.items()],
        "inputs": [_share(source(c), share, c) for c, share in importance[:TOP_INPUTS].items()],
        "attention": [
            _share(say("anatomy.weeks_ago" if ago else "anatomy.origin", n=ago), weight)
            for ago, weight in attention.items()
        ],
        "stages": [_time(WORDS.get(f"stage.{n}") or as_given(n), s) for n, s in stages.items()],
        "trials": [
            _time(forecast_name(name), s) for name, s in seconds.items() if name in FAMILIES
        ],
    }


def _share(name: Text, share: float, code: str = "") -> Bar:
    return Bar(name, share, as_given(f"{share:.0%}"), code)


def _time(name: Text, seconds: float) -> Bar:
    return Bar(name, seconds, say("anatomy.seconds", seconds=f"{seconds:,.1f}"))


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _group_name(group: StationGroup, manifest: Manifest) -> Text:
    own = [station for station in manifest.stations if station.code in group.stations]
    return station_name(own[0]) if len(own) == 1 else say("notice.every_station")
