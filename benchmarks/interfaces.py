"""Each verb through each interface that offers it, with peak memory, at three sizes.

    python -m benchmarks.interfaces [--stations 1 8 80] [--slow-at 8] [--only job ...]

The rivers are simulated. The command trains once a size, on a tiny budget. Training as a job, and
training and serving from Python, repeat that work and are timed only at the sizes of --slow-at.
The floor is the time to import pandas, the three boosters and torch.

Memory is the peak resident size of a single process, or else the peak proportional size of all
that take part: for a job, its head too. This needs Linux, and jobs need the right to make
namespaces, since their head gets a network of its own.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import timeit
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import pandas as pd
import psutil

import hab_ray
from tests.training.on_ray.hosts import Host, can_make_hosts

HAB_RAY = Path(sys.executable).with_name("hab-ray")
FLOOR = [sys.executable, "-c", "import pandas, xgboost, lightgbm, catboost, torch"]
SUBMIT = "ray job submit --address http://127.0.0.1:8265 --runtime-env jobs/runtime_env.yaml --"
# Full-sized members, so that forecasts cost what a default model's do, after hardly any search.
TINY = "[budget]\ntrials = 1\nfolds = 1\n"
YEARS, UNTIL, START = 12, "2021-08-15", "2021-08-16"
WHAT_IF = {"samples": [{"station": "SIM-A1", "date": "2024-08-12", "cells": 5000}]}
CHECKED = {"check": True, "capture_output": True}
ROOT = Path(__file__).parents[1]

# A child's peak memory starts from its parent's, so a small parent starts it.
MEASURE = """
import os, subprocess, sys, time
start, quiet = time.perf_counter(), subprocess.DEVNULL
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=quiet, stderr=quiet).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class River:
    stations: int
    folder: Path
    slow: bool

    @property
    def data(self):
        return self.folder / "data"

    @property
    def model(self):
        return self.folder / "run" / "model.hab"

    @property
    def config(self):
        return self.folder.parent / "tiny.toml"

    def training(self, out):
        return [self.data, "--until", UNTIL, "--config", self.config, "--out", self.folder / out]

    def frames(self):
        return [pd.read_csv(file) for file in self.data.iterdir()]


def best_time(work, repeats):
    return min(timeit.repeat(work, "gc.enable()", repeat=repeats, number=1))


def one_process(command, repeats=1, status=0):
    runs = []
    for _ in range(repeats):
        said = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, command)])
        seconds, gigabytes, ended = map(float, said.split())
        if ended != status:
            raise RuntimeError(f"{command} ended with {ended:g}")
        runs.append((seconds, gigabytes))
    return min(runs)


def this_process(work, repeats=1):
    # This resets the kernel's mark of the peak.
    Path("/proc/self/clear_refs").write_text("5")
    seconds = best_time(work, repeats)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return seconds, int(peak) * 1024 / 1e9


def many_processes(work, repeats=1, with_this_one=False):
    """Memory is read each second, and at the end, of all the processes below this one."""
    this, sizes, done = psutil.Process(), [], threading.Event()

    def read():
        size = 0
        for process in [this] * with_this_one + this.children(recursive=True):
            with suppress(psutil.Error):
                size += process.memory_full_info().pss
        sizes.append(size)

    def watch():
        while not done.wait(1):
            read()

    threading.Thread(target=watch, daemon=True).start()
    try:
        seconds = best_time(work, repeats)
    finally:
        done.set()
    read()
    return seconds, max(sizes) / 1e9


def make(rivers, seed):
    """The data and the model that every interface goes on to use."""
    for river in rivers:
        size = ["--stations", river.stations, "--years", YEARS, "--seed", seed]
        yield river, "simulate", one_process([HAB_RAY, "simulate", *size, "--out", river.data])
        train = partial(subprocess.run, [HAB_RAY, "train", *river.training("run")], **CHECKED)
        yield river, "train", many_processes(train)


def command(rivers):
    for river in rivers:
        forecast = [HAB_RAY, "forecast", river.model, river.data]
        backtest = [HAB_RAY, "backtest", river.model, river.data, "--from", START]
        yield river, "check", one_process([HAB_RAY, "check", river.data])
        yield river, "forecast", one_process(forecast, 2)
        yield river, "bulletin", one_process([*forecast, "--out", river.folder / "b.html"])
        yield river, "backtest", one_process([*backtest, "--out", river.folder / "b.csv"])


