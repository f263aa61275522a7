"""The steps of a run alone: ``hortcast fit``, ``forecast``, ``backtest`` and ``export``."""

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
    from hortcast.cli.inputs import read_site
    from hortcast.storage.results import MODEL_FILES

    hc.fit(read_site(paths, timezone, config, compartment, out, MODEL_FILES), target, model, seed).save(out)
    typer.echo(f"Wrote {out}")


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
    from hortcast.evaluation.status import standing_of
    from hortcast.ingest.plan_file import read_plan
    from hortcast.ingest.weather_file import read_weather
    from hortcast.pipeline.run import outlook_for
    from hortcast.storage.files import write_csv
    from hortcast.storage.results import FORECAST, OTHER_FORECASTS, SENSORS, publishing, stem_of

    model = hc.load(saved)
    target, name = (
        model.target,
        OTHER_FORECASTS[SENSORS] if by_sensor else FORECAST.format(stem_of(model.target)),
    )
    site = read_site(paths, timezone, config, compartment, out, [name], weather, [plan])
    outlook, source = outlook_for(site, read_weather(weather, site), picks or None)
    made = model.predict(
        site,
        outlook,
        plan=read_plan(plan, site) if plan else None,
        horizon=horizon,
        step=step,
        seed=seed,
        by_sensor=by_sensor,
    )
    with publishing(out, [name]) as scratch:
        write_csv(scratch / name, made.to_frame())
    say_status({target: standing_of(site, made, pd.Timestamp.now("UTC"))})
    for note in filter(None, (source, *made.notes)):
        typer.echo(note, err=True)
    typer.echo(f"Wrote {out / name}")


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
    from hortcast.cli.inputs import read_site
    from hortcast.evaluation.climate import MODEL, compare
    from hortcast.periods import HOUR
    from hortcast.pipeline.climate import scores_by_lead
    from hortcast.pipeline.days import mean_scores
    from hortcast.pipeline.week import scores_by_variable
    from hortcast.storage.files import write_csv, write_json
    from hortcast.storage.results import BACKTEST, SCORES, publishing, stem_of
    from hortcast.targets import step_of

    names = [name.format(stem_of(target)) for name in (BACKTEST, SCORES)]
    site = read_site(paths, timezone, config, compartment, out, names)
    if target == "climate" and step_of(step) in (None, HOUR):
        past = compare(site, model, measured_weather, seed)
        summary = scores_by_lead(past)
    else:
        past = hc.backtest(
            site, target, {MODEL: model}, measured_weather=measured_weather, step=step, seed=seed
        )
        summary = (scores_by_variable if target == "climate" else mean_scores)(past)
    typer.echo(repr(past))
    with publishing(out, names) as scratch:
        write_csv(scratch / names[0], past.replays[MODEL].to_frame())
        write_json(scratch / names[1], summary)
    typer.echo(f"Wrote {out / names[0]} and {out / names[1]}")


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
    typer.echo(f"Wrote {out} and {out}.json")
