"""What simulated growers ask of their climate computers, and how they change their minds."""

from dataclasses import dataclass, replace

import numpy as np

from hortcast.periods import DAY_HOURS
from hortcast.simulate.chance import Chance, Number, lagged
from hortcast.simulate.houses import Houses, by_kind
from hortcast.simulate.weather import Place, Weather

_DECIDED_TOGETHER = (
    ("heating", "venting"),
    ("co2",),
    ("lamps", "screen", "blackout"),
    ("humidity_ceiling", "humidity_gain", "humidity_floor", "rail_minimum", "grow_minimum"),
)


@dataclass(frozen=True)
class Plan:
    """Settings by (hour, house)."""

    heating: np.ndarray  # °C
    venting: np.ndarray  # °C
    vent_band: np.ndarray  # K from shut to fully open
    vent_minimum: np.ndarray  # share open
    vent_maximum: np.ndarray  # share open
    humidity_ceiling: np.ndarray  # share of saturation
    humidity_gain: np.ndarray  # vent opening per share of saturation above the ceiling
    humidity_floor: np.ndarray  # share of saturation; fog runs below it
    rail_minimum: np.ndarray  # °C
    grow_minimum: np.ndarray  # °C
    co2: np.ndarray  # ppm
    lamps: np.ndarray  # share on
    screen: np.ndarray  # share closed
    blackout: np.ndarray  # share closed
    shade: np.ndarray  # share closed


class _Grower:
    """Settings that hold for days, drift, jump together when the strategy changes, and have odd days."""

    def __init__(self, chance: Chance, days: int) -> None:
        self.chance, self.days = chance, days
        self.restless = chance.scale(0.1, 1.4) * chance.has(0.8)
        tweaks, overhauls = chance.events(days, chance.scale(0.01, 0.16)), chance.events(days, 0.012)
        self.rethinks = tweaks + np.float32(2.8) * overhauls
        self.odd_days = chance.events(days, chance.scale(0.01, 0.22))
        hours = np.arange(DAY_HOURS * days)[:, None]
        self.clock = (hours % DAY_HOURS + 0.5).astype(np.float32)
        # Each decision takes effect around the hour at which this grower sits down to it.
        desk = chance.uniform(0, DAY_HOURS) + chance.uniform(0, 5) * chance.normal(days)
        decided = hours // DAY_HOURS - (self.clock < desk.repeat(DAY_HOURS, axis=0))
        self.in_force = np.maximum(decided, 0) * chance.houses + np.arange(chance.houses)

    def setting(self, usual: Number, change: Number) -> np.ndarray:
        """A setting by hour that starts at ``usual``; a typical revision is of size ``change``."""
        chance, days = self.chance, self.days
        jumps = self.rethinks * chance.events(days, 0.45) * chance.normal(days) * chance.scale(0.4, 1.6)
        odd = 1.6 * chance.normal(days) * (self.odd_days & chance.events(days, 0.45))
        daily = self.restless * chance.has(0.7) * chance.scale(0.3, 1.5)
        daily = daily * chance.wander(days, chance.scale(0.3, 5))
        trend = 0.05 * chance.uniform(-1, 1) * chance.has(0.3)
        path = np.clip(np.cumsum(jumps + trend, axis=0, dtype=np.float32), -5, 5)
        return (usual + change * (path + odd + daily)).take(self.in_force)

    def period(self, start: Number, end: Number, ramp_up: Number = 1, ramp_down: Number = 1) -> np.ndarray:
        """1 between two clock hours and 0 outside them, with ramps that last some hours."""
        half = np.clip((end - start) / 2, 0, 12)
        offset = self.clock - (start + end) / 2
        offset -= DAY_HOURS * np.rint(offset / DAY_HOURS)
        edge = np.minimum((half + offset) / ramp_up, (half - offset) / ramp_down)
        return np.clip(edge + 0.5, 0, 1)

    def influence(self, weather: Weather, probability: float) -> np.ndarray:
        """Ramps of up to 1 in some kinds of weather, as growers attach to a setting."""
        chance, ramp = self.chance, np.zeros_like(weather.temp_out)
        for series in (
            weather.temp_out,
            weather.relative_humidity_out,
            weather.radiation,
            weather.wind_speed,
        ):
            excess = (series - series.mean(axis=0)) / (series.std(axis=0) + 1e-3) - chance.uniform(-1, 1.5)
            size = chance.has(probability) * chance.uniform(-1, 1)
            ramp += size * np.clip(excess * chance.scale(0.3, 2), -0.5, 0.5)
        return ramp

    def whims(self, probability: float) -> np.ndarray:
        """Departures of about unit size that last hours, as from an optimiser that sets every hour anew."""
        chance = self.chance
        path = chance.wander(len(self.clock), chance.scale(1.5, 20))
        return path * chance.has(probability) * chance.scale(0.3, 1.5)

    def some_hours(self, probability: float) -> np.ndarray:
        """A daily period of this grower's own, in the houses that have one."""
        chance = self.chance
        start = self.setting(chance.uniform(0, DAY_HOURS), 0.7)
        period = self.period(start, start + chance.uniform(2, 10), chance.scale(1, 4), chance.scale(1, 4))
        return period * chance.has(probability)


