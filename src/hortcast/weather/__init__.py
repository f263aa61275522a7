"""The weather from Open-Meteo, for sites whose file asks for it."""

import pandas as pd

from hortcast.messages import Message
from hortcast.periods import DAY
from hortcast.site import Site
from hortcast.weather import on_demand, open_meteo
from hortcast.weather.fetched import about_the_past, with_modelled

_PAST_DAYS = 3  # an export is often a day or two old


def fetch_weather(site: Site) -> tuple[pd.DataFrame | None, Message | None]:
    """The hourly forecast with glossary names, and a sentence on its source or on why there is none.

    Nothing is sent, and both are None, unless the site file sets ``location.fetch_weather``.
    """
    if (place := open_meteo.Place.of(site.config.location)) is None:
        return None, None
    now = pd.Timestamp.now("UTC")
    ends = [*site.hourly.index[-1:], *(site.daily.index[-1:] + DAY).tz_localize("UTC")]
    if not ends or max(ends) < now.normalize() - _PAST_DAYS * DAY:
        return None, Message("weather.data_too_old", days=_PAST_DAYS)
    fetched = on_demand.ask(open_meteo.for_recent(place, _PAST_DAYS), now)
    if fetched.hours is None or not fetched.is_useful(now):
        return None, Message("weather.unavailable", reason=fetched.failure)
    source = Message.joined(Message("weather.credit"), fetched.not_renewed(site.timezone))
    return site.weather_bias.removed_from(fetched.hours), source


def fetch_past_weather(site: Site) -> tuple[Site, Message | None]:
    """The site with its place's modelled weather to learn from, and a sentence on its source or on why there is none.

    Nothing is sent, and the site is as it was, unless the site file sets ``location.fetch_weather``.
    """
    if (fetched := on_demand.fetch_for(site, pd.Timestamp.now("UTC"))) is None:
        return site, None
    site = with_modelled(site, fetched)
    return site, about_the_past(site, fetched)
