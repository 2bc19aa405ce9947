"""Nothing from after an origin may reach its forecast."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hab_ray
from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from tests.training_in_process import TINY, train_in_process

FIRST = pd.Timestamp("2023-01-02")


@pytest.fixture(scope="module")
def replayed(river_model, river):
    return hab_ray.backtest(river_model, river, FIRST)


def rewritten_after(frames, day, seed):
    """Later values scrambled, later rows dropped at random, and a new station in mid-river."""
    rng, changed = np.random.default_rng(seed), []
    for frame in frames:
        later, frame = frame["date"] > day, frame.copy()
        for column in frame.select_dtypes("number").columns.drop("river_order", errors="ignore"):
            frame.loc[later, column] = rng.permutation(frame[column])[: later.sum()]
        changed.append(frame[~later | (rng.random(len(frame)) > rng.random())])
    samples = frames[0]
    newcomer = samples[(samples["date"] > day) & (samples["station"] == samples["station"].iloc[0])]
    newcomer = newcomer.assign(station="SIM-A2b", river_order=2).drop(columns=["name", "name_ko"])
    return [pd.concat([changed[0], newcomer]), *changed[1:]]


@settings(max_examples=12)
@given(weeks=st.integers(0, 78), seed=st.integers(0, 1000))
def test_a_forecast_ignores_everything_after_its_origin(
    river_model, river_frames, replayed, weeks, seed
):
    origin = FIRST + pd.Timedelta(weeks=weeks)
    sunday = origin + pd.Timedelta(days=6)
    changed = rewritten_after(river_frames, sunday, seed)
    deleted = [frame[frame["date"] <= sunday] for frame in river_frames]
    expected = hab_ray.forecast(river_model, deleted, as_of=sunday, members=True)
    # A backtest reads the whole record at once, so it is where a leak would show.
    for table in (
        hab_ray.forecast(river_model, changed, as_of=sunday, members=True),
        hab_ray.backtest(river_model, changed, origin),
        replayed,
    ):
        rows = table[table["origin"] == origin].reset_index(drop=True)
        pd.testing.assert_frame_equal(rows[expected.columns], expected, rtol=0, atol=1e-9)


def test_a_forecast_does_depend_on_its_origin_week(river_model, river_frames):
    changed = rewritten_after(river_frames, pd.Timestamp("2023-07-02"), 0)
    before, after = (
        hab_ray.forecast(river_model, data, as_of="2023-07-09").set_index(["station", "horizon"])
        for data in (list(river_frames), changed)
    )
    assert (before["mean"] - after["mean"]).abs().max() > 0.05


def test_until_gives_the_model_of_files_cut_on_that_day(river_frames, river_model):
    day = pd.Timestamp("2022-12-31")
    cut = read_record([frame[frame["date"] <= day] for frame in river_frames], Settings())
    until = read_record(rewritten_after(river_frames, day, 0), Settings(), until=day)
    for record in (cut, until):
        model = train_in_process(record)
        assert model.manifest == river_model.manifest
        assert model.files == river_model.files


def test_another_seed_gives_another_model(river, river_model):
    other = train_in_process(river.until(pd.Timestamp("2022-12-31")), TINY | {"seed": 1})
    assert other.manifest.id != river_model.manifest.id


def test_an_origin_that_the_model_was_trained_past_is_refused(river_model, river):
    with pytest.raises(hab_ray.ModelError, match="trained until 2022-12"):
        hab_ray.forecast(river_model, river, as_of="2022-12-18")
    with pytest.raises(hab_ray.ModelError, match="trained until 2022-12"):
        hab_ray.backtest(river_model, river, "2022-12-01")
    with pytest.raises(hab_ray.ModelError, match="trained until 2022-12"):
        hab_ray.forecast(river_model, river.until(pd.Timestamp("2022-06-01")))
