"""A trained model: its manifest, its tables, and its members, which load on first use."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from safetensors.numpy import save

from hab_ray.config import CELL_UNIT, HORIZONS, THRESHOLD_SETS, Config, Settings
from hab_ray.data.record import Station
from hab_ray.data.stations import name_key
from hab_ray.ensemble.combiner import Combiner
from hab_ray.ensemble.spread import WIDTHS
from hab_ray.ensemble.tables import HIGHEST_LOG, TableName, read_table
from hab_ray.errors import ModelError, SettingsError
from hab_ray.features import Inputs
from hab_ray.models import BOOSTERS, FAMILIES
from hab_ray.models.base import DRAWS, Explains, Files, Member, pool
from hab_ray.models.checks import require
from hab_ray.models.checks.tensors import read_tensors
from hab_ray.models.drift import adapted
from hab_ray.models.guide import Guide
from hab_ray.units import concentration_factor

FORMAT = 6
MOST_GROUP_COLUMNS = 1000
# Listing faults takes memory, and a file can hold one in every value.
MOST_FAULTS_LISTED = 100


class StationGroup(BaseModel):
    """Stations that share their members."""

    model_config = ConfigDict(frozen=True)

    name: str
    stations: tuple[str, ...]
    columns: tuple[str, ...] = Field(max_length=MOST_GROUP_COLUMNS)
    # The water readings and daily series among the columns.
    variables: tuple[str, ...] = Field(max_length=MOST_GROUP_COLUMNS)
    # Horizons that had enough out-of-fold cases to be checked.
    verified: tuple[int, ...]
    params: dict[str, dict[str, Any]]
    combiner: Combiner
    # Safetensors in base64, kept here so that preparing a forecast needs only the manifest.
    guide: str = Field(repr=False)
    # See models/drift.py. Format 1 had none.
    caution: float = Field(default=0, ge=0, le=1)
    # See models/steps.py. Formats 1 and 2 had none.
    step_chance: float = Field(default=0, ge=0, le=0.001)

    @model_validator(mode="after")
    def _refuse_unsound_combiner(self) -> Self:
        blend, spread = self.combiner.blend, self.combiner.spread
        for weights, known in (
            (blend.stack, {*BOOSTERS}),
            (blend.weights, {*FAMILIES, "bagged", "stacked"}),
        ):
            shares = all(0 <= weight <= 1 for weight in weights.values())
            require(weights and weights.keys() <= known and shares, "the weights make no blend")
        require(0 < spread.width <= 2 * max(WIDTHS), "the spread has an impossible width")
        ordered = [sorted(ranks) for ranks in spread.ranks]
        require(ordered == [list(range(DRAWS))] * len(HORIZONS), "the spread's ranks are unsound")
        return self

    def adapted(self, inputs: Inputs, trained: np.datetime64) -> Inputs:
        """`inputs` with the changes known at each origin from the week `trained` on."""
        with sound("The model", "manifest"):
            require({*self.columns} <= {*inputs.columns}, "it names an unknown input")
            guide = self.decoded_guide()
            return (
                adapted(inputs, guide, trained, self.caution, self.step_chance) if guide else inputs
            )

    def decoded_guide(self) -> Guide | None:
        return (
            Guide.from_tensors(read_tensors(base64.b64decode(self.guide))) if self.guide else None
        )


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    product: Literal["hab-ray"] = "hab-ray"
    format: int = FORMAT
    # A hash of the members and their weights: equal ids give equal forecasts.
    id: str
    fingerprint: str
    trained_until: date
    simulated: bool
    settings: Settings
    stations: tuple[Station, ...] = Field(fail_fast=True)
    skipped: dict[str, str]
    groups: tuple[StationGroup, ...] = Field(min_length=1, fail_fast=True)
    libraries: dict[str, str]
    stage_seconds: dict[str, float]

    def station(self, code: str) -> Station | None:
        """The station that it was trained on, though the code's case or spacing has changed."""
        return self._stations_by_key.get(name_key(code))

    @cached_property
    def _stations_by_key(self) -> dict[str, Station]:
        return {name_key(station.code): station for station in self.stations}


