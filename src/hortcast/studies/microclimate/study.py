"""Running the grid, and scoring it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hortcast.evaluation import scores
from hortcast.evaluation.replay import JOINT
from hortcast.evaluation.significance import diebold_mariano, holm
from hortcast.evaluation.uncertainty import Uncertainty
from hortcast.forecasters.climate.baselines import BASELINES
from hortcast.site import Site
from hortcast.studies.common import run_all
from hortcast.studies.compass import WIND
from hortcast.studies.microclimate.budget import Budget
from hortcast.studies.microclimate.default import DEFAULT, default_result, fitted_default
from hortcast.studies.microclimate.protocols import LEAD, PROTOCOLS, Dataset, prepare
from hortcast.studies.microclimate.sampling import sampled_correlations
from hortcast.studies.microclimate.trials import (
    CYCLIC_WIND,
    FEATURED,
    NETWORKS,
    Result,
    Trial,
    naive_results,
    run_trial,
)


class Key(NamedTuple):
    """What tells results apart. Baselines and the default model have no window."""

    protocol: str
    model: str
    window: int | None
    seed: int

    def __str__(self) -> str:
        return " ".join(map(str, self))


@dataclass(frozen=True, eq=False)
class Study:
    """Every trial's and baseline's predictions."""

    site: Site
    budget: Budget
    datasets: dict[str, Dataset]
    results: dict[Key, Result]

    def featured(self, protocol: str, model: str = FEATURED) -> list[Result]:
        """A model's result for each seed, at the featured window."""
        window = None if model in (*BASELINES, DEFAULT) else self.budget.featured_window
        return [self.results[Key(protocol, model, window, seed)] for seed in self.budget.seeds]

    def sampled(self) -> pd.DataFrame:
        """``sampled_correlations`` of the measured climate, which is the same under both protocols."""
        return sampled_correlations(next(iter(self.datasets.values())).measured, self.site.timezone)

    def uncertainty(self, protocol: str, run: int = 0) -> Uncertainty:
        """The featured network's predicted covariance on the test rows, for one of the seeds."""
        result, dataset = self.featured(protocol)[run], self.datasets[protocol]
        measured = dataset.measured
        centre = pd.DataFrame(result["centre"], measured.index[result["rows"] + LEAD], measured.columns)
        return Uncertainty(
            centre, result["covariance"], measured.iloc[dataset.split(self.budget.seeds[run])[0] + LEAD]
        )

    def comparisons(self, protocol: str) -> pd.DataFrame:
        """Diebold–Mariano tests of squared errors, Holm-corrected: networks in pairs, and each against each baseline.

        The featured network also meets its twin with a cyclic wind, and the default model, where those were run.
        An hour that several seeds tested counts once, with its mean loss.
        """
        run = {key.model for key in self.results if key.protocol == protocol}
        others = [model for model in (CYCLIC_WIND, DEFAULT) if model in run]
        losses = {model: self._squared_errors(protocol, model) for model in (*NETWORKS, *BASELINES, *others)}
        pairs = [*combinations(NETWORKS, 2), *product(NETWORKS, BASELINES), *product([FEATURED], others)]
        table = pd.DataFrame(
            {"model": first, "against": second, "target": name}
            | diebold_mariano(losses[first][name].to_numpy(), losses[second][name].to_numpy())._asdict()
            for first, second in pairs
            for name in losses[first]
        )
        return table.assign(p_holm=holm(table["p_value"].to_numpy()))

    def table(self) -> pd.DataFrame:
        """``results.csv``: protocol, model, target, metric, value, window, seed, input and against."""
        rows = [
            key._asdict() | row for key, result in self.results.items() for row in self._scores(key, result)
        ]
        for protocol in self.datasets:
            labels = {"protocol": protocol, "window": self.budget.featured_window}
            tests = self.comparisons(protocol).melt(["model", "against", "target"], var_name="metric")
            rows += tests.assign(metric="dm_" + tests["metric"], **labels).to_dict("records")
            labels |= {"model": FEATURED, "seed": self.budget.seeds[0]}
            rows += [labels | row for row in _uncertainty_rows(self.uncertainty(protocol))]
        for row in self.sampled().to_dict("records"):
            sampling = f"every {row['interval']} h from {row['hour']:02}:00"
            rows.append(row | {"protocol": "paper", "metric": "rho_sampled", "input": sampling})
        columns = ["protocol", "model", "target", "metric", "value", "window", "seed", "input", "against"]
        table = pd.DataFrame(rows, columns=columns).astype({"window": "Int64", "seed": "Int64"})
        return table.dropna(subset="value").assign(budget=str(self.budget))

    def _squared_errors(self, protocol: str, model: str) -> pd.DataFrame:
        measured = self.datasets[protocol].measured
        errors = [
            measured.iloc[result["rows"] + LEAD] - result["centre"]
            for result in self.featured(protocol, model)
        ]
        return (pd.concat(errors) ** 2).groupby(level=0).mean()

    def _scores(self, key: Key, result: Result) -> Iterator[dict[str, Any]]:
        frame = self.datasets[key.protocol].measured.iloc[result["rows"] + LEAD]
        measured, centre, covariance = frame.to_numpy(), result["centre"], result.get("covariance")
        for index, target in enumerate(frame):
            pair = measured[:, index], centre[:, index]
            yield from _rows(target, rmse=scores.rmse(*pair), r2=scores.r2(*pair))
        if covariance is not None:
            parts = {target: [index] for index, target in enumerate(frame)}
            for target, chosen in (parts | {JOINT: list(range(len(parts)))}).items():
                normal = measured[:, chosen], centre[:, chosen], covariance[:, chosen][:, :, chosen]
                nll, covered = scores.gaussian_nll(*normal), scores.jointly_covered(*normal)
                yield from _rows(target, nll=scores.mean(nll), coverage_90=scores.mean(covered))
        yield from _rows(JOINT, **{name: result.get(name) for name in ("parameters", "flops", "best_epoch")})
        for metric in ("importance", "group_importance"):
            for name, value in result.get(metric, {}).items():
                yield {"target": JOINT, "metric": metric, "value": value, "input": name}


