"""Forecasts by sensor in the Italian tunnel, and their time and memory by the number of simulated probes."""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import hortcast as hc
from hortcast.evaluation import scores
from hortcast.glossary import quantity_and_probe
from hortcast.simulate.demo import demo_site

STRIDE, REFIT, HISTORY = 11, 14 * 24, 7 * 24  # hours


def accuracy(site):
    """Every 11 hours that have a week of readings behind them, a day ahead, without weather."""
    rows, model, fitted = [], None, -REFIT
    week = site.hourly["temp_air"].notna().rolling(HISTORY).mean().shift(1)
    for row in np.flatnonzero(week > 0.95)[::STRIDE]:
        known = site.before(site.hourly.index[row])
        if row - fitted >= REFIT:
            model, fitted = hc.fit(known), row
        house, probes = model.predict(known, samples=400), model.predict(known, samples=400, by_sensor=True)
        came = site.sensors.reindex(probes.times)
        faulty = {
            fault.name
            for fault in site.before(probes.times[-1] + pd.Timedelta(days=1)).probe_faults
            if not fault.until
        }
        for name in set(probes.variables) - faulty:
            quantity = quantity_and_probe(name)[0]
            offset = (known.sensors[name] - known.hourly[quantity]).iloc[-28 * 24 :].mean()
            own, plain = probes.paths(name), (house.paths(quantity) + offset).clip(max=100)
            measured = came[name].to_numpy()
            figures = {
                "crps": scores.crps(measured, own),
                "house_and_offset": scores.crps(measured, plain),
                "cover90": scores.covered(measured, own),
            }
            rows.append(pd.DataFrame(figures).assign(probe=name).dropna())
    table = pd.concat(rows).groupby("probe").mean()
    print(table.assign(ratio=table["crps"] / table["house_and_offset"]).round(3))


def growth():
    base = demo_site(60)
    model, random = hc.fit(base, model="pretrained"), np.random.default_rng(0)
    for count in (25, 50, 100, 200):
        noise = random.normal(size=(1, count)) + 0.2 * random.normal(size=(len(base.hourly), count))
        probes = pd.DataFrame(base.hourly[["temp_air"]].to_numpy() + noise, base.hourly.index).add_prefix(
            "temp_air@"
        )
        frame = base.hourly.drop(columns="temp_air").join(probes)

        def work(frame=frame):
            return model.predict(hc.Site.from_frames(frame, timezone=base.timezone), by_sensor=True)

        work()
        started = time.process_time()
        work()
        seconds = time.process_time() - started
        tracemalloc.start()
        work()
        print(
            f"{count} probes, read and forecast: {seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        )
        tracemalloc.stop()


if __name__ == "__main__":
    shared = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")
    tunnel = hc.read(shared / "data/tunnel-2021", timezone="Europe/Rome")
    print(*tunnel.probe_faults, sep="\n")
    accuracy(tunnel)
    growth()
