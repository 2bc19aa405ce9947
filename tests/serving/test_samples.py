import io
import json

import pandas as pd
import pytest

from hab_ray.serving import intake
from tests.serving.in_process import ingress
from tests.serving.replies import (
    NEXT_MONDAY,
    ORIGIN,
    STATION,
    assert_agrees,
    means,
    what_if,
    with_count,
)

JSON = {"Content-Type": "application/json"}
HEADER = "station,date,cells\n"


def post(api, **request):
    return api.post("/v1/forecast", **request)


def saved(frame, kind):
    buffer = io.BytesIO()
    {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[kind](
        buffer, index=False
    )
    return f"samples.{kind}", buffer.getvalue()


def test_a_what_if_is_the_forecast_from_the_record_with_that_sample(api, river_model, river_frames):
    before = api.get("/v1/forecast").json()
    document = post(api, json=what_if(station="모의 A2")).json()
    assert_agrees(document, river_model, with_count(river_frames))
    assert document["origin"] == NEXT_MONDAY
    assert means(post(api, json=what_if(50_000)).json()) != means(document)
    assert api.get("/v1/forecast").json() == before


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_an_upload_gives_what_the_same_json_gives(api, kind):
    reply = post(api, files={"file": saved(pd.DataFrame(what_if()["samples"]), kind)})
    assert reply.json() == post(api, json=what_if()).json()


def test_uploads_can_be_the_whole_record(api, river_model, river_frames):
    frames = [frame[frame["date"] < "2024-06-01"] for frame in river_frames]
    files = [("file", saved(frame, "csv")) for frame in frames]
    assert_agrees(post(api, files=files, data={"replace": "true"}).json(), river_model, frames)


def test_json_can_be_the_whole_record_of_a_station_that_the_server_lacks(api, river_model):
    days = pd.date_range("2024-01-01", periods=20, freq="7D").strftime("%F")
    rows = [{"station": "Pond", "date": d, "cells": 90.0 * n, "ph": 8} for n, d in enumerate(days)]
    document = post(api, json={"samples": rows, "replace": True}).json()
    assert_agrees(document, river_model, [pd.DataFrame(rows)])


def test_the_servers_reading_settings_do_not_bend_json(api, river_model, river):
    config = {"reading": {"date_order": "dmy", "decimal": ",", "columns": {"ph": "ignore"}}}
    body = what_if(1.234, ph=9.5)
    with ingress(river_model, river, config=config) as other:
        assert post(other, json=body).json() == post(api, json=body).json()


@pytest.mark.parametrize(
    ("sample", "named"),
    [
        ({"cells": float("nan")}, "samples[1].cells"),
        ({"cells": float("inf")}, "samples[1].cells"),
        ({"cells": -1}, "samples[1].cells"),
        ({"cells": 1e12}, "samples[1].cells: impossible"),
        ({"cells": True}, "samples[1].cells"),
        ({"cells": None}, "samples[1]: give cells"),
        ({"cells": [[1]]}, "samples[1].cells"),
        ({"ph": 77}, "samples[1].ph"),
        ({"colour": 1}, "samples[1].colour"),
        ({"station": "Atlantis"}, "samples[1].station: unknown station 'Atlantis'"),
        ({"date": "2024-02-30"}, "samples[1].date"),
        ({"date": "86400"}, "samples[1].date"),
        ({"date": "0001-01-01"}, "samples[1].date"),
        ({"date": "2199-01-01"}, "samples[1].date: dated after today"),
        ({"date": "1950-01-01"}, "samples[1].date: more than two years"),
    ],
)
def test_a_bad_sample_is_refused_by_row_and_field(api, sample, named):
    body = {"samples": what_if()["samples"] + what_if(**sample)["samples"]}
    reply = post(api, content=json.dumps(body), headers=JSON)
    assert reply.status_code == 422
    assert named in reply.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b"", 422, "body: Invalid JSON"),
        (b'{"samples": "\xff\xfe"}', 422, "body: Invalid JSON"),
        (b'{"samples": [{"station": "\\ud800"}]}', 422, "body: Invalid JSON"),
        (b'{"samples": ' + b"[" * 100_000, 422, "recursion limit"),
        (b'{"samples": []}', 422, "samples"),
        (b'{"file": "samples.csv"}', 422, "file: Extra inputs"),
        (b'{"samples": [' + b"{}," * 50_001, 413, "50,000 rows"),
        (b" " * 8_000_001, 413, "8,000,000 bytes"),
    ],
    ids=range(8),
)
def test_a_bad_body_is_refused(api, body, status, named):
    for content in (body, iter([body])):
        reply = post(api, content=content, headers=JSON)
        assert reply.status_code == status
        assert named in reply.json()["detail"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (f"{HEADER}{STATION},{NEXT_MONDAY},-4\n", "row 2, cells '-4'"),
        (f"{HEADER}{STATION},{NEXT_MONDAY},5\n{STATION},someday,4\n", "row 3, date 'someday'"),
        (f"{HEADER}Atlantis,{NEXT_MONDAY},4\n", "unknown station 'Atlantis'"),
        (f"{HEADER}{STATION},{NEXT_MONDAY},NaN\n", "no usable row"),
        (f"{HEADER}{STATION},{NEXT_MONDAY},분석중\n", "still in analysis"),
        (f"{HEADER}{STATION},{NEXT_MONDAY},5\n{STATION},,7\n", "row 3"),
        (HEADER, "no usable row"),
        (b"", "is empty"),
        (b"PK\x03\x04\x00\xff", "damaged"),
        (HEADER + "a,b,c\n" * 100_001, "100,000 rows"),
    ],
    ids=range(10),
)
def test_a_bad_upload_is_refused_by_row(api, content, named):
    reply = post(api, files={"file": ("mine.csv", content)})
    assert reply.status_code == 422
    assert named in reply.json()["detail"]


