"""From kWh/m² to what the grower is billed for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.periods import WEEK, clock_hours
from hortcast.site import Site

_SATURDAY = 5


@dataclass(frozen=True)
class Amount:
    """A quantity that is in proportion to the use: ``factor`` of its ``unit`` for each kWh/m²."""

    name: str
    unit: str
    factor: float


def amounts(site: Site, target: str) -> list[Amount]:
    """Use, and as far as the site file allows, whole-house energy, gas and cost."""
    config = site.config
    area, per = (config.floor_m2, "") if config.floor_m2 else (1, "/m²")
    listed = [Amount("use", "kWh/m²", 1)]
    if config.floor_m2:
        listed.append(Amount("whole_house", "kWh", area))
    if target == "heat" and config.prices.heat_per_kwh is None:
        listed.append(Amount("gas", f"m³{per}", area * config.gas.m3_per_kwh))
    if not np.isnan(price := _mean_price(site, target)):
        listed.append(Amount("cost", f"{config.prices.currency}{per}", area * price))
    return listed


def tariff(config: SiteConfig, target: str, times: pd.DatetimeIndex) -> np.ndarray:
    """What the site file says that a kWh of heat or electricity, or a kg of CO₂, costs at local times; else NaN."""
    prices = config.prices
    rate = {
        "heat": config.heat_price,
        "electricity": prices.electricity_per_kwh,
        "dosing": prices.co2_per_kg,
    }[target]
    rates = np.full(len(times), rate, float)
    if target == "electricity" and (peak := prices.peak):
        is_peak_day = peak.weekends | (times.day_of_week < _SATURDAY)
        rates[is_peak_day & times.hour.isin(clock_hours(*peak.between))] = peak.per_kwh
    return rates


def _mean_price(site: Site, target: str) -> float:
    """Over the last week's lamp hours, or else over all the hours of a week."""
    end = site.hourly.index[-1] if len(site.hourly) else pd.Timestamp(0, tz="UTC")
    times = pd.date_range(end - WEEK, end, freq="h", inclusive="right")
    lamps = site.hourly.reindex(index=times, columns=["lamps"])["lamps"].fillna(0).to_numpy()
    rates = tariff(site.config, target, times.tz_convert(site.timezone))
    return float(rates[0] + np.average(rates - rates[0], weights=lamps if lamps.any() else None))
