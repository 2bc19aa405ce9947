"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import io
import sys

import typer

from hab_ray.cli import check, data, experiments, forecast, serve, train
from hab_ray.errors import HabRayError

app = typer.Typer(
    help="Forecast harmful cyanobacteria one to four weeks ahead.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    experiments.demo,
    check.check,
    train.train,
    forecast.backtest,
    forecast.forecast,
    serve.serve,
    data.pull,
    data.simulate,
    experiments.reproduce,
):
    app.command()(command)


def main() -> None:
    # A terminal that cannot show a Korean name should still show the forecast.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except HabRayError as error:
        print(f"hab-ray: {error}", file=sys.stderr)
        sys.exit(1)
