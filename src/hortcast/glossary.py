"""Each quantity once: its name, unit, role, plausible range and how it aggregates."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["inside", "outside", "control", "setpoint", "resource", "crop"]


@dataclass(frozen=True)
class Quantity:
    """A measured quantity. Values outside ``low`` to ``high`` (in ``unit``) are faults."""

    name: str
    label: str
    unit: str
    role: Role
    low: float
    high: float
    aggregate: Literal["mean", "sum"] = "mean"


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("temp_air", "Temperature", "°C", "inside", -40, 70),
        Quantity("relative_humidity", "Humidity", "%", "inside", 0, 100),
        Quantity("co2", "CO₂", "ppm", "inside", 50, 5000),
        Quantity("humidity_deficit", "Humidity deficit", "g/m³", "inside", 0, 100),
        Quantity("temp_out", "Outside temperature", "°C", "outside", -60, 60),
        Quantity("relative_humidity_out", "Outside humidity", "%", "outside", 0, 100),
        Quantity("radiation", "Sunlight", "W/m²", "outside", 0, 1500),
        Quantity("wind_speed", "Wind speed", "m/s", "outside", 0, 75),
        Quantity("rain", "Rain", "share of time", "outside", 0, 1),
        Quantity("vent_lee", "Lee-side vents", "%", "control", 0, 100),
        Quantity("vent_wind", "Wind-side vents", "%", "control", 0, 100),
        Quantity("screen_energy", "Energy screen", "%", "control", 0, 100),
        Quantity("screen_blackout", "Blackout screen", "%", "control", 0, 100),
        Quantity("lamps", "Lamps", "%", "control", 0, 100),
        Quantity("pipe_rail", "Rail pipe", "°C", "control", 0, 110),
        Quantity("pipe_grow", "Grow pipe", "°C", "control", 0, 110),
        Quantity("setpoint_heating", "Heating setpoint", "°C", "setpoint", -5, 45),
        Quantity("setpoint_vent", "Ventilation setpoint", "°C", "setpoint", -5, 55),
        Quantity("setpoint_co2", "CO₂ setpoint", "ppm", "setpoint", 0, 5000),
        Quantity("heat", "Heat", "kWh/m²", "resource", 0, 15, "sum"),
        Quantity("electricity", "Electricity", "kWh/m²", "resource", 0, 15, "sum"),
        Quantity("water", "Irrigation", "L/m²", "resource", 0, 50, "sum"),
        Quantity("drain", "Drain", "L/m²", "resource", 0, 50, "sum"),
        Quantity("harvest", "Harvest", "kg/m²", "crop", 0, 20, "sum"),
    )
}

CLIMATE = ("temp_air", "relative_humidity", "co2")
WEATHER = ("temp_out", "relative_humidity_out", "radiation", "wind_speed", "rain")


def label(name: str) -> str:
    """The name to show to people; a column outside the glossary keeps its own."""
    return QUANTITIES[name].label if name in QUANTITIES else name


def unit(name: str) -> str:
    """The unit, or an empty string for a column outside the glossary."""
    return QUANTITIES[name].unit if name in QUANTITIES else ""
