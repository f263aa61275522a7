"""What advice may change, and how far. Any position of the levers is a plan of a few periods a day."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hortcast.crop.growth import traits_of
from hortcast.crop.limits import limits_for
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN, QUANTITIES
from hortcast.periods import DAY_HOURS, WEEK_DAYS, clock_hours
from hortcast.site import Site
from hortcast.steering.parser import NIGHT

HEATING, VENTING, CO2, LAMPS, SCREEN = (
    PLAN.index(name)
    for name in ("setpoint_heating", "setpoint_vent", "setpoint_co2", "lamps", "screen_energy")
)
DARK_SUN = 20  # W/m² outside
_LOW_SUN = 150  # W/m², above which a screen is there to shade, and is left alone
_OFF = 5  # %, below which lamps or a screen count as off
_IN_FULL = 0.75  # the quantile of the hours on that lies above those which are on in part
_DOSED = 100  # ppm by which the light hours' setpoint stands above the dark ones' in a house that doses
PARTS = DAYLIGHT, LIT, DARK = range(3)  # of a day: by the sun, under lamps alone, and neither


@dataclass(frozen=True)
class Switch:
    """Lamps or a screen, which is on or off in each hour."""

    name: str
    settings: tuple[str]


@dataclass(frozen=True)
class Shift:
    """Setpoints that move together, from ``least`` to ``most`` steps of this ``size``, in each group of ``PARTS``.

    The network underrates the heat that drying takes, and a search would exploit that. So a setpoint moves the way
    that ``dries`` only for a grower who has set limits of their own on risks.
    """

    name: str
    settings: tuple[str, ...]
    size: float
    least: int
    most: int
    parts: tuple[tuple[int, ...], ...]
    dries: int = 0


_EACH, _WHOLE = ((DAYLIGHT,), (LIT,), (DARK,)), (tuple(PARTS),)
_LEVERS = (
    Switch("lamps", ("lamps",)),
    Switch("screen", ("screen_energy",)),
    Shift("temperature", ("setpoint_heating", "setpoint_vent"), 0.5, -4, 4, _EACH),
    Shift("venting", ("setpoint_vent",), 0.5, -2, 6, _EACH),
    Shift("humidity", ("setpoint_humidity",), 1, -3, 3, _WHOLE, dries=-1),
    Shift("deficit", ("setpoint_deficit",), 0.25, -2, 2, _WHOLE, dries=1),
    Shift("pipe", ("setpoint_pipe_rail",), 5, -2, 1, _WHOLE),
    Shift("co2", ("setpoint_co2",), 50, -3, 3, ((DAYLIGHT, LIT),)),
)
# How far a setting may go beyond all that the house has done at that time of day: short of far outside.
_BEYOND = {
    "setpoint_heating": 1.5,
    "setpoint_vent": 2.5,
    "setpoint_co2": 150,
    "setpoint_humidity": 2,
    "setpoint_deficit": 0.5,
    "setpoint_pipe_rail": 10,
    "setpoint_pipe_grow": 10,
    "setpoint_vent_min": 0,
    "lamps": 0,
    "screen_energy": 0,
    "screen_blackout": 0,
}
_LEAST_GAP = 0.5  # K between the heating and ventilation setpoints
_CO2_SETPOINTS, _HUMID_MARGIN = (400, 1200), 1  # ppm; % under the crop's lowest limit on humidity


class Knob(NamedTuple):
    """One whole number of a position: an hour of a switch, or a part of a day of a shift."""

    lever: Switch | Shift
    day: int
    slot: int
    start: int  # where it usually is
    least: int
    most: int


@dataclass(frozen=True, eq=False)
class Levers:
    """The knobs of one house over some days, each of which is 24 hours of a rollout.

    Attributes:
        usual, low, high: Arrays (hour, ``PLAN``).
        is_free: By hour, whether advice may change it.
        is_sunny: By hour.
        start: The usual position.
        on: By column of ``PLAN``, the level of lamps or a screen that is switched on.
        co2_setpoints: The levels in the dark and in the light, if the CO₂ setpoint follows the lamps.
    """

    knobs: list[Knob]
    usual: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_free: np.ndarray
    is_sunny: np.ndarray
    start: np.ndarray

    on: dict[int, float]
    co2_setpoints: tuple[float, float] | None

    @classmethod
    def of(
        cls, site: Site, rollout: Rollout, columns: list[str], is_free: np.ndarray, has_price: np.ndarray
    ) -> Self:
        """Levers on ``columns``. Lamps move only in hours for which power ``has_price``."""
        usual, options, clock = rollout.settings[0], site.config.advice, rollout.experience.times.hour
        names = [name for name in columns if name in rollout.experience.known and name not in options.keep]
        is_sunny = np.where(np.isnan(rollout.sun), ~clock.isin(clock_hours(*NIGHT)), rollout.sun >= DARK_SUN)
        on = {column: _level_when_on(site, usual, column) for column in (LAMPS, SCREEN)}
        may_switch = {LAMPS: is_free & has_price, SCREEN: is_free & ((rollout.sun < _LOW_SUN) | ~is_sunny)}
        is_barred = clock.isin(clock_hours(*options.no_lamps or (0, 0)))
        prices, knobs = site.config.prices, []
        must_dry = any("accept" in table for table in site.config.risks.values())
        for lever in _LEVERS:
            column = PLAN.index(lever.settings[0])
            is_unpriced = column == CO2 and prices.co2_per_kg is None
            if not set(lever.settings) <= set(names) or not on.get(column, True) or is_unpriced:
                continue
            if isinstance(lever, Shift):
                barred = set() if must_dry else {lever.dries}
                if column == CO2 and not prices.crop_per_kg:
                    barred.add(-1)
                least, most = 0 if -1 in barred else lever.least, 0 if 1 in barred else lever.most
                slots = np.ndindex(len(usual) // DAY_HOURS, len(lever.parts))
                knobs += [Knob(lever, day, slot, 0, least, most) for day, slot in slots]
                continue
            for hour in np.flatnonzero(may_switch[column]).tolist():
                was = int(usual[hour, column] > on[column] / 2)
                if column == LAMPS and is_barred[hour] and usual[hour, column] < on[column]:
                    continue
                # A screen that is shut at night may be there to keep the lamps' light in.
                least = was if column == SCREEN and not is_sunny[hour] else 0
                knobs.append(Knob(lever, hour // DAY_HOURS, hour, was, least, 1))
        start = np.array([knob.start for knob in knobs], int)
        follows = "setpoint_co2" in names and "setpoint_co2" in rollout.experience.logged
        co2_setpoints = _co2_setpoints(usual, is_sunny) if follows else None
        low, high = _bounds(site, rollout)
        return cls(knobs, usual, low, high, is_free, is_sunny, start, on, co2_setpoints)

    @property
    def groups(self) -> dict[tuple[Switch | Shift, int], np.ndarray]:
        """The knobs of each lever and day, which make one step of advice."""
        groups: dict[tuple[Switch | Shift, int], list[int]] = {}
        for index, knob in enumerate(self.knobs):
            groups.setdefault((knob.lever, knob.day), []).append(index)
        return {key: np.array(indices) for key, indices in groups.items()}

    def plans(self, positions: np.ndarray, exact: bool = True) -> np.ndarray:
        """The settings (plan, hour, ``PLAN``) at some ``positions`` (plan, knob).

        Once a switch moves, each of its hours that day is fully on or off. Unless ``exact``, so are those of a
        switch that has not moved, which keeps that jump out of the comparison of two positions.
        """
        plans = np.repeat(self.usual[None], len(positions), axis=0)
        days = np.arange(len(self.usual)) // DAY_HOURS
        for (lever, day), knobs in self.groups.items():
            if isinstance(lever, Switch):
                column, hours = PLAN.index(lever.settings[0]), [self.knobs[knob].slot for knob in knobs]
                moves = (positions[:, knobs] != self.start[knobs]).any(axis=1, keepdims=True) | (not exact)
                states = positions[:, knobs]
                plans[:, hours, column] = np.where(moves, self.on[column] * states, plans[:, hours, column])
                if column == LAMPS and self.co2_setpoints:
                    plans[:, hours, CO2] = np.where(moves, self._co2_for(states, hours), plans[:, hours, CO2])
                continue
            part = np.where(self.is_sunny, DAYLIGHT, np.where(is_on(plans[..., LAMPS]), LIT, DARK))
            for knob in knobs:
                hours = np.isin(part, lever.parts[self.knobs[knob].slot]) & (days == day) & self.is_free
                self._shift(plans, lever, hours, positions[:, knob])
        return plans

    def _co2_for(self, lamps: np.ndarray, hours: list[int]) -> np.ndarray:
        dark, light = self.co2_setpoints or (np.nan, np.nan)
        usual, goes_dark = self.usual[hours, CO2], ~self.is_sunny[hours] & is_on(self.usual[hours, LAMPS])
        return np.where(lamps, np.maximum(usual, light), np.where(goes_dark, np.minimum(usual, dark), usual))

    def _shift(self, plans: np.ndarray, lever: Shift, hours: np.ndarray, steps: np.ndarray) -> None:
        """Move all the ``hours`` (plan, hour) alike, as far as every one of them stays within its bounds."""
        columns = [PLAN.index(name) for name in lever.settings]
        levels = plans[..., columns]
        down, up = (levels - self.low[:, columns]).min(axis=-1), (self.high[:, columns] - levels).min(axis=-1)
        if columns == [VENTING]:
            down = np.minimum(down, plans[..., VENTING] - plans[..., HEATING] - _LEAST_GAP)
        room = [
            np.floor(np.where(hours, way, np.inf).min(axis=1) / lever.size + 1e-3).clip(0)
            for way in (down, up)
        ]
        plans[..., columns] += (lever.size * steps.clip(-room[0], room[1])[:, None] * hours)[..., None]


def is_on(level: np.ndarray) -> np.ndarray:
    """Whether lamps burn, or a screen is shut."""
    return level > _OFF


def _level_when_on(site: Site, usual: np.ndarray, column: int) -> float:
    """As in the usual plan, or else in the last week; zero for what is not in use."""
    week = site.hourly.reindex(columns=[PLAN[column]]).to_numpy(float)[-WEEK_DAYS * DAY_HOURS :, 0]
    for levels in (usual[:, column], week):
        if is_on(levels).any():
            return float(np.quantile(levels[is_on(levels)], _IN_FULL).round())
    return 0.0


def _co2_setpoints(usual: np.ndarray, is_sunny: np.ndarray) -> tuple[float, float] | None:
    is_light = is_sunny | is_on(usual[:, LAMPS])
    if is_light.all() or not is_light.any():
        return None
    dark, light = (float(np.median(usual[hours, CO2]).round(-1)) for hours in (~is_light, is_light))
    return (dark, light) if light - dark >= _DOSED else None


def _bounds(site: Site, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
    """By the site file; or else by the crop, and near to what the house has done."""
    config, experience, beyond = site.config, rollout.experience, np.array([_BEYOND[name] for name in PLAN])
    usual, (coolest, warmest) = rollout.settings[0], traits_of(config.crop).setpoints
    ceilings = [
        limit.above - _HUMID_MARGIN
        for limit in limits_for(config.crop, config.risks).values()
        if limit.variable == "relative_humidity" and limit.above and limit.rule != "lack"
    ]
    by_crop = {
        "setpoint_heating": (coolest, warmest),
        "setpoint_vent": (coolest, warmest),
        "setpoint_co2": _CO2_SETPOINTS,
        "setpoint_humidity": (0, min(ceilings, default=100)),
    }
    low, high = np.transpose([by_crop.get(name, QUANTITIES[name].bounds) for name in PLAN])
    low = np.maximum(low, np.fmin(experience.low - beyond, usual))
    high = np.minimum(high, np.fmax(experience.high + beyond, usual))
    for name, (least, most) in config.advice.bounds.items():
        low[:, PLAN.index(name)], high[:, PLAN.index(name)] = least, most
    return low, high
