"""LightGBM's text, as far as hab-ray uses it: one output, squared error and numeric splits."""

import re

import numpy as np

from hab_ray.models.checks import require
from hab_ray.models.checks.trees import check_trees

HEADER = (
    "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
    "max_feature_idx={last}\nobjective=regression\n"
)
END = "\nend of trees\n"
WHOLE, REAL = r"-?[0-9]{1,9}+", r"-?[0-9]++(?:\.[0-9]++)?+(?:e[-+][0-9]++)?+"
# The lines that forecasts and contributions need, in the file's order, with what each may list.
LINES = {
    "num_leaves": WHOLE,
    "num_cat": "0",
    "split_feature": WHOLE,
    "threshold": REAL,
    # An odd type would be a split on categories.
    "decision_type": "(?:10|[02468])",
    "left_child": WHOLE,
    "right_child": WHOLE,
    "leaf_value": REAL,
    "leaf_count": WHOLE,
    "internal_count": WHOLE,
    "is_linear": "0",
}
UNUSED = r"(?:(?:split_gain|leaf_weight|internal_value|internal_weight)=.*+\n)*+"
TREE = re.compile(
    "\nTree=[0-9]++\n"
    + UNUSED.join(f"{name}=((?:{value}(?: {value})*+)?+)\n" for name, value in LINES.items())
)
WRITTEN = "\nTree={}\n" + "".join(f"{name}={{}}\n" for name in LINES) + "\n"


def checked_text(native: bytes, columns: int) -> str:
    text, header = native.decode("ascii"), HEADER.format(last=columns - 1)
    require(text.startswith(header), "its header is not that of one output from its columns")
    trees = TREE.findall(text)
    require(0 < len(trees) == text.count("\nTree=") and END in text, "a tree is cut or malformed")
    _check(dict(zip(LINES, zip(*trees, strict=True), strict=True)), columns)
    # Without `tree_sizes`, which the parser would take as places to jump to.
    names = " ".join(f"Column_{number}" for number in range(columns))
    header += f"feature_names={names}\nfeature_infos={' '.join(['none'] * columns)}\n"
    return header + "".join(WRITTEN.format(n, *tree) for n, tree in enumerate(trees)) + END


def _check(lines: dict[str, tuple[str, ...]], columns: int) -> None:
    leaves = np.array([int(text) for text in lines["num_leaves"]])
    for name, texts in lines.items():
        single = name.startswith(("num_", "is_"))
        expected = 1 if single else leaves if name.startswith("leaf_") else leaves - 1
        listed = np.array([text.count(" ") + bool(text) for text in texts])
        require((listed == expected).all(), f"a tree's {name} does not fit its number of leaves")
    used, left, right = (
        np.array(" ".join(lines[name]).split(), np.int64)
        for name in ("split_feature", "left_child", "right_child")
    )
    # A child is a split's number, or the complement of a leaf's. Here leaves follow the splits.
    children, first_leaf = (
        np.column_stack([left, right]),
        np.repeat(leaves - 1, leaves - 1)[:, None],
    )
    require((children < first_leaf).all(), "a branch leads out of its tree")
    children = np.where(children < 0, first_leaf + ~children, children)
    splits = np.arange(len(used)) + np.repeat(leaves.cumsum() - leaves, leaves - 1)
    check_trees(2 * leaves - 1, splits, children, used, columns)
