"""The whole job on a simulated eight-weir river."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from hab_ray import storage
from hab_ray.config import Config, Settings
from hab_ray.data.reading import read_record
from hab_ray.data.simulation import DEFAULT_END, save_simulation, simulate
from hab_ray.ensemble.model import Model
from hab_ray.evaluation.track_record import RECENT_WEEKS
from hab_ray.forecasting.outlook import Outlook
from hab_ray.pages.issuing import issue_bulletin
from hab_ray.training import pipeline


@dataclass(frozen=True)
class Demo:
    """What the demo made. `today` is the simulated day, and the rest are locations."""

    model: Model
    outlook: Outlook
    today: date
    data: str
    run: str
    bulletin: str


def run_demo(out: storage.Location, config: Config, progress: bool) -> Demo:
    settings = Settings(preset="quick").updated(config)
    names = ("simulated_data", "simulated_run", "simulated_bulletin.html")
    data, run, page = (storage.join(out, name) for name in names)
    storage.refuse_vanishing(out)
    record = read_record(save_simulation(simulate(years=8, seed=settings.seed), data), settings)
    today = pd.Timestamp(DEFAULT_END)
    # The last weeks are kept back, so that the bulletin can show how its forecasts turned out.
    known = record.until(today - pd.Timedelta(weeks=RECENT_WEEKS + 1))
    model = pipeline.train(known, settings, run, overwrite=True, progress=progress)
    outlook = Outlook.make(model, record, settings, drivers=True)
    storage.write_bytes(page, issue_bulletin(model, outlook, today.date()).encode())
    return Demo(model, outlook, today.date(), data, run, page)
