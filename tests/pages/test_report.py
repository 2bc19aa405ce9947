from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hab_ray.ensemble.model import table_file
from hab_ray.evaluation.backtest import replay
from hab_ray.evaluation.onsets import onset_scores
from hab_ray.evaluation.scores import held_out_scores
from hab_ray.pages.report import training_report
from tests.pages.outlooks import HOSTILE, renamed


def with_table(model, name, table):
    text = table.to_json(orient="table", index=False).encode()
    return replace(model, files={**model.files, table_file(name): text})


@pytest.fixture(scope="module")
def searched(river_model):
    """The model with a search to show, in which one trial failed."""
    trials = pd.DataFrame({"trial": range(4), "loss": [0.9, np.nan, 0.7, 0.8], "seconds": 1.5})
    group = river_model.manifest.groups[0]
    group = group.model_copy(update={"params": {"lightgbm": {"learning_rate": 0.031234}}})
    manifest = river_model.manifest.model_copy(
        update={"groups": (group,), "stage_seconds": {"search": 12.0, "bootstrap": 3.0}}
    )
    trials = trials.assign(station=group.name, family="lightgbm")
    return with_table(replace(river_model, manifest=manifest), "trials", trials)


def test_it_opens_with_a_verdict_and_draws_every_part(visit, searched):
    page = visit(training_report(searched))
    assert "took no part in any choice" in page.inner_text(".verdict")
    assert "persistence" in page.inner_text(".verdict")
    assert "say nothing about a real river" in page.inner_text(".notices")
    assert page.locator("[data-chart]").count() == page.locator("[data-chart] svg").count() == 7
    assert "4 trials, 1 failed" in page.inner_text("#searches")
    assert "learning_rate=0.0312" in page.inner_text("#searches")
    for part in ("weights", "stack", "topics", "inputs", "attention", "stages", "trials"):
        assert page.locator(f"#{part} tr").count()
    one_week = page.inner_html("#weeks .chart")
    page.click("#horizon >> text=4 weeks ahead")
    assert page.inner_html("#weeks .chart") != one_week


def test_its_numbers_are_those_of_scores_csv(visit, river_model):
    page = visit(training_report(river_model))
    scores = held_out_scores(river_model).query("station == 'all' and season == 'all'")
    scores = scores.sort_values("horizon")
    for name, own in scores.groupby("forecast"):
        shown = page.locator(f'#rmse [data-forecast="{name}"] td').all_inner_texts()
        assert shown == [f"{rmse:.3f}" for rmse in own["rmse"]]
    assert page.locator('[data-score="gain_persistence"] td').all_inner_texts() == [
        f"{gain:z.0%} ({low:z.0%} to {high:z.0%})"
        for gain, low, high in scores.query("forecast == 'final'").filter(like="gain_pers").values
    ]
    onsets = onset_scores(river_model.table("held_out"), river_model.settings()).iloc[0]
    shown = page.locator("#onsets .final td").all_inner_texts()[:3]
    assert shown == [str(onsets[name]) for name in ("caught", "missed", "false_calls")]
    assert "holds no search trials" in page.inner_text("#searches")


def test_it_fits_a_phone_in_korean(visit, searched):
    page = visit(training_report(searched), width=360, locale="ko-KR")
    assert "지속성" in page.inner_text(".verdict")
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0


def test_a_backtest_of_hostile_names_is_harmless(visit, river_model, river):
    settings = river_model.settings({"target": {"thresholds": "recreation"}})
    table = replay(river_model, renamed(river, HOSTILE), settings, pd.Timestamp("2024-03-01"))
    page = visit(training_report(river_model, table, settings))
    assert page.evaluate("window.harmed") is None
    assert page.locator("#weeks h3").all_inner_texts() == list(HOSTILE)
    assert "Backtest" in page.title()
    assert "Brier score at 20,000" in page.inner_text("#scores")
    assert "skill there is unknown" in page.inner_text(".notices")


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"observed": 0.0, "mean_persistence": 0.0, "observed_level": "none"}, "Nothing varied"),
        ({"observed": np.nan}, "No sample is followed by another"),
        ({"mean": 9.0}, "The model does not beat persistence"),
        ({"verified": False}, "Weeks 1, 2, 3, 4 ahead are unverified"),
    ],
)
def test_the_verdict_is_as_bad_as_the_scores(visit, river_model, change, verdict):
    table = river_model.table("held_out").assign(**change)
    page = visit(training_report(with_table(river_model, "held_out", table)))
    assert verdict in page.inner_text(".verdict")
    assert "nan" not in page.inner_text("main").lower()
