"""Options that several commands share."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Exports: files or folders.")]
Timezone = Annotated[str | None, typer.Option(help="The clock of the exports, such as Europe/Amsterdam.")]
Config = Annotated[Path | None, typer.Option(help="A site file (site.toml).")]
Compartment = Annotated[str | None, typer.Option(help="Which compartment to read, when a file has several.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of everything random.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the jobs on.")
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="How many jobs run at once; by default one a core. Fewer take less memory."),
]
Quick = Annotated[bool, typer.Option("--quick", help="A reduced budget: minutes in place of hours.")]
Model = Annotated[str, typer.Option(help="Which model; an unknown name lists the choices.")]
Weather = Annotated[Path | None, typer.Option(help="A file with the weather forecast, hourly or daily.")]
Plan = Annotated[
    Path | None, typer.Option(help="A file with settings by the hour; what it leaves out stays as usual.")
]
Prices = Annotated[
    Path | None, typer.Option(help="A file with the price of power by the hour or quarter-hour.")
]
Picks = Annotated[
    list[datetime] | None,
    typer.Option("--pick", formats=["%Y-%m-%d"], help="A planned pick date; repeat it for more."),
]


def _use_device(name: str | None) -> None:
    """Through the environment, so that the processes that run jobs use it too."""
    if name:
        os.environ["HORTCAST_DEVICE"] = name
    if name and name != "cpu":
        from hortcast.training.loop import best_device

        best_device()


Device = Annotated[
    str | None,
    typer.Option(
        callback=_use_device, help="Where to train: cpu, cuda or cuda:N. By default a GPU if there is one."
    ),
]
