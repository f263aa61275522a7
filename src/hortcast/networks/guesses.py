"""The pretrained network's first guesses and hourly inputs, made from a window and its regressions.

Anomalies, residuals and guesses are departures from the daily profile, in units of the variable's usual
change from day to day. Tensors are (window, hour, ...).
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hortcast.networks.context import INPUTS, WEATHER_FEATURES, Context

LAG_DAYS = 7
GUESSES = 3 * LAG_DAYS + 15
_SPANS = (3, 12, 24, 72, 168)  # hours over which first guesses are judged
FORM = 4 * len(_SPANS)
PAST_INPUTS = len(INPUTS) + 20
FUTURE_INPUTS = 2 * WEATHER_FEATURES + 2 * len(INPUTS) + 8
_HEATING, _VENT, _CO2 = (INPUTS.index(f"setpoint_{name}") for name in ("heating", "vent", "co2"))


class Fits(NamedTuple):
    """The climate's past anomalies, and what the two regressions make of them."""

    anomaly: Tensor
    residual: Tensor  # past hours, of the first regression
    other_residual: Tensor
    ahead: Tensor  # future hours: (window, hour, variable, regression)
    weather: Tensor  # all hours: the weather's departure from its own profile


def first_guesses(context: Context, fits: Fits) -> Tensor:
    """Corrections to the profile that the head may mix: (window, hour ahead, variable, guess).

    The first ``LAG_DAYS`` are the same hour's anomalies over the last week, in ascending order.
    """
    days = fits.ahead.shape[1] // 24
    anomalies, residuals = (
        series[:, -24 * LAG_DAYS :].unflatten(1, (LAG_DAYS, 24)).permute(0, 2, 3, 1)
        for series in (fits.anomaly, fits.residual)
    )
    usual = context.profile[..., :3] / context.day_to_day
    recent = (fits.anomaly[:, -24:] + usual).sort(1).values
    # Levels that a controller may hold whatever the hour: the latest, and yesterday's floor and plateau.
    levels = torch.stack([fits.anomaly[:, -1] + usual[:, -1], recent[:, 2], recent[:, -4]], -1)
    setpoints = (
        context.anomaly[:, -24:, [_HEATING, _VENT, _CO2]] * context.scale[..., [_HEATING, _VENT, _CO2]]
    )
    moved = setpoints * setpoints.new_tensor([1, 0, 1]) / (context.day_to_day * context.scale[..., :3])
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
        other[:, -24:].mean(1),
    ]
    since_yesterday = fits.anomaly[:, -6:] - fits.anomaly[:, -30:-24]
    latest += [since_yesterday[:, -1], since_yesterday.mean(1)]
    held = torch.stack(latest, -1)[:, None].expand(-1, 24 * days, -1, -1)
    return torch.cat([torch.cat(daily, -1).repeat(1, days, 1, 1), fits.ahead, held], -1)


def past_inputs(context: Context, fits: Fits) -> Tensor:
    """What the transformer reads of each hour of the last ``LAG_DAYS``."""
    seen, inputs, anomaly, residual = (
        series[:, -24 * LAG_DAYS :] for series in (context.seen, context.anomaly, fits.anomaly, fits.residual)
    )
    usual = context.profile.repeat(1, LAG_DAYS, 1)
    scaled = usual + inputs
    setpoints, steered = [_HEATING, _VENT, _CO2], [0, 0, 2]
    asked, reached = (
        scaled[..., which] * context.scale[..., which] + context.centre[..., which]
        for which in (setpoints, steered)
    )
    off_target = (reached - asked) / context.scale[..., steered] * seen[..., setpoints] * seen[..., steered]
    surprise = residual - functional.pad(residual[:, :-24], (0, 0, 24, 0))
    departures = soften(torch.cat([anomaly, residual, surprise, off_target, inputs[..., 3:]], -1))
    return torch.cat([departures, scaled[..., :3], usual[..., :3], 1 - seen[..., :5]], -1)


def future_inputs(context: Context, fits: Fits) -> Tensor:
    """What the network reads of each hour ahead."""
    hours = fits.ahead.shape[1]
    unsteady = _hourly_mean(context, soften(fits.residual).abs())
    daily = torch.cat(
        [context.profile, soften(context.anomaly[:, -24:, 3:]), absolute_profile(context), unsteady], -1
    )
    weather = [context.weather[:, -hours:] / 2, fits.weather[:, -hours:], context.weather_seen]
    return torch.cat([*weather, daily.repeat(1, hours // 24, 1)], -1)


def recent_form(context: Context, fits: Fits) -> Tensor:
    """How wrong the profile, the regression, yesterday and the hour before were of late: (window, variable, FORM)."""
    hours = max(_SPANS)
    anomaly, residual, seen = (
        series[:, -hours:, :3] for series in (fits.anomaly, fits.residual, context.seen)
    )
    errors, known = [anomaly, residual], [seen, seen]
    for series, lag in ((anomaly, 24), (residual, 1)):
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
    level, log_spread = context.summary[:, None, :3], context.summary[:, None, len(INPUTS) : len(INPUTS) + 3]
    return level + context.profile[..., :3] * log_spread.exp()


def _hourly_mean(context: Context, series: Tensor) -> Tensor:
    """The mean of each hour of the day over the whole window."""
    return series.unflatten(1, (-1, 24)).sum(1) / (context.seen[..., :3].unflatten(1, (-1, 24)).sum(1) + 0.5)


def soften(values: Tensor) -> Tensor:
    """Nearly the identity for small values and never beyond ±5, so that one wild reading swamps nothing."""
    return values / (1 + 0.2 * values.abs())
