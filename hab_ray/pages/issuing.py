"""The bulletin from a model in this process, with its track record worked out."""

from datetime import date

import pandas as pd

from hab_ray.ensemble.model import Model
from hab_ray.evaluation.track_record import replayed
from hab_ray.forecasting.outlook import Outlook
from hab_ray.pages.bulletin import bulletin
from hab_ray.pages.text import Language


def issue_bulletin(
    model: Model,
    outlook: Outlook,
    today: date,
    as_of: pd.Timestamp | None = None,
    logged: pd.DataFrame | None = None,
    language: Language | None = None,
) -> str:
    """`logged` holds forecasts as they were issued, which go before any that are replayed."""
    origin = outlook.table["origin"].iloc[0]
    earlier = [logged, replayed(model, outlook.record, outlook.settings, origin)]
    known = [table for table in earlier if table is not None and len(table)]
    return bulletin(
        outlook,
        today,
        pd.concat(known, ignore_index=True) if known else None,
        held_out=model.table("held_out"),
        as_of=None if as_of is None else as_of.date(),
        language=language,
    )
