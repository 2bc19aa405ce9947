import json
from dataclasses import replace
from datetime import date

import pytest

from hab_ray.exports.document import ForecastDocument, forecast_document
from tests.pages.outlooks import TODAY


def test_the_document_holds_the_table(explained):
    document = forecast_document(explained, TODAY, members=True)
    weeks = [(station, week) for station in document.stations for week in station.weeks]
    for (station, week), row in zip(weeks, explained.table.to_dict("records"), strict=True):
        assert (station.station, week.week) == (row["station"], row["week"].date())
        assert (week.mean, week.cells, week.quantiles["q90"]) == (
            row["mean"],
            row["cells"],
            row["q90"],
        )
        assert week.chance_above["warning"] == row["p_10000"]
        assert sum(week.chance_of_level.values()) == pytest.approx(1)
        assert week.members["persistence"] == row["mean_persistence"]
        assert 1 <= len(week.drivers) <= 3
    assert document.simulated
    assert ForecastDocument.model_validate_json(document.model_dump_json()) == document


def test_members_and_drivers_come_only_on_request(explained):
    text = forecast_document(replace(explained, drivers=None), TODAY).model_dump_json()
    week = json.loads(text)["stations"][0]["weeks"][0]
    assert week["members"] is week["drivers"] is None


def test_ages_and_passed_weeks_are_counted_from_today(explained):
    fresh, late = (forecast_document(explained, day) for day in (TODAY, date(2024, 7, 29)))
    assert late.data_age_days == fresh.data_age_days + 15
    assert [week.passed for week in late.stations[0].weeks] == [True, True, False, False]
    assert {n.kind for n in late.notices} - {n.kind for n in fresh.notices} == {"old_data"}
