"""Reading the files that a command is given."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

from hortcast.errors import InputError
from hortcast.evaluation.status import Status
from hortcast.ingest import sound, survey
from hortcast.messages import Message
from hortcast.site import Site
from hortcast.storage.results import claim
from hortcast.weather import fetch_past_weather


def read_site(
    paths: list[Path],
    timezone: str | None,
    config: Path | None,
    compartment: str | None,
    out: Path | None,
    results: Sequence[str],
    weather: Path | None = None,
    others: Sequence[Path | None] = (),
) -> Site:
    """Read the exports and show the open questions, once it is clear that ``results`` can be written to ``out``."""
    if out:
        claim_beside(out, results, (*paths, config, weather, *others))
    site = sound(survey(paths, timezone, config, compartment, weather=weather))
    for question in site.log.questions:
        typer.echo(question, err=True)
    return site


def with_past_weather(site: Site) -> Site:
    """The site with its place's modelled weather, if its site file asks for that; and a line on how that went."""
    site, source = fetch_past_weather(site)
    if source:
        typer.echo(source, err=True)
    return site


def claim_beside(out: Path, results: Sequence[str], inputs: Sequence[Path | None]) -> None:
    """Refuse unless ``results`` can be written to ``out`` without touching any of the ``inputs``."""
    replaced = {(out / name).resolve() for name in claim(out, results)} | {out.resolve()}
    for path in filter(None, inputs):
        if path.resolve() in replaced:
            raise InputError(Message("command.out_replaces_inputs", out=out, path=path))


def say_faults(faults: Iterable[dict[str, Any]]) -> None:
    """Print what ``Fault.to_dict`` gave."""
    for fault in faults:
        check, cost = fault["check"] if fault["end"] is None else None, fault["cost_a_day"]["statement"]
        about = {name: fault[name] for name in ("label", "id", "mark", "statement")}
        typer.echo(Message("faults.line", check=check, cost=cost, **about))


def say_status(statuses: Mapping[str, Status]) -> None:
    """Print whether each forecast can be relied on."""
    for target, status in statuses.items():
        typer.echo(
            Message("command.status", name=target.capitalize(), state=status.state, status=status.message)
        )
