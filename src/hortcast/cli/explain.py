"""``hortcast explain``."""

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
    from hortcast.pipeline.outcome import work_out
    from hortcast.pipeline.run import outlook_for
    from hortcast.report.drivers import drivers_section
    from hortcast.report.page import render
    from hortcast.report.status import status_section
    from hortcast.storage.files import write_csv, write_text
    from hortcast.storage.results import EXPLANATION, publishing

    names = [name.format(target) for name in EXPLANATION]
    site = read_site(paths, timezone, config, compartment, out, names, weather)
    now = pd.Timestamp.now(site.timezone)
    outlook, source = outlook_for(site, read_weather(weather, site), picks or None)
    outcome = work_out(site, target, outlook, model, seed, now)
    found, has_skill = hc.explain(outcome.model, site, outlook, seed=seed), outcome.findings.beats_baseline
    sections = [
        status_section({target: outcome.status}),
        drivers_section(found, has_skill),
        outcome.findings.section,
    ]
    with publishing(out, names) as scratch:
        write_csv(scratch / names[0], found.to_frame())
        write_text(scratch / names[1], render("What drives the forecast", source or "", sections, now))
    say_status({target: outcome.status})
    typer.echo("\n".join([*sentences(found, has_skill), f"Wrote {out / names[1]}"]))
