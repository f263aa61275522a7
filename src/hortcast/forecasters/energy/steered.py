"""Forecasts of heat and electricity under a plan, by the day or the hour."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecast import Forecast
from hortcast.forecasters.daily import DailyForecaster
from hortcast.forecasters.energy import weather
from hortcast.forecasters.energy.base import records_of, size_factor
from hortcast.forecasters.energy.supply import Supply
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.networks.pretrained.context import CONTEXT_HOURS
from hortcast.outlook import Outlook
from hortcast.periods import DAY, DAY_HOURS, HOUR, WEEK_DAYS, date_of, dates_of, midnight, midnights
from hortcast.site import Site
from hortcast.targets import data_ends
from hortcast.targets.climate import forecast_start
from hortcast.targets.days import first_day

_NEEDS = {"heat": "temp_air", "electricity": "lamps"}
_MOST_HOURS = 4 * WEEK_DAYS * DAY_HOURS
_LONGEST_WAIT = 7 * DAY  # from the end of the hourly climate to that of the daily records


def why_unsteered(site: Site, target: str) -> Message | None:
    """What the site lacks for a plan to bear on ``target``, if anything."""
    end, needed = data_ends(site).get("climate"), _NEEDS[target]
    record = site.hourly.filter([needed])
    if end is None or record.loc[end - CONTEXT_HOURS * HOUR : end - HOUR].dropna().empty:
        return Message("energy.no_hourly_record", quantity=needed)
    if first_day(site) - date_of(end, site.timezone) > _LONGEST_WAIT:
        return Message("energy.climate_ends_early", date=end)
    return None


def hours_until_end(site: Site, date: pd.Timestamp) -> int:
    """The hours that a rollout must run to finish a local date."""
    return max(int(np.ceil((midnight(date + DAY, site.timezone) - forecast_start(site)) / HOUR)), 1)


def supply_of(
    model: DailyForecaster,
    site: Site,
    rollout: Rollout,
    dates: pd.DatetimeIndex,
    outlook: Outlook,
    samples: int,
    seed: int,
) -> tuple[Supply, list[Message]]:
    """How the site's use follows the rollout on ``dates``, and what to tell the reader."""
    (use, notes), random = records_of(site, model.target), np.random.default_rng(seed)
    is_exact = outlook.is_measured and not outlook.is_daily
    supply = Supply.learn(site, use[use.index < dates[0]], rollout, dates, is_exact, samples, random)
    size = size_factor(site, model.target, samples, random)
    supply = replace(supply, size=size * supply.size, rest=size * supply.rest)
    # A rollout knows only the usual day's weather. The daily model knows how that varies, and where the season goes.
    leads = (dates - first_day(site)).days.to_numpy()
    is_blind = outlook.days(site, dates).reindex(columns=["temp_out"]).isna().to_numpy()[:, 0] & (leads >= 0)
    if model.target == "heat" and is_blind.any():
        daily = model.response(site, replace(outlook, plan=None), leads[-1] + 1, samples, seed).forecast
        supply = supply.with_usual_use(daily.samples[:, leads.clip(0), 0], is_blind)
    return supply, notes


def forecast(
    model: DailyForecaster,
    site: Site,
    outlook: Outlook,
    step: pd.Timedelta,
    horizon: int | None,
    samples: int,
    seed: int,
) -> Forecast:
    """Days from where the daily records end, or hours from where the climate does."""
    target = model.target
    if lack := why_unsteered(site, target):
        raise NotEnoughData(Message("energy.not_by_the_hour", target=target, lack=lack))
    horizon = DAY_HOURS if horizon is None else horizon
    if not 1 <= horizon <= _MOST_HOURS:
        raise InputError(
            Message("energy.hours_out_of_range", target=target, longest=_MOST_HOURS, horizon=horizon)
        )
    if step == DAY:
        dates = pd.date_range(first_day(site), periods=horizon)
        times = midnights(dates, site.timezone)
    else:
        times = pd.date_range(forecast_start(site), periods=horizon, freq="h")
        dates = dates_of(times, site.timezone).unique()
    rollout = Rollout.of(site, outlook, hours_until_end(site, dates[-1]), [outlook.plan])
    supply, notes = supply_of(model, site, rollout, dates, outlook, samples, seed)
    if step == DAY:
        paths = supply.days(1)
    else:
        paths = supply.hours(1, np.random.default_rng([seed, 1]))[:, supply.times.get_indexer(times)]
    used, experience = rollout.used_weather, rollout.experience
    notes += weather.lacking(outlook.days(site, dates).reindex(columns=["temp_out", "radiation"]))
    notes += outlook.unused(used, WEATHER, with_plan=True)
    notes += experience.notes(rollout.given[0]) if outlook.plan else [Message("plan.as_usual")]
    made = Forecast(times, [target], paths[..., None], site.timezone, tuple(notes), target, step)
    return replace(made, weather=used, plan=experience.used(rollout.given[0])).checked()
