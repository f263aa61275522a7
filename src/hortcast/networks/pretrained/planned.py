"""The whole climate network, which also forecasts under a plan.

The response network says what the settings do. Its account of the past is taken out of the history, the
forecasting network carries on what is left, and the response to each plan is put back. The forecasting network
never sees the plan, so the median differs between two plans by exactly their response, and runs once for all.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hortcast.networks.pretrained.balances import from_zero
from hortcast.networks.pretrained.context import INPUTS, INSIDE, OUTSIDE, VARIABLES, daily_profile
from hortcast.networks.pretrained.copula import KNOTS, Paths
from hortcast.networks.pretrained.greenhouse import HIDDEN, GreenhouseNetwork, Hints, full_precision
from hortcast.networks.pretrained.quarters import QuarterNetwork
from hortcast.networks.pretrained.response import CODE, STATE, Reading, ResponseNetwork, Run
from hortcast.networks.pretrained.settings import followed, usual_settings
from hortcast.periods import DAY_HOURS

_MEDIAN = len(KNOTS) // 2
_ONE_SIGMA = 5  # steps between knots that span two standard deviations


class Responses(NamedTuple):
    """A window's response to its usual settings and to some plans. Tensors are (window, plan, hour, ...)."""

    reading: Reading
    settings: Tensor  # the usual ones, and then those that each plan comes to
    usual: Run  # with one plan
    planned: Run
    effect_error: Tensor  # of each plan's effect beside the usual one's


class PlannedNetwork(GreenhouseNetwork):
    """Without a plan, it is the forecasting network alone."""

    def __init__(self, width: int = 128, depth: int = 4) -> None:
        super().__init__(width, depth)
        self.response, self.quarters = ResponseNetwork(), QuarterNetwork()
        self.hint_every_hour, self.hint_ahead = from_zero(STATE, HIDDEN), from_zero(STATE, width)
        self.hint_overall = from_zero(CODE, width)
        self.widening = nn.Sequential(
            nn.Linear(2 * STATE + 2 * VARIABLES, STATE), nn.ReLU(), from_zero(STATE, 2 * VARIABLES)
        )

    def forward(
        self, history: Tensor, ahead: Tensor, is_forecast: Tensor, plan: Tensor | None = None
    ) -> Paths:
        """With a ``plan`` (window, hour, PLAN), the history's columns are ``RECORDS``."""
        if plan is None:
            return super().forward(history, ahead, is_forecast)
        paths, _ = self.under_plans(history, ahead, is_forecast, plan[:, None])
        return paths._replace(quantiles=paths.quantiles[:, 0])

    def respond(self, history: Tensor, ahead: Tensor, plans: Tensor) -> Responses:
        """Run any number of whole days.

        Args:
            history: (window, hour, RECORDS).
            ahead: (window, hour, WEATHER).
            plans: (window, plan, hour, PLAN), with NaN for what stays as usual.
        """
        return self.respond_beside(*self.as_usual(history, ahead), plans)

    def as_usual(self, history: Tensor, ahead: Tensor) -> tuple[Reading, Tensor]:
        """The house, and its usual settings (window, 1, hour, PLAN)."""
        reading = self.response.read(history, self.reader(history[..., : len(INPUTS)], ahead))
        return reading, usual_settings(history, reading.settings, ahead)[:, None]

    def respond_beside(self, reading: Reading, usual: Tensor, plans: Tensor) -> Responses:
        """As ``respond``, for a house that has been read."""
        settings = torch.cat([usual, followed(plans, usual, reading.house.logged[:, None] > 0)], 1)
        runs = self.response.run(reading.house, settings)
        as_usual, planned = (Run(*(part[:, which] for part in runs)) for which in (slice(1), slice(1, None)))
        return Responses(reading, settings, as_usual, planned, self.response.effect_error(planned, as_usual))

    def under_plans(
        self, history: Tensor, ahead: Tensor, is_forecast: Tensor, plans: Tensor
    ) -> tuple[Paths, Tensor]:
        """As ``read``, from what ``respond`` takes. The quantiles have a second axis for the plans."""
        with full_precision(history):
            reading, _, usual, planned, effect_error = self.respond(history, ahead, plans)
            climate = history[..., INSIDE]
            day = daily_profile(reading.past.climate, torch.ones_like(climate))
            unexplained = climate - reading.past.climate + day.repeat(1, history.shape[1] // DAY_HOURS, 1)
            steady = torch.cat([unexplained, history[..., OUTSIDE]], -1)
            steady = functional.pad(steady, (0, len(INPUTS) - OUTSIDE.stop), value=torch.nan)
        states = _standard(torch.cat([reading.past.state, usual.state[:, 0]], 1))
        hints = Hints(
            self.hint_every_hour(states),
            self.hint_ahead(states[:, history.shape[1] :]),
            self.hint_overall(reading.house.code[:, 0]),
        )
        paths, unit = self.read(steady, ahead, is_forecast, hints)
        with full_precision(history):
            quantiles = paths.quantiles[:, None]
            median = quantiles[..., _MEDIAN, None]
            spread = (quantiles[..., _ONE_SIGMA:] - quantiles[..., :-_ONE_SIGMA]).amin(-1) / 2 + 1e-6
            below, above = self._widening(usual, planned, effect_error / spread.detach())
            widened = (quantiles - median) * torch.where(KNOTS.to(median) < 0, below, above)
            response = planned.climate - day.repeat(1, ahead.shape[1] // DAY_HOURS, 1)[:, None]
            return paths._replace(quantiles=median + response[..., None] + widened), unit

    def _widening(self, usual: Run, planned: Run, effect_error: Tensor) -> tuple[Tensor, Tensor]:
        """Factors on the spread below and above the median: by ``effect_error`` over that, and the plan's grip."""
        state, by_error = _standard(planned.state), 0.5 * effect_error.square().log1p()
        felt = [state, state - _standard(usual.state), by_error, (effect_error + 0.05).log() / 2]
        learnt = 0.5 * self.widening(torch.cat(felt, -1)).unflatten(-1, (VARIABLES, 2))
        below, above = (by_error[..., None] + learnt).exp().chunk(2, -1)
        return below, above


def _standard(state: Tensor) -> Tensor:
    return functional.layer_norm(state, state.shape[-1:])


def with_later_parts(stored: dict[str, Tensor], shipped: dict[str, Tensor]) -> dict[str, Tensor]:
    """The weights of a model that an earlier release saved, made whole. It forecasts as it did.

    It gets the shipped response and quarter-hour networks if it has none. All else that it lacks is zero, and so
    adds nothing: what joins the first to the forecasting network, and later inputs, which come last.
    """
    had = {name.partition(".")[0] for name in stored}
    lacking = tuple(f"{part}." for part in ("response", "quarters") if part not in had)
    whole = {name: x if name.startswith(lacking) else torch.zeros_like(x) for name, x in shipped.items()}
    for name, x in stored.items():
        whole[name][tuple(map(slice, x.shape))] = x
    return whole
