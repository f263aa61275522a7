"""The study's jobs: a tuning trial, and a final fit with its explanations."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from optuna.distributions import CategoricalDistribution, FloatDistribution
from torch import Tensor, nn

from hortcast.explanation.attention import mean_attention
from hortcast.explanation.checks import deletion
from hortcast.explanation.gradients import grad_cam, gradient_shap, integrated_gradients
from hortcast.networks.regressors.mixer_regressor import MixerRegressor
from hortcast.networks.regressors.tcn_cbam import TcnCbam
from hortcast.periods import DAY_HOURS
from hortcast.studies.yield_energy.budget import Budget
from hortcast.studies.yield_energy.examples import Examples
from hortcast.training.loop import Recipe, apply, best_device
from hortcast.training.regression import fit_regressor
from hortcast.training.tuning import Search

Settings = dict[str, Any]
Part = tuple[Tensor, Tensor]  # windows, and their targets
_SHAP_NOISE = 0.1  # of an input's standard deviation; the paper names the noise and not its size
_LEAST_BATCH = 8  # windows in one of TinyTimeMixer's backward passes, each of which takes 20 MB


@dataclass(frozen=True, eq=False)
class Job:
    """One model on one set of examples."""

    examples: Examples
    model: str
    budget: Budget
    seed: int


def search(job: Job) -> Search:
    """The four settings that the paper tunes."""
    widths, lengths = job.budget.widths, job.examples.lengths[: job.budget.lengths]
    space = {
        "learning_rate": FloatDistribution(1e-3, 2e-2, log=True),
        "batch_size": CategoricalDistribution((16, 32, 64)),
        "width": CategoricalDistribution(widths),
        "length": CategoricalDistribution(lengths),
    }
    return Search(
        job, space, {"learning_rate": 5e-3, "batch_size": 32, "width": widths[-1], "length": lengths[-1]}
    )


def validation_loss(job: Job, settings: Settings) -> float:
    """A trial. It never cuts a test window."""
    return fit(job, settings, *learning_parts(job.examples, settings["length"]))[1]


def fit_and_explain(work: tuple[Job, Settings, bool]) -> dict[str, Any]:
    """Train, predict the test examples and explain some of them, all in the target's unit.

    The flag asks for every method; without it there is Gradient SHAP alone, to compare seeds by.
    """
    job, settings, thorough = work
    examples, budget = job.examples, job.budget
    parts = learning_parts(examples, settings["length"])
    network, loss = fit(job, settings, *parts, budget.decoder_epochs)
    network.to(best_device()).requires_grad_(False)
    training = parts[0][0]
    windows, targets = examples.tensors("test", settings["length"])
    baselines, explained = _spread_over(training, budget.baselines), _spread_over(windows, budget.explained)
    draws, batch = budget.draws * effort(network), _LEAST_BATCH * effort(network)
    shap = gradient_shap(network, explained, baselines, draws, job.seed, _SHAP_NOISE, batch)
    shap = shap.scaled(examples.scale)
    recent = slice(-round(DAY_HOURS / examples.step_hours) if examples.target.task == "energy" else 0, None)
    result = {
        "predicted": predicted(examples, network, windows),
        "validation_rmse": examples.scale * loss**0.5,
        "values": explained[:, recent].mean(dim=1).numpy(),
        "shap": asdict(shap),
    }
    if not thorough:
        return result
    steps = budget.steps * effort(network)
    integrated = integrated_gradients(network, explained, training.mean(dim=0, keepdim=True), steps, batch)
    result["integrated"] = asdict(integrated.scaled(examples.scale))
    rises = deletion(network, explained, _spread_over(targets, budget.explained), baselines, shap.importance)
    result["deletion"] = examples.scale * np.array(rises)
    if hasattr(network, "cam_layer"):
        result["grad_cam"] = [grad_cam(network, windows), grad_cam(network, windows, elementwise=True)]
    if isinstance(network, TcnCbam):
        result["attention"] = mean_attention(network, windows)
    return result


def effort(network: nn.Module) -> int:
    """How many times the budget's gradients a network gets: TinyTimeMixer's cost far more, and vary less."""
    return 1 if isinstance(network, MixerRegressor) else 8


def learning_parts(examples: Examples, length: int) -> tuple[Part, Part]:
    """The training part and the validation part."""
    return examples.tensors("training", length), examples.tensors("validation", length)


def fit(
    job: Job, settings: Settings, training: Part, validation: Part, decoder_epochs: int = 0
) -> tuple[nn.Module, float]:
    """The job's network, trained, and its validation loss."""
    epochs, width = job.budget.epochs(len(training[0])), settings["width"]
    recipe = Recipe(
        epochs, settings["batch_size"], settings["learning_rate"], patience=12, plateau=4, clip=1.0
    )
    return fit_regressor(
        job.model, training, validation, width, recipe, decoder_epochs=decoder_epochs, seed=job.seed
    )


def predicted(examples: Examples, network: nn.Module, windows: Tensor) -> np.ndarray:
    """For the test windows, in the target's unit."""
    return (examples.test["anchor"].to_numpy() + examples.scale * apply(network, windows).numpy()).clip(0)


def _spread_over(rows: Tensor, count: int) -> Tensor:
    """At most ``count`` rows, from the middles of equal stretches."""
    count = min(count, len(rows))
    return rows[((torch.arange(count) + 0.5) * len(rows) / count).long()]
