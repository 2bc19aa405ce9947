"""A forecast in the terminal, within 80 columns."""

from datetime import date

from rich import box
from rich.console import Console
from rich.table import Column, Table

from hab_ray.config import Target
from hab_ray.forecasting.outlook import Outlook
from hab_ray.models import FAMILIES
from hab_ray.pages import summary
from hab_ray.pages.opening import opening_of
from hab_ray.pages.rounding import amount, chance
from hab_ray.pages.stations import EXPLAINED_HORIZON, StationOutlook
from hab_ray.pages.text import Language, Text, full_day, join, say, short_day, unit_name

WIDTH = 80


def print_outlook(
    outlook: Outlook, today: date, as_of: date | None, language: Language, why: bool, members: bool
) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, WIDTH)

    def show(*parts: Text, between: str = " ", style: str | None = None) -> None:
        console.print(join(parts, between)[language], style=style)

    target = outlook.settings.target
    opening = opening_of(outlook, today, as_of)
    stations = opening.stations
    show(say("page.origin", day=full_day(opening.origin)), opening.age, between=". ")
    warnings = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for _, words in opening.notices:
        warnings.add_row("!", words[language], style="yellow")
    if opening.notices:
        console.print(warnings)
    console.print()
    show(opening.headline, style="bold")
    points = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for point in summary.points(stations, target):
        points.add_row(point.label[language], join(point.lines, "\n")[language])
    console.print(points)
    console.print()
    console.print(_forecasts(stations, target, language))
    show(say("terminal.key", unit=unit_name(target)))
    if stations[0].weeks[0].passed:
        show(say("terminal.passed"))
    if stale := [station for station in stations if station.stale]:
        days = (join([station.name, full_day(station.last_sample)], " ") for station in stale)
        show(say("terminal.stale", days=join(days, "; ")))
    if why:
        console.print()
        console.print(_drivers(stations, language))
    if members:
        console.print()
        show(say("terminal.members"))
        console.print(_members(outlook, stations, language))
    console.print()
    show(say("page.unofficial"))


def _forecasts(stations: list[StationOutlook], target: Target, language: Language) -> Table:
    table = _table(say("word.station")[language], say("terminal.level")[language])
    weeks = [short_day(w.monday)[language] + "*" * w.passed for w in stations[0].weeks]
    for header in (say("terminal.latest")[language], *weeks, say("terminal.alert_by")[language]):
        table.add_column(header, justify="right", no_wrap=True)
    table.expand = True
    for station in stations:
        table.add_row(
            station.name[language],
            station.level.name[language],
            "†" * station.stale + amount(station.last_count, target),
            *(amount(week.median, target) for week in station.weeks),
            chance(station.weeks[-1].alert_by),
            style="bold" if station.level.number else None,
        )
    return table


def _drivers(stations: list[StationOutlook], language: Language) -> Table:
    headers = say("word.station"), say("station.why", n=EXPLAINED_HORIZON)
    table = _table(*(header[language] for header in headers))
    for station in stations:
        lines = [f"{'+' if r.raises else '-'} {r.words[language]}" for r in station.reasons]
        if lines:
            share = chance(sum(reason.share for reason in station.reasons))
            lines.append(f"  ({say('station.explain', share=share)[language]})")
        table.add_row(
            station.name[language], "\n".join(lines) or say("station.no_reason")[language]
        )
    return table


def _members(outlook: Outlook, stations: list[StationOutlook], language: Language) -> Table:
    table = _table(say("word.station")[language], "", *(f.label for f in FAMILIES.values()))
    for column in table.columns[1:]:
        column.justify = "right"
        column.width = max(map(len, str(column.header).split()), default=2)
    names = {station.code: station.name[language] for station in stations}
    for row in outlook.table.to_dict("records"):
        name = names[row["station"]] if row["horizon"] == 1 else ""
        means = (f"{row[f'mean_{family}']:.2f}" for family in FAMILIES)
        table.add_row(name, f"+{row['horizon']}", *means)
    return table


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table
