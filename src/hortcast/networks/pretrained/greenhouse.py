"""The pretrained climate network, which learns a house from its last four weeks.

1. Ridge regressions, solved for each window, fit the house's response to the weather.
2. A transformer reads the last week in patches, finer toward the present, with those fits' residuals.
3. Each hour ahead attends to single past hours that resemble it: its analogues.
4. A head weighs these features, corrects them, and gives quantiles and a copula.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hortcast.networks.pretrained.analogues import HEADS, KEY_WIDTH, Analogues
from hortcast.networks.pretrained.balances import from_zero
from hortcast.networks.pretrained.context import (
    INPUTS,
    INSIDE,
    MAX_HORIZON,
    SUMMARY,
    VARIABLES,
    WEATHER_FEATURES,
    Context,
    ContextReader,
    recency,
)
from hortcast.networks.pretrained.copula import KNOT_STEP, KNOTS, MEMORIES, Paths, correlation_factor
from hortcast.networks.pretrained.features import (
    FEATURES,
    FORM,
    FUTURE_INPUTS,
    LAG_DAYS,
    PAST_INPUTS,
    REGRESSIONS,
    Fits,
    absolute_profile,
    candidate_features,
    future_inputs,
    past_inputs,
    recent_form,
    soften,
)
from hortcast.networks.pretrained.regression import WindowRegression
from hortcast.networks.pretrained.transformer import Block, FeedForward
from hortcast.periods import DAY_HOURS

_RECENT_HOURS, _OLD_PATCH, _RECENT_PATCH, _FUTURE_PATCH = DAY_HOURS, 12, 3, 3
HIDDEN, _LEARNT_FEATURES = 64, 12  # few, so that a week of hours can fit a regression on them
_HEAD_WIDTH = 32
_SUMMARY = SUMMARY + VARIABLES * FORM + 1  # and whether the weather is a forecast
_DAY_FEATURES = 2 * VARIABLES + 1  # a past day's bias and error, and its age
_VIEWS = 3  # that analogues give of each variable: anomaly, residual, and the residual's size
_SIGNED = 2 * HEADS  # the first two of those can serve as features
_OUTPUTS = {
    "mix": FEATURES + _SIGNED,
    "shift": 1,
    "width": 1,
    "shape": len(KNOTS) - 1,
    "trust": 2,  # in the last week's spread, below and above the median
    "below_diagonal": 1,
    "memory": len(MEMORIES),
}
_HOURLY_FADING = 0.7  # what is left of the last hour's residual an hour later
_NEVER = 25  # off a logit, which leaves no weight


class Hints(NamedTuple):
    """What is added to the network's hidden states when it is known how the house is steered."""

    every_hour: Tensor | float = 0.0  # (window, past and future hour, HIDDEN)
    hours_ahead: Tensor | float = 0.0  # (window, hour ahead, width)
    overall: Tensor | float = 0.0  # (window, width)


