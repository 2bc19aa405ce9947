import io
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from hab_ray.config import Target
from hab_ray.exports.efi import efi_table
from hab_ray.exports.table import as_csv, forecast_table
from hab_ray.exports.workbook import glossary, workbook
from hab_ray.forecasting.notices import Notice
from tests.pages.outlooks import CHLOROPHYLL, HOSTILE, as_other_target, outlook_of


def book_of(outlook, korean=False):
    table = forecast_table(outlook, {}, members=True)
    content = workbook(table, outlook.settings.target, ["=A notice"], korean)
    return openpyxl.load_workbook(io.BytesIO(content))


def test_a_row_carries_the_notices_that_concern_it(explained):
    first = explained.record.stations[0].code
    notices = {
        Notice("old_data", ""): "All.",
        Notice("stale_count", "", (first,)): "Mine.",
        Notice("no_forecast", "", ("absent",)): "Absent.",
    }
    said = forecast_table(explained, notices).groupby("station")["notices"].first()
    assert said[first] == "All. Mine. Absent."
    assert set(said.drop(first)) == {"All. Absent."}


def test_the_csv_opens_in_korean_excel_and_runs_nothing(explained, hostile):
    content = as_csv(forecast_table(explained, {}))
    assert content.startswith(b"\xef\xbb\xbfstation,origin,horizon,week,mean,q05,")
    assert "모의" in content.decode()
    names = pd.read_csv(io.BytesIO(as_csv(forecast_table(hostile, {}))))["name"].unique()
    assert list(names) == [HOSTILE[0], f"'{HOSTILE[1]}", HOSTILE[2]]


def test_the_workbook_has_real_dates_and_numbers(explained):
    headers, *rows = book_of(explained)["Forecast"].values
    sheet = pd.DataFrame(rows, columns=headers)
    assert all(isinstance(day, datetime) for day in rows[0] if "2024" in str(day)[:4])
    assert sheet["Week forecast"].tolist() == explained.table["week"].tolist()
    assert sheet["Median (cells/mL)"].tolist() == explained.table["cells"].tolist()
    assert sheet["Chance of 1,000 cells/mL or more"].tolist() == list(explained.table["p_1000"])


def test_the_workbook_explains_every_column_in_both_languages(explained):
    book = book_of(explained, korean=True)
    _, *rows = book["Columns"].values
    assert {row[4] for row in rows} == set(forecast_table(explained, {}, members=True))
    assert tuple(row[2] for row in rows) == next(book["Forecast"].values)
    assert all(all(row) for row in rows)


def test_the_korean_workbook_names_the_levels_in_korean(explained):
    headers, *rows = book_of(explained, korean=True)["Forecast"].values
    korean = {"none": "평상", "caution": "관심", "warning": "경계", "outbreak": "대발생"}
    sheet = pd.DataFrame(rows, columns=headers)
    assert list(sheet["기준 주 단계"]) == list(explained.table["alert_level"].map(korean))
    assert list(sheet["단계 확률: 관심"]) == list(explained.table["chance_caution"])


def test_text_in_the_workbook_stays_text(hostile):
    book = book_of(hostile)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {*HOSTILE, "=A notice"} <= {cell.value for cell in cells}
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_another_targets_workbook_speaks_of_its_own_unit(river_model, river):
    book = book_of(outlook_of(as_other_target(river_model, CHLOROPHYLL), river))
    words = " ".join(str(cell) for row in book["Forecast"].values for cell in row)
    assert "Median (mg/m³)" in words
    assert "cells" not in words


def test_the_efi_table_is_an_ensemble_that_spans_the_forecast(explained):
    table = efi_table(forecast_table(explained, {}), explained.settings.target)
    assert " ".join(table.columns).startswith(
        "project_id model_id reference_datetime datetime duration site_id family parameter "
        "variable prediction"
    )
    assert not table.duplicated(["site_id", "datetime", "parameter"]).any()
    assert set(table["model_id"]) == {f"hab_ray_{explained.manifest.id}_simulated"}
    members = table["prediction"].to_numpy().reshape(len(explained.table), -1)
    assert members[:, -1] == pytest.approx(10 ** explained.table["q95"] - 1, rel=1e-3)
    assert (members[:, 4] <= explained.table["cells"] * 1.001 + 1).all()
    assert (members[:, 5] >= explained.table["cells"] * 0.999 - 1).all()


def test_the_manual_names_every_column():
    manual = (Path(__file__).parents[2] / "docs" / "outputs.md").read_text(encoding="utf-8")
    plain = [
        name for name in glossary(Target()) if not name.startswith(("q", "p_1", "chance_", "mean_"))
    ]
    assert [name for name in plain if f"`{name}`" not in manual] == []


def test_a_text_too_long_for_a_cell_costs_no_other_cell(explained):
    table = forecast_table(explained, {})
    content = workbook(table, explained.settings.target, ["x" * 40_000, "Last."], korean=False)
    assert openpyxl.load_workbook(io.BytesIO(content))["Notices"]["A3"].value == "Last."
