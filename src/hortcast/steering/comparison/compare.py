"""Several houses side by side, over one period."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecasters.energy.weather import by_gaps
from hortcast.glossary import OFF_AT_ZERO, PLAN
from hortcast.messages import API, Message
from hortcast.periods import DAY, DAY_HOURS, date_of, dates_of, name_days
from hortcast.site import Site
from hortcast.steering.comparison.heat_gap import GROUPS, Weeks, accounted_for
from hortcast.steering.comparison.ledger import hours_of, ledger_of, span_of
from hortcast.storage.files import jsonable

_LEAST_COVERED = 0.8  # of the days, below which a sum would be no match for another house's
_SUMS = ("harvest", "heat", "electricity", "hours_at_risk")
_MEANS = ("temperature", "light")
_SPANS_NAMED = 6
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
        table: A row for each house, with the columns of ``units``. Its sums are of the days that were recorded.
        recorded: How many days those are, by house and figure.
        reference: The house that the others' heat is set against.
        heat_gap: A row for each other house, in kWh/m²: its ``gap``, what each group of settings accounts for
            (``lines``, ``lamps``, ``screens``, ``drying`` and ``pipes``), and what is ``unexplained``.
        settings: Each house's mean settings; for a pipe, over the hours in which it was on.
        daily: The figures by ``house`` and ``date``.
    """

    start: pd.Timestamp
    end: pd.Timestamp
    table: pd.DataFrame
    recorded: pd.DataFrame
    units: dict[str, str]
    reference: str | None
    heat_gap: pd.DataFrame
    settings: pd.DataFrame
    daily: pd.DataFrame
    notes: tuple[Message, ...]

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
        tables = {
            "houses": self.to_frame(),
            "recorded": self.recorded.reset_index(),
            "settings": self.settings.reset_index(),
        }
        return jsonable(
            period
            | {name: table.round(4).to_dict("records") for name, table in tables.items()}
            | {"notes": list(map(API.words, self.notes))}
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
    dates, ledgers, remarks = _period(houses, start, end), {}, {}
    for name, site in houses.items():
        ledgers[name], remarks[name] = ledger_of(site, dates)
    shown = [name for name in (*_SUMS, *_MEANS) if any(each[name].count() for each in ledgers.values())]
    notes = [
        Message("compare.of_house", house=name, note=note)
        for name, ledger in ledgers.items()
        for note in (*remarks[name], *_gaps_in(ledger[shown]))
    ]
    table = pd.DataFrame({name: _totals(ledger) for name, ledger in ledgers.items()}).T.rename_axis("house")
    currencies = {houses[name].config.prices.currency for name in table["cost_per_kg"].dropna().index}
    if len(currencies) > 1:
        table["cost_per_kg"] = np.nan
        notes.append(Message("compare.currencies", currencies=sorted(currencies)))
    units = UNITS | {"cost_per_kg": f"{min(currencies, default='EUR')}/kg"}

    heat = table["heat"].dropna()
    if reference is not None and reference not in heat:
        raise InputError(Message("compare.no_reference", houses=list(heat.index)))
    settings = {
        name: _mean_settings(site.hourly.reindex(hours_of(site, dates))) for name, site in houses.items()
    }
    means = pd.DataFrame(settings).T.filter(PLAN).dropna(axis=1, how="all").rename_axis("house")
    if reference is None and len(heat) > 1:
        reference = min(heat.index, key=lambda name: (-means.loc[name].count(), ledgers[name]["heat"].mean()))
    gaps = pd.DataFrame(columns=["gap", *GROUPS], dtype=float).rename_axis("house")
    if reference:
        base = _weeks(houses[reference], dates, ledgers[reference])
        for name in heat.index.drop(reference):
            own = _weeks(houses[name], dates, ledgers[name])
            by_day = ledgers[name]["heat"] - ledgers[reference]["heat"]
            gaps.loc[name] = [by_day.sum(), *accounted_for(own, base) * by_day.notna().mean()]
            if by_day.hasnans:
                notes.append(
                    Message("compare.shared_days", house=name, reference=reference, days=by_day.count())
                )
            is_lone = own.settings.notna().any() != base.settings.notna().any()
            if lone := list(is_lone.index[is_lone]):
                touched = [group for group, names in GROUPS.items() if set(names) & set(lone)]
                gaps.loc[name, [group for group in touched if not gaps.loc[name, group]]] = np.nan
                notes.append(Message("compare.logged_by_one", house=name, reference=reference, settings=lone))
        notes += [
            Message("compare.implied_setpoints", house=name)
            for name in heat.index
            if pd.isna(means.loc[name].get("setpoint_heating")) and pd.notna(table.loc[name, "temperature"])
        ]
    gaps["unexplained"] = gaps["gap"] - gaps[list(GROUPS)].fillna(0).sum(axis=1)
    daily = pd.concat(ledgers, names=["house", "date"])
    recorded = daily[[*_SUMS, "energy", *_MEANS]].groupby("house", sort=False).count()
    return Comparison(
        dates[0], dates[-1], table, recorded, units, reference, gaps, means, daily, tuple(notes)
    )


def _by_name(sites: Mapping[str, Site] | Sequence[Site]) -> dict[str, Site]:
    if isinstance(sites, Site) or len(sites) < 2:
        raise InputError(Message("compare.two_houses"))
    if isinstance(sites, Mapping):
        return {str(name): site for name, site in sites.items()}
    for names in ([site.config.name for site in sites], [site.config.compartment for site in sites]):
        if all(names) and len(set(names)) == len(sites):
            return dict(zip(map(str, names), sites, strict=True))
    return {f"house {number}": site for number, site in enumerate(sites, 1)}


def _period(houses: dict[str, Site], start: str | date | None, end: str | date | None) -> pd.DatetimeIndex:
    spans = [span for site in houses.values() if (span := span_of(site))]
    if len(spans) < 2:
        raise NotEnoughData(Message("compare.no_whole_day"))
    (firsts, lasts), clock = zip(*spans, strict=True), next(iter(houses.values()))
    first, last = (
        usual if given is None else date_of(clock.time(given), clock.timezone)
        for given, usual in ((start, max(firsts)), (end, min(lasts)))
    )
    if start is None and end is None and first > last:
        raise NotEnoughData(Message("compare.no_common_day"))
    if start is not None and end is not None and first > last:
        raise InputError(Message("compare.reversed_period", first=first, last=last))
    if first > last or first > max(lasts) or last < min(firsts):
        raise InputError(
            Message("compare.empty_period", first=first, last=last, earliest=min(firsts), latest=max(lasts))
        )
    dates = pd.date_range(max(first, min(firsts)), min(last, max(lasts)), name="date")
    if start is not None and len(dates) > _MOST_DAYS:
        raise InputError(Message("compare.too_long", most=_MOST_DAYS, days=len(dates)))
    return dates[-_MOST_DAYS:]


def _totals(ledger: pd.DataFrame) -> pd.Series:
    """The row of the table. A figure for a kilo sets the mean day's against the mean day's, so gaps favour no house."""
    is_told = ledger.notna().mean() >= _LEAST_COVERED
    sums, means = ledger.sum().where(is_told), ledger.mean().where(is_told)
    kilos = means["harvest"] if means["harvest"] > 0 else np.nan
    row = {name: sums[name] for name in _SUMS} | {name: means[name] for name in _MEANS}
    row |= {
        "energy": sums[["heat", "electricity"]].sum() if is_told["energy"] else np.nan,
        "marketable": 100 * kilos / (kilos + means["rejects"]),
        "energy_per_kg": means["energy"] / kilos,
        "cost_per_kg": means["cost"] / kilos,
    }
    return pd.Series(row)[list(UNITS)]


def _mean_settings(hourly: pd.DataFrame) -> pd.Series:
    settings, pipes = hourly.filter(PLAN), hourly.filter(PLAN).filter(OFF_AT_ZERO)
    return pipes[pipes > 0].mean().combine_first(settings.mean())


def _gaps_in(ledger: pd.DataFrame) -> list[Message]:
    """The days that each figure lacks. Figures that lack the same days are named together."""
    notes = []
    for missing, names in by_gaps(ledger).items():
        figures = [Message(f"compare.figure_{name}") for name in names]
        if len(missing) == len(ledger):
            notes.append(Message("compare.no_records", figures=figures))
            continue
        dates = pd.Series(missing)
        spans = [name_days(list(run)) for _, run in dates.groupby((dates.diff() > DAY).cumsum())]
        is_told = 1 - len(dates) / len(ledger) >= _LEAST_COVERED
        notes.append(
            Message(
                "compare.missing_days" if is_told else "compare.too_many_missing",
                figures=figures,
                days=len(dates),
                spans=spans[:_SPANS_NAMED],
                has_more=len(spans) > _SPANS_NAMED,
            )
        )
    return notes


def _weeks(site: Site, dates: pd.DatetimeIndex, ledger: pd.DataFrame) -> Weeks:
    times = hours_of(site, dates)
    return Weeks(
        site, times, (ledger["heat"].reindex(dates_of(times, site.timezone)) / DAY_HOURS).set_axis(times)
    )
