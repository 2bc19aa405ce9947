"""Folders, hab-ray's own outputs in them, limits, and input that is not a table at all."""

import io
import os
import zipfile
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hab_ray.config import Settings, Target
from hab_ray.data import limits
from hab_ray.data.own_results import refuse_replacing_data
from hab_ray.data.panel import weekly_panel
from hab_ray.data.reading import read_record
from hab_ray.data.safe_csv import csv_bytes
from hab_ray.data.sources import Upload
from hab_ray.data.summary import check
from hab_ray.errors import DataError, HabRayError, StorageError
from tests.data.tables import (
    OTHER_SCALE,
    clean,
    counts,
    portal_export,
    read,
    reasons,
    rows_of,
    workbook,
)


@pytest.fixture
def folder(tmp_path):
    twice_a_week = clean().assign(date=lambda t: t["date"] + pd.Timedelta(days=3), cells=7)
    pd.concat([clean(), twice_a_week]).to_csv(tmp_path / "samples.csv", index=False)
    return tmp_path


def test_our_own_outputs_in_the_folder_change_nothing(folder):
    before = read(folder)
    forecasts = b"station,origin,horizon,week,cells\n2007A25,2021-08-23,1,2021-08-30,999\n"
    readable = [["Station", "Week", "Cells"], ["Sangju", "2021-08-30", 999]]
    outputs = {
        "panel.csv": csv_bytes(check(folder).panel),
        "forecast.csv": forecasts,
        "forecast.xlsx": workbook({"Forecast": readable, "Columns": [["origin"], ["horizon"]]}),
        "efi.csv": b"reference_datetime,datetime,site_id,prediction\n2021-08-23,2021-08-30,A,2\n",
        "scores.csv": b"forecast,horizon,n,rmse\npersistence,1,10,0.9\n",
        "trials.csv": b"station,family,loss,seconds\nall,xgboost,0.7,1\n",
        "model.hab": b"PK\x03\x04",
        "bulletin.html": b"<html>",
        "forecast.json": b"{}",
        "settings.toml": b"seed = 1",
        "~$samples.xlsx": b"\x05admin",
        "run/scores.csv": b"forecast,horizon,rmse\n",
        "run/resume/claim.json": b"{}",
    }
    for name, content in outputs.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    for record in (read(folder), read(*filter(os.path.isfile, folder.iterdir()))):
        pd.testing.assert_frame_equal(record.samples, before.samples)
    assert reasons(read(folder)) == []


def test_a_users_own_sheet_named_columns_does_not_hide_the_workbook():
    content = workbook({"data": rows_of(clean()), "Columns": [["cells", "cells per mL"]]})
    assert len(counts(read(content))) == 24


@pytest.mark.parametrize("target", [{}, {"column": "water_temp", "log_offset": 0.1, **OTHER_SCALE}])
def test_a_saved_panel_alone_gives_its_weeks_back(folder, target):
    panel = check(folder, {"target": target}).panel
    for table in (panel, panel[["station", "week", "samples", "log_cells"]]):
        again = check(pd.read_csv(io.BytesIO(csv_bytes(table))), {"target": target}).panel
        columns = table.columns.drop("samples")
        pd.testing.assert_frame_equal(again[columns], panel[columns])


def test_a_saved_panel_supplies_the_weeks_that_no_other_file_has():
    panel = csv_bytes(check(clean()).panel)
    record = read(panel, "station,date,cells\nSangju,2021-08-25,3\n")
    assert counts(record)[10:12] == pytest.approx([3100, 3])


def test_what_a_folder_holds_besides_tables_is_reported(folder):
    (folder / "2020").mkdir()
    for name in ("2020/more.csv", "scan.pdf", os.fsdecode("주소.csv".encode("cp949"))):
        (folder / name).write_text("name,phone\nlab,123\n")
    assert len(read(folder).set_aside) == 3


@pytest.mark.parametrize("name", ['=HYPERLINK("x")', "+site", "-site", "@site", "'=site"])
def test_a_name_is_written_as_text_and_read_back_the_same(name):
    content = csv_bytes(pd.DataFrame({"station": [name], "date": "2021-06-07", "cells": 5}))
    assert pd.read_csv(io.BytesIO(content))["station"][0] == f"'{name}"
    assert read(content).stations[0].code == name


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(50 * limits.FILE_BYTES)
    with pytest.raises(DataError, match="limit of 100,000,000 bytes"):
        read(tmp_path)


