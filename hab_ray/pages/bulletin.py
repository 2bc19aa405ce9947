"""The weekly bulletin: one origin's forecast as a page to forward."""

from datetime import date

import pandas as pd

from hab_ray.config import Settings, Target
from hab_ray.evaluation.onsets import onset_scores
from hab_ray.forecasting.outlook import Outlook
from hab_ray.pages import history, summary, verdict
from hab_ray.pages.fans import fan_charts
from hab_ray.pages.opening import opening_of
from hab_ray.pages.page import render
from hab_ray.pages.stations import EXPLAINED_HORIZON, levels_of
from hab_ray.pages.text import (
    Language,
    Text,
    full_day,
    join,
    river_name,
    say,
    target_name,
    unit_name,
)


def bulletin(
    outlook: Outlook,
    today: date,
    past: pd.DataFrame | None = None,
    *,
    held_out: pd.DataFrame | None = None,
    as_of: date | None = None,
    language: Language | None = None,
) -> str:
    """The page as read on `today`, with drivers if the outlook has them.

    `past` holds earlier forecasts, from the log or `track_record.replayed`, and `held_out` is
    `model.table("held_out")`, from which the model's record is shown.
    """
    target, trained = outlook.settings.target, outlook.manifest.settings
    opening = opening_of(outlook, today, as_of)
    stations = opening.stations
    recent = history.recent_forecasts(past, outlook)
    changes = [] if recent is None else history.changes(recent, stations)
    rivers = list(dict.fromkeys(station.river for station in stations))
    name = _name(outlook, rivers)
    return render(
        "bulletin",
        join([name, full_day(opening.origin)], " · "),
        language,
        name=name,
        **vars(opening),
        today=today,
        manifest=outlook.manifest,
        simulated=outlook.record.simulated,
        target=target,
        unit=unit_name(target),
        levels=levels_of(target),
        points=summary.points(stations, target),
        rivers=rivers,
        ordered=len(stations) > 1 and all(s.order is not None for s in outlook.record.stations),
        explained=None if outlook.drivers is None else EXPLAINED_HORIZON,
        changes=changes,
        change_sentences=history.change_sentences(changes) if changes else [],
        recent=None
        if recent is None
        else {"tallies": history.tallies(recent, target), "source": history.source(recent)},
        held_out=None
        if held_out is None
        else {
            "tallies": history.tallies(held_out, trained.target),
            "period": verdict.period(held_out),
            "onsets": _onsets(held_out, trained, target),
        },
        data=fan_charts(outlook),
    )


def _onsets(held_out: pd.DataFrame, trained: Settings, target: Target) -> Text:
    if trained.target.first_threshold != target.first_threshold:
        return say("record.other_levels")
    return verdict.onset_sentence(onset_scores(held_out, trained), trained)


def _name(outlook: Outlook, rivers: list[str]) -> Text:
    variable = target_name(outlook.settings.target)
    if len(rivers) == 1 and rivers[0]:
        return say("page.river_bulletin", river=river_name(rivers[0]), variable=variable)
    return say("page.bulletin", variable=variable)
