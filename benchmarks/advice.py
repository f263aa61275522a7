"""Advice followed for two weeks in GreenLight's greenhouses, beside twins that keep their habit. All is simulated.

It needs gl-gym (AGPL-3.0), which is no dependency of hortcast: ``greenlight_house.py`` says how to install it.
"""

import argparse
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import hortcast as hc
from hortcast.config import SiteConfig

# Those on which advice was designed.
DEVELOPMENT = {
    "january": {"start": "2010-01-20", "lamp_power": 130, "leakage": 0.7},
    "february": {"start": "2010-02-04", "lamp_power": 75, "leakage": 1.8},
    "march": {"start": "2010-03-15", "lamp_power": 60, "vent_band": 6},
    "october": {"start": "2010-10-22", "lamp_power": 55, "vent_band": 7},
    "september": {"start": "2010-09-10", "lamp_power": 80, "leakage": 1.3},
    "november": {"start": "2010-11-15", "lamp_power": 90, "leakage": 1.5, "vent_band": 4},
}
DEVELOPMENT_UNLIT = {
    "unlit january": {"start": "2010-01-25", "lamp_power": 0, "leakage": 1.4},
    "unlit october": {"start": "2010-10-15", "lamp_power": 0, "leakage": 0.8},
}
DEVELOPMENT_DAMP = {"start": "2010-10-05", "lamp_power": 0, "leakage": 0.7, "vent_band": 6}
NO_LIMIT = 97  # the humidity limit of a grower who sets none


def follow(referee, settings, **options):
    """The referee's result, with the seconds that one advice takes and its rows to enter on the first day."""
    config = SiteConfig(
        crop="tomato", prices={"heat_per_kwh": referee.HEAT_PRICE, "co2_per_kg": referee.CO2_PRICE}
    )
    seconds, steps, outcomes, outcome_of = [], [], [], referee._outcome

    def advise(history, weather, usual, prices):
        start = time.perf_counter()
        site = hc.Site.from_frames(history, timezone="UTC", config=config)
        advice = hc.advise(site, weather, prices=prices, usual=usual, now=usual.index[0])
        seconds.append(time.perf_counter() - start)
        steps.append(sum(start < usual.index[24] for start in advice.periods()["start"]))
        return advice.plan

    def noted(record, prices):
        outcomes.append(
            outcome_of(record, prices) | {"power": (record["electricity"] * prices[record.index]).sum()}
        )
        return outcomes[-1]

    referee._outcome = noted
    result = referee.advice(settings, advise, **options)
    referee._outcome, (ours, theirs) = outcome_of, outcomes
    return result | {
        "of_it_by_lamps": (theirs["power"] - ours["power"]) / theirs["cost"],
        "of_it_by_heat": referee.HEAT_PRICE * (theirs["heat"] - ours["heat"]) / theirs["cost"],
        "harmless": float(referee.harmless(result)),
        "rows_a_day": np.mean(steps),
        "median_seconds": np.median(seconds),
        "most_seconds": max(seconds[1:]),  # the first has the imports in it
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--development", action="store_true", help="the houses on which advice was designed")
    options = parser.parse_args()
    sys.path.insert(0, str(options.shared / "benchmark"))
    referee = import_module("referee_greenlight")
    lit, unlit, damp = referee.HOUSES, referee.UNLIT, referee.DAMP
    if options.development:
        lit, unlit, damp = DEVELOPMENT, DEVELOPMENT_UNLIT, DEVELOPMENT_DAMP
    for houses in (lit, unlit):
        table = pd.DataFrame({name: follow(referee, settings) for name, settings in houses.items()})
        print(table.assign(mean=table.mean(axis=1)).round(3).to_string(), flush=True)
    print(pd.DataFrame({"damp": follow(referee, damp, humidity_limit=NO_LIMIT)}).round(3).to_string())


if __name__ == "__main__":
    main()
