"""One house's figures by the day."""

import numpy as np
import pandas as pd

from hortcast.crop.risk import hours_at_risk
from hortcast.forecasters.energy.bill import tariff
from hortcast.forecasters.energy.unmetered import estimate
from hortcast.forecasters.harvest.steered import Canopy
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.periods import DAY, MOST_OF_A_DAY, WEEK, dates_of, midnights
from hortcast.quality.records import sound_energy, sound_picks
from hortcast.site import Site
from hortcast.targets.days import first_day, unfinished_record

_UNLIT = 0.1  # kWh/m² a day, that pumps and fans may take
_MOL_A_DAY = 86400 / 1e6  # for each µmol/s


def hours_of(site: Site, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The hours of some local dates in a row, in UTC."""
    start, end = midnights(pd.DatetimeIndex([dates[0], dates[-1] + DAY]), site.timezone).tz_convert("UTC")
    return pd.date_range(start, end, freq="h", inclusive="left")


def span_of(site: Site) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """The first and the last date with any record of the house itself."""
    recorded = site.daily.filter([*CLIMATE, "heat", "electricity"]).dropna(how="all")
    dates = recorded.index.union(site.harvests["date"])
    return (dates.min(), dates.max()) if len(dates) else None


def ledger_of(site: Site, dates: pd.DatetimeIndex) -> tuple[pd.DataFrame, list[Message]]:
    """A row for each date, with NaN for what is not known; and notes."""
    times, notes = hours_of(site, dates), []
    hourly, day = site.hourly.reindex(times), dates_of(times, site.timezone)
    sun = hourly.reindex(columns=["radiation"])["radiation"].to_numpy()
    light = Canopy.of(site).light(
        sun, lambda name: hourly[name].to_numpy() if name in hourly else np.zeros(len(times))
    )
    hours = {
        "temperature": hourly.get("temp_air", np.nan),
        "light": _MOL_A_DAY * light,
        "hours_at_risk": hours_at_risk(site, times),
    }
    days = pd.DataFrame(hours, times).groupby(day)
    figures = days.mean().assign(hours_at_risk=days["hours_at_risk"].sum())
    ledger = figures.where(days.count() >= MOST_OF_A_DAY).reindex(dates)
    ledger["cost"] = 0.0
    for target in ("heat", "electricity"):
        use, said = use_of(site, target, dates)
        ledger[target] = use.reindex(dates)
        notes += said
        is_unlit = use.empty and "lamps" not in site.hourly and target not in site.log.withheld
        if target == "electricity" and is_unlit:
            continue
        weight = hourly["lamps"].fillna(0) + 1e-6 if "lamps" in hourly else pd.Series(1.0, times)
        paid = weight * tariff(site.config, target, times.tz_convert(site.timezone))
        price = paid.groupby(day).sum(min_count=1) / weight.groupby(day).sum()
        ledger["cost"] += ledger[target] * price
        ledger["energy"] = ledger.get("energy", 0) + ledger[target]
    ledger["harvest"], lost = _picked(site.harvests, dates)
    if len(site.harvests):  # a log that has stopped says nothing of the days since
        waits = site.harvests["date"].drop_duplicates().diff()
        until = site.harvests["date"].max() + (waits.median() if waits.count() else WEEK)
        ledger["harvest"] = ledger["harvest"].where((dates >= (span_of(site) or dates)[0]) & (dates <= until))
    if "lamps" not in site.hourly and ledger["electricity"].mean() > _UNLIT:
        ledger["light"] = np.nan
        notes.append(Message("compare.lamps_not_logged"))
    ledger["rejects"] = _picked(site.rejects, dates)[0]
    if lost:
        notes.append(Message("compare.picks_left_out", count=lost))
    return ledger, notes


def use_of(site: Site, target: str, dates: pd.DatetimeIndex) -> tuple[pd.Series, list[Message]]:
    """Every sound record of heat or power, however old; or else an estimate from pipes or lamps."""
    if target in site.log.withheld:
        return pd.Series(dtype=float), [Message("compare.withheld", target=target)]
    if estimated := estimate(site, target):
        return estimated.use[estimated.use.index < first_day(site)], [estimated.note]
    notes = []
    if (last := unfinished_record(site, target)) in dates:
        notes.append(Message("compare.unfinished_day", target=target, date=last))
    if target in site.spread and site.spread[target].index.isin(dates).any():
        notes.append(Message("compare.spread_readings", target=target))
    return sound_energy(site.daily, target)[0].dropna(), notes


def _picked(picks: pd.DataFrame, dates: pd.DatetimeIndex) -> tuple[pd.Series, int]:
    """The kg/m² by date, as the mean of cultivars that are each weighed over their own floor; and the faulty picks."""
    within = picks[picks["date"].between(dates[0], dates[-1])]
    if picks.empty:
        return pd.Series(np.nan, dates), 0
    seasons = sound_picks(within, None)[0]
    faulty = {
        (name, date) for name, season in seasons.items() for date in season.index[season["harvest"].isna()]
    }
    keys = zip(within["cultivar"].astype(str), within["date"], strict=True)
    sound = within.loc[[key not in faulty for key in keys]]
    kilos = sound.groupby("date")["harvest"].sum() / max(within["cultivar"].nunique(), 1)
    return kilos.reindex(dates, fill_value=0.0), len(faulty)
