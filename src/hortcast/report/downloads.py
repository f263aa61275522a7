"""Tables to download, in the reader's units. Each names them, so that hortcast reads it back rightly."""

from typing import Any

import pandas as pd

from hortcast.forecast import REPORTED_LEVELS, level_names
from hortcast.glossary import unit
from hortcast.messages import Reader
from hortcast.steering.advice.periods import Period, periods_table
from hortcast.steering.comparison.compare import Comparison


def forecast_table(answer: dict[str, Any], reader: Reader) -> pd.DataFrame:
    """From a forecast's JSON."""
    rows, levels = pd.DataFrame(answer["forecast"]), level_names(REPORTED_LEVELS)
    for name, measure in answer["units"].items():
        own = rows["variable"] == name
        rows.loc[own, levels] = reader.convert(rows.loc[own, levels], measure)
    return rows.assign(
        unit=rows["variable"].map(answer["units"]).map(reader.unit), status=answer["status"]["state"]
    )


def plan_table(rows: list[dict[str, Any]], reader: Reader) -> pd.DataFrame:
    """A pipe that is off is 0 in any unit."""
    table = pd.DataFrame(rows)
    for name in table.columns.drop("time"):
        table[name] = reader.convert(table[name], unit(name)).mask(reader.is_off(table[name], name), 0)
    return table.rename(columns=lambda name: _heading(name, unit(name), reader))


def steps_table(steps: list[dict[str, Any]], reader: Reader) -> pd.DataFrame:
    """From advice's JSON. The ``text`` of a step is in °C and m², so other readers get none."""
    table = periods_table([map(Period.from_json, step["periods"]) for step in steps], reader)
    if reader.fahrenheit or reader.feet:
        return table
    return table.assign(text=[steps[number - 1]["text"] for number in table["step"]])


def comparison_table(comparison: Comparison, reader: Reader) -> pd.DataFrame:
    """With the days that each figure rests on."""
    table = comparison.to_frame()
    units = {name: comparison.units.get(name, unit("heat")) for name in table.columns.drop("house")}
    table = table.assign(**{name: reader.convert(table[name], measure) for name, measure in units.items()})
    table = table.rename(columns=lambda name: _heading(name, units.get(name, ""), reader))
    return table.join(comparison.recorded.add_prefix("days_of_"), on="house")


def _heading(name: str, measure: str, reader: Reader) -> str:
    return name if reader.unit(measure) == measure else reader.heading(name, measure)
