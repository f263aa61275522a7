"""Quarter-hour forecasts under their referee, and with --speed their time beside Chronos-2 (the "peers" extra)."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from climate_peers import chronos2, site_of
from climate_speed import seconds

import hortcast as hc
from hortcast.glossary import CLIMATE


def contender(referee, name):
    def fit(train):
        model = hc.fit(site_of(train), "climate", name)

        def predict(history):
            forecast = model.predict(site_of(history), step="15min", horizon=referee.STEPS)
            assert forecast.variables == list(CLIMATE)
            return forecast.quantiles(referee.LEVELS)

        return predict

    return fit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--model", default="default")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    sys.path.insert(0, str(options.shared / "benchmark"))
    referee = import_module("referee_fine")
    peers = pd.read_csv(options.shared / "benchmark/peers_fine.csv").query("model == 'chronos2'")
    tables = {
        name: pd.read_parquet(referee.FINE_TABLES / f"{name}.parquet") for name in peers["table"].unique()
    }
    if options.speed:
        history = tables["tomato-reference"].iloc[:-97]
        site, peer = site_of(history), chronos2(history, "past", horizon=referee.STEPS)
        model = hc.fit(site, "climate", options.model)
        ours, theirs = (
            seconds(lambda: model.predict(site, step="15min"), 100),
            seconds(lambda: peer(history, None), 10),
        )
        print(
            f"predict: {1000 * ours:.1f} ms; Chronos-2: {1000 * theirs:.0f} ms, {theirs / ours:.0f} times that"
        )
        return
    scores = {name: referee.score(table, contender(referee, options.model)) for name, table in tables.items()}
    rows = pd.concat(scores, names=["table"])
    rows["ratio"] = rows["crps"] / peers.set_index(["table", "target"])["crps"]
    print(rows[["crps", "ratio", "cover90"]].round(3))
    print(
        f"CRPS over Chronos-2's: {np.exp(np.log(rows['ratio']).mean()):.3f}; in the band: {rows['cover90'].mean():.1%}"
    )


if __name__ == "__main__":
    main()
