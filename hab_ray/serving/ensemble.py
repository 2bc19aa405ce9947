"""The ensemble as deployments: one per family, and the combiner that calls them all at once.

Serve replaces deployments one by one, so in a swap an old ingress meets new replicas and a new
ingress old ones. Every call therefore names its model, and a replica that lacks it fetches it.
"""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ray.serve.handle import DeploymentHandle

from hab_ray.ensemble.combiner import Combined
from hab_ray.ensemble.model import Model, member_folder
from hab_ray.features import Inputs
from hab_ray.models import FAMILIES
from hab_ray.serving.replica_port import keep_to_the_nodes_address

# The model that is leaving and the one that is coming.
MODELS_HELD = 2

# A station group's number, and rows for its members.
GroupRows = tuple[int, Inputs]


@dataclass(frozen=True)
class ModelRef:
    """A model in Ray's object store, and the digest of its archive."""

    digest: str
    stored: Any


class Shelf:
    """The models last asked for, each cut down to one family's members, or to its manifest."""

    def __init__(self, family: str | None) -> None:
        self._family = family
        self._models: dict[str, Model] = {}

    async def take(self, wanted: ModelRef) -> Model:
        model = self._models.pop(wanted.digest, None) or self._own_part(await wanted.stored)
        self._models[wanted.digest] = model
        for digest in list(self._models)[:-MODELS_HELD]:
            del self._models[digest]
        return model

    def _own_part(self, model: Model) -> Model:
        groups = range(len(model.manifest.groups))
        own = tuple(member_folder(group, self._family, "") for group in groups if self._family)
        return replace(model, files={k: v for k, v in model.files.items() if k.startswith(own)})


class FamilyDeployment:
    """One family's seed members, all of which answer in one call."""

    def __init__(self, family: str) -> None:
        keep_to_the_nodes_address()
        self._family = family
        self._shelf = Shelf(family)
        # XGBoost and LightGBM would spend a second importing scikit-learn for unused wrappers.
        sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
        # Imports the family's library, so that a replica takes requests only once it has it.
        _ = FAMILIES[family].member

    async def predict(self, wanted: ModelRef, batch: Sequence[GroupRows]) -> list[np.ndarray]:
        model = await self._shelf.take(wanted)
        return [model.predict(group, self._family, inputs) for group, inputs in batch]

    async def explain(self, wanted: ModelRef, batch: Sequence[GroupRows]) -> list[np.ndarray]:
        model = await self._shelf.take(wanted)
        return [model.explain(group, self._family, inputs) for group, inputs in batch]


class CombinerDeployment:
    """Bags, stacks and blends. If any family fails, so does the call."""

    def __init__(self, families: Mapping[str, DeploymentHandle]) -> None:
        keep_to_the_nodes_address()
        self._predict = {name: h.options(method_name="predict") for name, h in families.items()}
        self._explain = {name: h.options(method_name="explain") for name, h in families.items()}
        self._shelf = Shelf(None)

    async def combine(self, wanted: ModelRef, batch: Sequence[GroupRows]) -> list[Combined]:
        groups = (await self._shelf.take(wanted)).manifest.groups
        forecasts = await _ask(self._predict, wanted, batch)
        return [
            groups[group].combiner(by_family, inputs)
            for (group, inputs), by_family in zip(batch, forecasts, strict=True)
        ]

    async def explain(
        self, wanted: ModelRef, batch: Sequence[GroupRows], families: Sequence[str]
    ) -> list[dict[str, np.ndarray]]:
        return await _ask({name: self._explain[name] for name in families}, wanted, batch)


async def _ask(
    families: Mapping[str, DeploymentHandle], wanted: ModelRef, batch: Sequence[GroupRows]
) -> list[dict[str, np.ndarray]]:
    """For each part of the batch, each family's answer."""
    answers = await asyncio.gather(*(family.remote(wanted, batch) for family in families.values()))
    return [dict(zip(families, part, strict=True)) for part in zip(*answers, strict=True)]
