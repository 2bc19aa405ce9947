"""The forecast in a few sentences: who is at a level, who is heading for one, when, how surely."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from hab_ray.config import Target
from hab_ray.pages.rounding import amount, chance
from hab_ray.pages.stations import LIKELY, POSSIBLE, StationOutlook, Week, levels_of
from hab_ray.pages.text import Text, day, full_day, join, say, unit_name

# A longer list is no longer a sentence, and the table has every station.
MOST_NAMED = 12

# A station, the week of a change there, and its chance.
Move = tuple[StationOutlook, Week, float]


@dataclass(frozen=True)
class Point:
    label: Text
    lines: list[Text]


def headline(stations: list[StationOutlook], past: date | None = None) -> Text:
    """Of the present, or else of the week that began on the Monday `past`."""

    def told(key: str, **values: object) -> Text:
        if past:
            return say(f"past_headline.{key}", day=full_day(past), **values)
        return say(f"headline.{key}", **values)

    stations = _in_use(stations)
    alerted = [station for station in stations if station.level.number]
    heading = _heading(stations)
    if len(stations) == 1:
        state = "alerted" if alerted else "heading" if heading else "quiet"
        return told(f"only_{state}", name=stations[0].name, level=stations[0].level.name)
    if len(alerted) == len(stations):
        return told("both" if len(stations) == 2 else "all", n=len(stations))
    if not alerted:
        return told("heading" if heading else "quiet", n=len(heading))
    now = told("some", n=len(alerted), total=len(stations))
    return join([now, told("more" if heading else "no_more", n=len(heading))], " ")


def points(stations: list[StationOutlook], target: Target) -> list[Point]:
    stations = _in_use(stations)
    found = {
        "now": _now(stations) if len(stations) > 1 else [],
        "heading": _by_week(_heading(stations), "point.by_week", target),
        "rising": _by_week(_rising(stations), "point.level_in", target),
        "possible": _possible(stations),
        "easing": _by_week(_easing(stations), "point.level_in", target),
        "highest": [_highest(stations, target)],
    }
    return [Point(say(f"point.{key}"), lines) for key, lines in found.items() if lines]


def _in_use(stations: list[StationOutlook]) -> list[StationOutlook]:
    """A closed station would be heading for an alert every summer, and count as clear."""
    return [station for station in stations if not station.lapsed] or stations


def _now(stations: list[StationOutlook]) -> list[Text]:
    highest_first = sorted(stations, key=lambda station: -station.level.number)
    named = [
        (station.level.name, station.name) for station in highest_first if station.level.number
    ]
    return _lines(named)


def _heading(stations: list[StationOutlook]) -> list[Move]:
    return [
        (station, week, week.alert_by)
        for station in stations
        if not station.level.number
        and (week := _first(week for week in station.weeks if week.alert_by >= LIKELY))
    ]


def _rising(stations: list[StationOutlook]) -> list[Move]:
    # Reaching the first level is told under "heading".
    return [
        (station, week, week.sureness)
        for station in stations
        if (week := _first(w for w in station.weeks if w.expected > max(station.level.number, 1)))
    ]


def _easing(stations: list[StationOutlook]) -> list[Move]:
    """Those that end the four weeks at a lower level, and the week in which they get there."""
    return [
        (station, week, 1 - week.at_least[week.expected + 1])
        for station in stations
        if (last := station.weeks[-1].expected) < station.level.number
        and (week := _first(week for week in station.weeks if week.expected <= last))
    ]


def _first(weeks: Iterator[Week]) -> Week | None:
    return next(weeks, None)


def _possible(stations: list[StationOutlook]) -> list[Text]:
    named = [
        _with_chance(station, station.weeks[-1].alert_by)
        for station in sorted(stations, key=lambda station: -station.weeks[-1].alert_by)
        if not station.level.number and POSSIBLE <= station.weeks[-1].alert_by < LIKELY
    ]
    return [_listed(named)] if named else []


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


def _by_week(moves: list[Move], key: str, target: Target) -> list[Text]:
    levels = levels_of(target)
    return _lines(
        [
            (
                say(key, week=day(week.monday), level=levels[week.expected].name),
                _with_chance(station, share),
            )
            for station, week, share in sorted(moves, key=lambda move: move[1].monday)
        ]
    )


def _lines(named: list[tuple[Text, Text]]) -> list[Text]:
    """A line for each `what` of the pairs, with the names that share it."""
    lines: dict[Text, list[Text]] = {}
    for what, name in named:
        lines.setdefault(what, []).append(name)
    return [say("point.line", what=what, names=_listed(names)) for what, names in lines.items()]


def _with_chance(station: StationOutlook, share: float) -> Text:
    return say("point.with_chance", name=station.name, chance=chance(share))


def _listed(parts: list[Text]) -> Text:
    shown, rest = join(parts[:MOST_NAMED]), len(parts) - MOST_NAMED
    return say("point.and_more", names=shown, n=rest) if rest > 0 else shown
