"""How many faults are noticed and named, how often a sound house is alarmed, and what a check costs.

    python benchmarks/faults.py [referee] [alerts] [simulated] [speed] [--folds FOLDER]

The shipped weights learnt from the referee's 12 compartments. For figures that are not flattered by that, make
``--folds`` with ``fault_weights.py``: each crop is then judged by weights that have seen none of it.
"""

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import pandas as pd

import hortcast as hc
from hortcast.faults import classifier, episodes
from hortcast.faults.diagnosis import faults_of
from hortcast.glossary import FAULT_KINDS
from hortcast.periods import DAY, spans_of
from hortcast.simulate.faults import faulty_houses

BENCHMARK = Path(os.environ.get("HORTCAST_SHARED", Path(__file__).parents[2] / "shared")) / "benchmark"
sys.path.insert(0, str(BENCHMARK))

import referee_faults  # noqa: E402
import referee_plan  # noqa: E402

MONTH_HOURS = 720
UNSEEN_SEED = 1000  # of simulated houses
Weights = Callable[[str], classifier.Classifier]


def site_of(table: pd.DataFrame) -> hc.Site:
    return hc.Site.from_frames(table, timezone="Europe/Amsterdam")


def referee(weights: Weights) -> None:
    def check(own: classifier.Classifier, log: pd.DataFrame) -> list[str]:
        return [fault.kind for fault in faults_of(site_of(log), classifier=own)]

    rows = [
        referee_faults.outcomes(table, lambda train, name=name: partial(check, weights(name)))
        for name, table in referee_plan.tables().items()
    ]
    outcomes = pd.concat(rows, ignore_index=True)
    print({name: f"{share:.1%}" for name, share in referee_faults.score(outcomes).items()})
    shares = outcomes.assign(noticed=outcomes["said"] != "", named=outcomes["said"] == outcomes["truth"])
    print(
        shares.groupby("truth")
        .agg(cases=("said", "size"), noticed=("noticed", "mean"), named=("named", "mean"))
        .round(2)
    )


def alerts(weights: Weights) -> None:
    """No verdict depends on later data, so one pass over a season gives what a check every hour would."""
    others = [*BENCHMARK.glob("tables-w*/*.parquet"), BENCHMARK / "tables/cucumber-aicu.parquet"]
    groups = {
        "with setpoints": referee_plan.tables(),
        "others": {it.stem: pd.read_parquet(it) for it in sorted(others)},
    }
    for group, tables in groups.items():
        months, topics = pd.Series(dtype=float), {}
        for name, table in tables.items():
            own = weights(name) if group == "with setpoints" else classifier.shipped()
            topics[name] = Counter(fault.topic for fault in faults_of(site_of(table), table.index[0], own))
            months[name] = table["temp_air"].count() / MONTH_HOURS
            print(f"{name}: {topics[name].total() / months[name]:.1f} a month, {dict(topics[name])}")
        counts = pd.Series({name: each.total() for name, each in topics.items()})
        print(
            f"== {group}: {counts.sum()} in {months.sum():.1f} months, {counts.sum() / months.sum():.2f} a month; "
            f"median {(counts / months).median():.2f}; {dict(sum(topics.values(), Counter()))}"
        )


def simulated(weights: Weights) -> None:
    """Houses that the weights have not seen, of the simulator that they learnt from."""
    _boilers()
    houses = [
        each.table for each in faulty_houses(200, 56, UNSEEN_SEED, is_sound=True) if "temp_air" in each.table
    ]
    sound = [faults_of(site_of(table), table.index[0]) for table in houses]
    for is_sudden in (True, False):
        count = sum((fault.sign == "sudden") == is_sudden for faults in sound for fault in faults)
        print(
            f"Sound, {'sudden' if is_sudden else 'slow'}: {count / sum(map(len, houses)) * MONTH_HOURS:.2f} a month"
        )
    for topic, spoil in _SLOW.items():
        delays = []
        for table in houses:
            onset = table.index[0] + 30 * DAY
            if (spoilt := spoil(table, np.maximum((table.index - onset) / DAY, 0).to_numpy())) is not None:
                found = [it.known_at for it in faults_of(site_of(spoilt), onset) if it.topic == topic]
                delays.append(min([(each - onset) / DAY for each in found if each > onset], default=np.nan))
        print(
            f"{topic}: {np.isfinite(delays).mean():.0%} of {len(delays)}, after {np.nanmedian(delays):.0f} days"
        )


