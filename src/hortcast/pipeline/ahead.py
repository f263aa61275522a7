"""Gathering what is known of the time ahead. This is the one step before a bulletin that may fetch anything."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.site import Site
from hortcast.targets import data_ends
from hortcast.targets.climate import forecast_start
from hortcast.weather import fetch_weather

_LEAST_HOURS = 6  # a station's export often runs a little longer than the greenhouse's


def outlook_for(
    site: Site, weather: pd.DataFrame | None = None, picks: Sequence[Any] | None = None
) -> tuple[Outlook, Message | None]:
    """What is known ahead, with the weather taken as a forecast; and that weather's source."""
    weather, source = _weather_ahead(site) if weather is None else (weather, None)
    return Outlook.of(site, weather, picks, measured_weather=False), source


def _weather_ahead(site: Site) -> tuple[pd.DataFrame | None, Message | None]:
    """The exports' weather beyond the inside climate, continued by Open-Meteo's where the site file asks."""
    fetched, source = fetch_weather(site)
    if "climate" not in data_ends(site):
        return fetched, source
    beyond = site.hourly.loc[forecast_start(site) :].reindex(columns=WEATHER).dropna(how="all")
    if len(beyond) < _LEAST_HOURS:
        return fetched, source
    both = beyond if fetched is None else beyond.combine_first(fetched)
    return both, Message.joined(Message("status.weather_from_exports"), source)
