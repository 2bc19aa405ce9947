"""From the fits' forecasts to a model: the combiner, and the scores that vouch for it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hab_ray.config import HORIZONS, Settings
from hab_ray.data.record import Record
from hab_ray.ensemble.combiner import Combiner, family_means, fit_blend
from hab_ray.ensemble.model import (
    Manifest,
    Model,
    StationGroup,
    encode_guide,
    member_folder,
    table_file,
)
from hab_ray.evaluation.backtest import with_outcomes
from hab_ray.features.inputs import Inputs, variable_of
from hab_ray.forecasting.forecast import samples_at
from hab_ray.forecasting.table import tabulate
from hab_ray.models import BOOSTERS, FAMILIES, NETWORK
from hab_ray.models.base import pool
from hab_ray.models.drift import CAUTION
from hab_ray.models.guide import guide_for
from hab_ray.models.scaling import usable
from hab_ray.models.steps import STEP_CHANCE
from hab_ray.training.folds import checkable, verified
from hab_ray.training.libraries import library_versions
from hab_ray.training.plan import FitOrder, Group, Plan
from hab_ray.training.tasks import Fit

Fits = Sequence[tuple[FitOrder, Fit]]


@dataclass(frozen=True)
class Assembled:
    group: StationGroup
    tables: dict[str, pd.DataFrame]


def assemble_model(
    plan: Plan, trials: pd.DataFrame, fits: Fits, stage_seconds: Mapping[str, float]
) -> Model:
    files: dict[str, bytes] = {}
    parts = []
    by_group: dict[str, list[tuple[FitOrder, Fit]]] = {name: [] for name in plan.groups}
    for order, fit in fits:
        by_group[order.group].append((order, fit))
    rows_of = plan.record.samples.groupby("station").indices
    for index, group in enumerate(plan.groups.values()):
        own, record = by_group[group.name], samples_at(plan.record, rows_of, group.inputs)
        parts.append(_assemble_group(record, plan.settings, group, own))
        for family in FAMILIES:
            for seed, fit in enumerate(_of(own, family, "final")):
                folder = member_folder(index, family, seed)
                files |= {f"{folder}/{name}": fit.files[name] for name in sorted(fit.files)}
    identity = hashlib.sha256(b"".join(files.values()))
    identity.update("".join(part.group.model_dump_json() for part in parts).encode())

    tables = {name: pd.concat([part.tables[name] for part in parts]) for name in parts[0].tables}
    for name, table in (tables | {"trials": trials}).items():
        text = table.to_json(orient="table", index=False, double_precision=15)
        files[table_file(name)] = text.encode()
    samples = plan.record.samples
    trained = {code for part in parts for code in part.group.stations}
    manifest = Manifest(
        id=identity.hexdigest()[:12],
        fingerprint=plan.fingerprint,
        trained_until=samples["date"][samples["cells"].notna()].max().date(),
        simulated=plan.record.simulated,
        settings=plan.settings,
        stations=tuple(station for station in plan.record.stations if station.code in trained),
        skipped=plan.skipped,
        groups=tuple(part.group for part in parts),
        libraries=library_versions(),
        stage_seconds=dict(stage_seconds),
    )
    return Model(manifest, files)


def _assemble_group(record: Record, settings: Settings, group: Group, fits: Fits) -> Assembled:
    periods = (*group.folds, group.held_out)
    later = group.inputs.take(
        np.concatenate([np.flatnonzero(p.rows(group.inputs)) for p in periods])
    )
    forecasts = {family: _out_of_fold(fits, family) for family in FAMILIES}
    known = group.inputs.with_targets()
    columns = [str(name) for name in np.array(known.columns)[usable(known, known.table)]]
    card = StationGroup(
        name=group.name,
        stations=tuple(dict.fromkeys(group.inputs.station.tolist())),
        columns=tuple(columns),
        variables=tuple(dict.fromkeys(filter(None, map(variable_of, columns)))),
        verified=tuple(np.array(HORIZONS)[verified(later)].tolist()),
        params={order.family: dict(order.params) for order, _ in fits},
        guide=encode_guide(guide_for(known)),
        caution=CAUTION,
        step_chance=STEP_CHANCE,
        combiner=Combiner.fit(forecasts, later, checkable(later), settings, group.inputs),
    )

    # The held-out period is scored by a combiner that has seen none of its outcomes.
    folds_only = later.only_targets(later.target_weeks < group.held_out.start)
    earlier = group.inputs.before(group.held_out.start)
    blind = Combiner.fit(forecasts, folds_only, checkable(folds_only), settings, earlier)
    held = group.held_out.rows(later)
    followed = replace(later.take(held), step=_of(fits, NETWORK, "held_out")[0].arrays["step"])
    combined = blind({name: values[held] for name, values in forecasts.items()}, followed)
    table = tabulate(followed, combined, card, record, settings.target)
    importance, attention = _explanation(fits, *BOOSTERS), _explanation(fits, NETWORK)
    about_group = {
        "folds": _fold_scores(group, family_means(forecasts), folds_only, settings),
        "importance": pd.DataFrame({"column": later.columns, "importance": importance}),
        "attention": pd.DataFrame({"weeks_ago": range(len(attention)), "weight": attention[::-1]}),
    }
    tables = {name: frame.assign(group=group.name) for name, frame in about_group.items()}
    return Assembled(card, tables | {"held_out": with_outcomes(table, record, settings.target)})


def _fold_scores(
    group: Group, means: Mapping[str, np.ndarray], inputs: Inputs, settings: Settings
) -> pd.DataFrame:
    """Each forecast's RMSE on each fold, blended with weights fitted on the other folds."""
    cases, rows = checkable(inputs), []
    for fold in group.folds:
        inside = fold.rows(inputs)[:, None]
        others = cases & ~inside
        blend = fit_blend(means, inputs, others if others.any() else cases, settings)
        for name, forecast in (blend(means) | {"persistence": inputs.latest[:, None]}).items():
            errors = (forecast - inputs.targets).T
            for horizon, error, scored in zip(HORIZONS, errors, (cases & inside).T, strict=True):
                if scored.any():
                    rmse = np.sqrt(np.mean(error[scored] ** 2))
                    rows.append((pd.Timestamp(fold.start), name, horizon, scored.sum(), rmse))
    return pd.DataFrame(rows, columns=["fold", "forecast", "horizon", "n", "rmse"])


def _out_of_fold(fits: Fits, family: str) -> np.ndarray:
    """The family's forecasts of every period, oldest first, with each period's seeds pooled."""
    periods: dict[np.datetime64, list[np.ndarray]] = {}
    for order, fit in fits:
        if order.family == family and order.stage != "final":
            periods.setdefault(order.cutoff, []).append(fit.arrays["forecasts"])
    return np.concatenate([pool(periods[cutoff]) for cutoff in sorted(periods)])


def _explanation(fits: Fits, *families: str) -> np.ndarray:
    held_out = [fit for family in families for fit in _of(fits, family, "held_out")]
    return np.mean([fit.arrays["explanation"] for fit in held_out], axis=0)


def _of(fits: Fits, family: str, stage: str) -> list[Fit]:
    chosen = [pair for pair in fits if pair[0].family == family and pair[0].stage == stage]
    return [fit for _, fit in sorted(chosen, key=lambda pair: pair[0].seed)]
