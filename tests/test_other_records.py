"""Records unlike the weirs': sparse, lonely, constant, or of another quantity."""

import numpy as np
import pandas as pd
import pytest

import hab_ray
from hab_ray.cli.tables import print_held_out
from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.ensemble.columns import QUANTILE_COLUMNS
from hab_ray.pages.report import training_report
from hab_ray.training.plan import make_plan
from hab_ray.training.tasks import trial_loss
from tests.training_in_process import TINY, train_in_process

UNTIL = pd.Timestamp("2020-12-31")
BIOVOLUME = {
    "column": "biovolume",
    "unit": "mm3/L",
    "log_offset": 0.001,
    "thresholds": {"amber": 0.4, "red": 4},
    "bloom_months": [12, 1, 2, 3],
}


def lake(**options):
    samples = hab_ray.simulate(stations=1, years=13, seed=4, **options)[0]
    return samples[["date", "cells", "simulated"]].dropna().reset_index(drop=True)


def trained(data, config=TINY):
    settings = Settings().updated(config)
    record = read_record(data, settings, until=UNTIL)
    for group in make_plan(record, settings).groups.values():
        assert np.isfinite([trial_loss(group, f, {}) for f in ("xgboost", "cnn_lstm")]).all()
    model = train_in_process(record, config)
    print_held_out(model)
    assert "<html" in training_report(model)
    return model, hab_ray.backtest(model, data, "2021-01-01")


def gain(table):
    final = hab_ray.score(table).query("forecast == 'final' and horizon == 'all'")
    return final["gain_persistence"].min()


def week_number(samples):
    return (samples["date"] - pd.Timestamp("2001-01-01")).dt.days // 7


@pytest.mark.parametrize(
    ("kept", "verified"),
    [
        (lambda s: s, {1, 2, 3, 4}),
        (lambda s: s[week_number(s) % 2 == 0], {2, 4}),
        (lambda s: s[week_number(s) % 4 == 0], {4}),
        (lambda s: s.sample(frac=0.5, random_state=0), {1, 2, 3, 4}),
        (lambda s: s[s["date"].dt.month.between(5, 10)], {1, 2, 3, 4}),
    ],
    ids=["weekly", "fortnightly", "monthly", "irregular", "summer"],
)
def test_a_lone_lake_beats_persistence_on_the_horizons_that_it_can_verify(kept, verified):
    _, table = trained(kept(lake()))
    assert set(table["horizon"][table["verified"]]) == verified
    assert gain(table) > 0.05


def test_samples_more_than_four_weeks_apart_train_with_nothing_verified():
    samples = lake()
    model, table = trained(samples[week_number(samples) % 6 == 0])
    assert not table["verified"].any()
    assert table.groupby(table["week"].dt.month)["mean"].mean().idxmax() in (6, 7, 8, 9, 10)
    assert "unverified" in " ".join(hab_ray.forecast(model, samples).attrs["notices"])


def test_the_shortest_record_that_is_accepted_trains():
    samples = lake()
    _, table = trained(samples[samples["date"] >= "2019-12-01"])
    assert table["mean"].between(0, 7).all()


def test_a_river_that_never_blooms_trains_and_is_not_assessable(capsys):
    _, table = trained(lake().assign(cells=0))
    assert "not assessable" in capsys.readouterr().out
    assert table[["q95", "p_1000"]].max(axis=None) == 0


def test_a_southern_lake_in_biovolume():
    samples = lake(southern=True)
    samples = samples.assign(biovolume=samples.pop("cells") * 1e-4)
    _, table = trained(samples, TINY | {"target": BIOVOLUME})
    assert gain(table) > 0.05
    by_month = table.groupby(table["week"].dt.month)
    assert by_month["p_0.4"].mean().idxmax() in BIOVOLUME["bloom_months"]
    assert 0.05 < by_month["cells"].median().max() < 50
    assert set(table["alert_level"]) <= {"none", "amber", "red"}


def test_stations_apart_leave_out_the_one_with_too_little(river_frames):
    samples = river_frames[0]
    first, second, young = samples["station"].unique()
    samples = samples[(samples["station"] != young) | (samples["date"] > "2020-10-01")]
    model, table = trained(samples, TINY | {"pooling": "station"})
    assert [group.stations for group in model.manifest.groups] == [(first,), (second,)]
    assert list(model.manifest.skipped) == [young]
    assert set(table["station"]) == {first, second}
    assert "No forecast for" in " ".join(hab_ray.forecast(model, samples).attrs["notices"])


@pytest.mark.parametrize(
    "target",
    [{}, {"column": "chlorophyll", "unit": "mg/m3", "thresholds": {"high": 15, "very high": 25}}],
)
def test_lake_daecheong_beats_persistence_from_its_folder_of_exports(real_data, target):
    model, table = trained(real_data / "exports", TINY | {"target": target})
    assert {"rain_mm", "inflow", "outflow"} <= set(model.manifest.groups[0].variables)
    assert table["station"].nunique() == 3
    assert gain(table) > 0


@pytest.mark.parametrize("scale", [0, 0.002], ids=["all zeros", "few cells"])
def test_a_quiet_rivers_first_bloom_is_carried_on_and_told(scale):
    samples = lake()
    quiet = samples["date"] <= UNTIL
    samples.loc[quiet, "cells"] = samples["cells"] * scale // 30 * 30
    model, table = trained(samples)
    high = table.query("last_count > 10_000 and count_age_weeks == 0 and horizon == 1")
    high = high.dropna(subset="observed")
    assert len(high) > 10
    assert high["observed"].between(high["q10"], high["q90"]).mean() > 0.7
    assert high["p_1000"].mean() > 0.7
    assert (np.diff(table[QUANTILE_COLUMNS]) >= 0).all()

    peak, winter = (
        hab_ray.forecast(model, samples, as_of=day, drivers=True)
        for day in (high["last_sample"][high["last_count"].idxmax()], "2021-01-03")
    )
    assert peak["drivers"].str.contains("beyond those trained on").all()
    assert ["trained on. " in " ".join(t.attrs["notices"]) for t in (peak, winter)] == [True, False]
