"""XGBoost's JSON, as far as hab-ray uses it: one output, squared error and numeric splits."""

from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, FailFast, TypeAdapter
from pydantic_core import from_json, to_json

from hab_ray.models.checks import require
from hab_ray.models.checks.trees import check_trees

# The version whose layout is written here. Later ones still read it.
VERSION = [3, 2, 0]
NO_CHILD = -1
NO_PARENT = 2**31 - 1

Whole = Annotated[list[int], FailFast()]
Real = Annotated[list[float], FailFast()]


class Tree(BaseModel):
    """Each list has a value per node."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    left_children: Whole
    right_children: Whole
    parents: Whole
    split_indices: Whole
    default_left: Whole
    split_conditions: Real
    base_weights: Real
    loss_changes: Real
    sum_hessian: Real


TREES: TypeAdapter[list[Tree]] = TypeAdapter(Annotated[list[Tree], FailFast()])


def checked_json(native: bytes, columns: int) -> bytes:
    stored = from_json(native)["learner"]
    trees = TREES.validate_python(stored["gradient_booster"]["model"]["trees"])
    _check(trees, columns)
    base_score = float(stored["learner_model_param"]["base_score"].strip("[]"))
    learner = _learner(trees, columns)
    require(_includes(stored, learner), "its counts or its kind are not those of its trees")
    learner["learner_model_param"]["base_score"] = f"[{base_score:.9E}]"
    return to_json({"learner": learner, "version": VERSION})


def _check(trees: list[Tree], columns: int) -> None:
    lengths = [set(map(len, vars(tree).values())) for tree in trees]
    require(all(len(found) == 1 for found in lengths), "a tree's lists differ in length")
    left, right, parents, used, default_left = (
        np.fromiter(chain.from_iterable(getattr(tree, name) for tree in trees), np.int64)
        for name in ("left_children", "right_children", "parents", "split_indices", "default_left")
    )
    sizes, is_split = np.array([len(tree.parents) for tree in trees]), left != NO_CHILD
    # The predictor takes the right child to follow the left one.
    require((right == left + is_split).all(), "a split's children are not side by side")
    require(np.isin(default_left, (0, 1)).all(), "a split has no way for missing values")
    children = np.column_stack([left, right])[is_split]
    found = check_trees(sizes, np.flatnonzero(is_split), children, used, columns)
    found[sizes.cumsum() - sizes] = NO_PARENT
    require((parents == found).all(), "a node names another parent than its own")


def _learner(trees: list[Tree], columns: int) -> dict[str, Any]:
    model = {
        "cats": {"enc": [], "feature_segments": [], "sorted_idx": []},
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": list(range(len(trees) + 1)),
        "tree_info": [0] * len(trees),
        "trees": [_tree(tree, number, columns) for number, tree in enumerate(trees)],
    }
    return {
        "attributes": {},
        "feature_names": [],
        "feature_types": [],
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {"num_class": "0", "num_feature": str(columns), "num_target": "1"},
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }


def _tree(tree: Tree, number: int, columns: int) -> dict[str, Any]:
    return vars(tree) | {
        "id": number,
        "categories": [],
        "categories_nodes": [],
        "categories_segments": [],
        "categories_sizes": [],
        "split_type": [0] * len(tree.parents),
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(columns),
            "num_nodes": str(len(tree.parents)),
            "size_leaf_vector": "1",
        },
    }


def _includes(stored: Any, expected: Any) -> bool:
    """Equal, but for further keys, such as a later XGBoost may write."""
    if stored == expected:
        return True
    if isinstance(stored, dict) and isinstance(expected, dict):
        return all(_includes(stored.get(key), value) for key, value in expected.items())
    both_lists = isinstance(stored, list) and isinstance(expected, list)
    return both_lists and len(stored) == len(expected) and all(map(_includes, stored, expected))
