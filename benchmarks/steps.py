"""The week ahead and other logged columns, backtested beside their baselines on real compartments."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from climate_peers import site_of

import hortcast as hc

COLUMNS = {
    "tomato-2019": ("Weather.csv", ["water", "drain", "drain_ec", "par"]),
    "cucumber-2018": ("meteo.csv", ["water", "drain", "humidity_deficit", "pipe_rail"]),
}


def week(shared):
    rows = []
    for path in sorted((shared / "benchmark/tables").glob("*.parquet")):
        site = site_of(pd.read_parquet(path))
        models = {"ours": "pretrained", "last_week": "last_week"}
        for weather in (False, True):
            past = hc.backtest(
                site, "climate", models, step="1D", measured_weather=weather, baselines=False, refits=2
            )
            rows.append(past.outcomes.query("variable != 'joint'").assign(weather=weather))
    means = (
        pd.concat(rows).groupby(["weather", "variable", "model"])[["crps", "coverage_90"]].mean().unstack()
    )
    ratio = means["crps", "ours"] / means["crps", "last_week"]
    print(pd.DataFrame({"over_last_week": ratio, "cover90": means["coverage_90", "ours"]}).round(3))


def columns(shared):
    for crop, (weather_file, names) in COLUMNS.items():
        site = hc.read(
            [shared / "data" / crop / part for part in ("Reference", weather_file)], "Europe/Amsterdam"
        )
        for name, weather in ((name, weather) for name in names for weather in (False, True)):
            past = hc.backtest(site, name, measured_weather=weather, samples=200, refits=2)
            scores = past.summary(["model"]).set_index("model")
            ratio = scores["crps"]["default"] / np.min(scores["crps"].drop("default"))
            held = scores["coverage_90"]["default"]
            print(
                f"{crop} {name}, {past.target.step}, weather {weather}: {ratio:.2f} of the best baseline, {held:.0%}"
            )


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")
    week(folder)
    columns(folder)
