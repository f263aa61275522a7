"""``hortcast study microclimate``."""

from dataclasses import replace
from typing import Annotated

import typer

from hortcast.cli.options import Compartment, Config, Device, Out, Paths, Quick, Scheduler, Timezone, Workers
from hortcast.storage.results import REPORT


def microclimate(
    paths: Paths,
    out: Out,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    quick: Quick = False,
    epochs: Annotated[int | None, typer.Option(min=1, help="In place of the paper's 1,000.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, max=5, help="How many of the paper's five.")] = None,
    patience: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many epochs without a better validation loss.")
    ] = None,
    other_seeds: Annotated[
        int | None, typer.Option(min=1, max=5, help="How many seeds the windows besides 24 hours get.")
    ] = None,
    windows: Annotated[
        list[int] | None, typer.Option("--window", min=1, max=48, help="Hours; repeat it for more.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Compare four networks on the climate three hours ahead, by the paper's protocol and in time order."""
    from hortcast.cli.inputs import read_site
    from hortcast.storage.results import STUDY_FILES
    from hortcast.studies.microclimate.budget import PAPER, PAPER_SEEDS, QUICK
    from hortcast.studies.microclimate.study import run_study
    from hortcast.studies.microclimate.write import write_study

    budget = QUICK if quick else PAPER
    recipe = replace(budget.recipe, epochs=epochs or budget.recipe.epochs, patience=patience)
    chosen = PAPER_SEEDS[: seeds or len(budget.seeds)]
    budget = replace(
        budget,
        recipe=recipe,
        seeds=chosen,
        other_seeds=other_seeds,
        windows=tuple(sorted(set(windows or budget.windows))),
    )
    site = read_site(paths, timezone, config, compartment, out, STUDY_FILES)
    write_study(run_study(site, out / ".jobs", budget, workers=workers, scheduler=scheduler), out)
    typer.echo(f"Wrote {out / REPORT}. {budget}.")
