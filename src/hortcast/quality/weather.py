"""Whether a weather forecast can follow the weather that a site has just had, or must be in other units."""

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS

_RECENT_DAYS = 14
# °C from the recent mean. A temperature in °F is over 18 higher than in °C from −17 °C up.
_TOO_FAR = 18
_FAR_TOO_COLD = 30
_BEYOND_ALL = 4  # °C past the recent extreme
_A_STEP = 10  # °C from the last reading, within which the forecast runs on from it
_DAYLIGHT = 30  # W/m², as a mean over day and night, above which the sun was up


def require_believable(
    weather: pd.DataFrame | dict[str, np.ndarray],
    hourly: pd.DataFrame,
    daily: pd.DataFrame,
    taken_as_fahrenheit: bool = False,
) -> None:
    """Refuse weather in glossary names that cannot be in glossary units, given the site's own tables.

    Args:
        taken_as_fahrenheit: Whether that unit was only assumed, so that too cold is as telling as too warm.
    """
    temperature, own = _known(weather, "temp_out"), _recent(hourly, daily, "temp_out")
    if len(temperature):
        typical = np.median(temperature)
        is_far = typical > 50
        if len(own) and abs(temperature[0] - own[-1]) > _A_STEP:
            is_far |= typical > max(own.mean() + _TOO_FAR, own.max() + _BEYOND_ALL)
            too_cold = own.mean() - (_TOO_FAR if taken_as_fahrenheit else _FAR_TOO_COLD)
            is_far |= typical < min(too_cold, own.min() - _BEYOND_ALL) and temperature.max() < own.min()
        elif not len(own):
            is_far |= temperature.min() > 36  # no night is that warm
        if is_far:
            recent = Amount(own.mean(), "°C", decimals=0) if len(own) else None
            fault = Message(
                "quality.far_temperature", typical=Amount(typical, "°C", decimals=0), recent=recent
            )
            raise _refusal(fault, "°C" if taken_as_fahrenheit else "°F")
    humidity = _known(weather, "relative_humidity_out")
    if len(humidity) and 0 < humidity.max() <= 1.05:
        raise _refusal(Message("quality.low_humidity", most=humidity.max()), Message("quality.fractions"))
    light = _known(weather, "radiation")
    if (
        len(light) >= DAY_HOURS
        and 0 < light.max() < 1.5
        and _recent(hourly, daily, "radiation").sum() > _DAYLIGHT * DAY_HOURS
    ):
        raise _refusal(Message("quality.low_sunlight", most=light.max()), "kW/m²")


def _refusal(fault: Message, likely_unit: str) -> InputError:
    return InputError(Message("quality.unbelievable_weather", fault=fault, likely=likely_unit))


def _known(frame: pd.DataFrame | dict[str, np.ndarray], name: str) -> np.ndarray:
    values = np.asarray(frame[name]) if name in frame else np.empty(0)
    return values[np.isfinite(values)] if values.ndim == 1 and values.dtype.kind in "fiu" else np.empty(0)


def _recent(hourly: pd.DataFrame, daily: pd.DataFrame, name: str) -> np.ndarray:
    for frame, rows in ((hourly, DAY_HOURS * _RECENT_DAYS), (daily, _RECENT_DAYS)):
        values = frame[name].to_numpy()[-rows:] if name in frame.columns else np.empty(0)
        if np.isfinite(values).any():
            return values[np.isfinite(values)]
    return np.empty(0)
