"""Gathering what is known of the time ahead. ``gather`` is the one step before a bulletin that may fetch anything."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY
from hortcast.site import Site
from hortcast.targets import data_ends, target_named
from hortcast.targets.climate import forecast_start
from hortcast.weather.fetched import Fetched, about_the_past, how_it_is_used, with_modelled
from hortcast.weather.on_demand import fetch_for

_LEAST_HOURS = 6  # a station's export often runs a little longer than the greenhouse's


class Known(NamedTuple):
    """A site with the modelled weather of its past, what lies ahead of it, and where that weather came from."""

    site: Site
    outlook: Outlook
    source: Message | None


def gather(
    site: Site,
    weather: pd.DataFrame | None = None,
    picks: Sequence[Any] | None = None,
    is_replay: bool = False,
) -> Known:
    """All that a forecast starts from. Open-Meteo is asked only if the site file sets ``location.fetch_weather``.

    Args:
        weather: A weather forecast to take in place of any other.
        is_replay: Whether the site is as it was at an earlier time, when the weather after it was not known.
    """
    fetched = fetch_for(site, pd.Timestamp.now("UTC"))
    if fetched is None:
        return Known(site, *outlook_for(site, weather, picks))
    site = with_modelled(site, fetched)
    if weather is None and not is_replay:
        return Known(site, *outlook_for(site, None, picks, fetched))
    outlook, source = outlook_for(site, weather, picks)
    if is_replay and not outlook.weather:
        issued = site.modelled and site.modelled.forecast_at(max(data_ends(site).values()))
        if issued is not None:
            outlook = Outlook.of(site, Outlook.modelled(site, issued), picks)
        source = Message("weather.replay_is_blind" if issued is None else "weather.replay_is_as_issued")
    return Known(site, outlook, Message.joined(source, about_the_past(site, fetched)))


def outlook_for(
    site: Site,
    weather: pd.DataFrame | None = None,
    picks: Sequence[Any] | None = None,
    fetched: Fetched | None = None,
) -> tuple[Outlook, Message | None]:
    """What is known ahead, with the weather taken as a forecast; and that weather's source.

    Unless ``weather`` is given, it is the exports' beyond their inside climate, continued by what was ``fetched``.
    """
    if weather is not None:
        return Outlook.of(site, weather, picks, measured_weather=False), None
    hours, source = _fetched_ahead(site, fetched) if fetched else (None, None)
    outlook = Outlook() if hours is None else Outlook.modelled(site, hours)
    if (beyond := _exported_ahead(site)) is not None:
        both = beyond if hours is None else beyond.combine_first(site.weather_bias.removed_from(hours))
        outlook, source = (
            Outlook.of(site, both),
            Message.joined(Message("status.weather_from_exports"), source),
        )
    return Outlook.of(site, replace(outlook, is_measured=False), picks), source


def _exported_ahead(site: Site) -> pd.DataFrame | None:
    if "climate" not in data_ends(site):
        return None
    beyond = site.hourly.loc[forecast_start(site) :].reindex(columns=WEATHER).dropna(how="all")
    return beyond if len(beyond) >= _LEAST_HOURS else None


def _fetched_ahead(site: Site, fetched: Fetched) -> tuple[pd.DataFrame | None, Message | None]:
    """From the eve of the site's end, since a day's mean needs all its hours."""
    ends = data_ends(site)
    target = "climate" if "climate" in ends else max(ends, key=ends.__getitem__)
    end, hours = ends[target].tz_convert("UTC"), fetched.hours
    if hours is None or hours.loc[end:].empty:
        reason = (fetched.failure or fetched.history_failure) or Message("weather.not_come_yet")
        credit = Message("weather.past_credit") if site.modelled else None
        return None, Message.joined(
            Message("weather.unavailable", reason=reason), credit, *how_it_is_used(site)
        )
    is_hindsight = fetched.at is None or fetched.at - end > target_named(target).stale_after
    return hours.loc[end - DAY :], Message.joined(
        Message("weather.credit"),
        Message("weather.hindsight") if is_hindsight else None,
        fetched.not_renewed(site.timezone),
        *how_it_is_used(site),
        Message("weather.no_history", reason=fetched.history_failure) if fetched.history_failure else None,
    )
