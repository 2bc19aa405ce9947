"""The commands that use a trained model. Neither starts or imports Ray."""

import gc
import locale
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hab_ray.cli.options import ConfigFile, Files, ModelFile
from hab_ray.cli.outputs import Output, refuse_bad_outputs
from hab_ray.errors import SettingsError

if TYPE_CHECKING:
    from hab_ray.forecasting.outlook import Outlook
    from hab_ray.pages.text import Language


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Nearly all that a forecast allocates is the libraries themselves, which are never garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_without_collecting()
def forecast(
    model: ModelFile,
    files: Files,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Forecast as on this day.")
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="F", help="Ends in .csv, .json, .xlsx, or .html for the bulletin."),
    ] = None,
    log: Annotated[
        str | None,
        typer.Option(metavar="F.csv", help="Keep each forecast here, for later bulletins."),
    ] = None,
    why: Annotated[bool, typer.Option("--why", help="Add each forecast's main drivers.")] = False,
    members: Annotated[
        bool, typer.Option("--members", help="Add each family's own forecast.")
    ] = False,
    efi: Annotated[
        bool, typer.Option("--efi", help="Write --out F.csv as the EFI standard's long table.")
    ] = False,
    language: Annotated[
        Literal["en", "ko"] | None,
        typer.Option(help="By default the system's, and for a page the reader's."),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Forecast the next four weeks at every station."""
    if efi and not out:
        raise SettingsError("--efi says how to write --out, so give --out F.csv too")
    endings = (".csv",) if efi else (".csv", ".json", ".xlsx", ".html")
    outputs = [Output("--out", out, endings), Output("--log", log, (".csv",))]
    refuse_bad_outputs(outputs, [model, *files, config])

    from hab_ray import storage
    from hab_ray.cli.check import report_set_aside
    from hab_ray.cli.outlook import print_outlook
    from hab_ray.data.dates import optional_day
    from hab_ray.data.notes import printable
    from hab_ray.data.reading import read_record
    from hab_ray.ensemble.archive import load_model
    from hab_ray.exports.log import Log
    from hab_ray.forecasting.outlook import Outlook
    from hab_ray.pages.text import say

    day = optional_day(as_of, "--as-of")
    today, spoken = date.today(), language or _system_language()
    opened = load_model(model)
    settings = opened.settings(config)
    logged = Log.open(log).standing(settings.target) if log else None
    record = read_record(files, settings, until=day)
    report_set_aside(record)
    as_page = (out or "").lower().endswith(".html")
    outlook = Outlook.make(opened, record, settings, day, drivers=why or as_page)

    if out and as_page:
        from hab_ray.pages.issuing import issue_bulletin

        page = issue_bulletin(opened, outlook, today, day, logged, language)
        storage.write_bytes(out, page.encode())
    elif out:
        storage.write_bytes(out, _export(out.lower(), outlook, today, spoken, members, efi))
    # After --out, so that a forecast which could not be delivered is not logged as issued.
    if log:
        Log.open(log).add(outlook, today)
    print_outlook(outlook, today, None if day is None else day.date(), spoken, why, members)
    if out:
        print(say("terminal.wrote", file=printable(out))[spoken])


def backtest(
    model: ModelFile,
    files: Files,
    start: Annotated[
        str, typer.Option("--from", metavar="DATE", help="Replay every week from this day on.")
    ],
    out: Annotated[str, typer.Option(metavar="F.csv", help="Every forecast, and its outcome.")],
    report: Annotated[
        str | None, typer.Option(metavar="F.html", help="Write the report on these weeks too.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Replay each week with the frozen model, and score it beside the baselines."""
    outputs = [Output("--out", out, (".csv",)), Output("--report", report, (".html",))]
    refuse_bad_outputs(outputs, [model, *files, config])

    from hab_ray import api, storage
    from hab_ray.cli.check import report_set_aside
    from hab_ray.cli.tables import print_scores
    from hab_ray.data.dates import parse_day
    from hab_ray.data.notes import printable
    from hab_ray.data.reading import read_record
    from hab_ray.ensemble.archive import load_model
    from hab_ray.exports.table import as_csv
    from hab_ray.pages.notices import replay_notices
    from hab_ray.pages.report import training_report

    first = parse_day(start, "--from")
    opened = load_model(model)
    settings = opened.settings(config)
    record = read_record(files, settings)
    report_set_aside(record)
    table = api.backtest(opened, record, first, config=settings)
    storage.write_bytes(out, as_csv(table))
    if report:
        storage.write_bytes(report, training_report(opened, table, settings).encode())
    print_scores(table, settings, "Backtest")
    for notice in replay_notices(table, opened.manifest):
        print(f"! {notice.en}")
    print(printable(f"Wrote {' and '.join(filter(None, [out, report]))}"))


def _export(
    name: str, outlook: "Outlook", today: date, language: "Language", members: bool, efi: bool
) -> bytes:
    from hab_ray.exports.table import as_csv, forecast_table
    from hab_ray.pages.notices import in_words
    from hab_ray.pages.text import say

    if name.endswith(".json"):
        from hab_ray.exports.document import forecast_document

        return forecast_document(outlook, today, members).model_dump_json(indent=2).encode()
    notices = {notice: in_words(notice, outlook)[language] for notice in outlook.notices(today)}
    table, target = forecast_table(outlook, notices, members), outlook.settings.target
    if name.endswith(".xlsx"):
        from hab_ray.exports.workbook import workbook

        lines = [*notices.values(), say("page.unofficial")[language]]
        return workbook(table, target, lines, korean=language == "ko")
    if efi:
        from hab_ray.exports.efi import efi_table

        table = efi_table(table, target)
    return as_csv(table)


def _system_language() -> "Language":
    return "ko" if (locale.getlocale()[0] or "").lower().startswith("ko") else "en"
