"""``hortcast study yield-energy``."""

import typer

from hortcast.cli.options import Compartment, Config, Device, Out, Paths, Quick, Scheduler, Timezone, Workers
from hortcast.storage.results import REPORT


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
    from hortcast.storage.results import STUDY_FILES
    from hortcast.studies.yield_energy.budget import FULL, QUICK
    from hortcast.studies.yield_energy.files import write_study
    from hortcast.studies.yield_energy.run import run_study

    site = read_site(paths, timezone, config, compartment, out, STUDY_FILES)
    study = run_study(site, out / ".jobs", QUICK if quick else FULL, workers=workers, scheduler=scheduler)
    write_study(study, out)
    for note in study.notes:
        typer.echo(note, err=True)
    typer.echo(f"Wrote {out / REPORT} ({study.budget.name} budget).")
