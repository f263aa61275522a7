"""A column whose level jumps from one file to the next as only a change of unit can make it."""

from itertools import pairwise

import numpy as np
import pandas as pd

from hortcast.glossary import OFF_AT_ZERO, QUANTITIES
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.quantities import meters
from hortcast.ingest.quantities.suggestions import unit_setting
from hortcast.ingest.quantities.unit_inference import Unsure
from hortcast.ingest.series.joining import Channel
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question

_EDGE = 2 * DAY_S  # of a file's readings, on which its level is judged; a fortnight of daily rows
_NO_WEATHER = 45  # a level that air never keeps in °C, however long the gap between the files
_FAHRENHEIT_FITS = 8  # °C left of the jump once one side is converted
_LEAST_JUMP = 18  # as between −17 °C and the same in °F
_MOST_STEPS = 3  # tried in a column; one with more is a faulty sensor


def require_one_unit(channel: Channel) -> None:
    """Raise ``Unsure`` if the column's later files seem to be in another unit."""
    quantity = channel.meaning.quantity or ""
    for position, (earlier, later) in enumerate(pairwise(channel.parts), start=1):
        settings = [setting_of(series.heading, series.origin.settings.columns) for series in (earlier, later)]
        if settings[0] is settings[1] and (unit := _new_unit(earlier, later)) is not None:
            setting = unit_setting(channel, quantity, [unit] if unit else [])
            changed = [series.origin.alone(setting) for series in channel.parts[position:]]
            about = ((later.origin.file, channel.label),)
            raise Unsure(Question(Message("quantities.unit_changed", *changed), about, (quantity,)))


def up_to_a_change_of_scale(
    channel: Channel, seconds: np.ndarray, values: np.ndarray, log: ReadingLog
) -> np.ndarray:
    """An air temperature without the rows from where it steps between °C and °F for good, within a file."""
    meaning = channel.meaning
    in_degrees = meaning.unit is None or meaning.unit.size in (1, 5 / 9)
    is_air = meaning.quantity in ("temp_air", "temp_out") and in_degrees
    if not (is_air and np.fmax.reduce(values) > _NO_WEATHER):
        return values
    rows = np.flatnonzero(~np.isnan(values))
    steps = np.flatnonzero(np.abs(np.diff(values[rows])) > _LEAST_JUMP)
    for step in steps[:_MOST_STEPS] + 1:
        before, after = values[rows[:step]], values[rows[step:]]
        time, levels = seconds[rows[step]], (np.median(before), np.median(after))
        lasts = min(time - seconds[rows[0]], seconds[rows[-1]] - time) >= DAY_S / 4
        if lasts and _are_two_scales(before[-1], after[0]) and _are_two_scales(*levels):
            date = pd.Timestamp(time // DAY_S, unit="D")
            log.ask(channel.question(Message("quantities.scale_changed", date=date)))
            return np.where(np.arange(len(values)) < rows[step], values, np.nan)
    return values


def _are_two_scales(one: float, other: float) -> bool:
    low, high = sorted([one, other])
    return high - low > _LEAST_JUMP and abs((high - 32) / 1.8 - low) < _FAHRENHEIT_FITS


def _new_unit(earlier: Series, later: Series) -> str | None:
    """The unit in which the later file would run on from the earlier, if it does not as it stands; or a blank."""
    reach = _EDGE * (7 if later.daily else 1)
    tail = earlier.values[np.searchsorted(earlier.seconds, earlier.end - reach) :]
    head = later.values[: np.searchsorted(later.seconds, later.start + reach)]
    quantity, unit = QUANTITIES[later.meaning.quantity or ""], later.meaning.unit
    off = 0 if quantity.name in OFF_AT_ZERO else np.nan  # which is the same in any unit
    tail, head = (values[~np.isnan(values) & (values != off)] for values in (tail, head))
    if min(len(tail), len(head)) < 2:
        return None
    before, after = np.median(tail), np.median(head)
    if quantity.unit == "°C" and quantity.role in ("inside", "outside", "setpoint"):
        low, high = sorted([before, after])
        no_season = high > _NO_WEATHER or later.start - earlier.end < _EDGE
        if no_season and _are_two_scales(before, after):
            return "°C" if after < before else "°F"
        one_in_tenths = high > 2 * _NO_WEATHER and 5 < high / max(low, 1) < 20
        return None if not one_in_tenths else "0.1 °C" if after > before else "°C"
    if quantity.unit == "%" and "humidity" in quantity.name:
        is_alike = (0 < before <= 1.05) == (0 < after <= 1.05) or not before * after
        return None if is_alike else "%" if after > before else "fraction"
    if quantity.role not in ("resource", "crop") or unit is None:
        return None
    before, after = _usual_amount(tail), _usual_amount(head)
    if not before or not 300 < max(after / before, before / after if after else 0) < 3000:
        return None
    top, slash, rest = unit.text.partition("/")
    larger = units.UNITS["thousand"]
    scaled = larger if after < before else {large: small for small, large in larger.items()}
    return scaled[top.strip()] + slash + rest if top.strip() in scaled else ""


def _usual_amount(values: np.ndarray) -> float:
    """The median amount of the rows that have any."""
    amounts = np.diff(values) if meters.rising_share(values)[0] > 0.95 and len(values) > 3 else values
    return float(np.median(amounts[amounts > 0])) if (amounts > 0).any() else 0.0
