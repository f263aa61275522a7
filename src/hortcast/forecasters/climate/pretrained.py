"""The network that was pretrained on simulated greenhouses, as a forecaster."""

from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np
import safetensors.torch
import torch

from hortcast.forecasters.base import State
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.distribution import Distribution
from hortcast.forecasters.climate.windows import Windows, forecastable
from hortcast.networks.pretrained.context import CONTEXT_HOURS, INPUTS, MAX_HORIZON
from hortcast.networks.pretrained.copula import time_correlation
from hortcast.networks.pretrained.greenhouse import GreenhouseNetwork
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.training.loop import seeded

TRUST_DAYS = 12
_BATCH = 64


class Pretrained(ClimateForecaster):
    """The shipped weights as they are, with bands calibrated on the site."""

    context_hours = CONTEXT_HOURS
    max_horizon = MAX_HORIZON
    network: GreenhouseNetwork

    @property
    def description(self) -> str:
        return "Pretrained network"

    @classmethod
    def fit(
        cls, site: Site, target: str, name: str, seed: int = 0, *, trust_days: float = TRUST_DAYS
    ) -> Self:
        """The network's own spread counts for as much as ``trust_days`` of errors."""
        model = cls(name, forecastable(site), INPUTS)
        model.network = shipped_network()
        model.calibrate(site, trust_days)
        return model

    @torch.inference_mode()
    def uncalibrated(self, windows: Windows) -> Distribution:
        hours = windows.ahead.shape[1]
        ahead = np.pad(windows.ahead, ((0, 0), (0, -hours % DAY_HOURS), (0, 0)), constant_values=np.nan)
        is_forecast = ~np.isnan(ahead).all(axis=(1, 2)) & np.logical_not(windows.measured_weather)
        inputs = (
            torch.tensor(array, dtype=torch.float32).split(_BATCH)
            for array in (windows.history, ahead, is_forecast)
        )
        outputs = [self.network(*batch) for batch in zip(*inputs, strict=True)]
        quantiles, factor, persistence = (torch.cat(part)[:, :hours] for part in zip(*outputs, strict=True))
        return Distribution(quantiles.numpy(), factor.numpy(), time_correlation(persistence).numpy())

    def state(self) -> State:
        # The weights are stored too, so that a later release's weights never change a saved model.
        settings, arrays = super().state()
        return settings, arrays | {
            f"network.{name}": x.half().numpy() for name, x in self.network.state_dict().items()
        }

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        model = super().from_state(target, name, state)
        weights = {
            key.removeprefix("network."): torch.tensor(x)
            for key, x in state[1].items()
            if key.startswith("network.")
        }
        model.network = network_with(weights)
        return model


@cache
def shipped_network() -> GreenhouseNetwork:
    """The network in the package. It is shared: copy it before training it."""
    return network_with(
        safetensors.torch.load(files("hortcast").joinpath("weights/climate.safetensors").read_bytes())
    )


def network_with(weights: dict[str, torch.Tensor]) -> GreenhouseNetwork:
    """A network ready to forecast, built without touching the caller's random stream."""
    with seeded(0):
        network = GreenhouseNetwork()
    network.load_state_dict(weights)
    return network.eval()
