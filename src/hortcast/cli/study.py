"""``hortcast study``: the two papers' studies, and one across greenhouses."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Compartment, Config, Device, Out, Paths, Quick, Scheduler, Timezone, Workers
from hortcast.messages import Message
from hortcast.storage.results import REPORT, STUDY_FILES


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
    from hortcast.studies.microclimate.budget import PAPER, PAPER_SEEDS, QUICK
    from hortcast.studies.microclimate.study import run_study
    from hortcast.studies.microclimate.write import write_study

    budget = QUICK if quick else PAPER
    recipe = replace(budget.recipe, epochs=epochs or budget.recipe.epochs, patience=patience)
    chosen = PAPER_SEEDS[: seeds or len(budget.seeds)]
    lengths = tuple(sorted(set(windows or budget.windows)))
    budget = replace(budget, recipe=recipe, seeds=chosen, other_seeds=other_seeds, windows=lengths)
    site = read_site(paths, timezone, config, compartment, out, STUDY_FILES)
    write_study(run_study(site, out / ".jobs", budget, workers=workers, scheduler=scheduler), out)
    typer.echo(f"Wrote {out / REPORT}. {budget}.")


def yield_energy(
    paths: Paths,
    out: Out,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    quick: Quick = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Compare and explain four networks on yield and daily energy, on shuffled windows and in time order."""
    from hortcast.cli.inputs import read_site
    from hortcast.studies.yield_energy.budget import FULL, QUICK
    from hortcast.studies.yield_energy.files import write_study
    from hortcast.studies.yield_energy.run import run_study

    site = read_site(paths, timezone, config, compartment, out, STUDY_FILES)
    study = run_study(site, out / ".jobs", QUICK if quick else FULL, workers=workers, scheduler=scheduler)
    write_study(study, out)
    for note in study.notes:
        typer.echo(note, err=True)
    typer.echo(f"Wrote {out / REPORT} ({study.budget.name} budget).")


def across(
    crops: Annotated[
        list[Path],
        typer.Argument(metavar="CROP...", help="For each crop, a folder with its compartments' exports."),
    ],
    out: Out,
    timezone: Timezone = None,
    quick: Quick = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Train on some compartments and test on others, within a crop and across crops."""
    import hortcast as hc
    from hortcast.cli.inputs import claim_beside
    from hortcast.studies.across.study import FULL, QUICK, run_study
    from hortcast.studies.across.write import write_study

    claim_beside(out, STUDY_FILES, crops)
    names = [crop.resolve().name for crop in crops]
    if len(set(names)) < len(names):
        raise hc.InputError(Message("command.crops_share_a_name"))
    sites = {
        (name, house): site
        for name, crop in zip(names, crops, strict=True)
        for house, site in hc.read_all(crop, timezone=timezone).items()
    }
    study = run_study(sites, out / ".jobs", QUICK if quick else FULL, workers=workers, scheduler=scheduler)
    write_study(study, out)
    for note in study.notes:
        typer.echo(note, err=True)
    typer.echo(f"Wrote {out / REPORT}. {study.budget}.")
