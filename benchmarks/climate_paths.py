"""What the default climate model's joint paths are worth, and what an imperfect weather forecast costs.

Zero-shot, at the referee's origins. Weather forecasts are simulated, by adding errors to the measured weather.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from climate import geometric_mean, load_referee
from climate_peers import site_of

import hortcast as hc
from hortcast.evaluation import scores
from hortcast.forecasters.climate.windows import replay
from hortcast.glossary import WEATHER
from hortcast.simulate.chance import Chance
from hortcast.simulate.sensors import misjudge


def path_scores(distribution, measured):
    """Over the same margins with the samples of each hour and variable shuffled apart."""
    rng, totals = np.random.default_rng(0), np.zeros((2, 2))
    unit = np.nanmean(np.abs(measured - distribution.median), axis=(0, 1))
    for window, truth in enumerate(measured):
        joint = distribution.sample(window, 200, window)
        for row, samples in enumerate((joint, rng.permuted(joint, axis=0))):
            # The variogram compares variables, so both sides are taken about the same medians.
            outcome, paths = ((x - distribution.median[window]) / unit for x in (truth, samples))
            totals[row] += scores.energy_score(outcome, paths), scores.variogram_score(outcome, paths)
    return dict(zip(("energy score", "variogram score"), totals[0] / totals[1], strict=True))


def with_errors(windows):
    count = len(windows.ahead)
    weather = misjudge(Chance(0, count), dict(zip(WEATHER, windows.ahead.T, strict=True)), np.ones(count))
    return replace(windows, ahead=np.stack([weather[name].T for name in WEATHER], axis=-1))


def main():
    referee, rows = load_referee(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")), []
    for path in sorted(referee.TABLES.glob("*.parquet")):
        table = pd.read_parquet(path)
        origins = np.array([row for _, block in referee.blocks(table) for row in block])
        model = hc.fit(site_of(table.iloc[: origins[0]]), "climate", "pretrained")
        windows, measured = replay(site_of(table), origins, model.inputs, model.context_hours, 48)
        day = replace(windows, ahead=windows.ahead[:, :24])
        cases = {
            "measured weather": day,
            "simulated forecast, declared": replace(with_errors(day), measured_weather=False),
            "simulated forecast, taken as exact": with_errors(day),
            "no weather": replace(day, ahead=np.nan * day.ahead),
            "hours 25 to 48, measured weather": windows,
        }
        exact = model.distribution(day)
        row, base = (
            path_scores(exact, measured[:, :24]),
            np.nanmean(exact.crps(measured[:, :24]), axis=(0, 1)),
        )
        for name, case in cases.items():
            distribution, truth = model.distribution(case), measured[:, : case.ahead.shape[1]]
            low, high = np.moveaxis(distribution.at([0.05, 0.95]), -1, 0)
            row[f"CRPS, {name}"] = geometric_mean(
                np.nanmean(distribution.crps(truth)[:, -24:], axis=(0, 1)) / base
            )
            row[f"coverage, {name}"] = ((low <= truth) & (truth <= high))[:, -24:].sum() / np.isfinite(
                truth[:, -24:]
            ).sum()
        rows.append(row)
    print(pd.DataFrame(rows).agg([geometric_mean, "min", "max"]).T.round(3).to_string())


if __name__ == "__main__":
    main()
