"""Ways to damage a model's files, by name. Each changes the mapping that it is given."""

import base64
import json
import re
from functools import reduce
from operator import getitem

import numpy as np
from flatbuffers.table import Table
from safetensors.numpy import load, save

from hab_ray.models.checks import catboost_cbm as cbm
from hab_ray.models.network import Network, Shape

XGBOOST = "members/0/xgboost/0/h1.json"
LIGHTGBM = "members/0/lightgbm/0/h1.txt"
CATBOOST = "members/0/catboost/0/h1.cbm"
SCALER = "members/0/xgboost/0/inputs.safetensors"
RIDGE = "members/0/kernel_ridge/0/ridge.safetensors"
WEIGHTS = "members/0/cnn_lstm/0/weights.safetensors"
HELD_OUT = "tables/held_out.json"
MANIFEST = "manifest.json"
HUGE = 2_000_000_000


def changed(name, change):
    return lambda files: files.update({name: change(files[name])})


def in_json(name, path, value):
    """Sets the value at a dotted path, or replaces it by what a function makes of it."""
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))

    def change(content):
        whole = json.loads(content)
        parent = reduce(getitem, parents, whole)
        parent[last] = value(parent[last]) if callable(value) else value
        return json.dumps(whole, separators=(",", ":")).encode()

    return changed(name, change)


def in_xgboost(path, value):
    return in_json(XGBOOST, f"learner.gradient_booster.model.{path}", value)


def in_lightgbm(line, value):
    """Sets the first number of a line. The trees' sizes go, since they would no longer hold."""

    def change(content):
        content = re.sub(rb"tree_sizes=.*\n", b"", content) if line != "tree_sizes" else content
        return re.sub(rf"(?m)^{line}=\S+".encode(), f"{line}={value}".encode(), content, count=1)

    return changed(LIGHTGBM, change)


def in_catboost(field, value, place=0):
    """Sets a number of the trees, or the one at `place` in a list, where -1 is its length."""

    def change(content):
        content = bytearray(content)
        model = Table(content, Table(content, 0).Indirect(8))
        trees = Table(content, model.Indirect(model.Pos + model.Offset(4 + 2 * cbm.TREES)))
        offset = trees.Offset(4 + 2 * field)
        at = trees.Pos + offset if field == cbm.OUTPUTS else trees.Vector(offset) + 4 * place
        content[at : at + 4] = value.to_bytes(4, "little", signed=True)
        return bytes(content)

    return changed(CATBOOST, change)


def in_tensors(name, change):
    return changed(name, lambda content: save((old := load(content)) | change(old)))


def text(words):
    return np.frombuffer(words.encode(), np.uint8)


def repeated_names(tensors):
    return {
        "scaler.names": text("\n".join(["own.age"] * 900)),
        "scaler.values": np.ones((3, 900)),
        "landmarks": np.zeros((len(tensors["landmarks"]), 901)),
    }


def many_landmarks(tensors):
    count = 50_000
    return {
        "landmarks": np.zeros((count, tensors["landmarks"].shape[1]), np.float16),
        "coefficients": np.zeros((count, 4, 2), np.float16),
    }


def wide_network(tensors):
    columns = tensors["head.0.weight"].shape[1] - 2 * len(tensors["convolution.bias"])
    network = Network(Shape(tensors["convolution.weight"].shape[1], 300, 1, columns))
    return {name: np.zeros(w.shape, np.float16) for name, w in network.state_dict().items()}


def leading_to(child):
    def change(tree):
        tree["left_children"][0], tree["right_children"][0] = child, child + 1
        return tree

    return change


def deep_tree(tree, levels=3000):
    """A sound tree whose every split has a leaf on the right."""
    nodes = range(2 * levels + 1)
    left = [1] + [n + 2 if n % 2 and n + 2 in nodes else -1 for n in nodes[1:]]
    lists = {name: own[:1] * len(nodes) for name, own in tree.items() if isinstance(own, list)}
    return {
        **tree,
        **lists,
        "left_children": left,
        "right_children": [n + (n > 0) for n in left],
        "parents": [2**31 - 1, 0, 0] + [n - 3 + n % 2 for n in nodes[3:]],
        "tree_param": tree["tree_param"] | {"num_nodes": str(len(nodes))},
    }


def swollen_guide(guide):
    tensors = load(base64.b64decode(guide)) | {"intercepts": np.zeros((200_000, 1, 1, 2), "f2")}
    return base64.b64encode(save(tensors)).decode()


def many_seeds(files):
    folder = "members/0/cnn_lstm/"
    for name in ("inputs.safetensors", "weights.safetensors"):
        files.update({f"{folder}{seed}/{name}": files[f"{folder}0/{name}"] for seed in range(60)})


def empty_rows(_):
    fields = [{"name": str(number), "type": "number"} for number in range(200)]
    schema = {"fields": fields, "pandas_version": "1.4.0"}
    return json.dumps({"schema": schema, "data": [{}] * 400_000}).encode()


