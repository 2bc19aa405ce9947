"""What is kept, what is set aside, and how overlapping rows are settled."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hab_ray.data.simulation import simulate
from hab_ray.data.sources import Upload
from hab_ray.errors import DataError
from tests.data.tables import clean, counts, read, reasons


def one_sample(cells, ph="7.1"):
    return f"station,date,cells,ph\nA,2021-06-07,{cells},{ph}\n"


@pytest.mark.parametrize(
    ("cell", "value"), [("0", 0), ("정량한계미만", 0), ("N.D.", 0), ("<10", 5), ("1.2E+03", 1200)]
)
def test_zero_and_traces_are_counts(cell, value):
    assert counts(read(one_sample(cell))) == [value]


@pytest.mark.parametrize("cell", ["분석중", "", "-", "n/a"])
def test_a_missing_count_is_neither_zero_nor_a_fault(cell):
    record = read(one_sample(cell) + "A,2021-06-14,5,7\n")
    assert np.isnan(counts(record)[0])
    assert reasons(record) == []


@pytest.mark.parametrize(
    ("row", "column", "value", "reason"),
    [
        ("상주보,2021-09-06,5,211.7", "water_temp", "211.7", "impossible"),
        ("상주보,2021-09-06,88888888,", "cells", "88888888", "placeholder"),
        ("상주보,2021-09-06,-999,", "cells", "-999", "impossible"),
        ("상주보,2021-09-06,about 5,", "cells", "about 5", "not a number"),
        ("상주보,2021-09-06,5 cells/L,", "cells", "5 cells/L", "not a number"),
        ("상주보,2021-02-30,5,", "date", "2021-02-30", "not a date"),
        ("상주보,2199-09-06,5,", "date", "2199-09-06", "after today"),
        ("상주보,2012-09-06,5,", "date", "2012-09-06", "years from all other"),
        ("상주보,2024-09-06,5,", "date", "2024-09-06", "years from all other"),
        (",2021-09-06,5,", "station", "", "no station"),
        ("상주보,2021-09-06,1,234,20.5", "", "", "more cells than the header"),
        ("상주보,2021-09-06,1,23,", "", "", "more cells than the header"),
    ],
)
def test_a_bad_cell_is_reported_with_its_row_and_never_used(row, column, value, reason):
    record = read(clean().to_csv(index=False) + row)
    (note,) = record.set_aside.to_dict("records")
    assert [note[key] for key in ("file", "row", "column", "value")] == [
        "file1.csv",
        26,
        column,
        value,
    ]
    assert reason in note["reason"]
    assert record.samples["water_temp"].max() == 26
    assert record.samples["cells"].count() == 24 + (column == "water_temp")


def test_a_record_with_nothing_usable_says_why():
    with pytest.raises(DataError, match=r"row 2, cells '-5': impossible"):
        read(one_sample(-5))


def test_overlapping_files_count_a_sample_once_and_fill_in_a_pending_one():
    record = read(one_sample("분석중"), one_sample(40, ph=""), one_sample(40))
    assert record.samples[["cells", "ph"]].to_numpy().tolist() == [[40, 7.1]]
    assert reasons(record) == []


def test_replicates_in_one_file_are_averaged():
    assert counts(read(one_sample(100) + "A,2021-06-07,300,\nA,2021-06-07,,7\n")) == [200]


def test_different_counts_are_reported_and_the_higher_stands_in_any_file_order():
    files = [Upload(f"{n}.csv", one_sample(cells).encode()) for n, cells in enumerate([10, 90, 90])]
    for order in itertools.permutations(files):
        record = read(*order)
        assert counts(record) == [90]
        assert record.set_aside[["file", "row", "value"]].to_numpy().tolist() == [
            ["0.csv", 2, "10"]
        ]
        assert reasons(record)[0].startswith("1.csv, row 2 has 90")


SAMPLES, RAIN = simulate(stations=3, years=1)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(20, 340), st.sampled_from(["Gangjeong-Goryeong", "new site", "sim-a1"]))
def test_until_gives_the_record_of_files_cut_that_day(days, later_name):
    day = SAMPLES["date"].min() + pd.Timedelta(days=days)
    spoiled = SAMPLES.copy()
    spoiled.loc[spoiled["date"] > day, ["station", "river", "cells"]] = [later_name, "Other", -1]
    whole = read(spoiled, RAIN, until=day)
    cut = read(SAMPLES[SAMPLES["date"] <= day], RAIN[RAIN["date"] <= day])
    pd.testing.assert_frame_equal(whole.samples, cut.samples)
    pd.testing.assert_frame_equal(whole.daily, cut.daily)
    assert (whole.stations, reasons(whole)) == (cut.stations, [])
