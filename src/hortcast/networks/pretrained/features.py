"""The pretrained network's features and hourly inputs, made from a window and its regressions.

Anomalies, residuals and features are departures from the daily profile, in units of the variable's usual
change from day to day. Tensors are (window, hour, ...).
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hortcast.glossary import CLIMATE, WEATHER
from hortcast.networks.pretrained.context import (
    INPUTS,
    INSIDE,
    LEVELS,
    OTHERS,
    SPREADS,
    VARIABLES,
    WEATHER_FEATURES,
    Context,
    by_day,
)
from hortcast.periods import DAY_HOURS

LAG_DAYS = 7
# How much of the hour before each starts by taking off: one fits levels, and one changes.
REGRESSIONS = (0.1, 0.8)
_HELD_LEVELS, _DAILY_MEANS, _LATEST_ERRORS = 3, 3, 7  # as ``candidate_features`` lists them
# The last week's anomalies, sorted and in order, and its residuals; and the rest.
FEATURES = 3 * LAG_DAYS + _HELD_LEVELS + _DAILY_MEANS + len(REGRESSIONS) + _LATEST_ERRORS
_SPANS = (3, 12, 24, 72, 168)  # hours over which features are judged
_JUDGED = 4  # the profile, the regression, yesterday and the hour before
FORM = _JUDGED * len(_SPANS)
_WATCHED = VARIABLES + 2  # inputs whose gaps are marked: the climate, and temperature and humidity outside
# Six views of the climate, the other inputs, and the marks.
PAST_INPUTS = 6 * VARIABLES + len(INPUTS) - VARIABLES + _WATCHED
# Two views of the weather and whether it is given; the profile, the other inputs' last day, and two of the climate.
FUTURE_INPUTS = 2 * WEATHER_FEATURES + len(WEATHER) + 2 * len(INPUTS) + VARIABLES
_SETPOINTS = [INPUTS.index(f"setpoint_{name}") for name in ("heating", "vent", "co2")]
_STEERED = [CLIMATE.index(name) for name in ("temp_air", "temp_air", "co2")]  # by each of those
# Those setpoints line up with the variables, but the vents' says nothing of what the humidity will be.
_FOLLOWS_SETPOINT = [name != "relative_humidity" for name in CLIMATE]
_FLOOR, _PLATEAU = 2, -4  # ranks among a day's hours, clear of its single odd ones


class Fits(NamedTuple):
    """The climate's past anomalies, and what the two regressions make of them."""

    anomaly: Tensor
    residual: Tensor  # past hours, of the first regression
    other_residual: Tensor
    ahead: Tensor  # future hours: (window, hour, variable, regression)
    weather: Tensor  # all hours: the weather's departure from its own profile


def candidate_features(context: Context, fits: Fits) -> Tensor:
    """Corrections to the profile that the head may mix: (window, hour ahead, variable, feature).

    The first ``LAG_DAYS`` are the same hour's anomalies over the last week, in ascending order.
    """
    days = fits.ahead.shape[1] // DAY_HOURS
    anomalies, residuals = (
        series[:, -DAY_HOURS * LAG_DAYS :].unflatten(1, (LAG_DAYS, DAY_HOURS)).permute(0, 2, 3, 1)
        for series in (fits.anomaly, fits.residual)
    )
    usual = context.profile[..., INSIDE] / context.day_to_day
    recent = (fits.anomaly[:, -DAY_HOURS:] + usual).sort(1).values
    # Levels that a controller may hold whatever the hour: the latest, and yesterday's floor and plateau.
    levels = torch.stack([fits.anomaly[:, -1] + usual[:, -1], recent[:, _FLOOR], recent[:, _PLATEAU]], -1)
    setpoints = context.anomaly[:, -DAY_HOURS:, _SETPOINTS] * context.scale[..., _SETPOINTS]
    unit = context.day_to_day * context.scale[..., INSIDE]
    moved = setpoints * setpoints.new_tensor(_FOLLOWS_SETPOINT) / unit
    daily = [
        anomalies.sort(-1).values,
        anomalies,
        residuals,
        0.3 * (levels[:, None] - usual[..., None]),
        moved[..., None],
        _hourly_mean(context, fits.anomaly)[..., None],
        _hourly_mean(context, fits.residual)[..., None],
    ]
    residual, other = fits.residual, fits.other_residual
    latest = [
        residual[:, -1],
        residual[:, -2],
        other[:, -1],
        residual[:, -6:].mean(1),
        other[:, -DAY_HOURS:].mean(1),
    ]
    since_yesterday = fits.anomaly[:, -6:] - fits.anomaly[:, -DAY_HOURS - 6 : -DAY_HOURS]
    latest += [since_yesterday[:, -1], since_yesterday.mean(1)]
    held = torch.stack(latest, -1)[:, None].expand(-1, DAY_HOURS * days, -1, -1)
    return torch.cat([torch.cat(daily, -1).repeat(1, days, 1, 1), fits.ahead, held], -1)


