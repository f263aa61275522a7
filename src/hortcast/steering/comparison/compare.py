"""Several houses side by side, over one period."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.glossary import PLAN
from hortcast.periods import DAY_HOURS, date_of, dates_of
from hortcast.plan import in_words
from hortcast.site import Site
from hortcast.steering.comparison.heat_gap import GROUPS, Weeks, accounted_for
from hortcast.steering.comparison.ledger import hours_of, ledger_of, span_of
from hortcast.storage.files import jsonable

_LEAST_COVERED = 0.8  # of the days, for the others to be taken as like them
_MOST_DAYS = 2 * 366
UNITS = {
    "harvest": "kg/m²",
    "marketable": "%",
    "heat": "kWh/m²",
    "electricity": "kWh/m²",
    "energy": "kWh/m²",
    "energy_per_kg": "kWh/kg",
    "cost_per_kg": "money/kg",
    "temperature": "°C",
    "light": "mol/m² a day",
    "hours_at_risk": "h",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What ``compare`` found, for the local dates from ``start`` to ``end``. NaN is what cannot be told.

    Attributes:
        table: A row for each house, with the columns of ``units``.
        reference: The house that the others' heat is set against.
        heat_gap: A row for each other house, in kWh/m²: its ``gap``, what each group of settings accounts for
            (``lines``, ``lamps``, ``screens``, ``drying`` and ``pipes``), and what is ``unexplained``.
        settings: Each house's mean settings.
        daily: The figures by ``house`` and ``date``.
    """

    start: pd.Timestamp
    end: pd.Timestamp
    table: pd.DataFrame
    units: dict[str, str]
    reference: str | None
    heat_gap: pd.DataFrame
    settings: pd.DataFrame
    daily: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        lines = [f"{len(self.table)} houses, from {self.start:%Y-%m-%d} to {self.end:%Y-%m-%d}"]
        lines.append(
            self.table.rename(columns=lambda name: f"{name} ({self.units[name]})").round(2).to_string()
        )
        if len(self.heat_gap):
            lines += [f"Heat beside {self.reference}, in kWh/m²", self.heat_gap.round(1).to_string()]
        return "\n".join([*lines, *self.notes])

    def to_frame(self) -> pd.DataFrame:
        """A row for each ``house``: the table, and then its gap in heat as columns that start with ``heat_``."""
        return self.table.join(self.heat_gap.add_prefix("heat_")).reset_index()

    def summary(self) -> dict[str, Any]:
        """All but the daily figures, in the types that JSON has."""
        period = {
            "from": self.start.date(),
            "to": self.end.date(),
            "reference": self.reference,
            "units": self.units,
        }
        tables = {"houses": self.to_frame(), "settings": self.settings.reset_index()}
        return jsonable(
            period
            | {name: table.round(4).to_dict("records") for name, table in tables.items()}
            | {"notes": self.notes}
        )


def compare(
    sites: Mapping[str, Site] | Sequence[Site],
    start: str | date | None = None,
    end: str | date | None = None,
    *,
    reference: str | None = None,
) -> Comparison:
    """Kilos, energy, cost, climate and risk of some houses, and the settings that account for their gaps in heat.

    Args:
        sites: By name, or with names in their site files.
        start, end: The first and the last local date. By default, those that all the houses have.
        reference: By default, the one that took least heat among those that log the most settings.
    """
    houses = _by_name(sites)
    dates, rows, ledgers, notes = _period(houses, start, end), {}, {}, []
    for name, site in houses.items():
        ledgers[name], said = ledger_of(site, dates)
        rows[name], thin = _totals(ledgers[name])
        said += [f"Not told, for lack of records on too many days: {', '.join(thin)}."] * bool(thin)
        notes += [f"{name}: {note}" for note in said]
    table = pd.DataFrame.from_dict(rows, orient="index").reindex(columns=list(UNITS)).rename_axis("house")
    currencies = {
        site.config.prices.currency for name, site in houses.items() if pd.notna(rows[name]["cost_per_kg"])
    }
    if len(currencies) > 1:
        table["cost_per_kg"] = np.nan
        notes.append(
            f"Costs are not compared, since the houses' prices are in {' and '.join(sorted(currencies))}."
        )
    units = UNITS | {"cost_per_kg": f"{min(currencies, default='EUR')}/kg"}

    heat = table["heat"].dropna()
    if reference is not None and reference not in heat:
        raise InputError(
            f"The reference must be a house whose heat is known: {', '.join(heat.index) or 'none is'}."
        )
    settings = {
        name: site.hourly.reindex(hours_of(site, dates)).filter(PLAN).mean() for name, site in houses.items()
    }
    means = pd.DataFrame(settings).T.filter(PLAN).dropna(axis=1, how="all").rename_axis("house")
    if reference is None and len(heat) > 1:
        reference = min(heat.index, key=lambda name: (-means.loc[name].count(), heat[name]))
    gaps = pd.DataFrame(columns=["gap", *GROUPS], dtype=float).rename_axis("house")
    if reference:
        base = _weeks(houses[reference], dates, ledgers[reference])
        for name in heat.index.drop(reference):
            own = _weeks(houses[name], dates, ledgers[name])
            gaps.loc[name] = [heat[name] - heat[reference], *accounted_for(own, base)]
            if lone := [
                each for each in PLAN if own.settings[each].notna().any() != base.settings[each].notna().any()
            ]:
                untold = [
                    group
                    for group, names in GROUPS.items()
                    if set(names) & set(lone) and not gaps.loc[name, group]
                ]
                gaps.loc[name, untold] = np.nan
                notes.append(
                    f"{name}: only one of it and {reference} logs {in_words(lone)}, so that is left unexplained."
                )
    notes += [
        f"{name}: it logs no heating setpoint, so its lines are read from its climate."
        for name in heat.index
        if reference
        and pd.isna(means.loc[name].get("setpoint_heating"))
        and pd.notna(table.loc[name, "temperature"])
    ]
    gaps["unexplained"] = gaps["gap"] - gaps[list(GROUPS)].fillna(0).sum(axis=1)
    daily = pd.concat(ledgers, names=["house", "date"])
    return Comparison(dates[0], dates[-1], table, units, reference, gaps, means, daily, tuple(notes))


