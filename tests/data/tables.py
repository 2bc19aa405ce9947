"""Small made-up tables in each format that people bring."""

import io

import pandas as pd
import xlsxwriter

from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.data.sources import Upload

OTHER_SCALE = {"unit": "mg/m3", "thresholds": {"high": 25}}
DAYS = pd.date_range("2021-06-07", periods=12, freq="7D")


def read(*sources, until=None, partial=False, **settings):
    """Text and bytes stand for files with that content."""
    files = [
        Upload(f"file{number}.csv", source.encode() if isinstance(source, str) else source)
        if isinstance(source, str | bytes)
        else source
        for number, source in enumerate(sources, 1)
    ]
    return read_record(files, Settings(**settings), until=until, partial=partial)


def counts(record):
    return record.samples["cells"].tolist()


def reasons(record):
    return record.set_aside["reason"].tolist()


def clean():
    return pd.DataFrame(
        [
            (station, day, scale * week**2, 20.5 + week / 2)
            for station, scale in (("상주보", 31), ("칠곡보", 977))
            for week, day in enumerate(DAYS)
        ],
        columns=["station", "date", "cells", "water_temp"],
    )


def workbook(sheets, merged=()):
    """An xlsx file from rows by sheet name. `merged` is ranges of the first sheet."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd"}) as book:
        for number, (name, rows) in enumerate(sheets.items()):
            sheet = book.add_worksheet(name)
            for cells in merged if number == 0 else ():
                sheet.merge_range(cells, "")
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


def rows_of(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]


def portal_export(rows):
    head = [
        ["조류모니터링_일자료"],
        ["분류", "지점명", "채수위치", "조사일", "Chl-a (㎎/㎥)",
         "유해남조류 세포수 (cells/㎖)", "유해남조류 우점종 및 세포수(속별)"],
        ["", "", "", "", "", "", "Microcystis", "Anabaena"],
        [],
    ]  # fmt: skip
    merged = [f"{column}2:{column}4" for column in "ABCDEF"] + ["A1:H1", "G2:H2", "G3:G4", "H3:H4"]
    return workbook({"조류모니터링_일자료": head + [["호소", *row] for row in rows]}, merged)


def dam_export(dam, rows):
    header = ["일시", "수위(EL.m)", "저수율(%)", "강우량(mm)", "유입량(㎥/s)", "총방류량(㎥/s)"]
    return workbook({"excelData": [[f"{dam} : 2021-01-01 ~ 2021-12-31"], [], header, *rows]})