def draw_plan(chance: Chance, place: Place, houses: Houses, weather: Weather) -> Plan:
    """A ``plain_plan``, with what only some growers do."""
    plan = plain_plan(chance, place, houses, weather)
    return _with_refinements(_Grower(chance.apart(), len(weather.day_length)), plan, houses, weather)


def plain_plan(chance: Chance, place: Place, houses: Houses, weather: Weather) -> Plan:
    """Day and night strategies, with the influences of light, cold and wind that growers set."""
    grower = _Grower(chance, len(weather.day_length))
    setting, uniform, has = grower.setting, chance.uniform, chance.has
    half_day = weather.day_length.repeat(DAY_HOURS, axis=0) / 2
    sunrise, sunset = place.noon - half_day, place.noon + half_day
    lamps, lit_from, lit_until = _lamps(grower, weather, sunset, houses.lamp_power > 0)
    by_lamps = (houses.lamp_power > 0) & has(0.7)
    morning = np.where(by_lamps, np.minimum(lit_from, sunrise), np.where(has(0.6), sunrise, uniform(4, 9)))
    evening = np.where(
        by_lamps, np.maximum(lit_until, sunset - 1), np.where(has(0.6), sunset, uniform(16, 20))
    )
    morning, evening = morning + setting(uniform(-1.5, 2), 0.7), evening + setting(uniform(-1.5, 1.5), 0.7)
    day = grower.period(morning, evening, chance.scale(1, 7), chance.scale(1, 4))
    sunlit = grower.period(sunrise + uniform(-1, 2), sunset + uniform(-2, 1), 2, 2)
    bright = np.clip((lagged(weather.radiation, 0.7) - uniform(0, 150)) / chance.scale(100, 600), 0, 1)
    light_sum = lagged(weather.radiation, chance.scale(8, 30))

    night = uniform(
        by_kind(houses.kind, lit=12, unlit=12, nursery=8, tunnel=4, pad=10),
        by_kind(houses.kind, lit=21, unlit=20, nursery=20, tunnel=12, pad=20),
    )
    heating = setting(night, 0.5) + (1 - day) * setting(0, 0.8) + day * setting(uniform(0, 6.5), 1)
    heating += grower.some_hours(0.5) * setting(uniform(-3, 3), 0.7)
    heating += (
        grower.period(evening, evening + uniform(2, 6), 1.5, 3) * has(0.35) * setting(uniform(-4, -1), 0.7)
    )
    heating += grower.some_hours(0.35) * setting(uniform(-2, 2), 1)
    heating += bright * has(0.5) * uniform(0, 4) + 2 * grower.influence(weather, 0.15)
    heating += has(0.3) * uniform(0, 2.5) * np.tanh(light_sum / (light_sum.mean(axis=0) + 10) - 1)
    dead_zone = chance.scale(0.5, 6) + by_kind(houses.kind, lit=0, unlit=0, nursery=1.5, tunnel=9, pad=4)
    dead_zone = (
        setting(dead_zone, 0.5) + day * setting(uniform(-1, 2), 0.6) + bright * has(0.4) * uniform(0, 3)
    )
    dead_zone += 3 * grower.influence(weather, 0.15)
    venting = heating + np.maximum(dead_zone + grower.some_hours(0.45) * setting(uniform(-3, 4), 1), 0.2)
    cold = np.clip((heating - weather.temp_out) / 15, 0, 1.5)

    # In many tunnels someone rolls the sides up in the morning and down at dusk.
    by_hand = has(by_kind(houses.kind, lit=0, unlit=0.03, nursery=0.12, tunnel=0.45, pad=0.03))
    opened = grower.period(setting(uniform(7, 11), 1.2), setting(uniform(15, 19), 1.2))
    fine_day = lagged(weather.temp_out + weather.radiation / 40, 2) > uniform(0, 20)
    rolled_up = np.maximum(opened * fine_day, lagged(weather.temp_out, 48) > uniform(14, 24))
    rolled_up *= np.clip(setting(uniform(0.3, 1), 0.2), 0.05, 1)
    airing = grower.some_hours(0.35) + has(0.2)
    airing *= np.maximum(setting(1, 0.5), 0) * chance.scale(0.005, 0.12)
    storm_limit = np.clip(
        1 - uniform(0, 0.9) * weather.rain - np.maximum(weather.wind_speed - 8, 0) / 12, 0.1, 1
    )

    dosing_hours = np.where(
        has(0.65), grower.period(morning + uniform(-1, 2), evening + uniform(-3, 0.5)), sunlit
    )
    co2_by_day = setting(uniform(500, 1150), 120) + bright * has(0.35) * uniform(0, 300)
    co2_by_day += grower.some_hours(0.35) * setting(uniform(-250, 250), 60)
    co2_by_day += 200 * grower.influence(weather, 0.15)
    co2_by_night = np.where(has(0.3), setting(uniform(400, 800), 70), 380)
    dosing_hours = np.where(has(0.2), 1 - grower.some_hours(0.6), dosing_hours)
    co2 = co2_by_night + dosing_hours * (co2_by_day - co2_by_night)

    dark = np.clip(1 - weather.radiation / chance.scale(5, 150), 0, 1)
    chilly = np.clip(setting(uniform(6, 22), 2) - weather.temp_out, 0, 1)
    screen = dark * chilly * (1 - grower.some_hours(0.3)) * np.clip(setting(uniform(0.85, 1.1), 0.05), 0, 1)
    return Plan(
        heating=heating,
        venting=venting,
        vent_band=chance.scale(1.5, 7) * (1 + cold * uniform(0, 3) + weather.wind_speed * uniform(0, 0.25)),
        vent_minimum=np.where(by_hand, rolled_up, airing),
        vent_maximum=np.where(by_hand, rolled_up, storm_limit),
        humidity_ceiling=setting(uniform(0.7, 0.92), 0.03) + day * uniform(-0.06, 0.04),
        humidity_gain=has(by_kind(houses.kind, lit=0.8, unlit=0.8, nursery=0.5, tunnel=0.15, pad=0.3))
        * chance.scale(0.2, 2)
        / (0.5 + cold),
        humidity_floor=setting(uniform(0.55, 0.8), 0.03),
        rail_minimum=np.minimum(grower.some_hours(0.35) + has(0.25), 1)
        * np.clip(setting(uniform(24, 48), 5), 0, 70)
        * (1 - bright),
        grow_minimum=np.zeros_like(heating),
        co2=np.maximum(co2, 300),
        lamps=lamps,
        screen=screen * (houses.screen_saving > 0),
        blackout=np.zeros_like(heating),
        shade=np.clip((weather.radiation - setting(uniform(300, 700), 50)) / 100, 0, 1),
    )


