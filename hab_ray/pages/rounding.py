"""Numbers as a forecaster says them: no more digits, and no more certainty, than there is."""

import math

import numpy as np

from hab_ray.config import Target

NOT_ASSESSABLE = "–"


def exact(value: float) -> str:
    return f"{value:,.10g}"


def amount(value: float, target: Target) -> str:
    """Two significant figures, but never rounded to the other side of a threshold."""
    if value <= 0:
        return "0"
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    step = max(step, 1) if target.column == "cells" and value >= 1 else step
    rounded = float(f"{math.floor(value / step + 0.5) * step:.6g}")
    for threshold in target.thresholds.values():
        if value < threshold <= rounded:
            return exact(rounded - step)
        if rounded < threshold <= value:
            return exact(threshold)
    return exact(rounded)


def chance(share: float) -> str:
    """To the nearest 5%, but never impossible or certain, nor even if it leans either way."""
    share = round(share, 6)
    if share < 0.05:
        return "<5%"
    # Halves go to the even step, so that a chance and its complement still add up to 100%.
    percent = 5 * round(round(20 * share, 4))
    if percent == 50 and share != 0.5:
        percent = 45 if share < 0.5 else 55
    return ">95%" if share > 0.95 else f"{percent}%"


def gain(share: float, blank: str = NOT_ASSESSABLE) -> str:
    """A share of error saved. Against a nearly perfect baseline it has no useful floor."""
    return "<-100%" if share < -1 else score(share, "z.0%", blank)


def score(value: float, form: str = ".3f", blank: str = NOT_ASSESSABLE) -> str:
    return blank if value is None or np.isnan(value) else format(value, form)
