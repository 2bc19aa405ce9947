"""The command that trains."""

from typing import Annotated, Literal

import typer

from hab_ray.cli.options import ConfigFile, Files


def train(
    files: Files,
    out: Annotated[str, typer.Option(metavar="RUN", help="The run folder, by path or URI.")],
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use nothing after this day.")
    ] = None,
    preset: Annotated[
        Literal["quick", "standard", "paper"] | None,
        typer.Option(help="How much work to do; by default standard."),
    ] = None,
    pooling: Annotated[
        Literal["all", "station"] | None,
        typer.Option(help="One model for all stations, by default, or one for each."),
    ] = None,
    config: ConfigFile = None,
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="The same seed gives the same model.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another run, once this one is whole.")
    ] = False,
) -> None:
    """Search, bootstrap, assemble and evaluate a model. The same command resumes a cut run."""
    from hab_ray import storage
    from hab_ray.cli.check import report_set_aside
    from hab_ray.cli.tables import print_held_out
    from hab_ray.config import Settings
    from hab_ray.data.dates import optional_day
    from hab_ray.data.own_results import refuse_bad_folder
    from hab_ray.data.reading import read_record
    from hab_ray.training.run_folder import MODEL, TABLES_AND_PAGES

    settings = Settings().updated(config, preset=preset, pooling=pooling, seed=seed)
    refuse_bad_folder(out, TABLES_AND_PAGES, files)
    record = read_record(files, settings, until=optional_day(until, "--until"))
    report_set_aside(record)

    # Only now, so that a bad file is refused without the seconds that importing Ray takes.
    from hab_ray.training import pipeline

    print_held_out(pipeline.train(record, settings, out, overwrite, progress=True))
    print(f"The model is {storage.join(out, MODEL)}")
