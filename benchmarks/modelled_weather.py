"""What a place's weather gives a house that has only a logger inside, on real compartments.

    python benchmarks/modelled_weather.py [SHARED] [--model NAME]

No reply of Open-Meteo for these places and years is at hand. Each house's own weather station stands in for it:
its columns are taken out of the measurements, and its temperature and radiation come back as modelled weather.
They come once exactly, and once with the errors of real forecasts by the Danish Meteorological Institute: those
of the first hour for the past, and those of each lead for the forecast that is issued at each origin.
The last 40 % of each house is forecast 24 hours ahead, every 23 hours, with two fits.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import hortcast as hc
from hortcast.glossary import WEATHER
from hortcast.quality.modelled import ModelledWeather, WeatherForecast

HOUSES = (
    "tables/cucumber-reference",
    "tables/cucumber-sonoma",
    "tables/lettuce-reference",
    "tables/lettuce-koala",
    "tables/tomato-reference",
    "tables-wide/summer-reference",
    "tables-wide/summer-koala",
    "tables-world/shirvan",
)
INSIDE = ["temp_air", "relative_humidity"]
LEADS = 24
DAYLIGHT = 20  # W/m², below which a ratio of radiations says nothing, and that of the hours around is taken


def real_errors(shared: Path) -> tuple[np.ndarray, np.ndarray]:
    """Arrays (hour of issue, lead) that start at midnight UTC: degrees too warm, and the factor on the sun."""
    table = pd.read_parquet(shared / "data/weather-forecasts-2010/denmark.parquet")
    table["shift"] = table["temp_forecast"] - table["temp_observed"]
    sun = table[["radiation_forecast", "radiation_observed"]]
    table["factor"] = (sun.iloc[:, 0] / sun.iloc[:, 1]).where(sun.min(axis=1) > DAYLIGHT)
    wide = table.pivot(index="available", columns="lead_hours", values=["shift", "factor"])
    days = pd.date_range(wide.index[0].ceil("D"), wide.index[-1].floor("D"), freq="h", inclusive="left")
    wide = wide.reindex(days).interpolate(limit_direction="both")
    return wide["shift"].to_numpy()[:, :LEADS], wide["factor"].to_numpy()[:, :LEADS]


def stand_in(station: pd.DataFrame, origins: pd.DatetimeIndex, shift: np.ndarray, factor: np.ndarray):
    def erring(hours: pd.DataFrame, rows: np.ndarray, leads: np.ndarray | int) -> pd.DataFrame:
        at = rows % len(shift), leads
        erred = {"temp_out": hours["temp_out"] + shift[at], "radiation": hours["radiation"] * factor[at]}
        return pd.DataFrame(erred).reindex(columns=WEATHER)

    row = pd.Series(np.arange(len(station)) + station.index[0].hour, station.index)
    forecasts = [
        WeatherForecast.of(erring(station.loc[origin:].iloc[:LEADS], row[origin], np.arange(LEADS)), origin)
        for origin in origins
    ]
    return ModelledWeather(erring(station, row.to_numpy(), 0), tuple(forecasts))


def scores_of(path: Path, model: str, errors: tuple[np.ndarray, np.ndarray]) -> pd.DataFrame:
    table = pd.read_parquet(path)
    site = hc.Site.from_frames(table[INSIDE], timezone="UTC")
    station = table.reindex(index=site.hourly.index, columns=["temp_out", "radiation"])
    rows = np.arange(int(0.6 * len(station)), len(station) - LEADS, 23)
    origins = station.index[rows[site.hourly[INSIDE].notna().all(axis=1).to_numpy()[rows - 1]]]
    exact = np.zeros_like(errors[0]), np.ones_like(errors[1])
    cases = {"no weather": None, "real errors": stand_in(station, origins, *errors)}
    cases["exact"] = stand_in(station, origins, *exact)
    options = {"origins": origins, "refits": 2, "baselines": False}
    scores = {
        case: hc.backtest(replace(site, modelled=modelled), models=[model], **options).summary()
        for case, modelled in cases.items()
    }
    return pd.concat({case: each.set_index("variable") for case, each in scores.items()}, names=["case"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--model", default="default")
    options = parser.parse_args()
    errors, folder = real_errors(options.shared), options.shared / "benchmark"
    by_house = {
        Path(name).name: scores_of(folder / f"{name}.parquet", options.model, errors) for name in HOUSES
    }
    scores = pd.concat(by_house, names=["house"])
    for name in ("mae", "crps"):
        wide = scores[name].unstack("case").swaplevel().sort_index()
        ratios = np.exp(np.log(wide.div(wide["no weather"], axis=0)).groupby("variable").mean())
        print(
            name, wide.round(2), "Over that without weather, as a geometric mean", ratios.round(2), sep="\n"
        )
    print(
        "Coverage of the 90 % band",
        scores["coverage_90"].groupby(["variable", "case"]).mean().round(2),
        sep="\n",
    )


if __name__ == "__main__":
    main()
