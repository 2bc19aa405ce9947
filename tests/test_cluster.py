import ipaddress
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from hab_ray.cluster import connect
from hab_ray.config import Settings
from hab_ray.errors import ClusterError
from tests.processes import descendants, still_running, wait_until

# Holds a private Ray with a busy worker until a line arrives, then says what has changed.
HOLDER = """
import json, logging, os, signal, sys, time
import psutil, ray
from hab_ray.cluster import connect
from hab_ray.config import Settings

def state():
    logger = logging.getLogger("ray")
    signals = [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
    return dict(os.environ), signals, logger.level, logger.handlers[:], logging.root.handlers[:]

signal.signal(signal.SIGINT, signal.default_int_handler)
before = state()
try:
    with connect(Settings(max_cpus=1)):
        home = ray.get(ray.remote(lambda: print("noise") or os.environ["HOME"]).remote())
        busy = ray.remote(lambda: time.sleep(600)).remote()
        with connect(Settings()):
            pass
        print(json.dumps({"home": home, **ray.nodes()[0]}), flush=True)
        if sys.stdin.readline().strip() == "fail":
            raise ValueError
except (ValueError, KeyboardInterrupt):
    pass
print(json.dumps({"unchanged": state() == before, "children": len(psutil.Process().children())}))
"""


@contextmanager
def holder(home, *wrapper):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
    process = subprocess.Popen(
        [*wrapper, sys.executable, "-c", HOLDER],
        env=environment | {"HOME": str(home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def ready(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return json.loads(line)


def ray_folder(node):
    return Path(node["RayletSocketName"]).parents[2]


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_two_private_rays_keep_to_loopback_and_leave_nothing_after_success_or_failure(tmp_path):
    with holder(tmp_path) as first, holder(tmp_path) as second:
        nodes = [ready(first), ready(second)]
        assert nodes[0]["NodeID"] != nodes[1]["NodeID"]
        for process, node, ending in zip((first, second), nodes, ("done", "fail"), strict=True):
            started = descendants(process.pid)
            listening = [
                connection.laddr.ip
                for each in [psutil.Process(process.pid), *started]
                for connection in each.net_connections()
                if connection.status == psutil.CONN_LISTEN
            ]
            assert listening
            assert all(map(is_loopback, listening))
            assert (node["Resources"]["CPU"], node["home"]) == (1, str(tmp_path))
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with pytest.raises(urllib.error.HTTPError, match="401"):
                direct.open(f"http://127.0.0.1:{node['MetricsExportPort']}/metrics")

            output, noise = process.communicate(ending + "\n")

            assert json.loads(output) == {"unchanged": True, "children": 0}
            assert noise == ""
            assert not still_running(started)
            assert not ray_folder(node).exists()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process(tmp_path, ending):
    with holder(tmp_path) as process:
        node = ready(process)
        started = descendants(process.pid)
        # As a terminal does, to the whole group.
        os.killpg(process.pid, ending)
        process.wait()
    if ending == signal.SIGKILL:
        wait_until(lambda: not still_running(started), "Ray to follow its driver", 45)
    else:
        assert process.returncode == 128 + ending
        assert process.stderr.read() == ""
        assert not still_running(started)
    assert not ray_folder(node).exists()


def test_ctrl_c_while_ray_starts_leaves_no_process(tmp_path):
    with holder(tmp_path) as process:
        wait_until(lambda: any(p.name() == "raylet" for p in descendants(process.pid)), "a raylet")
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
    assert json.loads(output.splitlines()[-1]) == {"unchanged": True, "children": 0}


def test_a_private_ray_addresses_nothing_but_loopback(tmp_path):
    trace = tmp_path / "trace"
    offline = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "offline"]
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-o", str(trace)]
    if not shutil.which("unshare") or subprocess.run([*offline, *strace, "true"]).returncode:
        pytest.skip("needs strace, ip, and the right to make a network namespace")
    with holder(tmp_path, *offline, *strace) as process:
        ready(process)
        process.communicate("done\n")
    addressed = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addressed
    assert [address for address in addressed if not is_loopback(address)] == []


def test_an_address_with_no_ray_behind_it_is_refused(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for named, cause in [(address, "no Ray answers"), (f"http://{address}", "ray job submit")]:
            monkeypatch.setenv("RAY_ADDRESS", named)
            with pytest.raises(ClusterError, match=cause), connect(Settings()):
                pass


def test_a_block_ended_by_another_thread_leaves_signals_their_usual_effect():
    script = """
import contextlib, signal
from concurrent.futures import ThreadPoolExecutor
from hab_ray.cluster.driver import signals_as_exits

stack = contextlib.ExitStack()
stack.enter_context(signals_as_exits())
ThreadPoolExecutor().submit(stack.close).result()
with contextlib.suppress(SystemExit), signals_as_exits():
    signal.raise_signal(signal.SIGTERM)
print("tidied up", flush=True)
signal.raise_signal(signal.SIGTERM)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.stdout, ended.returncode) == ("tidied up\n", -signal.SIGTERM)
