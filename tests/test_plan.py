import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.messages import Amount, Reader
from hortcast.plan import Experience, Plan

AMERICAN = Reader("page", fahrenheit=True, feet=True)
PAST, AHEAD = (pd.date_range(day, periods=48, freq="h", tz="UTC") for day in ("2025-01-01", "2025-01-03"))


@pytest.fixture(scope="module")
def site():
    pipe = np.repeat([0.0, 40.0], 24)
    settings = {"setpoint_heating": 18.0, "setpoint_vent": 19.0, "setpoint_pipe_rail": pipe, "lamps": 0.0}
    return hc.Site.from_frames(pd.DataFrame({"temp_air": 19.0} | settings, PAST))


def notes_on(site, **settings):
    return Experience.of(site, AHEAD, 48).notes(Plan.of(site, pd.DataFrame(settings, AHEAD)).hours(AHEAD))


def test_a_plans_temperatures_are_in_the_readers_units_and_a_pipe_at_zero_is_off(site):
    (far,) = notes_on(site, setpoint_pipe_rail=60.0)
    assert far.code == "plan.far_outside"
    assert far.values["asked"] == Amount(60, "°C", quantity="setpoint_pipe_rail", figures=3)
    assert "asks for 140 °F, where the house has had off to 104 °F" in AMERICAN.words(far)
    (crossed,) = notes_on(site, setpoint_heating=20.0, setpoint_vent=19.0)
    assert crossed.code == "plan.lines_cross"
    assert "(66.2 against 68.0 °F)" in AMERICAN.words(crossed)


def test_a_page_names_no_key_of_the_site_file(refused, site):
    with refused("plan.lamps_never_burnt") as caught:
        notes_on(site, lamps=100.0)
    assert "lamp_w_per_m2" in caught.value.message
    assert "lamp_w_per_m2" not in AMERICAN.words(caught.value.message)
    with refused("plan.out_of_range", asked=Amount(70, "°C")) as caught:
        notes_on(site, setpoint_heating=70.0)
    assert "heating setpoint to 158, and it must be from 23 to 113 °F" in AMERICAN.words(caught.value.message)
