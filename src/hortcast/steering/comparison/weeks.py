"""Why a house took more or less energy than in the week before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.faults.energy_use import OF_WEATHER, EnergyUse, drivers_of, terms_of
from hortcast.messages import Message
from hortcast.periods import WEEK, WEEK_DAYS
from hortcast.site import Site
from hortcast.steering.comparison.ledger import hours_of, use_of

_LEARNT_DAYS = 5 * WEEK_DAYS  # before the week in review, which must not explain itself
_LEAST_DAYS = 4  # of the week, on which both weeks have a record


@dataclass(frozen=True)
class EnergyChange:
    """One meter's kWh/m² on the ``days`` of the week that both weeks have.

    Attributes:
        circuit: The heading of one of several meters; empty for the whole.
        weather, settings: The parts of the change that each accounts for; None if they cannot be told.
        notes: What the use rests on, if not on a sound meter.
    """

    target: str
    circuit: str
    days: int
    before: float
    use: float
    weather: float | None = None
    settings: float | None = None
    notes: tuple[Message, ...] = ()

    @property
    def unexplained(self) -> float:
        """The rest of the change."""
        return self.use - self.before - (self.weather or 0) - (self.settings or 0)


def energy_changes(site: Site, dates: pd.DatetimeIndex) -> list[EnergyChange]:
    """Of heat and power in a week of ``dates``, each followed by its circuits.

    Each week's weather is also tried under the other's settings, hour by hour, and a part is its Shapley value.
    """
    learnt = pd.date_range(end=dates[0] - pd.Timedelta(days=1), periods=_LEARNT_DAYS)
    hourly = site.for_models.hourly.reindex(hours_of(site, learnt.append(dates)))
    drivers, changes = drivers_of(hourly, site.timezone), []
    own, earlier = (table.reindex(hours_of(site, dates)) for table in (drivers, drivers.shift(freq=WEEK)))
    of_weather = drivers.columns.intersection(OF_WEATHER)
    mixes = [own.assign(**earlier[of_weather]), earlier.assign(**own[of_weather])]
    for target in ("heat", "electricity"):
        terms, *mixed = (terms_of(target, each, site.timezone) for each in (drivers, *mixes))
        for circuit, use, notes in _meters(site, target, dates):
            now, before = use.reindex(dates).to_numpy(), use.reindex(dates - WEEK).to_numpy()
            if (days := ~np.isnan(now + before)).sum() < _LEAST_DAYS:
                continue
            weather = settings = None
            if usual := EnergyUse.of(terms.reindex(learnt).to_numpy(), use.reindex(learnt).to_numpy()):
                weeks = (
                    terms.reindex(dates),
                    terms.reindex(dates - WEEK),
                    *(each.reindex(dates) for each in mixed),
                )
                by_day = np.array([each.to_numpy()[days] @ usual.weights for each in weeks])
                if (whole := ~np.isnan(by_day.sum(axis=0))).sum() >= _LEAST_DAYS:
                    new, old, new_settings, new_weather = by_day[:, whole].sum(axis=1).tolist()
                    weather = (new - new_settings + new_weather - old) / 2
                    settings = new - old - weather
            count, earlier_use, own_use = int(days.sum()), float(before[days].sum()), float(now[days].sum())
            changes.append(
                EnergyChange(target, circuit, count, earlier_use, own_use, weather, settings, notes)
            )
    return changes


def _meters(
    site: Site, target: str, dates: pd.DatetimeIndex
) -> Iterator[tuple[str, pd.Series, tuple[Message, ...]]]:
    use, notes = use_of(site, target, dates)
    yield "", use, tuple(notes)
    for circuit, own in site.circuits.get(target, pd.DataFrame()).items():
        yield str(circuit), own.reindex(use.index), ()
