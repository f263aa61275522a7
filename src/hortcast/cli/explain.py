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
from hortcast.messages import Message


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

    from hortcast.cli.inputs import read_site, say_status
    from hortcast.explanation.wording import sentences
    from hortcast.ingest.weather_file import read_weather
    from hortcast.messages import IN_REPORT
    from hortcast.pipeline.ahead import outlook_for
    from hortcast.pipeline.bulletin import Subject
    from hortcast.pipeline.review import issue_and_review
    from hortcast.report.bulletin import bulletin_sections
    from hortcast.report.drivers import drivers_section
    from hortcast.report.page import render
    from hortcast.storage.files import write_csv, write_text
    from hortcast.storage.results import EXPLANATION, publishing

    names = [name.format(target) for name in EXPLANATION]
    site = read_site(paths, timezone, config, compartment, out, names, weather)
    now, subject = pd.Timestamp.now(site.timezone), Subject(target)
    outlook, source = outlook_for(site, read_weather(weather, site), picks or None)
    bulletin, review = issue_and_review(site, outlook, source, now, [subject], {target: model}, seed)
    status = bulletin[subject].status(now)
    found, has_skill, shown = (
        review.explanations[target],
        review.has_skill(target),
        bulletin_sections(bulletin, IN_REPORT),
    )
    sections = [shown["status"], drivers_section(found, has_skill, IN_REPORT), shown[target]]
    with publishing(out, names) as scratch:
        write_csv(scratch / names[0], found.to_frame())
        write_text(scratch / names[1], render(Message("command.explanation"), "", sections, now))
    say_status({target: status})
    typer.echo("\n".join([*sentences(found, has_skill), Message("command.wrote", paths=[out / names[1]])]))
