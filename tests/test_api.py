import os
import subprocess
import sys

import pytest

import hab_ray


def loaded_by(script):
    listing = "import sys\n" + script + "\nprint(*{name.split('.')[0] for name in sys.modules})"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_help_imports_nothing_heavy():
    assert not {"pandas", "numpy", "ray", "pydantic"} & loaded_by("import hab_ray.cli")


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
        lambda model, data: hab_ray.backtest(model, data, "2025-01-01"),
        lambda model, data: hab_ray.train(data, preset="fast"),
    ],
)
def test_every_refusal_is_of_one_family(mistake, river_model, river):
    with pytest.raises(hab_ray.HabRayError):
        mistake(river_model, river)
