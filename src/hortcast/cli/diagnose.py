"""``hortcast diagnose``."""

from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Compartment, Config, Paths, Timezone
from hortcast.messages import Message


def diagnose(
    paths: Paths,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="List every fault since this date or time.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for a report with the evidence, and a table.")
    ] = None,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
) -> None:
    """Look for a failing boiler, vent, screen, lamp or sensor where the exports end."""
    import pandas as pd

    import hortcast as hc
    from hortcast.cli.inputs import read_site, say_faults, with_past_weather
    from hortcast.messages import IN_REPORT
    from hortcast.storage.files import write_csv, write_text
    from hortcast.storage.results import FAULT_FILES, FAULTS, REPORT, publishing
    from hortcast.targets.climate import forecast_start

    site = with_past_weather(read_site(paths, timezone, config, compartment, out, FAULT_FILES))
    faults = hc.diagnose(site, since)
    start = None if since is None else site.time(since).tz_convert(site.timezone)
    end = forecast_start(site).tz_convert(site.timezone)
    lead = Message("faults.found", count=len(faults), since=start, end=end, is_judged=bool(faults.watched))
    if out:
        from hortcast.report.faults import fault_section, faults_table
        from hortcast.report.page import Lead, Section, render

        title = Message("faults.title", name=site.config.name)
        sections = [
            Section(title, [Lead(lead), faults.scope]),
            *(fault_section(it, IN_REPORT) for it in faults),
        ]
        subtitle, now = Message("report.local_times", timezone=site.timezone), pd.Timestamp.now(site.timezone)
        with publishing(out, FAULT_FILES) as scratch:
            write_csv(scratch / FAULTS, faults_table(faults, IN_REPORT))
            write_text(scratch / REPORT, render(title, subtitle, sections, now))
    typer.echo(lead)
    say_faults(fault.to_dict() for fault in faults)
    typer.echo(faults.scope)
    if out:
        typer.echo(Message("command.wrote", paths=[out / REPORT]))
