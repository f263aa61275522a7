"""``hortcast pretrain``."""

from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Device, Out, Seed
from hortcast.messages import Message


def pretrain(
    out: Out,
    rounds: Annotated[
        int, typer.Option(min=1, help="Fresh sets of simulated houses for each of the three stages.")
    ] = 25,
    weather: Annotated[
        list[Path] | None,
        typer.Option(
            help="A file of real hourly weather, by local standard time, to simulate under. Repeat it for more."
        ),
    ] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Train the climate network on simulated greenhouses. Run it again to resume."""
    from hortcast.storage.results import claim
    from hortcast.training import pretraining
    from hortcast.training.real_weather import read_year

    stages, weights = pretraining.stages(rounds, seed), None
    claim(out, [pretraining.WEIGHTS, *(stage.checkpoint for stage in stages)])
    years = [read_year(path) for path in weather or ()]
    for stage in stages:

        def report(done: int, loss: float, part: str = stage.part) -> None:
            typer.echo(f"The {part} network, round {done} of {rounds}: loss {loss:.4f}", err=True)

        weights = pretraining.pretrain(out, stage, start=weights, years=years, on_round=report)
    typer.echo(Message("command.wrote", paths=[out / pretraining.WEIGHTS]))
