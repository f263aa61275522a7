"""The default climate model: whatever did best on the site's own earlier data."""

from dataclasses import replace
from typing import Self

import numpy as np

from hortcast.faults.exclusion import recent_faults, without
from hortcast.forecasters.base import State
from hortcast.forecasters.climate.baselines import BASELINES, Baseline
from hortcast.forecasters.climate.distribution import Distribution
from hortcast.forecasters.climate.finetuning import finetune
from hortcast.forecasters.climate.pretrained import TRUST_DAYS, Pretrained, shipped_network
from hortcast.forecasters.climate.windows import Windows, forecastable
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.networks.pretrained.context import INPUTS
from hortcast.site import Site

_SHARES = (0.5, 1.0)
_LEAST_WINDOWS = 40  # about eight days of replayed forecasts
_LEAST_GAIN = 0.05  # smaller leads over a few weeks are mostly luck


class DefaultClimate(Pretrained):
    """The pretrained network, tuned where that helps, and for each variable any baseline that clearly does.

    Attributes:
        blend: By variable, a baseline's name and its share in the average of quantiles.
    """

    is_tuned: bool
    blend: dict[str, tuple[str, float]]

    @property
    def description(self) -> Message:
        blends = [
            Message("forecast.model_blend", variable=variable, baseline=BASELINES[name], share=share)
            for variable, (name, share) in self.blend.items()
        ]
        return Message(
            "forecast.model_default", network=super().description, is_tuned=self.is_tuned, blends=blends
        )

    @classmethod
    def fit(
        cls,
        site: Site,
        target: str,
        name: str,
        seed: int = 0,
        *,
        trust_days: float = TRUST_DAYS,
        tune: bool = True,
    ) -> Self:
        model, site = cls(name, forecastable(site), INPUTS), without(site, recent_faults(site))
        # What follows must be judged on hours that the network has not learnt from.
        tuned = finetune(shipped_network(), site, seed) if tune else None
        model.network, first_unseen = tuned or (shipped_network(), 0)
        model.is_tuned, model.blend = first_unseen > 0, {}
        replayed = model.recent_windows(site, first_unseen)
        if replayed and len(replayed[1]) >= _LEAST_WINDOWS:
            model.blend = model._best_blend(*replayed)
        model.calibrate(site, trust_days, first_unseen)
        return model

    def uncalibrated(self, windows: Windows) -> Distribution:
        distribution = super().uncalibrated(windows)
        # A baseline knows nothing of a plan, and would water down its effect.
        for variable, (name, share) in self.blend.items() if windows.plan is None else ():
            baseline = Baseline(name, CLIMATE, CLIMATE).uncalibrated(windows)
            distribution = _average(distribution, baseline, share * (np.array(CLIMATE) == variable))
        return distribution

    def state(self) -> State:
        settings, arrays = super().state()
        return settings | {"is_tuned": self.is_tuned, "blend": self.blend}, arrays

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        model = super().from_state(target, name, state)
        model.is_tuned = state[0]["is_tuned"]
        model.blend = {variable: tuple(choice) for variable, choice in state[0]["blend"].items()}
        return model

    def _best_blend(self, windows: Windows, measured: np.ndarray) -> dict[str, tuple[str, float]]:
        network = super().uncalibrated(windows)
        best = (1 - _LEAST_GAIN) * np.nansum(network.crps(measured), axis=(0, 1))
        blend: dict[str, tuple[str, float]] = {}
        for name in BASELINES:
            baseline = Baseline(name, CLIMATE, CLIMATE).uncalibrated(windows)
            for share in _SHARES:
                score = np.nansum(_average(network, baseline, np.array([share])).crps(measured), axis=(0, 1))
                blend |= {CLIMATE[index]: (name, share) for index in np.flatnonzero(score < best)}
                best = np.minimum(best, score)
        return blend


def _average(network: Distribution, baseline: Distribution, shares: np.ndarray) -> Distribution:
    return replace(
        network, quantiles=network.quantiles + shares[:, None] * (baseline.quantiles - network.quantiles)
    )
