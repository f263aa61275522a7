"""The microclimate paper's task, in time order, learnt on some houses and tested on others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from hortcast.errors import NotEnoughData
from hortcast.evaluation import scores
from hortcast.glossary import QUANTITIES
from hortcast.messages import Message
from hortcast.site import Site
from hortcast.studies.across.folds import House, Period, is_clear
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
    if not variables:
        raise NotEnoughData(Message("study.no_common_variable"))
    features = list(dict.fromkeys([*variables, *shared]))
    return {
        house: replace(each, features=each.features[features], measured=each.measured[variables])
        for house, each in datasets.items()
    }


def learning_rows(source: Dataset, tested: Sequence[Dataset]) -> list[np.ndarray]:
    """The source's training rows and validation rows, less any that touch an hour on which a house is tested."""
    times, periods = pd.DatetimeIndex(source.measured.index), list(map(_tested_period, tested))
    return [
        rows[is_clear(times[rows - _WINDOW + 1], times[rows + LEAD], periods)] for rows in source.split(0)[:2]
    ]


def network_errors(
    model: str, sources: Sequence[Dataset], tested: Sequence[Dataset], recipe: Recipe, most: int, seed: int
) -> Errors:
    """Scaled by the sources' training hours, and trained on at most ``most`` of them."""
    rows = [learning_rows(each, tested) for each in sources]
    learnt = [each.features.to_numpy(np.float32)[own[0]] for each, own in zip(sources, rows, strict=True)]
    scaler = MinMax.fit(np.concatenate(learnt))

    def pooled(part: int, cap: int) -> list[torch.Tensor]:
        pieces = [
            examples(each, thinned(own[part], cap // len(sources)), _WINDOW, scaler)
            for each, own in zip(sources, rows, strict=True)
        ]
        return [torch.cat(parts) for parts in zip(*pieces, strict=True)]

    training, validation = pooled(0, most), pooled(1, most // 4)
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
    own, learnt = source
    times = pd.DatetimeIndex(own.hourly.index)
    clear = is_clear(times, times, [_tested_period(dataset) for _, dataset in tested])
    model = fitted_default(replace(own, hourly=own.hourly[clear].reindex(times)), learnt)
    return [_errors(dataset, default_result(model, site, dataset)["centre"]) for site, dataset in tested]


def naive_errors(dataset: Dataset) -> dict[str, float]:
    """Of "same as yesterday"."""
    return _errors(dataset, naive_results(dataset, 0)["yesterday"]["centre"])


def _tested_period(dataset: Dataset) -> Period:
    times, test = dataset.measured.index, dataset.split(0)[2]
    return times[test[0] + 1], times[test[-1] + LEAD]


def _errors(dataset: Dataset, centre: np.ndarray) -> dict[str, float]:
    measured = dataset.measured.iloc[dataset.split(0)[2] + LEAD]
    return {
        name: scores.rmse(measured[name].to_numpy(), centre[:, index]) for index, name in enumerate(measured)
    }
