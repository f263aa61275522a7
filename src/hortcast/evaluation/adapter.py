"""Getting a ``Forecast`` from anything that has a ``predict``, forecasters of points and of quantiles included."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.quantiles import DECILES, level_of, samples_of
from hortcast.forecast import Forecast
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR, WEEK, midnights
from hortcast.quality.frames import local_dates
from hortcast.site import Site
from hortcast.targets.base import Target

_NAMES_FOR_HORIZON = ("steps", "periods", "h", "n", "prediction_length")
_LEVELS = "quantile_levels"
_TIME_COLUMNS = ("time", "timestamp")
_VARIABLE_COLUMNS = ("variable", "target_name", "item_id")  # Chronos-Bolt takes each variable as an item
_UNNAMED = "target"  # what Chronos calls a variable by default
_RECENT = 2 * WEEK


@dataclass(frozen=True, eq=False)
class Question:
    """One forecast of a backtest: of ``target``, from the site as it was ``known``, for the steps at ``times``."""

    target: Target
    known: Site
    times: pd.DatetimeIndex

    @cached_property
    def record(self) -> pd.DataFrame:
        """What was measured until then."""
        return self.target.truth(self.known)

    @cached_property
    def variables(self) -> list[str]:
        """Those of an answer that does not name them: the ones that were measured, in their usual order."""
        return list(self.record.dropna(axis=1, how="all") if self.record.shape[1] > 1 else self.record)

    def put_to(self, model: Any, offered: dict[str, Any]) -> Forecast:
        """Call its ``predict`` with what that takes of ``offered``, and read the answer."""
        names, levels = _keywords_for(model, offered), getattr(model, _LEVELS, None)
        levels = None if levels is None else [round(float(level), 6) for level in np.ravel(levels)]
        given = {name: offered[key] for key, name in names.items()}
        # Only if it asks by name: a model that takes any keyword has not thereby said that it gives quantiles.
        if _LEVELS in inspect.signature(model.predict).parameters:
            given[_LEVELS] = levels = levels or list(DECILES)
        made = self._read(model.predict(self.known, **given), levels, offered["samples"])
        return made if "weather" in names and offered["weather"] is not None else replace(made, weather=())

    def _read(self, answer: Any, levels: list[float] | None, samples: int) -> Forecast:
        if not self.variables:
            raise NotEnoughData(
                Message("backtest.nothing_measured", target=self.target.name, origin=self.origin)
            )
        if answer is None:
            raise InputError(Message("backtest.returned_none"))
        if isinstance(answer, Forecast):
            return self._checked(answer)
        if isinstance(answer, pd.Series | pd.DataFrame):
            table = pd.DataFrame(answer)
            if table.columns.isin(self.record.columns).all():
                return self._of_samples(_array(self._on_times(table)), list(table))
            if len(columns := [column for column in table if level_of(column)]) > 1:
                return self._of_quantile_frame(table, columns, samples)
            if table.shape[1] > 1 and levels is None:
                raise self._other_variables(table.columns)
            answer = self._on_times(table)
        values = _array(answer)
        if levels is not None:
            return self._of_quantiles(self._by_step(values, len(levels)), levels, self.variables, samples)
        if self._may_be_quantiles(values):
            raise InputError(Message("backtest.levels_or_variables", shape=values.shape))
        return self._of_samples(values, self.variables)

    @property
    def origin(self) -> pd.Timestamp:
        """When the first step starts, on the site's clock."""
        return self.times[0].tz_convert(self.known.timezone)

    def _checked(self, answer: Forecast) -> Forecast:
        own = answer.times[: len(self.times)]
        if own[0] != self.origin:
            raise NotEnoughData(Message("backtest.other_start", origin=self.origin, start=own[0]))
        if (own != self.times[: len(own)]).any() or not self.record.columns.isin(answer.variables).any():
            raise InputError(
                Message(
                    "backtest.other_forecast",
                    wanted=self.variables,
                    step=self.target.step_name,
                    given=answer.variables,
                    first=own[0],
                    last=own[-1],
                )
            )
        return replace(answer, times=own, samples=answer.samples[:, : len(own)], **self._kind)

    @property
    def _kind(self) -> dict[str, Any]:
        return {"timezone": self.known.timezone, "target": self.target.name, "step": self.target.step}

    def _of_samples(self, given: np.ndarray, variables: list[str]) -> Forecast:
        """From an array ([sample,] step [, variable]), or one number."""
        shape = len(self.times), len(variables)
        values = np.full(len(self.times), given) if given.ndim == 0 else given
        values = values[:, None] if values.ndim == 1 else values
        if values.shape[-2:] != shape or values.ndim > 3:
            raise InputError(
                Message("backtest.other_shape", steps=shape[0], variables=variables, shape=given.shape)
            )
        return Forecast(self.times, variables, values.reshape(-1, *shape), **self._kind)

    def _of_quantiles(
        self, quantiles: np.ndarray, levels: Sequence[float], variables: list[str], count: int
    ) -> Forecast:
        """From an array (step, variable, level)."""
        low, high = np.transpose([self.target.bounds(name, self.record[name]) for name in variables])
        samples = samples_of(quantiles, levels, count).clip(low, high)
        return Forecast(self.times, variables, samples, is_joint=False, **self._kind)

    def _of_quantile_frame(self, table: pd.DataFrame, columns: list[Any], count: int) -> Forecast:
        rows = table.reset_index(drop=table.index.name in table)
        candidates = [*rows.filter(_TIME_COLUMNS), *rows.select_dtypes(["datetime", "datetimetz"])]
        if candidates:
            rows.index = self._times_of(rows[candidates[0]])
        parts = {
            name: _array(self._on_times(part[columns])) for name, part in self._by_variable(rows).items()
        }
        if any(len(part) != len(self.times) for part in parts.values()):
            raise self._other_times()
        levels = [level for column in columns if (level := level_of(column))]
        return self._of_quantiles(np.stack(list(parts.values()), axis=1), levels, list(parts), count)

    def _by_variable(self, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
        for column in rows.filter(_VARIABLE_COLUMNS):
            if len(rows) and rows[column].isin(self.record.columns).all():
                return dict(iter(rows.groupby(column, sort=False)))
            if column != "item_id" and not rows[column].eq(_UNNAMED).all():
                raise self._other_variables(rows[column].unique())
        if len(self.variables) > 1:
            raise InputError(Message("backtest.quantiles_of_what", variables=self.variables))
        return {self.variables[0]: rows}

    def _by_step(self, values: np.ndarray, levels: int) -> np.ndarray:
        """Quantiles as (step, variable, level), which Chronos gives as ([series,] [variable,] step, level)."""
        steps, count = len(self.times), len(self.variables)
        if values.shape == (steps, count, levels):
            if steps == count > 1:
                raise InputError(Message("backtest.steps_or_variables", variables=self.variables))
            return values
        if values.shape[-2:] != (steps, levels) or values.size > steps * count * levels:
            raise InputError(
                Message(
                    "backtest.other_quantile_shape",
                    variables=count,
                    steps=steps,
                    levels=levels,
                    shape=values.shape,
                )
            )
        if values.size < steps * count * levels:
            raise InputError(Message("backtest.quantiles_of_what", variables=self.variables))
        return values.reshape(count, steps, levels).swapaxes(0, 1)

    def _may_be_quantiles(self, values: np.ndarray) -> bool:
        """Whether a bare array's last axis may be levels. The climate's variables rise along it too."""
        if values.ndim < 2 or values.shape[-1] < 2:
            return False
        if len(self.variables) == 1 and values.shape[-2] == len(self.times):
            return True
        # By the columns' medians, since a network's quantiles may cross in a row or two.
        middle = pd.DataFrame(values.reshape(-1, values.shape[-1])).median().to_numpy()[:, None]
        rises = np.diff(middle, axis=0)
        if (rises > 0).any() == (rises < 0).any():
            return False
        if values.shape[-1] != len(self.variables):
            return len(self.times) in values.shape[:-1]
        recent = self.record[self.variables].ffill().loc[self.origin - _RECENT :]
        # From each column to the span of each variable, since a dry day's humidity may be far from its mean.
        away = np.maximum(recent.min().to_numpy() - middle, middle - recent.max().to_numpy()).clip(0)
        return bool((2 * away < away.diagonal()[:, None]).any())

    def _times_of(self, column: pd.Series) -> pd.DatetimeIndex:
        """Times without a zone are in UTC if they start at the origin there, as those of a stripped ``hourly`` do."""
        try:
            times = pd.DatetimeIndex(column)
        except (TypeError, ValueError) as error:
            raise self._other_times() from error
        is_utc = (
            times.tz is None and self.target.step < DAY and times.min() == self.times[0].tz_localize(None)
        )
        return times.tz_localize("UTC") if is_utc else times

    def _on_times(self, table: pd.DataFrame) -> pd.DataFrame:
        """Rows go by their times, unless all are of the past, as when a model hands back the last day."""
        index, times, step, timezone = table.index, self.times, self.target.step, self.known.timezone
        if not isinstance(index, pd.DatetimeIndex):
            return table
        if step >= DAY:
            index = midnights(local_dates(index, timezone, "its forecast"), timezone)
        elif index.tz is None:
            index = index.tz_localize(timezone, ambiguous="NaT", nonexistent="NaT")
        if index.max() < times[0]:
            return table
        during = index[(index >= times[0]) & (index < times[-1] + step - min(step, HOUR) / 2)]
        if during.empty or not during.isin(times).all() or index.dropna().has_duplicates:
            raise self._other_times()
        return table.set_axis(index)[index.notna()].reindex(times)

    def _other_times(self) -> InputError:
        return InputError(
            Message(
                "backtest.other_times", steps=len(self.times), step=self.target.step_name, first=self.origin
            )
        )

    def _other_variables(self, names: Iterable[Any]) -> InputError:
        return InputError(
            Message("backtest.other_variables", wanted=self.variables, given=list(map(str, names)))
        )


def _keywords_for(model: Any, offered: dict[str, Any]) -> dict[str, str]:
    """By offered keyword that its ``predict`` takes, the name to give it. Weather may go by any, after the site."""
    if not hasattr(model, "predict"):
        raise InputError(Message("backtest.no_predict", returned=repr(model)))
    taken = list(inspect.signature(model.predict).parameters.values())[1:]
    takes_any = any(one.kind == one.VAR_KEYWORD for one in taken)
    names = {key: key for key in offered if takes_any or key in [one.name for one in taken]}
    needed = [one.name for one in taken if one.default is one.empty and one.kind == one.POSITIONAL_OR_KEYWORD]
    if needed and needed[0] not in (*offered, _LEVELS):
        names["horizon" if needed[0] in _NAMES_FOR_HORIZON else "weather"] = needed[0]
    return names


def _array(answer: Any) -> np.ndarray:
    """Numbers, tensors or lists of them. Of a pair of quantiles and their means, the quantiles as one series."""
    try:
        if hasattr(answer, "detach"):
            return answer.detach().cpu().double().numpy()
        if not isinstance(answer, list | tuple):
            return np.asarray(answer, float)
        parts = [_array(part) for part in answer]
        is_pair = len(parts) == 2 and parts[0].ndim > 1 and parts[0].shape[:-1] == parts[1].shape
        return np.array(parts[:1] if is_pair else parts)
    except (TypeError, ValueError) as error:
        raise InputError(Message("backtest.not_numbers", kind=type(answer).__name__)) from error
