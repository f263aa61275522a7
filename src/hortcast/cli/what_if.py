"""``hortcast what-if``."""

from dataclasses import replace
from typing import Annotated

import typer

from hortcast.cli.options import Compartment, Config, Out, Paths, Plan, Prices, Seed, Timezone, Weather
from hortcast.errors import InputError

_TOGETHER = "all the changes together"


def what_if(
    paths: Paths,
    out: Out,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--change",
            help='In words, such as "setpoint_heating -1 at night" or "lamps 2 hours less". Repeat it for more.',
        ),
    ] = None,
    plan: Plan = None,
    weather: Weather = None,
    prices: Prices = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=28, help="How many to judge: by default the plan's, or else 7.")
    ] = None,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    seed: Seed = 0,
) -> None:
    """Say what a change of plan would do to the climate, risks, energy, cost and kilos."""
    import pandas as pd

    import hortcast as hc
    from hortcast.cli.inputs import read_site, say_status
    from hortcast.evaluation.status import by_age, status_of
    from hortcast.glossary import unit
    from hortcast.ingest.plan_file import read_plan, read_power_prices
    from hortcast.ingest.weather_file import read_weather
    from hortcast.periods import DAY_HOURS
    from hortcast.pipeline.run import outlook_for, subtitle_of
    from hortcast.report.page import render
    from hortcast.report.status import status_section
    from hortcast.report.what_if import sentence, what_if_sections
    from hortcast.steering.parser import EXAMPLES, changes_in
    from hortcast.steering.questions import Scenario, refusals
    from hortcast.steering.record import past_changes
    from hortcast.storage.files import write_csv, write_text
    from hortcast.storage.results import EFFECTS, PLANS, REPORT, USUAL_PLAN, WHAT_IF_FILES, publishing
    from hortcast.targets import data_ends

    scenarios: dict[str, Scenario] = {text: text for text in changes or () if changes_in(text)}
    if not (scenarios or plan):
        raise InputError(f"Give a --plan, or a --change such as {EXAMPLES}.")
    if len(scenarios) > 1:
        scenarios[_TOGETHER] = "; ".join(scenarios)
    site = read_site(paths, timezone, config, compartment, out, WHAT_IF_FILES, weather, [plan, prices])
    outlook, source = outlook_for(site, read_weather(weather, site))
    hours = days and days * DAY_HOURS
    refused = refusals(site, scenarios, outlook, hours)
    # Changes may be possible only together, or only apart. One that is neither is a mistake.
    if refused.keys() - {_TOGETHER} and (_TOGETHER in refused or _TOGETHER not in scenarios):
        raise next(iter(refused.values()))
    scenarios = {name: text for name, text in scenarios.items() if name not in refused}
    scenarios |= {plan.name: read_plan(plan, site)} if plan else {}
    power = read_power_prices(prices, site) if prices else None
    effects = hc.what_if(site, scenarios, outlook, prices=power, hours=hours, seed=seed)
    effects = replace(
        effects, notes=(*(f"Not judged: {reason}" for reason in refused.values()), *effects.notes)
    )

    now, past = pd.Timestamp.now(site.timezone), past_changes(site)
    status = by_age("climate", data_ends(site)["climate"], now) & status_of(
        site, effects.forecast, past.evidence
    )
    subtitle = subtitle_of(site, source)
    sections = [status_section({"climate": status}), *what_if_sections(effects, past)]
    plans = pd.concat(effects.plans, names=["scenario"]).tz_convert(site.timezone, level="time")
    usual = effects.usual.tz_convert(site.timezone).rename(columns=lambda name: f"{name} ({unit(name)})")
    with publishing(out, WHAT_IF_FILES) as scratch:
        write_csv(scratch / EFFECTS, effects.to_frame())
        write_csv(scratch / USUAL_PLAN, usual.reset_index())
        write_csv(scratch / PLANS, plans.reset_index())
        write_text(
            scratch / REPORT, render(f"What if: {site.config.name or 'greenhouse'}", subtitle, sections, now)
        )
    say_status({"climate": status})
    for name in scenarios:
        typer.echo("\n  ".join([f"{name}:", sentence(effects, name), *effects.cautions[name]]))
    for name, why in effects.not_judged.items():
        typer.echo(f"Not judged: {name}. {why}", err=True)
    for note in effects.notes:
        typer.echo(note, err=True)
    typer.echo(f"Wrote {out / REPORT}")
