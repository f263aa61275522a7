"""How fast exports are read, beside ``pandas.read_csv`` on the same files.

python benchmarks/reading.py [--scale 10]

The exports are simulated: a year of five-minute rows with 100 columns in 12 files, in two dialects,
and then ``scale`` years of the first. Ten years take about 600 MB of disk and 3 GB of memory.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import hortcast as hc

TIMEZONE = "Europe/Amsterdam"
DIALECTS = {
    "commas, ISO times": ({}, "%Y-%m-%d %H:%M:%S"),
    "semicolons, decimal commas, day first": ({"sep": ";", "decimal": ","}, "%d-%m-%Y %H:%M"),
}


def write_years(folder: Path, years: int, options: dict[str, str], spelling: str) -> None:
    """Monthly files. Every month has the same numbers, which saves most of the writing."""
    rows = 32 * 288
    sun = np.clip(-np.cos(2 * np.pi * (np.arange(rows) / 288 - 0.04)), 0, None)
    noise = np.random.default_rng(0).normal(size=(100, rows))
    known = {
        "Greenhouse temperature (°C)": 19 + 6 * sun + 0.3 * noise[0],
        "RH (%)": 84 - 15 * sun + noise[1],
        "CO2 (ppm)": 800 + 20 * noise[2],
        "Outside temperature (°F)": 45 + 12 * sun + noise[3],
        "Radiation (W/m²)": 600 * sun,
        "Lee vent (%)": 40 * sun,
    }
    others = {f"Signal {number}": 50 + 10 * noise[number] for number in range(len(known), 99)}
    header, *lines = pd.DataFrame(known | others).round(1).to_csv(index=False, **options).splitlines()
    separator = options.get("sep", ",")
    for month in pd.date_range("2014-01-01", periods=12 * years, freq="MS", tz=TIMEZONE):
        times = pd.date_range(month, month + pd.offsets.MonthBegin(), freq="5min", inclusive="left")
        body = map(separator.join, zip(times.strftime(spelling), lines, strict=False))
        (folder / f"{month:%Y-%m}.csv").write_text(
            "\n".join([f"Time{separator}{header}", *body, ""]), "utf-8"
        )


def seconds(job: Callable[[], object], repeats: int) -> float:
    """The least time of several runs, on the wall clock."""
    spent = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        spent.append(time.perf_counter() - start)
    return min(spent)


def measure(years: int, options: dict[str, str], spelling: str, repeats: int) -> tuple[float, float]:
    """The seconds that hortcast and pandas take."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_years(folder, years, options, spelling)
        ours = seconds(lambda: hc.read(folder, TIMEZONE), repeats)
        theirs = seconds(lambda: [pd.read_csv(path, **options) for path in folder.iterdir()], repeats)
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=10, help="years in the large run")
    scale = parser.parse_args().scale
    one_year = {name: measure(1, *dialect, repeats=5) for name, dialect in DIALECTS.items()}
    for name, (ours, theirs) in one_year.items():
        print(f"One year, {name}: {ours:.2f} s, {ours / theirs:.2f} times read_csv (target: 2)")
    first = next(iter(DIALECTS))
    large, large_theirs = measure(scale, *DIALECTS[first], repeats=2)
    print(
        f"{scale} years: {large:.2f} s, {large / one_year[first][0]:.1f} times one year (target: {1.2 * scale:g})"
    )
    # A small run reuses its memory when repeated and a large one cannot, which slows pandas too.
    print(f"{scale} years with read_csv: {large_theirs / one_year[first][1]:.1f} times one year")


if __name__ == "__main__":
    main()
