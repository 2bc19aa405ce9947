from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings as hypothesis_settings

from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.data.simulation import simulate
from hab_ray.ensemble.archive import save_model
from tests.training_in_process import train_in_process

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def river_frames():
    """A simulated river's samples and rain: three stations, five years, to August 2024."""
    return simulate(stations=3, years=5, seed=1)


@pytest.fixture(scope="session")
def river(river_frames):
    return read_record(list(river_frames), Settings())


@pytest.fixture(scope="session")
def river_model(river):
    """A small model of `river`, trained until the end of 2022."""
    return train_in_process(river.until(pd.Timestamp("2022-12-31")))


@pytest.fixture(scope="session")
def river_model_file(river_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.hab"
    save_model(river_model, path)
    return path


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real record is not beside the checkout")
    return folder
