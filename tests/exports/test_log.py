from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from hab_ray.config import Target
from hab_ray.errors import DataError
from hab_ray.exports.log import Log
from tests.pages.outlooks import HOSTILE, outlook_of


@pytest.fixture
def file(tmp_path):
    return tmp_path / "log.csv"


def add(file, outlook, day, **changes):
    outlook = replace(outlook, table=outlook.table.assign(**changes))
    Log.open(str(file)).add(outlook, day)
    return Log.open(str(file))


def test_rows_are_only_ever_added_and_a_repeat_adds_none(file, explained):
    add(file, explained, date(2024, 7, 9))
    first = file.read_bytes()
    add(file, explained, date(2024, 7, 10))
    assert file.read_bytes() == first
    log = add(file, explained, date(2024, 7, 11), cells=7.0)
    assert file.read_bytes().startswith(first)
    assert len(log.rows) == 2 * len(explained.table)


def test_a_forecast_can_be_revised_in_its_own_week_but_not_with_hindsight(file, explained):
    add(file, explained, date(2024, 7, 9), cells=1.0)
    add(file, explained, date(2024, 7, 14), cells=2.0)
    assert set(add(file, explained, date(2024, 7, 15), cells=3.0).standing(Target())["cells"]) == {
        2
    }


def test_of_late_forecasts_the_first_stands(file, explained):
    add(file, explained, date(2024, 7, 16), cells=1.0)
    assert set(add(file, explained, date(2024, 7, 17), cells=2.0).standing(Target())["cells"]) == {
        1
    }


@pytest.mark.parametrize("codes", [HOSTILE, ("007", "NA", "'1e5")])
def test_station_codes_come_back_as_they_were(file, explained, codes):
    stations = [code for code in codes for _ in range(4)]
    add(file, explained, date(2024, 7, 9), station=stations)
    log = add(file, explained, date(2024, 7, 10), station=stations, cells=1.0)
    assert set(log.standing(Target())["station"]) == set(codes)


def test_forecasts_under_other_thresholds_are_kept_apart(file, explained, river_model, river):
    add(file, explained, date(2024, 7, 9))
    other = outlook_of(river_model, river, config={"target": {"thresholds": {"high": 5}}})
    log = add(file, other, date(2024, 7, 10), cells=1.0)
    assert log.standing(Target())["cells"].sum() == explained.table["cells"].sum()
    assert set(log.standing(other.settings.target)["cells"]) == {1}


def test_any_other_file_is_refused_with_the_cause(file, explained):
    add(file, explained, date(2024, 7, 9))
    file.write_bytes(file.read_bytes().replace(b"2024-07-22", b"22/7/24"))
    with pytest.raises(DataError, match="row 3, week: '22/7/24' is not a date"):
        Log.open(str(file)).standing(Target())
    for content in (b"date,cells\n2024-01-01,5\n", b"\xff\xfe\x00binary"):
        file.write_bytes(content)
        with pytest.raises(DataError, match="not a forecast log"):
            Log.open(str(file)).standing(Target())


def test_a_negative_step_stays_a_number(file, explained):
    add(file, explained, date(2024, 7, 9), step=-0.46)
    add(file, explained, date(2024, 7, 10), step=-0.5, cells=7.0)
    assert set(pd.read_csv(file)["step"]) == {-0.46, -0.5}