def _with_refinements(grower: _Grower, plan: Plan, houses: Houses, weather: Weather) -> Plan:
    """A second pipe and screen, screens by day, hourly whims, and setpoints that cross."""
    chance, setting = grower.chance, grower.setting
    uniform, has = chance.uniform, chance.has
    dark = np.clip(1 - weather.radiation / chance.scale(3, 40), 0, 1)
    keeps_light_in = has(0.6) * np.minimum(2 * plan.lamps, 1)
    keeps_heat_in = has(0.55) * np.clip(setting(uniform(2, 18), 2) - weather.temp_out, 0, 1)
    blackout = (
        dark * np.maximum(keeps_light_in, keeps_heat_in) * np.clip(setting(uniform(0.75, 1.1), 0.06), 0, 1)
    )
    grow = np.minimum(grower.some_hours(0.4) + has(0.25), 1) * np.clip(setting(uniform(25, 48), 5), 0, 65)
    # The energy screen also serves as shade, and some growers leave it shut on cold days, or for days on end.
    shading = (
        has(0.2) * np.clip((weather.radiation - setting(uniform(250, 650), 60)) / 100, 0, 1) * uniform(0.6, 1)
    )
    left_shut = has(0.25) * np.clip(setting(uniform(-2, 12), 3) - weather.temp_out, 0, 1)
    left_shut = np.maximum(left_shut, chance.spells(len(dark), has(0.15) * 0.004, 60))
    restless = has(0.3)
    both_setpoints = 1.2 * restless * grower.whims(0.7)
    crossed = has(0.05) * grower.some_hours(1) * np.maximum(setting(uniform(1, 6), 1.5), 0)
    aired = np.maximum(
        has(0.15) * setting(uniform(0.01, 0.12), 0.03) + 0.03 * restless * grower.whims(0.3), 0
    )
    # A minimum pipe temperature below the air does nothing, and many logs hold one.
    idle = np.where(has(0.15), plan.heating, has(0.3) * uniform(5, 20))
    # Many computers open the vents within a few points over the humidity limit, and some growers set none.
    firmness, unlimited = 1 + has(0.6) * chance.scale(1, 6), has(0.12) * uniform(0.08, 0.2)
    return replace(
        plan,
        humidity_gain=np.minimum(firmness * plan.humidity_gain, 4),
        heating=plan.heating + both_setpoints + crossed,
        venting=plan.venting + both_setpoints + np.abs(1.5 * restless * grower.whims(0.5)),
        vent_minimum=np.minimum(plan.vent_minimum + aired, plan.vent_maximum),
        humidity_ceiling=np.clip(
            plan.humidity_ceiling
            + unlimited
            - has(0.2) * uniform(0, 0.18)
            + 0.05 * restless * grower.whims(0.5),
            0.4,
            0.99,
        ),
        rail_minimum=np.maximum(plan.rail_minimum, idle),
        grow_minimum=np.where(has(0.2), plan.rail_minimum, grow) * (houses.grow_pipe > 0),
        co2=np.maximum(plan.co2 + 90 * restless * grower.whims(0.6), 300),
        screen=np.maximum(plan.screen, np.maximum(shading, left_shut) * (houses.screen_saving > 0)),
        blackout=blackout * (houses.blackout_saving > 0),
    )


