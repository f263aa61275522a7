"""The network that was pretrained on simulated greenhouses, as a forecaster."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np
import safetensors.torch
import torch

from hortcast.faults.exclusion import recent_faults, without
from hortcast.forecast import Forecast
from hortcast.forecasters.base import State
from hortcast.forecasters.climate.base import HORIZON, ClimateForecaster, recent_rows
from hortcast.forecasters.climate.distribution import Distribution
from hortcast.forecasters.climate.quarter_windows import are_fine, last_quarters
from hortcast.forecasters.climate.week import week_ahead
from hortcast.forecasters.climate.windows import Windows, forecastable, replay
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.networks.pretrained.context import CONTEXT_HOURS, INPUTS, MAX_HORIZON
from hortcast.networks.pretrained.copula import time_correlation
from hortcast.networks.pretrained.planned import PlannedNetwork, with_later_parts
from hortcast.networks.pretrained.quarter_features import PAST, Features
from hortcast.networks.pretrained.quarters import Refined
from hortcast.networks.pretrained.settings import RECORDS
from hortcast.outlook import Outlook
from hortcast.periods import DAY, DAY_HOURS, QUARTER
from hortcast.site import Site
from hortcast.training.loop import seeded

TRUST_DAYS = 12
_BATCH, _QUARTER_BATCH = 64, 16
_PLANNED_STRIDE = 11  # hours between the replayed forecasts that calibrate those under a plan


class Pretrained(ClimateForecaster):
    """The shipped weights as they are, with bands calibrated on the site.

    Attributes:
        planned_spread: Calibration factors (variable) under a plan.
        sharpens: Whether the last quarter-hours bear on the first hours. A model that was saved before there
            were any forecasts its hours as it did.
    """

    context_hours = CONTEXT_HOURS
    max_horizon = MAX_HORIZON
    network: PlannedNetwork
    planned_spread: np.ndarray
    other_steps = (QUARTER, DAY)
    sharpens = True

    @property
    def description(self) -> Message:
        return Message("forecast.model_pretrained")

    @classmethod
    def fit(
        cls, site: Site, target: str, name: str, seed: int = 0, *, trust_days: float = TRUST_DAYS
    ) -> Self:
        """The network's own spread counts for as much as ``trust_days`` of errors."""
        model = cls(name, forecastable(site), INPUTS)
        model.network = shipped_network()
        model.calibrate(without(site, recent_faults(site)), trust_days)
        return model

    def reads(self, outlook: Outlook) -> Sequence[str]:
        return self.inputs if outlook.plan is None else RECORDS

    def window(self, site: Site, outlook: Outlook, horizon: int) -> Windows:
        window = super().window(site, outlook, horizon).under(outlook.plan)
        return replace(
            window, quarters=last_quarters(site, INPUTS, window.starts[0], PAST) if self.sharpens else None
        )

    def calibrate(self, site: Site, trust_days: float, first_row: int = 0) -> None:
        super().calibrate(site, trust_days, first_row)
        self._calibrate_plans(site, trust_days, first_row)
        self.calibrate_quarters(site, trust_days, first_row)

    def _calibrate_plans(self, site: Site, trust_days: float, first_row: int) -> None:
        self.planned_spread = np.ones(self.spread.shape[1])
        if len(rows := recent_rows(site, first_row, _PLANNED_STRIDE)):
            as_set = replay(site, rows, RECORDS, self.context_hours, HORIZON, as_set=True)
            self.planned_spread[:] = self._spread_for(*as_set, trust_days)

    def distribution(self, windows: Windows) -> Distribution:
        if windows.quarters is None:
            return super().distribution(windows)
        longer = windows.of_at_least(DAY_HOURS)
        hourly = self.uncalibrated(longer)
        unplanned = hourly if windows.plan is None else self.uncalibrated(longer.without_plan(len(INPUTS)))
        refined = self._refined(windows, unplanned)
        sharpened = refined.sharpened(torch.tensor(hourly.quantiles), windows.plan is not None).numpy()
        quantiles = np.where(are_fine(windows)[:, None, :, None], sharpened, hourly.quantiles)
        own = self.calibrated(replace(hourly, quantiles=quantiles), longer)
        return own.during(slice(windows.ahead.shape[1]))

    def calibrated(self, own: Distribution, windows: Windows) -> Distribution:
        return super().calibrated(own, windows) if windows.plan is None else own.widened(self.planned_spread)

    def by_quarter(self, windows: Windows) -> Distribution:
        blind_to_plan = windows.without_plan(len(INPUTS))
        unplanned = self.uncalibrated(blind_to_plan)
        refined = self._refined(windows, unplanned)
        own = _as_distribution(*refined.paths).widened(self.quarter_spread)
        if windows.plan is None:
            return own
        planned = self.calibrated(self.uncalibrated(windows), windows)
        all_three = own, self.calibrated(unplanned, blind_to_plan), planned
        moved = refined.under_plan(*(torch.tensor(each.quantiles, dtype=torch.float32) for each in all_three))
        return replace(own, quantiles=moved.numpy())

    def days(self, site: Site, outlook: Outlook, days: int, samples: int, seed: int) -> Forecast:
        return week_ahead(self, site, outlook, days, samples, seed)

    @torch.inference_mode()
    def _refined(self, windows: Windows, unplanned: Distribution) -> Refined:
        assert windows.quarters is not None
        quarters = np.concatenate(
            [windows.quarters[:, -PAST:, : len(INPUTS)], windows.quarters[:, -PAST:, -len(CLIMATE) :]], -1
        )
        read = _in_batches(self.network.quarters.reader, _QUARTER_BATCH, quarters, unplanned.quantiles)
        return self.network.quarters.weigh(Features(*read))

    @torch.inference_mode()
    def uncalibrated(self, windows: Windows) -> Distribution:
        hours, ahead = windows.ahead.shape[1], in_whole_days(windows.ahead)
        is_forecast = ~np.isnan(ahead).all(axis=(1, 2)) & np.logical_not(windows.measured_weather)
        plan = [] if windows.plan is None else [in_whole_days(windows.plan)]
        outputs = _in_batches(self.network, _BATCH, windows.history, ahead, is_forecast, *plan)
        return _as_distribution(*(part[:, :hours] for part in outputs))

    def state(self) -> State:
        # The weights are stored too, so that a later release's weights never change a saved model.
        settings, arrays = super().state()
        arrays |= {f"network.{name}": x.half().numpy() for name, x in self.network.state_dict().items()}
        return settings | {"sharpens": self.sharpens}, arrays | {"planned_spread": self.planned_spread}

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        model = super().from_state(target, name, state)
        weights = {
            key.removeprefix("network."): torch.tensor(x)
            for key, x in state[1].items()
            if key.startswith("network.")
        }
        model.network = network_with(with_later_parts(weights, shipped_network().state_dict()))
        model.planned_spread = state[1].get("planned_spread", model.spread[1])
        model.sharpens = state[0].get("sharpens", False)
        return model


