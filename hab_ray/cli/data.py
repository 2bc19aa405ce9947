"""The commands that read, fetch and make up data."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hab_ray.cli.options import ConfigFile, Files
from hab_ray.cli.outputs import refuse_replacing_source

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
    from hab_ray.errors import SettingsError
    from hab_ray.training.plan import shortfall

    settings = Settings().updated(config)
    if out:
        refuse_replacing_source(out, [*files, config])
        if out.lower().endswith((".xlsx", ".xls", ".parquet", ".json", ".html", ".hab")):
            raise SettingsError(f"{out}: the panel is a CSV file, so end its name in .csv")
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


def pull(
    service: Annotated[
        Literal["nier", "kma"],
        typer.Argument(metavar="nier|kma", help="NIER's algae samples, or KMA's daily weather."),
    ],
    out: Annotated[str, typer.Option(metavar="F.csv", help="The file to write or top up.")],
    river: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Nakdong, Han, Geum, Yeongsan or Daecheong."),
    ] = None,
    station: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A station's code or name, or a KMA gauge's number."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="DATE", help="By default 2013, or the file's last weeks."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="By default today.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="The service's address, if it is not data.go.kr's."
        ),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Download a record, or top one up. The key is read from DATA_GO_KR_KEY."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from hab_ray.data.pull import pull as fetch

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True))
    task = bar.add_task(f"Asking {service.upper()}", total=None)

    def show(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        pulled = fetch(
            service,
            out,
            rivers=river or (),
            stations=station or (),
            start=start,
            end=end,
            url=url,
            config=config,
            progress=show,
        )
    finally:
        bar.live.stop()
    print(f"{out} has {len(pulled.table):,} rows, of which {pulled.new_rows:,} are new or changed.")


def simulate(
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write to.")],
    stations: Annotated[int, typer.Option(metavar="N", help="Eight to a river.")] = 8,
    years: Annotated[int, typer.Option(metavar="Y", help="How long the record is.")] = 10,
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="The same seed gives the same rivers.")
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day; by default in August 2024.")
    ] = None,
    southern: Annotated[bool, typer.Option("--southern", help="Summer is in January.")] = False,
    config: ConfigFile = None,
) -> None:
    """Write made-up rivers, labelled as simulated: weekly samples and daily rain."""
    from hab_ray.config import Settings
    from hab_ray.data import simulation

    seed = Settings().updated(config, seed=seed).seed
    end = end or simulation.DEFAULT_END
    frames = simulation.simulate(stations, years, seed, end=end, southern=southern)
    for file, frame in zip(simulation.save_simulation(frames, out), frames, strict=True):
        print(f"Wrote {len(frame):,} simulated rows to {file}")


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
