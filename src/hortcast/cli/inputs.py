"""Reading the files that a command is given."""

from pathlib import Path

import pandas as pd
import typer

from hortcast.config import FileSettings
from hortcast.errors import InputError
from hortcast.glossary import WEATHER
from hortcast.ingest import read
from hortcast.site import Site

_RESULTS = ("forecast-", "backtest-", "scores-", "summary.", "results.", "model.", "explain-")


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


def read_site(
    paths: list[Path], timezone: str | None, config: Path | None, compartment: str | None, out: Path
) -> Site:
    """Read the exports, and show what could not be settled, with the site file's lines that settle it."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder to --out.")
    for path in paths:
        could_be_replaced = (
            path.is_file() and path.parent.resolve() == out.resolve() and path.name.startswith(_RESULTS)
        )
        if could_be_replaced or path.resolve() == out.resolve():
            raise InputError(
                f"Results in {out} could replace your own files in {path}. Give another folder to --out."
            )
    site = read(paths, timezone, config, compartment)
    for question in site.log.questions:
        typer.echo(question, err=True)
    return site
