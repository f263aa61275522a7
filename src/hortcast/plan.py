"""What a grower means to set, and how that stands to what the house has and has done."""

import difflib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import IMPLIED_BY, PLAN, QUANTITIES, SWITCHED, unit
from hortcast.messages import Amount, Message
from hortcast.periods import DAY, DAY_HOURS, HOUR, QUARTER, name_hours
from hortcast.quality.frames import hours_ahead
from hortcast.site import Site

_REMEMBERED = 365 * DAY
# How far beyond all that the house has done at that time of day a setting must be to count as far outside.
_FAR = {
    "setpoint_heating": 2,
    "setpoint_vent": 3,
    "setpoint_co2": 200,
    "setpoint_humidity": 5,
    "setpoint_deficit": 1.5,
    "setpoint_pipe_rail": 10,
    "setpoint_pipe_grow": 10,
    "setpoint_vent_min": 10,
    "lamps": 50,
    "screen_energy": 50,
    "screen_blackout": 50,
}
_CROSSING = 0.05  # K by which rounding may put the ventilation setpoint under the heating setpoint


@dataclass(frozen=True, eq=False)
class Plan:
    """Hourly ``settings`` on a UTC index, with NaN for what stays as usual; ``finer`` by the quarter, if given so."""

    settings: pd.DataFrame
    finer: pd.DataFrame | None = None

    @classmethod
    def of(cls, site: Site, given: "pd.DataFrame | Plan") -> "Plan":
        """Read what a user gives, and refuse what is no setting, no possible value, or not in the house.

        Args:
            given: Hourly or finer, with any of ``PLAN`` as columns. The times are its index, or a column
                ``time``; without a zone, they are on the site's clock.
        """
        if isinstance(given, Plan):
            return given
        if not isinstance(given, pd.DataFrame):
            raise InputError(Message("plan.not_a_frame", kind=type(given).__name__))
        for name in given.columns:
            if name not in (*PLAN, "time"):
                raise InputError(no_setting(str(name)))
        if given.empty or given.columns.has_duplicates:
            raise InputError(Message("plan.empty_or_repeated"))
        settings = hours_ahead(given, site.timezone, "plan")
        values = settings.to_numpy()
        for name, column in zip(settings.columns, values.T, strict=True):
            _require_possible(site, name, column[~np.isnan(column)])
        low, high = np.reshape([QUANTITIES[name].bounds for name in settings], (-1, 2)).T
        finer = (
            hours_ahead(given, site.timezone, "plan", "15min")
            if not settings.index.equals(given.index)
            else None
        )
        return cls(
            pd.DataFrame(values.clip(low, high), settings.index, settings.columns),
            None if finer is None else finer.clip(low, high, axis=1),
        )

    def quarters(self, start: pd.Timestamp, count: int) -> np.ndarray:
        """Array (quarter, ``PLAN``) from ``start``. A row holds for the plan's usual step, and an hour at most."""
        table, times = (
            self.settings if self.finer is None else self.finer,
            pd.date_range(start, periods=count, freq=QUARTER),
        )
        step = min(table.index.to_series().diff().median(), HOUR) if len(table) > 1 else HOUR
        rows = table.reindex(times, method="ffill", tolerance=step - QUARTER / 2)
        return rows.reindex(columns=PLAN).to_numpy(np.float32)

    def hours(self, times: pd.DatetimeIndex) -> np.ndarray:
        """Array (hour, ``PLAN``) at the hourly ``times``."""
        rows, values = (
            self.settings.index.get_indexer(times),
            np.full((len(times), len(PLAN)), np.nan, np.float32),
        )
        columns = [PLAN.index(name) for name in self.settings.columns]
        values[np.ix_(rows >= 0, columns)] = self.settings.to_numpy()[rows[rows >= 0]]
        return values


