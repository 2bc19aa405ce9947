"""The forecast as an Excel workbook: real dates and numbers, readable headers, and a glossary."""

import io
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import pandas as pd
import xlsxwriter
from rich.cells import cell_len

from hab_ray.config import Target
from hab_ray.data.own_results import FORECAST_SHEET, LEGEND_SHEET, NOTICES_SHEET
from hab_ray.ensemble.columns import COMPARED, QUANTILE_COLUMNS, chance_column
from hab_ray.forecasting.alerts import level_names
from hab_ray.forecasting.words import SECTIONS

# The cell keeps the exact chance, and shows neither certainty nor impossibility.
CHANCE_FORMAT = '[<0.05]"<5%";[>0.95]">95%";0%'
WIDEST = 70
LEVELS = SECTIONS["level"]
HEADER_STYLE = {"bold": True, "text_wrap": True, "valign": "top", "bg_color": "#E8EEF3"}


@dataclass(frozen=True)
class Column:
    # In English and in Korean.
    header: list[str]
    meaning: list[str]
    format: str


def glossary(target: Target) -> dict[str, Column]:
    """Every column that a forecast can have, in the order in which people want them."""
    text = resources.files(__package__).joinpath("columns.toml").read_text(encoding="utf-8")
    sets = {
        "chance_{0}": {f"chance_{level}": level for level in level_names(target)},
        "p_{0}": {chance_column(value): f"{value:,.10g}" for value in target.thresholds.values()},
        "q{0}": {name: name[1:].lstrip("0") for name in QUANTILE_COLUMNS},
        "mean_{0}": {f"mean_{name}": label for name, label in COMPARED.items()},
    }
    formats = {
        "chance": CHANCE_FORMAT,
        "amount": "#,##0" if target.column == "cells" and target.log_offset >= 1 else "General",
    }
    facts = {"unit": target.unit, "offset": f"{target.log_offset:g}"}

    def filled(both: list[str], which: str) -> list[str]:
        own = zip(both, LEVELS.get(which, [which, which]), strict=True)
        return [words.format(name, **facts) for words, name in own]

    return {
        name: Column(
            header=filled(entry["header"], which),
            meaning=filled(entry["meaning"], which),
            format=formats.get(entry.get("format"), entry.get("format", "General")),
        )
        for key, entry in tomllib.loads(text).items()
        for name, which in sets.get(key, {key: ""}).items()
    }


def workbook(table: pd.DataFrame, target: Target, notices: Sequence[str], korean: bool) -> bytes:
    """From `forecast_table`. The reader knows the file as our own by its legend."""
    columns = {name: column for name, column in glossary(target).items() if name in table}
    table = table.replace({"alert_level": {key: both[korean] for key, both in LEVELS.items()}})
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = _sheet(
            book,
            FORECAST_SHEET,
            [column.header[korean] for column in columns.values()],
            table[list(columns)].astype(object).fillna("").to_numpy().tolist(),
            [column.format for column in columns.values()],
        )
        sheet.set_row(0, 48)
        sheet.freeze_panes(1, 2)
        sheet.autofilter(0, 0, len(table), len(columns) - 1)
        _sheet(book, NOTICES_SHEET, [columns["notices"].header[korean]], [[n] for n in notices])
        _sheet(
            book,
            LEGEND_SHEET,
            ["Header", "Meaning", "열 이름", "설명", "CSV"],
            [[c.header[0], c.meaning[0], c.header[1], c.meaning[1], n] for n, c in columns.items()],
        )
    return content.getvalue()


def _sheet(
    book: xlsxwriter.Workbook,
    name: str,
    headers: list[str],
    rows: list[list[object]],
    formats: Sequence[str] = (),
) -> xlsxwriter.worksheet.Worksheet:
    sheet = book.add_worksheet(name)
    # Left to itself, the library makes formulas and links of text that looks like them.
    sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
    sheet.write_row(0, 0, headers, book.add_format(HEADER_STYLE))
    for at in range(len(headers)):
        values = [row[at] for row in rows]
        style = book.add_format({"num_format": formats[at]} if formats else {"text_wrap": True})
        longest = max((cell_len(value) for value in values if isinstance(value, str)), default=0)
        sheet.set_column(at, at, min(max(longest + 2, 13), WIDEST))
        # `write_column` would stop at the first text that it has to shorten.
        for row, value in enumerate(values, 1):
            sheet.write(row, at, value, style)
    return sheet
