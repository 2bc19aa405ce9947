"""Every format, however it was saved, gives the clean table's record."""

import io

import pandas as pd
import pytest

from hab_ray.data.panel import daily_values
from hab_ray.errors import DataError, SettingsError
from tests.data.tables import (
    OTHER_SCALE,
    clean,
    counts,
    dam_export,
    portal_export,
    read,
    reasons,
    rows_of,
    workbook,
)  # fmt: skip


def as_csv(frame=None, **options):
    return (clean() if frame is None else frame).to_csv(index=False, **options)


def with_column(**columns):
    return as_csv(clean().assign(**columns))


NIER = {"station": "SWMN_NM", "date": "CHCK_DE", "cells": "IEM_BGALAGE_CELL_CO"}
SAVED = {
    "utf-8 with a mark": lambda: as_csv().encode("utf-8-sig"),
    "cp949": lambda: as_csv().encode("cp949"),
    "utf-16 with tabs": lambda: as_csv(sep="\t").encode("utf-16"),
    "semicolons and decimal commas": lambda: as_csv(sep=";", decimal=","),
    "old Mac line ends": lambda: as_csv(lineterminator="\r"),
    "thousands commas": lambda: with_column(cells=lambda t: t["cells"].map("{:,}".format)),
    "thousands spaces": lambda: with_column(
        cells=lambda t: t["cells"].map("{:,}".format).str.replace(",", "\xa0")
    ),
    "units in cells": lambda: with_column(water_temp=lambda t: t["water_temp"].map("{} ℃".format)),
    "upper case": lambda: as_csv().upper(),
    "NIER's names": lambda: as_csv(clean().rename(columns=NIER), date_format="%Y.%m.%d"),
    "title, blank rows and notes": lambda: f"Counts\nDate:,3 May\n\n{as_csv()}\n,,,\nBy the lab\n",
    "a row of units": lambda: as_csv().replace("\n", "\n,,cells/mL,°C\n", 1),
    "shuffled": lambda: as_csv(clean().sample(frac=1, random_state=0).iloc[:, ::-1]),
    "pasted twice": lambda: as_csv() * 2,
    "Excel serial dates": lambda: with_column(
        date=lambda t: (t["date"] - pd.Timestamp("1899-12-30")).dt.days
    ),
    "a sheet a station": lambda: workbook(
        {"notes": [["By the lab"]]}
        | {name: rows_of(rows.drop(columns="station")) for name, rows in clean().groupby("station")}
    ),
    "merged station cells": lambda: workbook(
        {"all": rows_of(clean().assign(station=lambda t: t["station"].where(t["cells"] == 0, "")))},
        merged=["A2:A13", "A14:A25"],
    ),
    "Parquet": lambda: clean().to_parquet(),
    "an indexed frame": lambda: clean().set_index(["station", "date"]),
    "a frame in Korean time": lambda: clean().assign(
        date=lambda t: t["date"].dt.tz_localize("Asia/Seoul")
    ),
    "cells per litre and Fahrenheit": lambda: (
        clean()
        .assign(cells=lambda t: t["cells"] * 1000, water_temp=lambda t: t["water_temp"] * 1.8 + 32)
        .rename(columns={"cells": "Count (cells/L)", "water_temp": "Temp (°F)"})
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_record(way):
    record = read(SAVED[way]())
    pd.testing.assert_frame_equal(record.samples, read(clean()).samples)
    assert counts(record) == clean()["cells"].tolist()
    assert reasons(record) == []


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y/%m/%d", "%Y%m%d", "%Y. %m. %d.", "%Y년 %m월 %d일", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y",
        "%d-%b-%y", "%B %d, %Y", "%a %d %b %Y", "%Y-%m-%dT09:30:00+09:00", "%Y-%m-%d 오전 9:30",
    ],
)  # fmt: skip
def test_usual_date_spellings_are_read(spelling):
    record = read(as_csv(date_format=spelling))
    assert record.samples["date"].tolist() == clean()["date"].tolist()


