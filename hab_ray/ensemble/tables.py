"""An archive's tables. pandas would build any columns and types that a table's schema names."""

import io
import json
from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, FailFast, Field

from hab_ray.config import Target
from hab_ray.ensemble.columns import COMPARED_COLUMNS, QUANTILE_COLUMNS, chance_column
from hab_ray.ensemble.json_limits import refuse_sprawling
from hab_ray.models.checks import require

MOST_COLUMNS = 200
# Far past any real value on the log scale. A chart's axis has a tick for each unit of it.
HIGHEST_LOG = 50
ON_LOG_SCALE = r"^(observed|q\d+|mean(_.*)?)$"

TableName = Literal["held_out", "folds", "trials", "importance", "attention"]

# The columns that pages and scores read, besides the chance of each threshold.
NEEDED: dict[TableName, list[str]] = {
    "held_out": [
        *("station", "name", "origin", "horizon", "week", "mean", "observed", "observed_level"),
        *("count_age_weeks", "last_count", "alert_level", "p_alert_by", "verified", "lacked"),
        *QUANTILE_COLUMNS,
        *COMPARED_COLUMNS,
    ],
    "folds": [],
    "trials": ["station", "family", "trial", "loss", "seconds"],
    "importance": ["column", "importance"],
    "attention": ["weeks_ago", "weight"],
}


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Column(Part):
    name: str
    type: Literal["string", "number", "integer", "boolean", "datetime"]
    extDtype: Literal["str"] = "str"


class Schema(Part):
    fields: list[Column] = Field(max_length=MOST_COLUMNS)
    pandas_version: str


class StoredTable(Part):
    layout: Schema = Field(alias="schema")
    data: Annotated[list[dict], FailFast()]


def read_table(content: bytes, name: TableName, target: Target) -> pd.DataFrame:
    _check(json.loads(content))
    table = pd.read_json(io.BytesIO(content), orient="table")
    chances = map(chance_column, target.thresholds.values()) if name == "held_out" else ()
    for column in (*NEEDED[name], *chances):
        require(column in table, f"it has no column {column!r}")
    logs = table.filter(regex=ON_LOG_SCALE).astype(float)
    require(not (logs.abs() > HIGHEST_LOG).any(axis=None), "it holds an impossible count")
    return table


def _check(parsed: dict) -> None:
    refuse_sprawling(parsed | {"data": None})
    stored = StoredTable.model_validate(parsed)
    names = [column.name for column in stored.layout.fields]
    require(all(list(row) == names for row in stored.data), "a row does not fit the columns")
