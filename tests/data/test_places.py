"""Which station a row belongs to, and which stations a daily series feeds."""

import pandas as pd
import pytest

from hab_ray.data.panel import daily_values
from hab_ray.data.sources import Upload
from hab_ray.data.stations import BUILT_IN, find_station
from hab_ray.errors import DataError
from tests.data.tables import DAYS, counts, dam_export, portal_export, read, reasons

RAIN = b"date,rain_mm\n2021-06-07,3.5\n"


def at(*stations, **columns):
    return pd.DataFrame({"station": stations, "date": DAYS[: len(stations)], "cells": 5, **columns})


def codes(record):
    return [station.code for station in record.stations]


def fed(record):
    return [s.name for s in record.stations if "rain_mm" in daily_values(record, s)]


def test_a_code_and_both_names_are_one_station():
    assert codes(read(at("2007a25", "상주보", "SANGJU", " Sangju weir"))) == ["2007A25"]


def test_stations_run_upstream_first():
    record = read(at("Ipo", "Chilseo", "Changnyeong-Haman", "Nakdan"))
    assert codes(record) == ["2009A05", "2020G33", "2020A32", "1007A60"]


@pytest.mark.parametrize("name", ["Gangjeong-Goryeong", "강정·고령"])
def test_a_name_that_fits_two_sites_is_refused(name):
    with pytest.raises(DataError, match=r"row 2.*2011A55.*2011G56|row 2.*2011G56.*2011A55"):
        read(at("Sangju", name))


def test_the_portal_tells_the_weir_from_the_intake_site():
    rows = [["강정고령보", "다사", "2021.06.07", 1, 5], ["낙동강", "강정·고령", "2021.06.07", 1, 6]]
    assert codes(read(portal_export(rows))) == ["2011G56", "2011A55"]


def test_find_station_looks_only_among_the_given_stations():
    weir = BUILT_IN["2011A55"]
    assert find_station([weir], "gangjeong goryeong") is weir
    with pytest.raises(DataError, match="fits"):
        find_station(BUILT_IN.values(), "Gangjeong-Goryeong")
    with pytest.raises(DataError, match="unknown station 'Ipo'"):
        find_station([weir], "Ipo")


def test_one_table_teaches_the_name_that_another_goes_by():
    assert codes(read(at("north bay"), at("L1", name="North Bay"))) == ["L1"]
    with pytest.raises(DataError, match="fits L1"):
        read(at("north bay"), at("L1", "L2", name="North Bay"))


def test_numbered_sites_and_a_lakes_sampling_points_stay_apart():
    assert len(codes(read(at("1-1", "11", "1-2")))) == 3
    assert codes(read(at("Mere", "Mere", 채수위치=["dam", "inlet"]))) == ["Mere dam", "Mere inlet"]


def test_a_station_keeps_its_earliest_spelling():
    assert codes(read(at("Dam wall", "DAM WALL"))) == ["Dam wall"]


def test_tables_without_a_station_are_one_site_unless_they_disagree():
    table = pd.DataFrame({"date": DAYS, "cells": range(12)})
    assert counts(read(table[:8], table[4:])) == list(range(12))
    with pytest.raises(DataError, match="Add a station column"):
        read(table, table.assign(cells=500))


def test_an_unrecognised_station_column_is_not_averaged_away():
    table = pd.concat(pd.DataFrame({"See": name, "date": DAYS, "cells": 5}) for name in "AB")
    with pytest.raises(DataError, match="'See' tells apart"):
        read(table)
    assert codes(read(table, reading={"columns": {"See": "station"}})) == ["A", "B"]
    assert "averaged" in reasons(read(table.drop(columns="See")))[0]


def test_settings_place_stations_and_give_them_series():
    places = {
        "low": {"river": "Avon", "order": 2, "daily": ["coast"]},
        "up": {"river": "Avon", "order": 1, "name": "Upper Avon"},
    }
    record = read(at("low", "Upper Avon"), Upload("coast_2021.csv", RAIN), stations=places)
    assert codes(record) == ["up", "low"]
    assert fed(record) == ["low"]


def test_unnamed_rain_feeds_one_river_but_not_two():
    assert fed(read(at("Sangju", "Gumi"), RAIN)) == ["Sangju", "Gumi"]
    record = read(at("Sangju", "Ipo"), RAIN)
    assert fed(record) == []
    assert "belongs to none" in reasons(record)[0]


@pytest.mark.parametrize(
    ("rain", "feeds"),
    [
        (Upload("daegu_rain.csv", RAIN), ["Sangju"]),
        (Upload("rain Han.csv", RAIN), ["Ipo"]),
        ("지점,지점명,일시,일강수량(mm)\n203,이천,2021-06-07,1.5\n", ["Ipo"]),
        ("지점,지점명,일시,일강수량(mm)\n108,서울,2021-06-07,1.5\n", []),
        (dam_export("대청댐", [["2021-06-07", 70, 55, 2.5, 40, 30]]), ["Munui"]),
        (dam_export("안동댐", [["2021-06-07", 70, 55, 2.5, 40, 30]]), []),
    ],
    ids=range(6),
)
def test_a_series_feeds_only_the_stations_it_belongs_to(rain, feeds):
    record = read(at("Sangju", "Ipo", "Munui"), rain)
    assert fed(record) == feeds
    assert len(record.set_aside) == (not feeds)


def test_the_first_series_wins_and_the_next_fills_its_gaps():
    kma = "지점,일시,일강수량(mm)\n133,2021-06-07,9\n133,2021-06-08,8\n"
    record = read(at("Munui"), kma, dam_export("대청댐", [["2021-06-07", 70, 55, 2.5, 40, 30]]))
    assert daily_values(record, record.stations[0])["rain_mm"].tolist() == [2.5, 8]


@pytest.mark.parametrize("column", ["lake", "river"])
def test_two_places_under_one_station_are_refused_and_a_renaming_is_not(column):
    alpha = pd.DataFrame({column: "Alpha", "site": "Dam", "date": DAYS, "cells": 100})
    beta = alpha.assign(**{column: "Beta"}, cells=50_000)
    for sources in ([pd.concat([alpha, beta])], [alpha, beta]):
        with pytest.raises(DataError, match=r"row .*'Dam' has another .* than in frame.*, row 1,"):
            read(*sources)
    assert counts(read(alpha[:6], beta[6:])) == [100] * 6 + [50_000] * 6
    assert counts(read(alpha[::2], beta[1::2])) == [100, 50_000] * 6
    assert counts(read(alpha, beta.assign(cells=100))) == [100] * 12


def test_many_brief_stations_over_many_years_are_refused():
    days = pd.date_range("1994-01-03", periods=1500, freq="7D")
    with pytest.raises(DataError, match="station-weeks"):
        read(pd.DataFrame({"station": [f"L{n}" for n in range(1500)], "date": days, "cells": 5}))


def test_unlike_rows_of_a_day_are_not_averaged_unasked():
    first = pd.DataFrame({"Waterbody": "Alpha", "site": "Dam", "date": DAYS, "cells": 100})
    alike, unlike = (
        pd.concat([first, first.assign(Waterbody="Beta", cells=n)]) for n in (120, 900)
    )
    assert counts(read(alike)) == [110] * 12
    assert counts(read(unlike, reading={"columns": {"Waterbody": "ignore"}})) == [500] * 12
    with pytest.raises(DataError, match="'Waterbody' tells apart rows of one station and day"):
        read(unlike)
