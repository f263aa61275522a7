"""Every model by target and name: ``hortcast.fit`` and ``hortcast.load``."""

from pathlib import Path
from pkgutil import resolve_name

from hortcast.errors import InputError
from hortcast.forecasters.base import Forecaster, State, read_saved
from hortcast.site import Site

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


def fit(site: Site, target: str = "climate", model: str = "default", seed: int = 0) -> Forecaster:
    """Fit a model of ``"climate"``, ``"heat"``, ``"electricity"`` or ``"harvest"`` to a site."""
    return _find(target, model).fit(site, target, model, seed)


def load(folder: str | Path) -> Forecaster:
    """Open a model that ``save`` wrote. No stored code is run."""
    return rebuild(*read_saved(Path(folder)))


def rebuild(target: str, name: str, state: State) -> Forecaster:
    """The model that gave a state."""
    return _find(target, name).from_state(target, name, state)


def _find(target: str, name: str) -> type[Forecaster]:
    if target not in MODELS:
        raise InputError(f"There is no target {target!r}. Choose from: {', '.join(MODELS)}.")
    if name not in MODELS[target]:
        raise InputError(f"There is no {target} model {name!r}. Choose from: {', '.join(MODELS[target])}.")
    return resolve_name(f"hortcast.forecasters.{MODELS[target][name]}")
