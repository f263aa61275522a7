"""The climate by the day, for a week: figures of hourly paths that run that far, and sums of light."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from hortcast.crop.risk import in_spells
from hortcast.errors import NotEnoughData
from hortcast.forecast import Forecast, require_finite
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.distribution import Distribution
from hortcast.forecasters.climate.windows import Windows, carried_forward, one_window
from hortcast.forecasters.columns.days import Days
from hortcast.forecasters.energy.weather import forecast_error_share
from hortcast.glossary import CLIMATE, DAY_FIGURES
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, DAY_HOURS, HOUR, dates_of, midnight, midnights
from hortcast.site import Site
from hortcast.targets.climate import forecast_start
from hortcast.targets.week import AT_RISK, LIGHT_SUMS, TEMPERATURES, days_of, first_date

_DIRECT = 2 * DAY_HOURS  # hours that the hourly forecast reaches
# The variance that each day beyond those adds, as a share of the second day's, and the hours over which it
# lingers: growers change their settings, and weather systems pass. Set on the development tables.
_DAILY_GROWTH, _LINGERING = 0.05, 96
_LEAST_LINGERING = 0.15  # the share of any hour's variance that does
_RECORD_DAYS, _LIKE_DAYS = 60, 8


def week_ahead(
    model: ClimateForecaster, site: Site, outlook: Outlook, days: int, samples: int, seed: int
) -> Forecast:
    """From the date on which the climate ends, whose measured hours count."""
    dates, start = pd.date_range(first_date(site), periods=days), forecast_start(site)
    hours = (midnight(dates[-1] + DAY, site.timezone) - start) // HOUR
    times = pd.date_range(start, periods=max(hours + -hours % DAY_HOURS, _DIRECT), freq=HOUR)
    direct = model.window(site, outlook, _DIRECT)
    whole = one_window(start, model.inputs, direct.history, outlook.hours(site, times), outlook)
    whole = whole.under(outlook.plan)
    distribution = _carried_on(model, direct, whole).during(slice(hours))
    hourly = model.described(site, outlook, whole.during(slice(hours)), distribution.sample(0, samples, seed))
    require_finite(distribution.quantiles[:, :, np.isin(CLIMATE, hourly.variables)], distribution.factor)
    figures, notes = _by_date(site, hourly, dates, np.random.default_rng(seed))
    for name, (quantity, factor) in LIGHT_SUMS.items():
        if quantity not in site.daily:
            continue
        with suppress(NotEnoughData):
            light = Days(site, outlook, site.daily[quantity], dates)
            paths = light.paths("default", samples, seed).clip(0)
            is_given = quantity in light.given and not np.isnan(light.given[quantity].iloc[-days])
            paths[:, 0] = _after_todays_light(site, quantity, start, paths[:, 0], is_given)
            figures[name] = factor * paths
    return _forecast(site, dates, figures, replace(hourly, notes=(*hourly.notes, *notes, *_lacks(figures))))


def week_by_rule(rule: str, site: Site, outlook: Outlook, days: int, samples: int, seed: int) -> Forecast:
    """Yesterday's figures, or the last week's mean of each, with that rule's own errors."""
    dates, figures = pd.date_range(first_date(site), periods=days), {}
    for name, record in days_of(site, _RECORD_DAYS).items():
        with suppress(NotEnoughData):
            paths = Days(site, Outlook(), record, dates).paths(rule, samples, seed)
            figures[str(name)] = (
                paths if name in TEMPERATURES else paths.clip(0, DAY_HOURS if name == AT_RISK else None)
            )
    notes = (*outlook.unused((), ()), *_lacks(figures))
    return _forecast(site, dates, figures, Forecast(dates, [], np.empty(0), site.timezone, notes, weather=()))


def _carried_on(model: ClimateForecaster, direct: Windows, whole: Windows) -> Distribution:
    """Each later day is the second of a forecast from now, under the weather and plan of that day and its eve."""
    count = whole.ahead.shape[1] // DAY_HOURS
    parts, share = [model.distribution(direct)], forecast_error_share(count) ** 2
    blind = None if direct.measured_weather else model.distribution(replace(direct, quarters=None).blind())
    for day in range(2, count):
        own = model.distribution(whole.during(slice((day - 1) * DAY_HOURS, (day + 1) * DAY_HOURS)))
        if blind:  # a weather forecast knows less with each day
            lost = (share[day] - share[1]) / (1 - share[1])
            own = own.widened(np.sqrt(1 + lost * np.maximum((_width(blind) / _width(own)) ** 2 - 1, 0)))
        parts.append(own.during(slice(DAY_HOURS, None)))
    growth = 1 + _DAILY_GROWTH * np.maximum(np.arange(count) - 1, 0).repeat(DAY_HOURS)
    lingering, steps = 1 - (1 - _LEAST_LINGERING) / growth, np.arange(len(growth))
    slow = np.sqrt(np.outer(lingering, lingering)) * np.exp(-np.abs(steps[:, None] - steps) / _LINGERING)
    quick = np.stack(
        [block_diag(*blocks) for blocks in zip(*(part.in_time[0] for part in parts), strict=True)]
    )
    joined = Distribution(
        np.concatenate([part.quantiles for part in parts], axis=1),
        np.concatenate([part.factor for part in parts], axis=1),
        (slow + np.sqrt(np.outer(1 - lingering, 1 - lingering)) * quick)[None],
    )
    return joined.widened(np.sqrt(growth)[:, None])


