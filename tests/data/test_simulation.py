import numpy as np
import pandas as pd
import pytest

from hab_ray.config import Target
from hab_ray.data.panel import daily_values, weekly_panel
from hab_ray.data.simulation import simulate
from hab_ray.errors import SettingsError
from tests.data.tables import read


def weekly(record):
    return weekly_panel(record, Target()).pivot(index="week", columns="station", values="log_cells")


@pytest.fixture(scope="module")
def river():
    return read(*simulate())


def test_the_seed_alone_decides_the_river():
    pd.testing.assert_frame_equal(simulate(2, 1, seed=3)[0], simulate(2, 1, seed=3)[0])
    assert not simulate(2, 1, seed=3)[1].equals(simulate(2, 1, seed=4)[1])


def test_it_has_zeros_gaps_realistic_noise_and_ends_in_a_bloom(river):
    weeks = weekly(river)
    assert river.simulated
    assert river.set_aside.empty
    assert 0.25 < (river.samples["cells"] == 0).mean() < 0.4
    assert 0.02 < weeks.isna().mean(axis=None) < 0.1
    assert 0.8 < np.sqrt((weeks.diff() ** 2).mean(axis=None)) < 1
    assert weeks.iloc[-1].median() > 3


def test_rain_flushes_and_blooms_travel_downstream(river):
    weeks = weekly(river)
    rain = daily_values(river, river.stations[0])["rain_mm"].rolling(7).sum().shift()
    assert weeks.diff().mean(axis=1)[rain.reindex(weeks.index) > 80].mean() < -0.4
    lead = weeks.shift(1, axis=1) - weeks
    lag = weeks.shift(-1, axis=1) - weeks
    change = weeks.diff().shift(-1)
    assert change.corrwith(lead).mean() > change.corrwith(lag).mean() + 0.03


@pytest.mark.parametrize(("southern", "peak"), [(False, {7, 8, 9, 10}), (True, {1, 2, 3, 4})])
def test_blooms_peak_in_late_summer(southern, peak):
    weeks = weekly(read(*simulate(2, 6, southern=southern))).mean(axis=1)
    assert weeks.groupby(weeks.index.month).mean().idxmax() in peak


def test_many_stations_make_several_rivers_each_with_its_own_rain():
    record = read(*simulate(10, 1, end="2020-03-04"))
    assert [station.order for station in record.stations] == [*range(1, 9), 1, 2]
    first, last = (daily_values(record, record.stations[at]) for at in (0, -1))
    assert not first.equals(last)
    assert record.set_aside.empty
    assert first.index[-1] == pd.Timestamp("2020-03-04")


@pytest.mark.parametrize(
    "options",
    [{"stations": 0}, {"years": 500}, {"stations": 10**6}, {"end": "soon"}, {"end": "2190"}],
)
def test_impossible_rivers_are_refused(options):
    with pytest.raises(SettingsError):
        simulate(**options)
