"""One `hab-ray serve` on a private Ray, shared by the tests in their order."""

import json
import queue
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import psutil
import pytest

from hab_ray import serve
from hab_ray.ensemble.archive import save_model
from hab_ray.errors import SettingsError
from hab_ray.serving.intake import MOST_POSTS
from tests.processes import descendants, still_running, wait_until
from tests.serving.replies import NEXT_MONDAY, assert_agrees, means, what_if, with_count
from tests.serving.traffic import client_of, steady_load
from tests.training_in_process import train_in_process

pytestmark = pytest.mark.slow

BIN = Path(sys.executable).parent


@dataclass
class Running:
    process: subprocess.Popen
    folder: Path
    url: str
    said: queue.Queue

    def replicas(self, name):
        titled = [p for p in still_running(descendants(self.process.pid)) if p.cmdline()]
        return [p for p in titled if f"ServeReplica:hab-ray:{name}" in p.cmdline()[0]]

    def start_of_post(self, header):
        connection = socket.create_connection(("127.0.0.1", int(self.url.rpartition(":")[2])), 60)
        head = "POST /v1/forecast HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        connection.sendall(f"{head}\r\n{header}\r\n\r\n".encode())
        return connection


@pytest.fixture(scope="module")
def server(river_model, river_frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    save_model(river_model, folder / "model.hab")
    for name, frame in zip(("samples.csv", "rain.csv"), river_frames, strict=True):
        frame.to_csv(folder / name, index=False)
    command = [BIN / "hab-ray", "serve", "model.hab", "samples.csv", "rain.csv", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            first, said = process.stdout.readline(), queue.Queue()
            assert first.startswith("Serving at"), first
            threading.Thread(target=lambda: list(map(said.put, process.stdout))).start()
            yield Running(process, folder, re.search(r"http://[^/]+", first)[0], said)
        finally:
            process.terminate()
            process.wait(120)


@pytest.fixture
def api(server):
    with client_of(server.url) as client:
        yield client


def test_the_graph_agrees_with_the_forecast_verb(api, river_model, river_frames):
    assert_agrees(api.get("/v1/forecast?members=true").json(), river_model, river_frames)
    assert api.get("/v1/forecast?drivers=true").json()["stations"][0]["weeks"][0]["drivers"]
    for path in ("/", "/ready", "/v1/model"):
        assert api.get(path).status_code == 200


def test_requests_that_share_a_batch_get_their_own_answers(api, river_model, river_frames):
    counts = [3**power for power in range(12)]
    with ThreadPoolExecutor(len(counts)) as threads:
        replies = threads.map(lambda n: api.post("/v1/forecast", json=what_if(n)), counts)
    for count, reply in zip(counts, replies, strict=True):
        assert_agrees(reply.json(), river_model, with_count(river_frames, count))


def test_every_socket_listens_on_loopback(server):
    addresses = {
        connection.laddr.ip.removeprefix("::ffff:")
        for process in descendants(server.process.pid)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert addresses == {"127.0.0.1"}


def test_a_busy_port_gets_a_clear_message(server, river_model, river):
    with pytest.raises(SettingsError, match=r"Cannot listen on 127\.0\.0\.1:\d+: Address already"):
        serve(river_model, river, port=int(server.url.rpartition(":")[2]))


def test_a_chunked_body_is_refused_before_it_ends(server):
    with server.start_of_post("Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n%s\r\n" % (8_000_001, b" " * 8_000_001))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_overload_gets_503_with_retry_after_while_gets_go_on(server, api):
    def status():
        return api.post("/v1/forecast", json=what_if()).status_code

    with ExitStack() as unfinished:
        # One more than there is room for, in case a probe below takes a place first.
        for _ in range(MOST_POSTS + 1):
            unfinished.enter_context(server.start_of_post("Content-Length: 100"))
        wait_until(lambda: status() == 503, "the server to be full", 30)
        assert api.post("/v1/forecast", json=what_if()).headers["retry-after"] == "2"
        assert api.get("/v1/forecast").status_code == 200
    wait_until(lambda: status() == 200, "room again", 30)


def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = ["--checks", checks, "--seed=1", "--max-examples=15", "--phases=examples,fuzzing"]
    command = [BIN / "schemathesis", "run", f"{server.url}/openapi.json", *options]
    done = subprocess.run(
        [*command, "--include-path-regex=^/v1/"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_the_metrics_are_serves_own_and_the_age_of_the_data(api):
    wanted = ("ray_serve_num_http_requests_total{", "ray_hab_data_age_days{")
    wait_until(lambda: all(name in api.get("/metrics").text for name in wanted), "metrics", 60)


def test_a_killed_family_comes_back_and_no_reply_lacks_it(server, api):
    right = api.post("/v1/forecast?members=true", json=what_if()).json()
    with steady_load(server.url) as replies:
        wait_until(lambda: len(replies) > 5, "some load")
        [replica] = server.replicas("catboost")
        replica.kill()
        wait_until(lambda: server.replicas("catboost") not in ([], [replica]), "a new replica")
        wait_until(lambda: api.get("/ready").status_code == 200, "the graph to be whole")
    for reply in replies:
        assert reply.status_code in (200, 503)
        if reply.status_code == 200 and reply.request.method == "POST":
            assert reply.json() == right
    assert api.post("/v1/forecast?members=true", json=what_if()).json() == right


def test_a_broken_model_leaves_the_old_one_serving(server, api, river_model):
    path = server.folder / "model.hab"
    path.write_bytes(path.read_bytes()[:5000])
    assert re.match("The old model is still serving: .*cut short", server.said.get(timeout=120))
    files = {k: v[:50] if "/xgboost/" in k else v for k, v in river_model.files.items()}
    save_model(replace(river_model, files=files), path)
    assert re.match("The old model is still serving: .*damaged", server.said.get(timeout=120))
    assert api.post("/v1/forecast", json=what_if()).json()["model"]["id"] == river_model.manifest.id


def test_a_new_model_goes_in_under_load_with_no_failure_and_no_mixture(
    server, river, river_model, river_frames
):
    newer = train_in_process(river.until(pd.Timestamp("2023-12-31")))
    with steady_load(server.url) as replies:
        wait_until(lambda: len(replies) > 5, "some load")
        save_model(newer, server.folder / "model.hab")
        assert server.said.get(timeout=300).startswith(f"Now serving model {newer.manifest.id}")
        so_far = len(replies)
        wait_until(lambda: len(replies) > so_far + 9, "some more load")
    assert {reply.status_code for reply in replies} == {200}
    models = {model.manifest.id: model for model in (river_model, newer)}
    kinds = {(reply.request.method, reply.text) for reply in replies}
    assert len({(method, json.loads(text)["model"]["id"]) for method, text in kinds}) == 4
    for method, text in kinds:
        document = json.loads(text)
        frames = with_count(river_frames) if method == "POST" else river_frames
        assert_agrees(document, models[document["model"]["id"]], frames)
    assert replies[-1].json()["model"]["id"] == newer.manifest.id


def test_a_new_week_needs_no_restart(server, api, river_frames):
    expected = api.post("/v1/forecast", json=what_if()).json()
    with_count(river_frames)[0].to_csv(server.folder / "samples.csv", index=False)
    wait_until(lambda: api.get("/v1/forecast").json()["origin"] == NEXT_MONDAY, "the new week", 60)
    assert means(api.get("/v1/forecast").json()) == means(expected)


def test_ctrl_c_leaves_nothing_behind(server):
    processes = descendants(server.process.pid)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(120) == 0
    wait_until(lambda: not still_running(processes), "every process to end", 20)
    assert list(server.said.queue) == []
