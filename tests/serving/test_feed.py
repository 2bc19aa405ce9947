"""The record's files change under a running ingress."""

from pathlib import Path

import fsspec
import pandas as pd
import pytest

from hab_ray import storage
from hab_ray.config import Settings
from hab_ray.serving import feed
from hab_ray.serving.release import Release
from tests.processes import wait_until
from tests.serving.in_process import ingress
from tests.serving.replies import NEXT_MONDAY, ORIGIN, assert_agrees, means, what_if, with_count


def csv(frame):
    return frame.to_csv(index=False).encode()


@pytest.fixture(params=["path", "uri"])
def folder(request, tmp_path, river_frames):
    folder = str(tmp_path) if request.param == "path" else f"memory://{tmp_path}"
    for name, frame in zip(("samples.csv", "rain.csv"), river_frames, strict=True):
        storage.write_bytes(f"{folder}/{name}", csv(frame))
    storage.write_bytes(f"{folder}/readme.md", b"Ask the laboratory.")
    yield folder
    fsspec.filesystem("memory").store.clear()


@pytest.fixture
def api(river_model, folder, monkeypatch):
    monkeypatch.setattr(feed, "LOCAL_POLL_SECONDS", 0.02)
    monkeypatch.setattr(feed, "REMOTE_POLL_SECONDS", 0.02)
    with ingress(river_model, folder) as client:
        following = client.portal.start_task_soon(client.forecaster.follow_the_files)
        yield client
        following.cancel()


def kept(document):
    return next((each["text"] for each in document["notices"] if each["kind"] == "record_kept"), "")


def forecast_once(api, condition):
    def look():
        document = api.get("/v1/forecast").json()
        return condition(document) and document

    return wait_until(look, "the forecast to change", 30)


def test_a_new_week_is_picked_up(api, folder, river_model, river_frames):
    frames = with_count(river_frames)
    storage.write_bytes(f"{folder}/samples.csv", csv(frames[0]))
    document = forecast_once(api, lambda document: document["origin"] == NEXT_MONDAY)
    assert_agrees(document, river_model, frames)
    assert not kept(document)


@pytest.mark.parametrize("folder", ["path"], indirect=True)
@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole: whole[: whole.rindex(b"5000") + 2], "middle of a line"),
        (lambda whole: b"".join(whole.splitlines(keepends=True)[:-40]), "down from"),
        (lambda whole: b"", "holds no table of samples|no count"),
        (lambda whole: b"PK\x03\x04 not a workbook", "damaged"),
    ],
    ids=["cut in a count", "cut at a line", "empty", "garbage"],
)
def test_bad_files_leave_the_last_good_record_until_they_are_mended(
    api, folder, river_frames, spoil, said
):
    before, whole = api.get("/v1/forecast").json(), csv(with_count(river_frames)[0])
    storage.write_bytes(f"{folder}/samples.csv", spoil(whole))
    document = forecast_once(api, kept)
    assert (document["origin"], means(document)) == (ORIGIN, means(before))
    assert any(words in kept(document) for words in said.split("|"))
    assert folder not in kept(document)
    assert api.get("/v1/stations").json()["record"]["fault"] in kept(document)
    assert kept(api.post("/v1/forecast", json=what_if()).json())
    assert "last good record" in api.get("/").text

    storage.write_bytes(f"{folder}/samples.csv", whole)
    assert forecast_once(api, lambda document: not kept(document))["origin"] == NEXT_MONDAY


@pytest.mark.parametrize("folder", ["path"], indirect=True)
def test_a_folder_that_goes_away_and_comes_back_is_followed(api, folder, tmp_path):
    away = tmp_path.rename(tmp_path.with_suffix(".away"))
    assert "no such file" in kept(forecast_once(api, kept))
    away.rename(tmp_path)
    assert forecast_once(api, lambda document: not kept(document))["origin"] == ORIGIN


@pytest.mark.parametrize("folder", ["path"], indirect=True)
def test_a_correction_may_delete_a_row(api, folder, river_frames):
    before = api.get("/v1/forecast").json()
    storage.write_bytes(f"{folder}/samples.csv", csv(river_frames[0][:-1]))
    assert not kept(forecast_once(api, lambda document: means(document) != means(before)))


def test_a_replica_that_starts_late_reads_the_files_or_else_keeps_its_releases_record(
    folder, river_model, river_frames
):
    release = Release.of(river_model, folder, None)
    storage.write_bytes(f"{folder}/samples.csv", csv(with_count(river_frames)[0]))
    with ingress(river_model, None, release=release) as api:
        assert api.get("/v1/forecast").json()["origin"] == NEXT_MONDAY
    storage.write_bytes(f"{folder}/samples.csv", b"nonsense")
    with ingress(river_model, None, release=release) as api:
        assert kept(api.get("/v1/forecast").json())


@pytest.mark.parametrize("folder", ["path"], indirect=True)
@pytest.mark.parametrize("header", ["station,taken,cells,ph", "station,date,tally,ph"])
def test_a_new_file_whose_counts_are_not_read_is_told_until_it_is_mended(api, folder, header):
    def unread(document):
        return "".join(n["text"] for n in document["notices"] if n["kind"] == "data_unread")

    row = f"\nSIM-A2,{NEXT_MONDAY},5000,8\n"
    storage.write_bytes(f"{folder}/week.csv", (header + row).encode())
    said = unread(forecast_once(api, unread))
    assert "week.csv" in said
    assert folder not in said
    storage.write_bytes(f"{folder}/week.csv", f"station,date,cells,ph{row}".encode())
    assert not unread(forecast_once(api, lambda document: document["origin"] == NEXT_MONDAY))


@pytest.mark.parametrize("folder", ["path"], indirect=True)
def test_a_file_whose_counts_were_not_read_can_be_taken_out_again(api, folder):
    rows = "".join(f"SIM-A2,2024-09-0{day},5000,8\n" for day in range(1, 9))
    (file := Path(folder, "week.csv")).write_text(f"station,date,tally,ph\n{rows}")
    forecast_once(api, lambda document: "data_unread" in str(document))
    file.unlink()
    assert not kept(forecast_once(api, lambda document: "data_unread" not in str(document)))


def test_a_new_file_of_an_unread_kind_is_told_in_both_languages(api, folder):
    storage.write_bytes(f"{folder}/week.ods", b"a sheet")
    said = str(forecast_once(api, lambda document: "data_unread" in str(document))["notices"])
    assert "week.ods" in said
    assert "readme.md" not in said
    assert "새 자료 중 일부를 읽지 못했습니다" in api.get("/").text


def test_what_every_weeks_file_has_to_spare_is_no_news(tmp_path):
    def write(week):
        with pd.ExcelWriter(tmp_path / f"{week}.xlsx") as book:
            tables = {
                "Counts": {"station": "A", "date": [f"2024-08-0{week}"], "cells": 5},
                "Quality": {"station": "Outfall", "date": [f"2024-08-0{week}"], "ph": 7},
                "Method": {"magnification": [400]},
            }
            for sheet, table in tables.items():
                pd.DataFrame(table).to_excel(book, sheet_name=sheet, index=False)

    write(1)
    first = feed.read_snapshot([tmp_path], Settings())
    write(8)
    assert len(first.always_unread) == 2
    assert not feed.read_snapshot([tmp_path], Settings(), first).newly_unread
