"""What a reader has to know before trusting a forecast."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.columns import label
from hab_ray.data.notes import lost_counts, misdated
from hab_ray.data.record import Record
from hab_ray.ensemble.model import Manifest
from hab_ray.forecasting.alerts import LAPSE_WEEKS, rule_caveats
from hab_ray.forecasting.words import english
from hab_ray.models.steps import notable

# Results take a few days to arrive, so a weekly feed is late once it is two weeks old.
STALE_DAYS = 14
OLD_MODEL_DAYS = 365
# A value from this near the origin might have been the newest count.
NEAR = pd.Timedelta(weeks=2)
# A table repeats a notice in each row that it concerns.
MOST_NAMED = 30

TEXTS = english("notice")
HAPPENINGS = ("stepped_down", "stepped_up", "level_unknown", "not_weekly", "experience")


@dataclass(frozen=True)
class Notice:
    """`kind` is a key of TEXTS. `stations` holds codes; `detail` is a date, variable or list."""

    kind: str
    text: str
    stations: tuple[str, ...] = ()
    detail: str = ""


def everywhere_key(kind: str) -> str:
    """Something is lacking for "any station", but happens at "every station"."""
    return "every_station" if kind in HAPPENINGS else "everywhere"


def notices(
    table: pd.DataFrame, manifest: Manifest, record: Record, settings: Settings, today: date
) -> list[Notice]:
    """The notices for one origin's forecast table, as read on `today`."""
    names = {station.code: station.name for station in record.stations}
    codes = table["station"].to_numpy()
    found = []

    def add(kind: str, stations: list[str] | None = None, detail: str = "") -> None:
        if stations == []:
            return
        unique = tuple(dict.fromkeys(stations or ()))
        everywhere = len(unique) == len(names) > 1
        listed = ", ".join(names[code] for code in unique[:MOST_NAMED])
        if everywhere:
            listed = TEXTS[everywhere_key(kind)]
        elif len(unique) > MOST_NAMED:
            listed = TEXTS["and_more"].format(names=listed, n=len(unique) - MOST_NAMED)
        shown = label(detail)[0] if kind == "missing_input" else detail
        found.append(
            Notice(kind, TEXTS[kind].format(stations=listed, detail=shown), unique, detail)
        )

    if manifest.simulated or record.simulated:
        add("simulated" if record.simulated else "simulated_model")
    newest = table["last_sample"].max().date()
    if (today - newest).days > STALE_DAYS:
        add("old_data", detail=str(newest))
    age = table["count_age_weeks"].to_numpy()
    # What has no sound date matters most while a sample that it might be is missing.
    wanting = ((age > 0) & (age <= NEAR.days // 7)).any() or (today - newest).days > 7
    origin, notes = table["origin"].iloc[0], record.set_aside
    if wanting and len(notes) and (notes["unread_until"] >= origin).any():
        add("file_unread")
    if len(lost := lost_lately(notes, settings, origin)):
        recent = lost["date"].between(origin - NEAR, pd.Timestamp(today))
        if wanting or (recent | ~(lost["latest"] < origin - NEAR)).any():
            add("count_set_aside")
    add("stale_count", list(codes[(age > 0) & (age <= LAPSE_WEEKS)]))
    add("lapsed", list(codes[age > LAPSE_WEEKS]))
    for kind, stations in rule_caveats(record, settings.target).items():
        add(kind, list(codes[table["station"].isin(stations)]))
    lacking: dict[str, list[str]] = {}
    for code, lacked in zip(codes, table["lacked"].tolist(), strict=True):
        for name in lacked.split():
            lacking.setdefault(name, []).append(code)
    for name, stations in lacking.items():
        add(*((name, stations) if name in TEXTS else ("missing_input", stations, name)))
    step = table["step"].to_numpy()
    add("stepped_down", list(codes[notable(step) & (step < 0)]))
    add("stepped_up", list(codes[notable(step) & (step > 0)]))
    forecast = set(codes)
    add("no_forecast", [code for code in names if code not in forecast])
    unverified = ~table["verified"].to_numpy()
    horizons = sorted(set(table["horizon"].to_numpy()[unverified]))
    add("unverified", list(codes[unverified]), ", ".join(map(str, horizons)))
    if (today - manifest.trained_until).days > OLD_MODEL_DAYS:
        add("old_model", detail=str(manifest.trained_until))
    return found


def lost_lately(set_aside: pd.DataFrame, settings: Settings, origin: pd.Timestamp) -> pd.DataFrame:
    """The notes of what might have been a station's newest count."""
    if set_aside.empty:
        return set_aside
    lost = lost_counts(set_aside, settings)
    return lost[(lost["date"] >= origin - NEAR) | misdated(lost, settings, origin - NEAR)]
