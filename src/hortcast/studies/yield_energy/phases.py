"""The paper's figures 7 and 8: TCN-CBAM's attention over the crop's phases, beside a control whose cause is known."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hortcast.explanation.attention import high_spans, mean_attention
from hortcast.explanation.checks import plant
from hortcast.networks.regressors.tcn_cbam import TcnCbam
from hortcast.periods import WEEK_DAYS
from hortcast.studies.yield_energy.examples import LONG_WEEKS
from hortcast.studies.yield_energy.findings import DRIVERS, TOP, Drivers, are_on_top, measured_drivers
from hortcast.studies.yield_energy.fitting import Job, Part, Settings, fit, learning_parts, predicted
from hortcast.studies.yield_energy.outcome import Experiment

# Figure 7 puts irrigation beside drain, where Gradient SHAP had light.
ATTENDED: dict[str, Drivers] = DRIVERS | {"yield": {"Drain": ("drain",), "Irrigation": ("water",)}}
_EARLY, _LATER = 1 / 3, 1 / 2  # shares of a window; the paper shows its curves and gives no figures
_PLANTED_WEEKS = {"yield": (1, 5), "energy": (LONG_WEEKS - 1,)}  # counted from 0: where the figures are high
_UNMOVED = 0.005  # the range of a gate that has learnt nothing; it starts at 0.5


def attend(work: tuple[Job, Settings]) -> dict[str, Any]:
    """Train on long windows, and then on a ``control``: a target that depends on the weeks that the paper claims.

    Each gives the mean attention, by input and by week, over the test windows that the records fill.
    """
    job, settings = work
    examples = job.examples.over_the_crop()
    (length,) = examples.lengths
    parts, windows = learning_parts(examples, length), examples.tensors("test", length)[0]
    whole = windows[examples.are_whole("test", length)]

    def trained(training: Part, validation: Part) -> tuple[TcnCbam, list[np.ndarray]]:
        network, _ = fit(job, settings, training, validation)
        assert isinstance(network, TcnCbam)
        channels, days = mean_attention(network, whole)
        return network, [channels, days.reshape(LONG_WEEKS, -1).mean(axis=1)]

    # The input that changes most from day to day shows a lag best.
    driver = int(parts[0][0].diff(dim=1).std(dim=(0, 1)).argmax())
    network, attention = trained(*parts)
    control = trained(*_planted([part[0] for part in parts], driver, _PLANTED_WEEKS[examples.target.task]))[1]
    forecast = predicted(examples, network, windows)
    return {"predicted": forecast, "attention": attention, "control": control, "driver": driver}


def attends_as_claimed(weeks: np.ndarray, task: str) -> bool:
    """Figure 7 has a high span early in the window, and another later; figure 8 is highest at its end.

    The last week need not stand out: the network reads it first, so its gate hardly has to shut the others.
    """
    if task == "energy":
        return bool(np.ptp(weeks) > _UNMOVED and weeks.argmax() == len(weeks) - 1)
    middles = np.array([(first + end) / 2 / len(weeks) for first, end in high_spans(weeks)])
    return bool((middles < _EARLY).any() and (middles > _LATER).any())


def time_verdict(experiment: Experiment) -> str:
    """Is attention high in the weeks in which the paper's is?"""

    def as_claimed(run: dict[str, Any], curve: str = "attention") -> bool:
        return attends_as_claimed(run[curve][1], experiment.task)

    return _verdict(experiment, as_claimed, lambda run: as_claimed(run, "control"))


def channel_verdict(experiment: Experiment) -> str:
    """Is it highest on the inputs on which the paper's is?"""
    examples = experiment.examples
    drivers, names = ATTENDED[examples.target.task], examples.inputs.columns
    if not measured_drivers(experiment, drivers):
        return "not tested: those inputs were not measured"

    def as_claimed(run: dict[str, Any]) -> bool:
        weights = pd.Series(run["attention"][0], names)
        return bool(np.ptp(weights) > _UNMOVED and are_on_top(experiment, weights, drivers))

    def finds_driver(run: dict[str, Any]) -> bool:
        weights = run["control"][0]
        return bool(np.ptp(weights) > _UNMOVED and (weights > weights[run["driver"]]).sum() < TOP)

    return _verdict(experiment, as_claimed, finds_driver)


def attended_channels(experiment: Experiment) -> pd.Series:
    """Channel attention, averaged over seeds."""
    weights = np.mean([run["attention"][0] for run in experiment.attended], axis=0)
    return pd.Series(weights, experiment.examples.inputs.columns)


def _verdict(
    experiment: Experiment,
    as_claimed: Callable[[dict[str, Any]], bool],
    recovers: Callable[[dict[str, Any]], bool],
) -> str:
    """By most seeds. Attention that misses a planted cause cannot speak for or against a real one."""
    runs = experiment.attended
    if not runs:
        return "not tested"
    alike, found = sum(map(as_claimed, runs)), sum(map(recovers, runs))
    evidence = f"as claimed in {alike} of {len(runs)} seeds; the control is found in {found}"
    if found <= len(runs) / 2:
        return f"cannot be judged ({evidence})"
    return f"holds ({evidence})" if alike > len(runs) / 2 else f"does not hold ({evidence})"


def _planted(parts: Sequence[Tensor], driver: int, weeks: Sequence[int]) -> list[Part]:
    windows = torch.cat(list(parts))
    causes = [
        plant(windows, driver, (LONG_WEEKS - 1 - week) * WEEK_DAYS, WEEK_DAYS, seed=week) for week in weeks
    ]
    targets = torch.stack(causes).mean(dim=0).split([len(part) for part in parts])
    return list(zip(parts, targets, strict=True))
