import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.data.simulation import simulate

SMALL_BUDGET = "[budget]\ntrials = 3\nfolds = 2\nseeds = 2\neffort = 0.1\n"
HAB_RAY = [sys.executable, "-c", "from hab_ray.cli import main; main()"]


@dataclass(frozen=True)
class River:
    files: list[str]
    config: str

    @property
    def arguments(self):
        return [*self.files, "--config", self.config]

    @property
    def settings(self):
        return Settings().updated(self.config)

    @property
    def record(self):
        return read_record(self.files, self.settings)


@dataclass(frozen=True)
class Run:
    folder: Path
    output: str
    progress: str


@pytest.fixture(scope="session")
def river(tmp_path_factory):
    """A small simulated river, and settings that train on it in seconds."""
    folder = tmp_path_factory.mktemp("river")
    files = [str(folder / name) for name in ("samples.csv", "rain.csv")]
    for table, file in zip(simulate(stations=3, years=7), files, strict=True):
        table.to_csv(file, index=False)
    (folder / "small.toml").write_text(SMALL_BUDGET)
    return River(files, str(folder / "small.toml"))


@pytest.fixture(scope="session")
def undisturbed(river, tmp_path_factory):
    """`hab-ray train` on one node, with nothing going wrong."""
    folder = tmp_path_factory.mktemp("undisturbed")
    done = subprocess.run(
        [*HAB_RAY, "train", *river.arguments, "--out", "run"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return Run(folder / "run", done.stdout, done.stderr)
