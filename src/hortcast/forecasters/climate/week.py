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
from hortcast.forecasters.climate.windows import Windows, measured_weather
from hortcast.forecasters.columns.days import Days
from hortcast.forecasters.energy.weather import forecast_doubt
from hortcast.glossary import CLIMATE, DAY_FIGURES, label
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
_RECORD_DAYS = 60


def week_ahead(
    model: ClimateForecaster, site: Site, outlook: Outlook, days: int, samples: int, seed: int
) -> Forecast:
    """From the date on which the climate ends, whose measured hours count."""
    dates, start = pd.date_range(first_date(site), periods=days), forecast_start(site)
    hours = (midnight(dates[-1] + DAY, site.timezone) - start) // HOUR
    times = pd.date_range(start, periods=max(hours + -hours % DAY_HOURS, _DIRECT), freq=HOUR)
    direct = model.window(site, outlook, _DIRECT)
    ahead = np.where(measured_weather(model.inputs, direct.history[0]), outlook.hours(site, times), np.nan)
    plan = None if outlook.plan is None else outlook.plan.hours(times)[None]
    whole = replace(direct, ahead=ahead[None].astype(np.float32), plan=plan)
    distribution = _carried_on(model, direct, whole).first(hours)
    covered = replace(whole, ahead=whole.ahead[:, :hours], plan=None if plan is None else plan[:, :hours])
    hourly = model.described(site, outlook, covered, distribution.sample(0, samples, seed))
    require_finite(distribution.quantiles[:, :, np.isin(CLIMATE, hourly.variables)], distribution.factor)
    figures = _by_date(site, hourly, dates)
    for name, (quantity, factor) in LIGHT_SUMS.items():
        with suppress(KeyError, NotEnoughData):
            figures[name] = factor * Days(site, outlook, site.daily[quantity], dates).paths(
                "default", samples, seed
            ).clip(0)
    return _forecast(site, dates, figures, replace(hourly, notes=(*hourly.notes, *_lacks(figures))))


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
    parts, share = [model.distribution(direct)], forecast_doubt(count) ** 2
    blind = None if direct.measured_weather else model.distribution(replace(direct, quarters=None).blind())
    for day in range(2, count):
        hours = np.s_[:, (day - 1) * DAY_HOURS : (day + 1) * DAY_HOURS]
        window = replace(
            whole,
            ahead=whole.ahead[hours],
            plan=None if whole.plan is None else whole.plan[hours],
            quarters=None,
        )
        own = model.distribution(window)
        if blind:  # a weather forecast knows less with each day
            lost = (share[day] - share[1]) / (1 - share[1])
            own = own.widened(np.sqrt(1 + lost * np.maximum((_width(blind) / _width(own)) ** 2 - 1, 0)))
        second = np.s_[DAY_HOURS:]
        parts.append(
            Distribution(own.quantiles[:, second], own.factor[:, second], own.in_time[..., second, second])
        )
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


def _by_date(site: Site, hourly: Forecast, dates: pd.DatetimeIndex) -> dict[str, np.ndarray]:
    """Each figure's paths (sample, day). The eve is read too, for the spells that began on it."""
    before = pd.date_range(
        midnight(dates[0] - DAY, site.timezone).tz_convert("UTC"),
        hourly.times[0],
        freq=HOUR,
        inclusive="left",
    )
    measured = site.hourly.reindex(index=before, columns=hourly.variables)
    paths = {
        name: np.hstack(
            [np.tile(measured[name].to_numpy(float), (len(hourly.samples), 1)), hourly.paths(name)]
        )
        for name in hourly.variables
    }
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
        figures[AT_RISK] = np.broadcast_to(at_risk, paths["temp_air"].shape) @ np.transpose(days).astype(
            float
        )
    return figures


def _lacks(figures: dict[str, np.ndarray]) -> list[str]:
    lacks = {"light_sum": "a record of the sunlight", AT_RISK: "both temperature and humidity"}
    return [
        f"{label(name)} is not forecast, for want of {lack}."
        for name, lack in lacks.items()
        if name not in figures
    ]


def _forecast(
    site: Site, dates: pd.DatetimeIndex, figures: dict[str, np.ndarray], like: Forecast
) -> Forecast:
    if not figures:
        raise NotEnoughData("A week ahead needs a week of inside temperature. Export a longer period.")
    names = [name for name in DAY_FIGURES if name in figures]
    samples = np.stack([figures[name] for name in names], axis=-1)
    return replace(like, times=midnights(dates, site.timezone), variables=names, samples=samples, step=DAY)
