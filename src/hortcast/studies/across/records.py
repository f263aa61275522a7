"""The yield and energy paper's tasks, in time order, learnt on some houses and tested on others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from hortcast.errors import NotEnoughData
from hortcast.evaluation import scores
from hortcast.evaluation.backtest import backtest
from hortcast.glossary import QUANTITIES
from hortcast.periods import HOUR
from hortcast.site import Site
from hortcast.studies.across.climate import Errors
from hortcast.studies.across.folds import House, in_words, is_clear
from hortcast.studies.yield_energy.examples import Examples
from hortcast.studies.yield_energy.fitting import predicted
from hortcast.studies.yield_energy.protocols import honest_examples
from hortcast.studies.yield_energy.table import hourly_inputs, targets_of
from hortcast.targets import target_named
from hortcast.training.loop import Recipe
from hortcast.training.regression import fit_regressor

TARGETS = ("heat", "harvest")
_WIDTH, _MOST_DAYS = 32, 2000
_LEARNT = ("training", "validation")


def shared_examples(sites: Mapping[House, Site], name: str, notes: list[str]) -> dict[House, Examples]:
    """Of the houses with enough of a target, from the inputs that all have. A harvest is the largest cultivar's."""
    targets = {
        house: own[0]
        for house, site in sites.items()
        if (own := [each for each in targets_of(site) if each.name == name])
    }
    tables = [hourly_inputs(sites[house]) for house in targets]
    covered = [each.notna().mean() for each in tables]
    shared = [name for name in QUANTITIES if all(shares.get(name, 0) >= 0.5 for shares in covered)]
    found = {}
    for house, target in targets.items():
        try:
            found[house] = honest_examples(sites[house], target, _MOST_DAYS, fixed=shared)
        except NotEnoughData as reason:
            notes.append(f"{in_words(house)} is left out for {name}: {reason}.")
    return found


def learning_rows(source: Examples, tested: Sequence[Examples]) -> list[np.ndarray]:
    """The source's training cases and validation cases, less any that touch a day on which a house is tested."""
    times, span = pd.DatetimeIndex(source.cases["time"]), target_named(source.target.name).step - HOUR
    periods = [(each.test["time"].iloc[0], each.test["time"].iloc[-1] + span) for each in tested]
    clear = is_clear(times - source.lengths[0] * source.step_hours * HOUR, times + span, periods)
    return [source.parts[part][clear[source.parts[part]]] for part in _LEARNT]


def network_errors(
    model: str, sources: Sequence[Examples], tested: Sequence[Examples], recipe: Recipe, seed: int
) -> Errors:
    """Untuned, on the shortest window, and scaled by the sources' training days."""
    sources = [
        replace(each, parts=dict(zip(_LEARNT, learning_rows(each, tested), strict=True))) for each in sources
    ]
    known = pd.concat(
        each.inputs.iloc[: each.cases["end"].iloc[each.parts["training"][-1]] + 1] for each in sources
    )
    spread = known.std()
    span = known.max() - known.min()
    scale = float(np.mean([each.scale for each in sources]))

    def rescaled(each: Examples) -> Examples:
        # An input that the sources barely moved would else be thousands of their deviations away.
        inputs = each.inputs.clip(known.min() - span, known.max() + span, axis=1)
        return replace(each, inputs=inputs, centre=known.mean(), spread=spread.where(spread > 0), scale=scale)

    sources, tested = list(map(rescaled, sources)), list(map(rescaled, tested))
    length = sources[0].lengths[0]
    training, validation = (
        [torch.cat(parts) for parts in zip(*(each.tensors(part, length) for each in sources), strict=True)]
        for part in _LEARNT
    )
    network, _ = fit_regressor(model, training, validation, _WIDTH, recipe, seed=seed)
    return [_errors(each, predicted(each, network, each.tensors("test", length)[0])) for each in tested]


def default_errors(site: Site, examples: Examples) -> Errors:
    """Given what the networks are: the day's measured weather, or the dates of the picks."""
    target, times = examples.target, list(examples.test["time"])
    is_energy = target.task == "energy"
    past = backtest(
        site,
        target.name,
        ["default"],
        origins=times,
        horizon=1,
        measured_weather=is_energy,
        known_picks=not is_energy,
        baselines=False,
    )
    rows = past.forecasts
    is_named = rows["variable"] == target.cultivar
    rows = rows[is_named if is_named.any() else rows["variable"] == target.name].set_index("origin")["q50"]
    # Where it gives no figure, it is charged the naive forecast's error.
    forecast = rows.reindex(times).fillna(examples.test.set_index("time")["anchor"])
    return [_errors(examples, forecast.to_numpy())]


def naive_errors(examples: Examples) -> dict[str, float]:
    """Of yesterday's energy, or the last three weeks' rate of harvest."""
    return _errors(examples, examples.test["anchor"].to_numpy())


def _errors(examples: Examples, forecast: np.ndarray) -> dict[str, float]:
    return {examples.target.name: scores.rmse(examples.measured, forecast)}
