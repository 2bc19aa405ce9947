"""The paper's two kinds of figure, as PNG."""

import io

import pandas as pd
from matplotlib.figure import Figure

from hab_ray.config import Target
from hab_ray.data.record import from_log


def correlation_figure(correlation: pd.DataFrame, title: str) -> bytes:
    figure = Figure(figsize=(8, 7), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(correlation, cmap="RdBu_r", vmin=-1, vmax=1)
    places = range(len(correlation))
    axes.set_xticks(places, correlation.columns, rotation=40, ha="right", parse_math=False)
    axes.set_yticks(places, correlation.index, parse_math=False)
    for row in places:
        for column, value in enumerate(correlation.iloc[row]):
            shade = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=shade)
    figure.colorbar(image, label="Pearson correlation of weekly values", shrink=0.8)
    return _png(figure, title)


def forecast_figure(
    forecasts: pd.DataFrame, labels: dict[str, str], target: Target, title: str
) -> bytes:
    figure = Figure(figsize=(11, 11), layout="constrained")
    panels = figure.subplots(len(labels) // 2, 2, sharex=True, sharey=True)
    weeks = forecasts["week"]
    for axes, (name, label) in zip(panels.flat, labels.items(), strict=True):
        axes.plot(weeks, from_log(forecasts["observed"], target), "k.", label="observed")
        axes.plot(weeks, from_log(forecasts[f"mean_{name}"], target), label="a week ahead")
        axes.set_yscale("symlog", linthresh=10 * target.log_offset)
        axes.set_title(label)
        axes.tick_params(axis="x", rotation=30)
    panels[0, 0].legend()
    figure.supylabel(target.unit, parse_math=False)
    return _png(figure, title)


def _png(figure: Figure, title: str) -> bytes:
    figure.suptitle(title, parse_math=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
