"""The shape of a harvest model: fruit ripens by the day, and each pick collects what has ripened."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecast import Forecast
from hortcast.forecasters.daily import (
    DAY,
    DailyForecaster,
    Response,
    check_size,
    daily_weather,
    first_day,
    midnights,
    name_days,
    seasons_of,
)
from hortcast.forecasters.harvest import rhythm
from hortcast.quality.records import SEASON_BREAK, flag_notes
from hortcast.site import Site

WEEKS = 4
_LEAST_PICKS, _LEAST_DAYS = 3, 6


@dataclass(frozen=True, eq=False)
class Crop:
    """One cultivar's part in a forecast.

    Attributes:
        season: Its picks, as ``quality.records.sound_picks`` gives them.
        edges: Per sample, the day of the last pick before each week and after the last, counted from
            the last recorded pick: array (sample, weeks + 1).
        luck: Standard normal draws (sample, day since that pick), in part shared by the cultivars.
    """

    season: pd.DataFrame
    edges: np.ndarray
    luck: np.ndarray


class HarvestForecaster(DailyForecaster):
    """A model of weekly harvest in kg/m². Its variable is ``harvest``, or one per cultivar."""

    @classmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0) -> Self:
        crops_of(site)
        return cls(target, name)

    def predict(
        self,
        site: Site,
        weather: pd.DataFrame | None = None,
        *,
        picks: Sequence[Any] | None = None,
        horizon: int | None = None,
        samples: int = 1000,
        seed: int = 0,
        measured_weather: bool = True,
    ) -> Forecast:
        """Forecast ``horizon`` weeks (4), picked on the dates in ``picks`` or else in the rhythm so far.

        Args:
            measured_weather: Changes nothing here. Fruit sums nine weeks of light, so a weather forecast's
                error is lost in the crop's own.
        """
        return self.response(site, weather, picks=picks, horizon=horizon, samples=samples, seed=seed).forecast

    def response(self, site: Site, weather: pd.DataFrame | None = None, **options: Any) -> Response:
        weeks, samples = options.get("horizon"), options.get("samples", 1000)
        weeks = WEEKS if weeks is None else weeks
        check_size(7 * weeks, samples)
        seasons, notes = crops_of(site)
        dates = pd.date_range(first_day(site), periods=7 * weeks)
        plan = pick_dates(options.get("picks"), site.timezone)
        random = np.random.default_rng(options.get("seed", 0))
        crops = _crops(seasons, dates, plan, samples, random)
        inputs, draw = self._weeks(site, daily_weather(site, weather, dates), crops, random)
        past, ahead = inputs.iloc[: -len(dates)], inputs.iloc[-len(dates) :]
        notes = [*_schedule_notes(seasons, dates, plan), *notes]
        times = midnights(dates[::7], site.timezone)
        forecast = Forecast(times, list(crops), draw(ahead.to_numpy()), site.timezone, tuple(notes)).checked()
        recorded = pd.DataFrame({name: daily_rate(season) for name, season in seasons.items()})
        collected = np.stack([np.median(np.diff(crop.edges), axis=0) for crop in crops.values()], axis=1)
        return Response(
            forecast,
            past,
            ahead,
            recorded.reindex(past.index),
            draw,
            lambda days: days.mean(axis=0) * collected,
        )

    @abstractmethod
    def _weeks(
        self, site: Site, given: pd.DataFrame, crops: dict[str, Crop], random: np.random.Generator
    ) -> tuple[pd.DataFrame, Callable[[np.ndarray], np.ndarray]]:
        """The inputs by date, up to the last day of ``given``, and a ``Response.respond`` for them."""


def variables_of(site: Site) -> dict[str, pd.DataFrame]:
    """Each cultivar's season under the name that it has in a forecast."""
    seasons = seasons_of(site)[0]
    return {"harvest" if len(seasons) == 1 else name: season for name, season in seasons.items()}


