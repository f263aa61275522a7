"""What a plan does to growth and to the harvest, by the published responses in ``crop.growth``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hortcast.crop import growth
from hortcast.forecast import Forecast
from hortcast.forecasters.energy.unmetered import lamp_watts
from hortcast.forecasters.harvest.growth import efficacy
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, DAY_HOURS, WEEK_DAYS
from hortcast.plan import Plan
from hortcast.site import Site

# Standard deviations of the logarithm of each response's size.
_LIGHT_SD, _CO2_SD, _WARMTH_SD, _TYPICAL_LAMPS_SD = 0.25, 0.4, 0.6, 0.35
_WARMTH_SHARE = 0.5  # of the rules on temperature that is believed: they overstate what real crops show
_PER_KELVIN = 0.01  # what 1 K may do to growth, either way, where the rules say that it does nothing
_UNMEASURED_SUN = 400.0  # W/m² at noon of a day of twelve hours, in a house without a record of the sun
_DIM = 1.0  # µmol/m²/s, so that a ratio of two dark days is finite
_LEAST_SPAN = 5  # K above the base temperature


@dataclass(frozen=True)
class Canopy:
    """A site's crop, and the µmol/m²/s that its lamps give it in full. Unless ``is_known``, they are typical ones."""

    traits: growth.Traits
    lamp_light: float
    is_known: bool

    @classmethod
    def of(cls, site: Site) -> Self:
        """By the meter, or else the site file."""
        watts = lamp_watts(site)
        return cls(
            growth.traits_of(site.config.crop), (watts or growth.TYPICAL_LAMPS) * efficacy(site), bool(watts)
        )

    def light(self, sun: np.ndarray, setting: Callable[[str], np.ndarray]) -> np.ndarray:
        """The µmol/m²/s from the ``sun`` in W/m² through the screens, and from the lamps."""
        light = sun * growth.SUN_AT_CROP
        for screen, shade in growth.SCREEN_SHADE.items():
            light = light * (1 - shade * setting(screen) / 100)
        return light + setting("lamps") / 100 * self.lamp_light

    def light_in(self, rollout: Rollout) -> np.ndarray:
        """The same (run, hour) in a rollout. It is never quite zero."""
        from_noon = rollout.experience.times.hour.to_numpy() + 0.5 - DAY_HOURS / 2
        middling = _UNMEASURED_SUN * np.cos(2 * np.pi * from_noon / DAY_HOURS).clip(0)
        return self.light(np.where(np.isnan(rollout.sun), middling, rollout.sun), rollout.setting) + _DIM


@dataclass(frozen=True, eq=False)
class Growth:
    """Logarithms (run, day) of growth beside the usual run's, by cause. Days are 24 hours from the rollout's start.

    Attributes:
        warming: In K.
        pace: The share by which fruit develops faster.
        sizes: (sample, cause): how much of each is believed, in the order light, CO₂, stress, warming.
        likely: All causes together, each at its median size.
    """

    light: np.ndarray
    co2: np.ndarray
    stress: np.ndarray
    warming: np.ndarray
    pace: np.ndarray
    sizes: np.ndarray
    likely: np.ndarray

    @classmethod
    def of(cls, canopy: Canopy, rollout: Rollout, samples: int, seed: int) -> Self:
        """From the rollout's whole days."""
        traits, random = canopy.traits, np.random.default_rng([seed, 2])
        light = canopy.light_in(rollout)
        # A quantity that the house does not measure is taken not to change.
        air, _, co2 = (
            rollout.climate[slice(None) if name in rollout.variables else [0] * len(light), :, index]
            for index, name in enumerate(CLIMATE)
        )
        fixing, mean = growth.by_hourly_light(light), _daily(air)
        fixed = _daily(fixing)
        fed = _daily(fixing * growth.by_co2(co2)) / fixed
        by_light, by_co2, stress = (
            np.log(x / x[0]) for x in (fixed, fed, growth.by_temperature(traits, mean) + 0.01)
        )
        # The rule on light is for the same share more in every hour, of which the hyperbola passes on this much.
        by_light /= _daily(fixing * (1 - fixing))[0] / fixed[0]
        pace = (mean - mean[0]) / (mean[0] - traits.base_temperature).clip(_LEAST_SPAN)
        sds = np.hypot(_LIGHT_SD, 0 if canopy.is_known else _TYPICAL_LAMPS_SD), _CO2_SD, _WARMTH_SD
        believed = np.exp(sds * random.normal(size=(samples, 3)))
        believed[:, 0] *= random.uniform(*traits.light, samples)
        believed[:, 2] *= _WARMTH_SHARE
        sizes = np.c_[believed, random.normal(0, _PER_KELVIN, samples)]
        likely = np.mean(traits.light) * by_light + by_co2 + _WARMTH_SHARE * stress
        return cls(by_light, by_co2, stress, mean - mean[0], pace, sizes, likely)

    def gain(self, run: int) -> np.ndarray:
        """The share (sample, day) by which the crop grows more than usual, which is at most as much again."""
        causes = np.stack([cause[run] for cause in (self.light, self.co2, self.stress, self.warming)])
        return np.expm1(self.sizes @ causes).clip(max=1)


def crop_notes(rollout: Rollout) -> list[Message]:
    """What the reader of an effect on the crop must know."""
    caution = Message("harvest.published_responses")
    return [caution, Message("harvest.no_sun_record")] if np.isnan(rollout.sun).all() else [caution]


def under_plan(usual: Forecast, site: Site, outlook: Outlook, plan: Plan, seed: int) -> Forecast:
    """A harvest forecast with what a plan adds: growth as its fruit is picked, and earlier ripening."""
    days, fruit_days = WEEK_DAYS * len(usual.times), growth.traits_of(site.config.crop).fruit_days
    rollout = Rollout.of(site, outlook, DAY_HOURS * days, [plan])
    effects = Growth.of(Canopy.of(site), rollout, len(usual.samples), seed)
    late = round((rollout.times[0] - usual.times[0]) / DAY)
    waited = np.arange(days) - (np.arange(days)[:, None] + late)  # from each day of growth to each of picking
    ripening = (waited >= 0) & (waited <= fruit_days)
    shares = np.where(ripening, growth.uptake_by_age(fruit_days)[waited.clip(0, fruit_days)], 0)
    # Warmth brings picks forward, and the fruit that set meanwhile is smaller for it.
    earlier = (waited == 0) - shares
    daily = effects.gain(1) @ shares + effects.sizes[:, 2:3] * (effects.pace[1] @ earlier)
    factor = (1 + daily.reshape(len(daily), -1, WEEK_DAYS).mean(axis=-1)).clip(0)
    notes = (*usual.notes, *rollout.experience.notes(rollout.given[0]), *crop_notes(rollout))
    samples, settings = usual.samples * factor[..., None], rollout.experience.used(rollout.given[0])
    return replace(usual, samples=samples, notes=notes, plan=settings).checked()


def _daily(hourly: np.ndarray) -> np.ndarray:
    days = hourly.shape[1] // DAY_HOURS
    return hourly[:, : days * DAY_HOURS].reshape(len(hourly), days, DAY_HOURS).mean(axis=-1)
