"""Keeping a fault from becoming the house's normal.

Only sudden faults are left out. A slow one may have lasted for weeks, without which nothing would be left to go by.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.faults.diagnosis import faults_of
from hortcast.faults.fault import Diagnosis, Fault
from hortcast.glossary import CLIMATE
from hortcast.periods import DAY, DAY_HOURS, HOUR
from hortcast.site import Site
from hortcast.targets.climate import forecast_start

RECENT = 14 * DAY  # as far back as a habit and the climate's track record go
_SPOILT = {
    "co2": ["co2"],
    "humidity_sensor": ["relative_humidity"],
}  # any other kind spoils all of the climate


def recent_faults(site: Site) -> Diagnosis:
    """Those of the last two weeks. A house that cannot be judged has none, and says why."""
    try:
        return faults_of(site, forecast_start(site) - RECENT)
    except InputError as reason:
        return Diagnosis(lack=reason.message)


def abnormal(faults: Iterable[Fault]) -> list[Fault]:
    """Those that are left out."""
    return [fault for fault in faults if fault.sign == "sudden" and fault.mark != "meant"]


def spoilt(faults: Iterable[Fault], starts: pd.DatetimeIndex, step: pd.Timedelta, name: str) -> np.ndarray:
    """Whether a fault bore on one quantity in each of some steps."""
    is_spoilt = np.zeros(len(starts), bool)
    for fault in abnormal(faults):
        if fault.kind not in _SPOILT or name in _SPOILT[fault.kind]:
            is_spoilt |= (starts + step > fault.start) & (starts < fault.last_seen)
    return is_spoilt


def without(site: Site, faults: Iterable[Fault]) -> Site:
    """The site to learn and calibrate on, with gaps for the climate under its faults."""
    if not (faults := abnormal(faults)):
        return site

    def gapped(table: pd.DataFrame) -> pd.DataFrame:
        names = table.columns.intersection(CLIMATE)
        return table.assign(
            **{name: table[name].mask(spoilt(faults, table.index, HOUR / 12, name)) for name in names}
        )

    return replace(site, hourly=gapped(site.hourly), fine=None if site.fine is None else gapped(site.fine))


def as_usual(site: Site, faults: Iterable[Fault]) -> Site:
    """The site to read a habit from: under its faults, the climate is that of the last sound day at the same hour."""
    if not (faults := abnormal(faults)):
        return site
    sound = without(replace(site, fine=None), faults).hourly.filter(CLIMATE)
    earlier = sound.groupby(np.arange(len(sound)) % DAY_HOURS).ffill()
    filled = {name: earlier[name].where(sound[name].isna() & site.hourly[name].notna()) for name in sound}
    return replace(
        site, hourly=site.hourly.assign(**{name: it.fillna(site.hourly[name]) for name, it in filled.items()})
    )


def past_mended(site: Site, faults: Iterable[Fault]) -> Site:
    """The site to forecast from: a fault that is over will not come again, and one that lasts may go on."""
    return as_usual(site, [fault for fault in faults if fault.end is not None])
