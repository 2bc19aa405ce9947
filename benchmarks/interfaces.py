"""Every verb through every interface that offers it, with peak memory, at three sizes.

    python benchmarks/interfaces.py [--stations 1 8 80] [--seed S]

The rivers are simulated, and training has a tiny budget. The floor is the time to import pandas,
the three boosters and torch. Jobs need a cluster: set RAY_API_SERVER_ADDRESS to that of a head on
this machine, and they are timed too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pandas as pd
import psutil
from watching import HAB_RAY, watch

import hab_ray
from hab_ray.data.simulation import save_simulation

FLOOR = [sys.executable, "-c", "import pandas, xgboost, lightgbm, catboost, torch"]
# Full-sized members, so that forecasts cost what a default model's do, after hardly any search.
TINY = "[budget]\ntrials = 1\nfolds = 1\n"
UNTIL, START = "2021-08-15", "2021-08-16"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ROOT = Path(__file__).parents[1]


# A child's peak memory starts from its parent's, so a small parent starts it.
MEASURE = """
import os, subprocess, sys, time
start, quiet = time.perf_counter(), subprocess.DEVNULL
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=quiet, stderr=quiet).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1e6, status)
"""


def process(command, repeats=2):
    """The best time of a single process, and its peak resident memory."""
    runs = []
    for _ in range(repeats):
        said = subprocess.check_output([sys.executable, "-c", MEASURE, *command])
        seconds, memory, status = map(float, said.split())
        if status and "--wrong" not in command:
            raise RuntimeError(f"{command} failed")
        runs.append((seconds, memory))
    return min(runs)


def tree(command):
    used = watch(command, cwd=ROOT, **QUIET)
    return used.seconds, used.peak_gb


def call(function, repeats=2):
    """The best time of a call, and the memory of this process and its children after it."""
    times, memory = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    for each in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.Error):
            memory += each.memory_full_info().pss
    return min(times), memory / 1e9


def commands(files, model, folder):
    (folder / "tiny.toml").write_text(TINY)
    train = ["--until", UNTIL, "--config", folder / "tiny.toml", "--out", model.parent]
    yield "train", tree([*HAB_RAY, "train", *files, *train])
    yield "check", process([*HAB_RAY, "check", *files], 1)
    yield "forecast", process([*HAB_RAY, "forecast", model, *files])
    yield "bulletin", process([*HAB_RAY, "forecast", model, *files, "--out", folder / "b.html"], 1)
    replay = ["--from", START, "--out", folder / "backtest.csv"]
    yield "backtest", process([*HAB_RAY, "backtest", model, *files, *replay], 1)


def python(files, model, folder):
    frames, loaded = [pd.read_csv(file) for file in files], hab_ray.load_model(model)
    yield "check", call(lambda: hab_ray.check(frames))
    yield "forecast", call(lambda: hab_ray.forecast(loaded, frames))
    yield "bulletin", call(lambda: hab_ray.bulletin(loaded, frames), 1)
    yield "backtest", call(lambda: hab_ray.backtest(loaded, frames, START), 1)


def job(files, model, folder):
    if "RAY_API_SERVER_ADDRESS" in os.environ:
        submit = [Path(sys.executable).with_name("ray"), "job", "submit"]
        submit += ["--runtime-env", "jobs/runtime_env.yaml", "--", sys.executable]
        yield "forecast", (tree([*submit, "jobs/forecast.py", model, *files])[0], None)


def http(files, model, folder):
    station = hab_ray.check(files).record.stations[0].code
    body = {"samples": [{"station": station, "date": "2024-08-12", "cells": 5000}]}
    start = time.perf_counter()
    with hab_ray.serve(model, files, port=0) as server, httpx.Client(timeout=120) as client:
        yield "serve", (time.perf_counter() - start, None)

        def ask(method, path, **options):
            return lambda: client.request(method, server.url + path, **options).raise_for_status()

        yield "forecast", call(ask("GET", "/v1/forecast"), 10)
        yield "what if", call(ask("POST", "/v1/forecast", json=body), 5)
        yield "bulletin", call(ask("GET", "/"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, nargs="+", default=[1, 8, 80])
    parser.add_argument("--seed", type=int, default=2027)
    asked = parser.parse_args()
    floor = process(FLOOR, 3)[0]

    def show(name, seconds, memory):
        gigabytes = "" if memory is None else f"{memory:6.2f} GB"
        print(f"{name:36} {seconds:8.3f} s {seconds / floor:7.3f} floors {gigabytes}", flush=True)

    show("floor", floor, None)
    for option in ("--help", "--wrong"):
        show(f"command {option}", *process([*HAB_RAY, option], 3))
    for stations in asked.stations:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = save_simulation(hab_ray.simulate(stations, 12, asked.seed), folder)
            for interface in (commands, python, job, http):
                for verb, result in interface(files, folder / "run" / "model.hab", folder):
                    show(f"{stations:2} stations, {interface.__name__} {verb}", *result)
