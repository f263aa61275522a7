"""The one backtest: each forecast is made from the site as it was known at the time."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.adapter import Question
from hortcast.evaluation.replay import JOINT, Replay, outcomes, summarise
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.catalogue import fit
from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, HOUR, date_of, name_length, steps_from
from hortcast.site import Site
from hortcast.targets import step_of, target_in
from hortcast.targets.base import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Fit = Callable[[Site], Any]
_LEAST_ORIGINS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """Past forecasts of one target by several models, all scored on the same outcomes."""

    target: Target
    replays: dict[str, Replay]

    def __repr__(self) -> str:
        table = self.summary(["variable", "model"]).set_index(["variable", "model"])
        given = [name for name, replay in self.replays.items() if replay.measured_weather]
        lines = [
            f"Backtest of {self.target.name} from {self.outcomes['origin'].nunique()} origins",
            table[["mae", "rmse", "crps", "coverage_90"]].to_string(float_format="{:.3g}".format),
        ]
        if given:
            lines.append(Message("backtest.given_weather", models=given))
        return "\n".join(lines)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """The scores of every single outcome, by ``model``: see ``replay.outcomes``."""
        rows = [outcomes(replay).assign(model=name) for name, replay in self.replays.items()]
        return pd.concat(rows, ignore_index=True)

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model, variable and lead."""
        return self.summary(["model", "variable", "lead"])

    @property
    def forecasts(self) -> pd.DataFrame:
        """A row for each model, origin, step and variable: the quantiles, and what was ``measured``."""
        frames = {name: replay.to_frame() for name, replay in self.replays.items()}
        rows = pd.concat(frames, names=["model", None]).reset_index("model").reset_index(drop=True)
        rows.insert(2, "lead", rows.groupby(["model", "origin", "variable"]).cumcount() + 1)
        return rows

    def summary(self, by: Sequence[str] = ("model", "variable"), joint: bool = False) -> pd.DataFrame:
        """The scores, in the variables' units. ``joint`` adds those of the variables together.

        A group of variables in different units has only its coverage.
        """
        table = summarise(self.outcomes if joint else self.outcomes[self.outcomes["variable"] != JOINT], by)
        given = {name: replay.measured_weather for name, replay in self.replays.items()}
        return table.assign(
            measured_weather=table["model"].map(given) if "model" in by else any(given.values())
        )

    def plot(self) -> "Figure":
        """Each model's CRPS by lead, for each variable."""
        from hortcast.charts.figures import backtest_figure

        return backtest_figure(self)


def backtest(
    site: Site,
    target: str = "climate",
    models: Mapping[str, str | Fit] | Sequence[str] | None = None,
    *,
    measured_weather: bool | pd.DataFrame = False,
    known_picks: bool = False,
    horizon: int | None = None,
    step: str | pd.Timedelta | None = None,
    origins: Sequence[Any] | None = None,
    refits: int | None = None,
    baselines: bool = True,
    samples: int = 400,
    seed: int = 0,
) -> Backtest:
    """Replay the forecasts of some models in time order, beside the naive baselines.

    Args:
        models: By the name to show, a built-in's name, or a function from a site to anything with ``predict``.
            That gets the site, and whichever it takes of ``weather``, ``picks``, ``horizon``, ``step``, ``samples``,
            ``seed`` and ``quantile_levels``. It returns a ``Forecast``, plain values for the steps, or quantiles.
        measured_weather: Whether to give the weather that really came, which no weather forecast matches.
            A frame of booleans, by hour or day ahead and by quantity, gives only that part of it.
            Unless it is True, a weather forecast that the site has kept from the time is given instead.
        known_picks: Whether to give the dates on which the crop was really picked.
        step: "15min" or "1D" for the climate, and "1D" for a column that is logged by the hour.
        origins, refits: Where forecasts start, and how often to fit anew. The target has its own defaults.
    """
    kind = target_in(site, target, length := step_of(step))
    if length not in (None, kind.step):
        raise InputError(Message("backtest.no_such_step", target=target, step=name_length(length)))
    site.require(target)
    steps = kind.steps(horizon)
    starts = kind.origins(site, steps) if origins is None else sorted(set(map(site.time, _listed(origins))))
    if isinstance(measured_weather, pd.DataFrame) and not measured_weather.dtypes.eq(bool).all():
        raise InputError(Message("backtest.weather_not_boolean"))
    chosen = (
        dict(models) if isinstance(models, Mapping) else {name: name for name in _listed(models or "default")}
    )
    chosen |= {name: name for name in kind.baselines if baselines and name not in chosen}
    picks = list(site.harvests.query("harvest != 0")["date"]) if known_picks else None
    offered = {"horizon": steps, "samples": samples, "seed": seed, "picks": picks}
    if length is not None:
        offered["step"] = length
    made = {
        name: _Run(site, kind, _fit_of(model, target, seed), offered, measured_weather)
        for name, model in chosen.items()
    }
    for name, run in made.items():
        try:
            run.replay(starts, refits or kind.refits or len(starts))
        except InputError as error:
            raise InputError(Message("backtest.model_fails", model=str(name), why=error.message)) from error
    shared = [start for start in starts if all(start in run.forecasts for run in made.values())]
    truth = kind.truth(site)
    measured = {start: _shared_truth(list(made.values()), start, truth) for start in shared}
    shared = [start for start in shared if measured[start].notna().any(axis=None)]
    if len(shared) < (_LEAST_ORIGINS if origins is None else 1):
        too_few = Message(
            "backtest.too_few_forecasts", count=len(shared), target=target, least=_LEAST_ORIGINS
        )
        lack = next((run.lack for run in made.values() if run.lack), None)
        raise NotEnoughData(Message.joined(too_few, lack))
    replays = {}
    for name, run in made.items():
        forecasts = [run.forecasts[start] for start in shared]
        came = [measured[one.times[0]].loc[one.times, one.variables].to_numpy(float) for one in forecasts]
        replays[name] = Replay(forecasts, came, run.had_weather, frozenset(run.as_issued & set(shared)))
    return Backtest(kind, replays)


