"""The forecast in a few sentences: who is at a level, who is heading for one, when, how surely."""

from collections.abc import Iterator
from dataclasses import dataclass

from hab_ray.config import Target
from hab_ray.pages.rounding import amount, chance
from hab_ray.pages.stations import LIKELY, POSSIBLE, StationOutlook, Week, levels_of
from hab_ray.pages.text import Text, day, join, say, unit_name

# A longer list is no longer a sentence, and the table has every station.
MOST_NAMED = 8


@dataclass(frozen=True)
class Point:
    label: Text
    text: Text


def headline(stations: list[StationOutlook]) -> Text:
    alerted = [station for station in stations if station.level.number]
    heading = _heading(stations)
    if len(stations) == 1:
        state = "alerted" if alerted else "heading" if heading else "quiet"
        return say(f"headline.only_{state}", name=stations[0].name, level=stations[0].level.name)
    if len(alerted) == len(stations):
        return say("headline.all", n=len(stations))
    if not alerted:
        return say("headline.heading" if heading else "headline.quiet", n=len(heading))
    now = say("headline.some", n=len(alerted), total=len(stations))
    return join([now, say("headline.more" if heading else "headline.no_more", n=len(heading))], " ")


def points(stations: list[StationOutlook], target: Target) -> list[Point]:
    found = {
        "now": _now(stations),
        "heading": _by_week(_heading(stations)),
        "rising": _listed(list(_rising(stations, target))),
        "possible": _possible(stations),
        "easing": _by_week(_easing(stations)),
        "highest": _highest(stations, target),
    }
    return [Point(say(f"point.{key}"), text) for key, text in found.items() if text.en]


def _now(stations: list[StationOutlook]) -> Text:
    levels = sorted({station.level for station in stations if station.level.number}, reverse=True)
    names = (_listed([s.name for s in stations if s.level == level]) for level in levels)
    parts = zip(levels, names, strict=True)
    return join((say("point.at_level", level=lv.name, names=named) for lv, named in parts), "; ")


def _heading(stations: list[StationOutlook]) -> list[tuple[StationOutlook, Week, float]]:
    return [
        (station, week, week.alert_by)
        for station in stations
        if not station.level.number
        and (week := next((week for week in station.weeks if week.alert_by >= LIKELY), None))
    ]


def _easing(stations: list[StationOutlook]) -> list[tuple[StationOutlook, Week, float]]:
    eased = []
    for station in stations:
        if station.level.number and not station.weeks[-1].expected:
            week = next(week for week in station.weeks if not week.expected)
            eased.append((station, week, week.sureness))
    return eased


def _rising(stations: list[StationOutlook], target: Target) -> Iterator[Text]:
    for station in stations:
        # Reaching the first level is told under "heading".
        beyond = max(station.level.number, 1)
        if week := next((week for week in station.weeks if week.expected > beyond), None):
            yield say(
                "point.rises",
                name=station.name,
                level=levels_of(target)[week.expected].name,
                week=day(week.monday),
                chance=chance(week.sureness),
            )


def _possible(stations: list[StationOutlook]) -> Text:
    quiet = [station for station in stations if not station.level.number]
    return _listed(
        [
            _with_chance(station, station.weeks[-1].alert_by)
            for station in sorted(quiet, key=lambda station: -station.weeks[-1].alert_by)
            if POSSIBLE <= station.weeks[-1].alert_by < LIKELY
        ]
    )


def _highest(stations: list[StationOutlook], target: Target) -> Text:
    pairs = ((station, week) for station in stations for week in station.weeks)
    station, week = max(pairs, key=lambda pair: pair[1].median)
    if not week.median:
        return say("point.all_zero", unit=unit_name(target))
    return say(
        "point.peak",
        name=station.name,
        week=day(week.monday),
        unit=unit_name(target),
        **{name: amount(getattr(week, name), target) for name in ("median", "low", "high")},
    )


def _by_week(changes: list[tuple[StationOutlook, Week, float]]) -> Text:
    named: dict[Text, list[Text]] = {}
    for station, week, share in sorted(changes, key=lambda change: change[1].monday):
        named.setdefault(day(week.monday), []).append(_with_chance(station, share))
    return join((say("point.by_week", names=_listed(n), week=w) for w, n in named.items()), "; ")


def _with_chance(station: StationOutlook, share: float) -> Text:
    return say("point.with_chance", name=station.name, chance=chance(share))


def _listed(parts: list[Text]) -> Text:
    shown, rest = join(parts[:MOST_NAMED]), len(parts) - MOST_NAMED
    return say("point.and_more", names=shown, n=rest) if rest > 0 else shown
