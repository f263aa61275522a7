"""A position of the levers, as steps that a person can enter."""

from itertools import groupby

import numpy as np
import pandas as pd

from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN, unit
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.steering.advice.levers import CO2, LAMPS, Levers, Shift, Switch, is_on
from hortcast.steering.advice.result import Period, Saving, Step
from hortcast.steering.costs import Costs
from hortcast.steering.effects import LEVELS

_CHEAPER = 0.99  # of the usual price, for that to be the reason
# By lever: its name, and the reason to lower it, to raise it, and to do both.
_WORDS = {
    "lamps": (
        "Lamps",
        "The light of the other hours is not needed, or is worth less than it costs.",
        "The light is wanted, to keep up the light sum or for its kilos.",
        "Their warmth then takes the place of heat, and the light sum stays.",
    ),
    "screen": (
        "Energy screen shut",
        "An open screen lets in light, and lets out moisture.",
        "A shut screen keeps the heat in.",
        "It keeps the heat in when that matters most, and lets in light or lets out moisture at other times.",
    ),
    "temperature": (
        "Heating and ventilation setpoints",
        "The mean temperature has warmth to spare, and here heat is dearest.",
        "It keeps up the mean temperature, in the hours when that takes least heat.",
        "It moves warmth to the hours when that takes least heat.",
    ),
    "venting": (
        "Ventilation setpoint",
        "Earlier venting keeps the house cool and dry enough.",
        "Later venting keeps the free warmth of sun and lamps.",
        "It keeps free warmth where that is safe, and vents earlier where it is not.",
    ),
    "humidity": (
        "Humidity limit",
        "It keeps the air dry enough.",
        "Less drying takes less heat, and the risks allow it.",
        "",
    ),
    "deficit": (
        "Minimum humidity deficit",
        "Less drying takes less heat, and the risks allow it.",
        "It keeps the air dry enough.",
        "",
    ),
    "pipe": (
        "Minimum rail pipe temperature",
        "It gives heat that the house does not need.",
        "It keeps the air dry enough.",
        "",
    ),
    "co2": (
        "CO₂ setpoint",
        "The last of the CO₂ costs more than its kilos bring.",
        "More CO₂ gets more growth from the same light.",
        "",
    ),
}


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

    def spans(self, holds: np.ndarray) -> list[tuple[int, int]]:
        return [
            (first, stop)
            for first, stop in np.flatnonzero(np.diff(np.r_[False, holds, False])).reshape(-1, 2)
        ]

    def words(self, holds: np.ndarray) -> str:
        said, last_day = [], None
        for start, end in (self.edges[list(span)] for span in self.spans(holds)):
            day = f"{start:%a} " if self._has_days and start.date() != last_day else ""
            until = f"{end:%H:%M}".replace("00:00", "24:00")
            said.append(f"{day}{start:%H:%M} to " + f"{end:%a} " * (until == f"{start:%H:%M}") + until)
            last_day = start.date()
        return " and ".join(filter(None, [", ".join(said[:-1]), *said[-1:]]))


def _switched(
    lever: Switch, hours: slice, before: np.ndarray, after: np.ndarray, clock: _Clock, levers: Levers
) -> tuple[str, str]:
    column, (name, *reasons) = PLAN.index(lever.settings[0]), _WORDS[lever.name]
    is_today = np.isin(np.arange(len(before)), range(hours.start, hours.stop))
    was, now = (is_on(plan[:, column]) & is_today for plan in (before, after))
    level = f" ({levers.on[column]:g} %)" * (levers.on[column] < 100)
    action = f"{name}{level} {clock.words(now)}" if now.any() else f"{name} at no time"
    is_only_flipped = (before[:, column] == after[:, column])[was == now].all()
    if (was == now).all():
        action += ", in full where that is usually in part"
    else:
        action += f", not {clock.words(was)}" if was.any() else ", where usually not at all"
        action += " (some of that in part)" * (not is_only_flipped)
    flips = {
        "on" if column == LAMPS else "shut": now & ~was,
        "off" if column == LAMPS else "open": was & ~now,
    }
    if (
        is_only_flipped
        and sum(map(len, map(clock.spans, flips.values()))) < len(clock.spans(was) + clock.spans(now)) - 1
    ):
        parts = [f"{state} {clock.words(holds)}" for state, holds in flips.items() if holds.any()]
        action = f"{name.removesuffix(' shut')} {'; '.join(parts)}; otherwise as usual"
    if levers.co2_lines and (after[:, CO2] != before[:, CO2]).any():
        dark, light = levers.co2_lines
        action += f"; CO₂ at least {light:g} ppm while they burn" + f" and {dark:g} in the dark" * bool(
            (after[:, CO2] < before[:, CO2]).any()
        )
    more = (after - before)[:, column].sum()
    return action, reasons[2 if abs(more) < levers.on[column] / 4 else int(more > 0)]


def _by_price(before: np.ndarray, after: np.ndarray, costs: Costs, hours: slice) -> str:
    price = costs.items["electricity"].price[hours]
    lit = [plan[:, LAMPS] * ~np.isnan(price) for plan in (before, after)]
    if not all(lamps.any() for lamps in lit):
        return ""
    was, now = (np.average(np.nan_to_num(price), weights=lamps) for lamps in lit)
    currency = costs.money.removesuffix("/m²")
    return f"Power costs {now:.3g} {currency} a kWh while they burn, against {was:.3g}." * bool(
        now < was - (1 - _CHEAPER) * abs(was)
    )


def _shifted(lever: Shift, before: np.ndarray, after: np.ndarray, clock: _Clock) -> tuple[str, str]:
    (name, *reasons), measure = _WORDS[lever.name], unit(lever.settings[0])
    shift = (after - before)[:, PLAN.index(lever.settings[0])].round(3)
    parts = [
        f"{abs(amount):g} {measure} {'higher' if amount > 0 else 'lower'} from {clock.words(shift == amount)}"
        for amount in dict.fromkeys(shift[shift != 0])
    ]
    return f"{name} {'; '.join(parts)}", reasons[2 if shift.min() < 0 < shift.max() else int(shift.max() > 0)]


def _periods(
    column: int, before: np.ndarray, after: np.ndarray, clock: _Clock, by_level: bool
) -> list[Period]:
    level, change = after[:, column].round(3), (after - before)[:, column].round(3)
    periods = []
    for (is_changed, _), run in groupby(
        range(len(level)), lambda hour: (change[hour] != 0, (level if by_level else change)[hour])
    ):
        hours = list(run)
        steady = [
            float(values[hours[0]]) if np.ptp(values[hours]) == 0 else None for values in (level, change)
        ]
        periods += [Period(PLAN[column], clock.edges[hours[0]], clock.edges[hours[-1] + 1], *steady)] * bool(
            is_changed
        )
    return periods
