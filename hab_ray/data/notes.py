"""What was set aside while reading, and why."""

from dataclasses import dataclass

import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.columns import Vocabulary
from hab_ray.data.record import SET_ASIDE_COLUMNS

# Figures, a blank or a ditto, as against the label of a row of averages.
_MEANT_A_DAY = r"\d\D+\d|\d{5}|^[^0-9A-Za-z가-힣]*$|^(?:상동|ditto)$"
_TYPES = {"row": "Int64"} | dict.fromkeys(("date", "latest", "unread_until"), "datetime64[us]")
_NONE = pd.DataFrame(columns=SET_ASIDE_COLUMNS).astype(
    {column: _TYPES.get(column, "str") for column in SET_ASIDE_COLUMNS}
)


@dataclass(frozen=True, kw_only=True)
class Note:
    file: str
    # As a spreadsheet numbers a file's rows. A frame's first row is 1.
    row: int | None = None
    station: str = ""
    date: object = None
    column: str = ""
    value: str = ""
    reason: str
    # The latest day that a misdated row may be of.
    latest: object = None
    # The newest day in a table that may hold unread counts.
    unread_until: object = None


def printable(text: str) -> str:
    """Text on one line, without the control codes that a terminal would obey."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def as_table(notes: list[Note]) -> pd.DataFrame:
    if not notes:
        return _NONE.copy()
    rows = [tuple(vars(note).values()) for note in notes]
    table = pd.DataFrame(rows, columns=SET_ASIDE_COLUMNS).astype(_NONE.dtypes)
    return table.sort_values(["file", "row"], kind="stable", ignore_index=True)


def in_a_row(set_aside: pd.DataFrame) -> pd.Series:
    """Whether each note has a day or a value, as one of a whole file or column has not."""
    return set_aside["date"].notna() | (set_aside["value"] != "")


def lost_counts(set_aside: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The notes about a count or a whole row, as against another reading or a column."""
    meaning = _meanings(set_aside, settings)
    vital = meaning.isin([Vocabulary.of(settings).target, "station"]) | (set_aside["column"] == "")
    return set_aside[(in_a_row(set_aside) & vital) | (meaning == "date")]


def misdated(set_aside: pd.DataFrame, settings: Settings, since: pd.Timestamp) -> pd.Series:
    """Whether each note is of a mistyped or missing day that may lie after `since`."""
    text = set_aside["value"]
    year = text.str.extract(r"((?:19|20)\d\d)", expand=False).astype(float)
    long_ago = set_aside["date"].isna() & (year < since.year)
    return (_meanings(set_aside, settings) == "date") & text.str.contains(_MEANT_A_DAY) & ~long_ago


def _meanings(set_aside: pd.DataFrame, settings: Settings) -> pd.Series:
    vocabulary, columns = Vocabulary.of(settings), set_aside["column"]
    return columns.map({column: vocabulary.meaning(column) for column in columns.unique()})


def describe(set_aside: pd.DataFrame, most: int = 3) -> list[str]:
    """A line for each of the first few things set aside."""
    lines = []
    for note in set_aside.head(most).to_dict("records"):
        row = "" if pd.isna(note["row"]) else f"row {note['row']}"
        cell = f"{note['column']} {note['value']!r}" if note["value"] else note["column"]
        lines.append(f"{', '.join(filter(None, [note['file'], row, cell]))}: {note['reason']}")
    return [printable(line) for line in lines]
