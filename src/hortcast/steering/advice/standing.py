"""The few lasting changes that would have saved most, found by running the house's last weeks again."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_propagation

from hortcast.crop.risk import in_spells
from hortcast.forecasters.harvest.steered import Canopy, Growth
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import CLIMATE, OFF_AT_ZERO, PLAN, unit
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS, WEEK_DAYS
from hortcast.site import Site
from hortcast.steering.advice.levers import bounds_of, is_on, is_sunny
from hortcast.steering.advice.result import Saving, StandingChange
from hortcast.steering.advice.shortfall import COOLER, WARMER
from hortcast.steering.climate import imagined_houses
from hortcast.steering.costs import Costs
from hortcast.steering.parser import for_longer

_MOST, _WORTH = 3, 0.01  # changes that are named, and the share of the bill that each must save
_MEASURED = 0.8  # the share of the hours in which the climate must have been measured
_SPARE_HOURS = 0.25  # at risk, that a day may gain
_SLOWER = 0.005  # the share of growth that may be lost, since a few sizes cannot hit it exactly
_HOUSES = 8


class _Edit(NamedTuple):
    """New ``levels`` for one setting, and how that is said."""

    setting: str
    levels: np.ndarray
    words: Message


def standing_changes(site: Site, ahead: Rollout, costs: Costs, seed: int) -> tuple[StandingChange, ...]:
    """The best first. Each stands by itself, and every day has the prices of the first day ``ahead``."""
    is_measured = ahead.past["heat"].notna().to_numpy()
    spans = [weeks * WEEK_DAYS * DAY_HOURS for weeks in (2, 1)]
    hours = next((hours for hours in spans if is_measured[-hours:].mean() >= _MEASURED), None)
    if costs.energy_price is None or not hours:
        return ()
    past = ahead.behind(site, hours)
    tried = [(kind, edits) for kind, edits in _candidates(site, past, costs) if _may_set(site, past, edits)]
    if not tried:
        return ()
    plans = np.repeat(past.settings[:1], len(tried), axis=0)
    for plan, (_, edits) in zip(plans, tried, strict=True):
        plan[:, [PLAN.index(edit.setting) for edit in edits]] = np.transpose([edit.levels for edit in edits])
    past, changes = past.under(plans), np.zeros((len(tried), 1))
    for item in costs.items.values():
        price, supply = np.resize(np.nan_to_num(item.price[:DAY_HOURS]), hours), item.supply.over(past)
        weights = (
            costs.area * price * is_measured[-hours:] * WEEK_DAYS * DAY_HOURS / is_measured[-hours:].sum()
        )
        changes = changes + np.array([supply.effect(run, weights, False) for run in range(1, len(tried) + 1)])
    least = _WORTH * costs.scale(ahead) * WEEK_DAYS * DAY_HOURS / len(ahead.times)
    best: dict[str, StandingChange] = {}
    is_harmless = _is_harmless(site, past, seed)
    for index in np.median(changes, axis=1).argsort():
        (kind, edits), saving = tried[index], Saving.of(changes[index], costs.money)
        if is_harmless[index] and saving.low > 0 and saving.middle >= least:
            action = Message("advice.standing_action", edits=[edit.words for edit in edits])
            best.setdefault(kind, StandingChange(action, saving, hours // DAY_HOURS))
    return tuple(best.values())[:_MOST]


def _candidates(site: Site, past: Rollout, costs: Costs) -> Iterator[tuple[str, list[_Edit]]]:
    """Each kind of change in some sizes, alone and with what would make up for it."""
    lamps, screen, co2 = (past.setting(name)[0] for name in ("lamps", "screen_energy", "setpoint_co2"))

    def shifted(name: str, by: float, hours: np.ndarray | bool = True) -> list[_Edit]:
        usual = past.setting(name)[0]
        levels = np.where(hours & ~((name in OFF_AT_ZERO) & (usual == 0)), usual + by, usual)
        amount = Amount(abs(by), unit(name), is_change=True)
        words = Message("advice.standing_shift", setting=name, amount=amount, higher=by > 0)
        return [_Edit(name, levels, words)] if by else []

    def more_co2(by: float) -> list[_Edit]:
        return shifted("setpoint_co2", by, co2 > (co2.min() + co2.max()) / 2 - 1)

    doses = (0, 200) if "dosing" in costs.items else (0,)
    if costs.has_price("heat").any():
        for wider, cooler in product((1, 2, 3), (0, 0.5, 1)):
            yield "gap", shifted("setpoint_vent", wider) + shifted("setpoint_heating", -cooler)
        for sun, cooler, dose in product((50, 100), (0, 0.5), doses):
            is_shut = binary_propagation(
                is_on(screen), mask=(past.sun < sun) & is_sunny(past) | is_on(screen)
            )
            words = Message("advice.standing_screen", sun=Amount(sun, "W/m²"))
            later = _Edit("screen_energy", np.where(is_shut & (past.sun < sun), screen.max(), screen), words)
            yield "screen", [later, *shifted("setpoint_heating", -cooler), *more_co2(dose)]
        for name, by in (("setpoint_humidity", 1), ("setpoint_deficit", -0.5), ("setpoint_pipe_rail", -5)):
            yield from ((name, shifted(name, times * by)) for times in (1, 2))
    if costs.has_price("electricity").any() and "dosing" in costs.items:
        for hours, dose in product((1, 2), (100, 200)):
            words = Message("advice.standing_lamps", hours=hours)
            yield "lamps", [_Edit("lamps", for_longer(lamps, -hours, is_on(lamps)), words), *more_co2(dose)]


def _may_set(site: Site, past: Rollout, edits: list[_Edit]) -> bool:
    """Whether each setting is logged and free, changes, and goes no further beyond its bounds than it was."""
    for name, levels, _ in edits:
        (low, high), usual = bounds_of(site, name), past.setting(name)[0]
        is_within = (levels >= np.minimum(low, usual)) & (levels <= np.maximum(high, usual))
        is_free = name in past.experience.logged and name not in site.config.advice.keep
        if not (is_free and is_within.all() and (levels != usual).any()):
            return False
    return True


def _is_harmless(site: Site, past: Rollout, seed: int) -> np.ndarray:
    """By plan: whether it keeps warmth and growth, and adds no hours at risk to the climate that was measured."""
    growth, houses = Growth.of(Canopy.of(site), past, 0, 0), imagined_houses(_HOUSES, len(CLIMATE), seed)
    measured = site.hourly.reindex(index=past.times, columns=CLIMATE).to_numpy(np.float32)
    moved = measured + (past.climate - past.climate[0])[:, None] + past.effect_sd[:, None] * houses[:, None]
    paths = {name: moved[..., CLIMATE.index(name)].astype(np.float32) for name in past.variables}
    at_risk = np.broadcast_to(in_spells(site, paths, past.experience.times.hour.to_numpy()), moved.shape[:-1])
    more_hours = DAY_HOURS * (at_risk[1:].mean(axis=(1, 2)) - at_risk[0].mean())
    warmth, gain = growth.warming[1:].mean(axis=1), growth.likely[1:].mean(axis=1)
    return (warmth >= -COOLER) & (warmth <= WARMER) & (gain >= -_SLOWER) & (more_hours <= _SPARE_HOURS)