def test_a_small_file_that_unpacks_to_a_huge_table_is_refused(api):
    frame = pd.DataFrame(what_if()["samples"] * 100_001)
    assert "100,000 rows" in post(api, files={"file": saved(frame, "parquet")}).json()["detail"]


def test_bad_rows_are_skipped_on_request_and_the_reply_says_so(api):
    content = f"{HEADER}{STATION},{NEXT_MONDAY},5000\n{STATION},someday,4\n"
    document = post(api, files={"file": ("a.csv", content)}, data={"skip_bad_rows": "1"}).json()
    assert means(document) == means(post(api, json=what_if()).json())
    assert "row 3" in document["notices"][0]["text"]


def test_a_name_in_a_request_is_never_opened(api, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(f"{HEADER}{STATION},{NEXT_MONDAY},5000\n")
    assert "is empty" in post(api, files={"file": (str(path), b"")}).json()["detail"]
    assert post(api, files={"file": (None, str(path))}).status_code == 422


def test_other_bodies_are_refused(api):
    assert post(api, data={"samples": "1"}).status_code == 415
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x"):
        assert post(api, content=b"nonsense", headers={"Content-Type": kind}).status_code == 400


def test_a_record_that_the_model_was_trained_past_is_refused(api):
    reply = post(api, json=what_if(date="2021-08-02") | {"replace": True})
    assert reply.status_code == 422
    assert "trained until" in reply.json()["detail"]


def test_too_many_stations_are_refused(api):
    rows = [{"station": f"pond {n}", "date": NEXT_MONDAY, "cells": 1} for n in range(201)]
    assert "200 stations" in post(api, json={"samples": rows, "replace": True}).json()["detail"]


def test_a_refused_request_gives_its_room_back(api, monkeypatch):
    monkeypatch.setattr(intake, "MOST_POSTS", 1)
    monkeypatch.setattr(intake, "MOST_BYTES_HELD", 200)
    assert post(api, content=b" " * 201, headers=JSON).status_code == 503
    assert post(api, json=what_if(-1)).status_code == 422
    assert post(api, json=what_if()).status_code == 200


def test_a_count_that_the_servers_files_lost_is_told_in_a_what_if(river_model, river_frames):
    samples = river_frames[0].astype({"cells": object})
    samples.loc[samples.index[-1], "cells"] = "12 (scum)"
    with ingress(river_model, [samples]) as api:
        over, alone = (
            post(api, json=what_if() | {"replace": replace}).text for replace in (False, True)
        )
    assert ("count_set_aside" in over, "count_set_aside" in alone) == (True, False)
    assert "scum" not in over


def test_a_what_if_beyond_the_models_experience_is_told(api):
    rows = [{"station": STATION, "date": day, "cells": 4e7} for day in (ORIGIN, NEXT_MONDAY)]
    notices = post(api, json={"samples": rows}).json()["notices"]
    assert [n["stations"] for n in notices if n["kind"] == "experience"] == [[STATION]]