class GreenhouseNetwork(nn.Module):
    """Raw values in, with NaN for what is unknown; the distribution of the coming hours out."""

    week_to_knots: Tensor

    def __init__(self, width: int = 128, depth: int = 4) -> None:
        super().__init__()
        self.reader = ContextReader()
        self.from_weather = nn.Linear(WEATHER_FEATURES, HIDDEN)
        self.from_profile = nn.Linear(len(INPUTS) + VARIABLES, HIDDEN)
        self.features = nn.Linear(HIDDEN, _LEARNT_FEATURES + KEY_WIDTH)
        regressors = WEATHER_FEATURES + _LEARNT_FEATURES + 1
        self.regressions = nn.ModuleList(WindowRegression(regressors, whitening) for whitening in REGRESSIONS)

        self.old = nn.Linear(_OLD_PATCH * PAST_INPUTS, width)
        self.recent = nn.Linear(_RECENT_PATCH * PAST_INPUTS, width)
        self.hourly = nn.Linear(FUTURE_INPUTS + VARIABLES * FEATURES, width)
        self.future = nn.Linear(_FUTURE_PATCH * width, width)
        self.summary = nn.Sequential(nn.Linear(_SUMMARY, width), nn.ReLU(), nn.Linear(width, width))
        self.usual_day = nn.Linear(DAY_HOURS * len(INPUTS), width)
        past_tokens = (DAY_HOURS * LAG_DAYS - _RECENT_HOURS) // _OLD_PATCH + _RECENT_HOURS // _RECENT_PATCH
        self.past_position = nn.Parameter(0.2 * torch.randn(past_tokens, width))
        self.future_position = nn.Parameter(0.2 * torch.randn(MAX_HORIZON // _FUTURE_PATCH, width))
        self.blocks = nn.Sequential(*(Block(width, width // _HEAD_WIDTH) for _ in range(depth)))

        self.to_hours = nn.Linear(width, _FUTURE_PATCH * width)
        self.relevance = nn.Linear(width, HEADS)
        self.day_relevance = nn.Linear(_DAY_FEATURES, HEADS)
        self.analogues = Analogues(width)
        self.to_variables = nn.Sequential(FeedForward(width, 2 * width), nn.Linear(width, VARIABLES * width))
        self.own = nn.Linear(FEATURES + _VIEWS * HEADS + FORM, width)
        self.head = nn.Sequential(FeedForward(width, width), FeedForward(width, width))
        self.output = from_zero(width, sum(_OUTPUTS.values()))
        rank = (torch.special.ndtr(KNOTS) * (LAG_DAYS + 1) - 1).clamp(0, LAG_DAYS - 1)
        week_to_knots = (1 - (torch.arange(LAG_DAYS)[:, None] - rank).abs()).clamp(min=0)
        self.register_buffer("week_to_knots", week_to_knots.diff(), persistent=False)

    def forward(self, history: Tensor, ahead: Tensor, is_forecast: Tensor) -> Paths:
        """Forecast as many hours as ``ahead`` has.

        Args:
            history: (window, hour, INPUTS), from 7 to 28 whole days.
            ahead: (window, 24 or 48, WEATHER).
            is_forecast: (window,), 1 where ``ahead`` is a weather forecast and 0 where it is exact.
        """
        return self.read(history, ahead, is_forecast)[0]

    def read(
        self, history: Tensor, ahead: Tensor, is_forecast: Tensor, hints: Hints | None = None
    ) -> tuple[Paths, Tensor]:
        """The forecast, and each variable's usual change from day to day (window, 1, variable) in its unit."""
        hints = hints or Hints()
        with full_precision(history):
            context = self.reader(history, ahead)
        by_hour_of_day = self.from_profile(torch.cat([context.profile, absolute_profile(context)], -1))
        hidden = self.from_weather(context.weather) + hints.every_hour
        hidden = hidden.unflatten(1, (-1, DAY_HOURS)) + by_hour_of_day[:, None]
        learnt, keys = self.features(hidden.relu().flatten(1, 2)).split([_LEARNT_FEATURES, KEY_WIDTH], -1)
        with full_precision(history):
            fits = self._fit(context, learnt.float())
            features = candidate_features(context, fits)
            before, after = past_inputs(context, fits), future_inputs(context, fits)
            softened, form = soften(features), recent_form(context, fits)
        hours = self.hourly(torch.cat([after, softened.flatten(2)], -1)) + hints.hours_ahead
        overall = torch.cat([context.summary, form.flatten(1), is_forecast[:, None]], -1)
        past_tokens, future_tokens = self._attend(
            context, before, hours, self.summary(overall) + hints.overall
        )
        hours = hours + self.to_hours(future_tokens).view_as(hours)
        values = torch.cat([fits.anomaly, fits.residual, fits.residual.abs()], -1)
        found = self.analogues(hours, keys, self._relevance(context, fits, past_tokens), values)
        found = found.unflatten(2, (_VIEWS, VARIABLES)).transpose(2, 3).flatten(3).float()
        # One head serves all three variables: which feature to trust is much the same question for each.
        own = torch.cat([softened, soften(found), form[:, None].expand(-1, hours.shape[1], -1, -1)], -1)
        states = self.head(self.to_variables(hours).unflatten(-1, (VARIABLES, -1)) + self.own(own))
        output = self.output(functional.layer_norm(states, states.shape[-1:])).float()
        with full_precision(history):
            features = torch.cat([features, found[..., :_SIGNED]], -1)
            unit = context.day_to_day * context.scale[..., INSIDE]
            usual = context.centre[..., INSIDE] + context.profile[..., INSIDE] * context.scale[..., INSIDE]
            fading = _HOURLY_FADING ** torch.arange(1, ahead.shape[1] + 1, device=ahead.device)[:, None]
            departure = fits.ahead[..., 0] + fading * fits.residual[:, -1:]
            level = usual.repeat(1, ahead.shape[1] // DAY_HOURS, 1) + departure * unit
            return self._distribution(output, features, level, unit), unit

    def _fit(self, context: Context, learnt: Tensor) -> Fits:
        anomaly, measured = context.anomaly[..., INSIDE] / context.day_to_day, context.seen[..., INSIDE]
        past, seen = anomaly.shape[1], measured.amax(-1, keepdim=True)
        inputs = torch.cat([context.weather, learnt], -1).unflatten(1, (-1, DAY_HOURS))
        weight = (seen * recency(seen)).unflatten(1, (-1, DAY_HOURS))
        usual = (inputs[:, : past // DAY_HOURS] * weight).sum(1, keepdim=True) / (
            weight.sum(1, keepdim=True) + 1e-3
        )
        departures = functional.pad((inputs - usual).flatten(1, 2), (0, 1), value=1.0)
        fits = [regression(departures, anomaly, seen) for regression in self.regressions]
        first, second = ((anomaly - fit[:, :past]) * measured for fit in fits)
        ahead = torch.stack([fit[:, past:] for fit in fits], -1)
        return Fits(anomaly, first, second, ahead, departures[..., :WEATHER_FEATURES])

    def _attend(
        self, context: Context, before: Tensor, hours: Tensor, summary: Tensor
    ) -> tuple[Tensor, Tensor]:
        old = self.old(_patches(before[:, :-_RECENT_HOURS], _OLD_PATCH))
        past = torch.cat([old, self.recent(_patches(before[:, -_RECENT_HOURS:], _RECENT_PATCH))], 1)
        future = self.future(_patches(hours, _FUTURE_PATCH))
        position = torch.cat([self.past_position, self.future_position[: future.shape[1]]])
        tokens = torch.cat([past, future], 1) + position.to(past.dtype)
        tokens = self.blocks(
            torch.cat([self.usual_day(context.profile.flatten(1))[:, None], tokens], 1) + summary[:, None]
        )
        tokens = functional.layer_norm(tokens, tokens.shape[-1:])
        return tokens[:, : 1 + past.shape[1]], tokens[:, 1 + past.shape[1] :]

    def _relevance(self, context: Context, fits: Fits, tokens: Tensor) -> Tensor:
        """Each past hour's relevance: by its patch, and by its day's age and oddness. Gaps have none."""
        recent = _RECENT_HOURS // _RECENT_PATCH
        earlier, old, latest = self.relevance(tokens).split([1, tokens.shape[1] - 1 - recent, recent], 1)
        earlier = earlier.expand(-1, fits.residual.shape[1] - DAY_HOURS * LAG_DAYS, -1)
        by_patch = [earlier, old.repeat_interleave(_OLD_PATCH, 1), latest.repeat_interleave(_RECENT_PATCH, 1)]
        days = soften(fits.residual).unflatten(1, (-1, DAY_HOURS))
        age = torch.arange(days.shape[1], 0, -1, device=days.device).log().expand(len(days), -1)[..., None]
        by_day = self.day_relevance(torch.cat([days.mean(2).abs(), days.abs().mean(2), age], -1))
        unmeasured = 1 - context.seen[..., INSIDE].amax(-1, keepdim=True)
        return torch.cat(by_patch, 1) + by_day.repeat_interleave(DAY_HOURS, 1) - _NEVER * unmeasured

    def _distribution(self, output: Tensor, features: Tensor, level: Tensor, unit: Tensor) -> Paths:
        """Quantiles whose gaps are learnt, plus a learnt share of the gaps in the last week's own values."""
        mix, shift, width, shape, trust, below_diagonal, memory = output.split(list(_OUTPUTS.values()), -1)
        median = 0.3 * (mix * features).sum(-1, keepdim=True) + 0.5 * shift
        middle = len(KNOTS) // 2
        share = (trust - 1).sigmoid().repeat_interleave(middle, -1)
        empirical = (features[..., :LAG_DAYS] @ self.week_to_knots) * share
        gaps = 0.5 * KNOT_STEP * torch.exp((width + shape).clamp(-6, 5)) + empirical.clamp(min=0)
        edges = functional.pad(gaps.cumsum(-1), (1, 0))
        quantiles = level[..., None] + unit[..., None] * (median + edges - edges[..., middle : middle + 1])
        return Paths(
            quantiles, correlation_factor(below_diagonal[..., 0]), (memory.softmax(-1) + 1e-8).sqrt()
        )


def _patches(series: Tensor, hours: int) -> Tensor:
    return series.unflatten(1, (-1, hours)).flatten(2)


def full_precision(like: Tensor) -> AbstractContextManager[object]:
    """A block that training in bfloat16 leaves in float32."""
    device = like.device.type
    # An idle block would add seconds to an export.
    return torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext()
