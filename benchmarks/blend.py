"""Would the energy and harvest defaults gain from a blend with the study's networks?

On every compartment with hourly data, the networks are trained under the study's honest protocol with its
starting settings. They and the default then forecast the same test days: the next day's energy given its
weather, and the next week's harvest given its pick dates.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import hortcast as hc
from hortcast.errors import NotEnoughData
from hortcast.glossary import WEATHER
from hortcast.studies.yield_energy.protocols import honest_examples
from hortcast.studies.yield_energy.table import targets_of
from hortcast.training.loop import Recipe, apply
from hortcast.training.regression import fit_regressor

RECIPE = Recipe(epochs=60, batch_size=32, learning_rate=5e-3, patience=12, plateau=4, clip=1.0)
SHARES = (0, 0.25, 0.5, 1)


def sites(shared):
    days = pd.read_csv(shared / "benchmark/daily.csv", parse_dates=["date"], index_col="date")
    for name, daily in days.groupby("compartment"):
        if (table := shared / f"benchmark/tables/{name}.parquet").exists():
            yield hc.Site.from_frames(
                pd.read_parquet(table), daily.drop(columns="compartment"), None, "Europe/Amsterdam"
            )


def default_median(site, target, time):
    known = site.before(time)
    options = (
        {"picks": site.harvests["date"]} if target == "harvest" else {"weather": site.daily[list(WEATHER)]}
    )
    return hc.fit(known, target).predict(known, horizon=1, **options).quantiles([0.5]).item()


def network_predictions(examples, model):
    training, validation, test = (examples.tensors(part, examples.lengths[0]) for part in examples.parts)
    network, _ = fit_regressor(model, training, validation, 16, RECIPE)
    return (examples.test["anchor"].to_numpy() + examples.scale * apply(network, test[0]).numpy()).clip(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--models", nargs="+", default=["CNN", "LSTM", "TinyTimeMixer"])
    options = parser.parse_args()
    rows = []
    for site in sites(options.shared):
        for target in targets_of(site):
            try:
                examples = honest_examples(site, target, count=1000)
            except NotEnoughData:
                continue
            default = np.array([default_median(site, target.name, time) for time in examples.test["time"]])
            measured = examples.test["measured"].to_numpy()
            for model in options.models:
                lead = network_predictions(examples, model) - default
                errors = {share: np.abs(default + share * lead - measured).sum() for share in SHARES}
                rows.append({"target": target.name, "network": model, "sites": 1, **errors})
    totals = pd.DataFrame(rows).groupby(["target", "network"]).sum()
    print("Absolute error over the default's, by the network's share in the blend")
    print(totals[list(SHARES[1:])].div(totals[0], axis=0).round(3).assign(sites=totals["sites"]))


if __name__ == "__main__":
    main()
