"""The default climate model as ONNX: raw measurements in, calibrated quantiles and a copula out."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from hortcast import __version__
from hortcast.errors import InputError
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.climate.distribution import KNOTS, LEVELS
from hortcast.forecasters.climate.pretrained import Pretrained, shipped_network
from hortcast.glossary import CLIMATE, PLAN, QUANTITIES, WEATHER, unit
from hortcast.messages import Message
from hortcast.networks.pretrained.context import CONTEXT_HOURS, INPUTS, INSIDE, OUTSIDE
from hortcast.networks.pretrained.copula import Paths, time_correlation
from hortcast.networks.pretrained.planned import PlannedNetwork
from hortcast.networks.pretrained.quarter_features import LEADS, PAST
from hortcast.networks.pretrained.settings import RECORDS
from hortcast.periods import DAY_HOURS, HOUR, HOUR_QUARTERS, QUARTER
from hortcast.storage.files import write_json
from hortcast.storage.results import onnx_files, publishing
from hortcast.targets import step_of

FORMAT_VERSION = 1


class _Calibrated(nn.Module):
    def __init__(self, network: PlannedNetwork, spread: np.ndarray) -> None:
        super().__init__()
        self.network, self.spread = network, torch.tensor(spread, dtype=torch.float32)
        self.bounds = torch.tensor([QUANTITIES[name].bounds for name in CLIMATE]).float()

    def forward(
        self, history: Tensor, weather: Tensor, is_forecast: Tensor, plan: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        own, quantiles = self.both(history, weather, is_forecast, plan)
        return self.bounded(quantiles), own.factor, time_correlation(own.persistence)

    def both(
        self, history: Tensor, weather: Tensor, is_forecast: Tensor, plan: Tensor | None = None
    ) -> tuple[Paths, Tensor]:
        """The network's own forecast, and the calibrated quantiles."""
        known = (~history[..., OUTSIDE].isnan()).any(1, keepdim=True)
        given = (~weather.isnan() & known).any(-1, keepdim=True)
        own = self.network(history, weather, is_forecast * given.any(1)[:, 0], plan)
        return own, _widened(own.quantiles, torch.where(given, self.spread[1], self.spread[0]))

    def bounded(self, quantiles: Tensor) -> Tensor:
        return quantiles.maximum(self.bounds[:, :1]).minimum(self.bounds[:, 1:])


