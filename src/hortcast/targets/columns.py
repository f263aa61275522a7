"""Any other column that a site logs, by the hour or the day."""

import pandas as pd

from hortcast.glossary import label
from hortcast.periods import DAY, HOUR, midnight, midnights
from hortcast.site import Site
from hortcast.targets.climate import Climate
from hortcast.targets.days import ByDate, first_day, unfinished_day


class HourlyColumn(Climate):
    """Its hourly means, or its hourly totals if it is an amount."""

    @property
    def subject(self) -> str:
        return label(self.name)

    def truth(self, site: Site) -> pd.DataFrame:
        return site.hourly.reindex(columns=[site.name_of(self.name)]).set_axis([self.name], axis=1)

    def data_end(self, site: Site) -> pd.Timestamp | None:
        last = self.truth(site).last_valid_index()
        return None if last is None else (last + HOUR).tz_convert(site.timezone)


class DailyColumn(ByDate):
    """Its daily means, or its daily totals if it is an amount."""

    _origins = (25, 2)

    def record(self, site: Site) -> pd.Series:
        """By date, with NaN for a last day that was exported before it was over."""
        days = site.daily.reindex(columns=[site.name_of(self.name)]).iloc[:, 0]
        last = days.last_valid_index()
        return days.mask(days.index == last) if last is not None and last == unfinished_day(site) else days

    def first_date(self, site: Site) -> pd.Timestamp:
        """Where a forecast starts: after the site's last whole day, or after the column's own if that is later."""
        last = self.record(site).last_valid_index()
        return first_day(site) if last is None else max(first_day(site), last + DAY)

    def truth(self, site: Site) -> pd.DataFrame:
        days = self.record(site)
        days = days.mask(days.index.isin(site.spread[self.name].index)) if self.name in site.spread else days
        return days.set_axis(midnights(days.index, site.timezone)).to_frame(self.name)

    def data_end(self, site: Site) -> pd.Timestamp | None:
        last = self.record(site).last_valid_index()
        return None if last is None else midnight(last + DAY, site.timezone)

    def _sound_days(self, site: Site) -> list[pd.Timestamp]:
        return list(self.record(site).dropna().index)
