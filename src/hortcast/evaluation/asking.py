"""Getting a ``Forecast`` from anything that has a ``predict``, a plain point forecaster included."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecast import Forecast
from hortcast.periods import DAY, midnights, steps_from
from hortcast.site import Site
from hortcast.targets.base import Target


def keywords_for(model: Any, offered: dict[str, Any]) -> dict[str, str]:
    """By offered keyword that its ``predict`` takes, the name to give it. Weather may go by any, after the site."""
    if not hasattr(model, "predict"):
        raise InputError(f"A fit must return something with a predict method, and one returned {model!r}.")
    taken = list(inspect.signature(model.predict).parameters.values())[1:]
    takes_any = any(one.kind == one.VAR_KEYWORD for one in taken)
    names = {key: key for key in offered if takes_any or key in [one.name for one in taken]}
    needed = [one.name for one in taken if one.default is one.empty and one.kind == one.POSITIONAL_OR_KEYWORD]
    return names | {"weather": needed[0]} if needed and needed[0] not in offered else names


def as_forecast(answer: Any, target: Target, known: Site, origin: pd.Timestamp, horizon: int) -> Forecast:
    """What ``predict`` returned: a ``Forecast``, a frame or series, or an array ([sample,] step [, variable]).

    Variables without a name are those that the site has measured, in their usual order.
    """
    kind: dict[str, Any] = {"timezone": known.timezone, "target": target.name, "step": target.step}
    if isinstance(answer, Forecast):
        return replace(answer, times=answer.times[:horizon], samples=answer.samples[:, :horizon], **kind)
    times = steps_from(origin, horizon, target.step, known.timezone)
    possible = target.truth(known)
    variables = list(
        possible.dropna(axis=1, how="all").columns if possible.shape[1] > 1 else possible.columns
    )
    if isinstance(answer, pd.Series | pd.DataFrame):
        table = _on_times(pd.DataFrame(answer), times, target, known.timezone)
        if table.columns.isin(possible.columns).all():
            variables = list(table.columns)
        elif table.shape[1] > 1:
            raise InputError(f"A model's columns must be among {variables}, and are {list(table.columns)}.")
        answer = table
    values = np.asarray(answer, float)
    values = np.full(horizon, values) if values.ndim == 0 else values
    values = values[:, None] if values.ndim == 1 else values
    if values.shape[-2:] != (horizon, len(variables)) or values.ndim > 3:
        raise InputError(
            f"A model must give {horizon} steps of {', '.join(variables)}, or name its columns. "
            f"One gave the shape {np.shape(answer)}."
        )
    return Forecast(times, variables, values.reshape(-1, horizon, len(variables)), **kind)


def _on_times(table: pd.DataFrame, times: pd.DatetimeIndex, target: Target, timezone: str) -> pd.DataFrame:
    """Rows go by their times, unless all are of the past, as when a model hands back the last day."""
    index = table.index
    if not isinstance(index, pd.DatetimeIndex):
        return table
    if index.tz is None:
        is_dates = target.step >= DAY
        index = midnights(index, timezone) if is_dates else index.tz_localize(timezone, "NaT", "NaT")
    return table if index.max() < times[0] else table.set_axis(index)[index.notna()].reindex(times)
