"""The simulated tomato greenhouse, a quarter-hour at a time, for a controller to try its hand on."""

import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS, DAY_QUARTERS, HOUR, HOUR_QUARTERS, QUARTER
from hortcast.simulate.chance import Chance
from hortcast.simulate.demo import EVERYTHING, NOISE, START, TIMEZONE, lit_house
from hortcast.simulate.greenhouse import given_by
from hortcast.simulate.inside import Inside
from hortcast.site import Site

# Each setting's field in the simulator's plan, and the factor to it.
_SETTINGS = {
    "setpoint_heating": ("heating", 1),
    "setpoint_vent": ("venting", 1),
    "setpoint_co2": ("co2", 1),
    "lamps": ("lamps", 0.01),
    "screen_energy": ("screen", 0.01),
}
_LONGEST = 90  # days in all


class SteeredHouse:
    """A house that its grower has run for some ``days``, up to a local midnight.

    Attributes:
        now: The start of the next quarter, in UTC.
        heat: The kWh/m² that it has used since then.
    """

    def __init__(self, days: int = 14, seed: int = 0) -> None:
        self._chance = Chance(seed, 1)
        self._season = lit_house(self._chance, _LONGEST)
        self._inside, self._rows = Inside(self._season, QUARTER.total_seconds()), list[dict[str, float]]()
        self.now, self.heat = START.tz_convert("UTC"), 0.0
        for _ in range(days * DAY_QUARTERS):
            self.step()
        self.heat = 0.0

    def site(self) -> Site:
        """All that has been logged so far."""
        times = pd.date_range(START, periods=len(self._rows), freq=QUARTER)
        return Site.from_frames(pd.DataFrame(self._rows, times), timezone=TIMEZONE)

    def weather(self) -> pd.DataFrame:
        """The exact weather of the next day, by the hour."""
        hour, given = len(self._rows) // HOUR_QUARTERS, given_by(self._season)
        times = pd.date_range(START + hour * HOUR, periods=DAY_HOURS + 1, freq=HOUR)
        return pd.DataFrame({name: given[name][hour : hour + len(times), 0] for name in WEATHER}, times)

    def step(self, **settings: float) -> dict[str, float]:
        """Run a quarter, with some settings in place of the grower's, and return its readings."""
        hour = len(self._rows) // HOUR_QUARTERS
        if set(settings) - set(_SETTINGS) or hour >= (_LONGEST - 1) * DAY_HOURS:
            raise InputError(
                Message("training.simulated_house_limits", settings=list(_SETTINGS), days=_LONGEST)
            )
        fields = {name: getattr(self._season.plan, _SETTINGS[name][0]) for name in settings}
        growers = {name: field[hour, 0] for name, field in fields.items()}
        for name, field in fields.items():
            field[hour, 0] = settings[name] * _SETTINGS[name][1]
        row = {name: float(series[hour, 0]) for name, series in given_by(self._season).items()}
        row |= {name: float(values[0]) for name, values in self._inside.step(hour).items()}
        for name, field in fields.items():
            field[hour, 0] = growers[name]
        self.now, self.heat = self.now + QUARTER, self.heat + row["heat"] * (QUARTER / HOUR) / 1000
        row |= {name: row[name] + self._chance.rng.normal(0, noise) for name, noise in NOISE.items()}
        self._rows.append(
            {name: row[name] for name in EVERYTHING if name in row and name not in ("heat", "electricity")}
        )
        return self._rows[-1]
