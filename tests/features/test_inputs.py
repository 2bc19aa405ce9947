from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.features import build_inputs, causal

series = st.lists(st.one_of(st.just(np.nan), st.floats(0, 6)), min_size=1, max_size=200)


@given(series, st.sampled_from([1, 4, 52]))
def test_smoothing_equals_the_pandas_weighted_mean(values, half_life):
    expected = pd.Series(values).ewm(halflife=half_life).mean()
    smoothed = causal.smooth(np.array([values]), half_life)[0]
    fresh = causal.carry_forward(np.array([values]))[1][0] < 30
    np.testing.assert_allclose(smoothed[fresh], expected[fresh], atol=1e-6)


@given(series, st.data())
def test_no_operation_looks_at_a_later_week(values, data):
    whole, end = np.array([values]), data.draw(st.integers(1, len(values)))
    for operation in (causal.usual, lambda v: causal.smooth(v, 4), lambda v: causal.recent(v, 3)):
        np.testing.assert_array_equal(operation(whole)[..., :end], operation(whole[:, :end]))


def test_the_usual_level_is_that_of_the_target_week_in_earlier_years():
    counts = np.zeros((1, 70))
    counts[0, 10] = 5.5
    usual = causal.usual(counts)
    assert np.isnan(usual[0, 0, :49]).all()
    assert [np.nanargmax(usual[h, 0, 50:]) + 50 + h for h in range(5)] == [62] * 5


def three_stations(rain=None):
    weeks = pd.date_range("2024-07-01", periods=6, freq="7D")
    samples = pd.DataFrame(
        [
            (name, week + pd.Timedelta(days=2), cells)
            for name, cells in (("Nakdan", 99), ("Sangju", 9), ("Gumi", 999))
            for week in weeks
        ],
        columns=["station", "date", "cells"],
    )
    return read_record([samples] if rain is None else [samples, rain], Settings())


def test_a_station_sees_the_one_upstream_of_it():
    inputs = build_inputs(three_stations(), Settings(), pd.Timestamp("2024-08-05"))
    assert inputs.column("upstream.level_gap").tolist() == [0, -1, -1]
    assert inputs.column("river.downstream_gap").tolist() == [1, 1, 0]


@pytest.mark.parametrize(("wet_day", "seen"), [("2024-08-07", True), ("2024-08-08", False)])
def test_rain_is_seen_up_to_the_day_of_the_sample(wet_day, seen):
    days = pd.date_range("2024-06-01", "2024-08-11")
    rain = pd.DataFrame({"date": days, "rain_mm": 30.0 * (days == wet_day)})
    inputs = build_inputs(three_stations(rain), Settings(), pd.Timestamp("2024-08-05"))
    assert (inputs.column("daily.rain_mm.3") > 0).tolist() == [seen] * 3


def test_a_week_without_a_count_is_an_old_input_and_never_a_target():
    record = three_stations()
    gap = replace(record, samples=record.samples[record.samples["date"] != "2024-07-17"])
    inputs = build_inputs(gap, Settings())
    assert set(inputs.age[inputs.origin == np.datetime64("2024-07-15")]) == {1}
    assert np.isnan(inputs.targets[inputs.target_weeks == np.datetime64("2024-07-15")]).all()


@given(st.floats(0, 6))
def test_the_usual_level_of_a_steady_station_is_its_level(level):
    np.testing.assert_allclose(causal.usual(np.full((1, 170), level))[..., 52:], level, atol=1e-9)


def test_rain_from_before_the_first_sample_is_seen():
    rain = pd.DataFrame({"date": pd.date_range("2024-05-01", "2024-08-11"), "rain_mm": 2.0})
    inputs = build_inputs(three_stations(rain), Settings())
    np.testing.assert_allclose(inputs.column("daily.rain_mm.45"), np.arcsinh(2), rtol=1e-6)


def test_the_share_of_aphanizomenon_is_the_rivers_and_is_not_kept_past_its_readings():
    samples = pd.DataFrame(
        {"station": station, "date": pd.date_range("2024-07-01", periods=8, freq="7D")[week]}
        | {"cells": 950}
        | ({"aphanizomenon": own, "microcystis": 950 - own} if week < 2 else {})
        for station, own in (("Sangju", 900), ("Nakdan", 100))
        for week in range(8)
    )
    share = build_inputs(read_record(samples, Settings()), Settings()).column(
        "genera.aphanizomenon"
    )
    np.testing.assert_allclose(share, ([0.5] * 6 + [np.nan] * 2) * 2)


def test_traces_leave_out_zeros_the_height_of_blooms_and_a_station_that_has_stopped():
    days = pd.date_range("2024-01-01", periods=8, freq="7D")
    counts = {"Sangju": [9, 0] * 4, "Nakdan": [1e6, 1e5]}
    samples = pd.DataFrame(
        {"station": station, "date": days[week], "cells": cells}
        for station, own in counts.items()
        for week, cells in enumerate(own)
    )
    traces = build_inputs(read_record(samples, Settings()), Settings()).column("river.traces")
    np.testing.assert_allclose(traces, ([1.65] * 6 + [1] * 2) * 2, rtol=1e-6)
