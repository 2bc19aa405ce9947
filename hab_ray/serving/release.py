"""Everything that one deployment of the graph serves: a model, its settings and a record."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from hab_ray.config import Config, Settings
from hab_ray.data.sources import Source, Sources, as_list
from hab_ray.ensemble.archive import pack, unpack
from hab_ray.ensemble.model import Model
from hab_ray.errors import ModelError
from hab_ray.forecasting.forecast import prepare
from hab_ray.forecasting.outlook import Outlook
from hab_ray.serving.feed import Snapshot, anchored, read_snapshot

# A release is kept in Serve's checkpoint, which is one message to Ray's control store.
MOST_MODEL_BYTES = 400_000_000


@dataclass(frozen=True)
class Release:
    """It travels whole, so that a replica can start whatever has since happened to the files."""

    archive: bytes = field(repr=False)
    settings: Settings
    sources: tuple[Source, ...]
    snapshot: Snapshot

    @classmethod
    def of(
        cls, model: Model, data: Sources, config: Config, last_good: Snapshot | None = None
    ) -> Self:
        settings = model.settings(config)
        sources = tuple(map(anchored, as_list(data)))
        snapshot = read_snapshot(sources, settings, last_good)
        # Refuses a model that was trained past the record.
        prepare(model.manifest, snapshot.record, settings)
        archive = pack(model)
        if len(archive) > MOST_MODEL_BYTES:
            raise ModelError(f"{model.source} is too large to serve: the limit is 400 MB.")
        return cls(archive, settings, sources, snapshot)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.archive).hexdigest()

    def model(self) -> Model:
        return unpack(self.archive, "the model")

    def try_out(self) -> None:
        """Forecast once with every member, in this process. Raises if the model is damaged."""
        Outlook.make(self.model(), self.snapshot.record, self.settings)
