from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hab_ray.config import Target
from hab_ray.data.panel import daily_values, weekly_panel
from tests.data.tables import read

REAL = Path(__file__).parents[3] / "shared" / "data"
needs_real_data = pytest.mark.skipif(not REAL.is_dir(), reason="the real record is not here")


def plain_weekly_means(station, day, cells):
    week = day - pd.to_timedelta(day.dt.day_of_week, unit="D")
    return np.log10(1 + cells).groupby([station, week]).mean().dropna()


def assert_same_weeks(panel, expected):
    found = panel.set_index(["station", "week"])["log_cells"].dropna().sort_index()
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found, expected, atol=1e-12)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from("ABC"), st.integers(0, 90)), st.integers(0, 10**6), min_size=1
    )
)
def test_the_panel_agrees_with_plain_pandas(samples):
    start = pd.Timestamp("2020-12-01")
    rows = [(name, start + pd.Timedelta(days=day), cells) for (name, day), cells in samples.items()]
    table = pd.DataFrame(rows, columns=["station", "date", "cells"])
    panel = weekly_panel(read(table), Target())
    assert_same_weeks(panel, plain_weekly_means(table["station"], table["date"], table["cells"]))
    assert panel["samples"].sum() == len(table)
    assert (panel.groupby("station")["week"].diff().dropna() == pd.Timedelta(weeks=1)).all()


def test_a_week_without_a_count_stays_empty():
    table = "date,cells,ph\n2021-06-07,9,7\n2021-06-10,999,8\n2021-06-13,,9\n2021-06-22,,6\n"
    panel = weekly_panel(read(table), Target())
    assert panel["samples"].tolist() == [2, 0, 0]
    assert panel["last_sample"].tolist() == [pd.Timestamp("2021-06-10"), pd.NaT, pd.NaT]
    np.testing.assert_array_equal(
        panel[["log_cells", "ph"]].T, [[2, np.nan, np.nan], [8, np.nan, 6]]
    )


@needs_real_data
@pytest.mark.parametrize("river", ["nakdong", "han"])
def test_the_weir_records_are_read_whole(river):
    path = REAL / f"{river}_weirs_2013_2024.csv"
    table = pd.read_csv(path, dtype=str)
    day = pd.to_datetime(table["CHCK_DE"], format="%Y.%m.%d")
    cells = pd.to_numeric(table["IEM_BGALAGE_CELL_CO"], errors="coerce")
    expected = plain_weekly_means(table["SWMN_CODE"], day, cells)
    assert_same_weeks(weekly_panel(read(path), Target()), expected)


@needs_real_data
def test_the_daecheong_folder_gives_three_sites_fed_by_the_dam():
    record = read(REAL / "exports")
    assert [station.name for station in record.stations] == ["Hoenam", "Chudong", "Munui"]
    assert record.set_aside.empty
    for station in record.stations:
        assert {"rain_mm", "inflow", "outflow"} <= set(daily_values(record, station))
