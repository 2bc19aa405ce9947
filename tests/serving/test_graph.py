"""The graph's parts, without Ray."""

import asyncio
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ray.serve.schema import ServeDeploySchema

from hab_ray.ensemble.archive import save_model
from hab_ray.errors import ModelError
from hab_ray.forecasting.forecast import prepare_replay
from hab_ray.models import FAMILIES
from hab_ray.serving import graph
from hab_ray.serving.batching import combine_together
from hab_ray.serving.ensemble import ModelRef, Shelf
from tests.serving.in_process import LocalLine

CONFIG = Path(__file__).parents[2] / "serve_config.yaml"


@pytest.fixture(scope="module")
def rows(river_model, river):
    """Rows with the usual columns, and rows with the same ones in another order."""
    start = pd.Timestamp("2024-06-01")
    usual = prepare_replay(river_model.manifest, river, river_model.settings(), start).inputs[0]
    return usual, replace(usual, columns=usual.columns[::-1], table=usual.table[:, ::-1])


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 1), st.lists(st.integers(0, 20), min_size=1)), max_size=5))
def test_a_question_gets_the_same_answer_in_any_batch(river_model, rows, choices):
    line = LocalLine(river_model)
    questions = [{0: rows[kind].take(np.array(chosen))} for kind, chosen in choices]

    async def combine(batch):
        assert len(batch) == len({kind for kind, _ in choices})
        return [(await line.combine({group: inputs}))[group] for group, inputs in batch]

    together = asyncio.run(combine_together(questions, combine))
    for question, answer in zip(questions, together, strict=True):
        alone = asyncio.run(line.combine(question))[0]
        np.testing.assert_allclose(answer[0].paths, alone.paths, atol=1e-9)
        np.testing.assert_allclose(answer[0].means["final"], alone.means["final"], atol=1e-9)


def test_a_replica_holds_its_own_members_of_the_last_two_models(river_model):
    fetched = []

    class Stored(str):
        def __await__(self):
            fetched.append(self)
            return asyncio.sleep(0, river_model).__await__()

    shelf = Shelf("catboost")
    for digest in "abacab":
        model = asyncio.run(shelf.take(ModelRef(digest, Stored(digest))))
    assert "".join(fetched) == "abcb"
    assert {name.split("/")[2] for name in model.files} == {"catboost"}


def test_the_config_file_spells_out_what_the_command_starts():
    config = yaml.safe_load(CONFIG.read_text())
    assert ServeDeploySchema.model_validate(config).http_options.host == "127.0.0.1"
    [application] = config["applications"]
    graph.Arguments.model_validate(application["args"])
    assert {options.pop("name"): options for options in application["deployments"]} == {
        name: graph.options(graph.MOST_REPLICAS, name == "ingress")
        for name in (*FAMILIES, "combiner", "ingress")
    }


def test_the_builder_refuses_a_model_with_a_damaged_member(river_model, river_frames, tmp_path):
    files = {k: v[:50] if "/xgboost/" in k else v for k, v in river_model.files.items()}
    save_model(replace(river_model, files=files, _members={}), tmp_path / "model.hab")
    river_frames[0].to_csv(tmp_path / "samples.csv", index=False)
    with pytest.raises(ModelError, match="damaged"):
        graph.build(graph.Arguments(model=str(tmp_path / "model.hab"), data=str(tmp_path)))
