"""The commands that run a whole experiment: the demo, and the paper's."""

import shlex
from typing import Annotated

import typer

from hab_ray.cli.options import ConfigFile, Files
from hab_ray.reproduction import published


def demo(
    out: Annotated[
        str, typer.Option(metavar="DIR", help="The folder to write to.")
    ] = "hab-ray-demo",
    config: ConfigFile = None,
) -> None:
    """Run the whole job on a simulated eight-weir river, in about a minute."""
    from hab_ray import storage
    from hab_ray.cli.outlook import print_outlook
    from hab_ray.cli.tables import print_held_out
    from hab_ray.demonstration import run_demo

    made = run_demo(out, config, progress=True)
    print_held_out(made.model)
    print()
    print_outlook(made.outlook, made.today, None, "en", why=False, members=False)
    print(f"\nThe bulletin: {made.bulletin}")
    print(f"The report:   {storage.join(made.run, 'report.html')}")
    serve = ["hab-ray", "serve", storage.join(made.run, "model.hab"), made.data]
    print(f"To serve it:  {shlex.join(serve)}")


def reproduce(
    files: Files,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write to.")],
    station: Annotated[
        str | None, typer.Option(help=f"By default the only one, or else {published.STATION}.")
    ] = None,
    first_year: Annotated[
        int, typer.Option(help="The first training year.")
    ] = published.FIRST_YEAR,
    test_year: Annotated[int, typer.Option(help="Training ends before it.")] = published.TEST_YEAR,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another experiment in that folder.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Run the experiment of Ahn, Kim & Kim (2023), and write its tables and figures."""
    from hab_ray.cli.check import report_set_aside
    from hab_ray.config import Settings
    from hab_ray.data.notes import printable
    from hab_ray.data.reading import read_record
    from hab_ray.reproduction.folder import refuse_replacing

    settings = Settings().updated(config, preset="paper")
    refuse_replacing(out, files, overwrite)
    record = read_record(files, settings)
    report_set_aside(record)

    from hab_ray.reproduction.experiment import run_experiment

    years = (first_year, test_year)
    result = run_experiment(record, settings, out, station, years, overwrite, progress=True)
    table = result.results.drop(columns="n").rename(
        columns=lambda c: c.replace("published_", "paper ")
    )
    print(printable(result.notes[0]))
    print(table.to_string(index=False, float_format="%.2f", na_rep=""))
    print(*result.notes[1:], f"The tables and figures are in {out}", sep="\n")
