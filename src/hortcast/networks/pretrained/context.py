"""How the pretrained network reads a window: scaled by its own past, and set against its daily profile.

A window is a whole number of days before the forecast starts, and one or two after. Positions are
counted from that start, so nothing here depends on the clock or the time zone.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hortcast.glossary import CLIMATE, WEATHER
from hortcast.periods import DAY_HOURS

CONTROLS = (
    "vent_lee",
    "screen_energy",
    "lamps",
    "pipe_rail",
    "setpoint_heating",
    "setpoint_vent",
    "setpoint_co2",
)
INPUTS = (*CLIMATE, *WEATHER, *CONTROLS)
CONTEXT_HOURS = 28 * DAY_HOURS
MAX_HORIZON = 48
VARIABLES = len(CLIMATE)
INSIDE, OTHERS = slice(VARIABLES), slice(VARIABLES, None)  # of INPUTS
OUTSIDE = slice(VARIABLES, VARIABLES + len(WEATHER))
# The weather that the house stores (warmth, sun, vapour, wind) is read as it is, and as a quick and a slow mean.
_STORED, _MEMORIES = 4, (2.0, 10.0)  # the second in hours
_PASSING = 4  # humidity, rain, and two views of weak light
WEATHER_FEATURES = _STORED * (1 + len(_MEMORIES)) + _PASSING
# Each input's level, spread and presence; and each variable's unsteadiness and amount of data.
SUMMARY = 3 * len(INPUTS) + 2 * VARIABLES
LEVELS, SPREADS = INSIDE, slice(len(INPUTS), len(INPUTS) + VARIABLES)  # the climate's, in that summary
_LINGERS = [name != "radiation" for name in WEATHER]  # a bright afternoon does not last into the night
_FADING, _LASTING = 10, 48  # hours that the last hour's and the last day's odd weather persist
_DAILY_RECALL = 0.85  # a day's weight beside the next one's, which halves it in about four days

# A typical level and spread of each input, and the least spread that a window is scaled by.
_SCALES = {
    "temp_air": (20, 6, 0.3),
    "relative_humidity": (80, 12, 1),
    "co2": (550, 200, 8),
    "temp_out": (12, 9, 1),
    "relative_humidity_out": (78, 16, 3),
    "radiation": (0, 300, 30),
    "wind_speed": (3, 3, 0.5),
    "rain": (0, 0.5, 0.2),
    "vent_lee": (0, 40, 4),
    "screen_energy": (0, 60, 30),
    "lamps": (0, 60, 30),
    "pipe_rail": (0, 35, 10),
    "setpoint_heating": (20, 6, 1),
    "setpoint_vent": (20, 6, 1),
    "setpoint_co2": (550, 200, 60),
}


class Context(NamedTuple):
    """Tensors (window, hour, channel). ``anomaly`` is the departure from the daily profile, 0 where unknown."""

    centre: Tensor  # one hour: each input's level, in its own unit
    scale: Tensor  # one hour: each input's spread, in its own unit
    seen: Tensor  # past hours: 1 where measured
    profile: Tensor  # 24 hours, scaled
    anomaly: Tensor  # past hours, scaled
    day_to_day: Tensor  # one hour: the climate's usual change from one day to the next, scaled
    weather: Tensor  # past and future hours: features of the weather
    weather_seen: Tensor  # future hours: 1 where given
    summary: Tensor  # (window, feature): levels and spreads in absolute terms


class ContextReader(nn.Module):
    """Turns raw values, with NaN for what is unknown, into a ``Context``. It has no weights."""

    level: Tensor
    spread: Tensor
    floor: Tensor
    smoothing: Tensor

    def __init__(self) -> None:
        super().__init__()
        scales = torch.tensor([_SCALES[name] for name in INPUTS], dtype=torch.float32)
        for name, values in zip(("level", "spread", "floor"), scales.T, strict=True):
            self.register_buffer(name, values.clone(), persistent=False)
        # Of two days' hours, at each hour of the second.
        age = torch.arange(DAY_HOURS, 2 * DAY_HOURS)[:, None] - torch.arange(2 * DAY_HOURS)
        kernels = torch.cat(
            [torch.exp(-age / memory) * (age >= 0) * (age < DAY_HOURS) for memory in _MEMORIES]
        )
        self.register_buffer("smoothing", kernels / kernels.sum(-1, keepdim=True), persistent=False)

    def forward(self, history: Tensor, ahead: Tensor) -> Context:
        """Read ``history`` (window, hour, INPUTS) and the weather ``ahead`` (window, hour, WEATHER)."""
        days = history.shape[1] // DAY_HOURS
        seen = (~history.isnan()).float()
        values = history.nan_to_num() - self.level
        weight = seen * recency(history)
        total = weight.sum(1, keepdim=True) + 1e-6
        mean = (values * weight).sum(1, keepdim=True) / total
        values = (values - mean) * seen
        scale = ((values**2 * weight).sum(1, keepdim=True) / total + self.floor**2).sqrt()
        values = values / scale
        profile = by_day(values * weight).sum(1) / (by_day(weight).sum(1) + 1e-3)
        anomaly = (values - profile.repeat(1, days, 1)) * seen

        climate, both = values[..., INSIDE], weight[:, DAY_HOURS:, INSIDE] * seen[:, :-DAY_HOURS, INSIDE]
        change = ((climate[:, DAY_HOURS:] - climate[:, :-DAY_HOURS]).abs() * both).sum(1, keepdim=True)
        day_to_day = (change + 0.5) / (both.sum(1, keepdim=True) + 1) + 0.03

        present = (total > 1e-5).float()
        weeks = seen[..., INSIDE].sum(1, keepdim=True) / (7 * DAY_HOURS)
        centre = mean + self.level
        weather, weather_seen = self._weather(
            ahead, *(x[..., OUTSIDE] for x in (centre, scale, present, profile, anomaly))
        )
        spreads = (scale / self.spread).log() * present
        overall = [mean / self.spread, spreads, present, day_to_day.log() + 1, weeks.sqrt()]
        summary = torch.cat(overall, -1)[:, 0]
        return Context(centre, scale, seen, profile, anomaly, day_to_day, weather, weather_seen, summary)

    def _weather(
        self, ahead: Tensor, centre: Tensor, scale: Tensor, present: Tensor, profile: Tensor, anomaly: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Features of the weather in absolute terms. Hours not given get the profile and a fading anomaly."""
        past, future = anomaly.shape[1], ahead.shape[1]
        # Weather ahead says nothing about this house unless the same quantity was measured before.
        given = (~ahead.isnan()).float() * present
        lead = torch.arange(1, future + 1, device=ahead.device)[:, None]
        lasting = 0.5 * anomaly[:, -DAY_HOURS:].mean(1, keepdim=True) * torch.exp(-lead / _LASTING)
        latest = anomaly[:, -1:] * torch.exp(-lead / _FADING)
        fading = latest + lasting * (1 - torch.exp(-lead / _FADING))
        fading = fading * fading.new_tensor(_LINGERS)
        scaled = torch.cat([anomaly, fading], 1) + profile.repeat(1, (past + future) // DAY_HOURS, 1)
        expected = (scaled * scale + centre) * present + (1 - present) * self.level[OUTSIDE]
        values = torch.cat([expected[:, :past], torch.lerp(expected[:, past:], ahead.nan_to_num(), given)], 1)

        temperature, humidity, radiation, wind, rain = values.unbind(-1)
        vapour = humidity / 100 * torch.exp(17.27 * temperature / (temperature + 237.3))
        sun, wind = radiation.clamp(min=0) / 200, wind.clamp(min=0)
        warmth, damp = (temperature - 12) / 4, (vapour + 0.05).clamp(min=0.02).log() * 4
        now = torch.stack([warmth, sun, damp, (wind + 0.3).sqrt() * 1.5], -1)
        days = by_day(now).mT
        with_day_before = torch.cat([torch.cat([days[:, :1], days[:, :-1]], 1), days], -1)
        quick, slow = (
            part.mT.flatten(1, 2) for part in (with_day_before @ self.smoothing.T).split(DAY_HOURS, -1)
        )
        other = torch.stack(
            [(humidity - 78) / 14, 2 * rain, 1.5 * (sun + 0.01).sqrt(), torch.tanh(6 * sun)], -1
        )
        return torch.cat([now, other, quick, slow], -1), given


def recency(past: Tensor) -> Tensor:
    """Weights (hour, 1) for the hours of ``past``, the latest days most."""
    age = torch.arange(past.shape[1] - 1, -1, -1, device=past.device) // DAY_HOURS
    return _DAILY_RECALL ** age[:, None]


def daily_profile(series: Tensor, seen: Tensor) -> Tensor:
    """The mean (window, hour of the day, column) of the hours ``seen``, the latest days counting most."""
    weight = seen * recency(series)
    return by_day(series * weight).sum(1) / (by_day(weight).sum(1) + 1e-12)


def by_day(series: Tensor) -> Tensor:
    """(window, day, hour of the day, ...) from (window, hour, ...)."""
    return series.unflatten(1, (-1, DAY_HOURS))
