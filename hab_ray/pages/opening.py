"""What the bulletin and the terminal both open with: the dates, the notices and the headline."""

from dataclasses import dataclass
from datetime import date

from hab_ray.forecasting.outlook import Outlook
from hab_ray.pages.notices import in_words
from hab_ray.pages.stations import StationOutlook, station_outlooks
from hab_ray.pages.summary import headline
from hab_ray.pages.text import Text, full_day, say

# `--as-of` a day of the last week is how a week without samples is forecast; it is no replay.
REPLAY_DAYS = 7


@dataclass(frozen=True)
class Opening:
    origin: date
    # Whether it describes today, as neither a replay nor an old record does.
    current: bool
    age: Text
    # Each notice's kind and words.
    notices: list[tuple[str, Text]]
    headline: Text
    stations: list[StationOutlook]


def opening_of(outlook: Outlook, today: date, as_of: date | None) -> Opening:
    """A replay says that it is one, and judges staleness as on its own day."""
    read_on = as_of if as_of and (today - as_of).days >= REPLAY_DAYS else today
    stations = station_outlooks(outlook, read_on)
    notices = [(notice.kind, in_words(notice, outlook)) for notice in outlook.notices(read_on)]
    if read_on != today:
        notices.insert(0, ("replay", say("page.replay", day=full_day(read_on))))
    origin = outlook.table["origin"].iloc[0].date()
    current = read_on == today and not stations[0].weeks[0].passed
    newest = max(station.last_sample for station in stations)
    days = max((today - newest).days, 0)
    age = say("page.data_age" if days else "page.data_today", day=full_day(newest), n=days)
    first_words = headline(stations, None if current else origin)
    return Opening(origin, current, age, notices, first_words, stations)
