"""Tuning the pretrained network on one site, and keeping the result only where it proves better."""

import copy

import numpy as np
import torch
from torch import Tensor

from hortcast.forecasters.climate.base import HORIZON, STRIDE
from hortcast.forecasters.climate.windows import replay, usable_rows
from hortcast.networks.pretrained.context import CONTEXT_HOURS, INPUTS
from hortcast.networks.pretrained.copula import quantile_loss
from hortcast.networks.pretrained.planned import PlannedNetwork
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.targets.climate import climate_end
from hortcast.training.loop import Recipe, train

_RECIPE = Recipe(epochs=1, batch_size=DAY_HOURS, learning_rate=6e-5, clip=0.5)
_HELD_OUT_HOURS, _LONGEST_HOURS = 10 * DAY_HOURS, 120 * DAY_HOURS
_LEAST_WINDOWS, _MOST_WINDOWS = 14 * DAY_HOURS, 720
_LEAST_GAIN = 0.01  # smaller gains over ten days are mostly luck


def finetune(network: PlannedNetwork, site: Site, seed: int) -> tuple[PlannedNetwork, int] | None:
    """A copy tuned on all but the last ten days, and the row where those begin; None unless it did better there."""
    end = climate_end(site)
    split = end - _HELD_OUT_HOURS
    rows = usable_rows(site, end - _LONGEST_HOURS, max(split - HORIZON, 0), 1)
    held_out = usable_rows(site, split, end - HORIZON // 2, STRIDE)
    if len(rows) < _LEAST_WINDOWS or len(held_out) < _HELD_OUT_HOURS // 10:
        return None
    rng = np.random.default_rng(seed)
    tuned, chosen = copy.deepcopy(network), rng.permutation(rows)[:_MOST_WINDOWS]
    history = train(tuned, _loss, _examples(site, chosen), _examples(site, held_out), _RECIPE, seed=seed)
    if min(history.validation) > (1 - _LEAST_GAIN) * history.validation[0]:
        return None
    return tuned.half().float(), split  # as it will be stored, so that a saved model forecasts the same


def _examples(site: Site, rows: np.ndarray) -> list[Tensor]:
    windows, measured = replay(site, rows, INPUTS, CONTEXT_HOURS, HORIZON)
    windows.ahead[::3] = np.nan  # it must go on working without a weather forecast
    return [torch.tensor(array) for array in (windows.history, windows.ahead, measured)]


def _loss(network: PlannedNetwork, history: Tensor, ahead: Tensor, measured: Tensor) -> Tensor:
    paths, unit = network.read(history, ahead, history.new_zeros(len(history)))
    known = ~measured.isnan()
    losses = quantile_loss(paths.quantiles, measured.nan_to_num()) / unit * known
    return losses.sum() / known.sum().clamp(min=1)
