"""Energy, water, rain, light sums and harvests as amounts per square metre, by the hour, day or pick."""

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest.columns.names import Rank
from hortcast.ingest.columns.table import column_line
from hortcast.ingest.quantities import meters
from hortcast.ingest.quantities.unit_inference import Unsure
from hortcast.ingest.series.joining import Channel
from hortcast.ingest.text.units import Unit
from hortcast.quality.grids import DAY, HOUR, binned
from hortcast.quality.log import Flag, ReadingLog

Amounts = tuple[np.ndarray, np.ndarray]  # the start of each period, and what came to pass in it
_LARGEST_PICK = 4.0  # kg/m²
_CONVINCING_RISES = 14


def per_square_metre(channel: Channel, quantity: str, unit: Unit, config: SiteConfig) -> float:
    """The factor from a unit to kWh, litres or kilograms per m², or to the glossary's depth of rain or snow."""
    size = unit.size
    if unit.dimension == "length" or quantity == "precipitation":
        return size / (10 if quantity == "snow" else 1)  # a millimetre is a litre per square metre
    if quantity == "heat" and unit.dimension == "volume":
        size *= config.gas.kwh_per_m3 / 1000
    if quantity == "heat" and (unit.dimension == "volume" or "gas" in channel.meaning.concepts):
        size *= config.gas.boiler_efficiency
    if unit.per == "area":
        return size
    if unit.per == "plant" and config.plants_per_m2:
        return size * config.plants_per_m2
    if not unit.per and config.area_m2:
        return size / config.area_m2
    what, line = ("a plant", "plants_per_m2 = 2.5") if unit.per else ("the whole house", "area_m2 = 5000")
    raise Unsure(
        f"{channel.where} is in {unit.text} for {what}. To use it, give your own figure in the site file: {line}"
    )


def is_running_total(channel: Channel, quantity: str, values: np.ndarray, size: float) -> bool:
    """Whether the values accumulate, by the site file, the heading, or else the way they rise."""
    meaning, weather = channel.meaning, QUANTITIES[quantity].role == "outside"
    if meaning.cumulative is False:
        return False
    if meaning.cumulative and meaning.rank == Rank.CONFIGURED:
        return True
    if not channel.daily and (meaning.cumulative or "daily" in meaning.concepts):
        return True
    share, changes = meters.rising_share(values)
    if meaning.cumulative:
        # By the day, a "cumulative" amount is often each day's own total.
        return not weather and (share > 0.65 or changes < 6)
    ceiling = _LARGEST_PICK if quantity == "harvest" else QUANTITIES[quantity].high
    if share >= 0.8 and not weather and np.nanmedian(values[len(values) // 2 :]) * size > ceiling:
        return True
    if quantity == "harvest" and share >= 0.9 and changes >= 5 and "named" not in meaning.concepts:
        raise Unsure(
            f"{channel.where} only ever rises: is it a running total, or each pick's weight? Say which (true or "
            f"false) in the site file: {column_line(channel.label, quantity, more='cumulative = true')}"
        )
    return quantity != "harvest" and share >= 0.9 and changes >= _CONVINCING_RISES


def amounts(channel: Channel, quantity: str, unit: Unit, seconds: np.ndarray, values: np.ndarray) -> Amounts:
    """Amounts per row, or rates such as power, as amounts by the hour, the day or the pick."""
    rate_hours = 1 if unit.dimension == "power" else unit.hours
    known = ~np.isnan(values)
    if channel.daily:
        _require_days(channel, quantity)
        return seconds[known], values[known] * (24 / rate_hours if rate_hours else 1)
    if rate_hours:
        hours, hour = np.unique(seconds // HOUR, return_inverse=True)
        return hours * HOUR, binned("", hour, values, len(hours)) / rate_hours
    # Rain, and often water, is logged only when there is some: then an empty row is none, and no gap.
    sporadic = quantity in ("precipitation", "snow") or (
        quantity in ("water", "drain") and known.mean() < 0.9
    )
    steps = channel.steps(seconds)
    steady = len(seconds) > 2 and np.mean(np.abs(np.diff(seconds) / steps[:-1] - 1) < 0.1) > 0.7
    return meters.hourly_sums(
        seconds[known], values[known], steps[known] if steady and not sporadic else None
    )


def gains(
    channel: Channel, quantity: str, seconds: np.ndarray, values: np.ndarray, size: float, log: ReadingLog
) -> Amounts:
    """A running total as amounts by the hour, the day or the pick."""
    seconds, values = seconds[~np.isnan(values)], values[~np.isnan(values)]
    gained, faults = meters.increments(values)
    if not channel.daily:
        for cause, positions in faults.items():
            log.flag(quantity, cause, len(positions))
        heard = channel.parts[-1].heard
        held_until = None if heard is None else int(heard[-1])
        return meters.hourly_gains(seconds, gained, channel.steps(seconds), held_until)
    _require_days(channel, quantity)
    if quantity != "harvest":
        after_gap = np.flatnonzero(np.diff(seconds) > DAY) + 1
        gained[after_gap], faults["gain over several days, not used"] = np.nan, after_gap.tolist()
    elif values[0] * size <= _LARGEST_PICK:
        gained[0] = values[0]
    else:
        faults["the log starts mid-season, so its first total is no pick"] = [0]
    for cause, positions in faults.items():
        log.flags += [
            Flag(quantity, cause, date=pd.Timestamp(seconds[at] // DAY, unit="D")) for at in positions
        ]
    return seconds - (DAY if channel.parts[0].early else 0), gained


def _require_days(channel: Channel, quantity: str) -> None:
    series = channel.parts[0]
    if quantity != "harvest" and len(series.seconds) > 3 and series.step and series.step > 2 * DAY:
        raise Unsure(
            f"{channel.where} has a value every {series.step / DAY:g} days, which cannot be split into days. "
            "Export it by day."
        )
