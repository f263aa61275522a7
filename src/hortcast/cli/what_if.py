"""``hortcast what-if``."""

from dataclasses import replace
from typing import Annotated

import typer

from hortcast.cli.options import Compartment, Config, Out, Paths, Plan, Prices, Seed, Timezone, Weather
from hortcast.errors import InputError
from hortcast.messages import Message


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

    from hortcast.cli.inputs import read_site, say_status
    from hortcast.glossary import unit
    from hortcast.ingest.plan_file import read_plan
    from hortcast.ingest.prices import read_prices
    from hortcast.ingest.prices.day_ahead import prices_for
    from hortcast.ingest.weather_file import read_weather
    from hortcast.messages import IN_REPORT
    from hortcast.periods import DAY_HOURS
    from hortcast.pipeline.ahead import gather
    from hortcast.pipeline.questions import baseline_for
    from hortcast.report.page import render
    from hortcast.report.status import status_section
    from hortcast.report.what_if import sentence, what_if_sections
    from hortcast.steering.parser import changes_in
    from hortcast.steering.past_changes import past_changes
    from hortcast.steering.scenarios import Scenario, refusals
    from hortcast.steering.what_if import try_scenarios
    from hortcast.storage.files import write_csv, write_text
    from hortcast.storage.results import EFFECTS, PLANS, REPORT, USUAL_PLAN, WHAT_IF_FILES, publishing

    scenarios: dict[str, Scenario] = {text: text for text in changes or () if changes_in(text)}
    if not (scenarios or plan):
        raise InputError(Message("command.no_change", examples=Message("change.examples")))
    together = Message("command.all_changes")
    if len(scenarios) > 1:
        scenarios[together] = "; ".join(scenarios)
    site = read_site(paths, timezone, config, compartment, out, WHAT_IF_FILES, weather, [plan, prices])
    site, outlook, source = gather(site, read_weather(weather, site))
    hours = days and days * DAY_HOURS
    refused = refusals(site, scenarios, outlook, hours)
    # Changes may be possible only together, or only apart. One that is neither is a mistake.
    if refused.keys() - {together} and (together in refused or together not in scenarios):
        raise next(iter(refused.values()))
    scenarios = {name: text for name, text in scenarios.items() if name not in refused}
    scenarios |= {plan.name: read_plan(plan, site)} if plan else {}
    now = pd.Timestamp.now(site.timezone)
    power, of_prices = (read_prices(prices, site), None) if prices else prices_for(site, now)
    baseline = baseline_for(site, outlook, now, seed=seed)
    effects = try_scenarios(site, outlook, baseline, scenarios, prices=power, hours=hours, seed=seed)
    unjudged = [Message("what_if.refused", reason=reason.message) for reason in refused.values()]
    effects = replace(effects, notes=(*unjudged, *effects.notes))

    subtitle = Message.joined(Message("report.local_times", timezone=site.timezone), source, of_prices)
    sections = [
        status_section({"climate": baseline.status}),
        *what_if_sections(effects, past_changes(site), IN_REPORT),
    ]
    plans = pd.concat(effects.plans, names=["scenario"]).tz_convert(site.timezone, level="time")
    usual = effects.usual.tz_convert(site.timezone).rename(columns=lambda name: f"{name} ({unit(name)})")
    with publishing(out, WHAT_IF_FILES) as scratch:
        write_csv(scratch / EFFECTS, effects.to_frame())
        write_csv(scratch / USUAL_PLAN, usual.reset_index())
        write_csv(scratch / PLANS, plans.reset_index())
        write_text(
            scratch / REPORT, render(Message("effects.title", name=site.config.name), subtitle, sections, now)
        )
    say_status({"climate": baseline.status})
    for name in scenarios:
        typer.echo("\n  ".join([f"{name}:", sentence(effects, name), *effects.cautions[name]]))
    for note in filter(None, (source, of_prices, *effects.not_judged.values(), *effects.notes)):
        typer.echo(note, err=True)
    typer.echo(Message("command.wrote", paths=[out / REPORT]))
