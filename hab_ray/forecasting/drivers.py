"""Why a forecast is what it is: the boosters' contributions, summed by topic and put in words."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS
from hab_ray.data.record import Station
from hab_ray.ensemble.experience import handed_over
from hab_ray.ensemble.model import Model, StationGroup
from hab_ray.features import Inputs
from hab_ray.forecasting.forecast import Question
from hab_ray.forecasting.words import english
from hab_ray.models import BOOSTERS, NETWORK
from hab_ray.models.booster import GUIDE_SHARE
from hab_ray.models.steps import notable

EXPLAINING = (*BOOSTERS, NETWORK)
MAIN_DRIVERS = 3
# A smaller difference of log counts, about 40%, is within the noise of counting.
NOTABLE = 0.15
NOTABLE_DEGREES = 1.0
MIDDLING_SHARE = 0.25
SLIGHT = 0.01
# Attention less than this many times an even share singles out no week.
FOCUSED = 1.25
# Together these say how far the count is from what the time of year calls for.
SEASONAL_PULL = ("own.latest", "own.rank", "river.zeros_in_year", "water.water_temp")
TOPICS = ("own", "season", "upstream", "river", "water", "genera", "daily")


def topic_of(column: str) -> str:
    return column.partition(".")[0]


def explain(model: Model, question: Question, table: pd.DataFrame) -> pd.DataFrame:
    """The main drivers of each row of `table`, worked out in this process."""
    explanations = {
        index: {family: model.explain(index, family, inputs) for family in EXPLAINING}
        for index, inputs in question.inputs.items()
    }
    return drivers_from(model.manifest.groups, question, explanations, table)


def drivers_from(
    groups: tuple[StationGroup, ...],
    question: Question,
    explanations: Mapping[int, Mapping[str, np.ndarray]],
    table: pd.DataFrame,
) -> pd.DataFrame:
    """Up to three rows per station and horizon, the strongest first.

    `effect` is how far the driver moves the log count from the latest one (with the paper's
    recipe, from the average forecast), and `share` is its part of all such moves. What the
    boosters do not account for counts as one more move, so `explained`, the sum of the shares
    shown, is of the whole forecast. The network paid most attention to the week
    `attention_weeks_ago`, which is NaN if it weighed the weeks about evenly.
    """
    values = "counts" if question.settings.target.column == "cells" else "values"
    words = {key: phrase.format(values=values) for key, phrase in english("driver").items()}
    rows, downstream = [], _with_one_upstream(question.record.stations)
    for index, inputs in question.inputs.items():
        blend = groups[index].combiner.blend
        boosters = "stacked" if "stacked" in blend.weights else "bagged"
        own = table[table["station"].isin(inputs.station)]
        shown = own[["mean", f"mean_{boosters}", "q50", "step"]].to_numpy()
        final, boosted, median, steps = shown.T.reshape(4, len(inputs), len(HORIZONS))
        weights = blend.booster_weights(boosters).items()
        by_column = np.asarray(sum(w * explanations[index][name] for name, w in weights))
        by_column = by_column[:, groups[index].combiner.taught_by]
        stepped = _step_effect(groups[index], inputs)
        effects = _by_topic(by_column, boosted, stepped, notable(steps), inputs, downstream)
        if experience := groups[index].combiner.experience:
            share, carried = experience.share(inputs), experience.carried_on(inputs).mean(axis=-1)
            effects = {topic: handed_over(effect, 0, share) for topic, effect in effects.items()}
            effects["experience"] = share[:, None] * (carried - inputs.latest[:, None])
            boosted = handed_over(boosted, carried, share)
        attention = explanations[index][NETWORK][:, ::-1]
        for (row, step), rest in np.ndenumerate(final - boosted):
            moves = {topic: float(effect[row, step]) for topic, effect in effects.items()}
            whole = max(sum(map(abs, moves.values())) + abs(rest), 1e-9)
            main = sorted(moves, key=lambda topic: -abs(moves[topic]))[:MAIN_DRIVERS]
            main = main[:1] + [topic for topic in main[1:] if abs(moves[topic]) >= SLIGHT]
            explained = sum(abs(moves[topic]) for topic in main) / whole
            for topic in main:
                key = _phrase(topic, moves[topic], inputs, row, step)
                # A few more cells in a usual winter is no rise, beside a forecast of none.
                if key == "season_higher" and median[row, step] == 0:
                    key = topic
                move = (key, words[key], moves[topic], abs(moves[topic]) / whole, explained)
                focus = _focus(attention[row])
                rows.append((str(inputs.station[row]), HORIZONS[step], topic, *move, focus))
    columns = "station horizon topic phrase words effect share explained attention_weeks_ago"
    return pd.DataFrame(rows, columns=columns.split()).round(3)


def with_drivers(table: pd.DataFrame, drivers: pd.DataFrame) -> pd.DataFrame:
    """Adds `drivers`, a line of words, and `drivers_explain`, the share that they explain."""
    way = np.where(drivers["effect"] > 0, " (up)", " (down)")
    summary = (
        drivers.assign(words=drivers["words"] + way)
        .groupby(["station", "horizon"], as_index=False)
        .agg(
            drivers=("words", "; ".join),
            drivers_explain=("explained", "first"),
            attention_weeks_ago=("attention_weeks_ago", "first"),
        )
    )
    return table.merge(summary, "left", ["station", "horizon"])


def _focus(weights: np.ndarray) -> float:
    even = weights.max() < FOCUSED / len(weights)
    return np.nan if even else float(weights.argmax())


def _step_effect(group: StationGroup, inputs: Inputs) -> np.ndarray:
    """How far following a step moved the boosters. It is no input, so they cannot say."""
    if not inputs.step.any() or not (guide := group.decoded_guide()):
        return np.zeros(inputs.step.shape)
    return GUIDE_SHARE * (guide.mean(inputs) - guide.mean(replace(inputs, step=0 * inputs.step)))


def _with_one_upstream(stations: tuple[Station, ...]) -> list[str]:
    placed = [station for station in stations if station.order is not None]
    return [lower.code for upper, lower in pairwise(placed) if upper.river == lower.river]


def _by_topic(
    by_column: np.ndarray,
    boosted: np.ndarray,
    stepped: np.ndarray,
    told: np.ndarray,
    inputs: Inputs,
    downstream: list[str],
) -> dict[str, np.ndarray]:
    topics = np.array([topic_of(column) for column in inputs.columns])
    if inputs.paper:
        return {topic: by_column[..., topics == topic].sum(axis=-1) for topic in TOPICS}
    topics[np.isin(inputs.columns, SEASONAL_PULL)] = "season"
    effects = {t: by_column[..., topics == t].sum(axis=-1) for t in TOPICS if t != "season"}
    # A step is a driver of its own where a notice names it.
    named = told.any(axis=1, keepdims=True)
    effects["own"] += stepped * ~named
    effects["step"] = stepped * named
    # With no such neighbour, these columns hold the station's own counts.
    alone = ~inputs.has_neighbours[:, None]
    first = alone | ~np.isin(inputs.station, downstream)[:, None]
    for topic, own in (("upstream", first), ("river", alone)):
        effects["own"] += effects[topic] * own
        effects[topic] *= ~own
    return effects | {"season": boosted - inputs.latest[:, None] - sum(effects.values())}


def _phrase(topic: str, effect: float, inputs: Inputs, row: int, step: int) -> str:
    """The first fact about the topic that is notable and points the way its effect does."""
    if inputs.paper:
        return topic
    if topic == "step":
        return "step_up" if effect > 0 else "step_down"
    value = dict(zip(inputs.columns, inputs.table[row], strict=True))
    facts = {
        "own": [(value["own.mean2_gap"], NOTABLE, "below", "above")],
        "season": [(inputs.usual[row, step] - inputs.latest[row], NOTABLE, "higher", "lower")],
        "water": [(value["water.water_temp.anomaly"], NOTABLE_DEGREES, "warmer", "cooler")],
        "genera": [(value["genera.aphanizomenon"] - MIDDLING_SHARE, 0.1, "hardy", "tender")],
    }
    for place in ("upstream", "river"):
        facts[place] = [
            (value[f"{place}.change"], NOTABLE, "rising", "falling"),
            (value[f"{place}.level_gap"], NOTABLE, "higher", "lower"),
        ]
    for size, least, up, down in facts.get(topic, []):
        if size * np.sign(effect) > least:
            return f"{topic}_{up if effect > 0 else down}"
    # The seasonal pull is a remainder, and the calendar does not explain one that runs against it.
    if topic == "season" and abs(facts[topic][0][0]) > NOTABLE:
        return "season_conditions"
    return topic
