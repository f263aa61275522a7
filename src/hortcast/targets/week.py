"""The climate inside, by the day."""

import pandas as pd

from hortcast.crop.risk import hours_at_risk
from hortcast.periods import DAY, DAY_HOURS, HOUR, date_of, dates_of, midnights
from hortcast.site import Site
from hortcast.targets.climate import climate_end, forecast_start, local_end
from hortcast.targets.days import ByDate

TEMPERATURES = {"temp_mean": "mean", "temp_min": "min", "temp_max": "max"}
AT_RISK = "hours_at_risk"
# Each sum of light, what it is a day of, and the factor from that day's mean: its millions of seconds.
LIGHT_SUMS = {"light_sum": ("radiation", 0.0864), "par_sum": ("par", 0.0864)}
_MOST_MISSING = 2  # hours, beyond which a day's extremes may have been missed


class ClimateDays(ByDate):
    """Each local day's mean, lowest and highest hourly temperature, its sums of light and its hours at risk."""

    refits = 4
    _origins = (25, 2)

    def truth(self, site: Site) -> pd.DataFrame:
        days = days_of(site)
        return days.set_axis(midnights(pd.DatetimeIndex(days.index), site.timezone))

    def data_end(self, site: Site) -> pd.Timestamp | None:
        return local_end(site)

    def bounds(self, variable: str, record: pd.Series) -> tuple[float, float]:
        if variable == AT_RISK:
            return 0, DAY_HOURS
        return super().bounds("temp_air" if variable in TEMPERATURES else variable, record)

    def known_at(self, site: Site, origin: pd.Timestamp) -> Site:
        return site.before(origin)

    def _sound_days(self, site: Site) -> list[pd.Timestamp]:
        return list(days_of(site).filter(TEMPERATURES).dropna(how="all").index)


def first_date(site: Site) -> pd.Timestamp:
    """The local date on which the inside climate ends, or the next if it ends at midnight."""
    return date_of(forecast_start(site), site.timezone)


def days_of(site: Site, most: int | None = None) -> pd.DataFrame:
    """The measured figures of the last days before ``first_date``, by date. A day with gaps has none."""
    end = climate_end(site)
    hourly = site.hourly.iloc[0 if most is None else max(end - (most + 1) * DAY // HOUR, 0) : end]
    times = pd.DatetimeIndex(hourly.index)
    dates = pd.date_range(date_of(times[0], site.timezone), first_date(site) - DAY)
    hours = hourly.reindex(columns=["temp_air"]).assign(**{AT_RISK: hours_at_risk(site, times)})
    by_date = hours.groupby(dates_of(times, site.timezone))
    is_whole = by_date.count() >= DAY // HOUR - _MOST_MISSING
    days = {
        name: by_date["temp_air"].agg(how).where(is_whole["temp_air"]) for name, how in TEMPERATURES.items()
    }
    days |= {name: factor * site.daily[of] for name, (of, factor) in LIGHT_SUMS.items() if of in site.daily}
    days[AT_RISK] = by_date[AT_RISK].sum().where(is_whole[AT_RISK])
    return pd.DataFrame(days).reindex(dates).dropna(axis=1, how="all")
