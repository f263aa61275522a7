"""One house's record, searched for each sort of fault."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from hortcast.faults import slow, sudden
from hortcast.faults.classifier import Classifier
from hortcast.faults.energy_use import by_date, drivers_of, terms_of
from hortcast.faults.episodes import Episode, joined
from hortcast.faults.fault import Fault
from hortcast.faults.signals import COLUMNS, heat_given, log_of
from hortcast.faults.telling import told
from hortcast.glossary import FaultKind
from hortcast.periods import DAY, DAY_HOURS, HOUR, date_of, midnight
from hortcast.quality.grids import HOUR_S
from hortcast.quality.records import sound_energy
from hortcast.site import Site
from hortcast.targets.climate import climate_end

_READ_BEFORE = 120 * DAY  # the time asked about, for the start of a fault that has lasted
_REFERENCE_HOURS = slow.REFERENCE_DAYS * DAY_HOURS


class Record:
    """The hours up to the ``end`` of a site's climate, as far back as faults ``since`` some time need."""

    def __init__(self, site: Site, since: pd.Timestamp, classifier: Classifier) -> None:
        rows = climate_end(site)
        self.end = (site.hourly.index[rows - 1] + HOUR).tz_convert(site.timezone)
        first = site.hourly.index.searchsorted(since - _READ_BEFORE)
        hourly = site.hourly.iloc[first:rows].filter(COLUMNS).dropna(axis=1, how="all")
        # Modelled weather serves only where there is no sensor, so no later reading corrects it.
        if site.modelled and (names := site.only_modelled):
            hourly = hourly.join(site.modelled.hours[names])
        self._site, self._hourly, self._classifier = site, hourly.tz_convert(site.timezone), classifier
        self.log = log_of(self._hourly)

    def watched(self) -> tuple[FaultKind, ...]:
        """The kinds that would be noticed in its last hour."""
        periods = self._every(sudden.PERIOD_HOURS)
        return sudden.verdict_on(self.log, periods[-1], self._classifier).watched if periods else ()

    def sudden_faults(self, since: pd.Timestamp) -> list[Fault]:
        """Those that had not ended by then, the likeliest first."""

        def find(start: int) -> list[Episode]:
            return sudden.verdict_on(self.log, start, self._classifier).episodes

        found = _since(self._row(since), self._every(sudden.PERIOD_HOURS), sudden.FOLLOWED_HOURS, find)
        return self._told(sorted(found, key=lambda each: -each.log_odds), self._time_of)

    def slow_faults(self, since: pd.Timestamp) -> list[Fault]:
        """Likewise."""
        find = partial(slow.of_sensors_and_vents, self.log)
        found = _since(self._row(since), self._every(_REFERENCE_HOURS), slow.FOLLOWED_HOURS, find)
        return self._told(found, self._time_of) + self._of_heat(since)

    def _of_heat(self, since: pd.Timestamp) -> list[Fault]:
        """By local dates, as a meter counts them."""
        zone = self._site.timezone
        dates = pd.date_range(date_of(self._hourly.index[0], zone), date_of(self.end, zone) - DAY)
        if len(dates) < slow.LEAST_DAYS or "temp_out" not in self.log or (use := self._heat(dates)) is None:
            return []
        terms = terms_of("heat", drivers_of(self._hourly, zone), zone).reindex(dates).to_numpy()
        references = range(
            -dates[0].toordinal() * DAY_HOURS % _REFERENCE_HOURS, len(dates) * DAY_HOURS, _REFERENCE_HOURS
        )
        row = min((date_of(since, zone) - dates[0]).days, len(dates)) * DAY_HOURS
        found = _since(
            row, references, slow.FOLLOWED_HOURS, lambda at: slow.of_heat(terms, use, at // DAY_HOURS)
        )
        return self._told(
            found, lambda at: midnight(dates[0] + at // DAY_HOURS * DAY, zone) + at % DAY_HOURS * HOUR
        )

    def _heat(self, dates: pd.DatetimeIndex) -> np.ndarray | None:
        """By the meter where that is read daily, or else by the pipes."""
        if "heat" in self._site.daily:
            use = sound_energy(self._site.daily, "heat")[0].reindex(dates)
            use = use.mask(dates.isin(self._site.spread.get("heat", pd.Series()).index))
            if use.count():
                return use.to_numpy()
        if (given := heat_given(self.log)) is None:
            return None
        return (
            by_date(given[:, None], self._hourly.index, self._site.timezone).reindex(dates).to_numpy()[:, 0]
        )

    def _every(self, hours: int) -> range:
        """Rows so far apart, at times that are the same wherever the record begins."""
        return range(-int(self._hourly.index[0].timestamp() // HOUR_S) % hours, len(self._hourly), hours)

    def _row(self, time: pd.Timestamp) -> int:
        return max((time - self._hourly.index[0]) // HOUR, 0)

    def _time_of(self, row: int) -> pd.Timestamp:
        return self._hourly.index[0] + row * HOUR

    def _told(self, episodes: list[Episode], time_of: Callable[[int], pd.Timestamp]) -> list[Fault]:
        return [told(self._site, each, time_of, self.end) for each in episodes]


def _since(row: int, starts: range, followed: int, find: Callable[[int], list[Episode]]) -> list[Episode]:
    """Those that had not been cleared before a row. It looks as far back as it takes to know where each began."""
    found, wanted, earliest = list[Episode](), list[Episode](), row
    for start in reversed(starts):
        if start + followed < earliest - 1:
            break
        found = find(start) + found
        wanted = [each for each in joined(found) if each.cleared is None or each.cleared >= row]
        earliest = min([row, *(each.noticed for each in wanted)])
    return wanted
