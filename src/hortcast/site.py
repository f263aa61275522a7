"""What was measured in one compartment."""

from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from hortcast.config import SiteConfig

HOUR = pd.Timedelta(hours=1)


@dataclass(frozen=True, eq=False)
class Site:
    """One compartment's measurements, in glossary names and units.

    Attributes:
        hourly: A row for every hour, on a UTC index; NaN where nothing valid was measured.
        daily: A row for every local date (a naive index of midnights).
        harvests: A row per pick: ``date`` (naive midnight), ``cultivar``, ``harvest`` in kg/m².
        fine: Five-minute means on a UTC index, where the source was finer than hourly.
    """

    hourly: pd.DataFrame
    daily: pd.DataFrame
    harvests: pd.DataFrame
    timezone: str
    fine: pd.DataFrame | None = None
    config: SiteConfig = field(default_factory=SiteConfig)

    @classmethod
    def from_frames(
        cls,
        hourly: pd.DataFrame | None = None,
        daily: pd.DataFrame | None = None,
        harvests: pd.DataFrame | None = None,
        timezone: str = "UTC",
        config: SiteConfig | None = None,
    ) -> Self:
        """Build a site from frames that already use glossary names and units."""
        if hourly is None:
            hourly = pd.DataFrame(index=pd.DatetimeIndex([], tz="UTC"))
        if daily is None:
            daily = pd.DataFrame(index=pd.DatetimeIndex([]))
        if harvests is None:
            harvests = pd.DataFrame({"date": pd.DatetimeIndex([]), "cultivar": [], "harvest": []})
        hourly = hourly.tz_convert("UTC").asfreq("h")
        return cls(hourly, daily, harvests, timezone, config=config or SiteConfig())

    def before(self, time: pd.Timestamp) -> Self:
        """The site as it was known at ``time``: whole hours and whole local days that had ended."""
        today = time.tz_convert(self.timezone).tz_localize(None).normalize()
        return replace(
            self,
            hourly=self.hourly.loc[: time - HOUR],
            fine=None if self.fine is None else self.fine.loc[: time - pd.Timedelta(minutes=5)],
            daily=self.daily[self.daily.index < today],
            harvests=self.harvests[self.harvests["date"] < today],
        )