def far_off_cell():
    original, content = zipfile.ZipFile(io.BytesIO(workbook({"a": [[1, 2]]}))), io.BytesIO()
    with zipfile.ZipFile(content, "w") as changed:
        for name in original.namelist():
            changed.writestr(name, original.read(name).replace(b'r="B1"', b'r="XFD1048576"'))
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "date,cells\n" + "\n" * limits.FULL_ROOM.rows, "rows"),
        (lambda: "date,cells" + "," * limits.COLUMNS, "columns"),
        (lambda: "date,cells\n" + "," * 10**6, "characters in a line"),
        (far_off_cell, "columns"),
        (
            lambda: pd.DataFrame({"date": pd.date_range("1901", "2020", freq="YS"), "cells": 1}),
            "years",
        ),
        (
            lambda: pd.DataFrame({"station": range(10_001), "date": "2020-01-06", "cells": 1}),
            "stations",
        ),
    ],
)
def test_input_past_a_limit_is_refused(make, limit):
    with pytest.raises(DataError, match=f"too large.*{limit}"):
        read(make())


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    file = Upload("a.xlsx", workbook({"a": [[1]]}))
    with pytest.raises(DataError, match="1,000 bytes unpacked"):
        read_record(file, Settings(), room=limits.Room(unpacked_bytes=1_000))


@pytest.mark.parametrize(
    ("header", "typed", "meant", "others"),
    [
        ("Biovolume", "biovolme", "Biovolume", {}),
        ("Biovolume", "biovolme", "Biovolume", {"ph": 7}),
        ("IEM_CHLA", "chlorophyl", "chlorophyll", {}),
    ],
)
def test_a_mistyped_target_gets_a_suggestion(header, typed, meant, others):
    table = pd.DataFrame({"date": ["2021-06-07"], header: 5, **others})
    with pytest.raises(DataError, match=f"Did you mean '{meant}'"):
        read(table, target={"column": typed, **OTHER_SCALE})


def gives_a_panel_or_a_clear_error(*sources):
    try:
        record = read(*sources)
    except HabRayError as error:
        assert str(error)
        return
    counted = weekly_panel(record, Target())["log_cells"].dropna()
    assert len(counted)
    assert counted.between(0, 8).all()


HEADERS = st.sampled_from(
    ["station", "name", "채수위치", "date", "week", "cells", "log_cells", "ph", "rain_mm", "river",
     "river_order", "일강수량", "temp (°F)", "simulated", "other", ""]
)  # fmt: skip
CELLS = st.one_of(
    st.sampled_from(
        ["2021-06-07", "2021-06-14", "03/04/21", "44354", "5", "1,234", "분석중", "A", ""]
    ),
    st.text('0123456789-./,:<e "²٣년', max_size=11),
    st.text(max_size=4),
    st.floats(),
    st.integers(),
    st.dates(),
    st.none(),
    st.booleans(),
)


@settings(max_examples=250, deadline=None, derandomize=True)
@given(st.lists(HEADERS, max_size=4), st.lists(st.lists(CELLS, min_size=6, max_size=6), max_size=4))
def test_any_table_gives_a_panel_or_a_clear_error(headers, rows):
    names = ["date", *headers, "cells"]
    table = pd.DataFrame([row[: len(names)] for row in rows], columns=names, dtype=object)
    dated = table.copy()
    dated.isetitem(0, "2021-06-07")
    gives_a_panel_or_a_clear_error(table)
    gives_a_panel_or_a_clear_error(dated.to_csv(index=False), clean())


WHOLE_FILES = [
    clean().to_csv().encode("cp949"),
    clean().to_parquet(),
    portal_export([["대청호", "문의", "2021.06.07", 4.5, 120, 100, 20]]),
]


@settings(max_examples=250, deadline=None, derandomize=True)
@given(st.sampled_from(range(3)), st.floats(0, 1), st.integers(0, 9_000), st.binary(max_size=20))
def test_any_damaged_file_gives_a_panel_or_a_clear_error(which, where, lost, noise):
    content = WHOLE_FILES[which]
    at = int(where * len(content))
    gives_a_panel_or_a_clear_error(content[:at] + noise + content[at + len(noise) :])
    gives_a_panel_or_a_clear_error(content[:at] + noise + content[at + lost :])


def test_a_users_workbook_with_a_pasted_forecast_is_read_and_never_replaced(tmp_path):
    pasted = [["station", "origin", "horizon", "week", "cells"], ["A", "", 1, "2021-08-30", 9]]
    file = tmp_path / "mine.xlsx"
    file.write_bytes(workbook({"data": rows_of(clean()), "last week": pasted}))
    assert counts(read(tmp_path)) == clean()["cells"].tolist()
    with pytest.raises(StorageError, match="this is an input"):
        refuse_replacing_data(str(file), [tmp_path])


def test_a_lock_file_among_the_names_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("2021.xlsx").write_bytes(workbook({"data": rows_of(clean())}))
    Path("~$2021.xlsx").write_bytes(b"\x05admin")
    assert len(counts(read(*Path().iterdir()))) == 24


def test_a_databases_decimals_are_numbers():
    assert counts(read(clean().assign(cells=Decimal("123.000")).to_parquet())) == [123] * 24


def test_a_web_page_saved_as_a_workbook_in_a_folder_is_named(tmp_path):
    (tmp_path / "lake.csv").write_text("date,cells\n2021-06-07,5\n")
    (tmp_path / "week.xls").write_text("<table><tr><td>2021-06-14</td><td>7</td></tr></table>")
    assert read(tmp_path).set_aside["file"].str.endswith("week.xls").tolist() == [True]
