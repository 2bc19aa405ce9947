"""The forecast's notices in both languages, with dates and names as people write them."""

from collections.abc import Callable, Iterable
from datetime import date

import pandas as pd

from hab_ray.ensemble.model import Manifest
from hab_ray.evaluation.scores import scored
from hab_ray.forecasting.notices import MOST_NAMED, TEXTS, Notice, everywhere_key
from hab_ray.forecasting.outlook import Outlook
from hab_ray.models.steps import notable
from hab_ray.pages.text import (
    WORDS,
    Text,
    as_given,
    full_day,
    join,
    say,
    station_name,
    variable_name,
)

# An input missing from fewer forecasts than this is an ordinary gap in a record.
OFTEN = 0.2

_DETAILS: dict[str, Callable[[str], Text]] = {
    "old_data": lambda detail: full_day(date.fromisoformat(detail)),
    "old_model": lambda detail: full_day(date.fromisoformat(detail)),
    "missing_input": variable_name,
}


def in_words(notice: Notice, outlook: Outlook) -> Text:
    key = f"notice.{notice.kind}"
    if key not in WORDS:
        return as_given(notice.text)
    codes = set(notice.stations)
    named = [station_name(s) for s in outlook.record.stations if s.code in codes]
    everywhere = len(named) == len(outlook.record.stations) > 1
    return say(
        key,
        stations=say(f"notice.{everywhere_key(notice.kind)}") if everywhere else _listed(named),
        detail=_DETAILS.get(notice.kind, as_given)(notice.detail),
    )


def replay_notices(table: pd.DataFrame, manifest: Manifest) -> list[Text]:
    """What to know before trusting the scores of many origins' forecasts."""
    found = []
    if manifest.simulated or any(table.get("simulated", ())):
        found.append(say("report.simulated"))
    names_of = dict(zip(table["station"], table["name"], strict=True))
    if unknown := [name for code, name in names_of.items() if not manifest.station(code)]:
        found.append(say("notice.training", stations=_listed(map(as_given, unknown))))
    if "step" in table and len(moved := table[notable(table["step"].to_numpy())]):
        names, first = _listed(map(as_given, moved["name"].unique())), moved["origin"].min().date()
        found.append(say("report.stepped", stations=names, day=full_day(first)))
    cases = scored(table)
    counts = cases["lacked"].str.split().explode().value_counts()
    if "experience" in counts:
        found.append(say("report.experience", n=int(counts["experience"])))
    lacked = counts / len(cases)
    for name, share in lacked[lacked >= OFTEN].items():
        if name == "earlier_years":
            found.append(say("report.earlier_years", share=f"{share:.0%}"))
        elif name not in TEXTS:
            found.append(say("report.lacked", name=variable_name(name), share=f"{share:.0%}"))
    return found


def _listed(stations: Iterable[Text]) -> Text:
    names = list(stations)
    first, more = join(names[:MOST_NAMED]), len(names) - MOST_NAMED
    return say("notice.and_more", names=first, n=more) if more > 0 else first