@dataclass(frozen=True, eq=False)
class Experience:
    """What a house has done, beside some hours ahead. Arrays are (hour, ``PLAN``).

    Attributes:
        times: Those hours, on the site's clock.
        logged: The settings that its last weeks hold.
        implied: The lines that it does not log, and that its climate shows.
        low, high: The extremes of the last year, for most lines within an hour of that time of day.
    """

    times: pd.DatetimeIndex
    logged: tuple[str, ...]
    implied: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, site: Site, times: pd.DatetimeIndex, recent_hours: int) -> Self:
        """From the hours before ``times``, of which the last ``recent_hours`` say what is logged."""
        first, stop = site.hourly.index.searchsorted([times[0] - _REMEMBERED, times[0]])
        past = site.hourly.iloc[first:stop]
        series = dict(zip(past.columns, past.to_numpy(float).T, strict=True))
        live = [name for name, values in series.items() if not np.isnan(values[-recent_hours:]).all()]
        logged = tuple(name for name in PLAN if name in live)
        implied = tuple(name for name, shown in IMPLIED_BY.items() if name not in live and shown in live)
        days = np.full((len(past) + -len(past) % DAY_HOURS, len(PLAN)), np.nan)
        for name in (*logged, *implied):
            days[len(days) - len(past) :, PLAN.index(name)] = series[
                name if name in logged else IMPLIED_BY[name]
            ]
        around = np.concatenate([np.roll(days, shift, 0) for shift in (-1, 0, 1)]).reshape(
            -1, DAY_HOURS, len(PLAN)
        )
        low, high = (
            extreme.reduce(around)[np.arange(len(times)) % DAY_HOURS] for extreme in (np.fmin, np.fmax)
        )
        switched = np.isin(PLAN, (*SWITCHED, "setpoint_co2"))  # which do the same at any time of day
        low, high = (
            np.where(switched, np.fmin.reduce(days), low),
            np.where(switched, np.fmax.reduce(days), high),
        )
        return cls(times.tz_convert(site.timezone), logged, implied, low, high)

    @property
    def known(self) -> list[str]:
        """The settings whose effect can be told."""
        return [name for name in PLAN if name in (*self.logged, *self.implied)]

    def used(self, plan: np.ndarray) -> tuple[str, ...]:
        """Those of them that a plan gives."""
        return tuple(name for name in self.known if not np.isnan(plan[:, PLAN.index(name)]).all())

    def unknown(self, plan: np.ndarray) -> list[str]:
        """The others that it sets, or switches on."""
        return [
            name
            for name, column in zip(PLAN, plan.T, strict=True)
            if name not in self.known and (column > 0).any()
        ]

    def notes(self, plan: np.ndarray) -> list[Message]:
        """What must be known of the settings that a plan gives."""
        notes = []
        if unknown := self.unknown(plan):
            notes.append(Message("plan.settings_unrecorded", settings=unknown))
        if implied := [name for name in self.used(plan) if name in self.implied]:
            notes.append(Message("plan.settings_implied", settings=implied))
        return [*notes, *self.far_outside(plan), *filter(None, [self.crossing(plan)])]

    def far_outside(self, plan: np.ndarray) -> list[Message]:
        """A note for each setting that goes far beyond what the house has done."""
        notes, beyond = [], np.fmax(self.low - plan, plan - self.high)
        for name in self.used(plan):
            column = PLAN.index(name)
            if (is_far := beyond[:, column] > _FAR[name]).any():
                hour = np.nanargmax(beyond[:, column])
                asked, low, high = (
                    Amount(float(values[hour, column]), unit(name), quantity=name, figures=3)
                    for values in (plan, self.low, self.high)
                )
                notes.append(
                    Message(
                        "plan.far_outside",
                        setting=name,
                        hours=name_hours(self.times[is_far]),
                        time=self.times[hour],
                        asked=asked,
                        low=low,
                        high=high,
                    )
                )
        return notes

    def crossing(self, plan: np.ndarray, allowed: np.ndarray | float = 0) -> Message | None:
        """The hours in which the vents would open below the heating setpoint, by more than ``allowed``."""
        heating, venting = (plan[:, PLAN.index(name)] for name in ("setpoint_heating", "setpoint_vent"))
        if not (crossed := heating - venting > allowed + _CROSSING).any():
            return None
        low, high = (Amount(float(line[crossed.argmax()]), "°C", decimals=1) for line in (venting, heating))
        return Message("plan.lines_cross", hours=name_hours(self.times[crossed]), venting=low, heating=high)


def no_setting(name: str) -> Message:
    """Why a plan cannot have this column."""
    if name in QUANTITIES:
        return Message("plan.outcome_as_setting", quantity=name, settings=PLAN)
    return Message(
        "plan.unknown_setting", column=name, settings=difflib.get_close_matches(name, PLAN) or PLAN
    )


def _require_possible(site: Site, name: str, values: np.ndarray) -> None:
    quantity = QUANTITIES[name]
    if (wrong := (values < quantity.low - quantity.slack) | (values > quantity.high + quantity.slack)).any():
        asked, low, high = (
            Amount(float(value), quantity.unit) for value in (values[wrong][0], *quantity.bounds)
        )
        raise InputError(Message("plan.out_of_range", setting=name, asked=asked, low=low, high=high))
    if name not in SWITCHED or not values.any():
        return
    record = site.hourly[name].to_numpy() if name in site.hourly else np.empty(0)
    if np.isnan(record).all():
        raise InputError(Message("plan.equipment_unrecorded", setting=name))
    if name == "lamps" and not ((record > 0).any() or site.config.equipment.lamp_w_per_m2):
        raise InputError(Message("plan.lamps_never_burnt"))
    if values.max() == 1 and not (record == 1).any():
        raise InputError(Message("plan.share_for_percent", setting=name))
