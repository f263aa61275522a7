"""Options that several commands share."""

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
