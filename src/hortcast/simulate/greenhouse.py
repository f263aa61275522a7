"""Simulated greenhouses, all stepped at once."""

from dataclasses import dataclass

import numpy as np

from hortcast.crop.air import absolute_humidity, saturation_density
from hortcast.glossary import WEATHER
from hortcast.periods import DAY_HOURS
from hortcast.simulate import physics
from hortcast.simulate.chance import Chance
from hortcast.simulate.controller import supply, vent_opening
from hortcast.simulate.grower import Plan, draw_plan, with_new_strategies
from hortcast.simulate.houses import Houses, draw_houses, draw_kinds, draw_places
from hortcast.simulate.physics import AIR_HEAT, LATENT_HEAT, OUTSIDE_CO2, balance
from hortcast.simulate.weather import Place, Weather, draw_weather

Record = dict[str, np.ndarray]


@dataclass(frozen=True)
class Upsets:
    """What no sensor records, by (hour, house): factors near 1, and offsets near 0."""

    draught: np.ndarray  # wind direction, open doors
    crop: np.ndarray  # watering, leaf picking
    sun: np.ndarray  # shadows that come at the same hour each day
    heat: np.ndarray  # W/m² from neighbouring compartments and machines
    tracking: np.ndarray  # K by which the controller misses its setpoints
    dosing: np.ndarray  # over- and undershoot of CO₂
    outside_co2: np.ndarray  # ppm


def simulate(count: int, days: int, seed: int, steps_per_hour: int = 2) -> Record:
    """Hourly means of ``count`` random greenhouses: arrays (hour, house) by glossary name."""
    chance = Chance(seed, count)
    kind = draw_kinds(chance)
    record = run(chance, draw_places(chance, kind), draw_houses(chance, kind), days, steps_per_hour)
    return {name: series.reshape(-1, steps_per_hour, count).mean(axis=1) for name, series in record.items()}


def run(chance: Chance, place: Place, houses: Houses, days: int, steps_per_hour: int) -> Record:
    """Arrays (step, house) by glossary name; ``heat`` and ``electricity`` are powers in W/m²."""
    weather = draw_weather(chance, place, days)
    plan = with_new_strategies(chance, *(draw_plan(chance, place, houses, weather) for _ in range(2)))
    return integrate(houses, weather, plan, draw_upsets(chance, weather), steps_per_hour)


