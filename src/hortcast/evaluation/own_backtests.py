"""The backtests that hortcast runs on its own forecasts: whole for a report, and their end for the track record."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.evaluation.backtest import Backtest, backtest
from hortcast.evaluation.replay import Replay
from hortcast.evaluation.track_record import PastForecast, memory_of, past_forecasts
from hortcast.forecasters import catalogue
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.climate.pretrained import CalibratedOnDemand
from hortcast.forecasters.daily import daily_weather
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY
from hortcast.site import Site
from hortcast.targets import target_named
from hortcast.targets.days import first_day
from hortcast.targets.week import first_date

MODEL = "hortcast"
WITH_WEATHER = Message("chart.given_weather", model=MODEL)
WITH_MODELLED = Message("weather.given_modelled", model=MODEL)
WEEK_BASELINE = "last_week"
_EVERY_ORIGIN = np.iinfo(np.int32).max


class Fits:
    """A function that fits a built-in climate model, and remembers what it fitted to each earlier state of a site."""

    def __init__(self, model: str | type[Forecaster], seed: int = 0) -> None:
        self.model, self.seed = model, seed
        self._made: dict[int, Any] = {}

    def __call__(self, known: Site) -> Any:
        if len(known.hourly) not in self._made:
            self._made[len(known.hourly)] = catalogue.fit(known, model=self.model, seed=self.seed)
        return self._made[len(known.hourly)]

    def latest(self, known: Site) -> Any:
        """The newest model that has seen no more than ``known``; a new one only if there is none."""
        earlier = [rows for rows in self._made if rows <= len(known.hourly)]
        return self._made[max(earlier)] if earlier else self(known)


def climate_backtest(site: Site, fits: Fits, with_weather: bool = False) -> Backtest:
    """As known at the time, and ``with_weather`` again given the weather that came; and the baselines, by title."""
    own = {MODEL: _climate_replay(site, fits)}
    if with_weather:
        title = WITH_MODELLED if "temp_out" in site.only_modelled else WITH_WEATHER
        own[title] = _climate_replay(site, fits, measured_weather=True)
    origins = [made.times[0] for made in own[MODEL].forecasts]
    rivals = backtest(site, "climate", {}, origins=origins, seed=fits.seed)
    titled = {rivals.target.baselines[name]: replay for name, replay in rivals.replays.items()}
    return Backtest(rivals.target, own | titled)


def week_backtest(site: Site, fits: Fits, outlook: Outlook) -> Backtest:
    """With the hourly backtest's ``fits``, and the measured weather where the live forecast has any."""
    dates = pd.date_range(first_date(site), periods=target_named("climate", DAY).horizon)
    return backtest(
        site,
        "climate",
        {MODEL: fits.latest, WEEK_BASELINE: Fits(WEEK_BASELINE, fits.seed).latest},
        step=DAY,
        measured_weather=daily_weather(site, outlook, dates).notna(),
        refits=_EVERY_ORIGIN,
        baselines=False,
        seed=fits.seed,
    )


def daily_backtest(
    site: Site, target: str, outlook: Outlook, model: str = "default", seed: int = 0
) -> Backtest:
    """Of energy or harvest, given the measured weather and the picks' dates as far as the live forecast has them."""
    kind = target_named(target)
    dates = pd.date_range(first_day(site), periods=kind.horizon * kind.step.days)
    return backtest(
        site,
        target,
        {MODEL: model},
        measured_weather=daily_weather(site, outlook, dates).notna(),
        known_picks=kind.is_picked and outlook.picks is not None,
        seed=seed,
    )


def replay_recent(site: Site, target: str, outlook: Outlook) -> list[PastForecast]:
    """The forecasts of the whole backtest that the track record goes by, without tuning or the work of the others."""
    if target == "climate":
        return replay_recent_climate(site, Fits(CalibratedOnDemand))
    with suppress(NotEnoughData):
        return past_forecasts(site, daily_backtest(site, target, outlook).replays[MODEL])
    return []


def replay_recent_climate(site: Site, fits: Fits) -> list[PastForecast]:
    """The same for the climate. Each fit is made where the backtest makes it, at its block's first origin."""
    kind, past = target_named("climate"), []
    with suppress(NotEnoughData):
        origins, end = pd.DatetimeIndex(kind.origins(site, kind.horizon)), kind.data_end(site)
        for rows in np.array_split(np.arange(len(origins)), kind.refits or 1):
            if recent := [origin for origin in origins[rows] if origin >= end - memory_of(kind)]:
                with suppress(NotEnoughData):
                    replay = _climate_replay(site, fits, origins=[origins[rows[0]], *recent], refits=1)
                    past += past_forecasts(site, replay)
    return past


def _climate_replay(site: Site, fits: Fits, **options: Any) -> Replay:
    return backtest(site, "climate", {MODEL: fits}, baselines=False, seed=fits.seed, **options).replays[MODEL]


def best_baselines(scores: pd.DataFrame) -> dict[str, tuple[str, bool]]:
    """For each variable of a summary: the baseline with the lowest mean error, and whether ours is lower still."""
    errors = scores.pivot(index="variable", columns="model", values="mae").loc[scores["variable"].unique()]
    rivals = errors.drop(columns=[MODEL, WITH_WEATHER, WITH_MODELLED], errors="ignore").dropna(how="all")
    return {
        name: (row.idxmin(), bool(errors.loc[name, MODEL] < row.min())) for name, row in rivals.iterrows()
    }


def beats_baseline(backtest: Backtest) -> bool:
    """Whether ours has the lowest mean error: in every variable of the climate, or over all cultivars."""
    name = backtest.target.name
    scores = backtest.summary() if name == "climate" else backtest.summary(["model"]).assign(variable=name)
    return all(is_beaten for _, is_beaten in best_baselines(scores).values())
