"""One origin's forecast with everything that a table, a page or a reply is made from."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.record import Record
from hab_ray.ensemble.columns import COMPARED_COLUMNS
from hab_ray.ensemble.model import Manifest, Model
from hab_ray.forecasting.drivers import explain, with_drivers
from hab_ray.forecasting.forecast import answer, prepare
from hab_ray.forecasting.notices import Notice, notices


@dataclass(frozen=True)
class Outlook:
    manifest: Manifest
    settings: Settings
    # As far as the forecast saw it.
    record: Record
    table: pd.DataFrame
    drivers: pd.DataFrame | None = None

    @classmethod
    def make(
        cls,
        model: Model,
        record: Record,
        settings: Settings,
        as_of: pd.Timestamp | None = None,
        drivers: bool = False,
    ) -> Self:
        question = prepare(model.manifest, record, settings, as_of)
        table = answer(model, question)
        why = explain(model, question, table) if drivers else None
        return cls(model.manifest, settings, question.record, table, why)

    def shown(self, members: bool) -> pd.DataFrame:
        """The table as users get it, with drivers if there are any."""
        table = self.table if members else self.table.drop(columns=COMPARED_COLUMNS)
        return table if self.drivers is None else with_drivers(table, self.drivers)

    def notices(self, today: date) -> list[Notice]:
        return notices(self.table, self.manifest, self.record, self.settings, today)


def has_passed(monday: date, today: date) -> bool:
    return monday + timedelta(days=7) <= today
