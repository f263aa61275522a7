"""A channel's readings in the glossary's unit."""

from dataclasses import dataclass

import numpy as np

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest.quantities import totals
from hortcast.ingest.quantities.unit_inference import FEW, UnitInDoubt, inferred_unit, opening, quantity_of
from hortcast.ingest.series.joining import Channel
from hortcast.ingest.text import units
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS
from hortcast.quality.log import Detail, ReadingLog

_PEAK_HOUR = 0.1  # the share of a day's largest total that one hour can hold


@dataclass(frozen=True, eq=False)
class Converted:
    """A channel's readings of a glossary quantity, in its unit.

    Attributes:
        unit: The unit that they were in.
        steps: What was done to them.
        summed: Whether they came from totals, and so are by the hour, day or pick.
        running: Whether those were running totals.
        read_on: Where a reading's gain was spread over several days: for each, the day of that reading.
    """

    channel: Channel
    quantity: str
    seconds: np.ndarray
    values: np.ndarray
    unit: str
    steps: list[Message]
    summed: bool
    running: bool
    read_on: np.ndarray | None = None


def convert(
    channel: Channel,
    seconds: np.ndarray,
    values: np.ndarray,
    fahrenheit: bool | None,
    phase: int,
    config: SiteConfig,
    log: ReadingLog,
) -> Converted:
    """Convert a channel, or raise ``Unsure``, ``OnlyCodes`` or ``UnitInDoubt``.

    See ``inferred_unit`` and ``hour_phase`` for those arguments.
    """
    read_on = None
    quantity = quantity_of(channel, values)
    target, inferred = units.of(quantity), inferred_unit(channel, quantity, values, fahrenheit, log)
    unit = inferred or channel.meaning.unit or target
    summed, running = QUANTITIES[quantity].aggregate == "sum" or unit.dimension == "energy", False
    if summed:
        size = totals.per_square_metre(channel, quantity, unit, config)
        running = unit.dimension != "power" and totals.is_running_total(channel, quantity, values, size)
        if days := totals.days_per_value(channel, quantity, seconds, values):
            seconds, values, read_on = totals.spread(channel, days, unit, seconds, values, running)
        elif running:
            seconds, values = totals.gains(channel, quantity, seconds, values, size, phase, log)
        else:
            seconds, values = totals.amounts(channel, quantity, unit, seconds, values, phase)
        if target.dimension == "power":
            size *= 1000 / (DAY_HOURS if channel.daily else 1)  # from the period's kWh/m² of light to W/m²
        values, changed = values * size, abs(size - 1) > 1e-9 or unit.dimension != target.dimension
    elif changed := (unit.size, unit.zero) != (target.size, target.zero):
        values = units.converted(values, unit, quantity)
    taken = {
        "columns.unit_inferred": inferred,
        "columns.unit_assumed": not (inferred or channel.meaning.unit or "named" in channel.meaning.concepts),
        "columns.converted": changed,
        "columns.differences": running,
        "columns.spread": read_on is not None,
    }
    steps = [Message(code, unit=target.text) for code, is_taken in taken.items() if is_taken]
    converted = Converted(channel, quantity, seconds, values, unit.text, steps, summed, running, read_on)
    _check_plausible(converted)
    return converted


def in_steps(steps: list[Message]) -> Detail:
    """What was done to a column, for its entry in the account."""
    return Message("columns.steps", steps=steps) if steps else ""


def _check_plausible(converted: Converted) -> None:
    """Refuse a column that is mostly out of range: it is in another unit, or is something else."""
    quantity, values = QUANTITIES[converted.quantity], converted.values
    high = quantity.high * (_PEAK_HOUR if quantity.role == "resource" and not converted.channel.daily else 1)
    telling = values[~np.isnan(values) & ((values != 0) | (not converted.summed))]
    wrong = (telling < quantity.low - quantity.slack) | (telling > high + quantity.slack)
    first = opening(telling)
    if len(first) >= FEW and min(wrong.mean(), wrong[: len(first)].mean()) > 0.5:
        doubt = Message(
            "quantities.implausible",
            quantity=quantity.name,
            unit=converted.unit,
            typical=Amount(np.median(first), quantity.unit),
            low=Amount(quantity.low, quantity.unit),
            high=Amount(high, quantity.unit),
        )
        raise UnitInDoubt(quantity.name, doubt)