class _ByQuarter(nn.Module):
    def __init__(self, hourly: _Calibrated, planned: _Calibrated, spread: np.ndarray, steps: int) -> None:
        super().__init__()
        self.hourly, self.planned, self.steps = hourly, planned, steps
        self.spread = torch.tensor(spread, dtype=torch.float32)

    def forward(
        self,
        history: Tensor,
        last_readings: Tensor,
        weather: Tensor,
        is_forecast: Tensor,
        plan: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        by_hour = history.unflatten(1, (-1, HOUR_QUARTERS))
        hours = by_hour.nan_to_num().sum(2) / (~by_hour.isnan()).float().sum(2)
        recent = history[:, -PAST:, : len(INPUTS)]
        own, unplanned = self.hourly.both(hours[..., : len(INPUTS)], weather, is_forecast)
        quarters = torch.cat([recent, last_readings - recent[..., INSIDE]], -1)
        refined = self.hourly.network.quarters(quarters, own.quantiles)
        quantiles, factor, persistence = refined.paths
        quantiles = _widened(quantiles, self.spread)
        if plan is not None:
            quantiles = refined.under_plan(
                quantiles, unplanned, self.planned.both(hours, weather, is_forecast, plan)[1]
            )
        quantiles, factor, persistence = (part[:, : self.steps] for part in (quantiles, factor, persistence))
        return self.hourly.bounded(quantiles), factor, time_correlation(persistence)


def _widened(quantiles: Tensor, by: Tensor) -> Tensor:
    median = quantiles[..., len(KNOTS) // 2, None]
    return median + by[..., None] * (quantiles - median)


def export_onnx(
    model: Forecaster | None, path: Path, horizon: int = 24, with_plan: bool = False, step: str = "1h"
) -> None:
    """Write ``path`` and, beside it, a JSON description of its inputs and outputs.

    ``model`` is a fitted ``default`` or ``pretrained`` climate model; None is the shipped network, uncalibrated.
    ``with_plan`` adds the input ``plan``, and the rest of the settings to ``history``. With a ``step`` of "15min",
    ``horizon`` counts quarter-hours.
    """
    length = step_of(step)
    is_fine = length == QUARTER
    horizons = range(1, LEADS + 1) if is_fine else (24, 48)
    if length not in (HOUR, QUARTER) or horizon not in horizons or path.suffix != ".onnx":
        raise InputError(Message("storage.bad_export", quarters=LEADS))
    # Under a plan, no baseline is averaged into the hours. The quarters rest on the hours without one too.
    if model is not None and not (
        isinstance(model, Pretrained) and ((with_plan and not is_fine) or not getattr(model, "blend", None))
    ):
        raise InputError(Message("storage.not_exportable"))
    network, ones = model.network if model else shipped_network(), np.ones(len(CLIMATE))
    hourly = _Calibrated(network, model.spread if model else np.tile(ones, (2, 1)))
    planned = _Calibrated(network, np.tile(model.planned_spread if model else ones, (2, 1)))
    module: nn.Module = planned if with_plan else hourly
    description = _describe(horizon, with_plan)
    if is_fine:
        module = _ByQuarter(hourly, planned, model.quarter_spread if model else ones, horizon)
        description = _describe_quarters(horizon, with_plan)
    example = tuple(torch.zeros(given["shape"]) for given in description["inputs"].values())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it reports each missing torchvision operator
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            example,
            input_names=list(description["inputs"]),
            output_names=list(description["outputs"]),
            dynamo=True,
            verbose=False,
            optimize=False,  # which takes minutes, and runtimes do it themselves
        )
    assert program is not None
    optimizer.fold_constants(program.model)  # or ONNX Runtime warns of each cast
    optimizer.remove_unused_nodes(program.model)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this installation
    program.model.metadata_props["hortcast"] = json.dumps(description)
    with publishing(path.parent, onnx_files(path), listed=False) as scratch:
        program.save(scratch / path.name, external_data=False)
        write_json(scratch / f"{path.name}.json", description)


def _describe(horizon: int, with_plan: bool, step: str = "hour") -> dict[str, Any]:
    def columns(names: tuple[str, ...]) -> list[dict[str, str]]:
        return [{"name": name, "unit": unit(name)} for name in names]

    recorded = RECORDS if with_plan else INPUTS
    plan = {
        "shape": [1, horizon, len(PLAN)],
        "meaning": "Hourly settings for the hours to forecast. NaN stays as usual. A setting that the history lacks "
        "is not used, but for the heating, ventilation and CO₂ setpoints.",
        "columns": columns(PLAN),
    }
    return {
        "version": FORMAT_VERSION,
        "hortcast": __version__,
        "type": "float32",
        "inputs": {
            "history": {
                "shape": [1, CONTEXT_HOURS, len(recorded)],
                "meaning": "Hourly means, oldest first, up to the hour before the forecast. NaN where not measured.",
                "columns": columns(recorded),
            },
            "weather": {
                "shape": [1, horizon, len(WEATHER)],
                "meaning": "Hourly means for the hours to forecast. NaN where not known.",
                "columns": columns(WEATHER),
            },
            "is_forecast": {
                "shape": [1],
                "meaning": "1 when weather is a weather forecast, 0 when it is exact.",
            },
            **({"plan": plan} if with_plan else {}),
        },
        "outputs": {
            "quantiles": {
                "shape": [1, horizon, len(CLIMATE), len(KNOTS)],
                "meaning": "Ignore a variable that was not measured in the last 72 hours.",
                "variables": columns(CLIMATE),
                "levels": LEVELS.tolist(),
                "normal_scores": KNOTS.round(1).tolist(),
            },
            "factor": {
                "shape": [1, horizon, len(CLIMATE), len(CLIMATE)],
                "meaning": f"Each {step}'s Cholesky factor: it turns three independent components into normal scores.",
            },
            "in_time": {
                "shape": [1, len(CLIMATE), horizon, horizon],
                "meaning": f"Each component's correlation between {step}s.",
            },
        },
    }


def _describe_quarters(steps: int, with_plan: bool) -> dict[str, Any]:
    """The weather and the plan stay hourly, for a day that is counted from the forecast's start."""
    inputs, description = _describe(DAY_HOURS, with_plan)["inputs"], _describe(steps, with_plan, "step")
    history = inputs.pop("history")
    history["shape"][1] *= HOUR_QUARTERS
    history["meaning"] = (
        "Means by the quarter-hour, oldest first, up to the forecast's start. NaN where not measured."
    )
    last_readings = {
        "shape": [1, PAST, len(CLIMATE)],
        "meaning": "The mean of the last five minutes of each of the latest quarters. NaN where not known.",
        "columns": history["columns"][: len(CLIMATE)],
    }
    for name in {"weather", "plan"} & set(inputs):
        inputs[name]["meaning"] += " Its hours are counted from the forecast's start."
    return description | {
        "step_minutes": 15,
        "inputs": {"history": history, "last_readings": last_readings} | inputs,
    }
