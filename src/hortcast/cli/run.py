"""``hortcast run`` and ``hortcast demo``."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from hortcast.errors import InputError, SeveralCompartments
from hortcast.messages import Message
from hortcast.storage.results import INDEX, REPORT

if TYPE_CHECKING:
    from hortcast.jobs import Finished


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
    start: Annotated[
        datetime | None,
        typer.Option("--from", formats=["%Y-%m-%d"], help="The first date to compare houses on."),
    ] = None,
    end: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last one.")] = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Forecast, backtest and explain everything in the exports, and write one report."""
    if fleet:
        if any((paths, timezone, config, compartment, weather, picks, model != "default")):
            raise InputError(Message("command.fleet_takes_no_options"))
        from hortcast.pipeline.fleet import run_fleet

        return _tell(run_fleet(fleet, out, scheduler, seed, (start, end)), out)
    if not paths:
        raise InputError(Message("command.no_exports"))

    from hortcast.cli.inputs import read_site, say_faults, say_status
    from hortcast.ingest.weather_file import read_weather
    from hortcast.storage.results import RUN_FILES

    try:
        site = read_site(paths, timezone, config, compartment, out, RUN_FILES, weather)
    except SeveralCompartments as several:
        from hortcast.pipeline.fleet import Options, fleet_of, run_members

        _say(Message("command.running_compartments", names=several.names))
        options = Options(seed, weather and weather.absolute(), tuple(picks or ()), model)
        members = fleet_of(paths, several.names, timezone, config)
        return _tell(run_members(members, Path.cwd(), out, options, scheduler, (start, end)), out)
    if scheduler or start or end:
        raise InputError(Message("command.only_for_a_fleet"))
    outlook = read_weather(weather, site)

    from hortcast.pipeline.run import run as run_site
    from hortcast.pipeline.run import statuses_in, under_way_in

    summary = run_site(site, out, model=model, weather=outlook, picks=picks or None, seed=seed, on_step=_say)
    say_faults(under_way_in(summary))
    say_status(statuses_in(summary))
    typer.echo(Message("command.wrote", paths=[out / REPORT]))
    return None


def demo(out: Out, seed: Seed = 0) -> None:
    """Write a simulated greenhouse's exports, and its report and advice."""
    import pandas as pd

    from hortcast.cli.advise import advise
    from hortcast.simulate.showcase import PRICES, write_showcase
    from hortcast.storage.results import ADVICE_FILES, RUN_FILES, claim

    claim(out, RUN_FILES)
    claim(out / "advice", ADVICE_FILES)
    exports = out / "exports"
    if exports.is_dir() and any(exports.iterdir()) and not (exports / "simulated-climate.csv").exists():
        raise InputError(Message("command.not_the_demos", folder=exports))
    write_showcase(exports, out, pd.Timestamp.now("UTC"), seed)
    _say(Message("command.wrote_simulated", folder=exports))
    run(out, [exports], config=exports / "site.toml", seed=seed)
    advise([exports], out / "advice", prices=out / PRICES, seed=seed)


def _tell(finished: "Finished", out: Path) -> None:
    from hortcast.pipeline.fleet import houses_of
    from hortcast.report.status import by_attention

    for house in by_attention(houses_of(finished)):
        status = house.status
        typer.echo(Message("command.status", name=house.link.text, state=status.state, status=status.message))
    typer.echo(Message("command.wrote", paths=[out / INDEX]))
    if finished.failures:
        raise InputError(Message("command.sites_failed", failures=finished.failures))


def _say(step: str) -> None:
    typer.echo(step, err=True)
