"""The forecast table as a file holds it: able to stand alone, with its unit, model and notices."""

from collections.abc import Mapping

import pandas as pd

from hab_ray.config import Target
from hab_ray.data.record import Record
from hab_ray.data.safe_csv import csv_bytes
from hab_ray.ensemble.model import Manifest
from hab_ray.forecasting.notices import Notice
from hab_ray.forecasting.outlook import Outlook


def labelled(
    table: pd.DataFrame, manifest: Manifest, record: Record, target: Target
) -> pd.DataFrame:
    korean = {station.code: station.name_ko for station in record.stations}
    table = table.assign(
        variable=target.column,
        unit=target.unit,
        model=manifest.id,
        simulated=manifest.simulated or record.simulated,
    )
    table.insert(table.columns.get_loc("name") + 1, "name_ko", table["station"].map(korean))
    return table


def forecast_table(
    outlook: Outlook, notices: Mapping[Notice, str], members: bool = False
) -> pd.DataFrame:
    """With drivers if the outlook has them. `notices` gives each notice's words."""
    table = labelled(
        outlook.shown(members), outlook.manifest, outlook.record, outlook.settings.target
    )
    about: dict[str, list[str]] = {code: [] for code in table["station"]}
    for notice, words in notices.items():
        # A notice about a station that has no row goes on every row.
        for code in about.keys() & notice.stations or about:
            about[code].append(words)
    return table.assign(notices=table["station"].map({c: " ".join(w) for c, w in about.items()}))


def as_csv(table: pd.DataFrame) -> bytes:
    return csv_bytes(table, float_format="%.10g")
