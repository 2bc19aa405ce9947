"""What each ingredient adds, on rolling years before 2022 and on four kinds of river.

    python benchmarks/designs.py NAKDONG.csv RAIN.csv HAN.csv [--lake FOLDER]

Members are fitted with default parameters and one seed on the years before each of 2017-2021, and
then left to forecast up to three years, as a model in use is. They are combined with weights from
earlier years' out-of-fold forecasts. The files are cut at the end of 2021 as they are read. Lower
is better. A lake, such as Daecheong with its long record of genera, stays out of the mean.
"""

import argparse
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.ensemble.columns import COMPARED
from hab_ray.ensemble.combiner import Combiner
from hab_ray.ensemble.experience import Experience
from hab_ray.ensemble.spread import quantile_loss, quantiles
from hab_ray.features import Inputs, build_inputs
from hab_ray.features.causal import otherwise
from hab_ray.models import FAMILIES
from hab_ray.training.folds import Period
from hab_ray.training.plan import FitOrder, Group
from hab_ray.training.tasks import fit

SETTINGS = Settings()
LAST_DAY = pd.Timestamp("2021-12-31")
YEARS = [Period(*np.array([y, y + 1]).astype(str).astype("M8[D]")) for y in range(2015, 2022)]
FIRST_SCORED = 2
IN_USE = [Period(year.start, YEARS[min(n + 2, len(YEARS) - 1)].end) for n, year in enumerate(YEARS)]


@contextmanager
def without_wander():
    kept_apart = patch.dict("hab_ray.models.guide._KEPT", clear=True)
    with kept_apart, patch("hab_ray.models.two_part.YEARLY_WANDER", np.zeros(2)):
        yield


WITHOUT_INPUTS = {
    "neighbours": ("upstream.", "river.", "own.rank", "own.standing", "own.above_river"),
    "water temperature": ("water.",),
    "rain": ("daily.",),
    "genera": ("genera.",),
    "the size of small counts": ("river.traces",),
    "levels with a floor": ("own.bloom", "river.bloom"),
}
WITHOUT_IN_MEMBERS = {
    "following the drift of zeros": lambda: patch("hab_ray.models.drift.LARGEST_SHIFT", 0),
    "caution about zeros": lambda: patch("hab_ray.training.tasks.CAUTION", 0),
    "following steps": lambda: patch("hab_ray.training.tasks.STEP_CHANCE", 0),
    "a level that wanders": without_wander,
    "the guide under the boosters": lambda: patch("hab_ray.models.booster.GUIDE_SHARE", 0),
}
WITHOUT_IN_BLEND = {
    "handing over beyond experience": lambda: patch.object(Experience, "of", return_value=None),
    "shrunk weights": lambda: patch("hab_ray.ensemble.blend.PRIOR_WEEKS", 1e-3),
    "the kernel ridge's second vote": lambda: patch.dict(
        "hab_ray.ensemble.blend.VOTES", clear=True
    ),
    "the kernel ridge": lambda: patch.dict(
        FAMILIES, {name: f for name, f in FAMILIES.items() if f.searched}, clear=True
    ),
}


def stretch(record, stations):
    kept = record.stations[stations]
    samples = record.samples[record.samples["station"].isin([s.code for s in kept])]
    return replace(record, samples=samples, stations=kept)


def rivers(nakdong, rain, han, lake):
    weirs = read_record(nakdong, SETTINGS, until=LAST_DAY)
    records = {
        "Nakdong": read_record([nakdong, rain], SETTINGS, until=LAST_DAY),
        "three weirs": stretch(weirs, slice(1, 4)),
        "one weir": stretch(weirs, slice(6, 7)),
        "Han": read_record(han, SETTINGS, until=LAST_DAY),
    }
    if lake:
        records["lake"] = read_record(lake, SETTINGS, until=LAST_DAY)
    return {name: build_inputs(record, SETTINGS) for name, record in records.items()}