def job(rivers):
    if not can_make_hosts():
        print("Jobs are not timed: they need the right to make namespaces.")
        return
    head = Host(1)

    def submit(script, *arguments):
        line = f"{SUBMIT} python jobs/{script} {shlex.join(map(str, arguments))}"
        return many_processes(partial(head.run, f"cd {shlex.quote(str(ROOT))} && {line}"))

    try:
        options = f"--node-ip-address {head.address} --num-cpus {len(os.sched_getaffinity(0))}"
        head.run(f"ray start --head {options} >/mnt/head.log 2>&1")
        for river in rivers:
            yield river, "forecast", submit("forecast.py", river.model, river.data)
        # Last, since its idle workers would count towards a forecast's memory.
        for river in rivers:
            if river.slow:
                yield river, "train", submit("train.py", *river.training("job"))
    finally:
        head.vanish()


def http(rivers):
    for river in rivers:
        serve = [HAB_RAY, "serve", river.model, river.data, "--port", "0"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield from ((river, *timed) for timed in requests(server))
            finally:
                server.terminate()


def requests(server):
    said = []
    yield "`serve`, to start", many_processes(lambda: said.append(server.stdout.readline()))
    url = re.search(r"http://[^/]+", said[0])[0]
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:

        def ask(method, path, **options):
            return lambda: client.request(method, path, **options).raise_for_status()

        yield "forecast", many_processes(ask("GET", "/v1/forecast"), 10)
        yield "what if", many_processes(ask("POST", "/v1/forecast", json=WHAT_IF), 5)
        yield "bulletin, first", many_processes(ask("GET", "/"))
        yield "bulletin, again", many_processes(ask("GET", "/"), 2)


def python(rivers):
    """On frames, with the model loaded, and its libraries too."""
    for river in rivers:
        frames, model = river.frames(), hab_ray.load_model(river.model)
        hab_ray.bulletin(model, frames)
        yield river, "simulate", this_process(partial(hab_ray.simulate, river.stations, YEARS))
        yield river, "check", this_process(partial(hab_ray.check, frames), 2)
        yield river, "forecast", this_process(partial(hab_ray.forecast, model, frames), 2)
        yield river, "bulletin", this_process(partial(hab_ray.bulletin, model, frames))
        yield river, "backtest", this_process(partial(hab_ray.backtest, model, frames, START))
    # Last, since Ray would count towards the other verbs' memory.
    for river in rivers:
        if river.slow:
            train = partial(hab_ray.train, river.frames(), until=UNTIL, config=river.config)
            yield river, "train", many_processes(train, with_this_one=True)
            yield river, "serve", serving(river)


def serving(river):
    with ExitStack() as stack:
        serve = partial(hab_ray.serve, river.model, river.frames(), port=0)
        return many_processes(lambda: stack.enter_context(serve()), with_this_one=True)


# Python is last: the libraries that it loads would share their pages with any later process.
INTERFACES = {interface.__name__: interface for interface in (command, job, http, python)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, nargs="+", default=[1, 8, 80])
    parser.add_argument("--slow-at", type=int, nargs="*", default=[8], metavar="STATIONS")
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--seed", type=int, default=2027)
    asked = parser.parse_args()
    floor, floor_memory = one_process(FLOOR, 3)

    def show(name, seconds, gigabytes):
        figures = f"{seconds:8.3f} s {seconds / floor:7.3f} floors {gigabytes:6.2f} GB"
        print(f"{name:40} {figures}", flush=True)

    def show_all(interface, results):
        for river, verb, result in results:
            show(f"{river.stations:2} stations, {interface} {verb}", *result)

    show("floor", floor, floor_memory)
    show("command --help", *one_process([HAB_RAY, "--help"], 3))
    show("command, a usage error", *one_process([HAB_RAY, "--wrong"], 3, status=2))
    with tempfile.TemporaryDirectory() as folder:
        rivers = [River(n, Path(folder, str(n)), n in asked.slow_at) for n in asked.stations]
        rivers[0].config.write_text(TINY)
        show_all("command", make(rivers, asked.seed))
        for name, interface in INTERFACES.items():
            if name in asked.only:
                show_all(name, interface(rivers))


if __name__ == "__main__":
    main()
