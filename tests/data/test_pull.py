"""`pull` against a local stand-in for data.go.kr that pages, overlaps, stalls and fails."""

import datetime as dt
import json
import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

import pandas as pd
import pytest
from typer.testing import CliRunner

from hab_ray.cli import app
from hab_ray.data import portal
from hab_ray.data.pull import pull
from hab_ray.errors import DataError, SettingsError
from tests.data.tables import counts, read

KEY = "made+up/secret=="
COUNT = "IEM_BGALAGE_CELL_CO"
BAD_KEY = (
    "<OpenAPI_ServiceResponse><cmmMsgHeader><returnAuthMsg>SERVICE_KEY_IS_NOT_REGISTERED_ERROR"
    "</returnAuthMsg><returnReasonCode>30</returnReasonCode></cmmMsgHeader></OpenAPI_ServiceResponse>"
)


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.requests = []
        # What to do instead of answering, by the request's number.
        self.faults = {}
        self.released = threading.Event()
        self.samples = [
            {"SWMN_CODE": code, "CHCK_DE": f"{day:%Y.%m.%d}", COUNT: str(week), "IEM_PH": None}
            for code in ("2007A25", "1007A60")
            for week, day in enumerate(pd.date_range("2020-11-02", periods=30, freq="7D"))
        ]

    def nier(self, query):
        # A year's reply starts in the December before.
        year = int(query["wmyrList"])
        items = [
            item
            for item in self.samples
            if item["SWMN_CODE"] in query["ptNoList"].split(",")
            and f"{year - 1}.12.20" < item["CHCK_DE"] < f"{year + 1}"
        ]
        return {"algaePreMeasure": {"header": {"code": "00"}, "item": self.page(items, query)}}

    def kma(self, query):
        days = pd.date_range(query["startDt"], query["endDt"])
        items = [
            {
                "stnId": query["stnIds"],
                "tm": f"{day:%Y-%m-%d}",
                "sumRn": "" if day.day % 2 else "2.5",
            }
            for day in days
        ]
        body = {"items": {"item": self.page(items, query)}, "totalCount": len(items)}
        return {"response": {"header": {"resultCode": "00"}, "body": body}}

    def page(self, items, query):
        start = 10 * (int(query["pageNo"]) - 1)
        return items[start : start + 12]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        fault = server.faults.get(len(server.requests))
        server.requests.append(query)
        if fault == "stall":
            server.released.wait(10)
            return
        status, body = 200, BAD_KEY
        if fault:
            status, body = fault[0], fault[1].replace("URL", f"{self.path} {KEY}")
        elif query["serviceKey"] == KEY:
            body = json.dumps(server.kma(query) if "stnIds" in query else server.nier(query))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(portal.KEY_VARIABLE, KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(portal, "FIRST_WAIT_SECONDS", 0.001)
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "record.csv"


def first_pull(server, out):
    return pull("nier", out, rivers="낙동강", start="2020", end="2021-12-31", url=server.url)


@pytest.mark.parametrize("key", [KEY, quote(KEY, safe="")])
def test_overlapping_pages_give_each_sample_once(server, out, monkeypatch, key):
    monkeypatch.setenv(portal.KEY_VARIABLE, key)
    assert first_pull(server, out).new_rows == 30
    assert counts(read(out)) == list(range(30))
    assert len(server.requests[0]["ptNoList"].split(",")) == 8


def test_a_top_up_fills_in_late_results_and_keeps_what_the_file_had(server, out):
    server.samples[28][COUNT] = "분석중"
    first_pull(server, out)
    edited = pd.read_csv(out, dtype=str).assign(
        memo="확인", CHCK_DE=lambda t: t["CHCK_DE"].str.replace(".", "-")
    )
    edited.to_csv(out, index=False, encoding="cp949")
    server.samples[27][COUNT], server.samples[28][COUNT], server.samples[29][COUNT] = "1", "28", ""
    server.requests.clear()

    pulled = pull("nier", out, end="2021-12-31", url=server.url)
    assert {request["wmyrList"] for request in server.requests} == {"2021"}
    assert counts(read(out)) == [*range(27), 1, 28, 29]
    assert pulled.new_rows == 2
    assert set(pulled.table["memo"]) == {"확인"}


def test_a_rivers_gauge_is_pulled_up_to_yesterday_and_empty_rain_is_dry(server, out):
    start = dt.date.today() - dt.timedelta(days=40)
    pull("kma", out, rivers="Nakdong", start=start, url=server.url)
    daily = read(out, partial=True).daily
    assert set(daily["series"]) == {"KMA 143"}
    assert daily["date"].tolist() == list(pd.date_range(start, server.requests[-1]["endDt"]))
    assert daily["date"].max() < pd.Timestamp.now("Asia/Seoul").tz_localize(None).normalize()
    assert (daily["rain_mm"] == 2.5 * (daily["date"].dt.day % 2 == 0)).all()


def test_stalls_and_passing_errors_are_retried(server, out, monkeypatch):
    monkeypatch.setattr(portal, "TIMEOUT_SECONDS", 1.0)
    server.faults = {0: "stall", 1: (200, "<html>점검 중</html>"), 2: (502, ""), 5: (200, '{"alg')}
    assert len(first_pull(server, out).table) == 30


@pytest.mark.parametrize(
    ("fault", "said", "attempts"),
    [
        ((200, BAD_KEY), "SERVICE_KEY_IS_NOT_REGISTERED_ERROR", 1),
        ((403, "Forbidden: URL"), "apply for this API", 1),
        ((200, "<html><p>Down for maintenance: URL</html>"), "Down for maintenance", 5),
        ((200, '{"algaePreMeasure": {"header": {"code": "02", "message": "DB URL"}}}'), "DB", 5),
    ],
)
def test_a_failure_part_way_keeps_the_file_and_the_key(server, out, caplog, fault, said, attempts):
    first_pull(server, out)
    before = out.read_bytes()
    server.samples[0][COUNT] = "77"
    server.requests.clear()
    server.faults = dict.fromkeys(range(2, 99), fault)
    with caplog.at_level(logging.DEBUG), pytest.raises(DataError, match=said) as raised:
        first_pull(server, out)
    assert out.read_bytes() == before
    assert len(server.requests) == 2 + attempts
    assert "serviceKey=***" in caplog.text
    shown = caplog.text + "".join(traceback.format_exception(raised.value)) + before.decode()
    assert "secret" not in shown


def test_a_reply_with_fewer_rows_than_announced_is_refused(server, out):
    empty = {"response": {"header": {"resultCode": "00"}, "body": {"items": "", "totalCount": 31}}}
    server.faults = {1: (200, json.dumps(empty))}
    with pytest.raises(DataError, match="announced 31 rows"):
        pull("kma", out, stations="Daegu", start="2021-01-01", end="2021-01-31", url=server.url)
    assert not out.exists()


def test_nothing_is_asked_without_a_key_a_place_or_a_file_of_ours(server, out, monkeypatch):
    with pytest.raises(SettingsError, match="name a station or a river"):
        pull("nier", out, url=server.url)
    monkeypatch.delenv(portal.KEY_VARIABLE)
    with pytest.raises(SettingsError, match=portal.KEY_VARIABLE):
        first_pull(server, out)
    out.write_text("date,cells\n2021-06-07,5\n")
    with pytest.raises(DataError, match="not a table of this service"):
        first_pull(server, out)
    assert server.requests == []


def test_only_the_command_shows_progress_and_what_is_new(server, out, capfd):
    first_pull(server, out.with_name("other.csv"))
    assert capfd.readouterr() == ("", "")
    options = ["--station", "Ipo", "--from", "2021", "--to", "2021-12-31", "--url", server.url]
    result = CliRunner().invoke(app, ["pull", "nier", "--out", str(out), *options])
    assert "21 rows, of which 21 are new" in result.stdout
    assert "1/1" in result.stderr


def test_a_top_up_keeps_older_corrections_and_each_samples_own_note(server, out):
    server.samples.insert(30, server.samples[29] | {COUNT: "31"})
    first_pull(server, out)
    edited = pd.read_csv(out, dtype=str).assign(depth=[""] * 29 + ["surface", "bottom"])
    edited.loc[12, COUNT] = "500"
    out.write_text(edited.to_csv(index=False).replace("\n", ",,\n"))
    pulled = pull("nier", out, end="2021-12-31", url=server.url)
    assert pulled.new_rows == 0
    assert pulled.table[COUNT][12] == "500"
    assert pulled.table["depth"].tolist()[-2:] == ["surface", "bottom"]


def test_only_the_pending_cells_of_old_rows_are_filled_in(server, out):
    server.samples[2][COUNT] = "분석중"
    server.samples[3] |= {COUNT: "88000", "IEM_GEOSM": "분석중"}
    edited = first_pull(server, out).table
    edited.loc[[3, 12, 13], COUNT] = "880", "500", ""
    edited.drop(14).to_csv(out, index=False)
    server.samples[2][COUNT], server.samples[3]["IEM_GEOSM"] = "2", "7"
    pulled = pull("nier", out, end="2021-12-31", url=server.url)
    assert (pulled.new_rows, pulled.table["IEM_GEOSM"][3]) == (2, "7")
    assert counts(read(out)) == [0, 1, 2, 880, *range(4, 12), 500, *range(15, 30)]


@pytest.mark.parametrize("count", ["분석중", "", "28"])
def test_a_reading_typed_into_a_recent_row_stays(server, out, count):
    server.samples[28][COUNT] = count
    edited = first_pull(server, out).table
    edited.loc[28, "IEM_WTRTP"] = "24.5"
    edited.to_csv(out, index=False)
    server.samples[28][COUNT] = "28"
    table = pull("nier", out, end="2021-12-31", url=server.url).table
    assert (len(table), *table.loc[28, [COUNT, "IEM_WTRTP"]]) == (30, "28", "24.5")


def test_a_withdrawn_sample_goes_and_undated_rows_stay(server, out):
    server.samples.insert(30, server.samples[29] | {COUNT: "31"})
    edited = first_pull(server, out).table
    edited.loc[[4, 5], "CHCK_DE"] = "?"
    edited.to_csv(out, index=False)
    del server.samples[30]
    table = pull("nier", out, end="2021-12-31", url=server.url).table
    assert list(table[COUNT].astype(int)) == [*range(4), *range(6, 30), 4, 5]


@pytest.mark.parametrize("week", [3, 28], ids=["not asked for", "asked for again"])
def test_a_row_that_adds_a_reading_to_a_sampled_day_stays(server, out, week):
    table = first_pull(server, out).table.assign(note="lab")
    added = table.iloc[[week]].assign(
        **{COUNT: "", "IEM_PH": "8.5", "IEM_MIB2": "분석중"}, note="mine"
    )
    pd.concat([table, added]).to_csv(out, index=False)
    for _ in range(2):
        pulled = pull("nier", out, end="2021-12-31", url=server.url)
        assert (len(pulled.table), list(pulled.table["IEM_PH"]).count("8.5")) == (31, 1)
        assert pulled.table["note"].tolist()[week : week + 2] == ["lab", "mine"]


@pytest.mark.parametrize("week", [2, 28], ids=["old", "asked for again"])
def test_two_samples_of_a_day_keep_their_own_counts_in_any_order(server, out, week):
    surface = server.samples[week] | {COUNT: "100", "IEM_PH": "9"}
    server.samples[week : week + 1] = [surface, surface | {COUNT: "분석중", "IEM_PH": "7"}]
    first_pull(server, out).table[::-1].to_csv(out, index=False)
    server.samples[week + 1][COUNT] = "90000"
    table = pull("nier", out, end="2021-12-31", url=server.url).table
    assert table[table["IEM_PH"] != ""].set_index("IEM_PH")[COUNT].to_dict() == {
        "9": "100",
        "7": "90000",
    }
    assert len(table) == 31


def test_a_late_count_is_taken_beside_a_pending_cell_or_as_a_second_row(server, out):
    server.samples[2] |= {COUNT: "", "IEM_BGALAGE_ANBA": "분석중"}
    server.samples[3][COUNT] = "분석중"
    first_pull(server, out)
    server.samples[2] |= {COUNT: "2", "IEM_BGALAGE_ANBA": "1"}
    server.samples.insert(4, server.samples[3] | {COUNT: "3"})
    pull("nier", out, end="2021-12-31", url=server.url)
    assert counts(read(out)) == list(range(30))


def test_rain_that_the_service_corrects_to_a_dry_day_goes(server, out):
    asked = {"stations": "Daegu", "start": "2021-01-01", "end": "2021-01-04", "url": server.url}
    pull("kma", out, **asked).table.assign(sumRn="120").to_csv(out, index=False)
    assert list(pull("kma", out, **asked).table["sumRn"]) == ["", "2.5", "", "2.5"]


@pytest.mark.parametrize(
    ("week", "saved"),
    [
        (28, [("", "7"), ("", "8")]),
        (28, [("", "7"), ("6", "8")]),
        (2, [("5", "분석중"), ("6", "분석중")]),
    ],
)
def test_two_samples_of_a_day_are_completed_once_and_keep_their_memos(server, out, week, saved):
    def send(rows, first=server.samples[week]):
        return [first | {COUNT: count, "IEM_PH": ph} for count, ph in rows]

    server.samples[week : week + 1] = send(saved)
    first_pull(server, out).table.assign(memo=range(31)).to_csv(out, index=False)
    server.samples[week : week + 2] = send([("5", "7"), ("6", "8")])
    for _ in range(2):
        table = pull("nier", out, end="2021-12-31", url=server.url).table
        assert list(table["memo"].astype(int)) == list(range(31))
        assert table[[COUNT, "IEM_PH"]][week : week + 2].to_numpy().tolist() == [
            ["5", "7"],
            ["6", "8"],
        ]


def test_a_users_reading_stays_when_the_service_adds_a_second_sample(server, out):
    table = first_pull(server, out).table
    pd.concat([table, table[28:29].assign(**{COUNT: "", "IEM_PH": "8.5"})]).to_csv(out, index=False)
    server.samples.insert(29, server.samples[28] | {COUNT: "99"})
    for _ in range(2):
        day = pull("nier", out, end="2021-12-31", url=server.url).table[28:-1]
        assert day[[COUNT, "IEM_PH"]].to_numpy().tolist() == [["28", ""], ["99", ""], ["", "8.5"]]
