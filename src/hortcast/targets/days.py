"""The targets that are recorded by date: energy by the day, and harvest by the week."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from hortcast.glossary import CLIMATE, QUANTITIES, WEATHER
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR, WEEK, WEEK_DAYS, date_of, midnight, midnights
from hortcast.quality.log import Flag
from hortcast.quality.records import sound_energy, sound_picks
from hortcast.site import Site
from hortcast.targets.base import Target


class ByDate(Target):
    """A target whose forecasts start at local midnights."""

    # A backtest's forecasts, and the days between them, which divide neither a week nor a rhythm of picks.
    _origins: ClassVar[tuple[int, int]]

    def origins(self, site: Site, horizon: int) -> list[pd.Timestamp]:
        """The first has a week of records before it, and the last a week after."""
        days, (count, apart) = self._sound_days(site), self._origins
        if not days:
            return []
        dates = pd.date_range(end=max(days) + DAY - WEEK, periods=count, freq=apart * DAY)
        return list(midnights(dates[dates >= min(days) + WEEK], site.timezone))

    def known_at(self, site: Site, origin: pd.Timestamp) -> Site:
        # Empty rows up to the origin, so that the forecast starts there even when no record reaches it.
        known, eve = site.before(origin), date_of(origin, site.timezone) - DAY
        return replace(
            known, daily=known.daily.reindex(pd.date_range(min([*known.daily.index[:1], eve]), eve))
        )

    @abstractmethod
    def _sound_days(self, site: Site) -> list[pd.Timestamp]:
        """The dates that have a record to trust."""


class Metered(ByDate):
    """One figure a day."""

    _origins = (25, 2)

    @abstractmethod
    def record(self, site: Site) -> pd.Series:
        """By date, with NaN for a day that is bad, or that was exported before it was over."""

    def truth(self, site: Site) -> pd.DataFrame:
        """The sound days, but not those over which a meter's gain was spread."""
        days = as_read(site, self.name, self.record(site))
        return days.set_axis(midnights(days.index, site.timezone)).to_frame(self.name)

    def _sound_days(self, site: Site) -> list[pd.Timestamp]:
        return list(self.record(site).dropna().index)


class Energy(Metered):
    """Heat or electricity, in kWh/m² a day."""

    def record(self, site: Site) -> pd.Series:
        return energy_of(site, self.name)[0]

    def data_end(self, site: Site) -> pd.Timestamp | None:
        last = site.daily[self.name].last_valid_index() if self.name in site.daily else None
        return None if last is None else midnight(last + DAY, site.timezone)


class Harvest(ByDate):
    """The kg/m² picked in seven days. Its variable is ``harvest``, or one per cultivar."""

    is_picked = True
    _origins = (24, 3)

    def truth(self, site: Site) -> pd.DataFrame:
        """The harvest of the week from each date; NaN unless sound picks account for every day of it."""
        weeks = {}
        for name, season in variables_of(site).items():
            rate = daily_rate(season)
            picked = season["harvest"].reindex(rate.index, fill_value=0).where(rate.notna())
            weeks[name] = picked.rolling(WEEK_DAYS).sum().shift(1 - WEEK_DAYS)
        days = pd.DataFrame(weeks)
        return days.set_axis(midnights(pd.DatetimeIndex(days.index), site.timezone))

    def data_end(self, site: Site) -> pd.Timestamp | None:
        return midnight(site.harvests["date"].max() + DAY, site.timezone) if len(site.harvests) else None

    def renamed(self, known: Site, site: Site) -> dict[str, str]:
        then = list(seasons_of(known)[0])
        return {"harvest": then[0]} if len(then) == 1 < site.harvests["cultivar"].nunique() else {}

    def _sound_days(self, site: Site) -> list[pd.Timestamp]:
        return [day for season in seasons_of(site)[0].values() for day in season.index]


def seasons_of(site: Site) -> tuple[dict[str, pd.DataFrame], list[Flag]]:
    """Each cultivar's sound picks in its latest season, and the flags."""
    return sound_picks(site.harvests, site.daily.index[-1] if len(site.daily) else None)


def energy_of(site: Site, name: str) -> tuple[pd.Series, list[Flag]]:
    """Daily heat or electricity with NaN in place of every bad or unfinished day, and the flags."""
    use, flags = sound_energy(site.daily, name)
    if (day := unfinished_record(site, name)) is None:
        return use, flags
    flag = Flag(name, Message("energy.unfinished_day"), date=day)
    return use.mask(use.index == day), [*flags, flag]


def as_read(site: Site, name: str, days: pd.Series) -> pd.Series:
    """The ``days`` of a daily column, with NaN for those over which a later reading's gain was spread."""
    return days.mask(days.index.isin(site.spread[name].index)) if name in site.spread else days


def first_day(site: Site) -> pd.Timestamp:
    """The date after the site's last whole day or sound pick."""
    last = list(_greenhouse_days(site)[-1:])
    if last == [unfinished_day(site)]:
        last = [last[0] - DAY]
    if len(site.harvests) and (not last or site.harvests["date"].max() > last[0]):
        last += [season.index[-1] for season in seasons_of(site)[0].values()]
    return max(last) + DAY


def variables_of(site: Site) -> dict[str, pd.DataFrame]:
    """Each cultivar's season under the name that it has in a forecast."""
    seasons = seasons_of(site)[0]
    return {"harvest" if len(seasons) == 1 else name: season for name, season in seasons.items()}


def daily_rate(season: pd.DataFrame) -> pd.Series:
    """Each pick spread over the days that it collects, in kg/m² a day; NaN where that is not known."""
    return (season["harvest"] / season["days"]).asfreq("D", method="bfill").iloc[1:]


def unfinished_day(site: Site) -> pd.Timestamp | None:
    """The local date during which the inside climate ends, an hour or more before midnight."""
    last = site.hourly.filter(CLIMATE).last_valid_index()
    if last is None:
        return None
    day = date_of(last, site.timezone)
    return day if last + 2 * HOUR <= midnight(day + DAY, site.timezone) else None


def unfinished_record(site: Site, column: str) -> pd.Timestamp | None:
    """The date of a daily column's last value, if the inside climate ends during it: that day was not yet over."""
    day = unfinished_day(site)
    return day if column in site.daily and site.daily[column].last_valid_index() == day else None


def _greenhouse_days(site: Site) -> pd.Index:
    """The site's days, less those of a weather export that runs days past the greenhouse's own."""
    daily = site.daily
    if site.hourly.columns.isin(CLIMATE).any():
        inside = [name for name in daily if name in QUANTITIES and QUANTITIES[name].role != "outside"]
        last = daily[inside].last_valid_index()
        if last is not None and daily.loc[last + 2 * DAY :].filter(WEATHER).notna().any(axis=None):
            return daily.loc[:last].index
    return daily.index
