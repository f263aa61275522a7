"""``hortcast explain``."""

from typing import Any

import typer

from hortcast.cli.options import (
    Compartment,
    Config,
    Device,
    Model,
    Out,
    Paths,
    Picks,
    Seed,
    Timezone,
    Weather,
)
from hortcast.cli.steps import Target
from hortcast.errors import InputError


def explain(
    paths: Paths,
    out: Out,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    target: Target = "climate",
    model: Model = "default",
    weather: Weather = None,
    picks: Picks = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Say what drives one forecast, if its backtest shows that the model is worth listening to."""
    import pandas as pd

    import hortcast as hc
    from hortcast.cli.inputs import read_site, say_status
    from hortcast.explanation.wording import sentences
    from hortcast.ingest.weather_file import read_weather
    from hortcast.output import write_csv, write_text
    from hortcast.pipeline.climate import forecast_climate
    from hortcast.pipeline.planning import plan
    from hortcast.pipeline.run import outlook
    from hortcast.report.drivers import drivers_section
    from hortcast.report.page import render
    from hortcast.report.status import status_section
    from hortcast.results import publishing

    if target != "climate" and model != "default":
        raise InputError("--model applies to the climate only.")
    names = [f"explain-{target}.csv", f"explain-{target}.html"]
    site = read_site(paths, timezone, config, compartment, out, names, weather)
    now = pd.Timestamp.now(site.timezone)
    ahead, source = outlook(site, read_weather(weather, site))
    if target == "climate":
        outcome = forecast_climate(site, model, ahead, seed, now)[0]
    else:
        outcome = plan(site, target, ahead, picks or None, seed, now)
    options: dict[str, Any] = {"picks": picks or None} if target == "harvest" else {}
    found = hc.explain(outcome.model, site, ahead, seed=seed, measured_weather=False, **options)
    sections = [
        status_section({target: outcome.status}),
        drivers_section(found, outcome.beats_baseline),
        outcome.section,
    ]
    with publishing(out, names) as scratch:
        write_csv(scratch / names[0], found.to_frame())
        write_text(scratch / names[1], render("What drives the forecast", source or "", sections, now))
    say_status({target: outcome.status})
    typer.echo("\n".join([*sentences(found, outcome.beats_baseline), f"Wrote {out / names[1]}"]))
