"""Tables that a plain reading would get wrong without a word."""

import datetime as dt
import re

import pandas as pd
import pytest

from hab_ray.config import Settings
from hab_ray.data.notes import lost_counts
from hab_ray.data.reading import read_record
from hab_ray.errors import DataError
from tests.data.tables import counts, read

TWO_WEEKS = "date,station,cells\n2021-06-07,A,120\n2021-06-14,A,1500\n"


@pytest.mark.parametrize(
    "row",
    [
        "2021-06-21;A;45000",
        "2021-06-21\tA\t45000",
        "2021-06-21 A 45000",
        '"2021-06-21,A,45000"',
        "2021-06-21,45000",
    ],
)
def test_a_row_that_is_parted_in_another_way_is_a_lost_count(row):
    record = read(f"{TWO_WEEKS}{row}\n")
    assert counts(record) == [120, 1500]
    assert list(lost_counts(record.set_aside, Settings())["row"]) == [4]


@pytest.mark.parametrize(
    "row", ["Exported 2021-06-22 303 rows", "2021-06-22 rain 35 mm", "2021-06-21,A", "Page 1 of 2"]
)
def test_a_footer_or_a_row_without_a_count_is_not(row):
    assert read(f"{TWO_WEEKS}{row}\n").set_aside.empty


@pytest.mark.parametrize("units", [",cells/L,°F,cells/mL", ",(cells/L),(°F),(cells/mL)"])
def test_a_row_of_units_under_the_header_is_read(units):
    samples = read(f"date,count,temp,Microcystis\n{units}\n2021-06-07,60000,68,40\n").samples
    assert list(samples.loc[0, ["cells", "water_temp", "microcystis"]]) == [60, 20, 40]


@pytest.mark.parametrize("unit", ["cells/L", "thousand cells/mL", "mm3/L"])
@pytest.mark.parametrize("title", ["Lake Mere cyanobacteria ({})\n", "(단위: {})"])
def test_another_unit_in_the_title_is_refused(title, unit):
    table = title + "\ndate,count\n2021-06-07,5\n"
    assert counts(read(table.format("cells/mL"))) == [5]
    with pytest.raises(DataError, match=f"(?i)the title gives the unit '{re.escape(unit)}'"):
        read(table.format(unit))


@pytest.mark.parametrize("header", ["unit", "ResultMeasure/MeasureUnitCode", "Einheit"])
def test_a_column_of_units_converts_each_row(header):
    rows = "2021-06-07,cells/mL,5,8\n2021-06-14,cells/L,60000000,8\n"
    assert counts(read(f"date,{header},count,ph\n{rows}")) == [5, 60_000]
    with pytest.raises(DataError, match="row 4: the unit is ''"):
        read(f"date,{header},count,ph\n{rows}2021-06-21,,7,8\n")


@pytest.mark.parametrize(
    ("name", "unit"),
    [("count", "mm3/L"), ("count", "10^3 cells/mL"), ("count (cells/mL)", "cells/L")],
)
def test_a_rows_unit_that_is_no_counts_or_not_the_headers_is_refused(name, unit):
    with pytest.raises(DataError, match="row 3: the unit is"):
        read(f"date,{name},units\n2021-06-07,5,cells/mL\n2021-06-14,3,{unit}\n")


@pytest.mark.parametrize(
    ("other", "unit"), [("chl", "µg L-1"), ("diatoms", "cells/L"), ("toxin", "µg/L")]
)
def test_another_variables_column_of_units_is_no_matter(other, unit):
    assert counts(read(f"date,count,{other},unit\n2021-06-07,5,3,{unit}\n")) == [5]


@pytest.mark.parametrize("header", ["SubjectTaxonomicName", "속명", "Analyte"])
def test_a_row_for_each_genus_is_refused_though_their_counts_are_alike(header):
    table = (
        f"date,station,{header},cells\n2021-06-07,A,Microcystis,4000\n2021-06-14,A,Anabaena,3500\n"
    )
    assert counts(read(table)) == [4000, 3500]
    with pytest.raises(DataError, match="Add up the harmful genera"):
        read(f"{table}2021-06-14,A,Microcystis,4100\n")


def test_a_round_count_with_a_mark_among_whole_ones_is_never_a_few_cells():
    assert counts(read('date,cells\n2021-06-07,120\n2021-06-14,"1,500"\n')) == [120, 1500]
    typed = "date,cells,temp\n2021-06-07,120,20.5\n2021-06-14,{},21\n".format
    assert counts(read(typed("333.333"))) == [120, 333.333]
    with pytest.raises(DataError, match=r"row 3: the number '45\.000' is ambiguous"):
        read(typed("45.000"))


