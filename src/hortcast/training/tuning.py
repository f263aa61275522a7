"""Optuna searches, many at once, whose trials run as resumable jobs."""

import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution

from hortcast.jobs import run_jobs
from hortcast.messages import Message

Objective = Callable[[Any, dict[str, Any]], float]
_ROUND = 4  # trials of one search that run side by side; the first round is drawn at random


@dataclass(frozen=True)
class Search:
    """What the objective is given, the settings to search, and a first guess to try before any other."""

    argument: Any
    space: Mapping[str, BaseDistribution]
    first: Mapping[str, Any]


@dataclass
class Tuned:
    """A search's finished trials (settings and loss), and why the others failed."""

    trials: list[tuple[dict[str, Any], float]] = field(default_factory=list)
    failures: list[Message] = field(default_factory=list)

    @property
    def best(self) -> dict[str, Any]:
        """The settings with the lowest loss."""
        return min(self.trials, key=lambda trial: trial[1])[0]


def tune(
    objective: Objective,
    searches: Mapping[str, Search],
    trials: int,
    folder: Path,
    *,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Tuned]:
    """Minimise ``objective(argument, settings)`` for each search apart, with Optuna's TPE sampler.

    Trials are proposed in seeded rounds and their losses kept in ``folder``. A second call therefore
    proposes the same trials, finds their losses, and goes on where the first stopped. The outcome does
    not depend on the number of workers.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    studies = {name: _study(name, search, seed) for name, search in searches.items()}
    tuned = {name: Tuned() for name in searches}
    for start in range(0, trials, _ROUND):
        asked = {
            f"{name}, trial {number}": (name, studies[name].ask(dict(search.space)))
            for name, search in searches.items()
            for number in range(start, min(start + _ROUND, trials))
        }
        finished = run_jobs(
            partial(_run_trial, objective),
            {job: (searches[name].argument, trial.params) for job, (name, trial) in asked.items()},
            folder,
            workers=workers,
            scheduler=scheduler,
            label=Message("training.tuning", round=start // _ROUND + 1, rounds=math.ceil(trials / _ROUND)),
        )
        for job, (name, trial) in asked.items():
            loss = finished.results.get(job, math.nan)
            if math.isfinite(loss):
                studies[name].tell(trial, loss)
                tuned[name].trials.append((trial.params, loss))
            else:
                studies[name].tell(trial, state=optuna.trial.TrialState.FAIL)
                tuned[name].failures.append(finished.failures.get(job) or Message("training.loss_not_finite"))
    return tuned


def _study(name: str, search: Search, seed: int) -> optuna.Study:
    sampler = optuna.samplers.TPESampler(seed=zlib.crc32(f"{seed} {name}".encode()), n_startup_trials=_ROUND)
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial(dict(search.first))
    return study


def _run_trial(objective: Objective, job: tuple[Any, dict[str, Any]]) -> float:
    return objective(*job)
