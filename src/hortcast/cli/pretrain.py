"""``hortcast pretrain``."""

from typing import Annotated

import typer

from hortcast.cli.options import Out, Seed


def pretrain(
    out: Out,
    rounds: Annotated[int, typer.Option(min=1, help="Fresh sets of simulated houses to train on.")] = 25,
    seed: Seed = 0,
) -> None:
    """Train the climate network on simulated greenhouses. Run it again to resume."""
    from hortcast.training import pretraining

    def report(done: int, loss: float) -> None:
        typer.echo(f"Round {done} of {rounds}: loss {loss:.4f}", err=True)

    typer.echo(f"Wrote {pretraining.pretrain(out, pretraining.Schedule(rounds, seed=seed), on_round=report)}")
