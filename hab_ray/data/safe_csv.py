"""CSV that Excel opens with Korean intact, and in which no text runs as a formula."""

import re

import pandas as pd

# An apostrophe before one of these keeps a cell text. The reader takes it off again.
_RISKY_START = ("=", "+", "-", "@", "'", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]*\.?[0-9]+")


def csv_bytes(table: pd.DataFrame, float_format: str | None = None) -> bytes:
    """The table without its index, as UTF-8 with a byte-order mark."""
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, safe.iloc[:, position].map(_as_text, na_action="ignore"))
    text = safe.to_csv(index=False, lineterminator="\r\n", float_format=float_format)
    return text.encode("utf-8-sig", errors="replace")


def _as_text(cell: object) -> object:
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_RISKY_START)
    return f"'{cell}" if risky and not _NEGATIVE_NUMBER.fullmatch(str(cell)) else cell
