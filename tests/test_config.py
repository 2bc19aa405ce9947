import pytest

from hab_ray.config import Settings
from hab_ray.errors import SettingsError


def test_a_file_saved_by_notepad_changes_only_what_it_names(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('pooling = "station"\r\n[target]\r\nthresholds = "recreation"', "utf-8-sig")
    settings = Settings().updated({"target": {"bloom_months": [7]}}).updated(file, seed=5)
    assert (settings.pooling, settings.seed, settings.target.bloom_months) == ("station", 5, (7,))
    assert settings.target.thresholds == {"caution": 20_000, "warning": 100_000}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"poolling": "station"}, "poolling: unknown setting"),
        ({"budget": {"trials": 0}}, "budget.trials"),
        ({"target": {"thresholds": "swimming"}}, "drinking or recreation"),
        ({"target": {"column": "chlorophyll"}}, "needs its unit and thresholds"),
        ({"target": {"unit": "thousand cells/mL"}}, "cannot be converted"),
        ({"target": {"column": "chl", "unit": "ug/L", "thresholds": "drinking"}}, "cannot be"),
        ({"target": {"unit": "NTU"}}, "cannot be converted"),
        ("absent.toml", "absent.toml: cannot read"),
    ],
)
def test_a_bad_setting_is_refused_by_name(config, message):
    with pytest.raises(SettingsError, match=message):
        Settings().updated(config)


def test_a_later_file_keeps_the_rest_of_a_station_and_replaces_the_thresholds():
    first = {"stations": {"L1": {"river": "Mere", "order": 2}}, "target": {"thresholds": {"a": 1}}}
    later = {"stations": {"L1": {"name": "North"}}, "target": {"thresholds": {"b": 2}}}
    settings = Settings().updated(first).updated(later)
    assert (settings.stations["L1"].name, settings.stations["L1"].order) == ("North", 2)
    assert settings.target.thresholds == {"b": 2}


@pytest.mark.parametrize(
    ("target", "first", "offset"),
    [
        ({"unit": "cells/L"}, 1_000_000, 1000),
        ({"unit": "cells/µL", "thresholds": "recreation"}, 20, 0.001),
        ({"unit": "cells/L", "thresholds": {"own": 5}, "log_offset": 2}, 5, 2),
        ({"unit": "세포/mL"}, 1000, 1),
        ({"unit": "cells"}, 1000, 1),
    ],
)
def test_only_what_is_built_in_is_converted_to_the_targets_unit(target, first, offset):
    settings = Settings().updated({"target": target})
    assert (settings.target.first_threshold, settings.target.log_offset) == (first, offset)
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize("named", [{}, {"thresholds": "recreation"}, {"thresholds": {"own": 5}}])
@pytest.mark.parametrize("first", [{}, {"unit": "cells/mL"}, {"unit": "cells/µL"}])
def test_a_unit_given_later_has_the_same_effect_as_one_given_at_once(named, first):
    later = Settings().updated({"target": named | first}).updated({"target": {"unit": "cells/L"}})
    assert later.target == Settings().updated({"target": named | {"unit": "cells/L"}}).target
