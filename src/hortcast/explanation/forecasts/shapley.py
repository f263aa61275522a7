"""Shapley values of any function, by sampling orders of its inputs (Štrumbelj and Kononenko, 2014)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# From a reference's number and which inputs keep their real values (variant, input), to (variant, ...).
Play = Callable[[int, np.ndarray], np.ndarray]
_BATCH = 64


@dataclass(frozen=True, eq=False)
class Shares:
    """How the step from each reference to the real inputs divides among them.

    Attributes:
        prediction: The output for the real inputs.
        baselines: The output for each reference: array (reference, ...).
        shapley: Array (reference, input, ...). Over the inputs it adds up to prediction − baseline.
        occlusion: A second method: what is lost when that input alone takes the reference's values.
    """

    prediction: np.ndarray
    baselines: np.ndarray
    shapley: np.ndarray
    occlusion: np.ndarray


def divide(play: Play, inputs: int, references: int, budget: int, seed: int) -> Shares:
    """Share out ``play``'s output in about ``budget`` evaluations.

    Every order is also walked backward, which makes the result exact for effects of one or two inputs.
    """
    random = np.random.default_rng(seed)
    pairs = max(1, (budget // references - inputs) // max(2 * inputs, 1))
    prediction = play(0, np.ones((1, inputs), bool))[0]
    results = [_walk(play, reference, inputs, pairs, prediction, random) for reference in range(references)]
    return Shares(prediction, *map(np.array, zip(*results, strict=True)))


def _walk(
    play: Play, reference: int, inputs: int, pairs: int, prediction: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    turns = random.permuted(np.tile(np.arange(inputs), (pairs, 1)), axis=1)
    turns = np.r_[turns, inputs - 1 - turns]  # (order, input): when each input takes its real values
    chains = turns[:, None] < np.arange(inputs + 1)[:, None]
    wanted = np.r_[chains.reshape(len(turns) * (inputs + 1), inputs), ~np.eye(inputs, dtype=bool)]
    distinct, position = np.unique(wanted, axis=0, return_inverse=True)
    # The last in sorted order keeps every input real, and its output is known.
    batches = [distinct[:-1][start : start + _BATCH] for start in range(0, len(distinct) - 1, _BATCH)]
    outputs = np.concatenate([*(play(reference, batch) for batch in batches), prediction[None]])[
        position.ravel()
    ]
    walked = outputs[: len(outputs) - inputs].reshape(len(turns), inputs + 1, *prediction.shape)
    gains = np.diff(walked, axis=1)[np.arange(len(turns))[:, None], turns]
    return walked[0, 0], gains.mean(axis=0), prediction - outputs[len(outputs) - inputs :]