def test_dates_that_a_spreadsheet_has_half_swapped_are_refused():
    days = pd.date_range("2021-05-03", periods=12, freq="7D")

    def record(as_date):
        dates = [as_date(day) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
        return read_record(pd.DataFrame({"date": dates, "cells": range(12)}), Settings())

    assert counts(record(lambda day: f"{day:%d/%m/%Y}")) == list(range(12))
    for swapped in (lambda day: dt.datetime(day.year, day.day, day.month), "{:%Y-%d-%m}".format):
        with pytest.raises(DataError, match=r"row 1: .* swapped day and month"):
            record(swapped)


def test_a_column_for_each_station_is_refused_with_the_remedy():
    with pytest.raises(DataError, match="give each its own rows"):
        read("date,North,South\n2021-06-07,120,240\n")


@pytest.mark.parametrize(
    "title",
    [
        "Nutrients in mg L-1; counts in cells mL-1",
        "TP in µg per litre",
        "Alert level: 1000 cells/mL",
        "Bloom: 1 million cells/mL",
        "Catalog cell counts",
        "Reservoir L-1 monitoring",
        "Cyanobacteria (cells/mL) and E. coli (count/100mL)",
        "Cyanobacteria in cells/mL; diatoms in cells/L",
    ],
)
def test_the_unit_of_something_else_in_the_title_is_no_matter(title):
    assert counts(read(f"{title}\ndate,count\n2021-06-07,5\n")) == [5]


@pytest.mark.parametrize("below", ["합계(cells/L)", "Total (cells/L)", "density cells/L"])
def test_a_worded_unit_under_a_header_is_read_also_when_both_are_repeated(below):
    head = f"date,유해남조류,rain\n,{below},in\n"
    record = read(f"{head}2021-06-07,5000,1\n{head}2021-06-14,6000,0\n")
    assert (counts(record), list(record.daily["rain_mm"])) == ([5, 6], [25.4, 0])
    with pytest.raises(DataError, match="second header"):
        read(f"{head}2021-06-07,5000,1\n{head.replace('/L', '/mL')}2021-06-14,6,0\n")


def test_a_scaled_unit_under_a_header_is_refused():
    with pytest.raises(DataError, match="cannot be converted"):
        read("date,count\n,x1000 cells/mL\n2021-06-07,5\n")


def test_monthly_dates_on_the_first_beside_later_text_are_read():
    dates = [
        *pd.date_range("2020-01-01", periods=12, freq="MS"),
        *(f"15/0{n}/2021" for n in "1234"),
    ]
    record = read_record(pd.DataFrame({"date": dates, "cells": range(16)}), Settings())
    assert counts(record) == list(range(16))


def test_one_decimal_does_not_shrink_the_counts_with_a_thousands_mark():
    table = "date;cells\n2021-06-07;45.000\n2021-06-14;{}\n2021-06-21;<0.5\n".format
    assert counts(read(table("1820.000"))) == [45, 1820, 0.25]
    with pytest.raises(DataError, match="ambiguous"):
        read(table("820"))


def test_sites_under_an_unknown_header_are_not_merged_though_they_share_no_day():
    days = pd.date_range("2021-06-07", periods=12, freq="3D")
    table = pd.DataFrame({"date": days, "Sample Point": ["Dam", "Inlet"] * 6, "cells": 5})
    with pytest.raises(DataError, match="'Sample Point' names several places"):
        read_record(table, Settings())
    assert len(read_record(table[::2], Settings()).stations) == 1
    assert read_record(table.rename(columns={"Sample Point": "Site conditions"}), Settings())


def test_another_analyte_on_some_days_is_not_averaged_in():
    days = pd.date_range("2021-06-07", periods=12, freq="7D")
    ours = pd.DataFrame({"date": days, "station": "A", "Analyte": "Blue-greens", "cells": 50})
    with pytest.raises(DataError, match="too unlike to be repeats"):
        read_record(pd.concat([ours, ours[::3].assign(Analyte="All", cells=5000)]), Settings())


def test_unknown_headers_are_quoted_one_by_one():
    with pytest.raises(DataError, match="among 'Datum', 'Messstelle', 'Blaualgen'"):
        read("Datum;Messstelle;Blaualgen\n07.06.2021;Damm;1,5\n")


@pytest.mark.parametrize(
    "rows", ["LOR,1000\nUnits,{}\n2021-06-07,5\n", "2021-06-07,5\nNote: all counts in {}\n"]
)
def test_another_unit_in_a_note_is_refused(rows):
    assert counts(read("date,count\n" + rows.format("cells/mL"))) == [5]
    with pytest.raises(DataError, match="row 3: this note gives the unit 'cells/L'"):
        read("date,count\n" + rows.format("cells/L"))


def test_a_biovolume_under_the_counts_name_is_refused_for_its_unit():
    with pytest.raises(DataError, match="the unit under 'Cyanobacteria'"):
        read("date,Cyanobacteria\n,mm3/L\n2021-06-07,5\n")


@pytest.mark.parametrize(
    ("header", "kinds"),
    [("Dominant species", ("Microcystis", "Anabaena")), ("remark", ("", "scum"))],
)
def test_a_second_sample_now_and_then_is_averaged(header, kinds):
    days = pd.date_range("2021-06-07", periods=12, freq="7D")
    first = pd.DataFrame({"date": days, "station": "A", header: kinds[0], "cells": 50})
    both = pd.concat([first, first[::4].assign(**{header: kinds[1]}, cells=550)])
    assert counts(read_record(both, Settings())) == [300, 50, 50, 50] * 3


def test_a_count_named_by_its_unit_alone_is_read_under_a_group_heading():
    assert counts(read("date,River,\n,cells/mL,temp\n2021-06-07,300,20\n")) == [300]
