import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hab_ray.models import BOOSTERS
from tests.ensemble.damages import DAMAGES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and memory limits")


@pytest.fixture(scope="module")
def outcomes(river_model_file, river_frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    data = [folder / "samples.csv", folder / "rain.csv"]
    for frame, path in zip(river_frames, data, strict=True):
        frame.to_csv(path, index=False)
    script = [sys.executable, "-m", "tests.ensemble.opening_damaged"]
    arguments = [river_model_file, folder / "outcomes.json", *data]
    subprocess.run(script + arguments, cwd=Path(__file__).parents[2], check=True)
    return json.loads((folder / "outcomes.json").read_text())


def test_an_undamaged_model_is_used_within_the_same_limits(outcomes):
    assert outcomes["undamaged"] == "used"


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_model_is_refused_before_it_does_harm(outcomes, damage):
    assert re.match("refused: .* is (damaged|not a hab-ray model): .", outcomes[damage])
    # Running into the limit on memory would be reported as a refusal too.
    assert not re.search("alloc|: $", outcomes[damage])


@pytest.mark.parametrize("family", BOOSTERS)
def test_no_changed_number_in_a_booster_ends_the_process(outcomes, family):
    assert re.fullmatch(r"[1-9]\d* used, [1-9]\d* refused", outcomes[family])
