"""Arguments and options that several commands share."""

from typing import Annotated

import typer

Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Sample tables, daily tables, or folders of them."),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model.hab, by path or URI.")]
ConfigFile = Annotated[
    str | None, typer.Option("--config", metavar="F", help="A TOML file of settings.")
]
