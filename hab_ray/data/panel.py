"""Samples to weeks, and the daily values that belong to a station."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hab_ray.config import Target
from hab_ray.data.record import Record, Station, to_log

# Day 0, 1970-01-01, was a Thursday.
_DAYS_SINCE_MONDAY = 3


def week_numbers(dates: NDArray[np.datetime64]) -> NDArray[np.int64]:
    return (dates.astype("datetime64[D]").astype(np.int64) + _DAYS_SINCE_MONDAY) // 7


def weekly_panel(record: Record, target: Target) -> pd.DataFrame:
    """A row for every Monday from a station's first week to its last, in the record's order.

    `samples` is how many had a count, `log_cells` the mean of their logs and `last_sample` the day
    of the last. The other variables are plain means. A week with no sample stays empty.
    """
    samples = record.samples
    codes = pd.Index([station.code for station in record.stations], dtype="str")
    place, names = pd.factorize(samples["station"].array)
    station = codes.get_indexer(names)[place]
    dates = samples["date"].to_numpy()
    week = week_numbers(dates)

    first, last = np.full(len(codes), 1 << 30), np.full(len(codes), -(1 << 30))
    np.minimum.at(first, station, week)
    np.maximum.at(last, station, week)
    lengths = np.maximum(last - first + 1, 0)
    offsets = np.cumsum(lengths) - lengths - first
    row, height = offsets[station] + week, int(lengths.sum())

    def count(values: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.bincount(row[~np.isnan(values)], minlength=height)

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        counts = count(values)
        totals = np.bincount(row, np.where(np.isnan(values), 0, values), minlength=height)
        return totals / np.where(counts, counts, np.nan)

    log_cells = to_log(samples["cells"].to_numpy(), target)
    counted = ~np.isnan(log_cells)
    last_sample = np.full(height, "NaT", dates.dtype)
    np.maximum.at(last_sample.view(np.int64), row[counted], dates[counted].view(np.int64))
    mondays = (np.arange(height) - np.repeat(offsets, lengths)) * 7 - _DAYS_SINCE_MONDAY
    columns = {
        "station": codes.array.take(np.repeat(np.arange(len(codes)), lengths)),
        "week": mondays.astype("datetime64[D]").astype(dates.dtype),
        "samples": count(log_cells),
        "log_cells": mean(log_cells),
        "last_sample": last_sample,
    }
    variables = [name for name in samples.columns if name not in ("station", "date", "cells")]
    return pd.DataFrame(columns | {name: mean(samples[name].to_numpy()) for name in variables})


def daily_values(record: Record, station: Station) -> pd.DataFrame:
    """The variables of the station's daily series, by date. An absent day is unknown.

    Where two series have a value, the one that comes first in `station.daily` stands.
    """
    daily = record.daily
    variables = [name for name in daily.columns if name not in ("series", "date")]
    series = daily["series"].array
    parts = [np.flatnonzero(series == name) for name in station.daily]
    rows = np.concatenate([np.zeros(0, np.intp), *parts])
    days = daily["date"].to_numpy()[rows]
    # NumPy sorts integers several times faster than dates.
    numbers, slot = np.unique(days.view(np.int64), return_inverse=True)
    dates = numbers.view(days.dtype)
    columns = {}
    for name in variables:
        given = daily[name].to_numpy()[rows]
        known = np.flatnonzero(~np.isnan(given))
        if len(known):
            slots, firsts = np.unique(slot[known], return_index=True)
            columns[name] = np.full(len(dates), np.nan)
            columns[name][slots] = given[known[firsts]]
    return pd.DataFrame(columns, index=pd.DatetimeIndex(dates, name="date"))
