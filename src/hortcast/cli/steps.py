"""The steps of a run alone: ``hortcast fit``, ``forecast``, ``backtest``, ``explain`` and ``export``."""

from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import (
    Compartment,
    Config,
    Device,
    Model,
    Out,
    Paths,
    Picks,
    Plan,
    Seed,
    Timezone,
    Weather,
)
from hortcast.messages import Message

Target = Annotated[str, typer.Option(help="climate, heat, electricity, harvest, or any logged column.")]
Step = Annotated[
    str | None, typer.Option(help="Another step than the target's own: 15min or 1D for the climate.")
]
Saved = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A folder that `fit` or `run` wrote a model to.")
]


def fit(
    paths: Paths,
    out: Out,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    target: Target = "climate",
    model: Model = "default",
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Fit a model, and save it in a folder."""
    import hortcast as hc
    from hortcast.cli.inputs import read_site, with_past_weather
    from hortcast.storage.results import MODEL_FILES

    site = with_past_weather(read_site(paths, timezone, config, compartment, out, MODEL_FILES))
    hc.fit(site, target, model, seed).save(out)
    typer.echo(Message("command.wrote", paths=[out]))


def forecast(
    saved: Saved,
    paths: Paths,
    out: Out,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    weather: Weather = None,
    plan: Plan = None,
    picks: Picks = None,
    horizon: Annotated[int | None, typer.Option(min=1, help="The number of steps.")] = None,
    step: Step = None,
    by_sensor: Annotated[
        bool, typer.Option("--by-sensor", help="Forecast each probe of the climate.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Forecast from where the exports end, with a saved model."""
    import pandas as pd

    import hortcast as hc
    from hortcast.cli.inputs import read_site, say_status
    from hortcast.ingest.plan_file import read_plan
    from hortcast.ingest.weather_file import read_weather
    from hortcast.pipeline.ahead import gather
    from hortcast.pipeline.bulletin import Subject
    from hortcast.pipeline.issuing import issue
    from hortcast.storage.files import write_csv
    from hortcast.storage.results import SENSORS, forecast_file, publishing
    from hortcast.targets import step_of

    model = hc.load(saved)
    name = forecast_file(SENSORS if by_sensor else model.target)
    site = read_site(paths, timezone, config, compartment, out, [name], weather, [plan])
    site, outlook, source = gather(site, read_weather(weather, site), picks or None)
    outlook = hc.Outlook.of(site, outlook, plan=read_plan(plan, site) if plan else None)
    subject, now = Subject(model.target, step_of(step), horizon), pd.Timestamp.now("UTC")
    bulletin = issue(site, outlook, now, [subject], models={model.target: model}, source=source, seed=seed)
    issued = bulletin[subject]
    with publishing(out, [name]) as scratch:
        write_csv(scratch / name, (issued.by_sensor if by_sensor else issued.forecast).to_frame())
    say_status({model.target: issued.status(now)})
    for note in dict.fromkeys([*issued.notes, *(issued.by_sensor.notes if by_sensor else ())]):
        typer.echo(note, err=True)
    typer.echo(Message("command.wrote", paths=[out / name]))


def backtest(
    paths: Paths,
    out: Out,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    target: Target = "climate",
    model: Model = "default",
    measured_weather: Annotated[
        bool, typer.Option("--measured-weather", help="Score it given the weather that came.")
    ] = False,
    step: Step = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Replay past forecasts in time order, beside the naive baselines."""
    import hortcast as hc
    from hortcast.cli.inputs import read_site, with_past_weather
    from hortcast.evaluation.own_backtests import MODEL, Fits, climate_backtest
    from hortcast.periods import HOUR
    from hortcast.pipeline.summary import scores_of
    from hortcast.storage.files import write_csv, write_json
    from hortcast.storage.results import BACKTEST, SCORES, publishing, stem_of
    from hortcast.targets import step_of

    names = [name.format(stem_of(target)) for name in (BACKTEST, SCORES)]
    site = with_past_weather(read_site(paths, timezone, config, compartment, out, names))
    if target == "climate" and step_of(step) in (None, HOUR):
        past = climate_backtest(site, Fits(model, seed), measured_weather)
    else:
        past = hc.backtest(
            site, target, {MODEL: model}, measured_weather=measured_weather, step=step, seed=seed
        )
    typer.echo(repr(past))
    with publishing(out, names) as scratch:
        write_csv(scratch / names[0], past.replays[MODEL].to_frame())
        write_json(scratch / names[1], scores_of(past))
    typer.echo(Message("command.wrote", paths=[out / name for name in names]))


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
    from hortcast.pipeline.ahead import gather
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
    site, outlook, source = gather(site, read_weather(weather, site), picks or None)
    bulletin, review = issue_and_review(site, outlook, source, now, [subject], {target: model}, seed)
    status = bulletin[subject].status(now)
    found = review.explanations[target]
    has_skill = review.has_skill(target)
    shown = bulletin_sections(bulletin, IN_REPORT)
    sections = [shown["status"], drivers_section(found, has_skill, IN_REPORT), shown[target]]
    with publishing(out, names) as scratch:
        write_csv(scratch / names[0], found.to_frame())
        write_text(scratch / names[1], render(Message("command.explanation"), "", sections, now))
    say_status({target: status})
    typer.echo("\n".join([*sentences(found, has_skill), Message("command.wrote", paths=[out / names[1]])]))


def export(
    out: Annotated[Path, typer.Option(help="The .onnx file to write.")],
    saved: Annotated[
        Path | None,
        typer.Argument(metavar="[MODEL]", help="A fitted climate model; without one, the shipped network."),
    ] = None,
    horizon: Annotated[int, typer.Option(help="24 or 48 hours; or 1 to 24 quarter-hours.")] = 24,
    step: Annotated[str, typer.Option(help="1h or 15min.")] = "1h",
    with_plan: Annotated[
        bool, typer.Option("--with-plan", help="Let it take a plan for the hours ahead.")
    ] = False,
) -> None:
    """Write the default climate model as ONNX, with its inputs described."""
    import hortcast as hc
    from hortcast.forecasters.climate.export import export_onnx
    from hortcast.storage.results import claim, onnx_files

    claim(out.parent, onnx_files(out))
    export_onnx(hc.load(saved) if saved else None, out, horizon, with_plan, step)
    typer.echo(Message("command.wrote", paths=[out, f"{out}.json"]))
