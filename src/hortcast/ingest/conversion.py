"""A channel's readings in the glossary's unit. A unit that is not stated is inferred only where physics allows one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest import meters, units
from hortcast.ingest.channels import Channel
from hortcast.ingest.names import Rank
from hortcast.ingest.table import column_line
from hortcast.ingest.units import Unit
from hortcast.quality.grids import DAY, HOUR, binned
from hortcast.quality.log import Flag, ReadingLog

_OPENING = 600  # readings; decisions rest on the first ones, so that later rows cannot change earlier values
_FEW = 3  # readings, below which no unit is inferred
_LARGEST_PICK = 4.0  # kg/m²
_BRIGHTEST_DAY = 480  # W/m², as a mean over 24 hours
_USUAL_UNITS = {"heat": "kWh", "electricity": "kWh", "water": "L", "drain": "L", "harvest": "kg"}


class Unsure(Exception):
    """A channel cannot be used until the user settles something. The message says what, and how."""


@dataclass(frozen=True, eq=False)
class Converted:
    """Readings of a glossary quantity in its unit. Totals come by the hour or by the day, as ``summed``."""

    quantity: str
    seconds: np.ndarray
    values: np.ndarray
    unit: str
    detail: str
    summed: bool = False


def convert(
    channel: Channel,
    seconds: np.ndarray,
    values: np.ndarray,
    fahrenheit: bool | None,
    config: SiteConfig,
    log: ReadingLog,
) -> Converted:
    """Convert a channel. ``fahrenheit``: whether its table has temperatures in °F; None if only others have."""
    quantity = _quantity(channel, values)
    unit, how = channel.meaning.unit, ""
    inferred = _inferred_unit(channel, quantity, values, fahrenheit, log)
    if inferred is not None:
        unit, how = inferred, "unit inferred from the values"
    elif unit is None:
        unit, how = units.of(quantity), "" if "named" in channel.meaning.concepts else "unit assumed"
    if QUANTITIES[quantity].aggregate == "sum" or unit.dimension == "energy":
        converted = _total(channel, quantity, unit, seconds, values, config, log)
    else:
        target = units.of(quantity)
        same = (unit.size, unit.zero) == (target.size, target.zero)
        scaled = values if same else (values * unit.size + unit.zero) / target.size
        converted = Converted(
            quantity, seconds, scaled, unit.text, "" if same else f"converted to {target.text}"
        )
    _check_plausible(channel, converted)
    return replace(converted, detail="; ".join(filter(None, (how, converted.detail))))


def looks_fahrenheit(channel: Channel, values: np.ndarray) -> bool:
    """Whether an air temperature is in °F, by its unit or because no air is that hot in °C."""
    if channel.meaning.unit:
        return channel.meaning.unit.size == 5 / 9
    opening = _opening(values)
    if len(opening) < _FEW:
        return False
    # Whole numbers could as well be tenths of a degree, but those would vary more.
    tenths = (opening % 1 == 0).all() and np.ptp(opening) > 55
    return bool(50 < np.median(opening) <= 115 and np.quantile(opening, 0.98) < 135 and not tenths)


def _opening(values: np.ndarray) -> np.ndarray:
    head = values[: 4 * _OPENING]
    known = head[~np.isnan(head)]
    return (known if len(known) >= _OPENING else values[~np.isnan(values)])[:_OPENING]


def _quantity(channel: Channel, values: np.ndarray) -> str:
    """The quantity, where only the values can tell: "Rain" is a flag or millimetres."""
    meaning = channel.meaning
    assert meaning.quantity is not None
    if meaning.unit is None and meaning.rank != Rank.CONFIGURED and "rain" in meaning.concepts:
        amount = meaning.concepts & {"total", "cumulative", "daily"} or np.nanmax(values) > 1.001
        return "precipitation" if amount or (channel.daily and meaning.quantity != "rain") else "rain"
    if meaning.quantity == "wind_direction" and meaning.unit is None:
        codes = np.unique(np.round(_opening(values)))
        if len(codes) and np.isin(np.round(_opening(values)), 2 ** np.arange(8)).mean() > 0.9:
            raise Unsure("")  # a compass bit code, not degrees
    return meaning.quantity


def _inferred_unit(
    channel: Channel, quantity: str, values: np.ndarray, fahrenheit: bool | None, log: ReadingLog
) -> Unit | None:
    meaning, target = channel.meaning, units.of(quantity)
    if target.dimension == "share" and target.size == 1:
        return units.parse("fraction") if _is_fraction(channel, quantity, values) else None
    if meaning.unit is not None:
        return None
    if QUANTITIES[quantity].role in ("resource", "crop") or (
        quantity == "radiation" and _may_be_a_sum(channel, values)
    ):
        example = _USUAL_UNITS.get(quantity, "J/cm²")
        raise Unsure(
            f"{channel.where} has no unit. Give it in the site file, adding /m² if it is per square metre: "
            f"{column_line(channel.label, quantity, example)}"
        )
    if quantity == "wind_speed" and "named" not in meaning.concepts:
        log.ask(
            f"{channel.where} has no unit, and was taken as m/s. If not: {column_line(channel.label, quantity, 'km/h')}"
        )
    return (
        _temperature_unit(channel, quantity, values, fahrenheit, log)
        if target.dimension == "temperature"
        else None
    )


def _may_be_a_sum(channel: Channel, values: np.ndarray) -> bool:
    """Whether sunlight without a unit may be a sum. By the day it usually is."""
    by_day = channel.daily and ("named" not in channel.meaning.concepts or np.nanmax(values) > _BRIGHTEST_DAY)
    return bool(by_day or channel.meaning.concepts & {"total", "cumulative"})


def _is_fraction(channel: Channel, quantity: str, values: np.ndarray) -> bool:
    unit = channel.meaning.unit
    if "humidity" in quantity:
        # Even under a % sign: that is how a spreadsheet stores a percentage.
        opening = _opening(values)
        return (unit is None or unit.size == 1) and len(opening) > 0 and 0.05 < np.median(opening) <= 1.05
    stated = unit is not None or channel.meaning.rank == Rank.GLOSSARY
    return not stated and np.nanmax(values) == 1 and np.nanmin(values) >= 0


def _temperature_unit(
    channel: Channel, quantity: str, values: np.ndarray, fahrenheit: bool | None, log: ReadingLog
) -> Unit | None:
    opening = _opening(values)
    if len(opening) < _FEW:
        return None
    in_air = not quantity.startswith("pipe")
    if 240 < np.median(opening) < 330 and (opening % 1).any() and in_air:
        return units.parse("K")
    if fahrenheit or (in_air and looks_fahrenheit(channel, values)):
        log.ask(
            f"{channel.where} has no unit, and was taken as °F. To confirm it: {column_line(channel.label, quantity, '°F')}"
        )
        return units.parse("°F")
    if fahrenheit is None and channel.meaning.rank != Rank.GLOSSARY:
        raise Unsure(
            f"{channel.where} has no unit, and other files are in °F. Give its unit in the site file: "
            f"{column_line(channel.label, quantity, '°F')}"
        )
    if (
        in_air
        and len(opening) >= 24
        and np.quantile(opening, 0.1) > 36
        and np.quantile(values[~np.isnan(values)], 0.1) > 36
    ):
        raise Unsure(
            f"{channel.where} has no unit, and with values near {np.median(opening):g} it is unlikely to be in °C. "
            f'Give the unit ("°F", "K" or "0.1 °C") in the site file: {column_line(channel.label, quantity, "0.1 °C" if np.median(opening) > 115 else "°F")}'
        )
    return None


def _size(channel: Channel, quantity: str, unit: Unit, config: SiteConfig) -> float:
    """The factor from the unit to the glossary's, per square metre."""
    size = unit.size
    if unit.dimension == "length" or quantity in ("precipitation", "snow"):
        return size / (10 if quantity == "snow" else 1)  # a millimetre is a litre per square metre
    if quantity == "heat" and unit.dimension == "volume":
        size *= config.gas.kwh_per_m3 / 1000
    if quantity == "heat" and (unit.dimension == "volume" or "gas" in channel.meaning.concepts):
        size *= config.gas.boiler_efficiency
    if unit.per == "area":
        return size
    if unit.per == "plant" and config.plants_per_m2:
        return size * config.plants_per_m2
    if unit.per == "" and config.area_m2:
        return size / config.area_m2
    what, line = (
        ("per plant", "plants_per_m2 = 2.5") if unit.per else ("for the whole house", "area_m2 = 5000")
    )
    raise Unsure(
        f"{channel.where} is in {unit.text} {what}. To use it, put your own figure in the site file: {line}"
    )


