"""One trial of the grid: train a network and predict the test rows. Trials are independent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hortcast.explanation.permutation import permutation_importance
from hortcast.networks.microclimate import (
    DeterministicNetwork,
    ProbabilisticNetwork,
    count_flops,
    count_parameters,
)
from hortcast.networks.microclimate.gaussian import unpack
from hortcast.networks.microclimate.keras import set_keras_defaults
from hortcast.periods import DAY_HOURS
from hortcast.studies.microclimate.preprocessing import group_of
from hortcast.studies.microclimate.protocols import LEAD, Dataset
from hortcast.training.features import TIME_FEATURES, MinMax
from hortcast.training.loop import Recipe, apply, seeded, train

NETWORKS = ("cnn", "lstm", "cnn_deterministic", "lstm_deterministic")
FEATURED = "cnn"
CYCLIC_WIND = "cnn_cyclic_wind"  # the featured network, with the wind's direction as a sine and a cosine
Result = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Trial:
    """One of ``NETWORKS``, with a window in hours and a seed."""

    dataset: Dataset
    model: str
    window: int
    seed: int
    recipe: Recipe
    most_examples: int | None = None
    with_importance: bool = False


def build(model: str, features: int, variables: int = 3) -> ProbabilisticNetwork | DeterministicNetwork:
    """One of ``NETWORKS``, as Keras would start it."""
    encoder, _, deterministic = model.partition("_")
    network = (DeterministicNetwork if deterministic else ProbabilisticNetwork)(encoder, features, variables)
    set_keras_defaults(network)
    return network


def examples(
    dataset: Dataset, rows: np.ndarray, window: int, scaler: MinMax | None = None
) -> tuple[Tensor, Tensor]:
    """The scaled changes (example, 1, variable), and the windows (example, hour, feature) that precede them."""
    scaled = torch.tensor((scaler or dataset.scaler())(dataset.features.to_numpy(np.float32))).nan_to_num(0.5)
    climate = scaled[:, : dataset.measured.shape[1]]
    return (climate[rows + LEAD] - climate[rows])[:, None], scaled[rows[:, None] + np.arange(1 - window, 1)]


def run_trial(trial: Trial) -> Result:
    """The test ``rows``, their predicted ``centre`` and ``covariance`` in real units, and the network's size."""
    dataset, most, count = trial.dataset, trial.most_examples, trial.dataset.measured.shape[1]
    training, validation, test = dataset.split(trial.seed)
    if most:
        training, validation = thinned(training, most), thinned(validation, most // 4)
    with seeded(trial.seed):
        network = build(trial.model, dataset.features.shape[1], count)
    learnt, held_out = (examples(dataset, rows, trial.window) for rows in (training, validation))
    history = train(network, type(network).loss, learnt, held_out, trial.recipe, seed=trial.seed)

    change, windows = examples(dataset, test, trial.window)
    output, span = apply(network, windows)[:, 0], dataset.scaler().span[:count].astype(float)
    result: Result = {
        "rows": test,
        "centre": dataset.features.to_numpy()[test, :count] + span * output[:, :count].numpy(),
        "parameters": count_parameters(network),
        "flops": count_flops(network, trial.window),
        "best_epoch": history.best_epoch,
        "losses": np.array([history.training, history.validation[1:]]),
    }
    if isinstance(network, ProbabilisticNetwork):
        factor = span[:, None] * unpack(output)[1].numpy()
        result["covariance"] = factor @ factor.swapaxes(1, 2)
    if trial.with_importance:

        def error(inputs: Tensor) -> float:
            return (apply(network, inputs)[..., :count] - change).square().mean(0).sqrt().mean().item()

        names = list(dataset.features.columns)
        groups = ["time" if name in TIME_FEATURES else group_of(name) for name in names]
        result["importance"] = permutation_importance(error, windows, names, seed=trial.seed).to_dict()
        result["group_importance"] = permutation_importance(error, windows, groups, seed=trial.seed).to_dict()
    return result


def naive_results(dataset: Dataset, seed: int) -> dict[str, Result]:
    """The baselines on the same test rows, each with the covariance of its errors on the training rows."""
    climate = dataset.features[dataset.measured.columns]
    now = climate.to_numpy()
    days = np.ma.masked_invalid([climate.shift(DAY_HOURS * day - LEAD) for day in range(1, 8)])
    predictions = {
        "persistence": now,
        "yesterday": np.where(days[0].mask, now, days[0]),
        "last_week": np.where(days.count(axis=0) > 0, days.mean(axis=0), now),
    }
    training, _, test = dataset.split(seed)
    results = {}
    for name, predicted in predictions.items():
        errors = dataset.measured.to_numpy()[training + LEAD] - predicted[training]
        covariance = errors.T @ errors / len(errors) + 1e-9 * np.eye(errors.shape[1])
        covariances = np.tile(covariance, (len(test), 1, 1))
        results[name] = {"rows": test, "centre": predicted[test], "covariance": covariances}
    return results


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
