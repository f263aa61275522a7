"""A plan as steps that a person can enter: one for each setting, and those that protect the crop first."""

import numpy as np
import pandas as pd

from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.messages import Message
from hortcast.steering.advice.entering import rows_of
from hortcast.steering.advice.levers import LAMPS
from hortcast.steering.advice.objective import Objective
from hortcast.steering.advice.periods import Period
from hortcast.steering.advice.result import Saving, Step
from hortcast.steering.costs import Costs

# Each step's saving is on top of those before it, and the vents must make way before the heating can rise.
_FIRST = ("lamps", "screen_energy", "setpoint_vent")
_PROTECTS = 0.015  # days' bills of exposure to likely risks, that a step must take away to be named for it
_CHEAPER = 0.99  # of the usual price, for that to be the reason
_MOVED = 0.25  # of all that a step changes, under which its net change is none


def steps_of(objective: Objective, plan: np.ndarray) -> tuple[Step, ...]:
    """Of a ``plan`` (hour, ``PLAN``)."""
    rollout, costs, usual = objective.rollout, objective.costs, objective.rollout.settings[0]
    names = [name for name in dict.fromkeys([*_FIRST, *PLAN]) if (plan != usual)[:, PLAN.index(name)].any()]
    if not names:
        return ()
    protective = _protective(objective, plan, names)
    names.sort(key=lambda name: name not in protective)
    savings: list[Saving | None] = [None] * len(names)
    if costs.energy_price is not None:
        so_far = [np.where(np.isin(PLAN, names[: count + 1]), plan, usual) for count in range(len(names))]
        changes = np.diff(costs.priced(rollout.under(np.array(so_far))).samples, axis=0, prepend=0)
        savings = [Saving.of(change, costs.money) if change.any() else None for change in changes]
    steps, times = [], rollout.experience.times
    for name, saving in zip(names, savings, strict=True):
        now, was = plan[:, PLAN.index(name)], usual[:, PLAN.index(name)]
        periods = tuple(
            Period.of(name, times[hours], float(now[hours][0]), was[hours]) for hours in rows_of(now, was)
        )
        reason = _by_price(rollout, costs, now) if name == "lamps" else None
        if name in protective:
            reason = Message("advice.why_protect", risks=list(dict.fromkeys(protective[name])))
        action = Message("advice.action", setting=name, rows=_in_words(periods, times))
        steps.append(
            Step(action, reason or _by_direction(name, now - was), saving, periods, name in protective)
        )
    return tuple(steps)


def _protective(objective: Objective, plan: np.ndarray, names: list[str]) -> dict[str, list[str]]:
    """The settings without whose change the plan would protect less, each with the labels of those risks."""
    usual, risks = objective.rollout.settings[0], objective.risks
    if not risks.threats:
        return {}
    without = [np.where(np.array(PLAN) == name, usual, plan) for name in names]
    exposed = risks(objective.rollout.under(np.array([plan, usual, *without]))).exposed
    matters = (exposed[2:] - exposed[0] > _PROTECTS) & (exposed[1] - exposed[0] > _PROTECTS)
    labels = np.array([watch.limit.label for watch in risks.threats])
    return {name: labels[own].tolist() for name, own in zip(names, matters, strict=True) if own.any()}


def _in_words(periods: tuple[Period, ...], times: pd.DatetimeIndex) -> list[Message]:
    """A day is named where it changes."""
    dates = [
        times[0].date() if times[0].date() == times[-1].date() else None,
        *(each.start.date() for each in periods),
    ]
    return [
        Message(
            "advice.row",
            value=period.to_enter,
            period=Message(
                "advice.period", start=period.start, end=period.end, names_day=period.start.date() != last
            ),
            was=period.was,
        )
        for period, last in zip(periods, dates, strict=False)
    ]


def _by_price(rollout: Rollout, costs: Costs, lamps: np.ndarray) -> Message | None:
    price = costs.items["electricity"].price
    lit = [levels * ~np.isnan(price) for levels in (rollout.settings[0, :, LAMPS], lamps)]
    if not all(levels.any() for levels in lit):
        return None
    was, now = (np.average(np.nan_to_num(price), weights=levels) for levels in lit)
    if now >= was - (1 - _CHEAPER) * abs(was):
        return None
    return Message("advice.cheaper_power", now=now, was=was, currency=costs.money.removesuffix("/m²"))


def _by_direction(name: str, change: np.ndarray) -> Message:
    if abs(change.sum()) < _MOVED * np.abs(change).sum():
        return Message("advice.why_move", setting=name)
    return Message(f"advice.why_{'raise' if change.sum() > 0 else 'lower'}_{name}")
