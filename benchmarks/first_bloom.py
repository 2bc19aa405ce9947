"""A quiet river's first blooms: SIMULATED, by joining a quiet past to another river's real counts.

    python benchmarks/first_bloom.py NAKDONG.csv HAN.csv [--peers-python PYTHON]

From 2019 the counts are those of three Nakdong weirs. A model made before 2019, as in designs.py,
forecasts 2019-2021. The figures are quantile scores, as means over the horizons.
"""

import argparse
from dataclasses import replace

import pandas as pd
from designs import LAST_DAY, SETTINGS, WITHOUT_IN_BLEND, YEARS, losses, out_of_fold, stretch
from steps import CELLS_PER_COLONY, FIRST_ORIGIN, chronos_score

from hab_ray.data.reading import read_record
from hab_ray.features import build_inputs


def joined(quiet, blooming):
    codes = {b.code: q.code for b, q in zip(blooming.stations, quiet.stations, strict=True)}
    before = quiet.samples[quiet.samples["date"] < FIRST_ORIGIN]
    after = blooming.samples[blooming.samples["date"] >= FIRST_ORIGIN]
    samples = pd.concat([before, after.assign(station=after["station"].map(codes))])
    return replace(quiet, samples=samples.sort_values(["station", "date"], ignore_index=True))


def thinned(record, factor):
    cells = record.samples["cells"] * factor // CELLS_PER_COLONY * CELLS_PER_COLONY
    return replace(record, samples=record.samples.assign(cells=cells))


def scores(record, peers_python):
    inputs = build_inputs(record, SETTINGS)
    forecasts = out_of_fold(inputs)
    cutoff = [str(year.start) for year in YEARS].index(FIRST_ORIGIN)

    def cases():
        table = losses(inputs, forecasts)
        return table[table["cutoff"] == cutoff]

    own = cases()
    found = {"hab-ray": own["quantile"].mean()}
    with WITHOUT_IN_BLEND["handing over beyond experience"]():
        found["without handing over"] = cases()["quantile"].mean()
    if peers_python:
        found["Chronos-2"] = chronos_score(record, own, peers_python)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("nakdong")
    parser.add_argument("han")
    parser.add_argument("--peers-python")
    asked = parser.parse_args()
    nakdong, han = (read_record(f, SETTINGS, until=LAST_DAY) for f in (asked.nakdong, asked.han))
    upper, lower = stretch(nakdong, slice(1, 4)), stretch(nakdong, slice(-3, None))
    records = {
        "the Han, then upper weirs": joined(han, upper),
        "the Han, then the lowest weirs": joined(han, lower),
        "300 times fewer, then the lowest weirs": joined(thinned(lower, 1 / 300), lower),
        "only zeros, then the lowest weirs": joined(thinned(lower, 0), lower),
    }
    rows = {name: scores(record, asked.peers_python) for name, record in records.items()}
    print(pd.DataFrame(rows).T.round(3).to_string())
