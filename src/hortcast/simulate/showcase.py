"""The simulated house that a new user is shown: healthy, up to date, and lit when power is dearest."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from hortcast.glossary import WEATHER
from hortcast.periods import DAY, DAY_HOURS, date_of, dates_of
from hortcast.simulate.chance import Chance
from hortcast.simulate.demo import (
    EVERYTHING,
    EXPORT_FILES,
    SITE_FILE,
    TIMEZONE,
    lit_house,
    records_of,
    write_tables,
)
from hortcast.simulate.grower import Plan
from hortcast.simulate.weather import Weather
from hortcast.storage.results import publishing

PRICES = "simulated-prices.csv"
_DAYS, _DAYS_AHEAD = 70, 8
_WINTER_TIME = "Etc/GMT-1"  # on which the simulated sun runs
_PRICES_IN_SITE_FILE = "prices = { gas_per_m3 = 0.45, electricity_per_kwh = 0.11, co2_per_kg = 0.1 }\n"
_BUILD = {"boiler": 320, "leaf_area": 1.0, "leaf_growth": 0.001, "lamp_power": 75}
_FORECAST_ERRORS = {"temp_out": 1.0, "relative_humidity_out": 4.0, "wind_speed": 0.8}
_SUN_ERROR, _ERROR_HOURS = 0.15, 12  # as a share; and how long an error lasts


def write_showcase(exports: Path, prices: Path, now: pd.Timestamp, seed: int = 0) -> None:
    """Write its exports up to ``now``, and day-ahead prices of power to the folder ``prices``.

    The weather runs a week further, as a forecast with errors. Whatever the date, the season is late winter.
    """
    today, chance = date_of(now, TIMEZONE), Chance(seed, 1)
    start = (today - _DAYS * DAY).tz_localize(_WINTER_TIME).tz_convert(TIMEZONE)
    season = lit_house(chance, _DAYS + _DAYS_AHEAD)
    clock = pd.date_range(start, periods=len(season.weather.temp_out), freq="h").hour.to_numpy()[:, None]
    season = replace(
        season,
        houses=replace(
            season.houses, **{name: np.full(1, size, np.float32) for name, size in _BUILD.items()}
        ),
        plan=_steady_plan(clock, season.weather),
        upsets=replace(season.upsets, dosing=season.upsets.dosing.clip(0.9, 1.1)),
    )
    readings, energy, picks = records_of(
        chance, season, start, start + (_DAYS + _DAYS_AHEAD) * DAY, EVERYTHING
    )

    is_ahead = readings.index >= now.tz_convert("UTC").floor("h")
    readings.loc[is_ahead, readings.columns.difference(WEATHER)] = np.nan
    for name, size in _FORECAST_ERRORS.items():
        readings.loc[is_ahead, name] += size * _drift(chance, is_ahead.sum())
    readings.loc[is_ahead, "radiation"] *= 1 + _SUN_ERROR * _drift(chance, is_ahead.sum())
    readings = readings.assign(
        wind_speed=readings["wind_speed"].clip(0),
        relative_humidity_out=readings["relative_humidity_out"].clip(upper=100),
    )
    with publishing(exports, EXPORT_FILES) as scratch:
        write_tables(
            scratch,
            readings,
            energy[start.tz_localize(None).ceil("D") : today - DAY],
            picks[picks["date"] < today],
        )
        (scratch / "site.toml").write_text(SITE_FILE + _PRICES_IN_SITE_FILE, encoding="utf-8")
    ahead = readings[dates_of(readings.index, TIMEZONE) >= today].resample("h").mean().tz_convert(TIMEZONE)
    with publishing(prices, [PRICES]) as scratch:
        _day_ahead_prices(ahead).round(2).to_csv(scratch / PRICES, date_format="%Y-%m-%dT%H:%M%z")


def _steady_plan(clock: np.ndarray, weather: Weather) -> Plan:
    day, nothing = np.clip(np.minimum(clock - 5, 20 - clock) / 2, 0, 1), np.zeros(clock.shape)
    lamps = (clock >= 6) & (clock < 20) & (weather.radiation < 300)
    settings = {
        "heating": 18 + 3 * day,
        "venting": 20 + 3 * day,
        "vent_band": 5,
        "vent_maximum": 1,
        "humidity_ceiling": 0.77,
        "humidity_gain": 2.5,
        "co2": np.where((clock >= 6) & (clock < 20), 800, 400),
        "lamps": lamps,
        "screen": 0.95 * ((weather.radiation < 20) & (weather.temp_out < 12)),
    }
    return Plan(
        **{each.name: (nothing + settings.get(each.name, 0)).astype(np.float32) for each in fields(Plan)}
    )


def _drift(chance: Chance, steps: int) -> np.ndarray:
    knots = chance.rng.normal(size=(_DAYS_AHEAD + 1) * DAY_HOURS // _ERROR_HOURS)
    return np.interp(np.linspace(0, len(knots) - 1, steps), np.arange(len(knots)), knots)


def _day_ahead_prices(weather: pd.DataFrame) -> pd.Series:
    """Cheap at night and in the sun, and dear at breakfast and supper."""
    by_hour = np.interp(
        weather.index.hour,
        [0, 4, 6, 8, 10, 15, 17, 19, 21, 24],
        [75, 65, 100, 165, 120, 105, 170, 200, 120, 75],
    )
    return (by_hour - weather["radiation"] / 8).rename("Simulated price (EUR/MWh)").rename_axis("Time")
