"""The verbs that `hab_ray` exports. They print nothing unless asked, and raise `HabRayError`.

`data` is a frame, a path, a URI or a folder, or a list of them. `config` is a TOML file, a
mapping with the same keys, or `Settings`. A day is a date, or text such as "2024-08-12".
"""

from datetime import date
from typing import TYPE_CHECKING

import pandas as pd

from hab_ray import storage
from hab_ray.config import Config, Preset, Settings
from hab_ray.data.dates import optional_day, parse_day
from hab_ray.data.own_results import refuse_bad_folder
from hab_ray.data.pull import pull
from hab_ray.data.reading import read_record
from hab_ray.data.simulation import simulate
from hab_ray.data.sources import Sources, as_list
from hab_ray.data.summary import check
from hab_ray.ensemble.archive import load_model, save_model
from hab_ray.ensemble.columns import chance_column
from hab_ray.ensemble.model import Model
from hab_ray.errors import DataError
from hab_ray.evaluation.backtest import replay
from hab_ray.evaluation.onsets import onset_scores
from hab_ray.evaluation.scores import all_scores
from hab_ray.exports.table import labelled
from hab_ray.forecasting.outlook import Outlook
from hab_ray.reproduction import published
from hab_ray.reproduction.folder import refuse_replacing
from hab_ray.training.run_folder import TABLES_AND_PAGES

if TYPE_CHECKING:
    from hab_ray.demonstration import Demo
    from hab_ray.reproduction.experiment import Reproduction
    from hab_ray.serving.server import Server

__all__ = ["Model", "Settings", "check", "load_model", "pull", "save_model", "simulate"]

Day = date | str


