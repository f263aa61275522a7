"""What climate, heat, electricity and harvest each are."""

import re
import textwrap

import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import CLIMATE
from hortcast.periods import DAY, HOUR, QUARTER, WEEK
from hortcast.quality.grids import aggregation
from hortcast.site import Site
from hortcast.targets.base import Target
from hortcast.targets.climate import Climate
from hortcast.targets.columns import DailyColumn, HourlyColumn
from hortcast.targets.days import Energy, Harvest
from hortcast.targets.quarters import Quarters
from hortcast.targets.week import ClimateDays

_DAILY_RULES = {"yesterday": "Same as yesterday", "last_week": "Last week's average"}
_TARGETS = (
    Climate(
        "climate",
        step=HOUR,
        horizon=24,
        longest=48,
        baselines={
            "persistence": "Same as now",
            "yesterday": "Same as yesterday",
            "last_week": "Last week's profile",
        },
        stale_after=3 * HOUR,
        fair_test=WEEK,
    ),
    *(
        Energy(
            name, DAY, horizon=7, longest=91, baselines=_DAILY_RULES, stale_after=3 * DAY, fair_test=3 * WEEK
        )
        for name in ("heat", "electricity")
    ),
    Harvest(
        "harvest",
        step=WEEK,
        horizon=4,
        longest=13,
        baselines={"run_rate": "The last three weeks' rate"},
        stale_after=2 * WEEK,
        fair_test=6 * WEEK,
    ),
)
BY_NAME: dict[str, Target] = {target.name: target for target in _TARGETS}


_CLIMATE, _HEAT = BY_NAME["climate"], BY_NAME["heat"]
_OTHER_STEPS: dict[tuple[str, pd.Timedelta | None], Target] = {
    ("climate", QUARTER): Quarters.like(
        _CLIMATE, step=QUARTER, horizon=12, longest=24, stale_after=3 * QUARTER
    ),
    ("climate", DAY): ClimateDays.like(_HEAT, name="climate", longest=7, stale_after=_CLIMATE.stale_after),
}


def target_named(name: str, step: pd.Timedelta | None = None) -> Target:
    """The target, in ``step`` if it has that one. With a step, any other name is that of a logged column."""
    if name in BY_NAME:
        return _OTHER_STEPS.get((name, step), BY_NAME[name])
    if step == HOUR:
        return HourlyColumn.like(_CLIMATE, name=name)
    if step == DAY:
        return DailyColumn.like(_HEAT, name=name, longest=14)
    if step is not None:
        raise InputError(f'{name} is forecast in steps of "1h" or "1D".')
    raise InputError(f"There is no target {name!r}. Choose from: {', '.join(BY_NAME)}.")


def target_in(site: Site, name: str, step: pd.Timedelta | None = None) -> Target:
    """The same for one site, where a column goes by the hour if it is logged so, and else by the day."""
    if name in BY_NAME:
        return target_named(name, step)
    if name in CLIMATE:
        raise InputError(f"{name} is forecast with the rest of the inside climate: the target is 'climate'.")
    logged = [
        column
        for column in site.daily.columns.union(site.hourly.columns, False)
        if column not in (*CLIMATE, *BY_NAME)
    ]
    if (column := site.name_of(name)) not in logged:
        columns = f", or a logged column: {textwrap.shorten(', '.join(logged), 400)}" if logged else "."
        raise InputError(f"There is no target {name!r}. Choose from: {', '.join(BY_NAME)}{columns}")
    if aggregation(column) == "angle":
        raise InputError(f"{name} is an angle, which has no median and no band.")
    is_hourly = column in site.hourly and site.hourly[column].notna().any()
    if step == HOUR and not is_hourly:
        raise InputError(f"{name} is logged by the day, so it has no hours to forecast.")
    return target_named(column, step or (HOUR if is_hourly else DAY))


def step_of(given: str | pd.Timedelta | None) -> pd.Timedelta | None:
    """The length of a step as a user writes it."""
    if isinstance(given, int | float):
        raise InputError(f'The step {given} has no unit. Write it as "15min", "1h" or "1D".')
    try:
        text = f"1{given}" if isinstance(given, str) and given.isalpha() else given
        return (
            None if text is None else pd.Timedelta(re.sub("d$", "D", text) if isinstance(text, str) else text)
        )
    except ValueError as error:
        raise InputError(f'{given!r} is no step. Write it as "15min", "1h" or "1D".') from error


def data_ends(site: Site) -> dict[str, pd.Timestamp]:
    """``Target.data_end`` of each target that has any readings."""
    return {name: end for name, target in BY_NAME.items() if (end := target.data_end(site)) is not None}
