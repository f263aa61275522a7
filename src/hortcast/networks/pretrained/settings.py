"""A house's settings as the response network reads them: those it logs, those it implies, and its usual ones."""

import torch
from torch import Tensor

from hortcast.glossary import IMPLIED_BY, PLAN, SWITCHED, WEATHER
from hortcast.networks.pretrained.context import INPUTS, recency
from hortcast.periods import DAY_HOURS

RECORDS = (*INPUTS, "pipe_grow", *(name for name in PLAN if name not in INPUTS))
# For each implied setpoint, the share of days on which its climate stays below it. Sun lifts the air over the
# heating setpoint more often than cold keeps it under.
_DAYS_BELOW = (0.2, 0.8, 0.5)
_LEAST_GAP = 1.0  # K between the setpoints, where one of them is implied
_SAME = 0.002  # a difference from the usual setting that is only rounding
_NEUTRAL = {
    "setpoint_heating": 18.0,
    "setpoint_vent": 22.0,
    "setpoint_co2": 400.0,
    "setpoint_humidity": 85.0,
    "setpoint_deficit": 2.6,
}  # stand-ins for what is not known at all; the rest are zero
_HABIT = 0.7  # a day's weight beside the next one's: growers keep their latest settings
_HABIT_DAYS = 14
_ALIKE = {"radiation": 0.5, "temp_out": 3.0}  # differences, in log W/m² and K, that make two hours unlike
_DUSK = 15  # W/m², below which darker is no different
# A step in a day's mean that is no fine-tuning. Screens have none, since the weather moves them as far.
_DELIBERATE = {
    "setpoint_heating": 2.0,
    "setpoint_vent": 3.0,
    "setpoint_co2": 150.0,
    "setpoint_humidity": 4.0,
    "setpoint_deficit": 1.0,
    "setpoint_pipe_rail": 15.0,
    "setpoint_pipe_grow": 15.0,
    "setpoint_vent_min": 10.0,
}
ON = 5  # %, above which lamps burn, or a screen is shut
_UNLIT_DAYS = 3  # after which even lamps that burn only under clouds count as switched off
_DROP, _DROP_HOURS = 3.0, 3  # K under any recent heating setpoint, and for how long, that make a new level


def columns(values: Tensor, names: tuple[str, ...], *wanted: str) -> Tensor:
    """The ``wanted`` ones of the last axis, which holds ``names``."""
    return values[..., [names.index(name) for name in wanted]]


def logged(history: Tensor) -> Tensor:
    """Whether each of ``PLAN`` is in ``history`` (window, hour, RECORDS) at all: (window, 1, setting)."""
    return (~columns(history, RECORDS, *PLAN).isnan()).any(1, keepdim=True)


