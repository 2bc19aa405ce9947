import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from hab_ray.ensemble.archive import load_model
from hab_ray.errors import HabRayError, StorageError
from hab_ray.models import FAMILIES
from hab_ray.training import pipeline

SEARCHED = {name for name, family in FAMILIES.items() if family.searched}


@pytest.fixture
def no_ray(monkeypatch):
    monkeypatch.setattr(pipeline, "connect", lambda _: pytest.fail("Ray was started"))


@pytest.fixture
def finished(undisturbed, tmp_path):
    return shutil.copytree(undisturbed.folder, tmp_path / "run")


def test_train_writes_the_run_folder_and_nothing_else(undisturbed):
    assert [path.name for path in undisturbed.folder.parent.iterdir()] == ["run"]
    assert {path.name for path in undisturbed.folder.iterdir()} == {
        *("model.hab", "scores.csv", "trials.csv", "fits.csv", "report.html", "resume")
    }
    assert "persistence" in undisturbed.output


def test_a_log_gets_plain_progress_lines_and_none_of_rays(undisturbed):
    lines = undisturbed.progress.splitlines()
    for line in lines:
        assert re.fullmatch(r"(search|bootstrap|assemble): \d+/\d+ \w+(, \d+ s)?", line)
    assert any(line.startswith("search: 12/12 trials") for line in lines)


def test_the_families_are_searched_at_the_same_time(undisturbed):
    trials = pd.read_csv(undisturbed.folder / "trials.csv", parse_dates=["start", "end"])
    assert trials.groupby("family").size().to_dict() == dict.fromkeys(SEARCHED, 3)
    assert set(trials["status"]) == {"ok"}
    # Run in turn, the family would change three times. Two workers can blur that to no more than 6.
    in_order = trials.sort_values("start")["family"]
    assert (in_order != in_order.shift()).sum() - 1 > 6


def test_each_searched_family_has_a_final_fit_per_seed(undisturbed):
    fits = pd.read_csv(undisturbed.folder / "fits.csv")
    seeds = fits[fits["stage"] == "final"].groupby("family")["seed"].nunique()
    assert seeds[sorted(SEARCHED)].tolist() == [2] * len(SEARCHED)


def test_the_same_command_on_a_finished_run_returns_its_model(river, finished, no_ray, capfd):
    before = (finished / "model.hab").read_bytes()
    model = pipeline.train(river.record, river.settings.updated(max_cpus=1), str(finished))
    assert model.manifest == load_model(str(finished / "model.hab")).manifest
    assert (finished / "model.hab").read_bytes() == before
    assert capfd.readouterr() == ("", "")


def test_other_data_or_settings_need_overwrite(river, finished, no_ray):
    record = river.record
    corrected = record.samples.copy()
    corrected.loc[corrected["cells"].idxmax(), "cells"] /= 2
    for changed in [
        (replace(record, samples=corrected), river.settings),
        (record, river.settings.updated(seed=1)),
    ]:
        with pytest.raises(StorageError, match="--overwrite"):
            pipeline.train(*changed, str(finished))


def test_a_short_record_or_an_unusable_folder_is_refused_before_ray_starts(river, tmp_path, no_ray):
    short = river.record.until(river.record.samples["date"].min() + pd.Timedelta(weeks=10))
    with pytest.raises(HabRayError):
        pipeline.train(short, river.settings, str(tmp_path / "run"))
    assert not list(tmp_path.iterdir())
    with pytest.raises(StorageError, match="cannot make a run folder"):
        pipeline.train(river.record, river.settings, river.config)
