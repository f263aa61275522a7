"""The climate inside, by the hour."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.glossary import CLIMATE
from hortcast.messages import File, Message
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.site import Site
from hortcast.targets.base import Target

ORIGINS_APART = 11  # hours, which share no factor with a day's, so that origins walk round the clock
_TEST_SHARE, _LONGEST_TEST, _LEAST_HISTORY = 0.4, 70 * DAY_HOURS, 4 * DAY_HOURS
_SEARCH_BLOCK = 256


class Climate(Target):
    """Temperature, humidity and CO₂ together."""

    refits = 4
    origins_apart = ORIGINS_APART

    @property
    def subject(self) -> Message:
        """What is forecast, for the middle of a message."""
        return Message("forecast.inside_climate")

    def truth(self, site: Site) -> pd.DataFrame:
        return site.hourly.reindex(columns=CLIMATE)

    def data_end(self, site: Site) -> pd.Timestamp | None:
        return local_end(site)

    def origins(self, site: Site, horizon: int) -> list[pd.Timestamp]:
        """Over the last 40 % of the measured climate (at most 70 days), wherever a forecast can start."""
        truth, hour = self.truth(site), HOUR // self.step
        seen = truth.notna().any(axis=1).to_numpy()
        measured, least = np.flatnonzero(seen), _LEAST_HISTORY * hour
        skipped = max(int((1 - _TEST_SHARE) * len(measured)), len(measured) - _LONGEST_TEST * hour, least)
        if skipped >= len(measured):
            raise NotEnoughData(
                Message("backtest.too_few_hours", hours=len(measured) // hour, subject=self.subject)
            )
        recent = pd.Series(seen).rolling(least, min_periods=1).sum().to_numpy()
        return [
            truth.index[row]
            for row in range(measured[skipped], measured[-1] - horizon + 2, self.origins_apart)
            if seen[row - 1] and seen[row : row + 3].any() and recent[row - 1] >= DAY_HOURS * hour
        ]


def local_end(site: Site) -> pd.Timestamp | None:
    """When the last hour with inside climate ends, on the site's clock; None if there is none."""
    try:
        return forecast_start(site).tz_convert(site.timezone)
    except InputError:
        return None


def climate_end(site: Site) -> int:
    """The row of ``site.hourly`` after the last one with inside climate: where a forecast starts."""
    site.require("climate")
    if end := rows_up_to_last(site, site.hourly):
        return end
    raise InputError(Message("forecast.no_inside_climate", in_files=in_files(site)))


def rows_up_to_last(site: Site, table: pd.DataFrame) -> int:
    """How many rows one of the site's tables has up to its last with inside climate."""
    columns = [name for name in CLIMATE if name in table]
    # From the back, a block at a time, so that a long history costs nothing.
    for stop in range(len(table), 0, -_SEARCH_BLOCK) if columns else ():
        start = max(stop - _SEARCH_BLOCK, 0)
        rows = np.flatnonzero(~np.isnan(values(site, columns, start, stop, table)).all(axis=1))
        if len(rows):
            return start + int(rows[-1]) + 1
    return 0


def forecast_start(site: Site) -> pd.Timestamp:
    """The first hour, in UTC, that a climate forecast of this site covers."""
    return site.hourly.index[climate_end(site) - 1] + HOUR


def values(
    site: Site, columns: Sequence[str], start: int, stop: int, table: pd.DataFrame | None = None
) -> np.ndarray:
    """Rows of ``site.hourly``, or of another of its tables, with NaN for rows and columns that it lacks."""
    out = np.full((stop - start, len(columns)), np.nan, np.float32)
    rows = (site.hourly if table is None else table).iloc[max(start, 0) : max(stop, 0)]
    position = {name: index for index, name in enumerate(rows.columns)}
    columns = [name if name in position else site.name_of(name) for name in columns]
    present = [index for index, name in enumerate(columns) if name in position]
    first = max(-start, 0)
    out[first : first + len(rows), present] = rows.to_numpy(np.float32)[
        :, [position[columns[i]] for i in present]
    ]
    return out


def in_files(site: Site) -> Message:
    """Where the readings came from, for the middle of a message."""
    files = [File(entry.file) for entry in site.log.files]
    return Message("forecast.in_files", files=files[:3], has_more=len(files) > 3)