def past_inputs(context: Context, fits: Fits) -> Tensor:
    """What the transformer reads of each hour of the last ``LAG_DAYS``."""
    seen, inputs, anomaly, residual = (
        series[:, -DAY_HOURS * LAG_DAYS :]
        for series in (context.seen, context.anomaly, fits.anomaly, fits.residual)
    )
    usual = context.profile.repeat(1, LAG_DAYS, 1)
    scaled = usual + inputs
    asked, reached = (
        scaled[..., which] * context.scale[..., which] + context.centre[..., which]
        for which in (_SETPOINTS, _STEERED)
    )
    off_target = (
        (reached - asked) / context.scale[..., _STEERED] * seen[..., _SETPOINTS] * seen[..., _STEERED]
    )
    surprise = residual - functional.pad(residual[:, :-DAY_HOURS], (0, 0, DAY_HOURS, 0))
    departures = soften(torch.cat([anomaly, residual, surprise, off_target, inputs[..., OTHERS]], -1))
    return torch.cat([departures, scaled[..., INSIDE], usual[..., INSIDE], 1 - seen[..., :_WATCHED]], -1)


def future_inputs(context: Context, fits: Fits) -> Tensor:
    """What the network reads of each hour ahead."""
    hours = fits.ahead.shape[1]
    unsteady = _hourly_mean(context, soften(fits.residual).abs())
    last_day = soften(context.anomaly[:, -DAY_HOURS:, OTHERS])
    daily = torch.cat([context.profile, last_day, absolute_profile(context), unsteady], -1)
    weather = [context.weather[:, -hours:] / 2, fits.weather[:, -hours:], context.weather_seen]
    return torch.cat([*weather, daily.repeat(1, hours // DAY_HOURS, 1)], -1)


def recent_form(context: Context, fits: Fits) -> Tensor:
    """How wrong the profile, the regression, yesterday and the hour before were of late: (window, variable, FORM)."""
    hours = max(_SPANS)
    anomaly, residual, seen = (
        series[:, -hours:, INSIDE] for series in (fits.anomaly, fits.residual, context.seen)
    )
    errors, known = [anomaly, residual], [seen, seen]
    for series, lag in ((anomaly, DAY_HOURS), (residual, 1)):
        errors.append(series - series.roll(lag, 1))
        known.append(seen * functional.pad(seen[:, :-lag], (0, 0, lag, 0)))
    spans = (torch.arange(hours, 0, -1, device=seen.device)[:, None] <= seen.new_tensor(_SPANS)).float()
    weight = torch.stack(known, -1)
    total, count = (
        part.permute(0, 2, 3, 1) @ spans for part in (torch.stack(errors, -1).abs() * weight, weight)
    )
    return ((total + 0.3) / (count + 0.5) + 0.05).log().flatten(2) + 0.5


def absolute_profile(context: Context) -> Tensor:
    """The climate's usual day on a scale that all houses share."""
    level, log_spread = context.summary[:, None, LEVELS], context.summary[:, None, SPREADS]
    return level + context.profile[..., INSIDE] * log_spread.exp()


def _hourly_mean(context: Context, series: Tensor) -> Tensor:
    """The mean of each hour of the day over the whole window."""
    return by_day(series).sum(1) / (by_day(context.seen[..., INSIDE]).sum(1) + 0.5)


def soften(values: Tensor) -> Tensor:
    """Nearly the identity for small values and never beyond ±5, so that one wild reading swamps nothing."""
    return values / (1 + 0.2 * values.abs())
