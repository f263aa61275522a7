"""Every model by target and name: ``hortcast.fit`` and ``hortcast.load``."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from hortcast.errors import InputError
from hortcast.forecasters.base import USERS_CLASSES, Forecaster, read_saved
from hortcast.messages import Message
from hortcast.site import Site
from hortcast.targets import target_in

# Classes are named, not imported, so that a model without a network never loads torch.
_ENERGY = {
    "default": "energy.balance:EnergyBalance",
    "yesterday": "energy.naive:NaiveEnergy",
    "last_week": "energy.naive:NaiveEnergy",
}
MODELS: dict[str, dict[str, str]] = {
    "climate": {
        "default": "climate.default:DefaultClimate",
        "pretrained": "climate.pretrained:Pretrained",
        "cnn": "climate.paper:PaperNetwork",
        "lstm": "climate.paper:PaperNetwork",
        "persistence": "climate.baselines:Baseline",
        "yesterday": "climate.baselines:Baseline",
        "last_week": "climate.baselines:Baseline",
    },
    "heat": _ENERGY,
    "electricity": _ENERGY,
    "harvest": {"default": "harvest.growth:FruitGrowth", "run_rate": "harvest.naive:RunRate"},
}
_COLUMN = dict.fromkeys(
    ("default", "persistence", "yesterday", "last_week"), "columns.column:ColumnForecaster"
)


def fit(
    site: Site,
    target: str = "climate",
    model: str | type[Forecaster] = "default",
    seed: int = 0,
    **hyperparameters: Any,
) -> Forecaster:
    """Fit a model of ``"climate"``, ``"heat"``, ``"electricity"``, ``"harvest"`` or any logged column to a site.

    Args:
        model: A built-in's name, or your own subclass.
        hyperparameters: The keywords of that model's own ``fit``. Any other is a ``TypeError``.
    """
    if isinstance(model, str) and (
        negative := [
            key for key, value in hyperparameters.items() if isinstance(value, int | float) and value < 0
        ]
    ):
        raise InputError(Message("forecast.negative_hyperparameters", names=negative))
    target = target_in(site, target).name
    kind, name = (_find(target, model), model) if isinstance(model, str) else (model, model.name)
    return kind.fit(site, target, name, seed, **hyperparameters)


def load(folder: str | Path) -> Forecaster:
    """Open a model that ``save`` wrote. No stored code is run, so a class of your own must be imported first."""
    return rebuild(*read_saved(Path(folder)))


def rebuild(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Forecaster:
    """The model that gave ``Forecaster.stored``."""
    target, name, own = header["target"], header["name"], header.get("class")
    if own and own not in USERS_CLASSES:
        raise InputError(Message("storage.unknown_class", kind=own))
    kind = USERS_CLASSES[own] if own else _find(target, name)
    return kind.from_state(target, name, (header["settings"], arrays))


def _find(target: str, name: str) -> type[Forecaster]:
    models = MODELS.get(target, _COLUMN)
    if name not in models:
        raise InputError(Message("forecast.unknown_model", target=target, name=name, models=list(models)))
    return resolve_name(f"hortcast.forecasters.{models[name]}")
