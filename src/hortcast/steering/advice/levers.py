"""What advice may change, and the round values that it may give each setting."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hortcast.crop.growth import traits_of
from hortcast.crop.limits import limits_for
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import OFF_AT_ZERO, PLAN, QUANTITIES
from hortcast.networks.pretrained.settings import ON
from hortcast.periods import DAY_HOURS, WEEK_DAYS, clock_hours
from hortcast.site import Site
from hortcast.steering.costs import Costs
from hortcast.steering.implied import follows
from hortcast.steering.parser import NIGHT

HEATING, VENTING, LAMPS = (PLAN.index(name) for name in ("setpoint_heating", "setpoint_vent", "lamps"))
DARK_SUN = 20  # W/m² outside
_LOW_SUN = 150  # W/m², above which a screen is there to shade, and is left alone
_IN_FULL = 0.75  # the quantile of the hours on that lies above those which are on in part
_SCREEN_STEP = 5  # %, to which a screen's position is rounded
_SCREEN_GAP = 10  # %, which lets moisture out
_LEAST_GAP = 1.0  # K between the heating and ventilation setpoints, unless the usual plan has less
_CO2_SETPOINTS, _HUMID_MARGIN = (400, 1200), 1  # ppm; % under the crop's lowest limit on humidity
_FIRST_LIMIT = 2  # % above that, to which a higher limit may be brought down at once
_COOLEST_PIPE, _HOTTEST_PIPE = 25, 50  # °C: a cooler pipe may as well be off, and a hotter one is no minimum
# The way in which each setting dries. What that costs differs too much between houses to be traded for a saving.
_DRIES = {"setpoint_humidity": -1, "setpoint_deficit": 1, "setpoint_pipe_rail": 1}


class _Reach(NamedTuple):
    """A setpoint takes multiples of ``step``.

    Attributes:
        to_save, to_protect: How far it may go from the usual plan.
        lower_against, higher_against: The harms, as ``Limit.harm`` names them, that each way protects from.
        beyond: How far a saving may take it beyond all that the house has done at that time of day.
    """

    step: float
    to_save: float
    beyond: float
    to_protect: float
    lower_against: set[str]
    higher_against: set[str]


_SETPOINTS = {
    "setpoint_heating": _Reach(
        0.5, to_save=3, beyond=2, to_protect=6, lower_against={"heat"}, higher_against={"cold", "damp"}
    ),
    "setpoint_vent": _Reach(
        1, to_save=5, beyond=3, to_protect=8, lower_against={"heat", "damp"}, higher_against={"cold"}
    ),
    "setpoint_co2": _Reach(
        100, to_save=800, beyond=200, to_protect=400, lower_against={"fumes"}, higher_against={"hunger"}
    ),
    "setpoint_humidity": _Reach(
        1, to_save=3, beyond=3, to_protect=3, lower_against={"damp"}, higher_against={"drought"}
    ),
    "setpoint_deficit": _Reach(
        0.5, to_save=1, beyond=1, to_protect=1.5, lower_against={"drought"}, higher_against={"damp"}
    ),
    "setpoint_pipe_rail": _Reach(
        5, to_save=10, beyond=10, to_protect=45, lower_against={"heat"}, higher_against={"cold", "damp"}
    ),
    "setpoint_vent_min": _Reach(
        5, to_save=0, beyond=0, to_protect=15, lower_against={"cold"}, higher_against={"damp"}
    ),
}


@dataclass(frozen=True, eq=False)
class Lever:
    """A setting and its ``options`` (hour, option): first the usual value, and then levels, or NaN where barred."""

    name: str
    options: np.ndarray

    @property
    def column(self) -> int:
        """Its place in ``PLAN``."""
        return PLAN.index(self.name)


def levers_of(
    site: Site, rollout: Rollout, costs: Costs, names: list[str], is_free: np.ndarray, harms: set[str]
) -> dict[str, Lever]:
    """Those among ``names`` that can move in the hours that are free, with heating before venting.

    They reach further against the ``harms`` that are likely.
    """
    experience, levers = rollout.experience, {}
    names = [name for name in names if name in experience.known and name not in site.config.advice.keep]
    for name in (*_SETPOINTS, "screen_energy", "lamps"):
        if name not in names or (name in experience.implied and not follows(rollout, name)):
            continue
        if name in _SETPOINTS:
            levels = _setpoint_levels(site, rollout, costs, name, harms)
        elif name == "lamps":
            levels = _lamp_levels(site, rollout, costs)
        else:
            levels = _screen_levels(site, rollout, "damp" in harms)
        levels = np.where(is_free[:, None], levels, np.nan)
        if not np.isnan(levels).all():
            levers[name] = Lever(name, np.c_[rollout.setting(name)[0], levels])
    if "setpoint_heating" in levers:
        venting = levers["setpoint_vent"].options if "setpoint_vent" in levers else None
        highest = rollout.settings[0, :, VENTING] if venting is None else np.nanmax(venting, axis=1)
        if venting is not None or "setpoint_vent" in experience.logged:
            levels = levers["setpoint_heating"].options[:, 1:]
            levels[levels > (highest - least_gap(rollout))[:, None]] = np.nan
    return levers


def least_gap(rollout: Rollout) -> np.ndarray:
    """By hour, the K that the ventilation setpoint must stay above the heating setpoint."""
    return np.minimum(rollout.settings[0, :, VENTING] - rollout.settings[0, :, HEATING], _LEAST_GAP) - 1e-3


def is_on(level: np.ndarray) -> np.ndarray:
    """Whether lamps burn, or a screen is shut."""
    return level > ON


def is_sunny(rollout: Rollout) -> np.ndarray:
    """By hour; by the clock in a house without a record of the sun."""
    is_night = rollout.experience.times.hour.isin(clock_hours(*NIGHT))
    return np.where(np.isnan(rollout.sun), ~is_night, rollout.sun >= DARK_SUN)


def _setpoint_levels(site: Site, rollout: Rollout, costs: Costs, name: str, harms: set[str]) -> np.ndarray:
    """Within its bounds; and near to what the house has done, unless it goes the way that works against a harm."""
    reach, usual, column = _SETPOINTS[name], rollout.setting(name)[0], PLAN.index(name)
    (least, most), experience = bounds_of(site, name), rollout.experience
    low, high = usual - reach.to_save, usual + reach.to_save
    if name not in site.config.advice.bounds:
        low = np.fmax(low, experience.low[:, column] - reach.beyond)
        high = np.fmin(high, experience.high[:, column] + reach.beyond)
    if name == "setpoint_co2" and "dosing" not in costs.items:  # which would otherwise look free
        high = np.minimum(high, usual.max())
    low, high = (usual if _DRIES.get(name) == way else bound for way, bound in ((-1, low), (1, high)))
    if harms & reach.lower_against:
        # A limit that is just under the risk's own does most of what a lower one would, for far less heat.
        low = np.minimum(
            usual - reach.to_protect, most + _FIRST_LIMIT if name == "setpoint_humidity" else np.inf
        )
    if harms & reach.higher_against:
        high = np.minimum(usual + reach.to_protect, _HOTTEST_PIPE if name in OFF_AT_ZERO else np.inf)
    low, high = np.minimum(np.maximum(low, least), usual), np.maximum(np.minimum(high, most), usual)
    levels = reach.step * np.arange(np.ceil(low.min() / reach.step), np.floor(high.max() / reach.step) + 1)
    if name in OFF_AT_ZERO:
        levels = levels[(levels == 0) | (levels >= _COOLEST_PIPE)]
    return np.where((low[:, None] <= levels) & (levels <= high[:, None]), levels, np.nan)


def bounds_of(site: Site, name: str) -> tuple[float, float]:
    """A setting's, by the site file or else by the crop."""
    if name in site.config.advice.bounds:
        return site.config.advice.bounds[name]
    if name in ("setpoint_heating", "setpoint_vent"):
        return traits_of(site.config.crop).setpoints
    if name == "setpoint_humidity":
        limits = limits_for(site.config.crop, site.config.risks).values()
        damp = [each for each in limits if each.variable == "relative_humidity" and each.rule != "lack"]
        return 0, min((each.above - _HUMID_MARGIN for each in damp if each.above), default=100)
    return _CO2_SETPOINTS if name == "setpoint_co2" else QUANTITIES[name].bounds


