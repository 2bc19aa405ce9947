"""A Ray that was there before us, whose proxy listens on every address of a host of its own."""

import json
import shutil
from pathlib import Path

import psutil
import pytest
import yaml

from tests.serving.replies import assert_agrees
from tests.training.on_ray.hosts import Host, can_make_hosts

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not can_make_hosts(), reason="needs the right to make namespaces"),
]

KEY = "a-key-for-this-test-only"
CONFIG = Path(__file__).parents[2] / "serve_config.yaml"
NEIGHBOUR = """
from ray import serve
serve.start(http_options={"host": "0.0.0.0", "port": 8123})
serve.run(serve.deployment(lambda _: "a neighbour", name="n").bind(), name="neighbour")
"""
GET = """
import httpx, json, sys
try:
    reply = httpx.get(sys.argv[1], headers={"Authorization": "Bearer " + sys.argv[2]}, timeout=60)
    print(json.dumps([reply.status_code, reply.text]))
except httpx.ConnectError:
    print(json.dumps([0, ""]))
"""
SERVE = "RAY_ADDRESS=10.77.0.1:6379 exec hab-ray serve run/model.hab data"


@pytest.fixture
def host(river_model_file, river_frames):
    host = Host(1)
    try:
        for folder in ("run", "data"):
            (host.disk / folder).mkdir()
        shutil.copy(river_model_file, host.disk / "run")
        for name, frame in zip(("samples.csv", "rain.csv"), river_frames, strict=True):
            frame.to_csv(host.disk / "data" / name, index=False)
        (host.disk / "get.py").write_text(GET)
        yield host
    finally:
        host.vanish()


def get(host, url, key="none"):
    return json.loads(host.run(f"python get.py {url} {key}"))


def test_an_open_proxy_needs_a_key_and_its_other_applications_are_left_running(host):
    (host.disk / "neighbour.py").write_text(NEIGHBOUR)
    host.run(
        f"ray start --head --node-ip-address {host.address} --num-cpus 2 --include-dashboard false"
        " --object-store-memory 200000000 >/dev/null 2>&1 && python neighbour.py"
    )
    refused = host.start(SERVE)
    assert "listens on 0.0.0.0" in refused.communicate(timeout=120)[0]
    assert refused.returncode == 1

    server = host.start(f"HAB_RAY_API_KEY={KEY} {SERVE}")
    assert "Serving at http://127.0.0.1:8123/hab-ray/" in server.stdout.readline()
    url = f"http://{host.address}:8123"
    assert get(host, f"{url}/hab-ray/v1/forecast")[0] == 401
    assert get(host, f"{url}/hab-ray/v1/forecast", KEY)[0] == 200
    assert get(host, f"{url}/hab-ray/ready")[0] == 200

    psutil.Process(server.pid).children()[0].terminate()
    server.wait(120)
    assert get(host, f"{url}/hab-ray/ready") == get(host, url) == [200, "a neighbour"]


def test_serve_run_starts_the_same_application_on_loopback(host, river_model, river_frames):
    shutil.copy(CONFIG, host.disk)
    port = yaml.safe_load(CONFIG.read_text())["http_options"]["port"]
    host.start("serve run serve_config.yaml > serve.log 2>&1")
    url = f"http://127.0.0.1:{port}"
    wait_for = f"until (exec 3<>/dev/tcp/127.0.0.1/{port}; printf '{{}}' >&3; grep -q '200 OK' <&3)"
    request = r"GET /ready HTTP/1.0\r\n\r\n"
    host.run(f"{wait_for.format(request)} 2>/dev/null; do sleep 1; done")
    assert_agrees(json.loads(get(host, f"{url}/v1/forecast")[1]), river_model, river_frames)
    assert get(host, f"http://{host.address}:{port}/health")[0] == 0
