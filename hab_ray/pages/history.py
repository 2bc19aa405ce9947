"""Looking back from a bulletin: what changed since last week, and how forecasts turned out."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from hab_ray.config import Target
from hab_ray.data.stations import name_key
from hab_ray.evaluation.backtest import with_outcomes
from hab_ray.evaluation.scores import cases_of
from hab_ray.evaluation.track_record import RECENT_WEEKS
from hab_ray.forecasting.outlook import Outlook, has_passed
from hab_ray.pages.rounding import chance
from hab_ray.pages.stations import StationOutlook
from hab_ray.pages.text import Text, join, level_name, say
from hab_ray.pages.verdict import error_change

# In the steps of 5% that are shown. A smaller change is within what the forecast wavers by.
NOTABLE_STEPS = 4
# Quantiles are stored to four decimals.
ROUNDING = 1e-4


@dataclass(frozen=True)
class Change:
    """A station's forecast of last week, beside this week's."""

    now: StationOutlook
    level: str
    last_count: float
    alert_by: float
    # What it said of this week.
    low: float
    high: float
    # For each of the last weeks, oldest first: inside, above, below or unknown.
    outcomes: list[str]


@dataclass(frozen=True)
class Tally:
    horizon: int
    cases: int
    inside: int
    rmse: float
    rmse_persistence: float

    @property
    def gain(self) -> Text:
        if self.rmse_persistence < ROUNDING:
            return say("record.not_assessable")
        gain = 1 - self.rmse / self.rmse_persistence
        return error_change(gain) if round(100 * gain) else say("record.same")


def recent_forecasts(past: pd.DataFrame | None, outlook: Outlook) -> pd.DataFrame | None:
    """The forecasts of the weeks before the origin, with outcomes. Of two, the first stands."""
    if past is None:
        return None
    # A code's case or spacing may have changed since it was logged.
    codes = {name_key(station.code): station.code for station in outlook.record.stations}
    past = past.assign(station=past["station"].map(lambda code: codes.get(name_key(code), code)))
    origin = outlook.table["origin"].iloc[0]
    earlier = past["origin"].between(origin - timedelta(weeks=RECENT_WEEKS), origin, "left")
    # A station's state is known only from its first count on, and a log may be older than that.
    samples = outlook.record.samples.dropna(subset="cells")
    first = samples.groupby("station")["date"].min().reindex(past["station"]).to_numpy()
    past = past[earlier & (past["week"] >= first)].drop_duplicates(["station", "origin", "horizon"])
    return None if past.empty else with_outcomes(past, outlook.record, outlook.settings.target)


def changes(recent: pd.DataFrame, stations: list[StationOutlook]) -> list[Change]:
    rows: dict[tuple[str, int, int], dict[str, Any]] = {}
    next_week = pd.Timestamp(stations[0].weeks[0].monday)
    for row in recent.assign(outcome=_outcomes(recent)).to_dict("records"):
        rows[row["station"], (next_week - row["origin"]).days // 7 - 1, row["horizon"]] = row
    return [
        Change(
            now=station,
            level=first["alert_level"],
            last_count=first["last_count"],
            alert_by=last["p_alert_by"],
            low=first["cells_low"],
            high=first["cells_high"],
            outcomes=[
                rows.get((station.code, ago, 1), {}).get("outcome", "unknown")
                for ago in range(RECENT_WEEKS, 0, -1)
            ],
        )
        for station in stations
        if (first := rows.get((station.code, 1, 1)))
        and (last := rows.get((station.code, 1, len(station.weeks))))
    ]


def change_sentences(changed: list[Change]) -> list[Text]:
    moved: list[Text] = []
    rose: list[Text] = []
    fell: list[Text] = []
    for change in changed:
        now, alert_by = change.now, change.now.weeks[-1].alert_by
        if change.level != now.level.key:
            was = level_name(change.level)
            moved.append(say("change.from_to", name=now.name, was=was, now=now.level.name))
        elif abs(round(20 * alert_by) - round(20 * change.alert_by)) >= NOTABLE_STEPS:
            both = {"was": chance(change.alert_by), "now": chance(alert_by)}
            words = say("change.from_to", name=now.name, **both)
            (rose if alert_by > change.alert_by else fell).append(words)
    sentences = [say("change.levels", list=join(moved)) if moved else say("change.no_level")]
    for key, listed in (("change.rose", rose), ("change.fell", fell)):
        if listed:
            sentences.append(say(key, list=join(listed)))
    return sentences


def tallies(table: pd.DataFrame, target: Target) -> list[Tally]:
    found = []
    for horizon, cases in cases_of(table, target).groupby("horizon"):
        errors = cases[["mean", "mean_persistence"]].to_numpy() - cases[["observed"]].to_numpy()
        inside = int(np.sum(_outcomes(cases) == "inside"))
        found.append(Tally(horizon, len(cases), inside, *np.sqrt(np.mean(errors**2, axis=0))))
    return found


def source(recent: pd.DataFrame) -> Text:
    """Whether these forecasts were issued before their weeks were over, or are a replay."""
    days = recent.reindex(columns=["week", "issued"]).itertuples(index=False)
    logged = [pd.notna(issued) and not has_passed(week, issued) for week, issued in days]
    return say(f"record.{'logged' if all(logged) else 'mixed' if any(logged) else 'replayed'}")


def _outcomes(table: pd.DataFrame) -> np.ndarray:
    observed = table["observed"]
    tests = [
        observed.isna(),
        observed > table["q90"] + ROUNDING,
        observed < table["q10"] - ROUNDING,
    ]
    return np.select(tests, ["unknown", "above", "below"], "inside")
