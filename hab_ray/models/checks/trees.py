"""That stored nodes make trees. XGBoost and LightGBM follow any index, even round in a circle."""

import numpy as np

from hab_ray.models.checks import require

# No search grows a tree past 30 levels, and explaining one takes memory by their square.
MOST_LEVELS = 64


def check_trees(
    sizes: np.ndarray, splits: np.ndarray, children: np.ndarray, used: np.ndarray, columns: int
) -> np.ndarray:
    """Returns each node's parent within its tree, 0 for a root.

    The nodes lie tree after tree, `sizes` to each, root first. Those in `splits` each have a
    column in `used` and a row in `children`, of two nodes that are counted from their own root.
    """
    require(len(sizes) and sizes.min() > 0, "it has no trees, or an empty one")
    require(((used >= 0) & (used < columns)).all(), "a tree splits on a column that is not there")
    nodes, roots = np.arange(sizes.sum()), np.repeat(sizes.cumsum() - sizes, sizes)
    inside = (children >= 0) & (children < np.repeat(sizes, sizes)[splits, None])
    require(inside.all(), "a branch leads out of its tree")
    children = children + roots[splits, None]
    branches_in = np.bincount(children.ravel(), minlength=len(nodes))
    require((branches_in == (nodes != roots)).all(), "a tree's branches meet, or miss a node")
    parents = nodes.copy()
    parents[children] = splits[:, None]
    # Each round doubles the levels climbed.
    reached = parents
    for _ in range(MOST_LEVELS.bit_length() - 1):
        reached = reached[reached]
    require((reached == roots).all(), f"a tree is a circle, or over {MOST_LEVELS} levels deep")
    return parents - roots
