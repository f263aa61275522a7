"""The default for harvest: fruit grows on the light of the weeks before, and ripens faster when warm."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from hortcast.crop.growth import LAMPS, SUN_AT_CROP, traits_of, uptake_by_age
from hortcast.forecast import Forecast
from hortcast.forecasters.harvest.base import Crop, HarvestForecaster
from hortcast.forecasters.harvest.ripening import Picks, ripe_fruit
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY
from hortcast.site import Site
from hortcast.targets import data_ends
from hortcast.targets.days import energy_of

_LIGHTS = ("radiation", "electricity", "par")
_MOLES_A_DAY, _MOLES_A_KWH = 0.0864, 3.6  # for each µmol/m²/s, and for each µmol per joule
# Rival views, with their prior weights: the power of light in yield (growers reckon 1 % for 1 %), and
# whether a spell that is warmer than the weeks before it brings picks forward.
_LIGHT, _WARMTH = {0.0: 0.05, 0.7: 0.4, 1.0: 0.55}, {0.0: 0.5, 1.0: 0.5}
_WINDOW = 112  # days of picks that are learnt from
_USUAL_DAYS = 21


class FruitGrowth(HarvestForecaster):
    """It has no stored parameters: each forecast learns the crop anew from the site's latest picks."""

    reads = (*_LIGHTS, "temp_air")

    def forecast(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Forecast:
        if outlook.plan and "climate" not in data_ends(site):
            outlook = outlook.without_plan(Message("plan.unused_without_climate"))
        if outlook.plan is None:
            return super().forecast(site, outlook, horizon, samples, seed)
        from hortcast.forecasters.harvest.steered import under_plan  # only a plan needs torch

        usual = super().forecast(site, replace(outlook, plan=None), horizon, samples, seed)
        return under_plan(usual, site, outlook, outlook.plan, seed)

    def _weeks(
        self, site: Site, given: pd.DataFrame, crops: dict[str, Crop], random: np.random.Generator
    ) -> tuple[pd.DataFrame, Callable[[np.ndarray], np.ndarray]]:
        windows = {name: _window(crop.season) for name, crop in crops.items()}
        inputs = _inputs(site, given, min(start for start, _ in windows.values()))
        names = [name for name, _ in inputs.columns]
        light = _LIGHT if set(names) & set(_LIGHTS) else {0.0: 1.0}
        warmth = _WARMTH if "temp_air" in names else {0.0: 1.0}
        views = np.array(list(product(light, warmth)))
        prior = np.outer(list(light.values()), list(warmth.values())).ravel()
        paces = _paces(site, inputs.to_numpy(), names, views)

        totals, chosen = [], []
        for name, crop in crops.items():
            start, picks = windows[name]
            today, own = (crop.season.index[-1] - start).days, paces[:, inputs.index > start]
            ripe, view = ripe_fruit(picks, today, own, prior, crop.luck, random)
            totals.append(np.diff(np.take_along_axis(ripe, crop.edges, axis=1)).clip(0))
            chosen.append(view)

        def weekly(paces: np.ndarray) -> np.ndarray:
            return paces.reshape(len(views), -1, 7).sum(axis=-1)

        def draw(values: np.ndarray) -> np.ndarray:
            ratio = weekly(_paces(site, values, names, views)) / weekly(paces[:, -len(given) :])
            return np.stack(
                [total * ratio[view] for total, view in zip(totals, chosen, strict=True)], axis=-1
            )

        return inputs, draw


def efficacy(site: Site) -> float:
    """The µmol of photons that the site's lamps give for each joule."""
    return site.config.equipment.lamp_umol_per_joule or LAMPS[site.config.equipment.lamp_kind]


def _window(season: pd.DataFrame) -> tuple[pd.Timestamp, Picks]:
    usable = season.dropna()
    usable = usable[usable.index > usable.index[-1] - _WINDOW * DAY]
    days = usable["days"].to_numpy(int)
    start = usable.index[0] - days[0] * DAY
    last = (usable.index - start).days.to_numpy()
    return start, Picks(last - days, last, usable["harvest"].to_numpy(), (start - season.index[0]).days)


def _inputs(site: Site, given: pd.DataFrame, start: pd.Timestamp) -> pd.DataFrame:
    """By day: each source of light as a mean over the fruit's life, and the warmth above that mean."""
    traits = traits_of(site.config.crop)
    daily = site.daily if "par" in site.daily else site.for_models.daily  # measured light comes first
    past = daily.reindex(pd.date_range(start - traits.fruit_days * DAY, given.index[0] - DAY))
    past["electricity"] = energy_of(site, "electricity")[0]
    covered = past.loc[start:].notna().mean() >= 0.5
    # Lamps without the sun would be a small and misleading part of the light.
    sources = ["radiation", "electricity"] if covered.get("radiation") else ["par"]
    growth = uptake_by_age(traits.fruit_days)
    columns = {}
    for name in [name for name in [*sources, "temp_air"] if covered.get(name)]:
        known = past[name].dropna()
        days = pd.concat([past[name], given.get(name, pd.Series(np.nan, given.index))])
        days[days.index > known.index[-1]] = days.fillna(known.tail(_USUAL_DAYS).mean())
        days = days.interpolate(limit_area="inside")
        seen = np.convolve(days.notna(), growth)[: len(days)]
        mean = (days * 0 + np.convolve(days.fillna(0), growth)[: len(days)] / seen.clip(1e-9)).bfill()
        if name == "temp_air":
            columns[name, 0] = (days.fillna(mean) - mean) / (mean - traits.base_temperature).clip(lower=5)
        else:
            columns[name, traits.fruit_days // 2] = mean
    return pd.DataFrame(columns, pd.date_range(start + DAY, given.index[-1]))


def _paces(site: Site, values: np.ndarray, names: list[str], views: np.ndarray) -> np.ndarray:
    """The relative pace (view, day) from inputs (day, input)."""
    moles = dict(
        zip(_LIGHTS, (_MOLES_A_DAY * SUN_AT_CROP, _MOLES_A_KWH * efficacy(site), _MOLES_A_DAY), strict=True)
    )
    light = 1 + values @ np.array([moles.get(name, 0) for name in names])
    warmth = 1 + values @ np.array([float(name == "temp_air") for name in names])
    return light ** views[:, :1] * warmth.clip(0.2) ** views[:, 1:]