class CalibratedOnDemand(Pretrained):
    """The same for one question's hourly forecasts, and not to be saved.

    Of its three spreads (blind, with weather and under a plan) it works out only those that are asked for.
    """

    name = "pretrained"

    def calibrate(self, site: Site, trust_days: float, first_row: int = 0) -> None:
        self._asked = site, trust_days, first_row
        self.spread, self.planned_spread = np.full_like(self.spread, np.nan), np.full(len(CLIMATE), np.nan)

    def calibrated(self, own: Distribution, windows: Windows) -> Distribution:
        site, trust_days, first_row = self._asked
        if windows.plan is None:
            for has_weather in np.unique(~np.isnan(windows.ahead).all(axis=-1)).tolist():
                if np.isnan(self.spread[int(has_weather)]).any():
                    past, measured = self.recent_windows(site, first_row) or (None, np.empty(0))
                    given = past and (past if has_weather else past.blind())
                    self.spread[int(has_weather)] = (
                        self._spread_for(given, measured, trust_days) if given else 1
                    )
        elif np.isnan(self.planned_spread).any():
            self._calibrate_plans(site, trust_days, first_row)
        return super().calibrated(own, windows)


def _in_batches(network: torch.nn.Module, size: int, *arrays: np.ndarray) -> list[torch.Tensor]:
    """Each of a network's outputs, worked out for ``size`` windows at a time."""
    inputs = (torch.tensor(array, dtype=torch.float32).split(size) for array in arrays)
    outputs = [network(*batch) for batch in zip(*inputs, strict=True)]
    return [torch.cat(part) for part in zip(*outputs, strict=True)]


def _as_distribution(
    quantiles: torch.Tensor, factor: torch.Tensor, persistence: torch.Tensor
) -> Distribution:
    return Distribution(quantiles.numpy(), factor.numpy(), time_correlation(persistence).numpy())


def in_whole_days(ahead: np.ndarray) -> np.ndarray:
    """An array (..., hour, column) with NaN up to the end of its last day."""
    padding = [(0, 0)] * (ahead.ndim - 2) + [(0, -ahead.shape[-2] % DAY_HOURS), (0, 0)]
    return np.pad(ahead, padding, constant_values=np.nan)


@cache
def shipped_network() -> PlannedNetwork:
    """The network in the package. It is shared: copy it before training it."""
    return network_with(
        safetensors.torch.load(files("hortcast").joinpath("weights/climate.safetensors").read_bytes())
    )


@torch.inference_mode(False)  # or whoever asked first would decide whether it can be trained and exported
def network_with(weights: dict[str, torch.Tensor]) -> PlannedNetwork:
    """A network ready to forecast, built without touching the caller's random stream."""
    with seeded(0):
        network = PlannedNetwork()
    network.load_state_dict(weights)
    return network.eval()
