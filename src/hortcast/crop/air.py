"""Moist air. Temperatures are in °C and relative humidity in %; arrays and scalars both work."""

from typing import Any

import numpy as np

Values = Any  # a float, an array or a pandas object, returned in kind
_WATER_GAS_CONSTANT = 461.5  # J/(kg K)


def saturation_pressure(temperature: Values) -> Values:
    """Saturation vapour pressure in kPa (FAO-56, eq. 11)."""
    return 0.6108 * np.exp(17.27 * temperature / (temperature + 237.3))


def saturation_density(temperature: Values) -> Values:
    """Water vapour in saturated air, g/m³ (ideal gas law)."""
    return 1e6 * saturation_pressure(temperature) / (_WATER_GAS_CONSTANT * (temperature + 273.15))


def vpd(temperature: Values, humidity: Values) -> Values:
    """Vapour pressure deficit in kPa. Not linear: compute it per sample, never from medians."""
    return saturation_pressure(temperature) * (1 - humidity / 100)


def absolute_humidity(temperature: Values, humidity: Values) -> Values:
    """Water vapour in the air, g/m³."""
    return saturation_density(temperature) * humidity / 100


def humidity_deficit(temperature: Values, humidity: Values) -> Values:
    """Water vapour that the air could still take up, g/m³."""
    return saturation_density(temperature) * (1 - humidity / 100)


def dew_point(temperature: Values, humidity: Values) -> Values:
    """Dew point in °C (FAO-56, eq. 11, inverted). Humidity below 0.01 % counts as 0.01 %."""
    exponent = np.log(np.maximum(humidity, 0.01) / 100) + 17.27 * temperature / (temperature + 237.3)
    return 237.3 * exponent / (17.27 - exponent)
