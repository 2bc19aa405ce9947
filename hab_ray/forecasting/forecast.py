"""From a model and a record to forecasts: prepare the inputs, ask each family, combine."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.places import in_river_order
from hab_ray.data.record import Record, Station
from hab_ray.ensemble.combiner import Combined
from hab_ray.ensemble.model import Manifest, Model
from hab_ray.errors import DataError, ModelError
from hab_ray.features import Inputs, build_inputs
from hab_ray.forecasting.table import tabulate
from hab_ray.models import FAMILIES
from hab_ray.models.steps import LOOK_BACK

# Rows forecast at a time, which bounds the memory of a long backtest.
BLOCK_ROWS = 512

# A group's number, some of its rows, and their forecasts.
Part = tuple[int, Inputs, Combined]


@dataclass(frozen=True)
class Question:
    """What is to be forecast: the record as far as it may be seen, and each group's rows."""

    record: Record
    settings: Settings
    inputs: dict[int, Inputs]


def monday_of(day: pd.Timestamp) -> pd.Timestamp:
    return day.normalize() - pd.Timedelta(days=day.day_of_week)


def newest_origin(record: Record) -> pd.Timestamp:
    """The newest week in which any station has a count."""
    counted = record.samples["date"][record.samples["cells"].notna()]
    if counted.empty:
        raise DataError("The files hold no count to forecast from.")
    return monday_of(counted.max())


def prepare(
    manifest: Manifest, record: Record, settings: Settings, as_of: pd.Timestamp | None = None
) -> Question:
    """One origin: the week of `as_of`, or the newest with a count."""
    if as_of is None:
        origin = newest_origin(record)
        _refuse_trained_past(manifest, origin + pd.Timedelta(days=6), record, "newer files")
    else:
        origin = monday_of(as_of)
        # A day's grace, for a caller whose clock is ahead of ours.
        if origin > pd.Timestamp.today() + pd.Timedelta(days=1):
            raise DataError(f"{as_of:%Y-%m-%d} lies in a week that has not begun.")
        _refuse_trained_past(manifest, as_of, record, "a later --as-of")
        record = record.until(as_of)
    return _question(manifest, record, settings, origin, origin)


def prepare_replay(
    manifest: Manifest,
    record: Record,
    settings: Settings,
    start: pd.Timestamp,
    last: pd.Timestamp | None = None,
) -> Question:
    """Every origin from the first Monday on or after `start` to `last`, or the newest count."""
    first, last = monday_of(start + pd.Timedelta(days=6)), last or newest_origin(record)
    _refuse_trained_past(manifest, first + pd.Timedelta(days=6), record, "a later --from")
    if first > last:
        raise DataError(
            f"There is no week to replay from {start:%Y-%m-%d}: "
            f"the newest count is in the week of {last:%Y-%m-%d}."
        )
    return _question(manifest, record, settings, first, last)


def answer(model: Model, question: Question) -> pd.DataFrame:
    """The forecast table, made in this process."""
    return _tabulated(model.manifest, question, _combined_in_blocks(model, question))


def answer_from(
    manifest: Manifest, question: Question, combined: Mapping[int, Combined]
) -> pd.DataFrame:
    """The forecast table, from each group's families as combined elsewhere."""
    parts = ((index, inputs, combined[index]) for index, inputs in question.inputs.items())
    return _tabulated(manifest, question, parts)


def _combined_in_blocks(model: Model, question: Question) -> Iterator[Part]:
    for index, inputs in question.inputs.items():
        for start in range(0, len(inputs), BLOCK_ROWS):
            rows = inputs.take(np.arange(start, min(start + BLOCK_ROWS, len(inputs))))
            forecasts = {family: model.predict(index, family, rows) for family in FAMILIES}
            yield index, rows, model.manifest.groups[index].combiner(forecasts, rows)


def _tabulated(manifest: Manifest, question: Question, parts: Iterable[Part]) -> pd.DataFrame:
    record, target = question.record, question.settings.target
    rows_of = record.samples.groupby("station").indices
    tables = [
        tabulate(rows, combined, manifest.groups[index], samples_at(record, rows_of, rows), target)
        for index, rows, combined in parts
    ]
    return pd.concat(tables, ignore_index=True)


def _question(
    manifest: Manifest, record: Record, settings: Settings, first: pd.Timestamp, last: pd.Timestamp
) -> Question:
    record = _laid_out_as_trained(record, manifest)
    trained = min(first, monday_of(pd.Timestamp(manifest.trained_until)))
    inputs = build_inputs(record, settings, trained - LOOK_BACK, last)
    parts = {0: inputs}
    if manifest.settings.apart:
        rows_of = pd.Series(inputs.station).groupby(inputs.station, sort=False).indices
        owner = {code: n for n, group in enumerate(manifest.groups) for code in group.stations}
        parts = {
            owner[was.code]: inputs.take(rows)
            for code, rows in rows_of.items()
            if (was := manifest.station(str(code))) and was.code in owner
        }
        if not parts:
            raise ModelError(
                "This model was trained station by station, and the files have a count for none "
                f"of its stations ({', '.join(owner)})."
            )
    for index, part in parts.items():
        part = manifest.groups[index].adapted(part, trained.to_datetime64())
        parts[index] = part.take(part.origin >= first.to_datetime64())
    return Question(record, settings, parts)


def _laid_out_as_trained(record: Record, manifest: Manifest) -> Record:
    """A station keeps its place on its river, even if this week's table does not give it."""

    def placed(own: Station) -> Station:
        was = manifest.station(own.code) or own
        if not own.river and was.river:
            own = replace(own, river=was.river, daily=tuple(dict.fromkeys(own.daily + was.daily)))
        unordered = own.order is None and own.river == was.river
        return replace(own, order=was.order) if unordered else own

    return replace(record, stations=in_river_order(map(placed, record.stations)))


def samples_at(record: Record, rows_of: Mapping[Hashable, np.ndarray], inputs: Inputs) -> Record:
    """Only these rows' stations, so that each group or block does not read them all."""
    rows = np.concatenate([rows_of[code] for code in np.unique(inputs.station)])
    return replace(record, samples=record.samples.take(rows))


def _refuse_trained_past(
    manifest: Manifest, seen_until: pd.Timestamp, record: Record, remedy: str
) -> None:
    if seen_until.date() >= manifest.trained_until:
        return
    shared = any(manifest.station(each.code) for each in record.stations)
    raise ModelError(
        f"The model was trained until {manifest.trained_until}, so it has already seen what "
        f"followed the week of {monday_of(seen_until):%Y-%m-%d}. Give {remedy}, or train with an "
        f"earlier --until.{'' if shared else ' It was trained on none of these stations.'}"
    )
