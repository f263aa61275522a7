"""The shape of a harvest model: fruit ripens by the day, and each pick collects what has ripened."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.forecast import Forecast
from hortcast.forecasters.daily import DailyForecaster, Response, daily_weather
from hortcast.forecasters.harvest import rhythm
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import WEEK, WEEK_DAYS, midnights, name_days
from hortcast.quality.records import SEASON_BREAK, flag_notes
from hortcast.site import Site
from hortcast.targets.days import daily_rate, first_day, seasons_of, variables_of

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

    def response(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Response:
        """Fruit sums weeks of light, so a weather forecast's error is lost in the crop's own."""
        seasons, notes = crops_of(site)
        dates = pd.date_range(first_day(site), periods=WEEK_DAYS * horizon)
        given, random = daily_weather(site, outlook, dates), np.random.default_rng(seed)
        crops = _crops(seasons, dates, outlook.picks, samples, random)
        inputs, draw = self._weeks(site, given, crops, random)
        past, ahead = inputs.iloc[: -len(dates)], inputs.iloc[-len(dates) :]
        notes = [*_schedule_notes(seasons, dates, outlook.picks), *notes]
        times, draws = midnights(dates[::WEEK_DAYS], site.timezone), draw(ahead.to_numpy())
        forecast = Forecast(
            times, list(crops), draws, site.timezone, tuple(notes), self.target, WEEK
        ).checked()
        recorded = pd.DataFrame({name: daily_rate(season) for name, season in seasons.items()})
        collected = np.stack([np.median(np.diff(crop.edges), axis=0) for crop in crops.values()], axis=1)
        recorded = recorded.reindex(past.index)
        return Response(
            forecast, past, ahead, given, recorded, draw, lambda days: days.mean(axis=0) * collected
        )

    @abstractmethod
    def _weeks(
        self, site: Site, given: pd.DataFrame, crops: dict[str, Crop], random: np.random.Generator
    ) -> tuple[pd.DataFrame, Callable[[np.ndarray], np.ndarray]]:
        """The inputs by date, up to the last day of ``given``, and a ``Response.respond`` for them."""


def crops_of(site: Site) -> tuple[dict[str, pd.DataFrame], list[Message]]:
    """The seasons that can be forecast, by variable, and what to tell the reader of the rest."""
    site.require("harvest")
    seasons, notes = variables_of(site), list(map(Message.of, flag_notes(seasons_of(site)[1])))
    if not seasons:
        raise NotEnoughData(Message("harvest.nothing_picked"))
    lacks = {name: lack for name, season in seasons.items() if (lack := _lack(season, first_day(site)))}
    notes += [Message("harvest.not_enough", crop=_crop_name(name), lack=lack) for name, lack in lacks.items()]
    if len(lacks) == len(seasons):
        raise NotEnoughData(Message.joined(*reversed(notes)))
    return {name: season for name, season in seasons.items() if name not in lacks}, notes


def _crop_name(variable: str) -> Message:
    return Message("harvest.crop", variable=variable)


def _lack(season: pd.DataFrame, start: pd.Timestamp) -> Message | None:
    usable = season.dropna()
    if len(usable) < _LEAST_PICKS - 1 or usable["days"].sum() < _LEAST_DAYS:
        return Message(
            "harvest.too_few_picks",
            least=_LEAST_PICKS,
            picks=int(season["harvest"].count()),
            since=season.index[0],
        )
    if (start - usable.index[-1]).days > SEASON_BREAK:
        return Message("harvest.picks_too_old", date=usable.index[-1])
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
) -> list[Message]:
    notes = []
    if plan is None:
        notes.append(Message("harvest.no_pick_dates"))
    else:
        idle = [start for start in dates[::7] if not ((plan >= start) & (plan < start + WEEK)).any()]
        beyond = [start for start in idle if not (plan >= start).any()]
        if skipped := [start for start in idle if start not in beyond]:
            notes.append(Message("harvest.week_without_pick", weeks=name_days(skipped)))
        if beyond:
            notes.append(Message("harvest.picks_end_early", date=name_days(beyond[:1])))
    for name, season in seasons.items():
        last = season.index[-1]
        if rhythm.is_overdue((season.index - last).days.to_numpy(), (dates[0] - last).days):
            notes.append(Message("harvest.pick_overdue", crop=_crop_name(name), date=last))
    return notes