def crops_of(site: Site) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The seasons that can be forecast, by variable, and what to tell the reader of the rest."""
    site.require("harvest")
    seasons, notes = variables_of(site), flag_notes(seasons_of(site)[1])
    if not seasons:
        raise NotEnoughData("There is not enough to go on for harvest: nothing has been picked yet.")
    lacks = {name: lack for name, season in seasons.items() if (lack := _lack(season, first_day(site)))}
    notes += [f"There is not enough to go on for {name}: {lack}" for name, lack in lacks.items()]
    if len(lacks) == len(seasons):
        raise NotEnoughData(" ".join(reversed(notes)))
    return {name: season for name, season in seasons.items() if name not in lacks}, notes


def daily_rate(season: pd.DataFrame) -> pd.Series:
    """Each pick spread over the days that it collects, in kg/m² a day; NaN where that is not known."""
    return (season["harvest"] / season["days"]).asfreq("D", method="bfill").iloc[1:]


def pick_dates(picks: Sequence[Any] | None, timezone: str) -> pd.DatetimeIndex | None:
    """Planned picks as local dates."""
    if picks is None:
        return None
    try:
        times = [pd.to_datetime(pick, format="ISO8601") for pick in picks]
        local = [
            time if time.tz is None or time == time.normalize() else time.tz_convert(timezone)
            for time in times
        ]
        return pd.DatetimeIndex([time.tz_localize(None).normalize() for time in local])
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError("The planned picks must be a list of dates, such as 2025-03-31.") from error


def _lack(season: pd.DataFrame, start: pd.Timestamp) -> str | None:
    usable = season.dropna()
    if len(usable) < _LEAST_PICKS - 1 or usable["days"].sum() < _LEAST_DAYS:
        return (
            f"a forecast needs {_LEAST_PICKS} sound picks that span a week, and this crop has "
            f"{season['harvest'].count()} since {season.index[0]:%Y-%m-%d}."
        )
    if (start - usable.index[-1]).days > SEASON_BREAK:
        return f"the last sound pick was on {usable.index[-1]:%Y-%m-%d}. If the crop stands, add the newer picks."
    return None


def _crops(
    seasons: dict[str, pd.DataFrame],
    dates: pd.DatetimeIndex,
    plan: pd.DatetimeIndex | None,
    samples: int,
    random: np.random.Generator,
) -> dict[str, Crop]:
    # Cultivars share a crew and a climate: one draw of the rhythm, and half of the variance.
    weeks, crew = len(dates) // 7, random.integers(2**32)
    shared = random.normal(size=(samples, SEASON_BREAK + len(dates)))
    crops = {}
    for name, season in seasons.items():
        last = season.index[-1]
        picked, start = (season.index - last).days.to_numpy(), (dates[0] - last).days
        planned = None if plan is None else (plan - last).days.to_numpy()
        edges = rhythm.edges_of(picked, planned, start, weeks, samples, np.random.default_rng(crew))
        luck = (shared + random.normal(size=shared.shape))[:, : (dates[-1] - last).days] / np.sqrt(2)
        crops[name] = Crop(season, edges, luck)
    return crops


def _schedule_notes(
    seasons: dict[str, pd.DataFrame], dates: pd.DatetimeIndex, plan: pd.DatetimeIndex | None
) -> list[str]:
    notes = []
    if plan is None:
        notes.append("No pick dates were given, so the rhythm of the last picks is carried on.")
    else:
        idle = [start for start in dates[::7] if not ((plan >= start) & (plan < start + 7 * DAY)).any()]
        beyond = [start for start in idle if not (plan >= start).any()]
        if skipped := [start for start in idle if start not in beyond]:
            notes.append(f"No pick is planned in the week from {name_days(skipped)}, so its harvest is zero.")
        if beyond:
            notes.append(
                f"The planned picks end before {name_days(beyond[:1])}; after that, the usual rhythm is carried on."
            )
    for name, season in seasons.items():
        last = season.index[-1]
        if rhythm.is_overdue((season.index - last).days.to_numpy(), (dates[0] - last).days):
            notes.append(
                f"The last pick on record for {name} is of {last:%Y-%m-%d}. "
                "The forecast takes it that the crop stands and picking went on."
            )
    return notes


def weekly_totals(season: pd.DataFrame) -> pd.Series:
    """The harvest of the week from each date; NaN unless sound picks account for every day of it."""
    rate = daily_rate(season)
    picked = season["harvest"].reindex(rate.index, fill_value=0).where(rate.notna())
    return picked.rolling(7).sum().shift(-6)
