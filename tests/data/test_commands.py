import subprocess
import sys

import pandas as pd
from typer.testing import CliRunner

from hab_ray.cli import app
from hab_ray.data.summary import check
from hab_ray.errors import StorageError
from tests.data.tables import clean, read


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_check_counts_weeks_and_gaps():
    row = check(clean().drop([2, 3, 7])).stations.iloc[0]
    assert row[["weeks_with_count", "gaps", "longest_gap_weeks"]].tolist() == [9, 2, 2]
    assert row["newest_count"] == pd.Timestamp("2021-08-23")
    assert abs(row["count_age_days"] - (pd.Timestamp.now() - row["newest_count"]).days) <= 1


def test_check_shows_names_as_text_and_everything_set_aside(tmp_path):
    path = tmp_path / "few.csv"
    path.write_text("station,date,cells,ph\n[red]\x1b[2Jpond,2021-06-07,5,75\n")
    shown = run("check", path).stdout
    assert "[red]" in shown
    assert "\x1b" not in shown
    assert "row 2, ph '75': impossible" in shown
    assert "too short to train on" in shown


def test_simulated_files_and_their_panel_stay_labelled(tmp_path):
    folder, panel = tmp_path / "river", tmp_path / "panel.csv"
    run("simulate", "--stations", 2, "--years", 6, "--out", folder)
    assert all(file.name.startswith("simulated") for file in folder.iterdir())
    shown = run("check", folder, "--out", panel).stdout
    assert "These data are simulated" in shown
    assert "feeds Simulated A1, Simulated A2" in shown
    assert "This is enough to train on" in shown
    assert list(pd.read_csv(panel).columns[:4]) == ["station", "week", "samples", "log_cells"]
    assert read(panel).simulated
    assert [station.order for station in read(panel).stations] == [1, 2]


def test_the_panel_never_replaces_an_input(tmp_path):
    path = tmp_path / "samples.csv"
    clean().to_csv(path)
    before = path.read_bytes()
    assert isinstance(run("check", tmp_path, "--out", path).exception, StorageError)
    assert path.read_bytes() == before


def test_check_imports_no_model_library(tmp_path):
    clean().to_csv(tmp_path / "samples.csv")
    script = (
        "import sys; from hab_ray.cli import app; app(sys.argv[1:], standalone_mode=False);"
        "print({'ray', 'torch', 'xgboost', 'lightgbm', 'catboost', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "check", str(tmp_path)]
    assert subprocess.check_output(command, encoding="utf-8").splitlines()[-1] == "set()"
