"""The weather that has been fetched for a place, and what a site takes from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from hortcast.messages import Message
from hortcast.periods import DAY, HOUR
from hortcast.quality.modelled import USEFUL_FOR, ModelledWeather, WeatherForecast, on_the_hours_of
from hortcast.site import Site
from hortcast.targets import data_ends
from hortcast.weather.open_meteo import DAYS_AHEAD

LEARNT_DAYS = 400  # before a site's end: a year of energy, and the weeks that its backtest replays
_SURELY_RECENT = 30 * DAY  # further back, the forecast's own server begins to answer with nulls
# Of the forecasts that are over so old, the last in each such span is kept. Models run about every six hours.
_THINNING = {3 * DAY: 6 * HOUR, 90 * DAY: DAY}


@dataclass(frozen=True, eq=False)
class Fetched:
    """All that is known of one place.

    Attributes:
        hours: Past and to come, on a UTC index.
        at: When its forecast was fetched.
        failure, history_failure: Why the last attempt to renew it failed, and that to get its older weather.
        forecasts: Those that were kept as they were issued, the oldest first.
    """

    hours: pd.DataFrame | None = None
    at: pd.Timestamp | None = None
    failure: Message | None = None
    history_failure: Message | None = None
    forecasts: tuple[WeatherForecast, ...] = ()

    def is_useful(self, now: pd.Timestamp) -> bool:
        """Whether it has a forecast that may still be used."""
        return self.at is not None and now - self.at <= USEFUL_FOR

    def not_renewed(self, timezone: str) -> Message | None:
        """That its forecast is an earlier one, and why."""
        if self.failure is None or self.at is None:
            return None
        return Message("weather.not_renewed", time=self.at.tz_convert(timezone), reason=self.failure)

    def as_of(self, now: pd.Timestamp) -> "Fetched":
        """Without a forecast that is too old."""
        if self.hours is None or self.at is None or self.is_useful(now):
            return self
        return replace(self, hours=self.hours.loc[: self.at - HOUR])


def span_of(site: Site) -> tuple[date, date] | None:
    """The first and the last date in UTC whose weather bears on a site's forecasts; None without readings."""
    if not (ends := data_ends(site)):
        return None
    end = max(ends.values()).tz_convert("UTC")
    starts = [*site.hourly.index[:1], *(site.daily.index[:1] - DAY).tz_localize("UTC")]
    return max(min(starts, default=end), end - LEARNT_DAYS * DAY).date(), (end + DAYS_AHEAD * DAY).date()


def history_needed(span: tuple[date, date], held: set[date], now: pd.Timestamp) -> tuple[date, date] | None:
    """The first and the last of a span's dates that are not ``held``, if any is too old for the forecast's server."""
    lacking = [day for day in pd.date_range(span[0], min(span[1], now.date() - DAY)).date if day not in held]
    return (lacking[0], lacking[-1]) if lacking and lacking[0] < (now - _SURELY_RECENT).date() else None


def outdated(issued: Sequence[pd.Timestamp], now: pd.Timestamp) -> set[pd.Timestamp]:
    """Of the times of a place's forecasts, the oldest first, those that need not be kept any longer."""
    times = pd.DatetimeIndex(issued, tz="UTC")
    is_outdated = times < now - LEARNT_DAYS * DAY
    for age, span in _THINNING.items():
        is_outdated |= (times < now - age) & times.floor(span).duplicated(keep="last")
    return set(times[is_outdated])


def with_modelled(site: Site, fetched: Fetched) -> Site:
    """The site with its place's weather beside its measurements, up to where those end."""
    if fetched.hours is None or fetched.hours.empty or not (ends := data_ends(site)):
        return site
    whole = ModelledWeather(on_the_hours_of(site.hourly, fetched.hours), fetched.forecasts)
    modelled = whole.before(max(ends.values()).tz_convert("UTC"))
    return replace(site, modelled=modelled) if len(modelled.hours) else site


def how_it_is_used(site: Site) -> list[Message]:
    """What the models learn from that was not measured."""
    modelled, corrected = site.only_modelled, site.weather_bias.quantities
    return [
        *([Message("weather.learnt_from_model", quantities=modelled)] if modelled else ()),
        *([Message("weather.own_sensors_first", quantities=corrected)] if corrected else ()),
    ]


def about_the_past(site: Site, fetched: Fetched) -> Message:
    """The source of a site's modelled weather, how it is used, and why any is lacking."""
    why = fetched.failure or fetched.history_failure
    if site.modelled is None:
        return Message("weather.no_past", reason=why or Message("weather.reply_empty"))
    lack = Message("weather.no_past", reason=why) if why else None
    return Message.joined(Message("weather.past_credit"), *how_it_is_used(site), lack)
