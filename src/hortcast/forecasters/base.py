"""The one shape that every model has, and how it is stored."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy

from hortcast.errors import InputError
from hortcast.forecast import Forecast
from hortcast.output import jsonable, staging, write_json
from hortcast.site import Site

FORMAT_VERSION = 1
State = tuple[dict[str, Any], dict[str, np.ndarray]]


class Forecaster(ABC):
    """A fitted model of one ``target``; ``name`` is what ``hortcast.fit`` knows it by."""

    target: str
    name: str

    @classmethod
    @abstractmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0) -> Self:
        """Learn from everything in ``site``. Raises ``NotEnoughData`` when that is too little."""

    @abstractmethod
    def predict(
        self,
        site: Site,
        weather: pd.DataFrame | None = None,
        *,
        horizon: int | None = None,
        samples: int = 1000,
        seed: int = 0,
        measured_weather: bool = True,
    ) -> Forecast:
        """Forecast ``horizon`` steps from where the site's data ends.

        Args:
            measured_weather: True takes ``weather`` as exact; False as a forecast, with errors of its own.
        """

    @abstractmethod
    def state(self) -> State:
        """Everything that was learnt: settings for JSON, and arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        """Rebuild the model that gave ``state``."""

    def save(self, folder: str | Path) -> None:
        """Write ``model.safetensors``, which holds the whole model, and ``model.json`` to read."""
        settings, arrays = self.state()
        header = {"version": FORMAT_VERSION, "target": self.target, "name": self.name, "settings": settings}
        contiguous = {key: np.array(array, order="C") for key, array in arrays.items()}
        # The settings travel inside the weights' file, so one rename replaces a model whole.
        content = safetensors.numpy.save(contiguous, {"hortcast": json.dumps(jsonable(header))})
        with staging(Path(folder)) as scratch:
            (scratch / "model.safetensors").write_bytes(content)
            write_json(scratch / "model.json", header)


def read_saved(folder: Path) -> tuple[str, str, State]:
    """The target, name and state that ``Forecaster.save`` wrote."""
    try:
        with safetensors.safe_open(folder / "model.safetensors", "numpy") as file:
            header = json.loads(file.metadata()["hortcast"])
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
        version = header["version"]
    except (OSError, safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} holds no readable hortcast model ({error}). "
            "Give the folder that has model.safetensors, or fit the model again."
        ) from error
    if version != FORMAT_VERSION:
        raise InputError(
            f"{folder} is in model format {version}, and this hortcast reads {FORMAT_VERSION}. "
            "Upgrade hortcast."
        )
    return header["target"], header["name"], (header["settings"], arrays)