def test_an_ambiguous_date_names_the_setting_that_decides_it():
    table = "date,cells\n03/04/2021,5\n10/04/2021,6\n"
    with pytest.raises(DataError, match=r"row 2.*'03/04/2021'.*reading.date_order"):
        read(table)
    for order, first in (("dmy", "2021-04-03"), ("mdy", "2021-03-04")):
        record = read(table, reading={"date_order": order})
        assert record.samples["date"][0] == pd.Timestamp(first)


def test_dates_in_both_orders_are_refused():
    with pytest.raises(DataError, match="ambiguous"):
        read("date,cells\n13/04/2021,5\n14/04/2021,5\n04/20/2021,6\n05/04/2021,7\n")


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_an_ambiguous_number_names_the_setting_that_decides_it(cell, point, comma):
    table = f"date;cells\n2021-04-05;5\n2021-04-12;{cell}\n"
    with pytest.raises(DataError, match=r"row 3.*reading.decimal"):
        read(table)
    assert counts(read(table, reading={"decimal": "."})) == [5, point]
    assert counts(read(table, reading={"decimal": ","})) == [5, comma]


def test_portal_and_dam_exports_make_one_record():
    rows = [
        ["대청호", "문의", "2021.06.07", 4.5, 120, 100, 20],
        ["대청호", "회남", "2021.06.07", 3, 0],
    ]
    dam = dam_export("대청댐", [["2021-06-07", 70.1, 55, 2.5, 40, 30]])
    record = read(portal_export(rows), dam)
    assert [station.name for station in record.stations] == ["Hoenam", "Munui"]
    munui = record.samples.iloc[1]
    assert munui[["cells", "chlorophyll", "microcystis", "anabaena"]].tolist() == [
        120,
        4.5,
        100,
        20,
    ]
    for station in record.stations:
        day = daily_values(record, station).iloc[0]
        assert day[["rain_mm", "inflow", "outflow"]].tolist() == [2.5, 40, 30]
    assert reasons(record) == []


def test_a_portal_export_saved_as_csv_keeps_its_three_row_header():
    export = portal_export([["대청호", "문의", "2021.06.07", 4.5, 120, 100, 20]])
    text = pd.read_excel(io.BytesIO(export), header=None, engine="calamine").to_csv(
        header=False, index=False
    )
    pd.testing.assert_frame_equal(read(text.encode("cp949")).samples, read(export).samples)


def test_an_export_that_pandas_read_with_its_title_is_still_understood():
    export = dam_export("대청댐", [["2021-06-07", 70.1, 55, 2.5, 40, 30]])
    frame = pd.read_excel(io.BytesIO(export), engine="calamine")
    pd.testing.assert_frame_equal(read(clean(), frame).daily, read(clean(), export).daily)


def test_a_familiar_name_with_a_foreign_meaning_is_not_taken_for_ours():
    record = read(
        "date,cells,Cyanobacteria (mm³/L),DO (%),DO (mg/L)\n2021-06-07,5,0.2,35,3\n",
        "date,rain,temperature\n2021-06-07,1,30\n",
    )
    assert record.samples.iloc[0, 2:].to_dict() == {"cells": 5, "oxygen": 3}
    assert record.daily["air_temp"].tolist() == [30]
    assert len(record.set_aside) == 2


def test_only_kma_leaves_a_dry_day_empty():
    kma = "지점,지점명,일시,일강수량(mm)\n143,대구,2021-06-06,\n143,대구,2021-06-07,3.5\n"
    plain = "date,rain_mm\n2021-06-06,\n2021-06-07,3.5\n"
    assert read(clean(), kma.encode("cp949")).daily["rain_mm"].tolist() == [0, 3.5]
    assert read(clean(), plain).daily["rain_mm"].tolist() == [3.5]


def test_hourly_rain_is_refused_rather_than_averaged():
    hours = pd.date_range("2021-06-06", periods=48, freq="h")
    with pytest.raises(DataError, match="one row a day"):
        read(clean(), pd.DataFrame({"date": hours, "rain_mm": 1.0}))


