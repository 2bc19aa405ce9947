"""Dates as people and spreadsheets write them."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.data.grids import Column, text_of
from hab_ray.errors import DataError, SettingsError

_ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, month in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (month, month[:3], month[:4])
}
_YEARS = range(1901, 2200)
_FEWEST_OF_EACH = 4
_EXCEL_EPOCH = dt.date(1899, 12, 30)
_EPOCH = dt.date(1970, 1, 1).toordinal()
_NO_DAY = np.iinfo(np.int64).min
KOREA = dt.timezone(dt.timedelta(hours=9))

_ISO = re.compile(r"(\d{4})[-./](\d\d)[-./](\d\d)", re.ASCII)
_WITH_FULL_YEAR = re.compile(r"\d{4} \d\d? \d\d?|\d\d? \d\d? \d{4}")
_TIME = re.compile(r"(?:t|\s)\s*(?:오전|오후|am|pm)?\s*\d{1,2}(?::\d\d|시).*")
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\(\w\)|\w요일")
_FILLER = re.compile(r"[-./,\s년월일']+|(?<=\d)(?:st|nd|rd|th)\b")

# The day, or the day under each order of day, month and year that gives one.
_Days = dt.date | dict[str, dt.date] | None


def today() -> np.datetime64:
    """The later of today here and in Korea, whose Monday starts on a server's Sunday."""
    return np.datetime64(max(dt.date.today(), dt.datetime.now(KOREA).date()))


def parse_day(value: object, option: str) -> dt.date:
    """The day that an option gives. A bare year means its first of January."""
    day = _readings(f"{value}-01-01" if re.fullmatch(r"\d{4}", str(value)) else value)
    if not isinstance(day, dt.date) or day.year not in _YEARS:
        raise SettingsError(f"{option}: {value!r} is not a date such as 2024-08-12")
    return day


def optional_day(value: object, option: str) -> pd.Timestamp | None:
    return None if value is None else pd.Timestamp(parse_day(value, option))


def looks_like_date(text: str) -> bool:
    """Also an impossible one, such as 2021-06-31."""
    return bool(_readings(text) or _WITH_FULL_YEAR.fullmatch(_FILLER.sub(" ", text).strip()))


def days_in(cell: object) -> list[dt.date]:
    """Every day of this or a near century that the cell can be read as."""
    found = _readings(cell)
    days = found.values() if isinstance(found, dict) else filter(None, [found])
    return [day for day in days if day.year in _YEARS]


def parse_dates(
    column: Column, order: str | None, locate: Callable[[int], str]
) -> NDArray[np.datetime64]:
    """Each cell's day, or NaT. `order` decides only what the column itself leaves open."""
    readings = [_readings(cell) for cell in column.distinct]
    open_cells = {at: found for at, found in enumerate(readings) if isinstance(found, dict)}
    if open_cells:
        _refuse_half_converted(column, readings, locate)
        order = _choose_order(open_cells, order, column, locate)
    days = [found.get(order or "") if isinstance(found, dict) else found for found in readings]
    numbers = [day.toordinal() - _EPOCH if day else _NO_DAY for day in days]
    return column.spread(numbers, np.int64).view("datetime64[D]")


def _refuse_half_converted(
    column: Column, readings: list[_Days], locate: Callable[[int], str]
) -> None:
    """A spreadsheet of another locale makes 6 July of 07/06/2021, and leaves 14/06/2021 as text."""
    days = {at: cell for at, cell in enumerate(readings) if isinstance(cell, dt.date)}
    texts = [cell for cell in readings if isinstance(cell, dict)]
    either_way = any({"dmy", "mdy"} <= orders.keys() for orders in texts)
    if either_way or len(texts) < _FEWEST_OF_EACH or any(day.day > 12 for day in days.values()):
        return
    months = {(day.year, day.month) for orders in texts for day in orders.values()}
    fit_if_swapped = sum((day.year, day.day) in months for day in days.values())
    if fit_if_swapped >= max(_FEWEST_OF_EACH, 0.7 * len(days)):
        row = int(np.argmax(column.codes == min(days)))
        raise DataError(
            f"{locate(row)}: days up to the 12th are written unlike later ones, as when a "
            "spreadsheet has swapped day and month. Import the dates again in their own order"
        )


def _choose_order(
    cells: dict[int, dict[str, dt.date]],
    setting: str | None,
    column: Column,
    locate: Callable[[int], str],
) -> str:
    fits = {order: sum(order in cell for cell in cells.values()) for order in _ORDERS}
    best = max(_ORDERS, key=lambda order: (fits[order], order == setting))
    for rival in _ORDERS:
        # A stray cell that fits only another order is a slip. Many mean that orders are mixed.
        only_rival = [at for at, cell in cells.items() if rival in cell and best not in cell]
        mixed = len(only_rival) > 0.2 * (len(only_rival) + fits[best] - fits[rival])
        differing = [at for at, cell in cells.items() if cell.get(rival) != cell.get(best)]
        if not differing or not (mixed or fits[rival] == fits[best]):
            continue
        if setting in (best, rival):
            return best if not mixed else str(setting)
        row = int(np.argmax(column.codes == (only_rival or differing)[0]))
        raise DataError(
            f"{locate(row)}: the date {column.text(row)!r} is ambiguous: the column does not show "
            f"which of day, month and year comes first. Set reading.date_order to "
            f'"{best}" or "{rival}", or write dates as YYYY-MM-DD'
        )
    return best


def _readings(cell: object) -> _Days:
    if isinstance(cell, dt.date) and cell is not pd.NaT:
        return _day(cell.year, cell.month, cell.day)
    text = text_of(cell)
    if iso := _ISO.fullmatch(text):
        return _day(*map(int, iso.groups()))
    if len(text) > 60:
        return None
    text = _WEEKDAY.sub("", _TIME.sub("", unicodedata.normalize("NFKC", text).casefold())).strip()
    if serial := re.fullmatch(r"([0-9]{5})(?:[.,][0-9]+)?", text):
        return _EXCEL_EPOCH + dt.timedelta(int(serial[1]))
    compact = re.fullmatch(r"(\d\d|\d{4})(\d\d)(\d\d)(?:\.0+)?", text) or re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)t?\d{4,6}z?", text
    )
    parts = compact.groups() if compact else re.findall(r"\d+|\D+", _FILLER.sub(" ", text))
    parts = [part.strip() for part in parts if part.strip()]
    if len(parts) != 3:
        return None
    year_first = len(parts[0]) == 4 and parts[0].isdecimal()
    orders = ("ymd",) if year_first or "년" in text else _ORDERS
    days = {order: _in_order(dict(zip(order, parts, strict=True))) for order in orders}
    if parts[1] in _MONTHS and not year_first:
        return days.get("dmy")
    if len(orders) == 1 or parts[0] in _MONTHS:
        return next(filter(None, days.values()), None)
    return {order: day for order, day in days.items() if day} or None


def _in_order(parts: dict[str, str]) -> dt.date | None:
    year, month, day = parts["y"], str(_MONTHS.get(parts["m"], parts["m"])), parts["d"]
    if not (year + month + day).isdecimal() or len(year) not in (2, 4) or len(day) > 2:
        return None
    if len(year) == 4:
        return _day(int(year), int(month), int(day))
    # Two digits are a year from 1969 to the present one.
    full = int(year) + (1900 if int(year) >= 69 else 2000)
    return _day(full, int(month), int(day)) if full <= dt.datetime.now(KOREA).year else None


def _day(year: int, month: int, day: int) -> dt.date | None:
    try:
        return dt.date(year, month, day)
    except (ValueError, OverflowError):
        return None
