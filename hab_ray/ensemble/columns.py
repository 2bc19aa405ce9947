"""The names of a forecast table's columns that follow from the settings and the families."""

import numpy as np

from hab_ray.config import QUANTILE_LEVELS
from hab_ray.models import FAMILIES

QUANTILE_COLUMNS = [f"q{round(100 * level):02d}" for level in QUANTILE_LEVELS]
# What the final forecast is shown beside, each in a column `mean_<name>`.
COMPARED = {name: family.label for name, family in FAMILIES.items()} | {
    "bagged": "bagged boosters",
    "stacked": "stacked boosters",
    "persistence": "persistence",
    "seasonal": "seasonal average",
}
COMPARED_COLUMNS = [f"mean_{name}" for name in COMPARED]


def chance_column(threshold: float) -> str:
    return f"p_{np.format_float_positional(threshold, trim='-')}"
