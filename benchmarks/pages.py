"""Time what the bulletin adds to `forecast`, and the report to training, and weigh both pages.

python benchmarks/pages.py model.hab FILE...
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from hab_ray.ensemble.archive import load_model
from hab_ray.evaluation.scores import held_out_scores
from hab_ray.pages.report import training_report


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    command = [Path(sys.executable).with_name("hab-ray"), "forecast", given.model, *given.files]

    def forecast(*options: str | Path) -> float:
        return seconds(
            lambda: subprocess.run([*command, *options], check=True, capture_output=True)
        )

    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "bulletin.html")
        # In turns, so that a busy moment slows both alike. The fastest of each stands.
        pairs = [(forecast(), forecast("--out", page)) for _ in range(given.repeats)]
        plain, with_page = map(min, zip(*pairs, strict=True))
        print(f"forecast: {plain:.2f} s")
        print(
            f"with the bulletin: {with_page:.2f} s, {with_page - plain:+.2f} s, "
            f"{with_page / plain:.2f} times; {page.stat().st_size / 1e6:.2f} MB"
        )

    model = load_model(given.model)
    # Training has scored the model, and so loaded the libraries, before it writes the report.
    held_out_scores(model)
    spent = seconds(lambda: training_report(model))
    print(f"report: {spent:.2f} s; {len(training_report(model).encode()) / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