def _total(
    channel: Channel,
    quantity: str,
    unit: Unit,
    seconds: np.ndarray,
    values: np.ndarray,
    config: SiteConfig,
    log: ReadingLog,
) -> Converted:
    size, known = _size(channel, quantity, unit, config), ~np.isnan(values)
    running = unit.dimension != "power" and _is_running_total(channel, quantity, values[known], size)
    period = DAY if channel.daily else HOUR
    rate_hours = 1 if unit.dimension == "power" else None if running else unit.hours
    all_seconds, seconds, amounts = seconds, seconds[known], values[known]
    if running:
        seconds, amounts = _gains(channel, quantity, seconds, amounts, size, log)
    elif channel.daily:
        _require_days(channel, quantity)
        amounts = amounts * (24 / rate_hours if rate_hours else 1)
    elif rate_hours:
        hours, hour = np.unique(seconds // HOUR, return_inverse=True)
        seconds, amounts = hours * HOUR, binned("", hour, amounts, len(hours)) / rate_hours
    else:
        sunlight = QUANTITIES[quantity].aggregate != "sum"
        steady = _is_steady(all_seconds, channel) and (
            sunlight
            or quantity in ("heat", "electricity")
            or (known.mean() > 0.9 and quantity in ("water", "drain"))
        )
        seconds, amounts = meters.hourly_sums(seconds, amounts, channel.steps(seconds) if steady else None)
    if QUANTITIES[quantity].aggregate != "sum":
        size *= 1000 * HOUR / period  # from kWh/m² in the period to W/m²
    steps = [f"converted to {QUANTITIES[quantity].unit}"] if abs(size - 1) > 1e-9 or rate_hours else []
    steps += ["differences of a running total"] if running else []
    return Converted(quantity, seconds, amounts * size, unit.text, "; ".join(steps), summed=True)


def _is_steady(seconds: np.ndarray, channel: Channel) -> bool:
    return (
        len(seconds) > 2 and np.mean(np.abs(np.diff(seconds) / channel.steps(seconds[:-1]) - 1) < 0.1) > 0.7
    )


def _require_days(channel: Channel, quantity: str) -> None:
    step = channel.traces[0].step
    if quantity != "harvest" and len(channel.traces[0].seconds) > 3 and step and step > 2 * DAY:
        raise Unsure(
            f"{channel.where} has a value every {step / DAY:g} days, which cannot be split into days. Export it by day."
        )


def _is_running_total(channel: Channel, quantity: str, values: np.ndarray, size: float) -> bool:
    said = channel.meaning.cumulative
    share, changes = meters.rising_share(values)
    if said is False or (said and channel.meaning.rank == Rank.CONFIGURED):
        return bool(said)
    weather = QUANTITIES[quantity].role == "outside"
    if said or (not channel.daily and channel.meaning.concepts & {"daily"}):
        # By the day, a "cumulative" amount is often each day's own total.
        return not (channel.daily and weather) and (share > 0.65 or changes < 6)
    if share < 0.9 or not changes:
        return False
    ceiling = _LARGEST_PICK if quantity == "harvest" else 10 if weather else QUANTITIES[quantity].high
    if np.nanmedian(values[len(values) // 2 :]) * size > ceiling and not (
        quantity in ("precipitation", "snow") and changes < 14
    ):
        return True
    if quantity == "harvest" and changes >= 5 and "named" not in channel.meaning.concepts:
        raise Unsure(
            f"{channel.where} only ever rises: is it a running total, or each pick's weight? Say which (true or false) "
            f"in the site file: {column_line(channel.label, quantity, more='cumulative = true')}"
        )
    return quantity != "harvest" and changes >= 14


def _gains(
    channel: Channel, quantity: str, seconds: np.ndarray, values: np.ndarray, size: float, log: ReadingLog
) -> tuple[np.ndarray, np.ndarray]:
    """A running total as amounts by the hour, the day or the pick."""
    gains, faults = meters.increments(values)
    if not channel.daily:
        for cause, positions in faults.items():
            log.flag(quantity, cause, len(positions))
        heard = channel.traces[-1].heard
        return meters.hourly_gains(
            seconds, gains, channel.steps(seconds), None if heard is None else int(heard[-1])
        )
    if quantity != "harvest":
        _require_days(channel, quantity)
        after_gap = np.flatnonzero(np.diff(seconds) > DAY) + 1
        gains[after_gap], faults["gain over several days, not used"] = np.nan, after_gap.tolist()
    elif values[0] * size <= _LARGEST_PICK:
        gains[0] = values[0]
    else:
        faults["the log starts mid-season, so its first total is no pick"] = [0]
    for cause, positions in faults.items():
        log.flags += [
            Flag(quantity, cause, date=pd.Timestamp(seconds[at] // DAY, unit="D")) for at in positions
        ]
    return seconds - (DAY if channel.traces[0].early else 0), gains


def _check_plausible(channel: Channel, converted: Converted) -> None:
    """Refuse a column that is mostly out of range: it is in another unit, or is something else."""
    quantity = QUANTITIES[converted.quantity]

    def mostly_wrong(values: np.ndarray) -> bool:
        wrong = (values < quantity.low - quantity.slack) | (values > quantity.high + quantity.slack)
        return len(values) >= _FEW and wrong.mean() > 0.5

    opening = _opening(converted.values)
    if mostly_wrong(opening) and mostly_wrong(converted.values[~np.isnan(converted.values)]):
        raise Unsure(
            f"{channel.where}, read as {quantity.name} in {converted.unit}, would be near {np.median(opening):.4g} {quantity.unit}, "
            f"outside {quantity.low:g} to {quantity.high:g}. Give its real quantity and unit in the site file: "
            f"{column_line(channel.label, quantity.name, _USUAL_UNITS.get(quantity.name, converted.unit))}"
        )
