"""The command that says what the files hold."""

from typing import TYPE_CHECKING, Annotated

import typer

from hab_ray.cli.options import ConfigFile, Files
from hab_ray.cli.outputs import Output, refuse_bad_outputs

if TYPE_CHECKING:
    from rich.table import Table

    from hab_ray.data.record import Record
    from hab_ray.data.summary import Summary


def check(
    files: Files,
    out: Annotated[
        str | None, typer.Option(metavar="F.csv", help="Write the weekly panel here.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Say what the files hold, station by station, and what was set aside."""
    from rich.console import Console

    from hab_ray import storage
    from hab_ray.config import Settings
    from hab_ray.data import summary
    from hab_ray.data.notes import describe
    from hab_ray.data.safe_csv import csv_bytes
    from hab_ray.training.plan import shortfall

    settings = Settings().updated(config)
    refuse_bad_outputs([Output("--out", out, (".csv",))], [*files, config])
    found = summary.check(files, settings)

    console = Console(markup=False, highlight=False, emoji=False)
    if found.record.simulated:
        print("These data are simulated.")
    console.print(_station_table(found))
    _print_inputs(found)
    count = len(found.set_aside)
    print(f"\nSet aside ({count:,}):" if count else "\nNothing was set aside.")
    for line in describe(found.set_aside, most=count):
        print(f"  {line}")
    lack = shortfall(found.record, settings)
    print(f"\n{lack}" if lack else "\nThis is enough to train on.")
    if out:
        storage.write_bytes(out, csv_bytes(found.panel, float_format="%.15g"))
        print(f"Wrote the weekly panel to {out}")


def report_set_aside(record: "Record") -> None:
    """Say on stderr that something in the files was not used, if anything was not."""
    from hab_ray.data.notes import describe

    if count := len(record.set_aside):
        lines = describe(record.set_aside)
        more = f" (the first {len(lines)}; `hab-ray check` lists all)" if count > len(lines) else ""
        typer.echo("\n  ".join([f"Set aside: {count:,}{more}", *lines]), err=True)


def _station_table(found: "Summary") -> "Table":
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("station", overflow="fold")
    for heading in (
        "first\ncount",
        "newest\ncount",
        "age,\ndays",
        "weeks\ncounted",
        "gaps\n(longest)",
    ):
        table.add_column(heading, justify="right", no_wrap=True)
    for row in found.stations.to_dict("records"):
        counted = row["weeks_with_count"]
        table.add_row(
            Text(" ".join(dict.fromkeys([row["station"], row["name"], row["name_ko"]]))),
            f"{row['first_count']:%Y-%m-%d}" if counted else "-",
            f"{row['newest_count']:%Y-%m-%d}" if counted else "-",
            f"{row['count_age_days']:,.0f}" if counted else "-",
            f"{counted:,}",
            f"{row['gaps']} ({row['longest_gap_weeks']} wk)" if row["gaps"] else "0",
        )
    return table


def _print_inputs(found: "Summary") -> None:
    print()
    for variables, alike in found.stations.groupby("variables", sort=False):
        everywhere = len(alike) == len(found.stations) > 1
        names = "every station" if everywhere else ", ".join(alike["name"])
        print(f"Variables at {names}: {variables or 'none but the target'}")
    for row in found.series.to_dict("records"):
        print(
            f"Daily series {row['series']}: {row['variables']}; {row['first']:%Y-%m-%d} to "
            f"{row['last']:%Y-%m-%d}, {row['missing_days']:,} days missing; "
            f"feeds {row['feeds'] or 'no station'}"
        )
    unfed = found.stations.loc[found.stations["daily_series"] == "", "name"]
    if len(unfed):
        everywhere = len(unfed) == len(found.stations)
        print(f"No daily series feeds {'any station' if everywhere else ', '.join(unfed)}")
