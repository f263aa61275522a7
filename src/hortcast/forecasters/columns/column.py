"""The forecaster of a logged column. By the hour, it is a climate model that takes the column for the air."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster, State
from hortcast.forecasters.climate.baselines import BASELINES, Baseline
from hortcast.forecasters.climate.windows import MINIMUM_HOURS
from hortcast.forecasters.columns.days import DRIVERS, Days
from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, HOUR, WEEK, midnights
from hortcast.quality.log import ReadingLog
from hortcast.site import Site
from hortcast.targets import target_in, target_named
from hortcast.targets.base import Target
from hortcast.targets.columns import DailyColumn

_AIR, _AIR_LEVEL, _AIR_SPREAD = "temp_air", 20.0, 3.0  # °C, to which a column is scaled
_SCALED_OVER, _SILENT_HOURS = 4 * WEEK, 3
_READ = (*WEATHER, "vent_lee", "screen_energy", "lamps", "pipe_rail")  # setpoints tell of the air alone


class ColumnForecaster(Forecaster):
    """Leaf or root-zone temperature, irrigation, drain, or anything else.

    Attributes:
        by_hour: The climate model that forecasts it, if it is logged by the hour.
    """

    by_hour: Forecaster | None = None

    @property
    def description(self) -> Message:
        if self.by_hour:
            return self._of_column(self.by_hour.description)
        return BASELINES.get(self.name) or Message("forecast.model_drifting_level")

    @classmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0) -> Self:
        model = cls(target, name)
        if target_in(site, target).step == HOUR:
            options = {"tune": False} if name == "default" else {}  # the air's tuning would not hold for it
            model.by_hour = _climate_class(name).fit(model._as_air(site)[0], "climate", name, seed, **options)
        return model

    def forecast(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Forecast:
        if self.by_hour is None:
            return self.in_steps_of(DAY, site, outlook, horizon, samples, seed)
        if outlook.plan:
            outlook = outlook.without_plan(Message("plan.unused_by_model"))
        stand_in, level, scale = self._as_air(site)
        made = self.by_hour.forecast(stand_in, outlook, horizon, samples, seed)
        paths = self._bounded(
            level + scale * (made.samples - _AIR_LEVEL), self._own_target().truth(site)[self.target]
        )
        notes = tuple(map(self._of_column, made.notes))
        if (behind := (site.hourly.index[-1] + HOUR - made.times[0]) // HOUR) > _SILENT_HOURS:
            notes += (Message("forecast.column_ends_early", column=self.target, hours=behind),)
        return replace(made, target=self.target, variables=[self.target], samples=paths, notes=notes)

    def in_steps_of(
        self, step: pd.Timedelta, site: Site, outlook: Outlook, horizon: int | None, samples: int, seed: int
    ) -> Forecast:
        kind = target_in(site, self.target, step)
        if not isinstance(kind, DailyColumn):
            return super().in_steps_of(step, site, outlook, horizon, samples, seed)
        record, dates = kind.record(site), pd.date_range(kind.first_date(site), periods=kind.steps(horizon))
        days = Days(site, outlook, record, dates)
        rule = "yesterday" if self.name == "persistence" else self.name
        paths = self._bounded(days.paths(rule, samples, seed), record)
        used = days.used if rule == "default" else ()
        notes = (*(days.notes if used else ()), *outlook.unused(used, DRIVERS if rule == "default" else ()))
        times = midnights(dates, site.timezone)
        return Forecast(times, [self.target], paths[..., None], site.timezone, notes, self.target, DAY, used)

    def state(self) -> State:
        settings, arrays = self.by_hour.state() if self.by_hour else (None, {})
        return {"by_hour": settings}, arrays

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        model, settings = cls(target, name), state[0]["by_hour"]
        if settings is not None:
            model.by_hour = _climate_class(name).from_state("climate", name, (settings, state[1]))
        return model

    def _own_target(self) -> Target:
        return target_named(self.target, HOUR if self.by_hour else DAY)

    def _as_air(self, site: Site) -> tuple[Site, float, float]:
        """A site whose air temperature is the column, scaled by its last weeks; and that level and scale."""
        column = target_in(site, self.target, HOUR).truth(site)[self.target]
        if (hours := int(column.count())) < MINIMUM_HOURS:
            raise NotEnoughData(
                Message("forecast.too_few_column_hours", hours=hours, column=self.target, least=MINIMUM_HOURS)
            )
        recent = column.loc[column.last_valid_index() - _SCALED_OVER :]
        level = float(recent.mean())
        # Wide enough that its extremes stay within the air's bounds.
        scale = max(recent.std() / _AIR_SPREAD, (recent - level).abs().max() / 30, 1e-6 * abs(level), 1e-12)
        hourly = site.hourly.filter(_READ).assign(**{_AIR: _AIR_LEVEL + (column - level) / scale})
        return replace(site, hourly=hourly, fine=None, log=ReadingLog()), level, scale

    def _of_column(self, said: Any) -> Any:
        """A message of ``by_hour``, or a value in one, with the column as the variable in place of the air."""
        if isinstance(said, list):
            return list(map(self._of_column, said))
        if not isinstance(said, Message):
            return said
        values = {key: self._of_column(value) for key, value in said.values.items()}
        if values.get("variable") == _AIR:
            values["variable"] = self.target
        return Message(said.code, *said.remedies, **values)

    def _bounded(self, paths: np.ndarray, record: pd.Series) -> np.ndarray:
        return paths.clip(*self._own_target().bounds(self.target, record))


def _climate_class(name: str) -> type[Forecaster]:
    if name in BASELINES:
        return Baseline
    from hortcast.forecasters.climate.default import DefaultClimate  # which loads torch

    return DefaultClimate