def past_settings(history: Tensor) -> Tensor:
    """(window, hour, PLAN) without gaps: as logged, or else as on the house's usual day."""
    settings, known = columns(history, RECORDS, *PLAN), logged(history)
    weight = ~settings.isnan() * recency(history)
    total, count = (
        part.unflatten(1, (-1, DAY_HOURS)).sum(1) for part in (settings.nan_to_num() * weight, weight)
    )
    overall = total.sum(1, keepdim=True) / (count.sum(1, keepdim=True) + 1e-12)
    profile = torch.where(count > 0, total / (count + 1e-12), overall)
    neutral = settings.new_tensor([_NEUTRAL.get(name, 0.0) for name in PLAN])
    day = torch.where(known, profile, torch.where((implied := _implied(history)).isnan(), neutral, implied))
    heating, venting, rest = torch.where(
        settings.isnan(), day.repeat(1, history.shape[1] // DAY_HOURS, 1), settings
    ).split([1, 1, len(PLAN) - 2], -1)
    venting = torch.where(known[..., 1:2], venting, venting.maximum(heating + _LEAST_GAP))
    heating = torch.where(known[..., :1], heating, heating.minimum(venting - _LEAST_GAP))
    return torch.cat([heating, venting, rest], -1)


def usual_settings(history: Tensor, past: Tensor, weather: Tensor) -> Tensor:
    """What this grower would set (window, hour ahead, PLAN), from ``past_settings`` and the ``weather`` ahead.

    It is the median of each hour's settings on the last days, with the latest counting most, and for lamps
    and screens those whose weather was alike. So every value is one that was really set. Days that are
    ``superseded`` do not count, and a heating setpoint that has just dropped stays down.
    """
    earlier, days_ahead = _last_days(past)[:, None], weather.shape[1] // DAY_HOURS
    then = _felt(_last_days(columns(history, RECORDS, *_ALIKE)).mT)[:, None]
    ahead = _felt(columns(weather, WEATHER, *_ALIKE)).unflatten(1, (days_ahead, DAY_HOURS))[..., None, :]
    apart = (then - ahead).square().nan_to_num(1.0).sum(-1)[..., None, :]
    by_weather = past.new_tensor([name in SWITCHED for name in PLAN])[:, None]
    weight = _habit(earlier) * (1 + apart * by_weather) ** -3 * ~superseded(history, past)[:, None, None]
    heating, rest = _quantile(earlier, weight, 0.5).flatten(1, 2).split([1, len(PLAN) - 1], -1)
    latest = past[:, -_DROP_HOURS:, :1].amax(1, keepdim=True)
    lowest = past[:, -_HABIT_DAYS * DAY_HOURS : -DAY_HOURS, :1].amin(1, keepdim=True)
    return torch.cat([torch.where(latest < lowest - _DROP, heating.minimum(latest), heating), rest], -1)


def superseded(history: Tensor, past: Tensor) -> Tensor:
    """Whether each of the last days (window, PLAN, day) was set so unlike the latest that the grower meant it."""
    days = _last_days(past)
    means, step = days.mean(1), past.new_tensor([_DELIBERATE.get(name, torch.inf) for name in PLAN])
    is_moved = (means - means[..., -1:]).abs() > step[:, None]
    # Sun keeps lamps off by day, but only the grower keeps them off in the dark.
    is_dark = ~(_last_days(columns(history, RECORDS, "radiation")) > _DUSK)
    is_lit, is_lit_in_dark = (days > ON).any(1), ((days > ON) & is_dark).any(1)
    has_stopped = ~is_lit[..., -1:] & is_lit_in_dark | ~is_lit[..., -_UNLIT_DAYS:].any(-1, True) & is_lit
    is_switched = has_stopped | is_lit_in_dark[..., -1:] & ~is_lit
    return is_moved | is_switched & is_moved.new_tensor([name == "lamps" for name in PLAN])[:, None]


def followed(plans: Tensor, usual: Tensor, known: Tensor) -> Tensor:
    """The settings (window, plan, hour, PLAN) that ``plans`` come to in a house that logs those ``known``.

    NaN stays as usual, as does a setting that the house neither logs nor implies.
    """
    is_given = ((plans - usual).abs() > _SAME) & (
        known | known.new_tensor([name in IMPLIED_BY for name in PLAN])
    )
    heating, venting, rest = torch.where(is_given, plans, usual).split([1, 1, len(PLAN) - 2], -1)
    # A ventilation setpoint that nobody states makes way for the heating setpoint.
    is_stated = (known | is_given)[..., 1:2]
    venting = torch.where(is_stated, venting, venting.maximum(heating + _LEAST_GAP * is_given[..., :1]))
    return torch.cat([heating, venting, rest], -1)


def _implied(history: Tensor) -> Tensor:
    """A day (window, hour, PLAN) of the setpoints that the climate implies, and NaN for the rest."""
    shown = _last_days(columns(history, RECORDS, *IMPLIED_BY.values()))
    levels = history.new_tensor(_DAYS_BELOW)[:, None]
    setpoints = _quantile(shown, recency(history)[::DAY_HOURS, 0][-shown.shape[-1] :], levels)
    return torch.nn.functional.pad(setpoints, (0, len(PLAN) - len(IMPLIED_BY)), value=torch.nan)


def _last_days(series: Tensor) -> Tensor:
    """(window, hour of the day, column, day)."""
    return series[:, -_HABIT_DAYS * DAY_HOURS :].unflatten(1, (-1, DAY_HOURS)).permute(0, 2, 3, 1)


def _habit(days: Tensor) -> Tensor:
    return _HABIT ** torch.arange(days.shape[-1] - 1, -1, -1, device=days.device)


def _felt(weather: Tensor) -> Tensor:
    radiation, temperature = weather.unbind(-1)
    felt = torch.stack([(radiation.clamp(min=0) + _DUSK).log(), temperature], -1)
    return felt / felt.new_tensor(list(_ALIKE.values()))


def _quantile(values: Tensor, weight: Tensor, level: Tensor | float) -> Tensor:
    """A weighted quantile along the last axis, which leaves NaN out, and is NaN if nothing else is there."""
    values, weight = torch.broadcast_tensors(values, weight * ~values.isnan())
    ordered, order = values.nan_to_num(1e9).sort(-1)
    reached = weight.gather(-1, order).cumsum(-1)
    rank = (reached < level * reached[..., -1:]).sum(-1, keepdim=True)
    return torch.where(reached[..., -1] > 0, ordered.gather(-1, rank)[..., 0], torch.nan)
