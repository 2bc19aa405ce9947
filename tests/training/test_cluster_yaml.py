import copy
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.node_provider_availability_tracker import NodeAvailabilitySummary
from ray.autoscaler._private.resource_demand_scheduler import (
    _default_utilization_scorer as utilization,
)
from ray.autoscaler._private.resource_demand_scheduler import get_nodes_for
from ray.autoscaler._private.util import prepare_config, validate_config

from hab_ray.training.placement import resources

ROOT = Path(__file__).parents[2]
WRITTEN = yaml.safe_load((ROOT / "cluster.yaml").read_text())


@pytest.fixture
def config():
    """cluster.yaml with Ray's defaults filled in, as the launcher sees it."""
    return prepare_config(copy.deepcopy(WRITTEN))


def test_it_passes_rays_schema(config):
    validate_config(config)


@pytest.mark.parametrize(
    ("on_gpu", "nodes"), [(False, {"cpu_worker": 1}), (True, {"gpu_worker": 1})]
)
def test_four_waiting_fits_start_one_worker_of_their_kind_from_zero(config, on_gpu, nodes):
    types = config["available_node_types"]
    assert not any(node["min_workers"] for node in types.values())
    demand = {name.upper(): amount for name, amount in resources(on_gpu).items() if amount}

    def score(*arguments):
        return utilization(*arguments, node_availability_summary=NodeAvailabilitySummary({}))

    assert get_nodes_for(types, {"head": 1}, "head", 6, [demand] * 4, score) == (nodes, [])


def test_only_ssh_is_open_and_the_dashboard_is_on_loopback(config):
    assert "security_group" not in config["provider"]
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert config["auth_mode"] == "token"


def test_every_node_has_a_named_image_with_our_ray_and_installs_the_project(config):
    for name, node in config["available_node_types"].items():
        image = node.get("docker", {}).get("worker_image", config["docker"]["image"])
        assert image.startswith(f"rayproject/ray:{version('ray').rpartition('.')[0]}.")
        assert node["node_config"]["ImageId"]
        role = "head_setup_commands" if name == "head" else "worker_setup_commands"
        commands = "\n".join(node.get(role, config[role]))
        assert "pip install -c ~/hab-ray/constraints.txt ~/hab-ray" in commands
        assert ("whl/cpu" in commands) == ("GPU" not in node["resources"])


def test_all_that_the_package_is_built_from_is_copied_to_the_nodes():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {"hab_ray", "pyproject.toml", project.get("readme", "pyproject.toml")}
    copied = {Path(source).name for source in WRITTEN["file_mounts"].values()}
    assert needed | set(project.get("license-files", [])) <= copied
