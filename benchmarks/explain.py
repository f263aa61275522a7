"""What an explanation costs beside a forecast, and how often it finds a planted driver, on simulated data."""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

import hortcast as hc
from hortcast.explanation import delays
from hortcast.glossary import WEATHER
from hortcast.report.drivers import drivers_section
from hortcast.simulate.demo import demo_site

MODELS = [
    ("climate", "default"),
    ("climate", "lstm"),
    ("heat", "default"),
    ("electricity", "default"),
    ("harvest", "default"),
]
PLANTED = [("temp_out", 0), ("wind_speed", 0), ("radiation", 2), ("co2", 3), ("unnamed", 6)]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost():
    full = demo_site(107)
    site, weather = full.before(full.hourly.index[-7 * 24]), full.hourly.filter(WEATHER).tail(7 * 24)
    rows = {}
    for target, name in MODELS:
        model = hc.fit(site, target, name)
        explain = partial(hc.explain, model, site, weather)
        tracemalloc.start()
        found = explain()
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        rows[target, name] = {
            "forecast_s": seconds(partial(model.predict, site, weather)),
            "explain_s": seconds(explain),
            "section_s": seconds(partial(drivers_section, found, True)),
            "arrays_MiB": peak,
        }
    table = pd.DataFrame(rows).T
    print(table.assign(ratio=table["explain_s"] / table["forecast_s"]).round(2))
    added = table.xs("default", level=1)[["explain_s", "section_s"]].sum(axis=None)
    print(f"Added to a run: {added:.1f} s")


def recovery(seeds):
    """Heat is a drifting level, noise of 0.1 kWh/m², and ``size`` times that from one input's daily swings."""
    daily, rows = demo_site(120).daily.drop(columns=["heat", "electricity"]), []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        table = daily.assign(unnamed=random.normal(size=len(daily)), decoy=random.normal(size=len(daily)))
        noise = 2 + random.normal(0, 0.1, len(daily)) + random.normal(0, 0.02, len(daily)).cumsum()
        for name, delay in PLANTED:
            swing = (table[name] - table[name].mean()) / (table[name].diff().std() / np.sqrt(2))
            for size in (0.5, 1, 2):
                site = hc.Site.from_frames(
                    daily=table.assign(heat=(noise - 0.1 * size * swing.shift(delay)).clip(0))
                )
                model = hc.fit(site, "heat")
                first = hc.explain(model, site).importance.drop("heat").index[0] == name
                timed = first and delays(model, site, name).index[0] == delay
                rows.append((f"{name}, {delay} days", size, timed))
    print("\nShare of trials with the planted input first and its delay right, by its size over the noise")
    print(pd.DataFrame(rows, columns=["planted", "size", "found"]).pivot_table("found", "planted", "size"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    cost()
    recovery(seeds)