@dataclass(eq=False)
class _Run:
    """One model's walk through the origins."""

    site: Site
    target: Target
    fit: Fit
    offered: dict[str, Any]
    weather: bool | pd.DataFrame
    forecasts: dict[pd.Timestamp, Forecast] = field(default_factory=dict)
    variables: set[str] = field(default_factory=set)
    had_weather: bool = False
    as_issued: set[pd.Timestamp] = field(default_factory=set)
    lack: Message | None = None

    def replay(self, origins: list[pd.Timestamp], refits: int) -> None:
        for block in np.array_split(np.arange(len(origins)), max(min(refits, len(origins)), 1)):
            model = None
            for origin in (origins[position] for position in block):
                known = self.target.known_at(self.site, origin)
                try:
                    model = self.fit(known) if model is None else model
                    self.forecasts[origin] = self._forecast(model, known, origin)
                    self.variables.update(self.forecasts[origin].variables)
                except NotEnoughData as reason:
                    self.lack = reason.message

    def _forecast(self, model: Any, known: Site, origin: pd.Timestamp) -> Forecast:
        times = steps_from(origin, self.offered["horizon"], self.target.step, known.timezone)
        issued = self._issued_weather(known, origin)
        offered = self.offered | {"weather": issued or self._weather_after(origin)}
        made = Question(self.target, known, times).put_to(model, offered)
        if issued and made.weather != ():
            self.as_issued.add(origin)
        else:
            self.had_weather |= made.weather != ()
        renamed = self.target.renamed(known, self.site)
        return replace(made, variables=[renamed.get(name, name) for name in made.variables])

    def _issued_weather(self, known: Site, origin: pd.Timestamp) -> Outlook | None:
        hours = known.modelled.forecast_at(origin) if known.modelled and self.weather is not True else None
        return None if hours is None else Outlook.modelled(known, hours)

    def _weather_after(self, origin: pd.Timestamp) -> pd.DataFrame | None:
        if not isinstance(self.weather, pd.DataFrame) and not self.weather:
            return None
        site, step, horizon = self.site.for_models, self.target.step, self.offered["horizon"]
        if step < DAY:
            first = origin - (origin - site.hourly.index[0]) % HOUR
            hours = math.ceil((origin + horizon * step - first) / HOUR)
            came = site.hourly.reindex(steps_from(first, hours, HOUR, site.timezone))
        else:
            dates = pd.date_range(date_of(origin, site.timezone), periods=horizon * step.days)
            came = site.daily.reindex(dates)
        if isinstance(self.weather, pd.DataFrame):
            came = came.reindex(columns=self.weather.columns).where(self.weather.to_numpy())
        else:
            came = came.filter(WEATHER)
        return came if came.notna().any(axis=None) else None


def _listed(given: Any) -> list[Any]:
    return list(given) if pd.api.types.is_list_like(given) else [given]


def _fit_of(model: Any, target: str, seed: int) -> Fit:
    if isinstance(model, str) or (isinstance(model, type) and issubclass(model, Forecaster)):
        return partial(fit, target=target, model=model, seed=seed)
    if not callable(model):
        raise InputError(Message("backtest.already_fitted", model=repr(model)))
    return model


def _shared_truth(runs: list[_Run], origin: pd.Timestamp, truth: pd.DataFrame) -> pd.DataFrame:
    """What was measured, where every model that ever forecasts the variable has a figure: none may skip a hard case."""
    times = max((run.forecasts[origin].times for run in runs), key=len)
    came = truth.reindex(index=times, columns=sorted(set().union(*(run.variables for run in runs))))
    for run in runs:
        made, names = run.forecasts[origin], sorted(run.variables)
        given = pd.DataFrame(np.isfinite(made.samples).all(axis=0), made.times, made.variables)
        came[names] = came[names].where(given.reindex(index=times, columns=names, fill_value=False))
    return came
