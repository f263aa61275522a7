"""Energy, water, rain, light sums and harvests as amounts per square metre, by the hour, day or pick."""

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest.quantities import meters
from hortcast.ingest.quantities.unit_inference import Unsure, opening
from hortcast.ingest.series.joining import Channel
from hortcast.ingest.text.units import Unit
from hortcast.messages import Message, Setting
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import DAY_S, HOUR_S, binned, hour_numbers
from hortcast.quality.log import Flag, ReadingLog

Amounts = tuple[np.ndarray, np.ndarray]  # the start of each period, and what came to pass in it
_LARGEST_PICK = 4.0  # kg/m²
_CONVINCING_RISES = 14
_NET_OF_GROSS = 0.9  # gas is billed by its gross calorific value, and a boiler is rated by the net
_LEAP = 5  # times the usual gain
_LONGEST_SPREAD = 16  # days between two readings of a meter
_BEAT = 6  # gaps in a row that make a beat, and are no mere lost readings
_ON_THE_BEAT = 0.7  # of the gaps in a log that is kept by hand


def per_square_metre(channel: Channel, quantity: str, unit: Unit, config: SiteConfig) -> float:
    """The factor from a unit to kWh, litres or kilograms per m², or to the glossary's depth of rain or snow."""
    size = unit.size
    if unit.dimension == "length" or quantity == "precipitation":
        return size / (10 if quantity == "snow" else 1)  # a millimetre is a litre per square metre
    if quantity == "heat" and unit.dimension == "volume":
        size *= config.gas.kwh_per_m3 / 1000
    elif quantity == "heat" and "gas" in channel.meaning.concepts:
        size *= _NET_OF_GROSS
    if quantity == "heat" and (unit.dimension == "volume" or "gas" in channel.meaning.concepts):
        size *= config.gas.boiler_efficiency
    per = unit.per or ("plot" if is_a_sample(channel, config) else "")
    square_metres, key, example = {
        "area": (1, "", 0),
        "plant": (config.plants_per_m2 and 1 / config.plants_per_m2, "plants_per_m2", 2.5),
        "plot": (config.plot_m2, "plot_m2", 2.5),
        "": (config.floor_m2, "area_m2", 5000),
    }[per]
    if not square_metres:
        raise Unsure(channel.question(Message(f"quantities.needs_{key}", Setting((key,), example))))
    return size / square_metres


def is_a_sample(channel: Channel, config: SiteConfig) -> bool:
    """Whether a column's amounts each stand for the whole floor, as those per m², plant or plot do."""
    meaning = channel.meaning
    of_a_plot = meaning.quantity == "harvest" and any(source.kind == "plot" for source in meaning.sources)
    return bool((meaning.unit and meaning.unit.per) or (of_a_plot and config.plot_m2))


def is_running_total(channel: Channel, quantity: str, values: np.ndarray, size: float) -> bool:
    """Whether the values accumulate, by the site file, the heading, or else the way they rise."""
    meaning, weather = channel.meaning, QUANTITIES[quantity].role == "outside"
    if meaning.cumulative is False:
        return False
    if meaning.stated.cumulative:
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
        running = channel.setting(quantity, cumulative=True)
        raise Unsure(channel.question(Message("quantities.only_rises", running)))
    return quantity != "harvest" and share >= 0.9 and changes >= _CONVINCING_RISES


def amounts(
    channel: Channel, quantity: str, unit: Unit, seconds: np.ndarray, values: np.ndarray, phase: int
) -> Amounts:
    """Amounts per row, or rates such as power, as amounts by the hour, the day or the pick."""
    rate_hours = 1 if unit.dimension == "power" else unit.hours
    known = ~np.isnan(values)
    if channel.daily:
        known |= quantity == "harvest"  # a pick of unknown weight is still a pick
        return seconds[known], values[known] * (DAY_HOURS / rate_hours if rate_hours else 1)
    if rate_hours:
        hours, hour = np.unique(hour_numbers(seconds, phase), return_inverse=True)
        return hours * HOUR_S + phase, binned("", hour, values, len(hours)) / rate_hours
    # Rain, and often water, is logged only when there is some: then an empty row is none, and no gap.
    is_watering = quantity in ("water", "drain") and known.mean() < 0.9
    sporadic = is_watering or quantity in ("precipitation", "snow")
    steps = channel.steps(seconds)
    steady = len(seconds) > 2 and np.mean(np.abs(np.diff(seconds) / steps[:-1] - 1) < 0.1) > 0.7
    covered = _own_steps(seconds[known], steps[known]) if steady and not sporadic else None
    return meters.hourly_sums(seconds[known], values[known], covered, phase)


