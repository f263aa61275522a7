"""Several houses side by side."""

import numpy as np
import pandas as pd

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.charts.style import COLOURS
from hortcast.glossary import label, unit
from hortcast.report.days import rounded
from hortcast.report.page import Bars, Block, Bullets, Grid, Lead, Section, Table
from hortcast.report.units import METRIC, Units
from hortcast.steering.comparison.compare import Comparison

_TITLES = {
    "harvest": "Harvest",
    "marketable": "Marketable",
    "heat": "Heat",
    "electricity": "Power",
    "energy": "Heat and power",
    "energy_per_kg": "Energy a kilo",
    "cost_per_kg": "Cost a kilo",
    "temperature": "Mean temperature",
    "light": "Light",
    "hours_at_risk": "Hours at risk",
}
_CAUSES = {
    "lines": "Heating and ventilation setpoints",
    "lamps": "Lamps",
    "screens": "Screens",
    "drying": "Humidity limit and minimum vent position",
    "pipes": "Minimum pipe temperatures",
    "unexplained": "Unexplained",
}
_MOST_DRAWN = 12
_METHOD = (
    "Each house is run under the other's settings, one group at a time. What is unexplained holds the build, the "
    "crop, the weather, the meters, settings that are not logged, and the model's own error."
)


def comparison_section(comparison: Comparison, units: Units = METRIC) -> Section:
    """The table, the season's course, and the gaps in heat."""
    table, shown = comparison.table, {"House": list(comparison.table.index)}
    for name, measure in comparison.units.items():
        shown[f"{_TITLES[name]} ({units.name(measure)})"] = list(
            units.of(table[name].to_numpy(float), measure)
        )
    period = f"{comparison.start.day} {comparison.start:%B %Y} to {comparison.end.day} {comparison.end:%B %Y}"
    caption = (
        f"From {period}. A dash is what records or prices do not tell. Light is estimated, not measured."
    )
    blocks: list[Block] = [*_lead(comparison), Table(pd.DataFrame(shown), caption)]
    blocks.append(
        Grid(
            [
                plot
                for name in ("harvest", "heat", "electricity", "temperature")
                if (plot := _course(comparison, name, units))
            ]
        )
    )
    if len(comparison.heat_gap):
        blocks.append(
            Section(
                f"Why heat differs from that of {comparison.reference}",
                [_METHOD, Grid(_gaps(comparison, units))],
            )
        )
    if len(comparison.settings.columns):
        means = {
            f"{label(name)} ({units.name(unit(name))})": units.of(column.to_numpy(float), unit(name))
            for name, column in comparison.settings.items()
        }
        blocks.append(
            Section(
                "Mean settings",
                [Table(pd.DataFrame({"House": comparison.settings.index} | means))],
                folded=True,
            )
        )
    return Section("Houses compared", blocks + [Bullets(comparison.notes)] * bool(comparison.notes))


def _lead(comparison: Comparison) -> list[Lead]:
    known = comparison.table.dropna(subset="energy_per_kg").sort_values("energy_per_kg")
    if len(known) < 2:
        return []
    (best, least), (worst, most) = ((known.index[at], known.iloc[at]) for at in (0, -1))
    fruit = 100 * (most["harvest"] / least["harvest"] - 1)
    return [
        Lead(
            f"{best} took the least energy for a kilo, {least['energy_per_kg']:.1f} kWh. {worst} took the most, "
            f"{most['energy_per_kg']:.1f} kWh, for {abs(fruit):.0f} % {'more' if fruit > 0 else 'less'} fruit."
        )
    ]


def _course(comparison: Comparison, name: str, units: Units) -> Plot | None:
    days = comparison.daily[name].unstack("house")[comparison.table[name].dropna().index[:_MOST_DRAWN]]
    if days.empty:
        return None
    is_mean, measure = name == "temperature", comparison.units[name]
    days = days if is_mean else days.fillna(days.mean()).cumsum()
    places = comparison.table.index.get_indexer(days.columns)
    lines = [
        Line(
            str(house),
            units.of(days[house].to_numpy(), measure),
            int(place % len(COLOURS)),
            STYLES[place % len(STYLES)],
        )
        for house, place in zip(days.columns, places, strict=True)
    ]
    caption = f"The first {_MOST_DRAWN} houses." * bool(comparison.table[name].count() > _MOST_DRAWN)
    return Plot(
        _TITLES[name] + " so far" * (not is_mean),
        units.name(measure),
        pd.DatetimeIndex(days.index),
        lines,
        caption,
    )


def _gaps(comparison: Comparison, units: Units) -> list[Bars]:
    gaps, measure = comparison.heat_gap * units.of(1.0, "kWh/m²"), units.name("kWh/m²")
    reach = float(np.nanmax(gaps[list(_CAUSES)].abs())) or 1.0

    def signed(amount: float) -> str:
        return (
            "not told"
            if np.isnan(amount)
            else "+" * bool(amount > 0) + rounded([amount, reach])[0].replace("-", "−")
        )

    return [
        Bars(
            f"{house}: {signed(row['gap'])} {measure}",
            [
                (title, float(np.nan_to_num(row[cause])), signed(row[cause]))
                for cause, title in _CAUSES.items()
                if row[cause]
            ],
            reach,
        )
        for house, row in gaps.iterrows()
    ]