def test_a_water_quality_table_joins_the_stations_that_have_counts():
    table = (
        "측정소명,년/월/일,T-N(㎎/L),총인\n"
        "상주보,2021/06/07,2.345,0.021\n안동1,2021/06/07,1.5,0.01\n"
    )
    record = read(clean(), table)
    assert record.samples.loc[0, ["cells", "nitrogen", "phosphorus"]].tolist() == [0, 2.345, 0.021]
    assert len(record.stations) == 2
    assert reasons(record) == ["no table has a count for the station '안동1'"]


def test_a_setting_extends_the_table_of_headers():
    table = "Jour,Blaualgen,Leitwert\n2021-06-07,5,300\n"
    with pytest.raises(DataError, match="no date column among 'Jour'"):
        read(table)
    record = read(table, reading={"columns": {"jour": "date", "Blaualgen": "cells"}})
    assert counts(record) == [5]
    assert record.set_aside["column"].tolist() == ["Leitwert"]
    with pytest.raises(SettingsError, match="'cels' is not one of"):
        read(table, reading={"columns": {"Blaualgen": "cels"}})


def test_two_count_columns_are_refused_until_a_setting_picks_one():
    table = "date,count,cyanobacteria\n2021-06-07,5,6\n"
    with pytest.raises(DataError, match="both hold"):
        read(table)
    assert counts(read(table, reading={"columns": {"count": "ignore"}})) == [6]


@pytest.mark.parametrize(
    ("column", "unit", "value"),
    [("chlorophyll", "mg/m3", 4.5), ("Chl-a", "µg/L", 4.5), ("biovolume", "mm3/L", 0.25)],
)
def test_another_column_can_be_the_target(column, unit, value):
    table = "date,cells,Chl-a (㎎/㎥),Biovolume (mm3/L)\n2021-06-07,120,4.5,0.25\n"
    record = read(table, target={"column": column, **OTHER_SCALE, "unit": unit})
    assert record.samples.loc[0, ["cells", "cyanobacteria"]].tolist() == [value, 120]


def test_a_missing_count_column_is_named():
    with pytest.raises(DataError, match=r"file1.csv: no count column"):
        read("date,ph\n2021-06-07,7\n")


def with_notes(notes, rows=100):
    days = pd.date_range("2001-01-01", periods=rows).strftime("%d.%m.%Y")
    return "date,cells,note\n" + "".join(
        f"{day},{n},{notes.get(n + 2, '')}\n" for n, day in enumerate(days)
    )


@pytest.mark.parametrize(
    ("notes", "rows"),
    [
        ({42: '"scum at intake'}, 100),
        ({42: '"scum'}, 9000),
        ({42: '"', 43: '"'}, 100),
        ({42: '"', 70: '"'}, 100),
    ],
)
def test_a_stray_quote_that_would_swallow_rows_is_refused(notes, rows):
    with pytest.raises(DataError, match=r"file1.csv, row 42: a cell opens with a quote"):
        read(with_notes(notes, rows))


@pytest.mark.parametrize("day", ["2021-06-31", "31.06.2021", "2021. 6. 31."])
def test_a_swallowed_row_is_noticed_though_its_date_is_impossible(day):
    with pytest.raises(DataError, match="row 2: a cell opens with a quote"):
        read(f'date,cells,note\n2021-06-21,5,"scum\n{day},7,clear\n')


@pytest.mark.parametrize(
    "note", ['"scum, green, smelly\nresampled 2024-08-06, clear"', '"scum" at intake', '5" deep']
)
def test_quotes_that_lose_no_row_are_read(note):
    assert counts(read(with_notes({42: note}))) == list(range(100))


@pytest.mark.parametrize("second", ["site,date,temp,cells", "site,date,cells (cells/L),temp"])
def test_a_pasted_table_with_another_header_is_refused(second):
    pasted = "site,date,cells,temp\nA,2021-06-07,30,22\n\n{}\nA,2021-06-14,31,23\n".format
    assert counts(read(pasted("Station,Date,Count,Temp"))) == [30, 31]
    with pytest.raises(DataError, match="row 4: this second header has"):
        read(pasted(second))
