"""The commands that fetch and make up data."""

from typing import Annotated, Literal

import typer

from hab_ray.cli.options import ConfigFile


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
    from hab_ray.data.pull import pull as fetch

    pulled = fetch(
        service,
        out,
        rivers=river or (),
        stations=station or (),
        start=start,
        end=end,
        url=url,
        config=config,
        progress=True,
    )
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