@dataclass(frozen=True)
class Model:
    """A trained ensemble. `files` holds members and tables under their names in the archive."""

    manifest: Manifest
    files: Mapping[str, bytes] = field(repr=False)
    source: str = "the model"
    _members: dict[tuple[int, str], list[Member]] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        stations, until = len(self.manifest.stations), self.manifest.trained_until
        return f"<hab-ray model {self.manifest.id}: {stations} stations, trained until {until}>"

    def settings(self, config: Config = None) -> Settings:
        """The settings it was trained with, under the changes that a trained model can take."""
        trained = self.manifest.settings
        # Up to format 4, a built-in set was stored in cells/mL whatever the unit.
        if self.manifest.format <= 4 and concentration_factor(CELL_UNIT, trained.target.unit):
            for named, levels in THRESHOLD_SETS.items():
                if levels == self.manifest.settings.target.thresholds:
                    trained = trained.updated({"target": {"thresholds": named}})
        settings = trained.updated(config)
        for name in ("column", "unit", "log_offset"):
            if getattr(settings.target, name) != (was := getattr(trained.target, name)):
                raise SettingsError(
                    f"target.{name}: the model was trained with {was!r}; train again to change it."
                )
        return settings.model_copy(update={"preset": trained.preset})

    def table(self, name: TableName) -> pd.DataFrame:
        with sound(self.source, table_file(name)):
            return read_table(self.files[table_file(name)], name, self.manifest.settings.target)

    def members(self, group: int, family: str) -> list[Member]:
        if (group, family) not in self._members:
            seeds = self._seeds.get(member_folder(group, family, ""), {})
            member = FAMILIES[family].member
            with sound(self.source, f"{family} member"):
                self._members[group, family] = [member.load(seeds[key]) for key in sorted(seeds)]
        return self._members[group, family]

    @cached_property
    def _seeds(self) -> dict[str, dict[str, Files]]:
        """Each seed's files, under the folder of its group and family."""
        found: dict[str, dict[str, Files]] = {}
        for path, content in self.files.items():
            if path.count("/") > 1:
                family, seed, name = path.rsplit("/", 2)
                found.setdefault(f"{family}/", {}).setdefault(seed, {})[name] = content
        return found

    def predict(self, group: int, family: str, inputs: Inputs) -> np.ndarray:
        """One family's forecast, bagged over its seeds."""
        members = self.members(group, family)
        with sound(self.source, f"{family} member"):
            forecast = pool(member.predict(inputs) for member in members)
            whole = forecast.shape[:2] == (len(inputs), len(HORIZONS))
            require(whole and (np.abs(forecast) <= HIGHEST_LOG).all(), "it gives no forecast")
        return forecast

    def explain(self, group: int, family: str, inputs: Inputs) -> np.ndarray:
        """A booster's contributions or the network's attention, averaged over its seeds."""
        members = [member for member in self.members(group, family) if isinstance(member, Explains)]
        with sound(self.source, f"{family} member"):
            moves = np.mean([member.explain(inputs) for member in members], axis=0)
            require(np.isfinite(moves).all(), "it gives no explanation")
        return moves


@contextmanager
def sound(source: str, part: str) -> Iterator[None]:
    """Any failure as a ModelError: each library has its own for bytes that it cannot use."""
    try:
        yield
    except Exception as error:
        raise ModelError(f"{source} is damaged: {part}: {_cause(error):.300}") from None


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if not isinstance(error, ValidationError):
        return str(error)
    if error.error_count() > MOST_FAULTS_LISTED:
        return f"{error.error_count():,} faults"
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))!r}: {fault['msg']}"


def encode_guide(guide: Guide | None) -> str:
    return base64.b64encode(save(guide.tensors())).decode() if guide else ""


def member_folder(group: int, family: str, seed: int | str) -> str:
    return f"members/{group}/{family}/{seed}"


def table_file(name: str) -> str:
    return f"tables/{name}.json"
