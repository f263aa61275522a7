"""``hortcast advise``."""

from typing import Annotated

import typer

from hortcast.cli.options import Compartment, Config, Out, Paths, Plan, Prices, Seed, Timezone, Weather
from hortcast.messages import Message


def advise(
    paths: Paths,
    out: Out,
    prices: Prices = None,
    weather: Weather = None,
    usual: Plan = None,
    hours: Annotated[
        int | None, typer.Option(help="24 or 48. By default 24, or as far as --usual goes.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Replay a past time, from only what was known then.")
    ] = None,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    seed: Seed = 0,
) -> None:
    """Find the cheapest plan for the next day or two that protects the crop, and keeps it as well off."""
    import pandas as pd

    import hortcast as hc
    from hortcast.cli.inputs import read_site, say_status
    from hortcast.ingest.plan_file import read_plan
    from hortcast.ingest.prices import read_prices
    from hortcast.ingest.prices.day_ahead import prices_for
    from hortcast.ingest.weather_file import read_weather
    from hortcast.messages import IN_REPORT
    from hortcast.pipeline.ahead import gather
    from hortcast.report.advice import advice_blocks, evidence_for
    from hortcast.report.page import Note, Section, render
    from hortcast.report.status import status_section
    from hortcast.storage.files import write_csv, write_text
    from hortcast.storage.results import ADVICE_FILES, EFFECTS, PERIODS, PLAN_FILE, REPORT, publishing

    site = read_site(paths, timezone, config, compartment, out, ADVICE_FILES, weather, [usual, prices])
    now = pd.Timestamp.now(site.timezone)
    asked, site = (site.time(at), site.before(at)) if at else (now, site)
    site, outlook, source = gather(site, read_weather(weather, site), is_replay=bool(at))
    power, of_prices = (read_prices(prices, site), None) if prices else prices_for(site, asked)
    stated = None
    if usual:  # what it leaves out is as the records show, and may be advised on too
        given = read_plan(usual, site)
        hours = hours or (48 if len(given.resample("h")) >= 48 else 24)
        stated = given.resample("h").mean().combine_first(hc.usual_plan(site, outlook, hours))
    advice = hc.advise(site, outlook, prices=power, usual=stated, hours=hours, now=asked, seed=seed)

    replay = [Message("command.replay", time=asked.tz_convert(site.timezone))] if at else []
    sections = [
        status_section({"climate": advice.status}, list(map(Note, replay))),
        Section(Message("effects.what_to_do"), advice_blocks(advice, IN_REPORT)),
        *evidence_for(advice, IN_REPORT),
    ]
    title = Message("effects.advice_title", name=site.config.name)
    subtitle = Message.joined(Message("report.local_times", timezone=site.timezone), source, of_prices)
    with publishing(out, ADVICE_FILES) as scratch:
        write_csv(scratch / PLAN_FILE, advice.plan.tz_convert(site.timezone).reset_index(names="time"))
        write_csv(scratch / PERIODS, advice.periods())
        write_csv(scratch / EFFECTS, advice.effects.to_frame())
        write_text(scratch / REPORT, render(title, subtitle, sections, now))
    say_status({"climate": advice.status})
    for note in filter(None, (source, of_prices)):
        typer.echo(note, err=True)
    typer.echo("\n".join([*replay, repr(advice), Message("command.wrote", paths=[out / REPORT])]))
