"""One table of telemetry, energy and harvests, as the paper builds it (its section 2.3)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast import glossary
from hortcast.glossary import QUANTITIES
from hortcast.periods import HOUR, dates_of, midnights
from hortcast.quality.frames import ONLY_CULTIVAR
from hortcast.quality.log import Flag
from hortcast.site import Site
from hortcast.targets.days import as_read, energy_of, seasons_of
from hortcast.training.selection import informative

ENERGY = ("heat", "electricity")
_FINE = pd.Timedelta(minutes=5)


@dataclass(frozen=True)
class Target:
    """Heat, electricity, or one cultivar's harvest."""

    name: str
    cultivar: str = ""

    @property
    def task(self) -> str:
        return "energy" if self.name in ENERGY else "yield"

    @property
    def label(self) -> str:
        named = self.cultivar not in ("", ONLY_CULTIVAR)
        return glossary.label(self.name) + (f" of {self.cultivar}" if named else "")

    @property
    def unit(self) -> str:
        return glossary.unit(self.name)


def targets_of(site: Site) -> list[Target]:
    """What the site has records of: its energy, then its cultivars from the largest crop down."""
    energy = [Target(name) for name in ENERGY if name in site.daily and site.daily[name].notna().any()]
    seasons = seasons_of(site)[0]
    cultivars = sorted(seasons, key=lambda cultivar: -seasons[cultivar]["harvest"].sum())
    return energy + [Target("harvest", cultivar) for cultivar in cultivars]


def daily_use(site: Site, target: Target) -> pd.Series:
    """Energy by date, on the sound days that have a reading of their own."""
    return as_read(site, target.name, energy_of(site, target.name)[0])


def set_aside(site: Site) -> list[Flag]:
    """The energy and harvest records that are neither learnt from nor scored."""
    return [flag for name in ENERGY for flag in energy_of(site, name)[1]] + seasons_of(site)[1]


def hourly_inputs(site: Site) -> pd.DataFrame:
    """Every hourly channel but the targets. A quantity recorded by the day, such as drain, holds all day."""
    hourly = site.hourly.drop(columns=[*ENERGY, "harvest"], errors="ignore")
    # Daily columns outside the glossary stay out: most are the harvest or the energy in another form.
    daily = [name for name in site.daily if name in QUANTITIES and name not in (*hourly, *ENERGY, "harvest")]
    days = pd.DataFrame({name: as_read(site, name, site.daily[name]) for name in daily}, site.daily.index)
    return hourly.join(days.reindex(dates_of(hourly.index, site.timezone)).set_axis(hourly.index))


def season_table(site: Site) -> tuple[pd.DataFrame, dict[Target, pd.Series]]:
    """The informative inputs and each target, on one five-minute index (hourly, for hourly data).

    Energy is the total of the row's day. Yield is cumulative, in kg/m², interpolated from the noon of
    one pick to the next, and NaN outside the picks and around a faulty one. Both look ahead, so this
    table is not for forecasting.
    """
    inputs = hourly_inputs(site)
    if site.fine is not None:
        index = pd.date_range(inputs.index[0], inputs.index[-1] + HOUR - _FINE, freq=_FINE)
        inputs, fine = inputs.reindex(index, method="ffill"), site.fine.reindex(index)
        for name in inputs.columns.intersection(fine.columns):
            is_total = name in QUANTITIES and QUANTITIES[name].aggregate == "sum"
            if not is_total:  # a total keeps its hour, which is the one span that every source shares
                inputs[name] = fine[name].fillna(inputs[name])
    targets = {target: _target_series(site, target, inputs.index) for target in targets_of(site)}
    return inputs[informative(inputs)], targets


def _target_series(site: Site, target: Target, index: pd.Index) -> pd.Series:
    if target.task == "energy":
        return daily_use(site, target).reindex(dates_of(index, site.timezone)).set_axis(index)
    picks = seasons_of(site)[0][target.cultivar]["harvest"]
    noons = (midnights(pd.DatetimeIndex(picks.index) + 12 * HOUR, site.timezone) - index[0]) / HOUR
    curve = np.interp((index - index[0]) / HOUR, noons, picks.cumsum(), left=np.nan, right=np.nan)
    return pd.Series(curve, index)
