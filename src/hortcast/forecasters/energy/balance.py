"""The default for heat and electricity: an energy balance whose level and sensitivities drift."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Self

import numpy as np
import pandas as pd

from hortcast.forecast import Forecast
from hortcast.forecasters.base import State
from hortcast.forecasters.daily import Response
from hortcast.forecasters.energy import filters, weather
from hortcast.forecasters.energy.base import EnergyForecaster, Known, Paths, records_of
from hortcast.forecasters.energy.decisions import HABITS, Decisions
from hortcast.forecasters.energy.drivers import Driver, as_felt, find_drivers
from hortcast.forecasters.energy.naive import DAYS_AVERAGED, rule_paths
from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, HOUR, WEEK_DAYS
from hortcast.site import Site

# Heat follows physics, which changes slowly; electricity follows schedules, which change overnight.
_MEMORY = {"heat": filters.Memory(noise=0.88, skill=0.97), "electricity": filters.Memory(0.78, 0.93)}
_FILTERED_DAYS = 180
# Without weather the balance knows little more than the naive rules, so each rule gets this share of paths.
_RULE_SHARE = 0.15
# An effect is reckoned from the last days recorded, so this share of them must have the driver.
_LATELY, _LEAST_COVER = 2 * WEEK_DAYS, 0.5
_SEASON_DAYS = 5 * WEEK_DAYS  # the week ahead's sun is set against these, less the last week
_DIM = 5  # W/m², added to both so that the darkest weeks do not pass for a turn of season
_STORED_AS = {"effect_sd": "doubt"}  # the key in saved models


class EnergyBalance(EnergyForecaster):
    """``fit`` chooses the drivers and their priors; each forecast filters the site's latest days anew."""

    def __init__(self, target: str, name: str, drivers: Sequence[Driver] = ()) -> None:
        super().__init__(target, name)
        self.drivers, self.reads = list(drivers), tuple(driver.name for driver in drivers)

    @classmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0, *, most_found: int = 3) -> Self:
        """``most_found`` is how many drivers the site's records may add to the physical ones."""
        use, _ = records_of(site, target)
        return cls(
            target, name, find_drivers(use, site.for_models.daily.reindex(use.index), target, most_found)
        )

    def forecast(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Forecast:
        if outlook.plan is not None:
            from hortcast.forecasters.energy import steered  # only a plan needs torch

            if not (lack := steered.why_unsteered(site, self.target)):
                return steered.forecast(self, site, outlook, DAY, horizon, samples, seed)
            outlook = outlook.without_plan(Message("plan.unused_for_lack", lack=lack))
        return super().forecast(site, outlook, horizon, samples, seed)

    def in_steps_of(
        self, step: pd.Timedelta, site: Site, outlook: Outlook, horizon: int | None, samples: int, seed: int
    ) -> Forecast:
        from hortcast.forecasters.energy import steered

        if step != HOUR:
            return super().in_steps_of(step, site, outlook, horizon, samples, seed)
        return steered.forecast(self, site, outlook, HOUR, horizon, samples, seed)

    def response(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Response:
        drivers = [replace(driver, name=site.name_of(driver.name)) for driver in self.drivers]
        return EnergyForecaster.response(
            EnergyBalance(self.target, self.name, drivers), site, outlook, horizon, samples, seed
        )

    def state(self) -> State:
        return {"drivers": [_with_keys(asdict(driver), _STORED_AS) for driver in self.drivers]}, {}

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        fields = {stored: field for field, stored in _STORED_AS.items()}
        return cls(target, name, [Driver(**_with_keys(driver, fields)) for driver in state[0]["drivers"]])

    def _paths(self, known: Known, samples: int, random: np.random.Generator) -> Paths:
        use, measured, given, _ = known
        scale, days = use.mean(), len(given)
        record = use.dropna()
        lately = measured[use.notna()].tail(_LATELY).notna().mean()
        drivers = [driver for driver in self.drivers if lately.get(driver.name, 0) >= _LEAST_COVER]
        use = use.tail(_FILTERED_DAYS)
        past, ahead = _driver_values(drivers, known, samples, random)
        felt = as_felt(drivers, past)

        share, memory = use.to_numpy() / (scale or 1), _MEMORY[self.target]
        priors = np.array([(driver.effect, driver.effect_sd) for driver in drivers]).reshape(-1, 2)
        beliefs = filters.track(share, felt, priors, memory)
        weights = filters.weigh(beliefs, share, felt, memory)
        fluke = random.random(samples) < filters.fluke_chance(beliefs, weights, share)
        draws = filters.draw(beliefs, weights, fluke, days, random)
        decisions = Decisions.draw(HABITS[self.target], record.to_numpy(), fluke, days, random)
        blind = given.reindex(columns=[driver.name for driver in drivers]).isna().all(axis=1).to_numpy()
        rules = _rules(record, days, samples, random)
        ruled = blind & ~np.isnan(rules)
        expected = ahead.mean(axis=0)
        sun = np.array([(driver.name, driver.delay) == ("radiation", 0) for driver in drivers], bool)
        last_month = past[-_SEASON_DAYS : -WEEK_DAYS if len(past) > WEEK_DAYS else None, sun].mean(axis=0)

        def draw(values: np.ndarray) -> np.ndarray:
            paths = scale * draws.use(as_felt(drivers, ahead + (values - expected)) - felt[-1])
            brighter = np.log((values[:, sun].mean(axis=0).clip(0) + _DIM) / (last_month + _DIM))
            paths = decisions.apply(paths, np.sign(draws.expected_effects[:, sun]) @ brighter)
            return np.where(ruled, rules, paths)

        columns = pd.MultiIndex.from_arrays([[d.name for d in drivers], [d.delay for d in drivers]])
        inputs = pd.DataFrame(np.r_[past, expected], use.index.append(given.index), columns)
        used = [driver.name for driver in drivers if driver.name in WEATHER and not driver.delay]
        return Paths(inputs, draw, weather.lacking(given.reindex(columns=used)) if scale else ())


def _rules(record: pd.Series, days: int, samples: int, random: np.random.Generator) -> np.ndarray:
    """Paths (sample, day): the naive rules' in their share of the samples, and NaN in the rest."""
    count = int(_RULE_SHARE * samples)
    paths = [rule_paths(record, name, days, count, random) for name in DAYS_AVERAGED]
    return random.permutation(np.vstack([*paths, np.full((samples - len(paths) * count, days), np.nan)]))


def _driver_values(
    drivers: list[Driver], known: Known, samples: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each driver as it acts on the past days (day, driver) and on those ahead (sample, day, driver)."""
    names = list(dict.fromkeys(driver.name for driver in drivers))
    past, given = known.measured[names].tail(_FILTERED_DAYS).ffill().bfill().to_numpy(float), known.given
    may_err = [not known.is_exact and name in WEATHER for name in names]
    errors = np.outer(weather.forecast_error_share(len(given)), may_err)
    ahead = weather.continued(past, given.reindex(columns=names).to_numpy(float), errors, samples, random)
    columns = [names.index(driver.name) for driver in drivers]
    rows = (np.arange(len(past) + len(given))[:, None] - np.array([d.delay for d in drivers], int)).clip(0)
    before, after = rows[: len(past)], rows[len(past) :] - len(past)
    earlier = past[(after + len(past)).clip(max=len(past) - 1), columns]
    return past[before, columns], np.where(after < 0, earlier, ahead[:, after.clip(0), columns])


def _with_keys(table: dict, renamed: dict[str, str]) -> dict:
    return {renamed.get(key, key): value for key, value in table.items()}
