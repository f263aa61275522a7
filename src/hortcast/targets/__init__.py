"""What climate, heat, electricity and harvest each are."""

import re

import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR, QUARTER, WEEK
from hortcast.quality.grids import aggregation
from hortcast.site import Site
from hortcast.targets.base import Target
from hortcast.targets.climate import Climate
from hortcast.targets.columns import DailyColumn, HourlyColumn
from hortcast.targets.days import Energy, Harvest
from hortcast.targets.quarters import Quarters
from hortcast.targets.week import ClimateDays

_DAILY_RULES = {
    "yesterday": Message("forecast.baseline_yesterday"),
    "last_week": Message("forecast.baseline_average"),
}
_COLUMNS_SHOWN = 25
_TARGETS = (
    Climate(
        "climate",
        step=HOUR,
        horizon=24,
        longest=48,
        baselines={
            "persistence": Message("forecast.baseline_persistence"),
            "yesterday": Message("forecast.baseline_yesterday"),
            "last_week": Message("forecast.baseline_profile"),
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
        baselines={"run_rate": Message("forecast.baseline_run_rate")},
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
        raise InputError(Message("forecast.column_step", column=name))
    raise InputError(_no_target(name, []))


def target_in(site: Site, name: str, step: pd.Timedelta | None = None) -> Target:
    """The same for one site, where a column goes by the hour if it is logged so, and else by the day."""
    if name in BY_NAME:
        return target_named(name, step)
    if name in CLIMATE:
        raise InputError(Message("forecast.part_of_climate", quantity=name))
    columns = site.daily.columns.union(site.hourly.columns, sort=False)
    logged = [column for column in columns if column not in (*CLIMATE, *BY_NAME)]
    if (column := site.name_of(name)) not in logged:
        raise InputError(_no_target(name, logged))
    if aggregation(column) == "angle":
        raise InputError(Message("forecast.column_is_angle", column=name))
    is_hourly = column in site.hourly and site.hourly[column].notna().any()
    if step == HOUR and not is_hourly:
        raise InputError(Message("forecast.column_is_daily", column=name))
    return target_named(column, step or (HOUR if is_hourly else DAY))


def step_of(given: str | pd.Timedelta | None) -> pd.Timedelta | None:
    """The length of a step as a user writes it."""
    if isinstance(given, int | float):
        raise InputError(Message("forecast.step_without_unit", step=given))
    text = f"1{given}" if isinstance(given, str) and given.isalpha() else given
    text = re.sub("d$", "D", text) if isinstance(text, str) else text
    try:
        return None if text is None else pd.Timedelta(text)
    except ValueError as error:
        raise InputError(Message("forecast.not_a_step", step=str(given))) from error


def data_ends(site: Site) -> dict[str, pd.Timestamp]:
    """``Target.data_end`` of each target that has any readings."""
    return {name: end for name, target in BY_NAME.items() if (end := target.data_end(site)) is not None}


def _no_target(name: str, logged: list[str]) -> Message:
    shown, more = logged[:_COLUMNS_SHOWN], len(logged[_COLUMNS_SHOWN:])
    return Message("forecast.unknown_target", name=str(name), targets=list(BY_NAME), columns=shown, more=more)
