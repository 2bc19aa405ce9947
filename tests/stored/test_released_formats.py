"""Archives of each released format, trained on simulated data, must keep their forecasts.

Never remake these files: they stand for the models that users have stored.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import hab_ray
from hab_ray.ensemble.model import FORMAT

HERE = Path(__file__).parent


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_model_opens_whole_and_forecasts_as_it_did(number):
    folder = HERE / f"format_{number}"
    model, data = hab_ray.load_model(folder / "model.hab"), sorted(folder.glob("simulated_*.csv"))
    dates = ["origin", "week", "last_sample"]
    expected = pd.read_csv(folder / "expected.csv", parse_dates=dates, keep_default_na=False)
    table = hab_ray.forecast(model, data, members=True)[expected.columns]
    # One path may fall on the other side of a threshold on another kind of CPU.
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=0.006, rtol=1e-3)
    assert "<html" in hab_ray.report(model)


def test_built_in_thresholds_that_were_stored_under_another_unit_are_converted():
    model = hab_ray.load_model(HERE / "format_4" / "model.hab")
    target = model.manifest.settings.target.model_copy(update={"unit": "cells/L"})
    settings = model.manifest.settings.model_copy(update={"target": target})
    model = replace(model, manifest=model.manifest.model_copy(update={"settings": settings}))
    assert settings.target.first_threshold == 1000
    assert model.settings().target.first_threshold == 1_000_000
    assert model.settings({"target": {"thresholds": {"own": 7}}}).target.first_threshold == 7
    assert "<html" in hab_ray.report(model)
