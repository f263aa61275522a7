"""Can the explanations be trusted? Plant a driver and a lag in simulated telemetry, and see who finds them.

Run as ``python benchmarks/explanation_checks.py``. It prints the tables of docs/explanation-checks.md.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from hortcast.evaluation.scores import r2
from hortcast.explanation.agreement import rank_correlation
from hortcast.explanation.attention import mean_attention
from hortcast.explanation.checks import deletion, plant, randomised
from hortcast.explanation.gradients import grad_cam, gradient_shap, integrated_gradients
from hortcast.networks.regressors.tcn_cbam import TcnCbam
from hortcast.simulate.greenhouse import simulate
from hortcast.studies.yield_energy.fitting import effort
from hortcast.training.loop import Recipe, apply
from hortcast.training.regression import REGRESSORS, fit_regressor

INPUTS = ["temp_air", "relative_humidity", "co2", "vent_lee", "temp_out", "radiation", "wind_speed", "rain"]
LENGTH, SPAN, DAYS = 24, 3, 100
# The driver, and the hours between its effect and the window's end. Rain and wind are the unlikely ones.
PLANTED = [("temp_out", 2), ("radiation", 8), ("rain", 5), ("wind_speed", 14)]
RECIPE = Recipe(epochs=30, batch_size=32, learning_rate=1e-2, patience=8, plateau=3, clip=1.0)

Finding = tuple[str, np.ndarray | None, np.ndarray, float]  # method, by input, by step, completeness gap


def telemetry(seed: int) -> Tensor:
    """Scaled windows, two hours apart, of the first simulated greenhouse in which every input moves."""
    record = simulate(8, DAYS, seed)
    series = np.stack([record[name] for name in INPUTS], axis=-1)
    moving = (np.diff(series, axis=0) != 0).mean(axis=0).min(axis=1) > 0.03
    house = series[:, np.flatnonzero(moving)[0]]
    scaled = (house - house.mean(axis=0)) / house.std(axis=0)
    return torch.tensor(scaled, dtype=torch.float32).unfold(0, LENGTH, 2).transpose(1, 2)


def explain(network: nn.Module, windows: Tensor, training: Tensor) -> Iterator[Finding]:
    """What each method that applies makes of a network."""
    shap = gradient_shap(network, windows, training[::200], draws=2 * effort(network))
    yield "Gradient SHAP", shap.importance, shap.by_step, shap.completeness_gap
    integrated = integrated_gradients(
        network, windows, training.mean(dim=0, keepdim=True), 8 * effort(network)
    )
    yield "Integrated Gradients", integrated.importance, integrated.by_step, integrated.completeness_gap
    if hasattr(network, "cam_layer"):
        yield "Grad-CAM", None, grad_cam(network, windows), np.nan
        yield "Grad-CAM, elementwise", None, grad_cam(network, windows, elementwise=True), np.nan
    if isinstance(network, TcnCbam):
        yield "Attention", *mean_attention(network, windows), np.nan


def trial(model: str, windows: Tensor, driver: str, lag: int, seed: int) -> Iterator[dict]:
    """Train one network on one planted target, in time order, and put each method through each check."""
    column = INPUTS.index(driver)
    targets = plant(windows, column, lag, SPAN, seed)
    training, validation, test = (
        (windows[rows], targets[rows]) for rows in (slice(800), slice(812, 950), slice(962, None))
    )
    network, _ = fit_regressor(model, training, validation, 32, RECIPE, seed=seed)
    accuracy = r2(test[1].numpy(), apply(network, test[0]).numpy())
    shown = [part[::7] for part in test]
    scrambled = explain(randomised(network, seed), shown[0], training[0])
    for (method, by_input, by_step, gap), (_, random_inputs, random_steps, _) in zip(
        explain(network, shown[0], training[0]), scrambled, strict=True
    ):
        row = {"method": method, "model": model, "planted": f"{driver}, {lag} h", "R²": accuracy, "gap": gap}
        row |= {"lag found": near(by_step, lag), "lag found, random weights": near(random_steps, lag)}
        if by_input is not None:
            top, random = deletion(network, *shown, training[0][::25], by_input, count=1, seed=seed)
            row |= {
                "driver found": by_input.argmax() == column,
                "driver found, random weights": random_inputs.argmax() == column,
                "ρ with random weights": rank_correlation(pd.Series(by_input), pd.Series(random_inputs)),
                "top removed": top,
                "any removed": random,
            }
        yield row


def near(by_step: np.ndarray, lag: int) -> bool:
    """Whether the peak lies in the planted hours, or next to them."""
    return bool(LENGTH - lag - SPAN - 1 <= by_step.argmax() <= LENGTH - lag)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="simulated greenhouses")
    rows = [
        row
        for seed in range(parser.parse_args().seeds)
        for windows in [telemetry(seed)]
        for driver, lag in PLANTED
        for model in REGRESSORS
        for row in trial(model, windows, driver, lag, seed)
    ]
    table = pd.DataFrame(rows).set_index(["method", "model", "planted"]).astype(float)
    print(table.groupby(["method", "model"], sort=False).mean().round(3).to_string(), end="\n\n")
    by_case = table[["R²", "driver found", "lag found"]].groupby(["planted", "method", "model"]).mean()
    print(by_case.unstack("planted").round(2).to_string())


if __name__ == "__main__":
    main()