def _lamps(
    grower: _Grower, weather: Weather, sunset: np.ndarray, installed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lamps by hour, off in bright sun, and the clock hours between which they may burn."""
    chance = grower.chance
    usual_end = np.where(chance.has(0.4), sunset + chance.uniform(-2, 1), chance.uniform(15, 22))
    end = usual_end + grower.setting(0, 0.5)
    start = end - np.clip(grower.setting(chance.uniform(11, 20), 1), 2, 22)
    needed = np.clip((grower.setting(chance.scale(100, 900), 40) - weather.radiation) / 80, 0, 1)
    dimmed = np.where(chance.has(0.35), np.clip(grower.setting(0.8, 0.18), 0, 1), 1)
    return grower.period(start, end) * needed * dimmed * installed, start, end


def with_new_strategies(chance: Chance, first: Plan, second: Plan) -> Plan:
    """A plan that now and then drops one strategy for the other, in whole or in part, and may go back."""
    hours = len(first.heating)
    overhauls, settings = chance.events(hours, chance.scale(0.005, 0.06) / DAY_HOURS), {}
    for names in _DECIDED_TOGETHER:
        switches = (overhauls & chance.has(0.6)) | chance.events(hours, 0.006 / DAY_HOURS)
        share = np.logical_xor.accumulate(switches) * np.minimum(chance.uniform(0.3, 1.5), 1)
        for name in names:
            settings[name] = getattr(first, name) + share * (getattr(second, name) - getattr(first, name))
    return replace(first, **settings)
