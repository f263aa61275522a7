"""Each quantity once: its name, unit, role, plausible range and how it aggregates."""

from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["inside", "outside", "control", "setpoint", "resource", "crop"]


@dataclass(frozen=True)
class Quantity:
    """A measured quantity. Values outside ``low`` to ``high`` (in ``unit``) are faults.

    Attributes:
        slack: How far a sound sensor overshoots that range; such a value is set to the bound.
        jump: The largest believable change in an hour. Only for what a working sensor shows to be
            always on the move, so these are also the quantities that are checked for sticking.
    """

    name: str
    label: str
    unit: str
    role: Role
    low: float
    high: float
    aggregate: Literal["mean", "sum", "angle"] = "mean"
    slack: float = 0.001
    jump: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        """``low`` and ``high``."""
        return self.low, self.high


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("temp_air", "Temperature", "°C", "inside", -40, 70, jump=18),
        Quantity("relative_humidity", "Humidity", "%", "inside", 0, 100, slack=5, jump=55),
        Quantity("co2", "CO₂", "ppm", "inside", 50, 5000, jump=2000),
        Quantity("humidity_deficit", "Humidity deficit", "g/m³", "inside", 0, 100, slack=1),
        Quantity("vpd", "Vapour pressure deficit", "kPa", "inside", 0, 15, slack=0.2),
        Quantity("dew_point", "Dew point", "°C", "inside", -60, 50),
        Quantity("absolute_humidity", "Absolute humidity", "g/m³", "inside", 0, 100),
        Quantity("par", "PAR at the crop", "µmol/m²/s", "inside", 0, 3500, slack=30),
        Quantity("radiation_in", "Sunlight inside", "W/m²", "inside", 0, 1500, slack=30),
        Quantity("temp_leaf", "Leaf temperature", "°C", "inside", -20, 60),
        Quantity("temp_substrate", "Root-zone temperature", "°C", "inside", -20, 60),
        Quantity("drain_ec", "Drain EC", "dS/m", "inside", 0, 30),
        Quantity("drain_ph", "Drain pH", "pH", "inside", 2, 12),
        Quantity("temp_out", "Outside temperature", "°C", "outside", -60, 60, jump=18),
        Quantity("relative_humidity_out", "Outside humidity", "%", "outside", 0, 100, slack=5, jump=90),
        Quantity("radiation", "Sunlight", "W/m²", "outside", 0, 1600, slack=30),
        Quantity("wind_speed", "Wind speed", "m/s", "outside", 0, 75),
        Quantity("rain", "Rain", "share of time", "outside", 0, 1),
        Quantity("precipitation", "Precipitation", "mm", "outside", 0, 500, "sum"),
        Quantity("snow", "Snowfall", "cm", "outside", 0, 200, "sum"),
        Quantity("wind_direction", "Wind direction", "°", "outside", 0, 360, "angle"),
        Quantity("temp_ground", "Ground temperature", "°C", "outside", -50, 80),
        Quantity("co2_out", "Outside CO₂", "ppm", "outside", 200, 2000),
        Quantity("par_out", "Outside PAR", "µmol/m²/s", "outside", 0, 3500, slack=30),
        Quantity("absolute_humidity_out", "Outside absolute humidity", "g/m³", "outside", 0, 60),
        Quantity("dew_point_out", "Outside dew point", "°C", "outside", -70, 40),
        Quantity("pressure", "Air pressure", "hPa", "outside", 500, 1100),
        Quantity("vent_lee", "Lee-side vents", "%", "control", 0, 100, slack=2),
        Quantity("vent_wind", "Wind-side vents", "%", "control", 0, 100, slack=2),
        Quantity("screen_energy", "Energy screen", "%", "control", 0, 100, slack=2),
        Quantity("screen_blackout", "Blackout screen", "%", "control", 0, 100, slack=2),
        Quantity("lamps", "Lamps", "%", "control", 0, 100, slack=2),
        Quantity("pipe_rail", "Rail pipe", "°C", "control", 0, 110),
        Quantity("pipe_grow", "Grow pipe", "°C", "control", 0, 110),
        Quantity("setpoint_heating", "Heating setpoint", "°C", "setpoint", -5, 45),
        Quantity("setpoint_vent", "Ventilation setpoint", "°C", "setpoint", -5, 55),
        Quantity("setpoint_co2", "CO₂ setpoint", "ppm", "setpoint", 0, 5000),
        Quantity("setpoint_humidity", "Humidity setpoint", "%", "setpoint", 0, 100),
        Quantity("setpoint_deficit", "Humidity deficit setpoint", "g/m³", "setpoint", 0, 50),
        Quantity("setpoint_pipe_rail", "Minimum rail pipe temperature", "°C", "setpoint", 0, 110),
        Quantity("setpoint_pipe_grow", "Minimum grow pipe temperature", "°C", "setpoint", 0, 110),
        Quantity("setpoint_vent_min", "Minimum vent position", "%", "setpoint", 0, 100, slack=2),
        Quantity("heat", "Heat", "kWh/m²", "resource", 0, 15, "sum"),
        Quantity("electricity", "Electricity", "kWh/m²", "resource", 0, 15, "sum"),
        Quantity("water", "Irrigation", "L/m²", "resource", 0, 50, "sum"),
        Quantity("drain", "Drain", "L/m²", "resource", 0, 50, "sum"),
        Quantity("harvest", "Harvest", "kg/m²", "crop", 0, 20, "sum"),
    )
}