def _lamp_levels(site: Site, rollout: Rollout, costs: Costs) -> np.ndarray:
    """Off and on, in hours with a price. Lamps that the usual plan leaves off are never switched on."""
    usual, clock = rollout.setting("lamps")[0], rollout.experience.times.hour
    may_switch = costs.has_price("electricity") & is_on(usual).any()
    is_barred = clock.isin(clock_hours(*site.config.advice.no_lamps or (0, 0))) & ~is_on(usual)
    return np.where((may_switch & ~is_barred)[:, None], [0, _in_full(usual).round()], np.nan)


def _screen_levels(site: Site, rollout: Rollout, is_damp: bool) -> np.ndarray:
    """Open, with a gap, and shut. One that is shut at night may be there to keep the lamps' light in."""
    usual, sunny = rollout.setting("screen_energy")[0], is_sunny(rollout)
    week = site.hourly["screen_energy"].to_numpy(float)[-WEEK_DAYS * DAY_HOURS :]
    shut = _SCREEN_STEP * ((_in_full(usual) or _in_full(week)) / _SCREEN_STEP).round()
    levels = np.tile([0, shut - _SCREEN_GAP if is_damp else np.nan, shut], (len(usual), 1))
    levels[~sunny, 0] = np.nan
    return np.where((((rollout.sun < _LOW_SUN) | ~sunny) & (shut > _SCREEN_GAP))[:, None], levels, np.nan)


def _in_full(levels: np.ndarray) -> np.float64:
    """The level of lamps or a screen that is switched on; zero if it never is."""
    return np.float64(np.quantile(levels[is_on(levels)], _IN_FULL) if is_on(levels).any() else 0)