def out_of_fold(inputs):
    """For each cutoff, every family's forecasts of its years in use."""
    group = Group("all", inputs, tuple(YEARS[:-1]), YEARS[-1], effort=1.0, seed=0)

    def forecasts(family, years, seed):
        order = FitOrder("all", family, {}, "fold", years.start, years.end, seed)
        return fit(group, order).arrays["forecasts"]

    return [{f: forecasts(f, years, n) for f in FAMILIES} for n, years in enumerate(IN_USE)]


def losses(inputs, forecasts):
    """For each case: every forecast's squared error, and the final one's quantile loss."""
    parts, tables = [inputs.take(years.rows(inputs)) for years in IN_USE], []
    first_year = [year.rows(part) for year, part in zip(YEARS, parts, strict=True)]
    for now in range(FIRST_SCORED, len(YEARS)):
        known = Inputs.concatenate([parts[n].take(first_year[n]) for n in range(now)])
        known = known.only_targets(known.target_weeks < YEARS[now].start)
        earlier = {
            family: np.concatenate([forecasts[n][family][first_year[n]] for n in range(now)])
            for family in FAMILIES
        }
        part, latest = parts[now], parts[now].latest[:, None]
        learned = inputs.before(YEARS[now].start)
        made = Combiner.fit(earlier, known, known.cases, SETTINGS, learned)(forecasts[now], part)
        means = made.means | {"persistence": latest, "seasonal": otherwise(part.usual, latest)}
        columns = {name: (mean - part.targets) ** 2 for name, mean in means.items()}
        columns["quantile"] = quantile_loss(quantiles(made.paths), part.targets)
        table = pd.DataFrame({name: values[part.cases] for name, values in columns.items()})
        rows, steps = np.nonzero(part.cases)
        keys = {"station": part.station[rows], "origin": part.origin[rows], "horizon": steps + 1}
        tables.append(table.assign(cutoff=now, observed=part.targets[part.cases], **keys))
    return pd.concat(tables)


def scores(cases):
    """RMSE and the quantile score, as means over cutoffs and horizons."""
    means = cases.groupby(["cutoff", "horizon"]).mean(numeric_only=True)
    return (means**0.5).assign(quantile=means["quantile"]).mean()


def designs(inputs):
    forecasts = out_of_fold(inputs)
    whole = scores(losses(inputs, forecasts))
    yield from ((label, whole[name], np.nan) for name, label in COMPARED.items())
    yield "final blend", whole["final"], whole["quantile"]
    for name in (*WITHOUT_INPUTS, *WITHOUT_IN_MEMBERS, *WITHOUT_IN_BLEND):
        dropped = [column.startswith(WITHOUT_INPUTS.get(name, ())) for column in inputs.columns]
        unseen = [channel.startswith(WITHOUT_INPUTS.get(name, ())) for channel in inputs.channels]
        fewer = replace(
            inputs,
            table=np.where(dropped, np.nan, inputs.table),
            window=np.where(unseen, np.nan, inputs.window),
        )
        refit = name in WITHOUT_IN_MEMBERS or not np.isnan(inputs.table[:, dropped]).all()
        with (WITHOUT_IN_MEMBERS | WITHOUT_IN_BLEND).get(name, nullcontext)():
            found = scores(losses(inputs, out_of_fold(fewer) if refit else forecasts))
        yield f"without {name}", found["final"], found["quantile"]
    apart = [inputs.take(inputs.station == code) for code in np.unique(inputs.station)]
    found = scores(pd.concat(losses(station, out_of_fold(station)) for station in apart))
    yield "without pooling", found["final"], found["quantile"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for argument in ("nakdong", "rain", "han"):
        parser.add_argument(argument)
    parser.add_argument("--lake")
    results = pd.DataFrame(
        [
            (river, *row)
            for river, inputs in rivers(**vars(parser.parse_args())).items()
            for row in designs(inputs)
        ],
        columns=["river", "design", "RMSE", "quantile score"],
    )
    for measure in ("RMSE", "quantile score"):
        table = results.pivot_table(measure, "design", "river", sort=False)
        table["mean"] = table.drop(columns="lake", errors="ignore").mean(axis=1)
        print(measure, table.round(4).to_string(), sep="\n", end="\n\n")
