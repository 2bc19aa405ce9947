"""The log axis that every chart of the target shares. It starts at 0, which is a real count."""

import math
from typing import Any

from hab_ray.config import Target
from hab_ray.data.record import to_log
from hab_ray.pages.rounding import exact
from hab_ray.pages.text import level_name, unit_name

# On a shorter axis, powers of ten alone would leave only a tick or two.
FEW_DECADES = 2.8


def log_axis(highest: float, target: Target) -> dict[str, Any]:
    """An axis that holds the log value `highest` and the first threshold."""
    thresholds = to_log(list(target.thresholds.values()), target).tolist()
    top = 1.08 * max(highest, thresholds[0])
    first = math.floor(math.log10(target.log_offset))
    values = [
        step * 10.0**power
        for power in range(first, first + math.ceil(top) + 2)
        for step in ((1, 3) if top < FEW_DECADES else (1,))
    ]
    ticks = zip(to_log(values, target).tolist(), map(exact, values), strict=True)
    return {
        "top": top,
        "unit": vars(unit_name(target)),
        "ticks": [(0, "0"), *(tick for tick in ticks if top / 12 < tick[0] <= top)],
        "thresholds": [
            {"y": y, "name": vars(level_name(level))}
            for y, level in zip(thresholds, target.thresholds, strict=True)
            if y <= top
        ],
    }
