import re
import subprocess
import sys

import pandas as pd
import pytest

import hab_ray
from hab_ray.reproduction.folder import refuse_replacing


def test_reproduce_writes_the_papers_tables_and_figures_for_another_lake(tmp_path):
    samples = hab_ray.simulate(stations=1, years=6)[0].assign(nitrogen=lambda s: 2 + s.index % 3)
    samples = samples.assign(ph=samples["ph"].where(samples["date"] < "2021"))
    samples.drop(columns="phosphorus", errors="ignore").to_csv(tmp_path / "lake.csv", index=False)
    (tmp_path / "tiny.toml").write_text("[budget]\ntrials = 2\nseeds = 2\nfolds = 1\neffort = 0.01")
    command = "reproduce lake.csv --out paper --first-year 2019 --test-year 2023 --config tiny.toml"
    printed = subprocess.check_output(
        [sys.executable, "-c", "from hab_ray.cli import main; main()", *command.split()],
        cwd=tmp_path,
        text=True,
    )
    assert "(simulated), one week ahead: 2019-2022 against 2023" in printed
    assert re.search("Inputs: .*nitrogen", printed)
    assert re.search("has none: .*phosphorus", printed)
    assert "too sparse or never vary: pH." in printed
    assert "budget.trials is 2, not the recipe's 50" in (tmp_path / "paper/notes.txt").read_text()

    out = tmp_path / "paper"
    results = pd.read_csv(out / "results.csv").set_index("model")
    weeks = pd.read_csv(out / "forecasts.csv")
    assert results["published_rmse"].notna().tolist() == [True] * 7 + [False]
    assert (weeks["week"].str[:4] == "2023").all()
    halfway = (weeks["mean_bagged"] + weeks["mean_cnn_lstm"]) / 2
    assert weeks["mean_final"].tolist() == pytest.approx(halfway.tolist(), abs=1e-3)
    assert pd.read_csv(out / "best_parameters.csv")["model"].nunique() == 4
    for figure in ("correlation.png", "forecasts.png"):
        assert (out / figure).read_bytes().startswith(b"\x89PNG")
    refuse_replacing(out, [], overwrite=False)
    # Only week 1 was taught, and the later weeks must not read as an all-clear.
    summer = hab_ray.forecast(out / "run" / "model.hab", samples, as_of="2023-08-06")
    assert summer["verified"].tolist() == [True, False, False, False]
    assert summer["mean"].nunique() == 1


def test_years_that_the_record_lacks_are_refused(river, tmp_path):
    with pytest.raises(hab_ray.DataError, match="--test-year"):
        hab_ray.reproduce(river, tmp_path, station=river.stations[0].code, test_year=2026)


def test_a_station_has_to_be_chosen_and_sampled_weekly(river_frames, tmp_path):
    samples = river_frames[0]
    with pytest.raises(hab_ray.DataError, match="--station: Simulated A1, "):
        hab_ray.reproduce(samples, tmp_path)
    fortnightly = samples[(samples["date"] - samples["date"].min()).dt.days % 14 == 0]
    with pytest.raises(hab_ray.DataError, match="consecutive weeks"):
        hab_ray.reproduce(fortnightly, tmp_path, station="SIM-A1")


def test_the_papers_weir_is_the_default_under_any_name(tmp_path):
    samples = pd.DataFrame({"station": ["2007A25", "2020A32"], "date": "2021-06-07", "cells": 5})
    with pytest.raises(hab_ray.DataError, match="so Lowest needs counts"):
        hab_ray.reproduce(samples, tmp_path, config={"stations": {"2020A32": {"name": "Lowest"}}})


@pytest.mark.parametrize(
    ("name", "text", "overwrite", "message"),
    [
        ("notes.txt", "Ring the laboratory.", False, "not from an earlier experiment"),
        ("forecasts.png", "a chart", False, "not from an earlier experiment"),
        ("forecasts.csv", "issued,station,origin,horizon", True, "forecast log"),
    ],
)
def test_a_users_file_in_the_folder_is_kept(river, tmp_path, name, text, overwrite, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(hab_ray.StorageError, match=message):
        hab_ray.reproduce(river, tmp_path, overwrite=overwrite)
    assert [file.read_text() for file in tmp_path.iterdir()] == [text]


def test_the_model_in_use_is_never_replaced_by_an_experiments(river_model, river, tmp_path):
    hab_ray.save_model(river_model, tmp_path / "run" / "model.hab")
    with pytest.raises(hab_ray.StorageError, match="no experiment's"):
        hab_ray.reproduce(river, tmp_path, overwrite=True)


def test_a_model_that_cannot_be_opened_is_not_replaced_either(river, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "model.hab").write_bytes(b"of a later version")
    with pytest.raises(hab_ray.StorageError, match="Remove it, or choose"):
        hab_ray.reproduce(river, tmp_path, overwrite=True)
