"""How the time and memory of `hab-ray train` grow with the number of simulated stations.

python benchmarks/scaling.py [STATIONS...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from watching import HAB_RAY, watch

from hab_ray.data.simulation import simulate

YEARS = 6
BUDGET = "[budget]\ntrials = 2\nfolds = 2\nseeds = 1\neffort = 0.1\n"

print("stations    rows  seconds  CPU seconds  in trials and fits  peak GB   against the first row")
first = None
for stations in map(int, sys.argv[1:] or (8, 24, 80)):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        samples, rain = simulate(stations, YEARS)
        samples.to_csv(folder / "samples.csv", index=False)
        rain.to_csv(folder / "rain.csv", index=False)
        (folder / "small.toml").write_text(BUDGET)
        arguments = ["train", "samples.csv", "rain.csv", "--config", "small.toml", "--out", "run"]
        silent = subprocess.DEVNULL
        used = watch([*HAB_RAY, *arguments], cwd=folder, stdout=silent, stderr=silent)
        tables = (pd.read_csv(folder / "run" / table) for table in ("trials.csv", "fits.csv"))
        work = sum(table["seconds"].sum() for table in tables)
    now = (len(samples), used.seconds, used.cpu_seconds, work, used.peak_gb)
    first = first or now
    ratios = "  ".join(f"{value / base:.1f}x" for value, base in zip(now, first, strict=True))
    print(
        f"{stations:8} {now[0]:7} {now[1]:8.1f} {now[2]:12.1f} {work:19.1f} {now[4]:8.2f}", ratios
    )
