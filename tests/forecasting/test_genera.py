"""A simulated lake whose bloom lasts into winter only in years of Aphanizomenon."""

import numpy as np
import pandas as pd
import pytest

import hab_ray
from tests.training_in_process import train_in_process


@pytest.fixture(scope="module")
def lake():
    rng, days = np.random.default_rng(0), pd.date_range("2013-03-04", "2024-02-26", freq="7D")
    hardy = (days - pd.Timedelta(days=90)).year.isin([2014, 2015, 2018, 2020, 2023])
    blooming = days.month.isin([7, 8, 9, 10]) | (hardy & days.month.isin([11, 12, 1]))
    cells = np.round(10 ** (1.5 + 2.5 * blooming + rng.normal(0, 0.2, len(days))))
    genera = {"aphanizomenon": cells * hardy, "microcystis": cells * ~hardy}
    return pd.DataFrame({"date": days, "cells": cells, **genera, "simulated": "yes"})


@pytest.fixture(scope="module")
def model(lake):
    return train_in_process(hab_ray.check(lake[lake["date"] < "2022-06-01"]).record)


def test_the_genus_tells_whether_an_autumn_bloom_will_last(lake, model):
    lasting, ending = (
        hab_ray.forecast(model, lake, as_of=day, drivers=True).iloc[-1]
        for day in ("2023-10-22", "2022-10-23")
    )
    assert lasting["mean"] > ending["mean"] + 0.5
    assert "much Aphanizomenon, which withstands cold (up)" in lasting["drivers"]


def test_a_record_without_genera_is_forecast_and_told_so(lake, model):
    table = hab_ray.forecast(model, lake[["date", "cells"]])
    assert set(table["lacked"]) == {"aphanizomenon"}
    assert any("Aphanizomenon readings" in text for text in table.attrs["notices"])


def test_blanks_for_zeros_or_one_genus_alone_give_the_same_forecast(lake, model):
    whole = hab_ray.backtest(model, lake, "2022-06-06")
    blanks = lake.replace({"aphanizomenon": 0, "microcystis": 0}, np.nan)
    for given in (blanks, lake.drop(columns="microcystis")):
        pd.testing.assert_frame_equal(hab_ray.backtest(model, given, "2022-06-06"), whole)
