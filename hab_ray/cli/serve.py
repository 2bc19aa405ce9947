"""The command that serves."""

from contextlib import suppress
from typing import Annotated

import typer

from hab_ray.cli.options import ConfigFile, Files, ModelFile


def serve(
    model: ModelFile,
    files: Files,
    host: Annotated[
        str, typer.Option(metavar="H", help="Any but loopback needs a key in HAB_RAY_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65535, help="0 takes any free port.")
    ] = 8000,
    config: ConfigFile = None,
) -> None:
    """Serve the API and the bulletin, and follow the model and the files as they change."""
    from hab_ray.cli.check import report_set_aside
    from hab_ray.serving.server import Server

    with suppress(KeyboardInterrupt), Server(model, files, host, port, config, typer.echo) as up:
        report_set_aside(up.release.snapshot.record)
        typer.echo(f"Serving at {up.url}/ (API docs: {up.url}/docs). Ctrl-C stops it.")
        up.wait()
