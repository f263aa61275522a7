"""Statistics of simulated lit glasshouses beside the real development tables, in spans of 20 days."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from climate import DEVELOPMENT

from hortcast.glossary import CLIMATE, WEATHER
from hortcast.simulate.chance import Chance
from hortcast.simulate.greenhouse import simulate
from hortcast.simulate.houses import KINDS, draw_kinds
from hortcast.simulate.sensors import measure

HOURS, HOUSES = 480, 600


def statistics(record):
    """The 10th, 50th and 90th percentile over houses; ``record`` holds arrays (hour, house)."""
    columns = {}
    for name in (*CLIMATE, *WEATHER):
        series = pd.DataFrame(record[name])
        change = series.diff(24)
        columns[name, "mean"], columns[name, "change in a day"] = series.mean(), change.abs().mean()
        for lag in (6, 24) if name in CLIMATE else ():
            columns[name, f"its correlation over {lag} h"] = change.corrwith(change.shift(lag))
    return pd.DataFrame(columns).quantile([0.1, 0.5, 0.9]).T


def main():
    shared = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")
    tables = [pd.read_parquet(shared / f"benchmark/tables/{name}.parquet") for name in DEVELOPMENT]
    spans = [
        table.iloc[start : start + HOURS] for table in tables for start in range(0, len(table) - HOURS, HOURS)
    ]
    real = {name: np.column_stack([span[name] for span in spans]) for name in (*CLIMATE, *WEATHER)}
    lit = draw_kinds(Chance(0, HOUSES)) == KINDS.index("lit glass")
    record = measure(Chance(1, HOUSES), simulate(HOUSES, 22, seed=0))
    simulated = {name: series[-HOURS:, lit] for name, series in record.items()}
    print(
        pd.concat({"real": statistics(real), "simulated": statistics(simulated)}, axis=1).round(2).to_string()
    )


if __name__ == "__main__":
    main()
