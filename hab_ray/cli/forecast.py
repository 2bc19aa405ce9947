"""The commands that use a trained model."""

from typing import Annotated

import typer

from hab_ray.cli.options import ConfigFile, Files, ModelFile


def forecast(
    model: ModelFile,
    files: Files,
    as_of: Annotated[str | None, typer.Option(metavar="DATE")] = None,
    out: Annotated[str | None, typer.Option(metavar="F")] = None,
    why: Annotated[bool, typer.Option("--why")] = False,
    members: Annotated[bool, typer.Option("--members")] = False,
    config: ConfigFile = None,
) -> None:
    """Forecast the next four weeks at every station."""
    from datetime import date

    import pandas as pd

    from hab_ray import storage
    from hab_ray.cli.data import report_set_aside
    from hab_ray.config import parse_day
    from hab_ray.data.reading import read_record
    from hab_ray.data.safe_csv import csv_bytes
    from hab_ray.ensemble.archive import load_model
    from hab_ray.exports.document import forecast_document
    from hab_ray.forecasting.outlook import Outlook

    day = None if as_of is None else pd.Timestamp(parse_day(as_of, "--as-of"))
    if out:
        storage.refuse_replacing_input(out, [model, *files])
    opened = load_model(model)
    settings = opened.settings(config)
    record = read_record(files, settings, until=day)
    report_set_aside(record)
    outlook = Outlook.make(opened, record, settings, day, why)
    print(outlook.table[["name", "week", "cells", "cells_low", "cells_high"]].to_string())
    if out and out.endswith(".json"):
        document = forecast_document(outlook, date.today(), members)
        storage.write_bytes(out, document.model_dump_json(indent=2).encode())
    elif out:
        storage.write_bytes(out, csv_bytes(outlook.table))


def backtest(
    model: ModelFile,
    files: Files,
    start: Annotated[str, typer.Option("--from", metavar="DATE", help="The first origin.")],
    out: Annotated[str, typer.Option(metavar="F.csv", help="Every forecast and its outcome.")],
    config: ConfigFile = None,
) -> None:
    """Replay each week with the frozen model, and score it beside the baselines."""
    import pandas as pd

    from hab_ray import storage
    from hab_ray.cli.data import report_set_aside
    from hab_ray.cli.tables import print_scores
    from hab_ray.config import parse_day
    from hab_ray.data.reading import read_record
    from hab_ray.data.safe_csv import csv_bytes
    from hab_ray.ensemble.archive import load_model
    from hab_ray.evaluation.backtest import replay

    first = pd.Timestamp(parse_day(start, "--from"))
    storage.refuse_replacing_input(out, [model, *files])
    opened = load_model(model)
    settings = opened.settings(config)
    record = read_record(files, settings)
    report_set_aside(record)
    table = replay(opened, record, settings, first)
    storage.write_bytes(out, csv_bytes(table))
    print_scores(table, settings, "Backtest")
