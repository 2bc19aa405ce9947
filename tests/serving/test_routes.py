import base64
import hashlib
from datetime import date, timedelta

import pytest

import hab_ray
from hab_ray.errors import SettingsError
from hab_ray.serving import access, forecaster, writing
from tests.serving.in_process import ingress
from tests.serving.replies import ORIGIN, STATION, assert_agrees, what_if

KEY = "a-key-for-this-test-only"


def test_the_forecast_is_that_of_the_forecast_verb(api, river_model, river_frames):
    document = api.get("/v1/forecast?members=true").json()
    assert_agrees(document, river_model, river_frames)
    assert document["origin"] == ORIGIN
    assert "xgboost" in document["stations"][0]["weeks"][0]["members"]


def test_members_and_drivers_come_only_on_request(api, river_model, river_frames):
    assert not {"members", "drivers"} & set(
        api.get("/v1/forecast").json()["stations"][0]["weeks"][0]
    )
    table = hab_ray.forecast(river_model, list(river_frames), drivers=True)
    week = api.get("/v1/forecast?drivers=true").json()["stations"][0]["weeks"][0]
    assert table["drivers"][0].startswith(week["drivers"][0]["words"])
    posted = api.post("/v1/forecast?drivers=true", json=what_if()).json()
    assert posted["stations"][0]["weeks"][0]["drivers"]


@pytest.mark.parametrize("name", [STATION, "sim a2", "Simulated A2", "모의 A2"])
def test_a_station_is_named_by_code_or_either_name(api, name):
    assert [each["station"] for each in api.get(f"/v1/forecast/{name}").json()["stations"]] == [
        STATION
    ]


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/v1/forecast/Atlantis", 404, "station: unknown station 'Atlantis'"),
        ("/v1/forecast?members=perhaps", 422, "query.members"),
    ],
)
def test_a_bad_get_names_its_fault(api, path, status, named):
    reply = api.get(path)
    assert reply.status_code == status
    assert named in reply.json()["detail"]


def test_a_get_is_computed_once(api):
    for path in ("/v1/forecast?drivers=true", "/"):
        api.get(path)
    before = api.forecaster.line.calls
    for path in ("/v1/forecast", f"/v1/forecast/{STATION}?drivers=true&members=true", "/"):
        assert api.get(path).status_code == 200
    assert api.forecaster.line.calls == before


def test_the_age_of_the_data_grows_with_each_day(api, monkeypatch):
    class Later(date):
        @classmethod
        def today(cls):
            return date.today() + timedelta(days=9)

    age = api.get("/v1/forecast").json()["data_age_days"]
    monkeypatch.setattr(forecaster, "date", Later)
    monkeypatch.setattr(writing, "date", Later)
    assert api.get("/v1/forecast").json()["data_age_days"] == age + 9


def test_the_model_and_the_stations_describe_themselves(api, river_model):
    card, listed = api.get("/v1/model").json(), api.get("/v1/stations").json()
    assert card["id"] == river_model.manifest.id
    assert card["trained_until"] == str(river_model.manifest.trained_until)
    assert any(row["forecast"] == "final" and row["rmse"] for row in card["held_out_scores"])
    assert [each["station"] for each in listed["stations"]] == card["stations"]
    assert listed["record"]["fault"] is None


def test_the_bulletin_is_the_front_page(api):
    page = api.get("/")
    assert page.headers["content-type"].startswith("text/html")
    assert "Simulated A2" in page.text


def test_the_examples_in_the_docs_work(api):
    paths = api.get("/openapi.json").json()["paths"]
    body = paths["/v1/forecast"]["post"]["requestBody"]["content"]["application/json"]
    station = paths["/v1/forecast/{station}"]["get"]["parameters"][0]["example"]
    assert api.post("/v1/forecast", json=body["examples"]["what_if"]["value"]).status_code == 200
    assert api.get(f"/v1/forecast/{station}").status_code == 200


def test_without_a_member_a_post_gets_503_and_the_finished_forecast_stands(api, monkeypatch):
    monkeypatch.setattr(api.forecaster.line, "broken", True)
    for reply in (api.post("/v1/forecast", json=what_if()), api.get("/ready")):
        assert (reply.status_code, reply.headers["retry-after"]) == (503, "2")
    assert api.get("/v1/forecast").status_code == api.get("/health").status_code == 200
    monkeypatch.undo()
    assert api.get("/ready").status_code == 200


def test_a_key_guards_everything_but_the_probes(river_model, river):
    basic = base64.b64encode(f"anyone:{KEY}".encode()).decode()
    with ingress(river_model, river, hashlib.sha256(KEY.encode()).digest()) as api:
        for path in ("/", "/v1/forecast", "/v1/model", "/docs", "/openapi.json", "/metrics", "/x"):
            reply = api.get(path)
            assert reply.status_code == 401
            assert reply.headers["www-authenticate"].startswith("Basic")
        assert api.post("/v1/forecast", json=what_if()).status_code == 401
        for wrong in (
            f"Bearer {KEY}x",
            "Bearer",
            KEY,
            "Basic %%%=a",
            b"Bearer \xff",
            f"Basic {KEY}",
        ):
            assert api.get("/v1/forecast", headers={"Authorization": wrong}).status_code == 401
        for right in (f"Bearer {KEY}", f"basic {basic}"):
            headers = {"Authorization": right, "Host": "forecasts.example"}
            assert api.get("/v1/forecast", headers=headers).status_code == 200
        assert api.get("/health").status_code == api.get("/ready").status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [("127.0.0.1:8000", 200), ("[::1]:8000", 200), ("forecasts.example", 403), ("[", 403)],
)
def test_without_a_key_the_server_answers_only_as_localhost(api, host, status):
    assert api.get("/v1/stations", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "forecasts.example"])
def test_any_address_but_loopback_needs_a_key(host):
    with pytest.raises(SettingsError, match="HAB_RAY_API_KEY"):
        access.refuse_exposure(host, None)


def test_a_short_key_is_refused(monkeypatch):
    monkeypatch.setenv("HAB_RAY_API_KEY", "1234")
    with pytest.raises(SettingsError, match="at least 16"):
        access.key_digest()