def draw_upsets(chance: Chance, weather: Weather) -> Upsets:
    """Slow and quick disturbances, and rare events."""
    hours = len(weather.temp_out)

    def drift(slow: float, quick: float) -> np.ndarray:
        slowly = slow * chance.scale(0.3, 1.5) * chance.wander(hours, chance.scale(3, 40))
        return slowly + quick * chance.scale(0.3, 1.5) * chance.wander(hours, chance.scale(0.7, 4))

    def each_day(size: float) -> np.ndarray:
        return np.tile(size * chance.uniform(0, 1) * chance.wander(DAY_HOURS, 3), (hours // DAY_HOURS, 1))

    def sloppy() -> np.ndarray:
        return chance.scale(0.08, 1.8)

    bursts = chance.events(hours, chance.has(0.5) * chance.scale(0.005, 0.1)) * chance.scale(0.03, 0.2)
    bursts *= np.exp(0.6 * chance.normal(hours))
    restless = drift(0.02, 0.04) * np.exp(0.7 * chance.wander(hours, 12))
    out_of_co2 = chance.spells(hours, chance.scale(1e-4, 3e-3), 14)
    doors = chance.spells(hours, chance.scale(3e-4, 1e-2), 2)
    crop_work = np.cumsum(chance.events(hours, 0.0012) * chance.normal(hours), axis=0, dtype=np.float32)
    stagnant = np.exp(0.6 * chance.wander(hours, 12) - weather.wind_speed / 2 - weather.radiation / 100)
    return Upsets(
        draught=np.exp(drift(0.25, 0.14) + doors),
        crop=np.exp(drift(0.18, 0.07) + 0.2 * crop_work + each_day(0.3)),
        sun=np.exp(each_day(0.25) + drift(0.04, 0.08)),
        heat=drift(4, 2) + each_day(6),
        tracking=sloppy() * drift(0.15, 0.22) + each_day(0.4),
        dosing=(np.exp(sloppy() * (restless + each_day(0.1))) + bursts) * ~out_of_co2,
        outside_co2=OUTSIDE_CO2 + chance.uniform(-20, 20) + drift(12, 4) + chance.scale(15, 120) * stagnant,
    )


def integrate(houses: Houses, weather: Weather, plan: Plan, upsets: Upsets, steps_per_hour: int) -> Record:
    """Step the balances through the weather. Settings and weather hold for their whole hour."""
    inside = _Inside(houses, weather, plan, upsets, seconds=3600 / steps_per_hour)
    steps = [inside.step(hour) for hour in range(len(weather.temp_out)) for _ in range(steps_per_hour)]
    hourly = {name: getattr(weather, name) for name in WEATHER} | {
        "screen_energy": 100 * plan.screen,
        "lamps": 100 * plan.lamps,
        "electricity": houses.lamp_power * plan.lamps,
        "setpoint_heating": plan.heating,
        "setpoint_vent": plan.venting,
        "setpoint_co2": plan.co2,
    }
    record = {name: series.repeat(steps_per_hour, axis=0) for name, series in hourly.items()}
    return record | {name: np.stack([step[name] for step in steps]) for name in steps[0]}


class _Inside:
    """The state of every house, and one step of it."""

    def __init__(self, houses: Houses, weather: Weather, plan: Plan, upsets: Upsets, seconds: float) -> None:
        self.houses, self.weather, self.plan, self.upsets, self.seconds = (
            houses,
            weather,
            plan,
            upsets,
            seconds,
        )
        outside = weather.temp_out[:DAY_HOURS].mean(axis=0)
        self.air = np.where(houses.boiler > 0, np.maximum(plan.heating[0], outside), outside + 2)
        self.mass = self.air + 1
        self.vapour = absolute_humidity(self.air, 80)
        self.stored_humidity = np.full_like(self.air, 0.8)
        self.co2 = np.full_like(self.air, OUTSIDE_CO2)
        self.pipe, self.drying, self.opening, self.evaporation, self.dosed = np.zeros(
            (5, len(self.air)), np.float32
        )

    def step(self, hour: int) -> Record:
        houses, plan = self.houses, self.plan
        sun = self.weather.radiation[hour] * houses.transmission * self.upsets.sun[hour]
        sun *= 1 - houses.shade * plan.shade[hour]
        lamps = houses.lamp_power * plan.lamps[hour]
        # Growers open a gap in the screen before they open the vents far.
        screened = houses.screen_saving * plan.screen[hour] * (1 - np.minimum(2 * self.opening, 0.5))
        leaf_area = np.minimum(houses.leaf_area * np.exp(houses.leaf_growth * (hour / DAY_HOURS)), 5)
        flow, intake_vapour = self._heat(hour, sun, lamps, screened)
        humidity = self._vapour(hour, sun + 0.7 * lamps, leaf_area, screened, flow, intake_vapour)
        self._co2(hour, sun + lamps, leaf_area, flow)
        return {
            "temp_air": self.air,
            "relative_humidity": 100 * humidity,
            "co2": self.co2,
            "vent_lee": 100 * self.opening,
            "pipe_rail": np.where(self.pipe > 4, self.air + self.pipe / 3.5, 0),
            "heat": self.pipe,
        }

    def _heat(
        self, hour: int, sun: np.ndarray, lamps: np.ndarray, screened: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move the pipes, vents and temperatures; return the air flow (m³/s) and its vapour (g/m³)."""
        houses, weather, plan, upsets = self.houses, self.weather, self.plan, self.upsets
        outside, wind, miss = weather.temp_out[hour], weather.wind_speed[hour], upsets.tracking[hour]
        outside_vapour = absolute_humidity(outside, weather.relative_humidity_out[hour])
        wetted = houses.pad_efficiency * np.clip((outside + sun / 40 - plan.venting[hour]) / 3, 0, 1)
        cooling = wetted * physics.pad_cooling(outside, outside_vapour)
        intake = outside - cooling
        draught = 1 + houses.wind_driven * (physics.natural_draught(wind, self.air - outside) - 1)
        open_flow = houses.vent_flow * draught * upsets.draught[hour] * (1 - screened)
        leak = houses.leakage * (1 + 0.3 * wind) * upsets.draught[hour] * (1 - 0.6 * screened)
        envelope = houses.cover_loss * (1 + 0.04 * wind + 0.15 * weather.rain[hour]) * (1 - screened)
        envelope += AIR_HEAT * leak
        gains = sun * (1 - houses.sun_to_mass) + lamps + upsets.heat[hour] - LATENT_HEAT * self.evaporation
        gains -= houses.sky_loss * weather.clearness[hour] * (1 - screened)

        inertia = houses.air_capacity / self.seconds
        shut = inertia + envelope + houses.mass_coupling
        unheated = balance(self.air, inertia, gains, (envelope, outside), (houses.mass_coupling, self.mass))
        least = np.minimum(np.maximum(plan.vent_minimum[hour], self.drying), plan.vent_maximum[hour])
        airing = AIR_HEAT * open_flow * least
        shortfall = plan.heating[hour] + miss - balance(unheated, shut, 0, (airing, intake))
        wanted = supply(shortfall, shut + airing, houses.boiler)
        wanted = np.maximum(wanted, np.minimum(plan.pipe_minimum[hour], houses.boiler))
        self.pipe = wanted + (self.pipe - wanted) * np.exp(-self.seconds / houses.pipe_lag)
        heated = unheated + self.pipe / shut
        authority = AIR_HEAT * open_flow / shut
        opening = vent_opening(heated, plan.venting[hour] + miss, intake, plan.vent_band[hour], authority)
        self.opening = np.minimum(np.maximum(opening, least), plan.vent_maximum[hour])
        vented = open_flow * self.opening
        self.air = balance(heated, shut, 0, (AIR_HEAT * vented, intake))
        self.mass = self.mass + self.seconds / houses.mass_capacity * (
            sun * houses.sun_to_mass + houses.mass_coupling * (self.air - self.mass)
        )
        return leak + vented, outside_vapour + cooling * (AIR_HEAT / LATENT_HEAT) * vented / (leak + vented)

    def _vapour(
        self,
        hour: int,
        light: np.ndarray,
        leaf_area: np.ndarray,
        screened: np.ndarray,
        flow: np.ndarray,
        intake: np.ndarray,
    ) -> np.ndarray:
        """Move the vapour; return relative humidity as a share."""
        houses, plan = self.houses, self.plan
        saturated = saturation_density(self.air)
        crop, in_leaves = physics.transpiration(self.air, light, leaf_area)
        crop = crop * self.upsets.crop[hour] + houses.soil_evaporation
        outside = self.weather.temp_out[hour] - 2 * self.weather.clearness[hour]
        cover = outside + (self.air - outside) * (1 - 0.6 * screened) / (
            2.2 + 0.15 * self.weather.wind_speed[hour]
        )
        wet, at_cover = physics.condensation(self.air, cover + light / 80, self.vapour)
        wet *= houses.condensing_area * (1 - screened) ** 2
        inertia = houses.height / self.seconds
        stored = (houses.moisture_buffer, self.stored_humidity * saturated)
        unfogged = balance(
            self.vapour, inertia, 0, (crop, in_leaves), (wet, at_cover), (flow, intake), stored
        )
        conductance = inertia + crop + wet + flow + houses.moisture_buffer
        fog = supply(plan.humidity_floor[hour] * saturated - unfogged, 0.7 * conductance, houses.fog)
        self.vapour = np.minimum(unfogged + fog / conductance, saturated)  # the rest falls out as dew
        self.evaporation += 0.6 * (crop * (in_leaves - self.vapour) + fog - self.evaporation)
        humidity = self.vapour / saturated
        self.stored_humidity += (humidity - self.stored_humidity) * (self.seconds / 30_000)
        drying = plan.humidity_gain[hour] * np.maximum(humidity - plan.humidity_ceiling[hour], 0)
        self.drying += (drying - self.drying) * (self.seconds / (self.seconds + 3600))
        return humidity

    def _co2(self, hour: int, light: np.ndarray, leaf_area: np.ndarray, flow: np.ndarray) -> None:
        houses = self.houses
        inertia = houses.height / self.seconds
        uptake = physics.photosynthesis(light, leaf_area, self.co2)
        breathed = houses.respiration * np.exp(0.069 * (self.air - 20))  # doubles every 10 K
        undosed = balance(self.co2, inertia, breathed, (flow, self.upsets.outside_co2[hour]), (uptake, 50))
        conductance = inertia + flow + uptake
        target = self.plan.co2[hour] * self.upsets.dosing[hour]
        # Dosing winds down slowly, so CO₂ overshoots when the vents close.
        lingering = self.dosed * np.exp(-self.seconds / houses.dosing_lag)
        self.dosed = np.maximum(supply(target - undosed, 0.97 * conductance, houses.dosing), lingering)
        self.co2 = undosed + self.dosed / conductance
