import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.steering.comparison.weeks import energy_changes

HOURS = pd.date_range("2025-01-06", periods=49 * 24, freq="h", name="time")
WEEK = pd.date_range(end=HOURS[-1].normalize(), periods=7)
IS_LAST = HOURS.normalize().isin(WEEK)


def changes(tmp_path, colder=0, warmer_setpoint=0, leak=0):
    """A house that takes 5 W/m² for each K: a third through one circuit, and the rest and any leak through another."""
    by_day = np.random.default_rng(0).normal(size=(2, 49))
    by_day[:, -7:] = by_day[:, -14:-7]
    outside = 4 + 3 * by_day[0].repeat(24) - colder * IS_LAST
    setpoint = 18 + by_day[1].repeat(24) + warmer_setpoint * IS_LAST
    ripple = 0.2 * np.sin(np.arange(len(HOURS)))
    climate = {"temp_air": setpoint + ripple, "setpoint_heating": setpoint, "temp_out": outside + ripple}
    pd.DataFrame(climate, HOURS).to_csv(tmp_path / "climate.csv")
    heat = pd.Series(0.005 * (setpoint - outside), HOURS).resample("D").sum().rename_axis("Date")
    circuits = {"Crop Heating Energy (kWh/m2)": heat / 3, "Rail Heating Energy (kWh/m2)": 2 * heat / 3}
    circuits["Rail Heating Energy (kWh/m2)"][WEEK] += leak
    pd.DataFrame(circuits).to_csv(tmp_path / "heat.csv")
    return energy_changes(hc.read(tmp_path, timezone="UTC"), WEEK)


def test_the_change_is_split_into_weather_settings_and_the_rest_for_each_circuit(tmp_path):
    whole, crop, rail = changes(tmp_path, colder=3, warmer_setpoint=-1, leak=0.1)
    a_kelvin = 0.005 * 168
    assert (whole.circuit, crop.circuit, whole.days) == ("", "Crop Heating Energy (kWh/m2)", 7)
    assert (whole.weather, whole.settings, whole.unexplained) == pytest.approx(
        (3 * a_kelvin, -a_kelvin, 0.7), abs=0.12
    )
    assert (crop.unexplained, rail.unexplained) == pytest.approx((0, 0.7), abs=0.08)
    assert crop.use + rail.use == pytest.approx(whole.use)


def test_two_weeks_that_are_alike_differ_in_nothing(tmp_path):
    for change in changes(tmp_path):
        assert (change.weather, change.settings, change.unexplained) == pytest.approx((0, 0, 0), abs=0.01)
