"""What a heading leaves open, inferred from the values where physics allows only one answer."""

import numpy as np

from hortcast.glossary import QUANTITIES, TARGETS
from hortcast.ingest.columns.names import Rank
from hortcast.ingest.series.joining import Channel
from hortcast.ingest.text import units
from hortcast.ingest.text.units import Unit
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question

FEW = 3  # readings, below which nothing is inferred
_OPENING = 600  # readings
_BRIGHTEST_DAY = 480  # W/m², as a mean over 24 hours
_HOTTEST_NIGHT = 36  # °C


class Unsure(Exception):
    """A channel cannot be used as it stands. Its question says what would settle that."""

    def __init__(self, question: Question) -> None:
        super().__init__()
        self.question = question


class OnlyCodes(Exception):
    """Nor can one that holds codes in place of measurements, and no answer would change that."""


class UnitInDoubt(Exception):
    """Nor can one whose unit is not known. That is asked of it together with the columns that share its unit."""

    def __init__(self, quantity: str, doubt: Message) -> None:
        super().__init__()
        self.quantity, self.doubt = quantity, doubt


def opening(values: np.ndarray) -> np.ndarray:
    """The first readings. Decisions rest on these, so that later rows cannot change earlier values."""
    head = values[: 4 * _OPENING]
    known = head[~np.isnan(head)]
    return (known if len(known) >= _OPENING else values[~np.isnan(values)])[:_OPENING]


def quantity_of(channel: Channel, values: np.ndarray) -> str:
    """The quantity, where only the values can tell: "Rain" is a flag or millimetres."""
    meaning = channel.meaning
    assert meaning.quantity is not None
    if meaning.unit is not None or meaning.is_mapped:
        return meaning.quantity
    if "rain" in meaning.concepts:
        by_day = channel.daily and meaning.quantity != "rain"
        amount = by_day or meaning.concepts & {"total", "cumulative", "daily"} or np.nanmax(values) > 1.001
        return "precipitation" if amount else "rain"
    if meaning.quantity == "wind_direction" and _is_bit_code(opening(values)):
        raise OnlyCodes
    return meaning.quantity


def inferred_unit(
    channel: Channel, quantity: str, values: np.ndarray, fahrenheit: bool | None, log: ReadingLog
) -> Unit | None:
    """The unit that the values show, or None to go by the heading, and failing that by the glossary.

    Args:
        fahrenheit: Whether the channel's table has temperatures in °F; None if only other tables have.
    """
    meaning, target = channel.meaning, units.of(quantity)
    if meaning.stated.unit:
        return None
    if target.text == "%":
        return units.parse("fraction") if _is_fraction(channel, quantity, values) else None
    is_total = QUANTITIES[quantity].role in ("resource", "crop")
    if meaning.unit is not None:
        if quantity in TARGETS and channel.label in (quantity.title(), quantity.upper()):
            _assume(channel, quantity, target.text, log)
        return None
    if is_total or _may_be_a_light_sum(channel, quantity, values):
        raise UnitInDoubt(quantity, Message("quantities.no_unit"))
    if quantity == "wind_speed" and channel.label != quantity:
        _assume(channel, quantity, "mph" if fahrenheit else "m/s", log)
        return units.parse("mph") if fahrenheit else None
    return _temperature_unit(channel, quantity, values, fahrenheit, log) if target.text == "°C" else None


def looks_fahrenheit(channel: Channel, values: np.ndarray) -> bool:
    """Whether an air temperature is in °F, by its unit or because no air is that hot in °C."""
    if channel.meaning.unit:
        return channel.meaning.unit.size == 5 / 9
    first = opening(values)
    if len(first) < FEW:
        return False
    # Whole numbers could as well be tenths of a degree, but those would vary more.
    tenths = (first % 1 == 0).all() and np.ptp(first) > 55
    return bool(50 < np.median(first) <= 115 and np.quantile(first, 0.98) < 135 and not tenths)


def _assume(channel: Channel, quantity: str, taken: str, log: ReadingLog) -> None:
    setting = channel.setting(quantity, "", assumed={"quantity": quantity, "unit": taken})
    log.ask(channel.question(Message("quantities.unit_assumed", setting, unit=taken)))


def _is_bit_code(values: np.ndarray) -> bool:
    """Whether directions are the eight points of the compass as 1, 2, 4 and so on, and not degrees."""
    return len(values) > 0 and np.isin(np.round(values), 2 ** np.arange(8)).mean() > 0.9


def _may_be_a_light_sum(channel: Channel, quantity: str, values: np.ndarray) -> bool:
    said = channel.meaning.concepts
    by_day = channel.daily and ("named" not in said or np.nanmax(values) > _BRIGHTEST_DAY)
    return quantity == "radiation" and bool(by_day or said & {"total", "cumulative"})


def _is_fraction(channel: Channel, quantity: str, values: np.ndarray) -> bool:
    unit = channel.meaning.unit
    if "humidity" in quantity:
        # Even under a % sign: that is how a spreadsheet stores a percentage.
        first = opening(values)
        return (unit is None or unit.size == 1) and len(first) > 0 and bool(0.05 < np.median(first) <= 1.05)
    stated = unit is not None or channel.meaning.rank == Rank.GLOSSARY
    return not stated and 0.5 < np.nanmax(values) <= 1 and np.nanmin(values) >= 0


def _temperature_unit(
    channel: Channel, quantity: str, values: np.ndarray, fahrenheit: bool | None, log: ReadingLog
) -> Unit | None:
    first = opening(values)
    if len(first) < FEW:
        return None
    typical, in_air = np.median(first), not quantity.startswith("pipe")
    if in_air and 240 < typical < 330 and (first % 1).any():
        return units.parse("K")
    if fahrenheit or (in_air and looks_fahrenheit(channel, values)):
        _assume(channel, quantity, "°F", log)
        return units.parse("°F")
    is_a_day_of_air = in_air and len(first) >= DAY_HOURS
    if fahrenheit is None and channel.meaning.rank != Rank.GLOSSARY:
        doubt = Message("quantities.others_in_fahrenheit")
    elif is_a_day_of_air and min(np.nanquantile(each, 0.1) for each in (first, values)) > _HOTTEST_NIGHT:
        doubt = Message("quantities.too_high_for_celsius")
    else:
        return None
    raise UnitInDoubt(quantity, Message("quantities.no_temperature_unit", doubt=doubt))