def _boilers() -> None:
    """Failures that leave a house 4 °C colder than the day before within four hours, by what it logs."""
    rows = []
    for house in faulty_houses(600, 36, UNSEEN_SEED + 1):
        table, truth = house.table, house.truth[:, FAULT_KINDS.index("heating")]
        if "temp_air" not in table:
            continue
        fall = table["temp_air"].shift(24) - table["temp_air"]
        logs = (
            "a setpoint"
            if "setpoint_heating" in table
            else "weather"
            if "temp_out" in table
            else "a logger only"
        )
        for start, stop in spans_of(truth == 1):
            is_alone = not (house.truth[start - 6 : start + 3] == 1)[:, 1:].any()
            if start > 14 * 24 and stop - start >= 3 and fall.iloc[start + 2] > 4 and is_alone:
                said = [fault.kind for fault in faults_of(site_of(table.iloc[: start + 3]))]
                rows.append((logs, bool(said), said[:1] == ["heating"]))
    print(
        pd.DataFrame(rows, columns=["logs", "noticed", "named"])
        .groupby("logs")
        .agg(["mean", "size"])
        .round(2)
    )


def _with(
    table: pd.DataFrame, needs: set[str], name: str, values: Callable[[pd.Series], pd.Series]
) -> pd.DataFrame | None:
    return table.assign(**{name: values(table[name])}) if {name, *needs} <= set(table) else None


def _unmoved(table: pd.DataFrame, days: np.ndarray) -> pd.DataFrame | None:
    """In houses whose vents open on most days."""
    if "vent_lee" not in table or table["vent_lee"][days > 0].resample("D").max().median() < 30:
        return None
    return _with(table, set(), "vent_lee", lambda it: it.mask(days > 0).ffill())


def _risen(table: pd.DataFrame, days: np.ndarray) -> pd.DataFrame | None:
    """Half as much again, in houses that take over 0.5 kWh/m² a day."""
    if not {"heat", "temp_out"} <= set(table) or table["heat"][days > 0].mean() < 0.5 / 24:
        return None
    return _with(table, set(), "heat", lambda it: it * np.where(days > 0, 1.5, 1))


_WEATHER = {"temp_out", "radiation"}
_SLOW = {
    "temperature_sensor-drift": lambda table, days: _with(
        table, {*_WEATHER, "setpoint_heating"}, "temp_air", lambda it: it + 0.4 * days.clip(max=12)
    ),
    "humidity_sensor-drift": lambda table, days: _with(
        table, {*_WEATHER, "vent_lee"}, "relative_humidity", lambda it: it - 1.5 * days.clip(max=12)
    ),
    "co2-drift": lambda table, days: _with(
        table, {"setpoint_co2", "vent_lee"}, "co2", lambda it: it + 35 * days.clip(max=12)
    ),
    "vents-unmoved": _unmoved,
    "other-heat_use": _risen,
}


def speed(weights: Weights) -> None:
    table = referee_plan.tables()["cucumber-reference"]
    model, times = hc.fit(site_of(table), model="pretrained"), []
    for row in range(1500, 2700, 41):
        site = site_of(table.iloc[:row])
        later = site_of(table.iloc[: row + 1])
        episodes.forget()
        jobs = (lambda: model.predict(site), lambda: hc.diagnose(site), lambda: hc.diagnose(later))  # noqa: B023
        times.append([_seconds(job) for job in jobs])
    forecast, first, hourly = 1000 * np.median(times, axis=0)
    print(f"A forecast: {forecast:.1f} ms. A first check: {first:.0f} ms, {first / forecast:.1f} times that.")
    print(f"The check of the next hour: {hourly:.0f} ms, {hourly / forecast:.1f} times.")


def _seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def main() -> None:
    parts = {each.__name__: each for each in (referee, alerts, simulated, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--folds", type=Path)
    options = parser.parse_args()
    folds = (
        {it.stem: classifier.stored(it.read_bytes()) for it in options.folds.iterdir()}
        if options.folds
        else {}
    )
    for name in options.parts:
        parts[name](lambda table: folds[table.partition("-")[0]] if folds else classifier.shipped())


if __name__ == "__main__":
    main()
