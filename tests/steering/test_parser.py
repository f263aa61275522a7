import numpy as np
import pandas as pd
import pytest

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
    ("text", "code", "values"),
    [
        ("heating 18", "change.no_way", {"number": "18"}),
        ("heating -1 on Sundays", "change.strange_words", {"words": "sundays"}),
        ("heating -1 at night by day", "change.strange_words", {"words": "day"}),
        ("heating -1 cooler", "change.two_ways", {}),
        ("heating -10 %", "change.wrong_unit", {"unit": "°C"}),
        ("co2 to 1,000", "change.strange_words", {"words": ","}),
        ("co2 to 1.000 ppm", "change.thousands_mark", {}),
        ("temperature to 18", "change.which_setpoint", {}),
        ("lamps off from 25 to 3", "change.no_time", {"time": "25:00"}),
        ("-1 at night", "change.no_setting", {}),
        pytest.param("heating -1 " * 99, "change.too_long", {"most": 300}, id="too long"),
    ],
)
def test_a_change_in_doubt_is_refused(refused, text, code, values):
    with refused(code, **values):
        changes_in(text)


def test_a_house_in_fahrenheit_must_say_which_degrees(refused):
    assert changes_in("1.8 °F cooler", None)[0].amount == pytest.approx(-1)
    with refused("change.which_degrees"):
        changes_in("2 degrees cooler", None)


@pytest.mark.parametrize(
    ("text", "amount"),
    [("2 degrees cooler", -2 / 1.8), ("heating to 68", 20), ("2 °C cooler", -2), ("co2 +200", 200)],
)
def test_bare_degrees_are_the_readers_own(text, amount):
    (change,) = changes_in(text, "°F")
    assert change.amount == pytest.approx(amount)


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


@pytest.mark.parametrize("text", ["minimum pipe off", "min pipe to 0"])
@pytest.mark.parametrize("degrees", ["°C", "°F"])
def test_a_pipe_is_off_at_zero_in_any_unit(text, degrees):
    assert Change.of(text, degrees) == Change(("setpoint_pipe_rail",), "to", 0)
