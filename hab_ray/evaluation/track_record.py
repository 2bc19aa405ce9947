"""The last weeks' forecasts, for a reader who asks what changed and how they turned out."""

from datetime import timedelta

import pandas as pd

from hab_ray.config import Settings
from hab_ray.data.record import Record
from hab_ray.ensemble.model import Manifest, Model
from hab_ray.errors import HabRayError
from hab_ray.forecasting.forecast import Question, answer, monday_of, newest_origin, prepare_replay

RECENT_WEEKS = 8


def recent_question(
    manifest: Manifest, record: Record, settings: Settings, origin: pd.Timestamp | None = None
) -> Question | None:
    """The last weeks' origins that the model was not trained past, or None if there are none."""
    origin = newest_origin(record) if origin is None else origin
    unseen = monday_of(pd.Timestamp(manifest.trained_until))
    try:
        start = max(origin - timedelta(weeks=RECENT_WEEKS), unseen)
        return prepare_replay(manifest, record, settings, start, origin)
    except HabRayError:
        return None


def replayed(
    model: Model, record: Record, settings: Settings, origin: pd.Timestamp | None = None
) -> pd.DataFrame | None:
    """What the model would have forecast in the weeks to `origin`, from the record as it is now."""
    question = recent_question(model.manifest, record, settings, origin)
    return None if question is None else answer(model, question)
