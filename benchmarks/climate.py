"""Accuracy, CPU time and memory of climate forecasters under the referee, each in a process of its own.

Chronos-2 and NHITS need the "peers" extra. CRPS is divided by the referee's own record of Chronos-2.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from climate_peers import CONTENDERS

from hortcast.charts.style import chart, drawing
from hortcast.storage.files import write_csv, write_text

# Designs were chosen on these. The other seven only confirmed them.
DEVELOPMENT = (
    "cucumber-aicu",
    "cucumber-deepgreens",
    "cucumber-igrow",
    "lettuce-cva",
    "lettuce-digitalcucumbers",
    "lettuce-koala",
)
TITLES = {
    "default": "hortcast",
    "pretrained": "hortcast, zero-shot",
    "cnn": "Paper's CNN",
    "lstm": "Paper's LSTM",
    "yesterday": "Same as yesterday",
    "ttm": "TinyTimeMixer",
    "chronos2": "Chronos-2",
    "nhits": "NHITS",
}


def load_referee(shared):
    sys.path.insert(0, str(shared / "benchmark"))
    return import_module("referee")


def timed(function, seconds):
    def call(*arguments):
        started = time.process_time()
        result = function(*arguments)
        seconds.append(time.process_time() - started)
        return result

    return call


def contest(shared, folder, model, track, name):
    referee, fits, predictions = load_referee(shared), [], []
    table = pd.read_parquet(folder / f"{name}.parquet")
    fit = timed(lambda train: timed(CONTENDERS[model](train, track), predictions), fits)
    scores = referee.score(table, referee.forecasts(table, fit, track)).reset_index()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return scores.assign(
        track=track,
        model=model,
        table=name,
        fit_s=np.median(fits),
        predict_ms=1000 * np.median(predictions),
        peak_mb=peak,
    )


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def summary(rows):
    groups, chosen_on = ["track", "model"], rows["table"].isin(DEVELOPMENT)
    ratios = {"crps_ratio": rows, "development": rows[chosen_on], "confirmation": rows[~chosen_on]}
    ratios |= dict(list(rows.groupby("target")))
    table = pd.DataFrame(
        {name: part.groupby(groups)["ratio"].agg(geometric_mean) for name, part in ratios.items()}
    )
    others = {"cover90": "mean", "fit_s": "median", "predict_ms": "median", "peak_mb": "max"}
    return table.join(rows.groupby(groups).agg(others))


def draw(table):
    with drawing(5.6, 3.2) as figure:
        axes = figure.subplots()
        axes.axhline(1, color="grey", linewidth=0.8, linestyle="--")
        for (model, row), marker in zip(table.sort_values("crps_ratio").iterrows(), "osD^v<>P", strict=False):
            axes.plot(row["predict_ms"], row["crps_ratio"], marker, alpha=0.8, label=TITLES[model])
        figure.legend(loc="outside right upper")
        axes.set(xscale="log", xlabel="CPU time of one forecast (ms)", ylabel="CRPS over Chronos-2's")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.1)
        return chart(figure, "").svg


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--models", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--tracks", nargs="+", default=["weather", "past", "cold"])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument(
        "--out", type=Path, default=Path("out/climate"), help="finished rows here are not run again"
    )
    parser.add_argument(
        "--wide", action="store_true", help="the houses of other kinds: a tunnel, and two in summer"
    )
    options = parser.parse_args()
    folder = options.shared / "benchmark" / ("tables-wide" if options.wide else "tables")
    peers = pd.read_csv(folder.with_name("peers_wide.csv" if options.wide else "peers.csv")).query(
        "model == 'chronos2'"
    )

    files = []
    for model in options.models:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            for track in options.tracks:
                for name in options.tables or peers.loc[peers["track"] == track, "table"].unique():
                    files.append(options.out / f"{model}-{track}-{name}.csv")
                    if not files[-1].exists():
                        write_csv(
                            files[-1],
                            process.submit(contest, options.shared, folder, model, track, name).result(),
                        )
    rows = pd.concat(map(pd.read_csv, files)).merge(
        peers, on=["track", "table", "target"], suffixes=("", "_peer")
    )
    rows["ratio"] = rows["crps"] / rows["crps_peer"]
    table = summary(rows)
    print(table.round(3).to_string())
    print("Over all tracks:", rows.groupby("model")["ratio"].agg(geometric_mean).round(3).to_dict())
    print(
        rows.groupby(["track", "table", "model"])["ratio"]
        .agg(geometric_mean)
        .unstack(["track", "model"])
        .round(2)
        .to_string()
    )
    write_text(options.out / "climate.svg", draw(table.loc[options.tracks[0]]))


if __name__ == "__main__":
    main()
