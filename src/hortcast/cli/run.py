"""``hortcast run`` and ``hortcast demo``."""

from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import (
    Compartment,
    Config,
    Device,
    Model,
    Out,
    Picks,
    Scheduler,
    Seed,
    Timezone,
    Weather,
)
from hortcast.errors import InputError
from hortcast.results import INDEX, REPORT


def run(
    out: Out,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Exports: files or folders.")
    ] = None,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    weather: Weather = None,
    picks: Picks = None,
    model: Model = "default",
    seed: Seed = 0,
    fleet: Annotated[
        Path | None, typer.Option(help="A fleet file that lists many sites, in place of PATH.")
    ] = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Forecast, backtest and explain everything in the exports, and write one report."""
    if fleet:
        if any((paths, timezone, config, compartment, weather, picks, model != "default")):
            raise InputError("With --fleet, each site's files and settings go in the fleet file.")
        return _run_fleet(fleet, out, scheduler, seed)
    if not paths or scheduler:
        raise InputError(
            "--scheduler goes with --fleet." if paths else "Give the exports to read, or --fleet."
        )

    from hortcast.cli.inputs import read_site, say_status
    from hortcast.ingest.weather_file import read_weather
    from hortcast.results import RUN_FILES

    site = read_site(paths, timezone, config, compartment, out, RUN_FILES, weather)
    outlook = read_weather(weather, site)

    from hortcast.pipeline.run import run as run_site
    from hortcast.pipeline.run import statuses_in

    summary = run_site(site, out, model=model, weather=outlook, picks=picks or None, seed=seed, on_step=_say)
    say_status(statuses_in(summary))
    typer.echo(f"Wrote {out / REPORT}")
    return None


def demo(out: Out, seed: Seed = 0) -> None:
    """Write a simulated greenhouse's exports, and run on them."""
    from hortcast.results import RUN_FILES, claim
    from hortcast.simulate.demo import write_exports

    claim(out, RUN_FILES)
    exports = out / "exports"
    if exports.is_dir() and any(exports.iterdir()) and not (exports / "simulated-climate.csv").exists():
        raise InputError(f"{exports} holds files that the demo did not write. Give another folder to --out.")
    write_exports(exports, seed=seed)
    _say(f"Wrote simulated exports to {exports}")
    run(out, [exports], config=exports / "site.toml", seed=seed)


def _run_fleet(fleet: Path, out: Path, scheduler: str | None, seed: int) -> None:
    from hortcast.fleet import houses_of, run_fleet
    from hortcast.report.status import by_attention

    finished = run_fleet(fleet, out, scheduler, seed)
    for house in by_attention(houses_of(finished)):
        typer.echo(f"{house.link.text} ({house.status.state}): {house.status}")
    typer.echo(f"Wrote {out / INDEX}")
    if finished.failures:
        raise InputError(
            "\n".join(["Some sites failed:", *(f"{name}: {why}" for name, why in finished.failures.items())])
        )


def _say(step: str) -> None:
    typer.echo(step, err=True)
