"""What the three gradient boosters share: a model per horizon that corrects the guide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from safetensors.numpy import save

from hab_ray.config import HORIZONS
from hab_ray.features import Inputs
from hab_ray.models.base import Files, Lesson, Params
from hab_ray.models.checks import require
from hab_ray.models.checks.tensors import read_tensors, shaped
from hab_ray.models.guide import Guide, guide_for
from hab_ray.models.scaling import Scaler

FEWEST_TARGETS = 5
# Left a part of the level to learn, trees can bend it where a line cannot.
GUIDE_SHARE = 0.8


@dataclass(frozen=True)
class Examples:
    table: np.ndarray
    corrections: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Booster(ABC):
    scaler: Scaler
    # None in the paper's recipe, whose boosters forecast the level itself.
    guide: Guide | None
    # By horizon. Where there was nothing to learn, the mean correction stands alone.
    models: dict[int, Any]
    means: np.ndarray

    SUFFIX: ClassVar[str]
    DEFAULTS: ClassVar[Params]

    @classmethod
    def fit(cls, lesson: Lesson, params: Params) -> Self:
        inputs = lesson.inputs
        scaler = Scaler.fit(inputs, inputs.table, inputs.columns)
        table = scaler(inputs.table, inputs.columns)
        params = dict(params if inputs.paper and params else {**cls.DEFAULTS, **params})
        trees = lesson.scaled(params.pop("n_estimators"))
        guide = guide_for(inputs)
        start, weights = _start(guide, inputs), lesson.resampled_weights
        models, means = {}, np.zeros(len(HORIZONS))
        for index, horizon in enumerate(HORIZONS):
            corrections = inputs.targets[:, index] - start[:, index]
            rows = ~np.isnan(corrections) & (weights > 0)
            if rows.sum() < FEWEST_TARGETS:
                continue
            means[index] = np.average(corrections[rows], weights=weights[rows])
            examples = Examples(table[rows], corrections[rows] - means[index], weights[rows])
            if np.ptp(examples.corrections) > 1e-6 and np.ptp(examples.table, axis=0).any():
                models[horizon] = cls.grow(
                    examples, params, trees, lesson.seed + horizon, inputs.paper
                )
        return cls(scaler, guide, models, means)

    def predict(self, inputs: Inputs) -> np.ndarray:
        table = self.scaler(inputs.table, inputs.columns)
        forecasts = _start(self.guide, inputs) + self.means
        for horizon, model in self.models.items():
            forecasts[:, horizon - 1] += self.apply(model, table)
        return forecasts[..., None]

    def explain(self, inputs: Inputs) -> np.ndarray:
        """Rows by horizons by the inputs' columns: how far each moved the forecast."""
        table = self.scaler(inputs.table, inputs.columns)
        moves = np.zeros((len(inputs), len(HORIZONS), table.shape[1]))
        for horizon, model in self.models.items():
            moves[:, horizon - 1] = self.attribute(model, table)[:, :-1]
        moves = self.scaler.in_place_of(moves, inputs.columns)
        return moves + GUIDE_SHARE * self.guide.explain(inputs) if self.guide else moves

    def save(self) -> Files:
        files = {f"h{h}.{self.SUFFIX}": self.dump(model) for h, model in self.models.items()}
        tensors = self.scaler.tensors() | (self.guide.tensors() if self.guide else {})
        return files | {"inputs.safetensors": save(tensors | {"means": self.means})}

    @classmethod
    def load(cls, files: Files) -> Self:
        tensors = read_tensors(files["inputs.safetensors"])
        scaler, means = Scaler.from_tensors(tensors), shaped(tensors, "means", len(HORIZONS))
        names = {horizon: f"h{horizon}.{cls.SUFFIX}" for horizon in HORIZONS}
        # Trees under another name would be left out of the forecast unnoticed.
        require(files.keys() <= {"inputs.safetensors", *names.values()}, "it has an unknown file")
        columns = len(scaler.names)
        models = {h: cls.parse(files[name], columns) for h, name in names.items() if name in files}
        return cls(scaler, Guide.from_tensors(tensors), models, means)

    @staticmethod
    @abstractmethod
    def grow(examples: Examples, params: Params, trees: int, seed: int, paper: bool) -> Any: ...

    @staticmethod
    @abstractmethod
    def apply(model: Any, table: np.ndarray) -> np.ndarray: ...

    @staticmethod
    @abstractmethod
    def attribute(model: Any, table: np.ndarray) -> np.ndarray:
        """The library's own contributions: one per column, then the bias."""

    @staticmethod
    @abstractmethod
    def dump(model: Any) -> bytes: ...

    @staticmethod
    @abstractmethod
    def parse(native: bytes, columns: int) -> Any:
        """The library's model of `columns` inputs, from bytes that may be anything."""


def _start(guide: Guide | None, inputs: Inputs) -> np.ndarray:
    return GUIDE_SHARE * guide.mean(inputs) if guide else np.zeros(inputs.anchor.shape)
