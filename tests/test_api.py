import os
import subprocess
import sys

import pandas as pd
import pytest

import hab_ray


def loaded_by(script):
    listing = "import sys\n" + script + "\nprint(*{name.split('.')[0] for name in sys.modules})"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_help_imports_nothing_heavy():
    assert not {"pandas", "numpy", "ray", "pydantic"} & loaded_by("import hab_ray.cli")


def test_the_verbs_load_without_ray():
    assert "ray" not in loaded_by("from hab_ray import serve, train")


def test_every_export_is_documented():
    assert all(getattr(hab_ray, name).__doc__ for name in hab_ray.__all__)


def test_the_verbs_print_nothing_and_leave_their_input_alone(river_model, river_frames, capfd):
    frames, environment = [frame.copy() for frame in river_frames], dict(os.environ)
    table = hab_ray.backtest(river_model, frames, "2024.01.01")
    assert len(hab_ray.score(table)) > len(hab_ray.onsets(table)) == 3
    assert "<html" in hab_ray.report(river_model, table)
    assert "<html" in hab_ray.bulletin(river_model, frames, as_of="2024-06-30")
    assert capfd.readouterr() == ("", "")
    assert all(frame.equals(given) for frame, given in zip(frames, river_frames, strict=True))
    assert dict(os.environ) == environment


@pytest.mark.parametrize(
    "mistake",
    [
        lambda model, data: hab_ray.forecast("absent.hab", data),
        lambda model, data: hab_ray.forecast(model, "absent.csv"),
        lambda model, data: hab_ray.forecast(model, data, as_of="last Monday"),
        lambda model, data: hab_ray.forecast(model, data, as_of=pd.NaT),
        lambda model, data: hab_ray.backtest(model, data, None),
        lambda model, data: hab_ray.backtest(model, data, "2025-01-01"),
        lambda model, data: hab_ray.score(hab_ray.forecast(model, data)),
        lambda model, data: hab_ray.train(data, preset="fast"),
    ],
)
def test_every_refusal_is_of_one_family(mistake, river_model, river):
    with pytest.raises(hab_ray.HabRayError):
        mistake(river_model, river)


@pytest.mark.parametrize(
    ("verb", "name"), [(hab_ray.train, "trials.csv"), (hab_ray.reproduce, "results.csv")]
)
def test_a_run_never_replaces_its_own_input(verb, name, river_frames, tmp_path):
    river_frames[0].to_csv(tmp_path / name, index=False)
    with pytest.raises(hab_ray.StorageError, match="this is an input"):
        verb(tmp_path, tmp_path, overwrite=True)


def test_a_saved_backtest_scores_like_a_fresh_one(river_model, river, tmp_path):
    table = hab_ray.backtest(river_model, river, "2024-01-01")
    table.to_csv(tmp_path / "backtest.csv", index=False)
    saved = pd.read_csv(tmp_path / "backtest.csv")
    for verb in (hab_ray.score, hab_ray.onsets):
        pd.testing.assert_frame_equal(verb(saved), verb(table))


def test_a_bulletin_in_a_flood_still_compares_with_last_week(river_model, river_frames):
    samples, rain = river_frames
    flood = samples[~samples["date"].between("2023-07-17", "2023-07-30")]
    page = hab_ray.bulletin(river_model, [flood, rain], as_of="2023-07-26")
    assert "There is no forecast from last week" not in page
