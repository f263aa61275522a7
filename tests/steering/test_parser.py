import numpy as np
import pandas as pd
import pytest

from hortcast.errors import InputError
from hortcast.steering.parser import Change, changes_in

HEATING, BOTH = ("setpoint_heating",), ("setpoint_heating", "setpoint_vent")
HOURS = pd.date_range("2025-01-06", periods=48, freq="h", tz="Europe/Amsterdam").tz_convert("UTC")
CLOCK = np.arange(48) % 24
USUAL = pd.DataFrame({"setpoint_heating": 18.0, "lamps": 100.0 * ((CLOCK >= 4) & (CLOCK < 18))}, HOURS)
SUN = 200.0 * ((CLOCK >= 9) & (CLOCK < 16))


def applied(text, sun=SUN):
    return Change.of(text).applied(USUAL, sun, "Europe/Amsterdam")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("setpoint_heating -1 at night", (HEATING, "by", -1, "night")),
        ("Heating setpoint −1,5 °C during the day", (HEATING, "by", -1.5, "day")),
        ("what if the night is 1 °C cooler?", (BOTH, "by", -1, "night")),
        ("1.8 °F warmer", (BOTH, "by", 1, None)),
        ("heating to 68 F from 10pm to 6am", (HEATING, "to", 20, (22, 6))),
        ("setpoint_vent +2 22:00-06:30", (("setpoint_vent",), "by", 2, (22, 6.5))),
        ("setpoint_vent_min = 5 %", (("setpoint_vent_min",), "to", 5, None)),
        ("CO₂ up 200 ppm by day", (("setpoint_co2",), "by", 200, "day")),
        ("the lamps burn two hours less", (("lamps",), "hours", -2, None)),
        ("lamps +1h a day", (("lamps",), "hours", 1, None)),
        ("lamps off between 4 and 6", (("lamps",), "to", 0, (4, 6))),
        ("blackout screen shut at night", (("screen_blackout",), "to", 100, "night")),
        ("lamps off from 6 to 10 pm", (("lamps",), "to", 0, (18, 22))),
        ("lamps off from 22:00 to midnight", (("lamps",), "to", 0, (22, 0))),
        ("lamps 20% less", (("lamps",), "times", 0.8, None)),
        ("screen shut 1 hour longer", (("screen_energy",), "hours", 1, None)),
        ("heating down to 17", (HEATING, "to", 17, None)),
        ("1 °C cooler day and night", (BOTH, "by", -1, None)),
        ("minimum pipe temperature to 35", (("setpoint_pipe_rail",), "to", 35, None)),
    ],
)
def test_a_change_is_read_as_it_was_meant(text, meant):
    (change,) = changes_in(text)
    assert (change.settings, change.how, pytest.approx(change.amount), change.when) == meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("heating 18", r"say \+18, -18 or to 18"),
        ("heating -1 on Sundays", "'sundays' is not understood"),
        ("heating -1 at night by day", "not understood"),
        ("heating -1 cooler", "twice which way"),
        ("heating -10 %", "is set in °C"),
        ("co2 to 1,000", "one amount|not understood"),
        ("co2 to 1.000 ppm", "thousands"),
        ("temperature to 18", "which line"),
        ("lamps off from 25 to 3", "no time of day"),
        ("-1 at night", "names no setting"),
        ("heating -1 " * 99, "300 characters"),
    ],
)
def test_a_change_in_doubt_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        changes_in(text)


def test_a_house_in_fahrenheit_must_say_which_degrees():
    assert changes_in("1.8 °F cooler", needs_degrees=True)[0].amount == pytest.approx(-1)
    with pytest.raises(InputError, match="say °F or °C"):
        changes_in("2 degrees cooler", needs_degrees=True)


def test_changes_can_be_joined():
    assert [
        change.amount for change in changes_in("heating +1 and venting +2; lamps off between 1 and 3")
    ] == [1, 2, 0]


def test_night_goes_by_the_sun_and_else_by_the_clock():
    np.testing.assert_array_equal(applied("heating -1 at night")["setpoint_heating"], 17 + (SUN > 0))
    by_clock = applied("heating -1 at night", np.full(48, np.nan))["setpoint_heating"]
    np.testing.assert_array_equal(by_clock, 17 + ((CLOCK >= 6) & (CLOCK < 20)))


def test_a_period_is_on_the_local_clock_and_may_end_within_an_hour():
    line = applied("heating +2 from 23:00 to 1:30")["setpoint_heating"].to_numpy()
    np.testing.assert_array_equal(line[22:27], [18, 20, 20, 19, 18])


@pytest.mark.parametrize(("text", "first"), [("lamps 2 hours less", 6), ("lamps 3 hours more", 1)])
def test_lamp_hours_change_where_the_lamps_come_on(text, first):
    np.testing.assert_array_equal(applied(text)["lamps"], 100 * ((first <= CLOCK) & (CLOCK < 18)))