CLIMATE = ("temp_air", "relative_humidity", "co2")
TARGETS = ("climate", "heat", "electricity", "harvest")
WEATHER = ("temp_out", "relative_humidity_out", "radiation", "wind_speed", "rain")
# What a grower decides. Vent positions and pipe temperatures follow from it.
PLAN = (
    "setpoint_heating",
    "setpoint_vent",
    "setpoint_co2",
    "setpoint_humidity",
    "setpoint_deficit",
    "setpoint_pipe_rail",
    "setpoint_pipe_grow",
    "setpoint_vent_min",
    "lamps",
    "screen_energy",
    "screen_blackout",
)
OFF_AT_ZERO = ("pipe_rail", "pipe_grow", "setpoint_pipe_rail", "setpoint_pipe_grow")  # 0 °C is logged for off
# W/m² for each K above the air: what the organisers of the Autonomous Greenhouse Challenge reckon for its 51 mm
# rail pipes and its grow pipes.
PIPE_W_PER_K = {"pipe_rail": 2.1, "pipe_grow": 0.62}
SQUARE_FOOT = 0.09290304  # m²
SWITCHED = ("lamps", "screen_energy", "screen_blackout")  # equipment, which a house may lack
# The lines that a house follows whether or not it logs them, and the climate that shows each.
IMPLIED_BY = {"setpoint_heating": "temp_air", "setpoint_vent": "temp_air", "setpoint_co2": "co2"}
FaultKind = Literal[
    "heating", "vents", "screen", "lamps", "co2", "humidity_sensor", "temperature_sensor", "other"
]
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)

# The climate by the day: each figure's label and unit.
DAY_FIGURES = {
    "temp_mean": ("Mean temperature", "°C"),
    "temp_min": ("Lowest temperature", "°C"),
    "temp_max": ("Highest temperature", "°C"),
    "light_sum": ("Sunlight sum", "MJ/m²"),
    "par_sum": ("PAR sum at the crop", "mol/m²"),
    "hours_at_risk": ("Hours at risk", "h"),
}
# Weather of the Autonomous Greenhouse Challenge that is kept under its own heading: the day's light so far, the
# heat that the sky takes, and the wind's point of the compass as a bit code.
COMPASS_CODE = "Winddir"
_KEPT_WEATHER = ("RadSum", "Pyrgeo", COMPASS_CODE)
AS_READ = " (as read)"  # marks a kept column that could pass for a glossary quantity


def role_of(name: str) -> Role | None:
    """A column's role, or None if nothing is known of it."""
    if name in QUANTITIES:
        return QUANTITIES[name].role
    return "outside" if name.removesuffix(AS_READ).casefold() in map(str.casefold, _KEPT_WEATHER) else None


def at_probe(quantity: str, probe: str) -> str:
    """The name of one probe's column in ``site.sensors``."""
    return f"{quantity}@{probe}"


def quantity_and_probe(name: str) -> tuple[str, str]:
    """The two parts of such a name; for any other, the name and an empty string."""
    quantity, _, probe = name.partition("@")
    return (quantity, probe) if probe and quantity in CLIMATE else (name, "")


def label(name: str) -> str:
    """The name to show to people; a column outside the glossary keeps its own."""
    quantity, probe = quantity_and_probe(name)
    if probe or name in DAY_FIGURES:
        return f"{label(quantity)} at {probe}" if probe else DAY_FIGURES[name][0]
    return QUANTITIES[name].label if name in QUANTITIES else name


def label_in_sentence(name: str) -> str:
    """The same within a sentence. The user's own name for a column stays as it is."""
    return name if label(name) == name else within_sentence(label(name))


def within_sentence(title: str) -> str:
    """Without its capital, unless it starts with an abbreviation."""
    return title if title[:2].isupper() else title[:1].lower() + title[1:]


def unit(name: str) -> str:
    """The unit, or an empty string for a column outside the glossary."""
    name = quantity_and_probe(name)[0]
    return QUANTITIES[name].unit if name in QUANTITIES else DAY_FIGURES.get(name, ("", ""))[1]


def quantity_of(target: str, variable: str) -> str:
    """What a forecast's variable is an amount of. A harvest's variables may be named after cultivars."""
    return target if target in QUANTITIES else variable


def is_device(name: str | None) -> bool:
    """Whether a quantity is what some equipment does or is set to, so that two of them are never probes."""
    return name in QUANTITIES and QUANTITIES[name].role in ("control", "setpoint")
