"""What the serving benchmarks share: their inputs, their request bodies, and wrk."""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx
import pandas as pd

SCRIPT = Path(__file__).with_name("serving.lua")
BODIES = 200


@dataclass(frozen=True)
class Load:
    good: int
    # Deliberate 503s, with Retry-After.
    shed: int
    # Any other status, a broken connection or a time-out.
    wrong: int
    seconds: float
    median_ms: float
    p99_ms: float

    @property
    def per_second(self) -> float:
        return self.good / self.seconds

    def __str__(self) -> str:
        return (
            f"{self.per_second:7.1f}/s  median {self.median_ms:7.1f} ms  p99 {self.p99_ms:7.1f} ms"
            f"  ({self.good} answered, {self.shed} shed, {self.wrong} errors)"
        )


def load(url: str, connections: int, seconds: int, bodies: list[str] | None = None) -> Load:
    """GETs, or POSTs of the bodies in turn, among which an empty one is a GET."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(*bodies or [""], sep="\n", file=file, flush=True)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{SCRIPT}"]
        ran = subprocess.run(
            ["wrk", *options, url, "--", file.name], capture_output=True, text=True, check=True
        )
    figures = ran.stdout.splitlines()[-1].split()
    return Load(*map(int, figures[:3]), *map(float, figures[3:]))


def what_ifs(url: str, stations: int) -> list[str]:
    """Next Monday's count at so many stations. No two bodies in a row are alike."""
    forecast = httpx.get(f"{url}/v1/forecast", trust_env=False).json()
    monday = f"{pd.Timestamp(forecast['origin']) + pd.Timedelta(weeks=1):%Y-%m-%d}"
    codes = [station["station"] for station in forecast["stations"]][:stations]
    return [
        json.dumps({"samples": [{"station": c, "date": monday, "cells": 100 * n} for c in codes]})
        for n in range(BODIES)
    ]


def parser_of(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("inputs", nargs="*", metavar="MODEL FILE", help="by default, simulated")
    return parser


def model_and_files(inputs: list[str], folder: str) -> tuple[str, list[str]]:
    """Those given, or else twelve simulated years of eight weirs, and a full-size model of them."""
    if inputs:
        return inputs[0], inputs[1:]
    import hab_ray
    from hab_ray.data.reading import read_record
    from tests.training_in_process import train_in_process

    print("Training on a simulated river.")
    model, *files = (f"{folder}/{name}" for name in ("model.hab", "samples.csv", "daily.csv"))
    for frame, file in zip(hab_ray.simulate(stations=8, years=12, seed=1), files, strict=True):
        frame.to_csv(file, index=False)
    record = read_record(files, hab_ray.Settings(), until=pd.Timestamp("2023-12-31"))
    hab_ray.save_model(train_in_process(record, {}), model)
    return model, files
