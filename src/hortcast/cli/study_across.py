"""``hortcast study across``."""

from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Device, Out, Quick, Scheduler, Timezone, Workers
from hortcast.messages import Message
from hortcast.storage.results import REPORT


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
    from hortcast.storage.results import STUDY_FILES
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
