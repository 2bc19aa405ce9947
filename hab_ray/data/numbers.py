"""Numbers as laboratories, people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from hab_ray.data.columns import fold
from hab_ray.data.grids import Column, text_of
from hab_ray.errors import DataError

_NO_VALUE = {
    *("", "na", "nan", "nat", "null", "none", "missing", "pending", "inanalysis"),
    *("분석중", "결측", "미측정", "미채수", "미조사", "결빙"),
}
_TOO_SMALL_TO_MEASURE = {
    *("정량한계미만", "검출한계미만", "불검출", "미검출"),
    *("nd", "notdetected", "bdl", "loq", "lod", "belowloq", "belowlod", "trace"),
}
_UNDER_MARK = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
# Most cells are whole, or have a point that cannot separate thousands.
_PLAIN = re.compile(r"\d{1,15}(\.(?:\d\d?|\d{4,20}))?", re.ASCII)

# What stands for a cell that holds something other than a number.
UNREADABLE = math.inf


def parse_numbers(
    columns: Mapping[str, Column],
    counts: set[str],
    delimiter: str,
    decimal: str | None,
    locate: Callable[[int], str],
) -> dict[str, NDArray[np.float64]]:
    """Each column's values: NaN where there is none, UNREADABLE where it is not a number.

    A cell such as 1,234 is read by the decimal mark that its column shows elsewhere, else by the
    one that the table shows, else by the setting.
    """
    cells = {name: [_read(cell) for cell in column.distinct] for name, column in columns.items()}
    shown = {name: {mark for _, _, mark in found if mark} for name, found in cells.items()}
    in_table = set().union(*shown.values())
    values = {}
    for name, column in columns.items():
        marks = shown[name] or in_table
        if name in counts and not decimal:
            marks = marks | _hinted_marks(column, cells[name], delimiter, bool(marks))
        mark = next(iter(marks)) if len(marks) == 1 else decimal
        for at, (point, comma, _) in enumerate(cells[name] if mark is None else ()):
            # Where commas part the cells, a point is a decimal point unless the cell is a count.
            if abs(point) < abs(comma) and delimiter == "," and name not in counts:
                continue
            if point < comma or comma < point:
                row = int(np.argmax(column.codes == at))
                raise DataError(
                    f"{locate(row)}: the number {column.text(row)!r} is ambiguous: it is "
                    f'{point:g} if the decimal mark is "." and {comma:g} if it is ",". Write it '
                    "with no thousands mark, or set reading.decimal in a --config file"
                )
        values[name] = column.spread([cell[mark == ","] for cell in cells[name]], np.float64)
    return values


def _hinted_marks(
    column: Column, cells: list[tuple[float, float, str]], delimiter: str, is_shown: bool
) -> set[str]:
    """Among plain whole counts, no one writes 45 as 45.000, so that point is no decimal mark."""
    if not any(0 < point == comma < math.inf and not mark for point, comma, mark in cells):
        return set()
    hints = {
        "," if point < comma else "."
        for cell, (point, comma, _) in zip(column.distinct, cells, strict=True)
        if abs(point - comma) > 0 and text_of(cell).endswith("0")
    }
    # That is enough to doubt a mark that is shown, but settles only the usual 1,500.
    return hints if is_shown or (hints == {"."} and delimiter == ",") else set()


def is_number(cell: object) -> bool:
    return math.isfinite(_read(cell)[0])


def _read(cell: object) -> tuple[float, float, str]:
    """The value under a decimal point, under a decimal comma, and the mark that the cell shows."""
    if isinstance(cell, float | Decimal):
        return float(cell), float(cell), ""
    if isinstance(cell, str) and (plain := _PLAIN.fullmatch(cell)):
        return float(cell), float(cell), "." if plain[1] else ""
    text = unicodedata.normalize("NFKC", text_of(cell)).replace("−", "-")
    # A result below a stated limit is taken as half of it, and one above a limit as the limit.
    scale = 0.5 if text.startswith(("<", "≤")) else 1.0
    digits = text.lstrip("<>≤≥= ") if text.startswith(("<", ">", "≤", "≥")) else text
    found = {
        mark: scale * float(re.sub(rf"[^-+\deE{mark}]", "", digits).replace(",", "."))
        for mark, pattern in _UNDER_MARK.items()
        if len(digits) < 40 and pattern.fullmatch(digits)
    }
    if len(found) == 2:
        return found["."], found[","], ""
    for mark, value in found.items():
        return value, value, mark if isinstance(cell, str) else ""
    word = fold(text)
    value = math.nan if word in _NO_VALUE else 0.0 if word in _TOO_SMALL_TO_MEASURE else UNREADABLE
    return value, value, ""
