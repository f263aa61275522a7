"""The small networks that weigh the evidence. ``training/faults.py`` makes them, and NumPy runs them."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load


@dataclass(frozen=True, eq=False)
class Classifier:
    """Perceptrons whose log-odds are averaged. Each layer is an array (member, input and bias, output)."""

    layers: list[np.ndarray]

    def log_odds(self, evidence: np.ndarray) -> np.ndarray:
        """Array (hour, each kind and then any fault at all)."""
        values = evidence
        for depth, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ layer[:, :-1] + layer[:, -1:]
        return values.mean(axis=0)


def stored(content: bytes) -> Classifier:
    """The one in a file of weights."""
    layers = load(content)
    return Classifier([layers[name].astype(np.float32) for name in sorted(layers)])


@cache
def shipped() -> Classifier:
    """The one that comes with hortcast."""
    return stored(files("hortcast").joinpath("weights/faults.safetensors").read_bytes())
