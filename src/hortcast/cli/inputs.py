"""Reading the files that a command is given."""

from pathlib import Path

import typer

from hortcast.errors import InputError
from hortcast.ingest import sound, survey
from hortcast.output import RESULT_NAMES
from hortcast.site import Site


def read_site(
    paths: list[Path],
    timezone: str | None,
    config: Path | None,
    compartment: str | None,
    out: Path,
    weather: Path | None = None,
) -> Site:
    """Read the exports, and show what could not be settled, with the site file's lines that settle it."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder to --out.")
    for path in paths:
        could_be_replaced = (
            path.is_file()
            and path.parent.resolve() == out.resolve()
            and (RESULT_NAMES.fullmatch(path.name) or path.name == "results.csv")
        )
        if could_be_replaced or path.resolve() == out.resolve():
            raise InputError(
                f"Results in {out} could replace your own files in {path}. Give another folder to --out."
            )
    site = sound(survey(paths, timezone, config, compartment, weather=weather))
    for question in site.log.questions:
        typer.echo(question, err=True)
    return site
