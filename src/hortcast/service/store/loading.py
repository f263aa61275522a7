"""From stored readings to a site. Hours, units and faults are worked out here, as they would be in one file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import NotEnoughData
from hortcast.glossary import CLIMATE
from hortcast.ingest.reading import join_batches
from hortcast.ingest.series.batches import Batch
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, seconds_of
from hortcast.service.store.placement import DAYS_AHEAD
from hortcast.service.store.readings import Readings
from hortcast.site import Site

_STRAY_GAP = 14  # days without climate, after which one day of it starts no new record


def load(
    readings: Readings,
    config: SiteConfig,
    timezone: str | None,
    days: int,
    now: pd.Timestamp,
    for_climate: bool,
) -> Site:
    """The site's last ``days``, without an hour that is still coming in."""
    meanings = {series: column.meaning(config) for series, column in readings.columns.items()}
    inside = [
        it for it, own in meanings.items() if own.quantity in CLIMATE and not readings.columns[it].daily
    ]
    today = int(now.timestamp()) // DAY_S
    climate_days = readings.last_days(inside, today, 2)
    is_stray = len(climate_days) > 1 and climate_days[0] - climate_days[1] > _STRAY_GAP
    strays, ends = climate_days[:is_stray], climate_days[is_stray:][:1]
    if not (for_climate and ends):
        ends += readings.last_days(meanings.keys() - inside, today, 1)
    if not ends or timezone is None:
        raise NotEnoughData(Message("service.no_readings"))
    batches = []
    for series, meaning in meanings.items():
        is_measured_inside = series in inside or (for_climate and not meaning.is_outdoors)
        end = min([max(ends) + DAYS_AHEAD, *(day - 1 for day in strays if is_measured_inside)])
        batches += readings.batches((max(ends) - days, end), [series])
    site = _whole_hours(site_of(batches, timezone, config), now)
    for day in strays:
        site.log.note(Message("service.stray_day", date=str(np.datetime64(day, "D"))))
    return site


def site_of(batches: list[Batch], timezone: str, config: SiteConfig) -> Site:
    """That of the batches which hold anything."""
    return join_batches([batch for batch in batches if len(batch.seconds)], timezone, config)


def _whole_hours(site: Site, now: pd.Timestamp) -> Site:
    phase = pd.Timedelta(minutes=site.hourly.index[0].minute if len(site.hourly) else 0)
    end = (now - phase).floor("h") + phase
    if site.fine is not None:
        inside = site.fine.reindex(columns=CLIMATE).notna().any(axis=1)
        times = seconds_of(site.fine.index[inside])[-13:]
        last_hour = site.hourly.reindex(columns=CLIMATE).last_valid_index()
        if len(times) > 1 and times[-1] >= last_hour.timestamp():
            next_due = pd.Timestamp(times[-1] + np.median(np.diff(times)), unit="s", tz="UTC")
            end = min(end, (next_due - phase).floor("h") + phase)
    pending = (site.hourly.index >= end)[:, None] & site.hourly.columns.isin(CLIMATE)
    return replace(site, hourly=site.hourly.mask(pending)) if pending.any() else site