def train(
    data: Sources,
    out: storage.Location | None = None,
    *,
    until: Day | None = None,
    preset: Preset | None = None,
    seed: int | None = None,
    config: Config = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Model:
    """Search, bootstrap and assemble a model from the data up to the end of `until`.

    With `out`, the run is kept in that folder, and the same call resumes it. A Ray that this
    process has started is used and left running; otherwise one is joined or started.
    """
    settings = Settings().updated(config, preset=preset, seed=seed)
    if out is not None:
        refuse_bad_folder(out, TABLES_AND_PAGES, as_list(data))
    record = read_record(data, settings, until=optional_day(until, "until"))

    from hab_ray.training import pipeline

    return pipeline.train(record, settings, None if out is None else str(out), overwrite, progress)


def forecast(
    model: Model | storage.Location,
    data: Sources,
    *,
    as_of: Day | None = None,
    config: Config = None,
    members: bool = False,
    drivers: bool = False,
) -> pd.DataFrame:
    """The four weeks after the week of `as_of`, or after the newest week with a count.

    `members` adds each family's and baseline's own forecast, and `drivers` the reasons in words.
    `attrs["notices"]` lists what a reader should know, such as a stale count.
    """
    outlook = _outlook(_opened(model), data, as_of, config, drivers)
    table = outlook.shown(members)
    table = labelled(table, outlook.manifest, outlook.record, outlook.settings.target)
    table.attrs["notices"] = [notice.text for notice in outlook.notices(date.today())]
    return table


def backtest(
    model: Model | storage.Location, data: Sources, start: Day, *, config: Config = None
) -> pd.DataFrame:
    """The forecast from every week since `start`, beside members, baselines and what happened."""
    model = _opened(model)
    settings = model.settings(config)
    record = read_record(data, settings)
    table = replay(model, record, settings, pd.Timestamp(parse_day(start, "start")))
    table = labelled(table, model.manifest, record, settings.target)
    table.attrs["settings"] = settings.model_dump(mode="json")
    return table


def score(forecasts: pd.DataFrame, *, config: Config = None) -> pd.DataFrame:
    """A backtest's scores, by forecast, station, season and horizon. NaN is not assessable."""
    settings = _settings_of(forecasts, config)
    return all_scores(_scorable(forecasts, settings), settings.target)


def onsets(forecasts: pd.DataFrame, *, config: Config = None) -> pd.DataFrame:
    """A backtest's alert onsets: caught, missed and falsely called, beside the baselines'."""
    settings = _settings_of(forecasts, config)
    return onset_scores(_scorable(forecasts, settings), settings)


def bulletin(
    model: Model | storage.Location,
    data: Sources,
    *,
    as_of: Day | None = None,
    config: Config = None,
) -> str:
    """The forecast as one self-contained HTML page, in Korean and English."""
    from hab_ray.pages.issuing import issue_bulletin

    model = _opened(model)
    outlook = _outlook(model, data, as_of, config, drivers=True)
    return issue_bulletin(model, outlook, date.today(), optional_day(as_of, "as_of"))


def report(
    model: Model | storage.Location, forecasts: pd.DataFrame | None = None, *, config: Config = None
) -> str:
    """The training report as an HTML page: on the held-out year, or on a backtest's `forecasts`.

    `config` gives the settings of `forecasts` that were read back from a file.
    """
    from hab_ray.pages.report import training_report

    model = _opened(model)
    if forecasts is None:
        model.settings(config)  # A bad one is refused, though the held-out scores are fixed.
        return training_report(model)
    if forecasts.empty:
        raise DataError("This backtest's table has no row to report on.")
    settings = model.settings(_settings_of(forecasts, config))
    return training_report(model, _scorable(forecasts, settings), settings)


def serve(
    model: Model | storage.Location,
    data: Sources,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    config: Config = None,
) -> "Server":
    """Start the API and the bulletin, and return once they answer at `.url`.

    Stop them with `.stop()`, or use the result in a `with` block. A model or data given by path
    or URI is followed as it changes. Port 0 takes any free port. A host other than loopback needs
    a key in HAB_RAY_API_KEY.
    """
    from hab_ray.serving.server import Server

    return Server(model, data, host, port, config)


def reproduce(
    data: Sources,
    out: storage.Location,
    *,
    station: str | None = None,
    first_year: int = published.FIRST_YEAR,
    test_year: int = published.TEST_YEAR,
    config: Config = None,
    overwrite: bool = False,
    progress: bool = False,
) -> "Reproduction":
    """Run the paper's recipe on one station, and write its tables and figures into `out`."""
    from hab_ray.reproduction.experiment import run_experiment

    settings = Settings().updated(config, preset="paper")
    refuse_replacing(out, as_list(data), overwrite)
    record, years = read_record(data, settings), (first_year, test_year)
    return run_experiment(record, settings, str(out), station, years, overwrite, progress)


def demo(
    out: storage.Location = "hab-ray-demo", *, config: Config = None, progress: bool = False
) -> "Demo":
    """Simulate an eight-weir river in `out`, train on it, and write its bulletin and report."""
    from hab_ray.demonstration import run_demo

    return run_demo(out, config, progress)


def _outlook(
    model: Model, data: Sources, as_of: Day | None, config: Config, drivers: bool
) -> Outlook:
    settings, day = model.settings(config), optional_day(as_of, "as_of")
    return Outlook.make(model, read_record(data, settings, until=day), settings, day, drivers)


def _scorable(forecasts: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A backtest's table, also as `pandas.read_csv` gives a saved one back."""
    if absent := sorted({"observed", "observed_level", "mean_seasonal"} - set(forecasts.columns)):
        raise DataError(f"This is not a backtest's table: it has no {', '.join(absent)}.")
    if {*map(chance_column, settings.target.thresholds.values())} - {*forecasts.columns}:
        raise DataError(
            "This backtest was made with other thresholds. A saved table does not keep its "
            "settings, so give them as config=; to change the thresholds, backtest again."
        )
    days = dict.fromkeys(("origin", "week", "last_sample"), "datetime64[us]")
    texts = dict.fromkeys(("station", "name", "name_ko", "alert_level"), "str")
    types = {name: kind for name, kind in (days | texts).items() if name in forecasts}
    lacked = forecasts["lacked"].astype("str").fillna("") if "lacked" in forecasts else ""
    return forecasts.astype(types).assign(lacked=lacked)


def _settings_of(forecasts: pd.DataFrame, config: Config) -> Settings:
    return Settings().updated(forecasts.attrs.get("settings")).updated(config)


def _opened(model: Model | storage.Location) -> Model:
    return model if isinstance(model, Model) else load_model(model)
