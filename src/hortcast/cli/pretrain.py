"""``hortcast pretrain``."""

from typing import Annotated

import typer

from hortcast.cli.options import Device, Out, Seed


def pretrain(
    out: Out,
    rounds: Annotated[int, typer.Option(min=1, help="Fresh sets of simulated houses to train on.")] = 25,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Train the climate network on simulated greenhouses. Run it again to resume."""
    from hortcast.results import claim
    from hortcast.training import pretraining

    claim(out, ["checkpoint.safetensors", "climate.safetensors"])

    def report(done: int, loss: float) -> None:
        typer.echo(f"Round {done} of {rounds}: loss {loss:.4f}", err=True)

    typer.echo(f"Wrote {pretraining.pretrain(out, pretraining.Schedule(rounds, seed=seed), on_round=report)}")
