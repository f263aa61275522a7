"""The pretrained climate network, which learns a house from its last two weeks.

1. Ridge regressions, solved for each window, fit the house's response to the weather.
2. A transformer reads the window in patches, finer toward the present, with those fits' residuals.
3. Each hour ahead attends to single past hours that resemble it: its analogues.
4. A head weighs these first guesses, corrects them, and gives quantiles and a copula.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hortcast.networks.context import (
    CONTEXT_HOURS,
    INPUTS,
    MAX_HORIZON,
    WEATHER_FEATURES,
    Context,
    ContextReader,
)
from hortcast.networks.copula import KNOT_STEP, KNOTS, MEMORIES, Paths, correlation_factor
from hortcast.networks.regression import WindowRegression
from hortcast.networks.transformer import Block, FeedForward

LAG_DAYS = 7
_RECENT_HOURS, _OLD_PATCH, _RECENT_PATCH, _FUTURE_PATCH = 24, 12, 3, 3
_LEARNT_FEATURES, _ANALOGUE_HEADS, _KEY_WIDTH = 12, 4, 16
_SUMMARY = 3 * len(INPUTS) + 3 + 1
_PAST = len(INPUTS) + 3 + 3 + 3 + 3 + 3 + 2
_GUESSES = 2 * LAG_DAYS + 7
_ANALOGUE_GUESSES = 2 * _ANALOGUE_HEADS
_AHEAD = 3 * _GUESSES + WEATHER_FEATURES + 5 + 5 + len(INPUTS) + 3
_OUTPUTS = [_GUESSES + _ANALOGUE_GUESSES, 1, 1, len(KNOTS) - 1, 1, len(MEMORIES)]


class GreenhouseNetwork(nn.Module):
    """Raw values in, with NaN for what is unknown; the distribution of the coming hours out."""

    def __init__(self, width: int = 128, depth: int = 4) -> None:
        super().__init__()
        self.reader = ContextReader()
        self.features = nn.Sequential(
            nn.Linear(WEATHER_FEATURES + 8, 48), nn.ReLU(), nn.Linear(48, _LEARNT_FEATURES + _KEY_WIDTH)
        )
        self.regressions = nn.ModuleList(
            WindowRegression(WEATHER_FEATURES + _LEARNT_FEATURES + 1, whitening) for whitening in (0.1, 0.8)
        )
        self.old, self.recent = nn.Linear(_OLD_PATCH * _PAST, width), nn.Linear(_RECENT_PATCH * _PAST, width)
        self.future = nn.Linear(_FUTURE_PATCH * _AHEAD, width)
        self.summary = nn.Sequential(nn.Linear(_SUMMARY, width), nn.ReLU(), nn.Linear(width, width))
        self.usual_day = nn.Linear(24 * len(INPUTS), width)
        past_tokens = (CONTEXT_HOURS - _RECENT_HOURS) // _OLD_PATCH + _RECENT_HOURS // _RECENT_PATCH
        self.past_position = nn.Parameter(0.2 * torch.randn(past_tokens, width))
        self.future_position = nn.Parameter(0.2 * torch.randn(MAX_HORIZON // _FUTURE_PATCH, width))
        self.blocks = nn.Sequential(*(Block(width, width // 32) for _ in range(depth)))
        self.to_hours, self.hourly = nn.Linear(width, _FUTURE_PATCH * width), nn.Linear(_AHEAD, width)
        self.analogues = _Analogues(width)
        self.with_analogues = nn.Linear(9 * _ANALOGUE_HEADS, width)
        self.head = nn.Sequential(FeedForward(width, 2 * width), FeedForward(width, 2 * width))
        self.output = nn.Linear(width, 3 * sum(_OUTPUTS))
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, history: Tensor, ahead: Tensor, is_forecast: Tensor) -> Paths:
        """Forecast as many hours as ``ahead`` has.

        Args:
            history: (window, hour, INPUTS), from 7 to 14 whole days.
            ahead: (window, 24 or 48, WEATHER).
            is_forecast: (window,), 1 where ``ahead`` is a weather forecast and 0 where it is exact.
        """
        return self.read(history, ahead, is_forecast)[0]

    def read(self, history: Tensor, ahead: Tensor, is_forecast: Tensor) -> tuple[Paths, Tensor]:
        """The forecast, and each variable's usual change from day to day (window, 1, variable) in its unit."""
        past, future = history.shape[1], ahead.shape[1]
        with _full_precision(history):
            context = self.reader(history, ahead)
        usual = context.profile.repeat(1, (past + future) // 24, 1)
        learnt = self.features(
            torch.cat([context.weather, usual[..., :3], usual[..., 8:12], usual[..., 5:6]], -1)
        )
        learnt, keys = learnt.split([_LEARNT_FEATURES, _KEY_WIDTH], -1)
        with _full_precision(history):
            anomaly = context.anomaly[..., :3] / context.day_to_day
            fit, other_fit = self._fit(context, learnt.float(), anomaly)
            residual = (anomaly - fit[:, :past]) * context.seen[..., :3]
            guesses = _first_guesses(context, anomaly, residual, fit, other_fit)
            before = _past_inputs(context, anomaly, residual, usual[:, :past])
            after = _future_inputs(context, guesses, usual[:, past:])
        tokens = self._attend(context, before, after, is_forecast)
        hours = self.to_hours(tokens[:, -future // _FUTURE_PATCH :]).reshape(-1, future, tokens.shape[-1])
        hours = hours + self.hourly(after)
        found = self.analogues(
            hours, tokens[:, 1 : -future // _FUTURE_PATCH], keys, anomaly, residual, context.seen
        )
        hours = self.head(hours + self.with_analogues(_soften(found).flatten(2)))
        output = self.output(functional.layer_norm(hours, hours.shape[-1:])).float()
        with _full_precision(history):
            guesses = torch.cat([guesses, found[..., :_ANALOGUE_GUESSES].float()], -1)
            unit = context.day_to_day * context.scale[..., :3]
            level = context.centre[..., :3] + usual[:, past:, :3] * context.scale[..., :3]
            return _distribution(output, guesses, level + fit[:, past:] * unit, unit), unit

    def _fit(self, context: Context, learnt: Tensor, anomaly: Tensor) -> list[Tensor]:
        features = torch.cat([context.weather, learnt], -1).unflatten(1, (-1, 24))
        days = anomaly.shape[1] // 24
        seen = context.seen[..., :3].amax(-1, keepdim=True)
        weight = (
            seen.unflatten(1, (-1, 24))
            * 0.85 ** torch.arange(days - 1, -1, -1, device=seen.device)[:, None, None]
        )
        usual = (features[:, :days] * weight).sum(1, keepdim=True) / (weight.sum(1, keepdim=True) + 1e-3)
        departures = functional.pad((features - usual).flatten(1, 2), (0, 1), value=1.0)
        return [regression(departures, anomaly, seen) for regression in self.regressions]

    def _attend(self, context: Context, before: Tensor, after: Tensor, is_forecast: Tensor) -> Tensor:
        old = self.old(_patches(before[:, :-_RECENT_HOURS], _OLD_PATCH))
        past = torch.cat([old, self.recent(_patches(before[:, -_RECENT_HOURS:], _RECENT_PATCH))], 1)
        future = self.future(_patches(after, _FUTURE_PATCH))
        position = torch.cat([self.past_position[-past.shape[1] :], self.future_position[: future.shape[1]]])
        summary = self.summary(torch.cat([context.summary, is_forecast[:, None]], -1))[:, None]
        tokens = torch.cat([past, future], 1) + position.to(past.dtype)
        tokens = self.blocks(
            torch.cat([self.usual_day(context.profile.flatten(1))[:, None], tokens], 1) + summary
        )
        return functional.layer_norm(tokens, tokens.shape[-1:])


class _Analogues(nn.Module):
    """Attention from each hour ahead to past hours: alike in weather, alike in time of day, and still relevant."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, _ANALOGUE_HEADS * (_KEY_WIDTH + 1))
        self.relevance = nn.Linear(width, _ANALOGUE_HEADS)
        apart = torch.arange(24.0).minimum(24 - torch.arange(24.0))
        self.by_hour = nn.Parameter(-torch.tensor([3.0, 1.5, 0.5, 0.1])[:, None] * apart.clamp(max=4))

    def forward(
        self, hours: Tensor, patches: Tensor, keys: Tensor, anomaly: Tensor, residual: Tensor, seen: Tensor
    ) -> Tensor:
        """The analogues' mean anomaly, residual and residual size: (window, hour, variable, 3 · head)."""
        past, future = anomaly.shape[1], hours.shape[1]
        direction, reach = self.query(hours).unflatten(-1, (_ANALOGUE_HEADS, -1)).split([_KEY_WIDTH, 1], -1)
        # −reach · |key − own|² / 2, expanded so that it is one matrix product.
        reach = functional.softplus(reach)
        query = torch.cat([0.25 * direction + reach * keys[:, past:, None], -0.5 * reach], -1)
        key = torch.cat([keys[:, :past], keys[:, :past].square().sum(-1, keepdim=True)], -1).to(hours.dtype)
        logits = (query.to(hours.dtype).transpose(1, 2).flatten(1, 2) @ key.mT).unflatten(
            1, (_ANALOGUE_HEADS, future)
        )

        old, recent = self.relevance(patches).split(
            [patches.shape[1] - _RECENT_HOURS // _RECENT_PATCH, _RECENT_HOURS // _RECENT_PATCH], 1
        )
        relevance = torch.cat(
            [old.repeat_interleave(_OLD_PATCH, 1), recent.repeat_interleave(_RECENT_PATCH, 1)], 1
        )
        relevance = relevance + (20 * (seen[..., :3].amax(-1, keepdim=True) - 1)).to(hours.dtype)
        clock = torch.arange(24, device=hours.device)
        by_hour = (
            self.by_hour[:, (clock[:, None] - clock) % 24].to(hours.dtype).repeat(1, future // 24, past // 24)
        )
        weights = functional.softmax(logits + by_hour + relevance.mT[:, :, None], -1)
        found = weights.flatten(1, 2) @ torch.cat([anomaly, residual, residual.abs()], -1).to(hours.dtype)
        return found.reshape(-1, _ANALOGUE_HEADS, future, 3, 3).permute(0, 2, 4, 3, 1).flatten(3)


def _first_guesses(
    context: Context, anomaly: Tensor, residual: Tensor, fit: Tensor, other_fit: Tensor
) -> Tensor:
    """Corrections to the profile that the head may mix: (window, hour ahead, variable, guess)."""
    past = anomaly.shape[1]
    future = fit.shape[1] - past
    other_residual = (anomaly - other_fit[:, :past]) * context.seen[..., :3]
    same_hour = [
        series[:, -24 * LAG_DAYS :]
        .unflatten(1, (LAG_DAYS, 24))
        .permute(0, 2, 3, 1)
        .repeat(1, future // 24, 1, 1)
        for series in (anomaly, residual)
    ]
    latest = [
        residual[:, -1],
        residual[:, -2],
        other_residual[:, -1],
        residual[:, -6:].mean(1),
        other_residual[:, -24:].mean(1),
    ]
    fits = torch.stack([fit[:, past:], other_fit[:, past:]], -1)
    return torch.cat([*same_hour, fits, torch.stack(latest, -1)[:, None].expand(-1, future, -1, -1)], -1)


def _past_inputs(context: Context, anomaly: Tensor, residual: Tensor, usual: Tensor) -> Tensor:
    surprise = residual - functional.pad(residual[:, :-24], (0, 0, 24, 0))
    departures = _soften(torch.cat([anomaly, residual, surprise, context.anomaly[..., 3:]], -1))
    return torch.cat(
        [departures, (usual + context.anomaly)[..., :3], usual[..., :3], 1 - context.seen[..., :5]], -1
    )


def _future_inputs(context: Context, guesses: Tensor, usual: Tensor) -> Tensor:
    future = guesses.shape[1]
    weather = context.weather[:, -future:]
    change = (weather - context.weather[:, -future - 24 : -24])[..., :5]
    absolute = (
        context.summary[:, None, :3]
        + usual[..., :3] * context.summary[:, None, len(INPUTS) : len(INPUTS) + 3].exp()
    )
    return torch.cat(
        [_soften(guesses).flatten(2), weather / 2, change, context.weather_seen, usual, absolute], -1
    )


def _distribution(output: Tensor, guesses: Tensor, level: Tensor, unit: Tensor) -> Paths:
    mix, shift, width, shape, below_diagonal, memory = output.unflatten(-1, (3, -1)).split(_OUTPUTS, -1)
    width = 0.7 * torch.exp(width.clamp(-5, 4))
    median = (0.25 * mix * guesses).sum(-1, keepdim=True) + 0.5 * shift
    edges = functional.pad((KNOT_STEP * torch.exp(shape.clamp(-4, 4))).cumsum(-1), (1, 0))
    middle = len(KNOTS) // 2
    quantiles = level[..., None] + unit[..., None] * (
        median + width * (edges - edges[..., middle : middle + 1])
    )
    return Paths(quantiles, correlation_factor(below_diagonal[..., 0]), (memory.softmax(-1) + 1e-8).sqrt())


def _patches(series: Tensor, hours: int) -> Tensor:
    return series.unflatten(1, (-1, hours)).flatten(2)


def _soften(values: Tensor) -> Tensor:
    """Nearly the identity for small values, and never beyond ±5, so that one wild reading cannot swamp the rest."""
    return values / (1 + 0.2 * values.abs())


def _full_precision(like: Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, enabled=False)
