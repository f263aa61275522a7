"""Whether a site's heat and electricity are what a greenhouse can take: too little as well as too much."""

import numpy as np
import pandas as pd

from hortcast.ingest.quantities.suggestions import unit_that_fits
from hortcast.ingest.series.joining import Channel
from hortcast.messages import Amount, Message
from hortcast.messages.values import decimals_for
from hortcast.periods import DAY_HOURS
from hortcast.quality.questions import Question
from hortcast.site import Site

_LEAST_DAYS = 3
# In kWh/m² a day. The least are under a watt per m², and the most are 330 and 250 W/m² around the clock.
_BOUNDS = {"heat": (0.02, 8.0), "electricity": (0.002, 6.0)}
# W/m² for each degree above the outside. Glass loses 6 to 8, and two screens leave about 2.
_LOSS_BOUNDS = (0.25, 20.0)
_COLD = 8.0  # °C outside, as a day's mean
_USUAL_INSIDE = 16.0  # °C, where the inside was not logged


def ask_if_unbelievable(site: Site, channels: list[Channel]) -> None:
    """Withhold a resource that no greenhouse takes, unless the site file gives the unit of each of its meters."""
    for quantity in _BOUNDS:
        meters = [
            each
            for each in channels
            if (each.parts[0].entry.status, each.parts[0].entry.name) == ("mapped", quantity)
        ]
        if not meters or quantity not in site.daily or not (fault := _fault(site.daily, quantity)):
            continue
        unstated = [meter for meter in meters if not meter.meaning.stated.unit]
        settings = []
        for meter in unstated:
            values = np.concatenate([series.values for series in meter.parts])
            unit = unit_that_fits(meter, quantity, values, site.config) or meter.parts[0].entry.unit
            settings.append(meter.setting(quantity, unit))
        usual, floor = site.daily[quantity].median(), site.config.floor_m2
        doubt = Message(
            "quantities.unbelievable",
            *settings,
            quantity=quantity,
            daily=Amount(round(usual, decimals_for(usual, 2)), "kWh/m²"),
            area=floor and Amount(floor, "m²", decimals=0),
            verdict=fault,
            is_open=bool(unstated),
        )
        about = tuple(place for meter in meters for place in meter.about)
        site.log.ask(Question(doubt, about, (quantity,) if unstated else ()))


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
