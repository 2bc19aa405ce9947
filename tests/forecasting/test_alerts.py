import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hab_ray.config import Settings, Target
from hab_ray.data.reading import read_record
from hab_ray.data.record import to_log
from hab_ray.forecasting.alerts import band, levels_after, levels_along, rule_caveats, state_at

COUNT_IN_BAND = np.array([0, 1_000, 10_000, 1_000_000])


def by_the_book(bands, level=0):
    levels = [level]
    for pair in zip(bands, bands[1:], strict=False):  # noqa: RUF007
        if min(pair) > level:
            level = min(pair)
        elif max(pair) < level:
            level = max(pair)
        levels.append(level)
    return levels


@given(st.lists(st.integers(0, 3), min_size=5, max_size=40))
def test_history_and_paths_both_follow_the_two_sample_rule(bands):
    expected, counts = by_the_book(bands), COUNT_IN_BAND[bands]
    assert levels_after(np.array(bands)).tolist() == expected
    path = to_log(counts[-4:], Target())[None, :, None]
    along = levels_along(path, np.array([expected[-5]]), counts[[-5]], np.zeros(1), Target())
    assert along.ravel().tolist() == expected[-4:]


@pytest.mark.parametrize(
    ("thresholds", "bands"), [("drinking", [0, 1, 2, 2, 2]), ("recreation", [0, 0, 0, 1, 2])]
)
def test_a_count_at_a_threshold_has_reached_it(thresholds, bands):
    target = Target(thresholds=thresholds)
    assert band(to_log([999, 1000, 19_999, 20_000, 100_000], target), target).tolist() == bands


def test_the_rule_runs_on_samples_and_a_missing_one_changes_nothing():
    samples = pd.DataFrame(
        {
            "station": "Gumi",
            "date": ["2024-07-01", "2024-07-04", "2024-07-08", "2024-07-15", "2024-07-29"],
            "cells": [2000, 3000, 0, None, 10],
        }
    )
    weeks = pd.date_range("2024-07-01", periods=5, freq="7D").to_numpy()
    state = state_at(read_record(samples, Settings()), np.array(["2009A30"] * 5), weeks, Target())
    assert state.level.tolist() == [1, 1, 1, 1, 0]
    assert state.last_count.tolist() == [3000, 0, 0, 0, 10]


def record_of(days, cells):
    return read_record(pd.DataFrame({"station": "A", "date": days, "cells": cells}), Settings())


def test_a_level_and_its_last_sample_lapse_after_half_a_year():
    weeks = pd.date_range("2023-09-04", periods=40, freq="7D")
    record = record_of(weeks[[0, 1, 36, 37]], 5000)
    state = state_at(record, np.array(["A"] * 40), weeks.to_numpy(), Target())
    assert np.flatnonzero(state.level).tolist() == [*range(1, 28), 37, 38, 39]
    high, ages = np.full((2, 4, 1), 4.0), np.array([25, 26])
    along = levels_along(high, np.ones(2, int), np.full(2, 5000), ages, Target())
    assert (along[..., 0] > 0).argmax(axis=1).tolist() == [0, 1]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_a_level_is_called_unknown_exactly_if_earlier_samples_could_change_it(bands):
    record = record_of(
        pd.date_range("2024-07-01", periods=len(bands), freq="7D"), COUNT_IN_BAND[bands]
    )
    possible = {by_the_book([before, *bands], before)[-1] for before in range(4)}
    assert rule_caveats(record, Target())["level_unknown"] == ["A"] * (len(possible) > 1)


@pytest.mark.parametrize(("days", "named"), [(3, []), (7, []), (14, ["A"]), (30, ["A"])])
def test_a_station_that_is_not_sampled_weekly_is_named(days, named):
    dates = pd.date_range("2022-01-03", periods=20, freq=f"{days}D").delete([12, 17])
    assert rule_caveats(record_of(dates, 5), Target())["not_weekly"] == named
