"""Running every fold, and the one table of what is lost."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecasters.climate.windows import forecastable
from hortcast.glossary import CLIMATE, label
from hortcast.messages import IN_REPORT, Message
from hortcast.site import Site
from hortcast.studies.across import climate, records
from hortcast.studies.across.folds import OTHER_CROPS, OWN, SAME_CROP, Fold, House, folds, in_words
from hortcast.studies.common import run_all
from hortcast.studies.microclimate.default import DEFAULT
from hortcast.studies.microclimate.protocols import prepare
from hortcast.studies.yield_energy.outcome import EXPLAINER
from hortcast.studies.yield_energy.run import available_models
from hortcast.training.loop import Recipe

_Learnt = TypeVar("_Learnt")


@dataclass(frozen=True)
class Budget:
    """How long and how often each network is trained, and on how many ``hours`` at most."""

    epochs: int = 100
    patience: int = 10
    seeds: int = 2
    hours: int = 6000

    def __str__(self) -> str:
        return (
            f"At most {self.epochs} epochs, or {self.patience} without a better validation loss; {self.seeds} "
            f"{'seeds' if self.seeds > 1 else 'seed'}; at most {self.hours:,} training hours"
        )


FULL, QUICK = Budget(), Budget(epochs=3, seeds=1, hours=1000)


class _Key(NamedTuple):
    task: str
    model: str
    seed: int
    fold: Fold

    def __str__(self) -> str:
        return (
            f"{self.task}, {self.model}, seed {self.seed}, {self.fold.trained_on}, for {self.fold.tested[0]}"
        )


@dataclass(frozen=True, eq=False)
class Study:
    """A row for each task, model, seed, kind of training, house and variable; and what had to be left out."""

    results: pd.DataFrame
    notes: list[str]
    budget: Budget

    def losses(self) -> pd.DataFrame:
        """By task and model: the own house's RMSE over the naive one, and the share by which others' is higher."""
        ratios = self.results.assign(ratio=np.log(self.results["rmse"] / self.results["naive_rmse"]))
        by_house = ratios.pivot_table(
            "ratio", ["task", "model", "crop", "house", "variable"], "trained_on", sort=False
        )
        by_house = by_house.reindex(columns=[OWN, SAME_CROP, OTHER_CROPS])
        lost = by_house.drop(columns=OWN).sub(by_house[OWN], axis=0)
        order = pd.MultiIndex.from_frame(self.results[["task", "model"]].drop_duplicates())
        means = pd.concat([by_house[OWN], lost], axis=1).groupby(["task", "model"]).mean().reindex(order)
        return np.exp(means) - (means.columns != OWN)


def run_study(
    sites: Mapping[House, Site],
    folder: Path,
    budget: Budget = FULL,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Run every job whose result ``folder`` does not hold yet."""
    notes: list[str] = []
    sites = dict(_with_climate(sites, notes))
    if len(sites) < 2:
        raise NotEnoughData(Message.joined(Message("study.needs_two_houses"), *notes))
    work, naive = _work(sites, budget, notes)
    results = run_all(operator.call, work, folder, workers=workers, scheduler=scheduler, label="Folds")
    rows = [
        (task, model, seed, fold.trained_on, *house, variable, error, naive[task, house][variable])
        for (task, model, seed, fold), by_house in results.items()
        for house, errors in zip(fold.tested, by_house, strict=True)
        for variable, error in errors.items()
    ]
    columns = ["task", "model", "seed", "trained_on", "crop", "house", "variable", "rmse", "naive_rmse"]
    table = pd.DataFrame(rows, columns=columns).query("naive_rmse > 0")
    table.insert(0, "protocol", "honest")
    return Study(table, notes, budget)


def _with_climate(sites: Mapping[House, Site], notes: list[str]) -> Iterator[tuple[House, Site]]:
    for house, site in sites.items():
        try:
            prepare(site, "honest")
        except InputError as reason:
            notes.append(f"{in_words(house)} is left out. {IN_REPORT.words(reason.message)}")
        else:
            tables = site.hourly, site.daily, site.harvests  # and no finer readings
            yield house, Site(*tables, site.timezone, config=site.config, spread=site.spread)


def _work(
    sites: Mapping[House, Site], budget: Budget, notes: list[str]
) -> tuple[dict[_Key, Callable[[], climate.Errors]], dict[tuple[str, House], dict[str, float]]]:
    """The jobs, and the naive forecasts' errors by task and house."""
    datasets, work = climate.shared_datasets(sites), dict[_Key, Callable[[], climate.Errors]]()
    naive = {("climate", house): climate.naive_errors(dataset) for house, dataset in datasets.items()}
    recipe = Recipe(budget.epochs, 64, 2e-3, budget.patience, plateau=4, epsilon=1e-6, clip=1.0)
    notes += _unshared(sites)
    for fold in _usable_folds("climate", datasets, climate.learning_rows, notes):
        sources, tested = ([datasets[house] for house in part] for part in (fold.sources, fold.tested))
        for model, seed in product(climate.MODELS, range(budget.seeds)):
            work[_Key("climate", model, seed, fold)] = partial(
                climate.network_errors, model, sources, tested, recipe, budget.hours, seed
            )
        source, *pairs = ((sites[house], datasets[house]) for house in (fold.sources[0], *fold.tested))
        work[_Key("climate", DEFAULT, 0, fold)] = partial(climate.default_errors, source, pairs)
    recipe = Recipe(budget.epochs, 32, 5e-3, budget.patience, plateau=4, clip=1.0)
    models = [model for model in available_models(notes) if model != EXPLAINER]
    for task in records.TARGETS:
        examples = records.shared_examples(sites, task, notes)
        naive |= {(task, house): records.naive_errors(each) for house, each in examples.items()}
        usable = _usable_folds(task, examples, records.learning_rows, notes)
        for model, fold, seed in product(models, usable, range(budget.seeds)):
            learnt, scored = ([examples[house] for house in part] for part in (fold.sources, fold.tested))
            work[_Key(task, model, seed, fold)] = partial(
                records.network_errors, model, learnt, scored, recipe, seed
            )
        for house, each in examples.items():
            work[_Key(task, DEFAULT, 0, Fold(OWN, (house,), (house,)))] = partial(
                records.default_errors, sites[house], each
            )
    return work, naive


def _usable_folds(
    task: str,
    houses: Mapping[House, _Learnt],
    learning_rows: Callable[[_Learnt, Sequence[_Learnt]], list[np.ndarray]],
    notes: list[str],
) -> Iterator[Fold]:
    """With only the sources that keep some training and some validation outside the tested days."""
    for fold in folds(list(houses)):
        tested = [houses[house] for house in fold.tested]
        sources = tuple(
            house for house in fold.sources if all(map(len, learning_rows(houses[house], tested)))
        )
        if unused := [in_words(house) for house in fold.sources if house not in sources]:
            notes.append(
                f"For {task}, {', '.join(unused)} cannot teach {', '.join(map(in_words, fold.tested))}: too much of "
                "the record lies on the days of the test."
            )
        if sources:
            yield replace(fold, sources=sources)


def _unshared(sites: Mapping[House, Site]) -> Iterator[str]:
    measured = {house: forecastable(site) for house, site in sites.items()}
    for name in CLIMATE:
        lacking = [in_words(house) for house, variables in measured.items() if name not in variables]
        if 0 < len(lacking) < len(sites):
            yield f"{label(name)} is scored in no house, since {', '.join(lacking)} did not measure it."
