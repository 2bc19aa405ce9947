import pandas as pd
import pytest

from hab_ray.data.overlay import overlay
from hab_ray.data.panel import daily_values
from hab_ray.data.simulation import simulate
from hab_ray.errors import DataError
from tests.data.tables import clean, counts, read, reasons


def laid(base, *rows):
    return overlay(base, read(pd.DataFrame(rows), partial=True))


def test_a_given_value_replaces_the_records_even_if_lower_and_leaves_the_rest():
    base = read(clean())
    record = laid(base, {"station": "Sangju", "date": "2021-06-14", "cells": 1})
    assert counts(record) == [0, 1, *counts(base)[2:]]
    assert record.samples["water_temp"].equals(base.samples["water_temp"])
    assert counts(base)[1] == 31


def test_added_rows_give_the_record_of_the_joined_table():
    samples, rain = simulate(stations=3, years=1)
    late = samples["date"] > "2024-07-01"
    added = samples[late].assign(station=samples["name_ko"]).drop(columns=["name", "name_ko"])
    record, whole = overlay(read(samples[~late], rain), read(added)), read(samples, rain)
    pd.testing.assert_frame_equal(record.samples, whole.samples)
    assert record.stations == whole.stations


def test_a_new_station_takes_its_place_and_its_rivers_rain():
    base = read(clean(), "date,rain_mm\n2021-06-07,3.5\n")
    record = laid(base, {"station": "Gumi", "date": "2021-06-14", "cells": 1})
    assert [station.name for station in record.stations] == ["Sangju", "Gumi", "Chilgok"]
    assert daily_values(record, record.stations[1])["rain_mm"].tolist() == [3.5]


def test_rain_alone_can_be_laid_over_a_record():
    record = laid(read(clean()), {"date": "2021-06-14", "rain_mm": 7})
    assert daily_values(record, record.stations[0])["rain_mm"].tolist() == [7]


def test_only_what_the_added_rows_lost_is_reported():
    base = read(clean().assign(ph=75))
    record = laid(
        base,
        {"station": "Sangju", "date": "1999-06-14", "cells": 1},
        {"station": "Sangju", "date": "2021-06-14", "cells": -1},
    )
    assert counts(record) == counts(base)
    assert record.set_aside["column"].tolist() == ["cells", "date"]
    assert "years from all other" in reasons(record)[1]


def test_rows_without_a_station_need_a_record_of_one():
    row = {"date": "2021-08-30", "cells": 1}
    assert counts(laid(read(clean()[:12]), row))[12:] == [1]
    with pytest.raises(DataError, match="name no station"):
        laid(read(clean()), row)


def test_added_rain_stands_over_another_series_of_the_record():
    gauge = "station,date,rain_mm\nDaegu,2021-06-07,1\nDaegu,2021-06-08,2\n"
    laid = overlay(read(clean(), gauge), read("date,rain_mm\n2021-06-08,200\n", partial=True))
    assert daily_values(laid, laid.stations[0])["rain_mm"].tolist() == [1, 200]
