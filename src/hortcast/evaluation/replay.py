"""One model's past forecasts, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.evaluation import scores
from hortcast.forecast import Forecast

JOINT = "joint"


@dataclass(frozen=True, eq=False)
class Replay:
    """Past forecasts beside what was then measured.

    Attributes:
        measured: For each forecast, an array (step, variable); NaN for what is not to be scored.
        measured_weather: Whether the forecasts were given the weather that really came.
        as_issued: The origins of those that were given the weather forecast of that time instead.
    """

    forecasts: list[Forecast]
    measured: list[np.ndarray]
    measured_weather: bool
    as_issued: frozenset[pd.Timestamp] = frozenset()

    def to_frame(self) -> pd.DataFrame:
        """The rows of every forecast, with ``origin`` and ``measured``."""
        frames = []
        for forecast, measured in zip(self.forecasts, self.measured, strict=True):
            frame = forecast.to_frame()
            frame.insert(0, "origin", frame["time"].iloc[0])
            frames.append(frame.assign(measured=measured.ravel()))
        return pd.concat(frames, ignore_index=True)


def outcomes(replay: Replay) -> pd.DataFrame:
    """A row per origin, lead and variable with its scores, and a row ``JOINT`` for the variables together.

    NLL and joint coverage are those of the normal distribution with the samples' mean and covariance.
    A point forecast has neither, and no band: its CRPS is its absolute error. Quantiles have no row ``JOINT``.
    """
    frames = []
    for forecast, measured in zip(replay.forecasts, replay.measured, strict=True):
        samples, (steps, count) = forecast.samples, measured.shape
        nothing = np.full(steps, np.nan)
        columns = {
            "measured": (measured, nothing),
            "median": (np.median(samples, axis=0), nothing),
            "crps": (scores.crps(measured, samples), nothing),
        }
        if len(samples) > 1:
            centre, covariance = scores.moments(samples)
            variance = np.diagonal(covariance, axis1=-2, axis2=-1)[..., None, None]
            columns |= {
                "rank": ((samples < measured).mean(0) + (samples == measured).mean(0) / 2, nothing),
                "nll": (
                    scores.gaussian_nll(measured[..., None], centre[..., None], variance),
                    scores.gaussian_nll(measured, centre, covariance) if forecast.is_joint else nothing,
                ),
                "coverage_90": (
                    scores.covered(measured, samples),
                    scores.jointly_covered(measured, centre, covariance) if forecast.is_joint else nothing,
                ),
            }
        labels = {
            "origin": forecast.times[0],
            "lead": np.arange(1, steps + 1).repeat(count + 1),
            "variable": [*forecast.variables, JOINT] * steps,
            "unit": [*map(forecast.unit, forecast.variables), None] * steps,
        }
        figures = {name: np.column_stack(parts).ravel() for name, parts in columns.items()}
        frames.append(pd.DataFrame(labels | dict.fromkeys(("rank", "nll", "coverage_90"), np.nan) | figures))
    return pd.concat(frames, ignore_index=True).dropna(subset=["crps", "nll"], how="all")


def summarise(rows: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """RMSE, MAE and R² of the median, CRPS, NLL and 90 % coverage of ``outcomes``, in real units.

    All but coverage are NaN for a group that mixes units.
    """
    error = rows["measured"] - rows["median"]
    groups = rows.assign(squared=error**2, mae=error.abs()).groupby(list(by), sort=False)
    table = groups[["squared", "mae", "crps", "nll", "coverage_90"]].mean()
    variance = groups["measured"].var(ddof=0)
    table.insert(0, "rmse", table["squared"] ** 0.5)
    table.insert(3, "r2", 1 - table["squared"] / variance.where(variance > 0))
    table.loc[groups["unit"].nunique() > 1, ["rmse", "mae", "r2", "crps", "nll"]] = np.nan
    return table.drop(columns="squared").assign(outcomes=groups.size()).reset_index()
