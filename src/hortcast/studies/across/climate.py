"""The microclimate paper's task, in time order, learnt on some houses and tested on others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from hortcast.evaluation import scores
from hortcast.glossary import QUANTITIES
from hortcast.site import Site
from hortcast.studies.across.folds import House
from hortcast.studies.microclimate.default import default_result, fitted_default
from hortcast.studies.microclimate.protocols import LEAD, Dataset, prepare
from hortcast.studies.microclimate.trials import NETWORKS, build, examples, naive_results, thinned
from hortcast.training.features import TIME_FEATURES, MinMax
from hortcast.training.loop import Recipe, apply, seeded, train

MODELS = NETWORKS[:2]  # the probabilistic ones
_WINDOW = 24
Errors = list[dict[str, float]]  # for each tested house, the RMSE by variable


def shared_datasets(sites: Mapping[House, Site]) -> dict[House, Dataset]:
    """With the glossary's columns that every house has, and the hour. Other crops' months would mean nothing."""
    datasets = {house: prepare(site, "honest") for house, site in sites.items()}
    known = [*QUANTITIES, *(name for name in TIME_FEATURES if name.startswith("hour"))]
    shared = [name for name in known if all(name in each.features for each in datasets.values())]
    variables = [name for name in shared if all(name in each.measured for each in datasets.values())]
    return {
        house: replace(
            each,
            features=each.features[list(dict.fromkeys([*variables, *shared]))],
            measured=each.measured[variables],
        )
        for house, each in datasets.items()
    }


def network_errors(
    model: str, sources: Sequence[Dataset], tested: Sequence[Dataset], recipe: Recipe, most: int, seed: int
) -> Errors:
    """Scaled by the sources' training hours, and trained on at most ``most`` of them."""
    scaler = MinMax.fit(
        np.concatenate([each.features.to_numpy(np.float32)[each.split(seed)[0]] for each in sources])
    )
    training, validation = (
        [
            torch.cat(parts)
            for parts in zip(
                *(
                    examples(each, thinned(each.split(seed)[part], cap // len(sources)), _WINDOW, scaler)
                    for each in sources
                ),
                strict=True,
            )
        ]
        for part, cap in ((0, most), (1, most // 4))
    )
    count = sources[0].measured.shape[1]
    with seeded(seed):
        network = build(model, sources[0].features.shape[1], count)
    train(network, type(network).loss, training, validation, recipe, seed=seed)

    def centre(dataset: Dataset) -> np.ndarray:
        test = dataset.split(seed)[2]
        change = apply(network, examples(dataset, test, _WINDOW, scaler)[1])[:, 0, :count].numpy()
        return dataset.features.to_numpy()[test, :count] + scaler.span[:count] * change

    return [_errors(each, centre(each)) for each in tested]


def default_errors(source: tuple[Site, Dataset], tested: Sequence[tuple[Site, Dataset]]) -> Errors:
    """Tuned and calibrated on one house. Like the networks, it reads the past of the house that it forecasts."""
    model = fitted_default(*source)
    return [_errors(dataset, default_result(model, site, dataset)["centre"]) for site, dataset in tested]


def naive_errors(dataset: Dataset) -> dict[str, float]:
    """Of "same as yesterday"."""
    return _errors(dataset, naive_results(dataset, 0)["yesterday"]["centre"])


def _errors(dataset: Dataset, centre: np.ndarray) -> dict[str, float]:
    measured = dataset.measured.iloc[dataset.split(0)[2] + LEAD]
    return {
        name: scores.rmse(measured[name].to_numpy(), centre[:, index]) for index, name in enumerate(measured)
    }
