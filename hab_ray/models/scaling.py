"""Which inputs a member uses, on what scale, and what stands in for a missing one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hab_ray.features import Inputs
from hab_ray.models.checks import require
from hab_ray.models.checks.tensors import shaped

# Beyond this many standard deviations, a value is read as merely extreme.
LIMIT = 4
LEAST_COVERAGE = 0.2
# Over ten times all the inputs' names together. An array of names is as wide as its longest.
MOST_NAMES_BYTES = 8000


@dataclass(frozen=True)
class Scaler:
    """Keeps columns by name. A gap becomes the training mean: ordinary weather, never dry."""

    names: np.ndarray
    mean: np.ndarray
    offset: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, inputs: Inputs, values: np.ndarray, names: Sequence[str], skip: tuple[str, ...] = ()
    ) -> Self:
        keep = usable(inputs, values) & [not name.startswith(skip) for name in names]
        # A member needs one column, even if nothing varies.
        keep[0] = True
        kept = values[:, keep].astype(float)
        mean = np.nanmean(kept, axis=0)
        offset = np.nanmin(kept, axis=0) if inputs.paper else mean
        scale = np.nanmax(kept, axis=0) - offset if inputs.paper else np.nanstd(kept, axis=0)
        return cls(np.array(names)[keep], mean, offset, np.maximum(scale, 1e-3))

    def __call__(self, values: np.ndarray, names: Sequence[str]) -> np.ndarray:
        kept = values[..., [names.index(name) for name in self.names]]
        scaled = (np.where(np.isnan(kept), self.mean, kept) - self.offset) / self.scale
        return np.clip(scaled, -LIMIT, LIMIT).astype(np.float32)

    def in_place_of(self, values: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Values by kept column, as values by each of `names`, with 0 for the others."""
        spread = np.zeros((*values.shape[:-1], len(names)))
        spread[..., [names.index(name) for name in self.names]] = values
        return spread

    def tensors(self, prefix: str = "scaler") -> dict[str, np.ndarray]:
        return {
            f"{prefix}.names": np.frombuffer("\n".join(self.names).encode(), np.uint8),
            f"{prefix}.values": np.stack([self.mean, self.offset, self.scale]),
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, np.ndarray], prefix: str = "scaler") -> Self:
        listed = tensors[f"{prefix}.names"]
        require(listed.nbytes <= MOST_NAMES_BYTES, f"{prefix} names too many columns")
        names = listed.tobytes().decode().split("\n")
        require(len(set(names)) == len(names), f"{prefix} names a column twice")
        return cls(np.array(names), *shaped(tensors, f"{prefix}.values", 3, len(names)))


def usable(inputs: Inputs, values: np.ndarray) -> np.ndarray:
    """Columns that vary and are still measured: one that the last year lacks will not come back."""
    known = ~np.isnan(values)
    last_year = inputs.origin > inputs.origin.max() - np.timedelta64(365, "D")
    coverage = np.minimum(known.mean(axis=0), known[last_year].mean(axis=0))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return (coverage >= LEAST_COVERAGE) & (np.nanstd(values, axis=0) > 1e-6)
