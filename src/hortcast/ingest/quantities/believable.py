"""Whether a site's heat and electricity are what a greenhouse can take: too little as well as too much."""

from dataclasses import replace

import pandas as pd

from hortcast.glossary import PIPE_W_PER_K
from hortcast.ingest.columns.names import Rank
from hortcast.ingest.quantities.suggestions import unit_question, units_that_fit
from hortcast.ingest.series.joining import Channel, places_of
from hortcast.ingest.text import units
from hortcast.messages import Amount, Message
from hortcast.messages.values import decimals_for
from hortcast.periods import DAY_HOURS, dates_of
from hortcast.quality.questions import Question
from hortcast.site import Site

_LEAST_DAYS = 3
# In kWh/m² a day. The least are under a watt per m², and the most are 330 and 250 W/m² around the clock.
_BOUNDS = {"heat": (0.02, 8.0), "electricity": (0.002, 6.0)}
# W/m² for each degree above the outside. Glass loses 6 to 8, and two screens leave about 2.
_LOSS_BOUNDS = (0.25, 20.0)
_COLD = 8.0  # °C outside, as a day's mean
_MJ_PER_KWH = 3.6
# How far a house's pipes may differ from typical ones: under the root of 3.6, so that only one unit fits. To
# contradict a unit that is written down takes a closer fit.
_PIPE_SIZES, _CLOSE_FIT = 1.8, 1.2
_USUAL_INSIDE = 16.0  # °C, where the inside was not logged


def ask_if_unbelievable(site: Site, channels: list[Channel]) -> None:
    """Withhold a resource that no greenhouse takes, unless the site file gives the unit of each of its meters."""
    for quantity in _BOUNDS:
        meters = [each for each in channels if (each.entry.status, each.entry.name) == ("mapped", quantity)]
        if not meters or quantity not in site.daily:
            continue
        unstated = [meter for meter in meters if not meter.meaning.stated.unit]
        if fault := _fault(site.daily, quantity):
            usual, floor = site.daily[quantity].median(), site.config.floor_m2
            doubt = Message(
                "quantities.unbelievable",
                quantity=quantity,
                daily=Amount(round(usual, decimals_for(usual, 2)), "kWh/m²"),
                area=floor and Amount(floor, "m²", decimals=0),
                verdict=fault,
            )
            question = Question(doubt, places_of(meters))
            if unstated:
                alike = len({meter.meaning.unit for meter in unstated}) == 1
                fitting = units_that_fit(unstated, quantity, site.config) if alike else []
                question = replace(unit_question(doubt, unstated, quantity, fitting), withholds=(quantity,))
            site.log.ask(question)
        elif quantity == "heat" and unstated == meters:
            _compare_with_pipes(site, meters)


def _compare_with_pipes(site: Site, meters: list[Channel]) -> None:
    """Ask if heat that the pipes do not bear out is in the other of kWh and MJ. It is used all the same."""
    unit, hourly, equipment = meters[0].meaning.unit, site.hourly, site.config.equipment
    if not unit or unit.dimension != "energy" or unit.size not in (1, 1 / _MJ_PER_KWH):
        return
    if not {"pipe_rail", "temp_air"} <= set(hourly):
        return
    stated = {"pipe_rail": equipment.rail_pipe_w_per_k, "pipe_grow": equipment.grow_pipe_w_per_k}
    sizes = pd.Series({name: stated[name] or size for name, size in PIPE_W_PER_K.items() if name in hourly})
    power = hourly[sizes.index].sub(hourly["temp_air"], axis=0).clip(lower=0).dot(sizes)
    by_pipes = power.groupby(dates_of(power.index, site.timezone)).mean() * DAY_HOURS / 1000
    days = pd.concat([site.daily["heat"], by_pipes], axis=1, join="inner").dropna()
    metered, given = days.sum()
    if len(days) < _LEAST_DAYS or min(metered, given) < _BOUNDS["heat"][0] * len(days):
        return
    other, factor = ("kWh", _MJ_PER_KWH) if unit.size < 1 else ("MJ", 1 / _MJ_PER_KWH)
    is_written = meters[0].meaning.rank == Rank.GLOSSARY or units.split(meters[0].label)[1]
    room = _CLOSE_FIT if is_written else _PIPE_SIZES
    if 1 / room < metered / given * factor < room:
        doubt = Message("quantities.pipes_disagree", unit=unit.text, times=metered / given)
        site.log.ask(unit_question(doubt, meters, "heat", [f"{other}/m²" if unit.per else other]))


def _fault(daily: pd.DataFrame, quantity: str) -> Message | None:
    use, (least, most) = daily[quantity].dropna(), _BOUNDS[quantity]
    # A house that is only kept free of frost takes nothing on most days, and any amount on the rest.
    if len(use) < _LEAST_DAYS or (use > 0).mean() < 0.5:
        return None
    too_little, too_much = use[use > 0].quantile(0.9) < least, use.median() > most
    if quantity == "heat" and "temp_out" in daily:
        inside = daily.get("temp_air", _USUAL_INSIDE)
        lift = (inside - daily["temp_out"]).where(daily["temp_out"] < _COLD)
        loss = (1000 / DAY_HOURS * use / lift[lift > _COLD]).dropna()
        if len(loss) >= _LEAST_DAYS:
            too_little |= loss.quantile(0.9) < _LOSS_BOUNDS[0]
            too_much |= loss.median() > _LOSS_BOUNDS[1]
    if too_little or too_much:
        return Message("quantities.too_little" if too_little else "quantities.too_much")
    return None
