"""Reading the files that options name."""

from pathlib import Path

import pandas as pd

from hortcast.config import FileSettings
from hortcast.errors import InputError
from hortcast.glossary import WEATHER
from hortcast.ingest import read
from hortcast.site import Site


def read_weather(path: Path | None, site: Site) -> pd.DataFrame | None:
    """The weather forecast in a file, hourly if it can be. Whatever it holds was measured outside."""
    if path is None:
        return None
    config = site.config.model_copy(
        update={"compartment": None, "files": {"*": FileSettings(place="outside")} | site.config.files}
    )
    outside = read(path, timezone=site.timezone, config=config)
    for frame in (outside.hourly, outside.daily):
        if not (weather := frame.filter(WEATHER).dropna(how="all")).empty:
            return weather
    raise InputError(
        f"{path} has no weather that hortcast knows. `hortcast inspect {path}` shows what it holds."
    )
