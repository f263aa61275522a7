"""How often two real files of the same days are taken for one house: those of neighbours, and those of true probes.

python benchmarks/identity.py
"""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import pandas as pd

import hortcast as hc
from hortcast.ingest import survey

SHARED = Path(__file__).parents[2] / "shared"
CLIMATE, SETTINGS = ["temp_air", "relative_humidity"], ["screen_energy", "vent_lee", "setpoint_heating"]
SITES = ("tables/cucumber", "tables/lettuce", "tables-wide/summer", "tables-world/liaoyang")
HOURS, APART = (48, 336), 336


def windows(tables: list[pd.DataFrame], hours: int) -> Iterator[list[pd.DataFrame]]:
    """Each pair of tables, over stretches in which both have a temperature."""
    for pair in combinations(tables, 2):
        times = pair[0]["temp_air"].dropna().index.intersection(pair[1]["temp_air"].dropna().index)
        for start in range(0, len(times) - hours + 1, APART):
            yield [table.loc[times[start : start + hours]] for table in pair]


def joined(tables: list[pd.DataFrame], columns: list[str], hours: int) -> str:
    """How many of the pairs are read without the question, and the largest mean difference within any of those."""
    pairs, gaps = [[table.filter(columns) for table in pair] for pair in windows(tables, hours)], []
    for one, other in pairs:
        if all(code != "columns.which_house" for code, _ in survey([one, other], "UTC").log.open_questions):
            gaps.append((one - other).reindex(columns=CLIMATE).abs().mean())
    most = pd.DataFrame(gaps, columns=CLIMATE).max()
    return f"{len(gaps)} of {len(pairs)} ({most.iloc[0]:.1f} °C, {most.iloc[1]:.1f} points)"


def main() -> None:
    sensors = hc.read(SHARED / "data/tunnel-2021", "Europe/Rome").sensors
    probes = {name.partition("@")[2] for name in sensors}
    houses = {
        "tunnel's probes": [
            sensors.filter(regex=f"@{probe}$").rename(columns=lambda name: name.partition("@")[0])
            for probe in probes
        ]
    }
    for site in SITES:
        houses[site] = [
            pd.read_parquet(path) for path in sorted((SHARED / "benchmark").glob(f"{site}*.parquet"))
        ]
    kinds = {"climate alone": CLIMATE, "with settings": CLIMATE + SETTINGS}
    rows = {
        (site, hours): {kind: joined(tables, columns, hours) for kind, columns in kinds.items()}
        for site, tables in houses.items()
        for hours in HOURS
    }
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