def _width(distribution: Distribution) -> np.ndarray:
    return distribution.quantiles.std(axis=-1) + 1e-9


def _after_todays_light(
    site: Site, quantity: str, start: pd.Timestamp, means: np.ndarray, is_given: bool
) -> np.ndarray:
    """Today's mean light, of which only the share that usually comes after the measured hours is still uncertain."""
    past = site.hourly.reindex(
        index=pd.date_range(end=start - HOUR, periods=_LIKE_DAYS * DAY_HOURS, freq=HOUR), columns=[quantity]
    )
    by_day = past.to_numpy(float).reshape(-1, DAY_HOURS)
    passed = (start - midnight(first_date(site), site.timezone)) // HOUR
    is_measured = ~np.isnan(by_day[-1]) & (np.arange(DAY_HOURS, 0, -1) <= passed)
    so_far, usual = by_day[-1, is_measured].sum() / DAY_HOURS, np.nansum(by_day, axis=0) + 1e-9
    to_come = usual[~is_measured].sum() / usual.sum()
    expected = max(means.mean() - so_far, 0) if is_given else to_come * means.mean()
    return so_far + (expected + to_come * (means - means.mean())).clip(0)


def _by_date(
    site: Site, hourly: Forecast, dates: pd.DatetimeIndex, random: np.random.Generator
) -> tuple[dict[str, np.ndarray], list[Message]]:
    """Each figure's paths (sample, day), and notes on today's gaps. The eve is read for the spells that began on it."""
    eve = midnight(dates[0] - DAY, site.timezone).tz_convert("UTC")
    before = pd.date_range(eve, hourly.times[0], freq=HOUR, inclusive="left")
    record = site.hourly.loc[eve - _LIKE_DAYS * DAY :].reindex(columns=hourly.variables)
    earlier = np.stack([record.reindex(before - back * DAY) for back in range(_LIKE_DAYS)])
    # An hour that was not measured must not pass for a safe one: each path takes it from some recent day.
    filled = np.where(np.isnan(earlier), carried_forward(earlier[None, ::-1])[0, -1], earlier)
    stand_ins = filled[random.integers(1, _LIKE_DAYS, len(hourly.samples))]
    whole = np.concatenate([np.where(np.isnan(earlier[0]), stand_ins, earlier[0]), hourly.samples], axis=1)
    paths = dict(zip(hourly.variables, np.moveaxis(whole, -1, 0), strict=True))
    gaps = np.isnan(earlier[0, dates_of(before, site.timezone) == dates[0]]).sum(axis=0)
    notes = [
        Message("forecast.gaps_today", variable=name, hours=int(count))
        for name, count in zip(hourly.variables, gaps, strict=True)
        if count > 1
    ]
    times = pd.DatetimeIndex(before.append(hourly.times))
    days = [dates_of(times, site.timezone) == date for date in dates]
    figures = {}
    if "temp_air" in paths:
        for name, how in TEMPERATURES.items():
            figures[name] = np.column_stack(
                [getattr(np, f"nan{how}")(paths["temp_air"][:, day], axis=1) for day in days]
            )
    if set(CLIMATE[:2]) <= set(paths):
        at_risk = in_spells(site, paths, times.tz_convert(site.timezone).hour.to_numpy())
        figures[AT_RISK] = np.broadcast_to(at_risk, paths["temp_air"].shape) @ np.array(days, float).T
    return figures, notes


def _lacks(figures: dict[str, np.ndarray]) -> list[Message]:
    codes = {"light_sum": "forecast.no_light_sum", AT_RISK: "forecast.no_hours_at_risk"}
    return [Message(code) for name, code in codes.items() if name not in figures]


def _forecast(
    site: Site, dates: pd.DatetimeIndex, figures: dict[str, np.ndarray], like: Forecast
) -> Forecast:
    if not figures:
        raise NotEnoughData(Message("forecast.nothing_for_week"))
    names = [name for name in DAY_FIGURES if name in figures]
    samples = np.stack([figures[name] for name in names], axis=-1)
    return replace(like, times=midnights(dates, site.timezone), variables=names, samples=samples, step=DAY)
