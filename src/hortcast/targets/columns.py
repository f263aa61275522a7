"""Any other column that a site logs, by the hour or the day."""

import pandas as pd

from hortcast.messages import Message
from hortcast.periods import DAY, HOUR, midnight
from hortcast.site import Site
from hortcast.targets.climate import Climate
from hortcast.targets.days import Metered, first_day, unfinished_record


class HourlyColumn(Climate):
    """Its hourly means, or its hourly totals if it is an amount."""

    @property
    def subject(self) -> Message:
        return Message("forecast.column", column=self.name)

    def truth(self, site: Site) -> pd.DataFrame:
        return site.hourly.reindex(columns=[site.name_of(self.name)]).set_axis([self.name], axis=1)

    def data_end(self, site: Site) -> pd.Timestamp | None:
        last = self.truth(site).last_valid_index()
        return None if last is None else (last + HOUR).tz_convert(site.timezone)


class DailyColumn(Metered):
    """Its daily means, or its daily totals if it is an amount."""

    def record(self, site: Site) -> pd.Series:
        column = site.name_of(self.name)
        days = site.daily.reindex(columns=[column])[column]
        return days.mask(days.index == unfinished_record(site, column))

    def first_date(self, site: Site) -> pd.Timestamp:
        """Where a forecast starts: after the site's last whole day, or after the column's own if that is later."""
        last = self.record(site).last_valid_index()
        return first_day(site) if last is None else max(first_day(site), last + DAY)

    def data_end(self, site: Site) -> pd.Timestamp | None:
        last = self.record(site).last_valid_index()
        return None if last is None else midnight(last + DAY, site.timezone)
