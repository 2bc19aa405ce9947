"""Why a forecast is what it is: the boosters' contributions, summed by topic and put in words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS
from hab_ray.ensemble.model import Model, StationGroup
from hab_ray.features import Inputs
from hab_ray.forecasting.forecast import Question
from hab_ray.models import BOOSTERS, NETWORK

EXPLAINING = (*BOOSTERS, NETWORK)
MAIN_DRIVERS = 3
# A smaller difference of log counts, about 40%, is within the noise of counting.
NOTABLE = 0.15

TOPICS = {
    "own": "the station's recent counts",
    "season": "the time of year",
    "upstream": "counts upstream",
    "river": "counts at the other stations",
    "water": "the water readings",
    "daily": "recent rain and flow",
}
# What the record shows of a topic. Where it shows nothing notable, the topic's own name stands.
WORDS = TOPICS | {
    "own_above": "the latest count is above those of recent weeks",
    "own_below": "the latest count is below those of recent weeks",
    "season_higher": "counts are usually higher by then",
    "season_lower": "counts are usually lower by then",
    "upstream_rising": "counts upstream are rising",
    "upstream_falling": "counts upstream are falling",
    "upstream_higher": "counts upstream are higher",
    "upstream_lower": "counts upstream are lower",
    "river_rising": "counts across the stations are rising",
    "river_falling": "counts across the stations are falling",
    "river_higher": "counts at the other stations are higher",
    "river_lower": "counts at the other stations are lower",
}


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
    recipe, from the average forecast), and `share` is its
    part of all such moves. What the boosters do not account for counts as one more move, so
    `explained`, the sum of the shares shown, is of the whole forecast. The network paid most
    attention, `attention` of 1, to the week `attention_weeks_ago`.
    """
    means = table.set_index(["station", "horizon"])
    final, bagged = means["mean"].to_dict(), means["mean_bagged"].to_dict()
    rows = []
    for index, inputs in question.inputs.items():
        effects = _effects(groups[index], inputs, explanations[index])
        attention = explanations[index][NETWORK][:, ::-1]
        for (row, step), _ in np.ndenumerate(inputs.anchor):
            station, horizon = str(inputs.station[row]), HORIZONS[step]
            moves = {topic: float(effect[row, step]) for topic, effect in effects.items()}
            told = (
                bagged[station, horizon]
                if inputs.paper
                else inputs.latest[row] + sum(moves.values())
            )
            rest = final[station, horizon] - told
            whole = max(sum(map(abs, moves.values())) + abs(rest), 1e-9)
            main = sorted(moves, key=lambda topic: -abs(moves[topic]))[:MAIN_DRIVERS]
            explained = sum(abs(moves[topic]) for topic in main) / whole
            for topic in main:
                key = _phrase(topic, moves[topic], inputs, row, step)
                move = (key, WORDS[key], moves[topic], abs(moves[topic]) / whole, explained)
                focus = (attention[row].argmax(), attention[row].max())
                rows.append((station, horizon, topic, *move, *focus))
    columns = "station horizon topic phrase words effect share explained"
    return pd.DataFrame(rows, columns=[*columns.split(), "attention_weeks_ago", "attention"]).round(
        3
    )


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


def _effects(
    group: StationGroup, inputs: Inputs, explanations: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    blend = group.combiner.blend
    weights = blend.booster_weights("stacked" if "stacked" in blend.weights else "bagged")
    moves = np.asarray(sum(weight * explanations[name] for name, weight in weights.items()))
    topics = np.array([topic_of(column) for column in inputs.columns])
    used = dict.fromkeys(["own", "season", *map(topic_of, group.columns)])
    effects = {topic: moves[..., topics == topic].sum(axis=-1) for topic in used}
    if inputs.paper:
        return effects
    # The anchor is the recent mean, drawn toward the usual level.
    to_recent_mean = inputs.column("own.mean1_gap")[:, None]
    effects["own"] += to_recent_mean
    effects["season"] += inputs.anchor - inputs.latest[:, None] - to_recent_mean
    return effects


def _phrase(topic: str, effect: float, inputs: Inputs, row: int, step: int) -> str:
    """The first fact about the topic that is notable and points the way its effect does."""
    if inputs.paper:
        return topic
    facts = {
        "own": [("own.mean2_gap", "below", "above")],
        "season": [(f"season.usual{HORIZONS[step]}_gap", "higher", "lower")],
    }.get(
        topic, [(f"{topic}.change", "rising", "falling"), (f"{topic}.level_gap", "higher", "lower")]
    )
    for column, up, down in facts:
        if column in inputs.columns and inputs.column(column)[row] * np.sign(effect) > NOTABLE:
            return f"{topic}_{up if effect > 0 else down}"
    return topic
