"""A header's unit is converted or refused, and never ignored."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hab_ray.config import Settings
from hab_ray.data.columns import converted_header
from hab_ray.data.reading import read_record
from hab_ray.data.summary import check
from hab_ray.errors import DataError
from hab_ray.serving.samples import record_from_json
from hab_ray.units import concentration_factor
from tests.data.tables import DAYS, counts, read, reasons


def counts_under(header, value=5000, **target):
    settings = {"target": {"thresholds": {"high": 1}, **target}} if target else {}
    record = read(f'date,"{header}"\n2021-06-07,{value}\n', **settings)
    assert reasons(record) == []
    return counts(record)


@pytest.mark.parametrize(
    "unit",
    [
        "cells/L",
        "cell/L",
        "cells per litre",
        "cells L-1",
        "cells.L-1",
        "cell.l⁻¹",
        "cells/Ltr",
        "cells·L⁻¹",
        "세포/L",
        "No./L",
        "per L",
        "cells L\u20131",
        "surface, cells/L",
        "cells/L) (surface",
    ],
)
def test_each_spelling_of_a_litre_is_converted(unit):
    assert counts_under(f"Count ({unit})") == [5]


@pytest.mark.parametrize(
    "unit",
    [
        "cells/㎖",
        "cells mL-1",
        "개/mL",
        "Zellen/ml",
        "cells/mL, surface",
        "cells",
        "total",
        "upper",
        "in cells/mL",
        "cells/mL*",
        "LC-MS/MS",
        "하천",
        "단위: cells/mL",
        "개체수/mL",
        "No. of cells/mL",
        "cells/1mL",
        "cells/cc",
        "surface/bottom",
        "상/중/하",
        "10 m",
        "0.5 m",
        "2019",
    ],
)
def test_our_unit_or_a_remark_changes_nothing(unit):
    assert counts_under(f"Count ({unit})") == [5000]


@pytest.mark.parametrize(
    "unit",
    [
        "10^3 cells/mL",
        "10³ cells/mL",
        "x1000",
        "1,000s",
        "log10 cells/mL",
        "log",
        "RFU",
        "cells/mL, x1000",
        "cells/mL) (log10",
        "10^3 cells",
        "cells/cm2",
        "colonies/mL",
    ],
)
def test_a_target_in_a_unit_that_cannot_be_converted_is_refused(unit):
    with pytest.raises(DataError, match=r"file1.csv: the column 'Count .* cannot be converted"):
        counts_under(f"Count ({unit})")


@pytest.mark.parametrize(
    ("column", "unit", "header", "value", "expected"),
    [
        ("cells", "cells/L", "Count (cells/mL)", 71_000, 71_000_000),
        ("cells", "cells/L", "Count", 71_000_000, 71_000_000),
        ("cells", "colonies/mL", "Count (colonies/mL)", 7, 7),
        ("biovolume", "mm3/L", "Biovolume (µm³/mL)", 1_500_000, 1.5),
        ("microcystin", "µg/L", "Microcystin (ng/L)", 1600, 1.6),
        ("microcystin", "µg/L MC-LR eq.", "Microcystin (ug/L)", 2, 2),
        ("chlorophyll", "mg/m3", "Chl-a (µg Chl a/L)", 2, 2),
        ("chlorophyll", "mg/m3", "Chl-a (micrograms per litre)", 2, 2),
        ("chlorophyll", "mg/L", "Chl-a (ppb)", 20, 0.02),
    ],
)
def test_a_target_is_converted_to_its_own_unit(column, unit, header, value, expected):
    assert counts_under(header, value, column=column, unit=unit) == [pytest.approx(expected)]


masses = st.builds(
    "{}/{}".format, st.sampled_from(["g", "mg", "µg", "ng"]), st.sampled_from(["mL", "L", "m3"])
)


@given(masses, masses)
def test_converting_by_way_of_another_unit_gives_the_same(given_unit, between):
    by_way = concentration_factor(given_unit, between) * concentration_factor(between, "mg/m3")
    assert by_way == pytest.approx(concentration_factor(given_unit, "ug/L"))


def test_a_converted_target_is_not_converted_again_from_a_panel_or_a_request():
    header = "Biovolume (µm3/mL)"
    settings = Settings(target={"column": header, "unit": "mm3/L", "thresholds": {"red": 4}})
    found = check(pd.DataFrame({"station": "A", "date": DAYS, header: 7e6}), settings)
    assert counts(check(found.panel, settings).record) == pytest.approx([7] * 12)
    body = b'{"samples": [{"station": "A", "date": "2021-08-30", "cells": 5}]}'
    assert counts(record_from_json(body, found.record, settings)[0])[-2:] == pytest.approx([7, 5])


def mapped(header):
    return read(f"date,{header}\n2021-06-07,5000\n", reading={"columns": {header: "cells"}})


@pytest.mark.parametrize(
    "header", ["cells/L", "BGA cells per L", "bga_cells_per_l", "Cyano/L", "BGA 10^3 cells/mL"]
)
def test_another_unit_outside_brackets_is_refused(header):
    with pytest.raises(DataError, match="in brackets"):
        mapped(header)


@pytest.mark.parametrize("header", ["Cyano/mL", "BGA cells per mL", "BGA", "top/bottom"])
def test_our_own_unit_outside_brackets_changes_nothing(header):
    assert counts(mapped(header)) == [5000]


def test_the_apis_counts_are_converted_though_they_state_no_unit():
    table = pd.DataFrame({"CHCK_DE": ["2021.06.07"], "IEM_BGALAGE_CELL_CO": [5]})
    settings = Settings().updated({"target": {"unit": "cells/L"}})
    assert counts(read_record(table, settings)) == [5000]


@pytest.mark.parametrize("unit", ["cells/mL", "cells"])
@pytest.mark.parametrize(
    "header", ["Count (cells)/L", "Count (cells) per L", "Count x1000", "Count cells/L"]
)
def test_a_unit_that_is_not_wholly_in_brackets_is_refused(header, unit):
    config = {"target": {"unit": unit}, "reading": {"columns": {header: "cells"}}}
    with pytest.raises(DataError, match="seems not to be in the target's unit"):
        read_record(pd.DataFrame({"date": ["2021-06-07"], header: [5]}), Settings().updated(config))


def test_values_under_the_converted_header_of_an_api_field_stay_as_they_are():
    target = {"column": "IEM_CHLA", "unit": "mg/L", "thresholds": {"high": 0.02}}
    settings = Settings().updated({"target": target})
    for header, value in (("IEM_CHLA", 25), (converted_header(settings.target), 0.025)):
        table = pd.DataFrame({"date": ["2021-06-07"], header: [value]})
        assert counts(read_record(table, settings)) == [0.025]
