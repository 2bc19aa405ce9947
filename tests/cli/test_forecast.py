import json
import re
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

from hab_ray.cli import app
from hab_ray.errors import HabRayError
from hab_ray.exports.document import ForecastDocument
from tests.pages.outlooks import HOSTILE


@pytest.fixture
def folder(river_frames, tmp_path):
    for name, frame in zip(("samples.csv", "rain.csv"), river_frames, strict=True):
        frame.to_csv(tmp_path / name, index=False)
    return tmp_path


@pytest.fixture
def run(river_model_file, folder, monkeypatch):
    """Runs a command inside the folder of inputs, on that folder."""
    monkeypatch.chdir(folder)

    def command(verb, *options):
        language = ["--language", "en"] if verb == "forecast" else []
        arguments = [verb, str(river_model_file), ".", *language, *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False, env={"COLUMNS": "200"})
        assert result.exit_code == 0, result.output
        return result.output

    return command


@pytest.mark.parametrize("language", ["en", "ko"])
def test_the_terminal_table_fits_80_columns_and_lines_up(run, language):
    lines = run("forecast", "--why", "--members", "--language", language).splitlines()
    assert max(map(cell_len, lines)) <= 80
    rows = [line for line in lines if line.startswith(("Simulated A", "모의 A")) and "%" in line]
    assert len(rows) == 3
    assert len({cell_len(row) for row in rows}) == 1
    assert any(line.startswith(("! Simulated data", "! 모의 자료")) for line in lines)


def test_the_terminal_says_how_much_the_drivers_explain(run):
    assert len(re.findall(r"\(\S+% of what moves it\)", run("forecast", "--why"))) == 3


def test_an_old_record_and_a_replay_say_so_before_a_headline_in_the_past_tense(run):
    old = " ".join(run("forecast").split())
    assert old.index("more than two weeks ago") < old.index("In the week of 12 Aug 2024, ")
    assert "A replay" not in old
    replay = " ".join(run("forecast", "--as-of", "2024-07-14").split())
    assert replay.index("A replay") < replay.index("In the week of 8 Jul 2024, ")
    assert "more than two weeks ago" not in replay


def test_an_older_sample_is_marked_and_dated(run, river_frames, folder):
    assert "†" not in run("forecast")
    samples = river_frames[0].query("station != 'SIM-A3' or date < '2024-07-02'")
    samples.to_csv(folder / "samples.csv", index=False)
    printed = run("forecast")
    assert "† An older sample: Simulated A3 1 Jul 2024." in printed
    assert printed.count("†") == 2


@pytest.mark.parametrize("table", ["date,tally\n2024-08-19,9", "date,tally,ph\n2024-08-19,9,8"])
def test_a_new_file_whose_counts_were_not_read_is_told_in_the_output(run, folder, table):
    (folder / "sites.csv").write_text("site,lat,lon\nSIM-A1,35.2,128.5")
    (folder / "old.csv").write_text(table.replace("2024", "2021"))
    run("forecast", "--out", "before.json")
    (folder / "week.csv").write_text(table)
    run("forecast", "--out", "after.json")
    told = ["file_unread" in (folder / f"{n}.json").read_text("utf-8") for n in ("before", "after")]
    assert told == [False, True]


def test_a_hostile_name_is_printed_as_it_is(run, river_frames, folder):
    samples = river_frames[0]
    names = dict(
        zip(samples["name"].unique(), ["[bold]a:smile:", "b\x1b[2J", HOSTILE[0]], strict=True)
    )
    samples.assign(name=samples["name"].map(names)).to_csv(folder / "samples.csv", index=False)
    output = run("forecast", "--why", "--members")
    assert "[bold]a:smile:" in output
    assert "\x1b" not in output
    assert "…" not in output
    assert max(map(cell_len, output.splitlines())) <= 80


def test_outputs_kept_among_the_inputs_change_nothing_and_can_be_written_again(run, folder):
    first = run("forecast")
    for _ in range(2):
        for options in (["f.csv"], ["f.JSON"], ["f.xlsx"], ["f.html"], ["efi.csv", "--efi"]):
            run("forecast", "--log", "log.csv", "--out", *options)
    assert run("forecast") == first
    table = pd.read_csv("f.csv")
    document = ForecastDocument.model_validate(json.loads((folder / "f.JSON").read_bytes()))
    assert [w.cells for s in document.stations for w in s.weeks] == table["cells"].tolist()
    assert len(pd.read_csv("log.csv")) == len(table)
    for notices in (table, pd.read_csv("efi.csv")):
        assert notices["notices"].str.contains("Simulated data").all()
    assert "Simulated data" in openpyxl.load_workbook("f.xlsx")["Notices"]["A2"].value


def test_the_bulletin_shows_last_weeks_forecast_as_it_was_logged(run, folder):
    run("forecast", "--as-of", "2024.7.7", "--log", "log.csv")
    log = pd.read_csv("log.csv").assign(cells_low=4_321_000)
    log.to_csv("log.csv", index=False)
    run("forecast", "--as-of", "2024-07-14", "--log", "log.csv", "--out", "b.html")
    assert "4,300,000 to" in (folder / "b.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "samples.csv"], "this is an input"),
        (["--log", "samples.csv"], "this is an input"),
        (["--out", "f.pdf"], "end its name in .csv or"),
        (["--out", "."], "is a folder"),
        (["--efi"], "give --out"),
        (["--efi", "--out", "f.xlsx"], "end its name in .csv"),
        (["--out", "a.csv", "--log", "./a.csv"], "the same file"),
        (["--as-of", "last week"], "is not a date"),
        (["--as-of", "2022-06-01", "--out", "f.csv"], "was trained until"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(run, folder, options, message):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(HabRayError, match=message):
        run("forecast", *options)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_out_replaces_neither_the_log_nor_the_model(run, folder, river_model_file):
    run("forecast", "--log", "log.csv")
    with pytest.raises(HabRayError, match="this is a forecast log"):
        run("forecast", "--out", "log.csv")
    (folder / "link.json").symlink_to(river_model_file)
    with pytest.raises(HabRayError, match="this is an input"):
        run("forecast", "--out", "link.json")


def test_a_backtests_row_is_the_forecast_as_of_that_sunday(run, folder):
    output = run("backtest", "--from", "2024-05-01", "--out", "b.csv", "--report", "r.html")
    run("forecast", "--as-of", "2024-06-16", "--out", "f.csv")
    replayed, forecast = pd.read_csv("b.csv").query("origin == '2024-06-10'"), pd.read_csv("f.csv")
    assert replayed["station"].tolist() == forecast["station"].tolist()
    for column in ("mean", "q10", "q90"):
        assert replayed[column].tolist() == pytest.approx(forecast[column].tolist(), abs=2e-4)
    assert replayed["observed"].notna().any()
    assert "persistence" in output
    assert re.search(r"bloom: months 6, 7, 8, 9, 10 +\d\.\d{3} ", output)
    assert "say nothing about a real river" in output
    assert "Backtest report" in (folder / "r.html").read_text(encoding="utf-8")


def test_neither_command_imports_ray(river_model_file, folder):
    script = (
        "import sys; from hab_ray.cli import app\n"
        "for line in ('forecast --out f.html', 'backtest --from 2024-07-01 --out b.csv'):\n"
        "    app([*line.split(), sys.argv[1], '.'], standalone_mode=False)\n"
        "sys.exit('ray' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, river_model_file], cwd=folder, check=True)
    assert (folder / "b.csv").exists()
