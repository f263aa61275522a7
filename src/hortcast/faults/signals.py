"""A house's log as the signals that its equations are written in. Each is scaled to a size of about one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hortcast.crop.air import absolute_humidity, saturation_density
from hortcast.glossary import CLIMATE, PIPE_W_PER_K, PLAN, WEATHER
from hortcast.periods import DAY_HOURS

# Arrays (..., hour) by name. What a house does not log is left out.
Log = Mapping[str, np.ndarray]
Signals = dict[str, np.ndarray]

LIGHT_METERS = {"par": 200.0, "radiation_in": 100.0, "electricity": 0.1}  # and what lamps usually add to each
COLUMNS = (*CLIMATE, *WEATHER, *PLAN, "vent_lee", "vent_wind", *PIPE_W_PER_K, "heat", *LIGHT_METERS)
FULL_HEAT = 100.0  # W/m²
FULL_SUN = 300.0  # W/m²
_BRIDGED_HOURS = (
    2  # for which a setting or the weather is taken to stay as it was, where its reading is missing
)
_OUTSIDE_CO2 = 420.0


def log_of(hourly: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns that tell of faults, and the ``hour`` of the day on the clock of its index."""
    hourly = hourly[[name for name in COLUMNS if name in hourly]].astype(float)
    steady = hourly.columns.intersection([*WEATHER, *PLAN])
    bridged = hourly[steady].ffill(limit=_BRIDGED_HOURS)
    log = {name: (bridged if name in steady else hourly)[name].to_numpy() for name in hourly}
    return log | {"hour": pd.DatetimeIndex(hourly.index).hour.to_numpy(float)}


def between(log: Log, start: int, stop: int) -> dict[str, np.ndarray]:
    """Some of its rows, without the columns that hold nothing in them."""
    rows = {name: values[start:stop] for name, values in log.items()}
    return {name: values for name, values in rows.items() if name == "temp_air" or not np.isnan(values).all()}


def earlier(series: np.ndarray, hours: int = 1) -> np.ndarray:
    """Each hour's value of so many hours before, and NaN where there is none."""
    moved = np.full_like(series, np.nan)
    moved[..., hours:] = series[..., : max(series.shape[-1] - hours, 0)]
    return moved


def trailing_mean(series: np.ndarray, hours: int) -> np.ndarray:
    """The mean of what is known of the last hours, this one among them."""
    known = ~np.isnan(series)
    sums = np.cumsum([np.where(known, series, 0), known], axis=-1)
    sums[..., hours:] -= sums[..., :-hours].copy()
    return sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


def heat_given(log: Log) -> np.ndarray | None:
    """W/m², by the pipes' excess over the air, or else by the meter."""
    if pipes := [name for name in PIPE_W_PER_K if name in log]:
        return np.sum([PIPE_W_PER_K[name] * np.maximum(log[name] - log["temp_air"], 0) for name in pipes], 0)
    return 1000 * log["heat"] if "heat" in log else None


def vent_position(log: Log) -> np.ndarray | None:
    """The mean of both sides, in %."""
    sides = [log[name] for name in ("vent_lee", "vent_wind") if name in log]
    return np.mean(sides, axis=0) if sides else None


def light_meter(log: Log) -> str | None:
    """The column that shows best whether the lamps burn."""
    return next((name for name in LIGHT_METERS if name in log), None)


def signals_of(log: Log) -> Signals:
    """All that follow from a log, which has ``temp_air`` at least."""
    air, turn = log["temp_air"], 2 * np.pi * log["hour"] / DAY_HOURS
    signals = {
        "one": np.ones_like(air),
        "hour": log["hour"],
        "air": (air - 20) / 5,
        "warming": (air - earlier(air)) / 2,
        "stored": (air - trailing_mean(air, DAY_HOURS)) / 3,
        "saturation": (saturation_density(air) - 17) / 5,
        **{f"sine_{beat}": np.sin(beat * turn) for beat in (1, 2, 3)},
        **{f"cosine_{beat}": np.cos(beat * turn) for beat in (1, 2, 3)},
    }
    for part in (_weather, _equipment, _air_within, _setpoints):
        signals |= part(log)
    return signals


def _scaled(log: Log, **scales: tuple[str, float, float]) -> Signals:
    """For each name, a column less its usual value and over its usual size."""
    return {name: (log[of] - usual) / size for name, (of, usual, size) in scales.items() if of in log}