def _own_steps(seconds: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The period of each amount: its table's step, unless it keeps a slower beat, as an hourly meter may."""
    gaps = np.diff(seconds)
    if not len(gaps):
        return steps
    beat = pd.Series(np.append(gaps[0], gaps)).rolling(_BEAT, min_periods=1).min().to_numpy()
    return np.where(beat <= HOUR_S, np.maximum(steps, np.minimum(beat, np.append(gaps, HOUR_S))), steps)


def gains(
    channel: Channel,
    quantity: str,
    seconds: np.ndarray,
    values: np.ndarray,
    size: float,
    phase: int,
    log: ReadingLog,
) -> Amounts:
    """A running total as amounts by the hour, the day or the pick."""
    seconds, values = seconds[~np.isnan(values)], values[~np.isnan(values)]
    gained, faults = meters.increments(values)
    if not channel.daily:
        for cause, positions in faults.items():
            log.flag(quantity, cause, len(positions))
        heard = channel.parts[-1].heard
        held_until = None if heard is None else int(heard[-1])
        # A reading is an instant, whatever the other columns' times mark.
        instants = channel.as_written(seconds)
        return meters.hourly_gains(instants, gained, channel.steps(seconds), held_until, phase)
    if quantity != "harvest":
        after_gap = np.flatnonzero(np.diff(seconds) > DAY_S) + 1
        gained[after_gap], faults[Message("quantities.gain_over_days")] = np.nan, after_gap.tolist()
        # If most gains are too large it is the unit that is wrong, and that is asked about.
        usual = pd.Series(gained).expanding().median().to_numpy()
        leaps = np.flatnonzero((gained * size > QUANTITIES[quantity].high) & (gained > _LEAP * usual))
        gained[leaps], faults[Message("quantities.gain_too_large")] = np.nan, leaps.tolist()
    elif values[0] * size <= _LARGEST_PICK:
        gained[0] = values[0]
    else:
        faults[Message("quantities.starts_mid_season")] = [0]
    for cause, positions in faults.items():
        log.flags += [
            Flag(quantity, cause, date=pd.Timestamp(seconds[at] // DAY_S, unit="D")) for at in positions
        ]
    return seconds - (DAY_S if channel.parts[0].early and not channel.parts[0].shift else 0), gained


def days_per_value(channel: Channel, quantity: str, seconds: np.ndarray, values: np.ndarray) -> int:
    """For amounts that come only every few days, in rows of their own or among daily ones, how many; else 0."""
    step = (channel.parts[0].step or 0) / DAY_S
    if not channel.daily or quantity == "harvest" or len(seconds) <= 2:
        return 0
    gaps = opening(np.diff(seconds[~np.isnan(values)])) / DAY_S
    is_telling = len(gaps) > 1 or len(seconds) < 3 * gaps.sum()  # two amounts tell only of a short table
    if step <= 2 and QUANTITIES[quantity].role == "resource" and is_telling:
        # Heat that is written down only after a frost keeps no beat.
        usual = float(np.median(gaps))
        step = usual if np.mean(np.abs(gaps - usual) <= max(1, usual / 5)) >= _ON_THE_BEAT else step
    return round(step) if step > 2 else 0


def spread(
    channel: Channel, step: int, unit: Unit, seconds: np.ndarray, values: np.ndarray, running: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Amounts of ``step`` days each as even amounts by the day, and for each day the one on which it was known."""
    series, quantity = channel.parts[0], channel.meaning.quantity or ""
    if step > _LONGEST_SPREAD or QUANTITIES[quantity].role != "resource":
        raise Unsure(channel.question(Message("quantities.too_sparse", days=step)))
    days, marks = channel.as_written(seconds) // DAY_S, series.marks
    if not running and (series.step or 0) <= 2 * DAY_S:
        # Among daily rows, an amount is that of its own day and of the empty ones before it.
        days, values = days[~np.isnan(values)] + (marks is None), values[~np.isnan(values)]
        marks = marks or "end"
    if running:
        # A bare date's reading closes that day, and one before noon the day before.
        known = ~np.isnan(values)
        ends = days[known] + (0 if series.early or series.marks == "end" else 1)
        starts, ends, values = ends[:-1], ends[1:], meters.increments(values[known])[0][1:]
    elif marks is None:
        ends_marked = series.origin.alone(Setting(("time_marks",), "end"))
        raise Unsure(channel.question(Message("quantities.start_or_end", ends_marked, days=step)))
    else:
        # A missing row leaves a gap, and does not stretch its neighbour.
        lengths = np.where(np.diff(days) > 1.5 * step, step, np.diff(days))
        starts = days - np.append(step, lengths) if marks == "end" else days
        ends = days if marks == "end" else days + np.append(lengths, step)
        rate_hours = 1 if unit.dimension == "power" else unit.hours
        values = values * (ends - starts) * DAY_HOURS / rate_hours if rate_hours else values
    lengths = np.where(ends - starts <= _LONGEST_SPREAD, ends - starts, 0)
    row = np.repeat(np.arange(len(lengths)), lengths)
    day = starts[row] + np.arange(len(row)) - np.searchsorted(row, row)
    return day * DAY_S, values[row] / lengths[row], (ends[row] - 1) * DAY_S
