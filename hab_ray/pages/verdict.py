"""What a table of forecasts and outcomes comes to, in sentences."""

import numpy as np
import pandas as pd

from hab_ray.config import Settings
from hab_ray.pages import rounding
from hab_ray.pages.text import Text, full_day, join, say

WEAK = "does not beat persistence"


def period(table: pd.DataFrame) -> dict[str, Text]:
    return {"first": full_day(table["origin"].min()), "last": full_day(table["origin"].max())}


def onset_sentence(onsets: pd.DataFrame, settings: Settings) -> Text:
    """From the table of `onset_scores`."""
    by_name = onsets.set_index("forecast").to_dict("index")
    own, theirs = by_name["final"], by_name["persistence"]
    if not own["onsets"]:
        return say("verdict.no_onsets", wrong=own["false_calls"])
    counts = say(
        "verdict.onsets",
        n=own["onsets"],
        chance=f"{settings.call_chance:.0%}",
        caught=own["caught"],
        wrong=own["false_calls"],
        their_caught=theirs["caught"],
        their_wrong=theirs["false_calls"],
    )
    if not own["caught"] or not theirs["caught"]:
        return counts
    lead = say("verdict.lead", own=f"{own['lead_weeks']:.1f}", theirs=f"{theirs['lead_weeks']:.1f}")
    return join([counts, lead], " ")


def skill_sentences(overall: pd.DataFrame, by_horizon: pd.DataFrame, weak: list[Text]) -> Text:
    """From tables of `skill`, and the stations at which persistence is no worse."""
    if overall.empty:
        return say("verdict.no_cases")
    whole = overall.to_dict("records")[0]
    if np.isnan(whole["gain_persistence"]):
        return say("verdict.constant", n=whole["n"])
    sentences = [say("verdict.persistence", n=whole["n"], gain=_gain(whole, "persistence"))]
    if not np.isnan(whole["gain_seasonal"]):
        sentences.append(say("verdict.seasonal", gain=_gain(whole, "seasonal")))
    if whole["gain_persistence"] > 0:
        if weeks := sorted(by_horizon["horizon"][by_horizon["gain_persistence"] <= 0]):
            sentences.append(say("verdict.weak_weeks", weeks=", ".join(map(str, weeks))))
        if weak:
            sentences.append(say("verdict.weak_stations", names=join(weak)))
    in_bloom = whole["cover80_bloom"]
    key = "verdict.cover" if np.isnan(in_bloom) else "verdict.cover_bloom"
    sentences.append(say(key, share=f"{whole['cover80']:.0%}", bloom=f"{in_bloom:.0%}"))
    return join(sentences, " ")


def error_change(gain: float, low: float = np.nan, high: float = np.nan) -> Text:
    """Such as "22% smaller", with its interval if it has one."""
    sign, way = (1, say("record.smaller")) if gain > 0 else (-1, say("record.larger"))
    low, high = sorted([sign * low, sign * high])
    shares = {"share": f"{abs(gain):.0%}", "low": rounding.gain(low), "high": rounding.gain(high)}
    return say("record.by" if np.isnan(low) else "verdict.interval", way=way, **shares)


def _gain(scores: dict[str, float], baseline: str) -> Text:
    return error_change(*(scores[f"gain_{baseline}{end}"] for end in ("", "_low", "_high")))