DAMAGES = {
    "xgboost: a child out of its tree": in_xgboost("trees.0", leading_to(HUGE)),
    "xgboost: a circle": in_xgboost("trees.0", leading_to(0)),
    "xgboost: children apart": in_xgboost("trees.0.right_children.0", HUGE),
    "xgboost: a false parent": in_xgboost("trees.0.parents.1", HUGE),
    "xgboost: a column that is not there": in_xgboost("trees.0.split_indices.0", HUGE),
    "xgboost: a false node count": in_xgboost("trees.0.tree_param.num_nodes", str(HUGE)),
    "xgboost: leaves of many values": in_xgboost("trees.0.tree_param.size_leaf_vector", "99999"),
    "xgboost: a split on categories": in_xgboost("trees.0.split_type.0", 1),
    "xgboost: a misnumbered tree": in_xgboost("trees.0.id", HUGE),
    "xgboost: an output that is not there": in_xgboost("tree_info.0", HUGE),
    "xgboost: a very deep tree": in_xgboost("trees.0", deep_tree),
    "xgboost: many classes": in_json(XGBOOST, "learner.learner_model_param.num_class", str(HUGE)),
    "xgboost: deep nesting": changed(XGBOOST, lambda _: b'{"a":' + b"[" * 500_000),
    "xgboost: a flood of values": changed(XGBOOST, lambda _: b'{"a":[' + b"0," * 20_000_000),
    "xgboost: trees under another name": lambda f: f.update({XGBOOST + "x": f.pop(XGBOOST)}),
    "lightgbm: a child out of its tree": in_lightgbm("left_child", 900_000_000),
    "lightgbm: a leaf that is not there": in_lightgbm("right_child", -900_000_000),
    "lightgbm: a circle": in_lightgbm("left_child", 0),
    "lightgbm: a column that is not there": in_lightgbm("split_feature", 900_000_000),
    "lightgbm: a false leaf count": in_lightgbm("num_leaves", 900_000_000),
    "lightgbm: a split on categories": in_lightgbm("decision_type", 1),
    "lightgbm: linear leaves": in_lightgbm("is_linear", 1),
    "lightgbm: many classes": in_lightgbm("num_class", HUGE),
    "lightgbm: no tree in a round": in_lightgbm("num_tree_per_iteration", 0),
    "lightgbm: cut short": changed(LIGHTGBM, lambda text: text[: text.index(b"leaf_value")]),
    "catboost: a split that is not there": in_catboost(cbm.SPLITS, HUGE),
    "catboost: a false depth": in_catboost(cbm.DEPTHS, 29),
    "catboost: a false start": in_catboost(cbm.STARTS, HUGE, 1),
    "catboost: too few leaves": in_catboost(cbm.VALUES, 0, -1),
    "catboost: too few weights": in_catboost(cbm.WEIGHTS, 1, -1),
    "catboost: too few columns": in_catboost(cbm.COLUMNS, 1, -1),
    "catboost: many outputs": in_catboost(cbm.OUTPUTS, HUGE),
    "catboost: a false size": changed(CATBOOST, lambda old: old[:4] + b"\xf0" * 4 + old[8:]),
    "tensors: one very long name": in_tensors(
        SCALER, lambda _: {"scaler.names": text("a\n" * 3000 + "a" * 100_000)}
    ),
    "tensors: repeated names": in_tensors(RIDGE, repeated_names),
    "tensors: means that spread": in_tensors(SCALER, lambda _: {"means": np.zeros((9999, 1, 4))}),
    "tensors: an impossible level": in_tensors(SCALER, lambda _: {"means": np.full(4, 1e9)}),
    "tensors: many levels": in_tensors(RIDGE, lambda _: {"levels": np.zeros(4_000_000, "f2")}),
    "tensors: many landmarks": in_tensors(RIDGE, many_landmarks),
    "tensors: a wide network": in_tensors(WEIGHTS, wide_network),
    "tensors: many of them": in_tensors(
        RIDGE, lambda _: {str(number): np.zeros(0) for number in range(1000)}
    ),
    "files: many seeds": many_seeds,
    "files: one that is not a model's": lambda files: files.update({"../escaped": b"x"}),
    "table: empty rows": changed(HELD_OUT, empty_rows),
    "table: a lost column": changed(HELD_OUT, lambda text: text.replace(b'"p_1000"', b'"p_7"')),
    "table: a time zone": in_json(HELD_OUT, "schema.fields.1.tz", "Asia/Seoul"),
    "table: an impossible count": in_json(HELD_OUT, "data.0.q90", 1e9),
    "tensors: centuries of wander": in_tensors(
        RIDGE, lambda t: t | {"wander": np.zeros((9000, 4, 2))}
    ),
    "manifest: a family with many votes": in_json(
        MANIFEST, "groups.0.combiner.votes.cnn_lstm", 10**9
    ),
    "manifest: a step every week": in_json(MANIFEST, "groups.0.step_chance", 1),
    "manifest: a swollen guide": in_json(MANIFEST, "groups.0.guide", swollen_guide),
    "manifest: a rank out of range": in_json(MANIFEST, "groups.0.combiner.spread.ranks.0.0", 999),
    "manifest: an impossible experience": in_json(
        MANIFEST, "groups.0.combiner.experience.mean", 1e9
    ),
    "manifest: an unknown weight": in_json(MANIFEST, "groups.0.combiner.blend.weights.other", 0.5),
    "manifest: an unknown input": in_json(MANIFEST, "groups.0.columns.0", "water.water_temp.x"),
    "manifest: a very long level": in_json(
        MANIFEST, "settings.target.thresholds", {"a" * 8_000_000: 1000}
    ),
    "manifest: a fault in every value": in_json(
        MANIFEST, "groups.0.combiner.spread.ranks.0", [None] * 1_200_000
    ),
    "manifest: many empty groups": in_json(MANIFEST, "groups", [{}] * 100_000),
}
