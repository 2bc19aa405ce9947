"""Every setting, its default, and how a TOML file changes it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hab_ray.errors import SettingsError
from hab_ray.units import concentration_factor, with_volume

HORIZONS = (1, 2, 3, 4)
MOST_SEEDS = 50
QUANTILE_LEVELS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)

CELL_UNIT = "cells/mL"
THRESHOLD_SETS: dict[str, dict[str, float]] = {
    "drinking": {"caution": 1_000, "warning": 10_000, "outbreak": 1_000_000},
    "recreation": {"caution": 20_000, "warning": 100_000},
}

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Preset = Literal["quick", "standard", "paper"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Target(Section):
    """What is forecast. Its log scale is log10(1 + value / log_offset), so that 0 stays 0."""

    column: str = "cells"
    unit: str = CELL_UNIT
    log_offset: Positive = 1.0
    thresholds: dict[str, Positive] = Field(
        default=THRESHOLD_SETS["drinking"], min_length=1, max_length=9
    )
    bloom_months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = (6, 7, 8, 9, 10)

    @property
    def first_threshold(self) -> float:
        """Where an alert begins."""
        return min(self.thresholds.values())

    @property
    def bloom_level(self) -> float:
        """Where a bloom begins. For a count it does not move with the thresholds that are set."""
        built_in = _sets_in(self.unit) if self.column == "cells" else {}
        return min(built_in.get("drinking", self.thresholds).values())

    def as_given(self) -> dict[str, Any]:
        """Its settings with what is built in left unconverted, so that it follows a later unit."""
        given = self.model_dump(exclude_unset=True)
        if self.column == "cells" and self.log_offset == _from_cell_unit(self.unit):
            given.pop("log_offset", None)
        for name, levels in _sets_in(self.unit).items():
            if given.get("thresholds") == levels:
                given["thresholds"] = name
        return given

    @model_validator(mode="before")
    @classmethod
    def _convert_the_defaults(cls, given: Any) -> Any:
        """A count's default offset and thresholds are in cells/mL, whatever its unit."""
        if not isinstance(given, Mapping) or not isinstance(unit := given.get("unit"), str):
            return given
        if given.get("column", "cells") != "cells":
            return given
        return {"log_offset": _from_cell_unit(unit) or 1.0, "thresholds": "drinking"} | dict(given)

    @field_validator("thresholds", mode="before")
    @classmethod
    def _look_up_named_set(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        if value not in THRESHOLD_SETS:
            raise ValueError(f"give {' or '.join(THRESHOLD_SETS)}, or a table of level = value")
        if not (sets := _sets_in(unit := info.data.get("unit", CELL_UNIT))):
            raise ValueError(
                f"the {value} thresholds are in {CELL_UNIT}, which cannot be converted to "
                f"{unit!r}; give thresholds as a table of level = value"
            )
        return sets[value]

    @field_validator("thresholds")
    @classmethod
    def _sort_levels(cls, levels: dict[str, float]) -> dict[str, float]:
        if len(set(levels.values())) < len(levels):
            raise ValueError("two levels have the same threshold")
        if "none" in levels:
            raise ValueError('"none" names the state below the first level')
        return dict(sorted(levels.items(), key=lambda level: level[1]))

    @model_validator(mode="after")
    def _keep_cell_defaults_for_cells(self) -> Self:
        if self.column != "cells" and not {"unit", "thresholds"} <= self.model_fields_set:
            raise ValueError("a target other than the cell count needs its unit and thresholds")
        return self


def _from_cell_unit(unit: str) -> float | None:
    return concentration_factor(CELL_UNIT, with_volume(unit))


def _sets_in(unit: str) -> dict[str, dict[str, float]]:
    """The built-in thresholds in `unit`; none if they cannot be converted to it."""
    factor = _from_cell_unit(unit)
    return {
        name: {level: round(value * factor, 6) for level, value in levels.items()}
        for name, levels in THRESHOLD_SETS.items()
        if factor
    }


class Reading(Section):
    """How files are read where they cannot say so themselves."""

    # A header as the file spells it, and the variable that it holds, or "ignore".
    columns: dict[str, str] = {}
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None


class StationSetting(Section):
    """Where a station lies, for those that the built-in table lacks or gets wrong."""

    name: str | None = None
    river: str | None = None
    order: int | None = None
    daily: tuple[str, ...] | None = None


class Budget(Section):
    """How much work training does. A value left out comes from the preset."""

    trials: int | None = Field(default=None, ge=1, le=10_000)
    folds: int | None = Field(default=None, ge=1, le=50)
    seeds: int | None = Field(default=None, ge=1, le=MOST_SEEDS)
    # Scales every family's trees or epochs.
    effort: Positive | None = None


class Settings(Section):
    """Every setting; docs/settings.md says what each means."""

    preset: Preset = "standard"
    seed: int = Field(default=0, ge=0, lt=2**31)
    pooling: Literal["all", "station"] = "all"
    boosters: Literal["bagged", "stacked"] = "bagged"
    # A backtest counts a chance of an alert this high, or higher, as a call.
    call_chance: float = Field(default=0.4, gt=0, lt=1)
    gpu: Literal["auto", "require", "off"] = "auto"
    max_cpus: int | None = Field(default=None, ge=1)
    target: Target = Target()
    reading: Reading = Reading()
    stations: dict[str, StationSetting] = {}
    budget: Budget = Budget()

    @property
    def apart(self) -> bool:
        """Whether each station has members of its own, as in the paper."""
        return self.pooling == "station" or self.preset == "paper"

    def updated(self, config: "Config" = None, **options: Any) -> Self:
        """These settings under a TOML file or a mapping, then under the options that are given."""
        changes = _changes_in(config) | {k: v for k, v in options.items() if v is not None}
        own = self.model_dump(exclude_unset=True)
        if "target" in own:
            own["target"] = self.target.as_given()
        merged = _merged(own, changes)
        try:
            return self.model_validate(merged)
        except ValidationError as error:
            source = config if isinstance(config, str | Path) else "settings"
            raise SettingsError(f"{source}: {_describe(error)}") from None


Config = Settings | Mapping[str, Any] | str | Path | None


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, except thresholds, which come as a whole set."""
    merged = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, Mapping) and isinstance(under.get(key), dict)
        merged[key] = _merged(under[key], value) if both_tables and key != "thresholds" else value
    return merged


def _changes_in(config: Config) -> dict[str, Any]:
    if isinstance(config, Settings):
        return config.model_dump(exclude_unset=True)
    if not isinstance(config, str | Path):
        return dict(config or {})
    try:
        return tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{config}: cannot read the settings: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{config}: save the settings as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f'{config}: not TOML, where text needs "quotes": {error}') from None


def _describe(error: ValidationError) -> str:
    return "; ".join(
        ".".join(map(str, fault["loc"]))
        + ": "
        + ("unknown setting" if fault["type"] == "extra_forbidden" else fault["msg"])
        for fault in error.errors()
    )
