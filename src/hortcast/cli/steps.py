"""The steps of a run alone: ``hortcast fit``, ``forecast``, ``backtest`` and ``export``."""

from pathlib import Path
from typing import Annotated, Any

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
from hortcast.errors import InputError

Target = Annotated[str, typer.Option(help="climate, heat, electricity or harvest.")]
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
    from hortcast.results import MODEL_FILES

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
    picks: Picks = None,
    horizon: Annotated[int | None, typer.Option(min=1, help="Steps: hours, days or weeks.")] = None,
    seed: Seed = 0,
) -> None:
    """Forecast from where the exports end, with a saved model."""
    import pandas as pd

    import hortcast as hc
    from hortcast.cli.inputs import read_site, say_status
    from hortcast.ingest.weather_file import read_weather
    from hortcast.output import write_csv
    from hortcast.pipeline.run import outlook
    from hortcast.results import publishing
    from hortcast.status import by_age, data_ends, status_of

    model = hc.load(saved)
    target, name = model.target, f"forecast-{model.target}.csv"
    site = read_site(paths, timezone, config, compartment, out, [name], weather)
    ahead, source = outlook(site, read_weather(weather, site))
    options: dict[str, Any] = {"picks": picks or None} if model.target == "harvest" else {}
    made = model.predict(site, ahead, horizon=horizon, seed=seed, measured_weather=False, **options)
    with publishing(out, [name]) as scratch:
        write_csv(scratch / name, made.to_frame())
    age = by_age(target, data_ends(site)[target], pd.Timestamp.now("UTC"))
    say_status({target: age & status_of(site, target, made, {})})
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
        bool, typer.Option("--measured-weather", help="Climate: also score it given the weather that came.")
    ] = False,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Replay past forecasts in time order, beside the naive baselines."""
    from hortcast.cli.inputs import read_site
    from hortcast.output import write_csv, write_json
    from hortcast.pipeline.climate import compare
    from hortcast.pipeline.planning import plan
    from hortcast.results import publishing

    names = [f"backtest-{target}.csv", f"scores-{target}.json"]
    site = read_site(paths, timezone, config, compartment, out, names)
    if target == "climate":
        comparison = compare(site, model, measured_weather, seed)
        replayed, summary = comparison.backtest, comparison.summary()
        typer.echo(comparison.table.to_string(index=False, float_format="{:.3g}".format, na_rep=""))
    else:
        if model != "default" or measured_weather:
            raise InputError("--model and --measured-weather apply to the climate only.")
        outcome = plan(site, target, seed=seed)
        if outcome.backtest is None:
            raise InputError(f"There is too little {target} data to replay. Export a longer period.")
        replayed, summary = outcome.backtest, outcome.summary["backtest"]
    with publishing(out, names) as scratch:
        write_csv(scratch / names[0], replayed.to_frame())
        write_json(scratch / names[1], summary)
    typer.echo(f"Wrote {out / names[0]} and {out / names[1]}")


def export(
    out: Annotated[Path, typer.Option(help="The .onnx file to write.")],
    saved: Annotated[
        Path | None,
        typer.Argument(metavar="[MODEL]", help="A fitted climate model; without one, the shipped network."),
    ] = None,
    horizon: Annotated[int, typer.Option(help="24 or 48 hours.")] = 24,
) -> None:
    """Write the default climate model as ONNX, with its inputs described."""
    import hortcast as hc
    from hortcast.forecasters.climate.export import export_onnx
    from hortcast.results import claim, onnx_files

    claim(out.parent, onnx_files(out))
    export_onnx(hc.load(saved) if saved else None, out, horizon)
    typer.echo(f"Wrote {out} and {out}.json")
