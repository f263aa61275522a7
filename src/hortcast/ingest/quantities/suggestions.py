"""The question about a unit. It offers one only where the values would be believable in no other."""

import numpy as np

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest.quantities import meters
from hortcast.ingest.series.joining import Channel, places_of
from hortcast.ingest.text import units
from hortcast.ingest.text.units import UNITS, Unit
from hortcast.messages import Message, Setting
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import DAY_S
from hortcast.quality.questions import Question

_ANY_FLOOR = (10, 200_000)  # m², where the site file gives none


def unit_question(doubt: Message, siblings: list[Channel], quantity: str, fitting: list[str]) -> Question:
    """One question for columns that share a unit, given the units that would fit."""
    settings = [unit_setting(channel, quantity, fitting) for channel in siblings]
    about = places_of(siblings)
    return Question(Message("quantities.which_unit", *settings, doubt=doubt, units=fitting), about)


def unit_setting(channel: Channel, quantity: str, fitting: list[str]) -> Setting:
    """The setting of a column's unit: the one that fits, or else a blank to fill in."""
    name = "rejects" if quantity == "harvest" and "reject" in channel.meaning.concepts else quantity
    if len(fitting) != 1:
        return channel.setting(name, "")
    return channel.setting(name, fitting[0], assumed={"quantity": name, "unit": fitting[0]})


def units_that_fit(siblings: list[Channel], quantity: str, config: SiteConfig) -> list[str]:
    """The units, other than the heading's, in which the values of columns that share one are believable."""
    meaning, amounts = siblings[0].meaning, UNITS["amounts"].get(quantity)
    written = meaning.unit.text if meaning.unit else ""
    # A heading is likelier to leave out the area, or the tenths, than to be wrong.
    if amounts and (quantity != "radiation" or not meaning.unit or meaning.unit.dimension == "energy"):
        completed, tried, fitting = f"{written.partition('/')[0]}/m²", amounts["units"], _as_amounts
    else:
        levels = UNITS["levels"].get(QUANTITIES[quantity].unit, [])
        completed, tried, fitting = f"0.1 {written}", levels, _as_levels
    for texts in ([completed], tried):
        others = [unit for unit in map(units.parse, texts) if unit and unit != meaning.unit]
        if found := fitting(siblings, quantity, others, config):
            return [unit.text for unit in found]
    return []


def _as_levels(siblings: list[Channel], quantity: str, tried: list[Unit], config: SiteConfig) -> list[Unit]:
    low, high = UNITS["usual"].get(quantity, QUANTITIES[quantity].bounds)
    columns = [_written(channel) for channel in siblings]
    typical = np.array([np.median(column[column != 0] if column.any() else column) for column in columns])
    found = [it for it in tried if all(low < each < high for each in units.converted(typical, it, quantity))]
    has_decimals = any((column % 1).any() for column in columns)  # as tenths have not
    return [unit for unit in found if not (has_decimals and unit.text.startswith("0.1"))] or found


def _as_amounts(siblings: list[Channel], quantity: str, tried: list[Unit], config: SiteConfig) -> list[Unit]:
    meaning, (low, high) = siblings[0].meaning, UNITS["amounts"][quantity]["a_day"]
    fuel = "volume" if "gas" in meaning.concepts else units.of(quantity).dimension
    dimension = meaning.dimension or ("energy" if quantity == "radiation" else fuel)
    a_day = sum(_a_day(channel, dimension == "power") for channel in siblings)
    a_day *= config.gas.kwh_per_m3 / 1000 if (quantity, dimension) == ("heat", "volume") else 1
    plots = len({channel.meaning.sources for channel in siblings})  # whose amounts per m² are averaged
    floor = (config.floor_m2, config.floor_m2) if config.floor_m2 else _ANY_FLOOR

    def fits(unit: Unit) -> bool:
        least, most = (plots, plots) if unit.per else floor
        return unit.dimension == dimension and low * least <= a_day * unit.size <= high * most

    return list(filter(fits, tried))


def _a_day(channel: Channel, is_power: bool) -> float:
    """What a column comes to in a day, in its own unit."""
    known, first, last = _written(channel), channel.parts[0], channel.parts[-1]
    if is_power:
        return float(DAY_HOURS * known.mean())
    share, changes = meters.rising_share(known)
    is_running = channel.meaning.cumulative or (share >= 0.9 and changes >= 5)
    days = (last.end - first.start + (first.step or DAY_S)) / DAY_S
    return float((np.diff(known).clip(0) if is_running else known).sum() / days)


def _written(channel: Channel) -> np.ndarray:
    values = np.concatenate([series.values for series in channel.parts])
    return values[~np.isnan(values)]
