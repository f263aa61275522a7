"""The probabilistic CNN and LSTM of doi:10.3390/agriculture15232461, for every hour up to 24."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
import torch

from hortcast.errors import NotEnoughData
from hortcast.forecasters.base import State
from hortcast.forecasters.climate.base import HORIZON, ClimateForecaster
from hortcast.forecasters.climate.distribution import KNOTS, Distribution, fading_correlation
from hortcast.forecasters.climate.windows import Windows, carried_forward, forecastable, replay, usable_rows
from hortcast.glossary import CLIMATE, WEATHER
from hortcast.messages import Message
from hortcast.networks.microclimate import ProbabilisticNetwork
from hortcast.networks.microclimate.gaussian import unpack
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.targets.climate import climate_end
from hortcast.training.features import TIME_FEATURES, MinMax, cyclic_time, input_columns
from hortcast.training.loop import Recipe, apply, seeded, train

_RECIPE = Recipe(
    epochs=30, batch_size=64, learning_rate=1e-3, patience=4, epsilon=1e-6, weight_decay=0.05, clip=1.0
)
_WINDOW = DAY_HOURS
_LONGEST_TRAINING = 365 * DAY_HOURS
_VALIDATION_SHARE = 0.2
_BLIND_SHARE = 0.3  # of training windows, which lose some or all of the weather ahead
_UNIT = 0.2  # changes are learnt in fifths of a variable's range, so that their spread is near 1


class PaperNetwork(ClimateForecaster):
    """Trained on the site alone, in time order, by negative log likelihood.

    The paper predicts the change from now. Over a whole day that would mean learning the daily cycle through
    a mean over time, so here the change is from the same hour yesterday.
    """

    context_hours = 4 * DAY_HOURS  # more than the network reads, so that gaps can be filled from before
    max_horizon = HORIZON
    network: ProbabilisticNetwork
    scaler: MinMax
    timezone: str
    hour_to_hour: np.ndarray

    @property
    def description(self) -> Message:
        return Message("forecast.model_probabilistic", model=self.name)

    @classmethod
    def fit(
        cls,
        site: Site,
        target: str,
        name: str,
        seed: int = 0,
        *,
        epochs: int = _RECIPE.epochs,
        batch_size: int = _RECIPE.batch_size,
        learning_rate: float = _RECIPE.learning_rate,
    ) -> Self:
        variables, end = forecastable(site), climate_end(site)
        rows = usable_rows(site, end - _LONGEST_TRAINING, end, 1)
        if len(rows) < 4 * HORIZON:
            raise NotEnoughData(Message("training.needs_a_week", model=name))
        split = rows[-max(int(_VALIDATION_SHARE * len(rows)), HORIZON)]
        learnt_from = site.for_models.hourly.iloc[:split]
        model = cls(name, variables, [*CLIMATE, *input_columns(learnt_from)])
        model.timezone = site.timezone
        model.scaler = MinMax.fit(learnt_from.reindex(columns=model.inputs).to_numpy(np.float32))
        model.network = model._new_network(seed)
        rng = np.random.default_rng(seed)
        training, validation = (
            model._examples(site, part, rng) for part in (rows[rows + HORIZON <= split], rows[rows >= split])
        )
        recipe = replace(_RECIPE, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
        loss, progress = ProbabilisticNetwork.loss, Message("training.progress", model=name)
        train(model.network, loss, training, validation, recipe, seed=seed, progress=progress)
        errors = (validation[0] - unpack(apply(model.network, *validation[1:]))[0]).nan_to_num().numpy()
        model.hour_to_hour = (errors[:, 1:] * errors[:, :-1]).mean((0, 1)) / (
            np.mean(errors**2, (0, 1)) + 1e-9
        )
        model.calibrate(site, trust_days=0.5, first_row=split)
        return model

    def uncalibrated(self, windows: Windows) -> Distribution:
        yesterday, *inputs = self._inputs(windows)
        hours = windows.ahead.shape[1]
        change, factor = (part[:, :hours].numpy() for part in unpack(apply(self.network, *inputs)))
        spread = np.linalg.norm(factor, axis=-1, keepdims=True)
        scaled = (yesterday[:, :hours].numpy() + _UNIT * change)[..., None] + _UNIT * spread * KNOTS
        quantiles = self.scaler.low[: len(CLIMATE), None] + self.scaler.span[: len(CLIMATE), None] * scaled
        return Distribution(
            quantiles, factor / spread, fading_correlation(len(change), hours, self.hour_to_hour)
        )

    def state(self) -> State:
        settings, arrays = super().state()
        arrays |= {"low": self.scaler.low, "span": self.scaler.span, "hour_to_hour": self.hour_to_hour}
        arrays |= {f"network.{name}": tensor.numpy() for name, tensor in self.network.state_dict().items()}
        return settings | {"timezone": self.timezone}, arrays

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        model, (settings, arrays) = super().from_state(target, name, state), state
        model.timezone, model.hour_to_hour = settings["timezone"], arrays["hour_to_hour"]
        model.scaler, model.network = MinMax(arrays["low"], arrays["span"]), model._new_network(0)
        model.network.load_state_dict(
            {key: torch.tensor(arrays[f"network.{key}"]) for key in model.network.state_dict()}
        )
        return model

    def _new_network(self, seed: int) -> ProbabilisticNetwork:
        features = len(self.inputs) + len(TIME_FEATURES)
        known = features + len(CLIMATE) + HORIZON * (sum(name in self.inputs for name in WEATHER) + 1)
        with seeded(seed):
            return ProbabilisticNetwork(self.name, features, len(CLIMATE), HORIZON, known)

    def _examples(self, site: Site, rows: np.ndarray, rng: np.random.Generator) -> list[torch.Tensor]:
        windows, measured = replay(site, rows, self.inputs, self.context_hours, HORIZON)
        reach = np.where(
            rng.random(len(rows)) < _BLIND_SHARE, rng.integers(-2 * HORIZON, HORIZON, len(rows)), HORIZON
        )
        ahead = np.where((np.arange(HORIZON) < reach[:, None])[..., None], windows.ahead, np.nan)
        yesterday, *inputs = self._inputs(replace(windows, ahead=ahead))
        future = (measured - self.scaler.low[: len(CLIMATE)]) / self.scaler.span[: len(CLIMATE)]
        return [(torch.tensor(future) - yesterday) / _UNIT, *inputs]

    def _inputs(self, windows: Windows) -> tuple[torch.Tensor, ...]:
        """The last day's climate, the window, and what joins after the encoder; all scaled."""
        count = len(windows.history)
        past = np.nan_to_num(self.scaler(carried_forward(windows.history)[:, -_WINDOW - 1 :]), nan=0.5)
        history, since_yesterday = past[:, 1:], (past[:, -1] - past[:, 0])[:, : len(CLIMATE)] / _UNIT
        times = windows.starts.repeat(_WINDOW) + pd.to_timedelta(np.tile(np.arange(-_WINDOW, 0), count), "h")
        window = np.concatenate(
            [history, cyclic_time(times, self.timezone).reshape(count, _WINDOW, -1)], axis=-1
        )

        names = [name for name in WEATHER if name in self.inputs]
        columns = [self.inputs.index(name) for name in names]
        ahead = np.full((count, HORIZON, len(names)), np.nan, np.float32)
        ahead[:, : windows.ahead.shape[1]] = windows.ahead[..., [WEATHER.index(name) for name in names]]
        ahead = (ahead - self.scaler.low[columns]) / self.scaler.span[columns]
        given = ~np.isnan(ahead)
        weather = np.nan_to_num((ahead - history[..., columns]) / _UNIT).reshape(count, -1)
        known = np.concatenate(
            [window[:, -1], since_yesterday, weather, given.sum(axis=-1) / max(len(names), 1)], axis=-1
        )
        return tuple(
            torch.tensor(array, dtype=torch.float32)
            for array in (history[..., : len(CLIMATE)], window, known)
        )