def run_study(
    site: Site, folder: Path, budget: Budget, *, workers: int | None = None, scheduler: str | None = None
) -> Study:
    """Run every trial whose result ``folder`` does not hold yet, on all cores or on a Dask cluster."""
    datasets = {protocol: prepare(site, protocol) for protocol in PROTOCOLS}
    trials = dict(_trials(datasets, budget))
    results = run_all(run_trial, trials, folder, workers=workers, scheduler=scheduler, label="Trials")
    for protocol, seed in product(PROTOCOLS, budget.seeds):
        naive = naive_results(datasets[protocol], seed)
        results |= {Key(protocol, model, None, seed): result for model, result in naive.items()}
    own = default_result(fitted_default(site, datasets["honest"]), site, datasets["honest"])
    results |= {Key("honest", DEFAULT, None, seed): own for seed in budget.seeds}
    return Study(site, budget, datasets, results)


def _trials(datasets: dict[str, Dataset], budget: Budget) -> Iterator[tuple[Key, Trial]]:
    """Seed by seed, so that an interrupted run has finished all that a smaller budget needs."""
    for seed, protocol, window, model in product(budget.seeds, PROTOCOLS, budget.windows, NETWORKS):
        if seed not in budget.seeds_at(window):
            continue
        dataset, is_featured = datasets[protocol], (model, window) == (FEATURED, budget.featured_window)
        trial = Trial(dataset, model, window, seed, budget.recipe, budget.examples)
        yield Key(protocol, model, window, seed), replace(trial, with_importance=is_featured)
        if is_featured and WIND in dataset.features:
            yield Key(protocol, CYCLIC_WIND, window, seed), replace(trial, dataset=dataset.with_cyclic_wind())


def _rows(target: str, **values: Any) -> list[dict[str, Any]]:
    """A row of the table for each metric."""
    return [{"target": target, "metric": metric, "value": value} for metric, value in values.items()]


def _uncertainty_rows(uncertainty: Uncertainty) -> Iterator[dict[str, Any]]:
    for target in uncertainty.centre:
        test, sigma = uncertainty.rarity_test(target), uncertainty.sigma[target].median()
        yield from _rows(target, sigma_median=sigma, wald_slope=test.estimate, wald_p_value=test.p_value)
    for (first, second), rho in uncertainty.rho.items():
        overall = uncertainty.global_correlation(first, second)
        rows = _rows(first, rho_mean=rho.mean(), rho_min=rho.min(), rho_max=rho.max(), rho_global=overall)
        yield from (row | {"against": second} for row in rows)
