"""Getting a ``Forecast`` from anything that has a ``predict``, a plain point forecaster included."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecast import Forecast
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR, midnights, steps_from
from hortcast.quality.frames import local_dates
from hortcast.site import Site
from hortcast.targets.base import Target

_NAMES_FOR_HORIZON = ("steps", "periods", "h", "n")


def keywords_for(model: Any, offered: dict[str, Any]) -> dict[str, str]:
    """By offered keyword that its ``predict`` takes, the name to give it. Weather may go by any, after the site."""
    if not hasattr(model, "predict"):
        raise InputError(Message("backtest.no_predict", returned=repr(model)))
    taken = list(inspect.signature(model.predict).parameters.values())[1:]
    takes_any = any(one.kind == one.VAR_KEYWORD for one in taken)
    names = {key: key for key in offered if takes_any or key in [one.name for one in taken]}
    needed = [one.name for one in taken if one.default is one.empty and one.kind == one.POSITIONAL_OR_KEYWORD]
    if needed and needed[0] not in offered:
        names["horizon" if needed[0] in _NAMES_FOR_HORIZON else "weather"] = needed[0]
    return names


def as_forecast(answer: Any, target: Target, known: Site, origin: pd.Timestamp, horizon: int) -> Forecast:
    """What ``predict`` returned: a ``Forecast``, a frame or series, or an array ([sample,] step [, variable]).

    Variables without a name are those that the site has measured, in their usual order.
    """
    kind: dict[str, Any] = {"timezone": known.timezone, "target": target.name, "step": target.step}
    times, possible = steps_from(origin, horizon, target.step, known.timezone), target.truth(known)
    variables = list(
        possible.dropna(axis=1, how="all").columns if possible.shape[1] > 1 else possible.columns
    )
    if not variables:
        raise NotEnoughData(Message("backtest.nothing_measured", target=target.name, origin=origin))
    if answer is None:
        raise InputError(Message("backtest.returned_none"))
    if isinstance(answer, Forecast):
        own = answer.times[:horizon]
        if own[0] != origin:
            raise NotEnoughData(Message("backtest.other_start", origin=origin, start=own[0]))
        if (own != times[: len(own)]).any() or not possible.columns.isin(answer.variables).any():
            raise InputError(
                Message(
                    "backtest.other_forecast",
                    wanted=variables,
                    step=target.step_name,
                    given=answer.variables,
                    first=own[0],
                    last=own[-1],
                )
            )
        return replace(answer, times=own, samples=answer.samples[:, :horizon], **kind)
    if isinstance(answer, pd.Series | pd.DataFrame):
        table = _on_times(pd.DataFrame(answer), times, target, known.timezone)
        if table.columns.isin(possible.columns).all():
            variables = list(table.columns)
        elif table.shape[1] > 1:
            raise InputError(
                Message("backtest.other_variables", wanted=variables, given=list(map(str, table.columns)))
            )
        answer = table
    values = np.asarray(answer, float)
    values = np.full(horizon, values) if values.ndim == 0 else values
    values = values[:, None] if values.ndim == 1 else values
    if values.shape[-2:] != (horizon, len(variables)) or values.ndim > 3:
        raise InputError(
            Message("backtest.other_shape", steps=horizon, variables=variables, shape=np.shape(answer))
        )
    return Forecast(times, variables, values.reshape(-1, horizon, len(variables)), **kind)


def _on_times(table: pd.DataFrame, times: pd.DatetimeIndex, target: Target, timezone: str) -> pd.DataFrame:
    """Rows go by their times, unless all are of the past, as when a model hands back the last day."""
    index = table.index
    if not isinstance(index, pd.DatetimeIndex):
        return table
    if target.step >= DAY:
        index = midnights(local_dates(index, timezone, "its forecast"), timezone)
    elif index.tz is None:
        index = index.tz_localize(timezone, ambiguous="NaT", nonexistent="NaT")
    if index.max() < times[0]:
        return table
    during = index[(index >= times[0]) & (index < times[-1] + target.step - min(target.step, HOUR) / 2)]
    if during.empty or not during.isin(times).all():
        raise InputError(Message("backtest.other_times", step=target.step_name, first=times[0]))
    return table.set_axis(index)[index.notna()].reindex(times)
