"""A position of the levers, as steps that a person can enter."""

from itertools import groupby

import numpy as np
import pandas as pd

from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN, unit
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS, HOUR, spans_of
from hortcast.steering.advice.levers import CO2, LAMPS, Levers, Shift, Switch, is_on
from hortcast.steering.advice.result import Period, Saving, Step
from hortcast.steering.costs import Costs
from hortcast.steering.effects import LEVELS

_CHEAPER = 0.99  # of the usual price, for that to be the reason


def saving_of(changes: np.ndarray, money: str) -> Saving:
    """From samples of a change in cost."""
    low, middle, high = np.quantile(-changes, LEVELS).tolist()
    return Saving(low, middle, high, money)


def steps_of(levers: Levers, position: np.ndarray, rollout: Rollout, costs: Costs) -> tuple[Step, ...]:
    """Day by day, and in the order of the levers, since the later ones' hours go by the lamps."""
    so_far, made = levers.start.copy(), [levers.usual]
    taken = []
    for (lever, day), knobs in sorted(levers.groups.items(), key=lambda group: group[0][1]):
        so_far[knobs] = position[knobs]
        if ((plan := levers.plans(so_far[None])[0]) != made[-1]).any():
            made.append(plan)
            taken.append((lever, slice(DAY_HOURS * day, DAY_HOURS * (day + 1))))
    if not taken:
        return ()
    changes = np.diff(costs.priced(rollout.under(np.array(made[1:]))).samples, axis=0, prepend=0)
    clock, steps = _Clock(rollout.experience.times), []
    for (lever, hours), before, after, change in zip(taken, made, made[1:], changes, strict=False):
        if isinstance(lever, Switch):
            action, reason = _switched(lever, hours, before, after, clock, levers)
            if (after[hours, LAMPS] < before[hours, LAMPS]).any():
                reason = _by_price(before[hours], after[hours], costs, hours) or reason
        else:
            action, reason = _shifted(lever, before, after, clock)
        periods = [
            period
            for column in range(len(PLAN))
            for period in _periods(column, before, after, clock, isinstance(lever, Switch))
        ]
        steps.append(Step(action, reason, saving_of(change, costs.money), tuple(periods)))
    return tuple(steps)


class _Clock:
    """The hours of a rollout in local time."""

    def __init__(self, times: pd.DatetimeIndex) -> None:
        self.edges = times.append(times[-1:] + HOUR)
        self._has_days = times[0].date() != times[-1].date()

    def periods(self, holds: np.ndarray) -> Message | None:
        """The spans in which something holds. A day is named where it changes."""
        spans, last_day = [], None
        for start, end in (self.edges[list(span)] for span in spans_of(holds)):
            names_day = self._has_days and start.date() != last_day
            spans.append(Message("advice.period", start=start, end=end, names_day=names_day))
            last_day = start.date()
        return Message("advice.periods", periods=spans) if spans else None


def _switched(
    lever: Switch, hours: slice, before: np.ndarray, after: np.ndarray, clock: _Clock, levers: Levers
) -> tuple[Message, Message]:
    column = PLAN.index(lever.settings[0])
    is_today = np.isin(np.arange(len(before)), range(hours.start, hours.stop))
    was, now = (is_on(plan[:, column]) & is_today for plan in (before, after))
    is_only_flipped = bool((before[:, column] == after[:, column])[was == now].all())
    on, off = now & ~was, was & ~now
    flips, periods = (len(spans_of(one) + spans_of(other)) for one, other in ((on, off), (was, now)))
    if is_only_flipped and flips < periods - 1:  # so the changes are shorter to tell than both plans
        action = Message(f"advice.flip_{lever.name}", on=clock.periods(on), off=clock.periods(off))
    else:
        action = Message(
            "advice.switch",
            lever=Message(f"advice.lever_{lever.name}"),
            level=levers.on[column],
            now=clock.periods(now),
            was=clock.periods(was),
            same_hours=bool((was == now).all()),
            was_in_part=not is_only_flipped,
        )
    if levers.co2_setpoints and (after[:, CO2] != before[:, CO2]).any():
        (dark, light), falls = levers.co2_setpoints, (after[:, CO2] < before[:, CO2]).any()
        action = Message("advice.with_co2", action=action, light=light, dark=dark if falls else None)
    more = (after - before)[:, column].sum()
    way = "move" if abs(more) < levers.on[column] / 4 else "raise" if more > 0 else "lower"
    return action, Message(f"advice.why_{way}_{lever.name}")


def _by_price(before: np.ndarray, after: np.ndarray, costs: Costs, hours: slice) -> Message | None:
    price = costs.items["electricity"].price[hours]
    lit = [plan[:, LAMPS] * ~np.isnan(price) for plan in (before, after)]
    if not all(lamps.any() for lamps in lit):
        return None
    was, now = (np.average(np.nan_to_num(price), weights=lamps) for lamps in lit)
    if now >= was - (1 - _CHEAPER) * abs(was):
        return None
    return Message("advice.cheaper_power", now=now, was=was, currency=costs.money.removesuffix("/m²"))


def _shifted(lever: Shift, before: np.ndarray, after: np.ndarray, clock: _Clock) -> tuple[Message, Message]:
    shift, measure = (after - before)[:, PLAN.index(lever.settings[0])].round(3), unit(lever.settings[0])
    parts = [
        Message(
            "advice.shift_by",
            amount=Amount(abs(amount), measure, is_change=True),
            higher=amount > 0,
            periods=clock.periods(shift == amount),
        )
        for amount in dict.fromkeys(shift[shift != 0].tolist())
    ]
    way = "move" if shift.min() < 0 < shift.max() else "raise" if shift.max() > 0 else "lower"
    action = Message("advice.shift", lever=Message(f"advice.lever_{lever.name}"), parts=parts)
    return action, Message(f"advice.why_{way}_{lever.name}")


def _periods(
    column: int, before: np.ndarray, after: np.ndarray, clock: _Clock, by_level: bool
) -> list[Period]:
    level, change = after[:, column].round(3), (after - before)[:, column].round(3)
    periods, key = [], level if by_level else change
    for (is_changed, _), run in groupby(range(len(level)), lambda hour: (change[hour] != 0, key[hour])):
        hours = list(run)
        steady = [
            float(values[hours[0]]) if np.ptp(values[hours]) == 0 else None for values in (level, change)
        ]
        if is_changed:
            periods.append(Period(PLAN[column], clock.edges[hours[0]], clock.edges[hours[-1] + 1], *steady))
    return periods
