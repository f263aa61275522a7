"""One simulated tomato greenhouse, and its exports as a climate computer might write them."""

from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from hortcast.glossary import WEATHER
from hortcast.simulate.chance import Chance
from hortcast.simulate.controller import Computers
from hortcast.simulate.greenhouse import integrate
from hortcast.simulate.grower import plain_plan, with_new_strategies
from hortcast.simulate.houses import KINDS, draw_houses
from hortcast.simulate.season import Season, draw_upsets
from hortcast.simulate.weather import Place, draw_weather
from hortcast.site import Site
from hortcast.storage.results import publishing

TIMEZONE = "Europe/Amsterdam"
START = pd.Timestamp("2025-01-13", tz=TIMEZONE)
_STEPS_PER_HOUR = 4
NOISE = {"temp_air": 0.08, "relative_humidity": 0.4, "co2": 6.0}
_HEADERS = {
    "temp_air": "Greenhouse temperature (°C)",
    "relative_humidity": "Greenhouse RH (%)",
    "co2": "CO2 (ppm)",
    "vent_lee": "Vent lee side (%)",
    "screen_energy": "Energy screen (%)",
    "lamps": "Lamps (%)",
    "setpoint_heating": "Heating setpoint (°C)",
    "setpoint_vent": "Ventilation setpoint (°C)",
    "setpoint_co2": "CO2 setpoint (ppm)",
    "setpoint_humidity": "Humidity setpoint (%)",
    "temp_out": "Outside temperature (°C)",
    "relative_humidity_out": "Outside RH (%)",
    "radiation": "Global radiation (W/m²)",
    "wind_speed": "Wind speed (m/s)",
    "heat": "Heat (kWh/m²)",
    "electricity": "Electricity (kWh/m²)",
    "harvest": "Harvest (kg/m²)",
}
EVERYTHING = tuple(_HEADERS)
_LOGGED = tuple(
    name for name in EVERYTHING if name not in ("setpoint_vent", "setpoint_co2", "setpoint_humidity")
)
Records = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]
EXPORT_FILES = ("simulated-*.csv", "site.toml")
NAME = "Simulated tomato greenhouse"
SITE_FILE = f"""version = 1
name = "{NAME}"
timezone = "{TIMEZONE}"
crop = "tomato"
area_m2 = 10000
"""


def demo_site(days: int = 100, seed: int = 0) -> Site:
    """The simulated greenhouse as a ``Site``, without files."""
    readings, daily, harvests = _simulate(days, seed)
    return Site.from_frames(readings.resample("h").mean(), daily, harvests, TIMEZONE)


def write_exports(folder: str | Path, days: int = 100, seed: int = 0) -> None:
    """Write the simulated greenhouse's climate, weather, energy and harvest files, and a ``site.toml``."""
    readings, daily, harvests = _simulate(days, seed)
    with publishing(Path(folder), EXPORT_FILES) as scratch:
        write_tables(scratch, readings, daily, harvests)
        (scratch / "site.toml").write_text(SITE_FILE, encoding="utf-8")


def write_tables(folder: Path, readings: pd.DataFrame, daily: pd.DataFrame, harvests: pd.DataFrame) -> None:
    """Write the four exports, as a climate computer might."""
    readings = readings.set_axis(readings.index.tz_convert(TIMEZONE).tz_localize(None)).rename_axis("Time")
    outside = [name for name in WEATHER if name in readings]
    tables = {
        "climate": readings.drop(columns=outside).dropna(how="all").round(1),
        "weather": readings[outside].round(1),
        "energy": daily.round(3).rename_axis("Date"),
        "harvest": harvests.set_index("date").round(3).rename_axis("Date"),
    }
    for name, table in tables.items():
        table.rename(columns=_HEADERS).to_csv(folder / f"simulated-{name}.csv")


def lit_house(chance: Chance, days: int) -> Season:
    """A glasshouse with lamps from mid-January on, whose grower changes strategy now and then."""
    place = Place(*np.array([[52.0], [START.day_of_year], [12.8], [0.8]], np.float32))
    equipment = {
        "boiler": 220,
        "lamp_power": 60,
        "dosing": 3,
        "screen_saving": 0.45,
        "leaf_area": 2.2,
        "leaf_growth": 0.003,
        "grow_pipe": 0,
        "blackout_saving": 0,
        "neighbours": 0,
        "wall_loss": 0,
        "lamp_heat": 1,
        "screen_tightness": 0.5,
    }
    houses = draw_houses(chance, np.array([KINDS.index("lit glass")]))
    houses = replace(houses, **{name: np.array([size], np.float32) for name, size in equipment.items()})
    weather = draw_weather(chance, place, days + 1)
    plan = with_new_strategies(chance, *(plain_plan(chance, place, houses, weather) for _ in range(2)))
    to_the_letter = Computers(*np.zeros((len(fields(Computers)), 1), np.float32))
    computers = replace(to_the_letter, gaps_for_vents=np.full(1, 2, np.float32))
    return Season(houses, computers, weather, plan, draw_upsets(chance, weather))


def _simulate(days: int, seed: int) -> Records:
    chance = Chance(seed, 1)
    return records_of(chance, lit_house(chance, days), START, START + pd.DateOffset(days=days), _LOGGED)


def records_of(
    chance: Chance, season: Season, start: pd.Timestamp, end: pd.Timestamp, names: Collection[str]
) -> Records:
    """The readings of those ``names`` up to ``end``, the daily energy, and the picks."""
    record = integrate(season, _STEPS_PER_HOUR)
    times = pd.date_range(start, periods=len(record["co2"]), freq=pd.Timedelta(hours=1) / _STEPS_PER_HOUR)
    readings = pd.DataFrame(
        {name: record[name][:, 0] for name in names if name in record}, times, dtype=float
    )
    readings = readings[times < end]
    for name, noise in NOISE.items():
        readings[name] += chance.rng.normal(0, noise, len(readings))
    readings["relative_humidity"] = readings["relative_humidity"].clip(upper=100)

    by_day = readings.resample("D")
    means = by_day.mean().tz_localize(None)
    energy = by_day[["heat", "electricity"]].sum().tz_localize(None) / _STEPS_PER_HOUR / 1000
    return readings.drop(columns=energy.columns).tz_convert("UTC"), energy, _picks(chance, means)


def _picks(chance: Chance, means: pd.DataFrame) -> pd.DataFrame:
    """Fruit grows with the light of the last weeks, ripens sooner when warm, and is picked twice a week."""
    light = (0.6 * means["radiation"] + 0.8 * means["electricity"]) * 0.0864  # MJ/m² a day
    growth = 0.022 * light.ewm(halflife=12).mean() * (1 + 0.04 * (means["temp_air"] - 20))  # kg/m² a day
    ripe = (growth * np.clip((np.arange(len(means)) - 21) / 14, 0, 1)).cumsum()
    picked = ripe[ripe.index.day_of_week.isin([0, 3]) & (ripe > 0)]
    amounts = np.diff(picked, prepend=0) * np.exp(chance.rng.normal(0, 0.12, len(picked)))
    return pd.DataFrame({"date": picked.index, "harvest": amounts})
