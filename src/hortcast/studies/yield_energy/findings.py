"""Whether the paper's claims hold in an experiment."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hortcast.evaluation.significance import diebold_mariano
from hortcast.explanation.agreement import agreement, by_group, correlated_groups
from hortcast.studies.yield_energy.outcome import ATTENTION, EXPLAINER, INTEGRATED, SHAP, Experiment
from hortcast.training.selection import is_outside

TOP = 5
Drivers = dict[str, tuple[str, ...]]  # each that the paper names, and the columns that may stand for it
_FAVOURITES = {"yield": ("LSTM", "BiLSTM"), "energy": ("TinyTimeMixer",)}
DRIVERS: dict[str, Drivers] = {
    "yield": {"Light": ("radiation", "radiation_in", "par", "par_out", "RadSum"), "Drain": ("drain",)},
    "energy": {
        "Outside temperature": ("temp_out",),
        "Outside humidity": ("relative_humidity_out", "absolute_humidity_out", "dew_point_out"),
        "Outside CO₂": ("co2_out",),
    },
}


def compare(experiment: Experiment, first: str, second: str) -> tuple[bool, bool]:
    """Whether ``first`` has the lower squared test error, and whether Diebold–Mariano passes at 5 %."""
    errors = (
        np.array(experiment.predictions(model)) - experiment.examples.measured for model in (first, second)
    )
    verdict = diebold_mariano(*(np.mean(error**2, axis=0) for error in errors))
    return verdict.estimate < 0, verdict.p_value < 0.05


def architecture_verdict(experiment: Experiment) -> str:
    """Is a recurrent network best for yield, and TinyTimeMixer for energy?"""
    ranked = sorted(experiment.rivals, key=experiment.rmse)
    favourites = [model for model in ranked if model in _FAVOURITES[experiment.task]]
    others = [model for model in ranked if model not in favourites]
    if not favourites or not others:
        return "not tested"
    ahead, clear = compare(experiment, favourites[0], others[0])
    if clear:
        return "holds" if ahead else "does not hold"
    return "undecided, leans for" if ahead else "undecided, leans against"


def skill_verdict(experiment: Experiment, model: str) -> str:
    """How a network stands to the best baseline."""
    ahead, clear = compare(experiment, model, experiment.best_baseline)
    return ("better" if ahead else "worse") + ("" if clear else ", within chance")


def consensus(experiment: Experiment, groups: Sequence[Sequence[str]] | None = None) -> pd.Series:
    """Each input's or group's share of Gradient SHAP, averaged over networks and seeds, largest first."""
    names = experiment.examples.inputs.columns
    shares = []
    for model in experiment.rivals:
        fitted = experiment.models[model]
        for seed in range(len(fitted.runs)):
            signed = pd.DataFrame(fitted.shap(seed).by_feature, columns=names)
            size = (by_group(signed, groups) if groups else signed).abs().mean()
            shares.append(size / size.sum())
    return pd.concat(shares, axis=1).mean(axis=1).sort_values(ascending=False)


def input_groups(experiment: Experiment) -> list[list[str]]:
    """The inputs that move together from day to day."""
    return correlated_groups(experiment.examples.inputs.resample("D").mean())


def driver_ranks(experiment: Experiment, importance: pd.Series, drivers: Drivers) -> dict[str, str]:
    """Where each driver stands among the inputs."""
    return dict.fromkeys(drivers, "not measured") | {
        driver: f"{rank:.0f} of {len(importance)}" if np.isfinite(rank) else "not selected"
        for driver, rank in _ranks(experiment, importance, drivers).items()
    }


def measured_drivers(experiment: Experiment, drivers: Drivers) -> Drivers:
    """Those that the site has a column for, whether or not it was selected as an input."""
    candidates = experiment.examples.ranking.index
    return {driver: names for driver, names in drivers.items() if candidates.isin(names).any()}


def are_on_top(experiment: Experiment, importance: pd.Series, drivers: Drivers) -> bool | None:
    """Whether all the drivers that were measured are among the ``TOP`` inputs; None if none was."""
    ranks = _ranks(experiment, importance, drivers)
    return max(ranks.values()) <= TOP if ranks else None


def _ranks(experiment: Experiment, importance: pd.Series, drivers: Drivers) -> dict[str, float]:
    """Of each measured driver's best column; infinite if none was selected as an input."""
    candidates, measured = experiment.examples.ranking.index, measured_drivers(experiment, drivers)
    ranks = importance.rank(ascending=False, method="max").reindex(candidates, fill_value=np.inf)
    return {driver: ranks.filter(names).min() for driver, names in measured.items()}


def outside_share(experiment: Experiment) -> tuple[float, float]:
    """The weather's share of the consensus, and its share of the inputs."""
    shares = consensus(experiment)
    outside = np.array([is_outside(name) for name in shares.index])
    return float(shares[outside].sum()), float(outside.mean())


def agreements(experiment: Experiment, study: Sequence[Experiment]) -> pd.DataFrame:
    """Every pair of rankings that should agree, and what they differ in (``between``)."""
    tables = [
        agreement(rankings, TOP).assign(between=between)
        for between, rankings in _rankings(experiment, study)
        if len(rankings) > 1
    ]
    return pd.concat(tables, ignore_index=True)


def _rankings(
    experiment: Experiment, study: Sequence[Experiment]
) -> Iterator[tuple[str, dict[str, pd.Series]]]:
    importance = experiment.importance
    for model, fitted in experiment.models.items():
        yield "methods", {f"{model}, {method}": importance(model, method) for method in (SHAP, INTEGRATED)}
        seeds = range(len(fitted.runs))
        yield "seeds", {f"{model}, seed {seed}": importance(model, SHAP, seed) for seed in seeds}
    yield "architectures", {model: importance(model) for model in experiment.rivals}
    if EXPLAINER in experiment.models:
        attention = {ATTENTION: importance(EXPLAINER, ATTENTION)}
        yield "attention and its own SHAP", attention | {EXPLAINER: importance(EXPLAINER)}
        yield "attention and the others' SHAP", attention | {"Consensus": consensus(experiment)}
    ours = experiment.examples
    for other in study:
        theirs = other.examples
        is_alike = theirs.protocol == ours.protocol and theirs.target.name == ours.target.name
        if is_alike and other is not experiment:
            pair = {ours.target.cultivar: consensus(experiment), theirs.target.cultivar: consensus(other)}
            yield "cultivars", pair
