"""The air inside simulated greenhouses, and one step of it under their climate computers."""

import numpy as np

from hortcast.crop.air import absolute_humidity, saturation_density
from hortcast.periods import DAY_HOURS
from hortcast.simulate import physics
from hortcast.simulate.controller import supply, vent_opening
from hortcast.simulate.physics import AIR_HEAT, LATENT_HEAT, OUTSIDE_CO2, balance
from hortcast.simulate.season import Season

Record = dict[str, np.ndarray]
SATURATED_AT_20 = 17.3  # g/m³, by which a humidity limit becomes a deficit
_BRIGHT = 400  # W/m², at which the sun has its whole influence on a setpoint
_STATE = (
    "air",
    "mass",
    "vapour",
    "stored_humidity",
    "co2",
    "pipe",
    "too_humid",
    "opening",
    "evaporation",
    "dosed",
    "heating_setpoint",
    "vent_setpoint",
)


class Inside:
    """The state of every house, and one step of it."""

    def __init__(self, season: Season, seconds: float) -> None:
        self.houses, self.computers, self.weather = season.houses, season.computers, season.weather
        self.plan, self.upsets, self.seconds = season.plan, season.upsets, seconds
        outside = self.weather.temp_out[:DAY_HOURS].mean(axis=0)
        self.heating_setpoint, self.vent_setpoint = self.plan.heating[0], self.plan.venting[0]
        self.air = np.where(self.houses.boiler > 0, np.maximum(self.heating_setpoint, outside), outside + 2)
        self.mass = self.air + 1
        self.vapour = absolute_humidity(self.air, 80)
        self.stored_humidity = np.full_like(self.air, 0.8)
        self.co2 = np.full_like(self.air, OUTSIDE_CO2)
        self.pipe, self.too_humid, self.opening, self.evaporation, self.dosed = np.zeros(
            (5, *self.air.shape), np.float32
        )
        self.pipe_keeps = np.exp(-seconds / self.houses.pipe_lag)
        self.dosing_keeps = np.exp(-seconds / self.houses.dosing_lag)
        self.setpoint_keeps = np.exp(-seconds / (self.computers.ramp + 1))

    def fork(self) -> None:
        """Give every run the state of the first."""
        for name in _STATE:
            setattr(self, name, np.broadcast_to(getattr(self, name)[0], self.air.shape))

    def step(self, hour: int) -> Record:
        """Move on by ``seconds``, and return what could be measured."""
        houses, plan = self.houses, self.plan
        sun = self.weather.radiation[hour] * houses.transmission * self.upsets.sun[hour]
        sun = sun * (1 - houses.shade * plan.shade[hour]) * (1 - houses.screen_shade * plan.screen[hour])
        sun *= 1 - 0.9 * plan.blackout[hour]
        lamps = houses.lamp_power * plan.lamps[hour]
        screened = 1 - (1 - houses.screen_saving * plan.screen[hour]) * (
            1 - houses.blackout_saving * plan.blackout[hour]
        )
        gap = self.computers.gaps_for_vents * self.opening + self.computers.dries_by_gap * self.too_humid
        screened *= 1 - np.minimum(gap, 0.5)
        # Little air passes a shut screen, and much passes a narrow gap.
        sealed = np.maximum(np.maximum(plan.screen[hour], plan.blackout[hour]) - np.minimum(gap, 0.2), 0) ** 2
        passing = 1 - houses.screen_tightness * sealed * sealed
        leaf_area = np.minimum(houses.leaf_area * np.exp(houses.leaf_growth * (hour / DAY_HOURS)), 5)
        self._follow_setpoints(hour)
        flow, intake_vapour = self._heat(hour, sun, houses.lamp_heat * lamps, screened, passing)
        humidity = self._vapour(hour, sun + 0.7 * lamps, leaf_area, screened, flow, intake_vapour)
        self._co2(hour, sun + lamps, leaf_area, flow)
        grow = np.minimum(
            np.maximum(plan.grow_minimum[hour] - self.air, 0), self.pipe / (houses.grow_pipe + 1e-3)
        )
        rail = (self.pipe - houses.grow_pipe * grow) / houses.rail_pipe
        return {
            "temp_air": self.air,
            "relative_humidity": 100 * humidity,
            "co2": self.co2,
            "vent_lee": 100 * self.opening,
            "pipe_rail": (self.air + rail) * (rail > 1),
            "pipe_grow": (self.air + grow) * (grow > 1),
            "heat": self.pipe,
            "dosing": self.dosed,
        }

    def _follow_setpoints(self, hour: int) -> None:
        computers, plan = self.computers, self.plan
        bright = np.minimum(self.weather.radiation[hour] / _BRIGHT, 1)
        heating = plan.heating[hour] + computers.sun_on_heating * bright
        venting = plan.venting[hour] + np.maximum(computers.sun_on_venting, computers.sun_on_heating) * bright
        self.heating_setpoint = heating + self.setpoint_keeps * (self.heating_setpoint - heating)
        self.vent_setpoint = venting + self.setpoint_keeps * (self.vent_setpoint - venting)

    def _heat(
        self, hour: int, sun: np.ndarray, lamps: np.ndarray, screened: np.ndarray, passing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move the pipes, vents and temperatures; return the air flow (m³/s) and its vapour (g/m³)."""
        houses, weather, plan, upsets = self.houses, self.weather, self.plan, self.upsets
        outside, wind, miss = weather.temp_out[hour], weather.wind_speed[hour], upsets.tracking[hour]
        outside_vapour = absolute_humidity(outside, weather.relative_humidity_out[hour])
        wetted = houses.pad_efficiency * np.clip((outside + sun / 40 - self.vent_setpoint) / 3, 0, 1)
        cooling = wetted * physics.pad_cooling(outside, outside_vapour)
        intake = outside - cooling
        draught = 1 + houses.wind_driven * (physics.natural_draught(wind, self.air - outside) - 1)
        open_flow = houses.vent_flow * draught * upsets.draught[hour] * passing
        leak = houses.leakage * (1 + 0.3 * wind) * upsets.draught[hour] * (1 - 0.6 * screened)
        envelope = houses.cover_loss * (1 + 0.04 * wind + 0.15 * weather.rain[hour]) * (1 - screened)
        envelope += AIR_HEAT * leak
        gains = sun * (1 - houses.sun_to_mass) + lamps + upsets.heat[hour] - LATENT_HEAT * self.evaporation
        gains -= houses.sky_loss * weather.clearness[hour] * (1 - screened)

        inertia = houses.air_capacity / self.seconds
        shut = inertia + envelope + houses.mass_coupling + houses.wall_loss
        walls = (houses.wall_loss, houses.next_door + self.weather.radiation[hour] / 120)
        unheated = balance(
            self.air, inertia, gains, (envelope, outside), (houses.mass_coupling, self.mass), walls
        )
        drying = plan.humidity_gain[hour] * self.too_humid
        least = np.minimum(np.maximum(plan.vent_minimum[hour], drying), plan.vent_maximum[hour])
        # Vents that open below the heating setpoint stay open while it is held.
        crossed = np.maximum(self.heating_setpoint - self.vent_setpoint, 0) / plan.vent_band[hour]
        airing = AIR_HEAT * open_flow * np.minimum(np.maximum(least, crossed), plan.vent_maximum[hour])
        shortfall = self.heating_setpoint + miss - balance(unheated, shut, 0, (airing, intake))
        droop = self.computers.heating_band / (houses.boiler + 1)
        wanted = supply(shortfall, 1 / (1 / (shut + airing) + droop), houses.boiler)
        kept_warm = houses.rail_pipe * np.maximum(plan.rail_minimum[hour] - self.air, 0)
        kept_warm += houses.grow_pipe * np.maximum(plan.grow_minimum[hour] - self.air, 0)
        kept_warm += self.computers.dries_by_heat * self.too_humid
        wanted = np.maximum(wanted, np.minimum(kept_warm, houses.boiler))
        self.pipe = wanted + (self.pipe - wanted) * self.pipe_keeps
        heated = unheated + self.pipe / shut
        authority = AIR_HEAT * open_flow / shut
        opening = vent_opening(heated, self.vent_setpoint + miss, intake, plan.vent_band[hour], authority)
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
        houses, computers, plan = self.houses, self.computers, self.plan
        saturated = saturation_density(self.air)
        short_of_saturation = np.where(computers.by_deficit, SATURATED_AT_20 / saturated, np.float32(1))
        ceiling = 1 - (1 - plan.humidity_ceiling[hour]) * short_of_saturation
        floor = np.where(computers.fogs_by_limit, ceiling - computers.fog_margin, plan.humidity_floor[hour])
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
        fog = supply(floor * saturated - unfogged, 0.7 * conductance, houses.fog)
        self.vapour = np.minimum(unfogged + fog / conductance, saturated)  # the rest falls out as dew
        self.evaporation = self.evaporation + 0.6 * (
            crop * (in_leaves - self.vapour) + fog - self.evaporation
        )
        humidity = self.vapour / saturated
        self.stored_humidity = self.stored_humidity + (humidity - self.stored_humidity) * (
            self.seconds / 30_000
        )
        excess = np.maximum(humidity - ceiling, 0)
        self.too_humid = self.too_humid + (excess - self.too_humid) * (self.seconds / (self.seconds + 3600))
        return humidity

    def _co2(self, hour: int, light: np.ndarray, leaf_area: np.ndarray, flow: np.ndarray) -> None:
        houses = self.houses
        inertia = houses.height / self.seconds
        uptake = physics.photosynthesis(light, leaf_area, self.co2)
        breathed = houses.respiration * np.exp(0.069 * (self.air - 20))  # doubles every 10 K
        undosed = balance(
            self.co2,
            inertia,
            breathed + houses.neighbours,
            (flow, self.upsets.outside_co2[hour]),
            (uptake, 50),
        )
        conductance = inertia + flow + uptake
        target = (self.plan.co2[hour] + self.computers.co2_excess) * self.upsets.dosing[hour]
        capacity = houses.dosing * np.maximum(1 - self.computers.co2_thrift * self.opening, 0.15)
        # Dosing winds down slowly, so CO₂ overshoots when the vents close.
        lingering = self.dosed * self.dosing_keeps
        self.dosed = np.maximum(supply(target - undosed, 0.97 * conductance, capacity), lingering)
        self.co2 = undosed + self.dosed / conductance