def _by_name(sites: Mapping[str, Site] | Sequence[Site]) -> dict[str, Site]:
    if isinstance(sites, Site) or len(sites) < 2:
        raise InputError("A comparison takes two houses or more, as a list or by name.")
    if isinstance(sites, Mapping):
        return {str(name): site for name, site in sites.items()}
    for names in ([site.config.name for site in sites], [site.config.compartment for site in sites]):
        if all(names) and len(set(names)) == len(sites):
            return dict(zip(map(str, names), sites, strict=True))
    return {f"house {number}": site for number, site in enumerate(sites, 1)}


def _period(houses: dict[str, Site], start: str | date | None, end: str | date | None) -> pd.DatetimeIndex:
    spans = [span for site in houses.values() if (span := span_of(site))]
    if len(spans) < 2:
        raise NotEnoughData("A comparison takes two houses that have a whole day's records.")
    (firsts, lasts), clock = zip(*spans, strict=True), next(iter(houses.values()))
    first, last = (
        usual if given is None else date_of(clock.time(given), clock.timezone)
        for given, usual in ((start, max(firsts)), (end, min(lasts)))
    )
    if start is None and end is None and first > last:
        raise NotEnoughData("The houses' records have no day in common. Choose a period, or fewer houses.")
    if first > last or first > max(lasts) or last < min(firsts):
        raise InputError(
            f"The period from {first:%Y-%m-%d} to {last:%Y-%m-%d} has no records. "
            f"They run from {min(firsts):%Y-%m-%d} to {max(lasts):%Y-%m-%d}."
        )
    dates = pd.date_range(max(first, min(firsts)), min(last, max(lasts)), name="date")
    if start is not None and len(dates) > _MOST_DAYS:
        raise InputError(f"A comparison covers {_MOST_DAYS} days at most, not {len(dates)}.")
    return dates[-_MOST_DAYS:]


def _totals(ledger: pd.DataFrame) -> tuple[dict[str, float], list[str]]:
    """The row of the table, and the figures that have records on some days but too few."""
    covered = ledger.notna().mean()
    means = ledger.mean().where(covered >= _LEAST_COVERED)
    sums = means * len(ledger)
    sums[["harvest", "rejects"]] = ledger[["harvest", "rejects"]].sum().where(covered >= _LEAST_COVERED)
    kilos = sums["harvest"] if sums["harvest"] > 0 else np.nan
    row = {
        name: (means if name in ("temperature", "light") else sums)[name] for name in UNITS if name in ledger
    }
    row |= {
        "marketable": 100 * kilos / (kilos + sums["rejects"]),
        "energy_per_kg": sums["energy"] / kilos,
        "cost_per_kg": sums["cost"] / kilos,
    }
    return row, [
        name.replace("_", " ") for name in UNITS if name in ledger and 0 < covered[name] < _LEAST_COVERED
    ]


def _weeks(site: Site, dates: pd.DatetimeIndex, ledger: pd.DataFrame) -> Weeks:
    times = hours_of(site, dates)
    return Weeks(
        site, times, (ledger["heat"].reindex(dates_of(times, site.timezone)) / DAY_HOURS).set_axis(times)
    )
