"""Each station's forecast, read from the table once for the sentences, page and terminal."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from hab_ray.config import Target
from hab_ray.ensemble.columns import chance_column
from hab_ray.forecasting.alerts import LAPSE_WEEKS, level_names
from hab_ray.forecasting.outlook import Outlook, has_passed
from hab_ray.pages.text import Text, level_name, say, station_name, values_name

LIKELY = 0.5
POSSIBLE = 0.2
# The first week in which a station below every threshold can reach a level.
EXPLAINED_HORIZON = 2
# A smaller move of the log count, about 10%, is not worth a line.
LEAST_EFFECT = 0.04


@dataclass(frozen=True, order=True)
class Level:
    number: int
    key: str

    @property
    def name(self) -> Text:
        return level_name(self.key)


@dataclass(frozen=True)
class Week:
    monday: date
    passed: bool
    verified: bool
    median: float
    low: float
    high: float
    # By threshold: the chance that the week's sample is at or above it.
    above: list[float]
    # By level: the chance of that level or a higher one.
    at_least: list[float]
    alert_by: float

    @property
    def expected(self) -> int:
        """The highest level that is more likely reached than not."""
        return sum(chance >= LIKELY for chance in self.at_least[1:])

    @property
    def sureness(self) -> float:
        return self.at_least[self.expected] if self.expected else 1 - self.at_least[1]

    @property
    def risk(self) -> float | None:
        """The chance of the next level up, if it is worth a mention."""
        return next((p for p in self.at_least[self.expected + 1 :] if p >= POSSIBLE), None)


@dataclass(frozen=True)
class Reason:
    words: Text
    raises: bool
    share: float


@dataclass(frozen=True)
class StationOutlook:
    code: str
    name: Text
    river: str
    level: Level
    last_count: float
    last_sample: date
    count_age_weeks: int
    weeks: list[Week]
    reasons: list[Reason]

    @property
    def stale(self) -> bool:
        return self.count_age_weeks > 0

    @property
    def lapsed(self) -> bool:
        return self.count_age_weeks > LAPSE_WEEKS


def levels_of(target: Target) -> list[Level]:
    return [Level(number, key) for number, key in enumerate(level_names(target))]


def station_outlooks(outlook: Outlook, today: date) -> list[StationOutlook]:
    """River by river, upstream first."""
    target = outlook.settings.target
    levels = {level.key: level for level in levels_of(target)}
    rows: dict[str, list[dict[str, Any]]] = {}
    for row in outlook.table.to_dict("records"):
        rows.setdefault(row["station"], []).append(row)
    reasons = _reasons(outlook)
    return [
        StationOutlook(
            code=station.code,
            name=station_name(station),
            river=station.river,
            level=levels[own[0]["alert_level"]],
            last_count=own[0]["last_count"],
            last_sample=own[0]["last_sample"].date(),
            count_age_weeks=own[0]["count_age_weeks"],
            weeks=[_week(row, target, today) for row in own],
            reasons=reasons.get(station.code, []),
        )
        for station in outlook.record.stations
        if (own := rows.get(station.code))
    ]


def _week(row: dict[str, Any], target: Target, today: date) -> Week:
    chances = [row[f"chance_{level}"] for level in level_names(target)]
    return Week(
        monday=row["week"].date(),
        passed=has_passed(row["week"].date(), today),
        verified=row["verified"],
        median=row["cells"],
        low=row["cells_low"],
        high=row["cells_high"],
        above=[row[chance_column(threshold)] for threshold in target.thresholds.values()],
        at_least=[round(sum(chances[number:]), 6) for number in range(len(chances))],
        alert_by=row["p_alert_by"],
    )


def _reasons(outlook: Outlook) -> dict[str, list[Reason]]:
    reasons: dict[str, list[Reason]] = {}
    values = values_name(outlook.settings.target)
    for row in [] if outlook.drivers is None else outlook.drivers.to_dict("records"):
        if row["horizon"] == EXPLAINED_HORIZON and abs(row["effect"]) >= LEAST_EFFECT:
            words = say(f"driver.{row['phrase']}", values=values)
            reason = Reason(words, row["effect"] > 0, row["share"])
            reasons.setdefault(row["station"], []).append(reason)
    return reasons
