"""Brier scores and reliability of the crop risks on 13 real compartments, beside last week's rate.

    python benchmarks/risk.py [SHARED] [--weather]

The last 40 % of each compartment is forecast every 11 hours, with four refits, under its crop's preset.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.crop.risk import assess
from hortcast.evaluation.risks import RiskRecord, chances_of, risk_records
from hortcast.glossary import CLIMATE


def replayed(path: Path, with_weather: bool) -> tuple[hc.Site, list[hc.Forecast]]:
    config = SiteConfig(crop=path.stem.partition("-")[0])
    site = hc.Site.from_frames(pd.read_parquet(path), timezone="Europe/Amsterdam", config=config)
    hourly = site.hourly
    rows = np.arange(int(0.6 * len(hourly)), len(hourly) - 23, 11)
    origins = hourly.index[rows[hourly[list(CLIMATE)].notna().all(axis=1).to_numpy()[rows - 1]]]
    result = hc.backtest(site, origins=origins, measured_weather=with_weather, baselines=False, samples=1000)
    return site, result.replays["default"].forecasts


def pooled(records: list[RiskRecord]) -> RiskRecord:
    return RiskRecord(*np.hstack([[one.chance, one.last_week, one.outcome] for one in records]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path, nargs="?", default=Path("../shared"))
    parser.add_argument("--weather", action="store_true", help="give the forecasts the measured weather")
    options, by_risk = parser.parse_args(), defaultdict(list)
    for path in sorted((options.shared / "benchmark/tables").glob("*.parquet")):
        site, forecasts = replayed(path, options.weather)
        issued = {int(made.times[0].timestamp()): chances_of(assess(site, made)) for made in forecasts}
        for name, record in risk_records(site, issued, steps=24).items():
            by_risk[name].append(record)
    records = {name: pooled(each) for name, each in sorted(by_risk.items())}
    records["all"] = pooled(list(records.values()))
    scores = pd.DataFrame([record.summary() for record in records.values()], list(records))
    print("Given the measured weather." if options.weather else "Given no weather.")
    print(scores.drop(columns="reliability").round(4), records["all"].reliability().round(3), sep="\n\n")


if __name__ == "__main__":
    main()
