"""Simulated houses whose equipment and sensors fail now and then, while their logs say that all acted as told."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hortcast.crop.air import saturation_density
from hortcast.glossary import CLIMATE, FAULT_KINDS
from hortcast.periods import DAY_HOURS
from hortcast.simulate.chance import Chance, lagged
from hortcast.simulate.greenhouse import given_by, hourly_means, integrate
from hortcast.simulate.houses import draw_houses, draw_kinds, draw_places
from hortcast.simulate.inside import Record
from hortcast.simulate.season import Season, draw_season
from hortcast.simulate.sensors import draw_logging, lose, measure, vent_travel
from hortcast.simulate.weather import draw_weather

_STEPS_PER_HOUR = 2
_SOUND_DAYS = 4  # at the start
# Between faults of one kind. Screens and lamps are often idle or not there, so they fail more often.
_DAYS_BETWEEN = {"heating": 16, "vents": 24, "screen": 9, "lamps": 12, "co2": 16, "other": 60}
_DAYS_BETWEEN_SENSORS = 40
_RECOVERY_HOURS = 5
_BARE_SHARE = 0.12  # of houses that log only their temperature and humidity


@dataclass(frozen=True, eq=False)
class FaultyRecord:
    """An hourly ``table``, and an array (hour, kind): 1 where a fault acts, 0 where there is none, else NaN."""

    table: pd.DataFrame
    truth: np.ndarray


class Spells:
    """When each house has a fault of one kind: most last some hours, and a few for days."""

    def __init__(self, chance: Chance, hours: int, days_between: float) -> None:
        self.chance, row = chance, np.arange(hours)[:, None]
        starts = chance.events(hours, 1 / (days_between * DAY_HOURS)) & (row >= _SOUND_DAYS * DAY_HOURS)
        self.start = np.maximum.accumulate(starts * row)
        self.age = row - self.start
        self.lasts = (self.start > 0) & (self.age < 4 * 18 ** self.each(0, 1) ** 2)

    def each(self, low: float, high: float) -> np.ndarray:
        """A value for each spell, evenly spread."""
        drawn = self.chance.rng.uniform(low, high, self.start.shape).astype(np.float32)
        return np.take_along_axis(drawn, self.start, axis=0)

    def split(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """That share of the spells, and the others."""
        first = self.each(0, 1) < share
        return self.lasts & first, self.lasts & ~first


def verdicts(lasts: np.ndarray, tells: np.ndarray) -> np.ndarray:
    """The truth of one kind, from the hours of its faults and those in which they make a difference.

    A fault's first hour, its idle hours and the house's recovery count neither way.
    """
    recent = pd.DataFrame(lasts).rolling(_RECOVERY_HOURS + 1, min_periods=1).max().to_numpy() > 0
    acts = lasts & tells
    return np.where(acts & np.roll(acts, 1, axis=0), 1, np.where(recent.reshape(lasts.shape), np.nan, 0))


def with_sensor_faults(chance: Chance, record: Record, days_between: float) -> tuple[Record, Record]:
    """The record as failing sensors would give it, and the truth of those two kinds."""
    air, humidity = record["temp_air"], record["relative_humidity"]
    wick, box = (Spells(chance, len(air), days_between) for _ in range(2))
    dried, shifted = wick.split(0.7)
    reach = wick.each(0.45, 1) * (1 - np.exp(-(wick.age + wick.each(0.3, 1)) / wick.each(0.3, 3)))
    step = wick.each(10, 30) * np.sign(wick.each(-1, 1))
    misread = np.clip(humidity + dried * reach * (99.5 - humidity) + shifted * step, 1, 100)
    unventilated, offset = box.split(0.75)
    warming = unventilated * np.nan_to_num(record["radiation"]) / box.each(70, 200)
    warming = warming + offset * box.each(2.5, 7) * np.sign(box.each(-1, 1))
    truth = {
        "humidity_sensor": verdicts(wick.lasts, np.abs(misread - humidity) > 7),
        "temperature_sensor": verdicts(box.lasts, np.abs(warming) > 1.5),
    }
    # A humidity sensor in the same warm box reads drier; one that hangs apart does not.
    shares_box = unventilated & (box.each(0, 1) < 0.4)
    misread *= np.where(shares_box, saturation_density(air) / saturation_density(air + warming), 1)
    return record | {"temp_air": air + warming, "relative_humidity": misread}, truth


def faulty_houses(count: int, days: int, seed: int, is_sound: bool = False) -> list[FaultyRecord]:
    """Random houses, of which some log all that their computer knows and some have only a logger.

    With ``is_sound``, nothing fails in them.
    """
    chance = Chance(seed, count)
    kind = draw_kinds(chance)
    place, houses = draw_places(chance, kind), draw_houses(chance, kind)
    season = draw_season(chance, place, houses, draw_weather(chance, place, days))
    never_out_of_co2 = np.where(season.upsets.dosing > 0, season.upsets.dosing, 1)
    season = replace(season, upsets=replace(season.upsets, dosing=never_out_of_co2))
    is_bare, rarity = chance.has(_BARE_SHARE), np.inf if is_sound else 1
    logs = {name: is_logged & ~is_bare for name, is_logged in draw_logging(chance, season).items()}
    spells = {name: Spells(chance, days * DAY_HOURS, rarity * apart) for name, apart in _DAYS_BETWEEN.items()}
    for name, column in (("screen", "screen_energy"), ("lamps", "lamps")):
        spells[name].lasts &= logs[column]
    broken = _broken(season, spells)
    sound, actual = (
        hourly_means(integrate(each, _STEPS_PER_HOUR), _STEPS_PER_HOUR) for each in (season, broken)
    )

    # Some logs hold the vents' position as it was asked for, and some as it was measured.
    as_asked = spells["vents"].lasts & chance.has(0.65)
    asked = (actual["temp_air"] - season.plan.venting) / season.plan.vent_band
    asked = np.where(actual["vent_lee"] > sound["vent_lee"], sound["vent_lee"], 100 * asked.clip(0, 1))
    logged = actual | given_by(season) | {"vent_lee": np.where(as_asked, asked, actual["vent_lee"])}
    record, truth = with_sensor_faults(
        chance, measure(chance, logged | vent_travel(chance, logged)), rarity * _DAYS_BETWEEN_SENSORS
    )
    truth |= {
        name: verdicts(spells[name].lasts, tells) for name, tells in _differences(sound, actual).items()
    }
    # An opening that is logged, where its setpoint is not, may as well have been meant.
    may_be_meant = ~as_asked & logs["vent_lee"] & ~logs["setpoint_vent"]
    truth["vents"] = np.where(may_be_meant & (truth["vents"] == 1), np.nan, truth["vents"])
    columns = lose(chance, record, logs) | _meters(chance, broken, actual)
    columns = {
        name: it if name in CLIMATE[:2] else np.where(is_bare, np.nan, it) for name, it in columns.items()
    }
    for name, column in (("co2", "co2"), ("humidity_sensor", "relative_humidity")):
        truth[name] = np.where(np.isnan(columns[column]), 0, truth[name])
    times = pd.date_range("2025-01-01", periods=days * DAY_HOURS, freq="h", tz="UTC")
    by_kind = np.stack([truth[name] for name in FAULT_KINDS], axis=-1)
    tables = (
        pd.DataFrame({name: series[:, house] for name, series in columns.items()}, times)
        for house in range(count)
    )
    return [
        FaultyRecord(table.dropna(axis=1, how="all"), by_kind[:, house]) for house, table in enumerate(tables)
    ]


def _broken(season: Season, spells: dict[str, Spells]) -> Season:
    """What the equipment really does."""
    plan, upsets = season.plan, season.upsets
    cold, scalding = spells["heating"].split(0.9)
    stuck_open, stuck_shut = spells["vents"].split(0.65)
    opening = 0.6 * 12 ** spells["vents"].each(-1, 0)
    screen_open, screen_shut = spells["screen"].split(0.85)
    dark, burning = spells["lamps"].split(0.85)
    empty, leaking = spells["co2"].split(0.9)
    wilting, holed = spells["other"].split(0.5)
    plan = replace(
        plan,
        heating=plan.heating - cold * 2 * 20 ** spells["heating"].each(0, 1),
        rail_minimum=np.where(scalding, 65, plan.rail_minimum * ~cold),
        grow_minimum=plan.grow_minimum * ~cold,
        vent_minimum=np.where(stuck_open, np.maximum(opening, plan.vent_minimum), plan.vent_minimum),
        vent_maximum=np.where(
            stuck_open, np.maximum(opening, plan.vent_maximum), plan.vent_maximum * ~stuck_shut
        ),
        screen=np.where(screen_shut, 1, plan.screen * ~screen_open),
        lamps=np.where(burning, 1, plan.lamps * (1 - dark * spells["lamps"].each(0.5, 3).clip(max=1))),
        co2=np.where(leaking, 4000, plan.co2 * ~empty),
    )
    upsets = replace(
        upsets, crop=upsets.crop * (1 - 0.9 * wilting), draught=upsets.draught * (1 + 20 * holed)
    )
    return replace(season, plan=plan, upsets=upsets)


def _differences(sound: Record, actual: Record) -> Record:
    """By kind, the hours in which a house differs from its sound twin by enough to matter."""
    apart = {name: np.abs(actual[name] - sound[name]) for name in sound}
    is_felt = (apart["temp_air"] > 1) | (apart["heat"] > 12) | (apart["relative_humidity"] > 4)
    return {
        "heating": (apart["temp_air"] > 1) & (apart["heat"] > 5),
        "vents": (apart["vent_lee"] > 3) & (is_felt | (apart["co2"] > 100)),
        "screen": (apart["screen_energy"] > 60) & is_felt,
        "lamps": apart["lamps"] > 40,
        "co2": (apart["co2"] > 100) & (apart["dosing"] > 0.05),
        "other": (apart["temp_air"] > 3) | (apart["heat"] > 50) | (apart["relative_humidity"] > 14),
    }


def _meters(chance: Chance, season: Season, actual: Record) -> Record:
    """A light sensor, and hourly meters of heat and power, in the few houses that have them."""
    plan, houses, hours = season.plan, season.houses, len(actual["heat"])
    shade = (
        (1 - houses.shade * plan.shade) * (1 - houses.screen_shade * plan.screen) * (1 - 0.9 * plan.blackout)
    )
    sun = 2.2 * actual["radiation"] * houses.transmission * shade * season.upsets.sun
    pumps = chance.uniform(0, 8) * np.exp(0.4 * chance.wander(hours, 3))
    meters = {
        "par": (sun + chance.uniform(1.5, 3) * actual["electricity"], 0.2),
        "electricity": ((actual["electricity"] + pumps) / 1000, 0.15),
        "heat": (lagged(actual["heat"], 0.5) / 1000, 0.15),
    }
    return {
        name: np.where(chance.has(share), series * np.exp(0.03 * chance.normal(hours)), np.nan)
        for name, (series, share) in meters.items()
    }
