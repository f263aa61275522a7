"""Faults that are made from real records, for want of any in which faults were noted.

Where a grower really left a screen open, aired, or turned something down, the log is rewritten to show an earlier
day, or the hour before. It then says that a device acted, and the climate shows the real physics of one that did not.
"""

import numpy as np
import pandas as pd

from hortcast.glossary import CLIMATE, FAULT_KINDS, PLAN, WEATHER
from hortcast.periods import DAY_HOURS, spans_of
from hortcast.simulate.chance import Chance
from hortcast.simulate.faults import FaultyRecord, verdicts, with_sensor_faults

_LOGGED = {
    "heating": ["setpoint_heating", "setpoint_vent", "setpoint_pipe_rail", "setpoint_pipe_grow"],
    "vents": ["vent_lee", "vent_wind", "setpoint_vent", "setpoint_vent_min", "setpoint_deficit"],
    "screen": ["screen_energy"],
    "lamps": ["lamps"],
    "co2": ["setpoint_co2"],
}
_DAYS_BETWEEN = 16  # faults of one kind
_LEAST_HOURS, _MOST_HOURS = 3, 14


def with_faults(table: pd.DataFrame, rng: np.random.Generator) -> FaultyRecord:
    """A real hourly table with some faults of each kind, and sometimes without some of its columns."""
    table = _thinned(table, rng).copy()
    real = table.reindex(
        columns=list({*CLIMATE, *WEATHER, *(name for names in _LOGGED.values() for name in names)})
    )
    truth: dict[str, np.ndarray] = dict.fromkeys(FAULT_KINDS, np.zeros(len(table)))
    taken = np.zeros(len(table), bool)
    for kind in rng.permutation(list(_LOGGED)):
        lasts, columns = np.zeros(len(table), bool), table.columns.intersection(_LOGGED[kind])
        stand_ins = [real.shift(days * DAY_HOURS) for days in (1, 2, 3, 5, -1, -2)]
        chances = [
            (shown, start, stop)
            for shown in stand_ins
            for start, stop in spans_of(_departs(kind, real, shown).to_numpy())
            if stop - start >= _LEAST_HOURS
        ]
        for chosen in rng.permutation(len(chances))[: len(table) // (_DAYS_BETWEEN * DAY_HOURS)]:
            shown, start, stop = chances[chosen]
            rows = slice(start, min(stop, start + _MOST_HOURS))
            if not taken[max(start - DAY_HOURS // 2, 0) : stop + DAY_HOURS // 2].any():
                table.loc[table.index[rows], columns] = shown[columns].iloc[rows]
                lasts[rows] = taken[rows] = True
        truth[kind] = verdicts(lasts, lasts)
    sensed = {name: real[[name]].to_numpy() for name in ("temp_air", "relative_humidity", "radiation")}
    sensed, of_sensors = with_sensor_faults(Chance(rng, 1), sensed, 2 * _DAYS_BETWEEN)
    table = table.assign(**{name: sensed[name] for name in table.columns.intersection(CLIMATE[:2])})
    truth |= {kind: hours[:, 0] for kind, hours in of_sensors.items()}
    return FaultyRecord(table, np.stack([truth[kind] for kind in FAULT_KINDS], axis=-1))


def _departs(kind: str, real: pd.DataFrame, shown: pd.DataFrame) -> pd.Series:
    """The hours in which a device did clearly less than ``shown`` says, or the vents more."""
    more = shown - real
    if kind == "heating":
        return (more["setpoint_heating"] > 1.5) & (shown["setpoint_heating"] - real["temp_air"] > 1)
    if kind == "co2":
        return (more["setpoint_co2"] > 150) & (shown["setpoint_co2"] - real["co2"] > 100)
    is_dim = ~(real["radiation"] > 80)
    if kind == "vents":
        return (more["vent_lee"] < -18) & is_dim
    return (more[_LOGGED[kind][0]] > 65) & is_dim


def _thinned(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """As a house that logs less would have it."""
    groups = [
        (["co2", "setpoint_co2"], 0.3),
        (["pipe_rail", "pipe_grow"], 0.4),
        (["vent_lee", "vent_wind"], 0.3),
        ([name for name in PLAN if name.startswith("setpoint")], 0.4),
        (["setpoint_pipe_rail", "setpoint_pipe_grow", "setpoint_vent_min", "setpoint_deficit"], 0.5),
        (["screen_energy", "screen_blackout"], 0.3),
        (["lamps"], 0.2),
        (["wind_speed", "rain", "relative_humidity_out"], 0.3),
        (list(WEATHER), 0.25),
    ]
    how_much = rng.choice([0, 1, 2.5], p=[0.55, 0.3, 0.15])
    return table.drop(
        columns=[name for names, share in groups if rng.random() < how_much * share for name in names],
        errors="ignore",
    )