def _weather(log: Log) -> Signals:
    signals = _scaled(
        log,
        outside=("temp_out", 10, 10),
        sun=("radiation", 0, FULL_SUN),
        wind=("wind_speed", 0, 5),
        rain=("rain", 0, 1),
    )
    if "sun" in signals:
        signals["daylight"] = np.tanh(3 * signals["sun"])
    if "temp_out" in log:
        signals["lead"] = (log["temp_air"] - log["temp_out"]) / 10
        signals["earlier_lead"] = (earlier(log["temp_air"]) - log["temp_out"]) / 10
        if "relative_humidity_out" in log:
            outside = absolute_humidity(log["temp_out"], log["relative_humidity_out"])
            signals["outside_vapour"] = (outside - 8) / 5
            signals["dry_outside"] = (saturation_density(log["temp_air"]) - outside) / 10
            if "relative_humidity" in log:
                signals["vapour_lead"] = (
                    absolute_humidity(log["temp_air"], log["relative_humidity"]) - outside
                ) / 10
    return signals


def _equipment(log: Log) -> Signals:
    signals = _scaled(
        log, lamps=("lamps", 0, 100), screen=("screen_energy", 0, 100), blackout=("screen_blackout", 0, 100)
    )
    if screens := [signals[name] for name in ("screen", "blackout") if name in signals]:
        signals["sealed"] = np.max(screens, axis=0) ** 4  # much air passes a narrow gap
    if (position := vent_position(log)) is not None:
        signals |= {"vent": position / 30, "ajar": np.sqrt(position / 30)}
    if (heat := heat_given(log)) is not None:
        signals["heat"] = heat / FULL_HEAT
    if meter := light_meter(log):
        signals["light"] = log[meter] / LIGHT_METERS[meter]
    return signals


def _air_within(log: Log) -> Signals:
    signals = _scaled(log, co2=("co2", _OUTSIDE_CO2, 300), humidity=("relative_humidity", 80, 10))
    if "relative_humidity" in log:
        signals["vapour"] = (absolute_humidity(log["temp_air"], log["relative_humidity"]) - 14) / 5
        signals["dryness"] = dryness(log["relative_humidity"])
    return signals


def dryness(humidity: np.ndarray) -> np.ndarray:
    """A scale on which humidity errs alike near saturation and far from it."""
    return 2 * np.log((105 - humidity) / 25)


def humidity_at(dryness: np.ndarray) -> np.ndarray:
    """The inverse of ``dryness``, in %."""
    return np.clip(105 - 25 * np.exp(dryness / 2), 0, 100)


def _setpoints(log: Log) -> Signals:
    air = log["temp_air"]
    signals = _scaled(
        log,
        heating_line=("setpoint_heating", 20, 5),
        vent_line=("setpoint_vent", 20, 5),
        minimum_vent=("setpoint_vent_min", 0, 30),
    )
    if "setpoint_heating" in log:
        # A house lags behind a setpoint that has just been raised.
        line = np.fmin(log["setpoint_heating"], earlier(log["setpoint_heating"]))
        signals["too_cold"] = np.arcsinh(line - air)
        if "temp_out" in log:
            signals["demand"] = np.maximum(log["setpoint_heating"] - log["temp_out"], 0) / 10
    if "setpoint_vent" in log:
        signals["too_warm"] = np.arcsinh(air - log["setpoint_vent"])
        signals["over_vent_line"] = np.maximum(air - log["setpoint_vent"], 0) / 2
    if "setpoint_co2" in log:
        signals["dosing"] = np.maximum(log["setpoint_co2"] - _OUTSIDE_CO2, 0) / 300
        if "co2" in log:
            line = np.fmin(log["setpoint_co2"], earlier(log["setpoint_co2"]))
            signals["co2_short"] = np.arcsinh((line - log["co2"]) / 100)
            signals["co2_lack"] = np.maximum(line - log["co2"], 0) / 200
            signals["co2_asked"] = np.maximum(log["setpoint_co2"] - earlier(log["co2"]), 0) / 300
    if minimums := [name for name in PIPE_W_PER_K if f"setpoint_{name}" in log]:
        asked = {name: log[f"setpoint_{name}"] for name in minimums} | {"temp_air": air}
        signals["minimum_heat"] = np.asarray(heat_given(asked)) / FULL_HEAT
    if "relative_humidity" in log:
        if "setpoint_humidity" in log:
            signals["too_damp"] = np.maximum(log["relative_humidity"] - log["setpoint_humidity"], 0) / 5
        elif "setpoint_deficit" in log:
            deficit = saturation_density(air) * (1 - log["relative_humidity"] / 100)
            signals["too_damp"] = np.maximum(log["setpoint_deficit"] - deficit, 0)
    return signals
