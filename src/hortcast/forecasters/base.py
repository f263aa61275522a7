"""The one shape that every model has, and how it is stored."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.errors import Damaged, InputError
from hortcast.forecast import Forecast
from hortcast.output import write_json
from hortcast.packing import pack, unpack
from hortcast.results import MODEL_FILES, publishing
from hortcast.site import Site

FORMAT_VERSION = 2
_LOST_BLOCK = bytes(512)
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
        with publishing(Path(folder), MODEL_FILES, listed=False) as scratch:
            # The settings travel inside the weights' file, so that a model is never half of each of two.
            (scratch / "model.safetensors").write_bytes(pack(header, arrays))
            write_json(scratch / "model.json", header)


def read_saved(folder: Path) -> tuple[str, str, State]:
    """The target, name and state that ``Forecaster.save`` wrote."""
    try:
        content = (folder / "model.safetensors").read_bytes()
    except OSError as error:
        raise InputError(
            f"{folder} holds no readable hortcast model ({error}). "
            "Give the folder that has model.safetensors, or fit the model again."
        ) from error
    return state_in(content, str(folder))


def state_in(content: bytes, where: str) -> tuple[str, str, State]:
    """The same from the bytes of ``model.safetensors``."""
    try:
        header, arrays = unpack(content)
        version = header["version"]
        if version not in (1, FORMAT_VERSION):
            raise InputError(
                f"{where} is in model format {version}, and this hortcast reads up to {FORMAT_VERSION}. "
                "Upgrade hortcast."
            )
        # Format 1 has no checksum. Lost blocks read as zeros, though, and no trained weights are.
        if "checksum" not in header and (version > 1 or _LOST_BLOCK in content):
            raise Damaged("a part of it has been lost")
        return header["target"], header["name"], (header["settings"], arrays)
    except (Damaged, KeyError) as error:
        raise Damaged(
            f"{where} holds no readable hortcast model: it is damaged, or something else ({error}). "
            "Restore it from a copy, or fit the model again."
        ) from error
