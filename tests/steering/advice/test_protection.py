"""Advice before a likely risk, and after a grower's deliberate change."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.steering.effects import LEVELS

HOUR = pd.Timedelta(hours=1)
COLD_NIGHTS = {"risks": {"cold": {"below": 18.3, "hours": 3}}}


def since(house, hours, **levels):
    """The site with some columns at new levels in its last hours."""
    hourly, start = house.site.hourly.copy(), house.usual.index[0]
    hourly.loc[start - hours * HOUR : start - HOUR, list(levels)] = list(levels.values())
    return replace(house.site, hourly=hourly)


@pytest.fixture(scope="module")
def tunnel(shared):
    """Real records of one unheated tunnel, with no settings, meter or price."""
    return replace(hc.read(shared / "data/tunnel-2021", "Europe/Rome"), config=SiteConfig(crop="strawberry"))


@pytest.mark.parametrize("prices", [{"heat_per_kwh": 0.05}, {}])
def test_a_likely_risk_leads_and_is_brought_down_with_or_without_a_price(told, house, prices):
    advice = house.advise(prices=None, settings=COLD_NIGHTS | {"prices": prices})
    (threat,) = advice.threats
    assert (threat.name, threat.by_hand) == ("cold", None)
    assert threat.probability > 0.9
    assert threat.with_plan < 0.25
    shown = advice.effects.quantities["risk_cold"]
    assert (shown.usual, shown.usual + shown.samples.mean()) == pytest.approx(
        (100 * threat.probability, 100 * threat.with_plan), abs=0.2
    )
    assert advice.headline.startswith("Cold is likely")
    protects = [step.protects for step in advice.steps]
    assert protects == sorted(protects, reverse=True)
    assert "setpoint_heating" in [step.setting for step in advice.steps if step.protects]
    assert (advice.saving is None) == (not prices) == bool(told(advice.headline, "advice.cost_unknown"))


def test_a_risk_that_no_setting_can_prevent_is_named_with_what_growers_do(told, house):
    advice = house.advise(settings={"risks": {"heat_stress": {"above": 10}}})
    assert told(advice.headline, "advice.beyond_settings")
    assert told(advice.headline, "advice.by_hand_heat")
    assert "Change nothing" not in advice.headline


def test_any_rise_that_the_table_of_effects_shows_is_said_beside_the_steps(told, house):
    settings = {"risks": {"botrytis": {"above": 84, "accept": 0.9}, "humid": {"enabled": False}}}
    advice = house.advise(settings=settings)
    high = np.quantile(advice.effects.quantities["risk_botrytis"].samples, LEVELS[-1])
    assert told(advice.notes, "advice.may_rise", label="Botrytis", high=round(high))


def test_a_tunnel_is_told_when_frost_will_come_and_not_to_air_in_it(told, tunnel):
    asked = "2022-01-12 16:00"
    advice = hc.advise(tunnel.before(asked), now=asked)
    frost, damp = advice.threats
    assert (frost.name, damp.name, advice.steps) == ("frost", "botrytis", ())
    night = tunnel.hourly["temp_air"].tz_convert("Europe/Rome").loc[asked:].iloc[:24]
    hours = frost.by_hand.values["hours"].values
    assert abs(hours["start"] - night.index[night < 0][0]) <= 2 * HOUR
    assert frost.by_hand.values["extreme"].value == pytest.approx(night.min(), abs=2.5)
    assert told(damp.by_hand, "advice.by_hand_damp", is_cold=True)
    assert told(advice.notes, "advice.risks_not_judged")


def test_a_dead_humidity_sensor_does_not_hide_a_hot_day(tunnel):
    asked = "2022-07-02 06:00"
    advice = hc.advise(tunnel.before(asked), now=asked)
    assert not advice.is_given
    assert [threat.name for threat in advice.threats] == ["heat_stress"]
    assert "Heat stress is likely" in repr(advice)


@pytest.mark.parametrize("days", [1, 3])
def test_lamps_that_were_switched_off_stay_off(told, house, days):
    site = since(house, 24 * days, lamps=0.0)
    assert not hc.usual_plan(site, house.weather)["lamps"].any()
    advice = house.advise(site, usual=None)
    assert not advice.plan["lamps"].any()
    assert told(advice.notes, "advice.lamps_stay_off", days=days)
    assert not told(advice.notes, "advice.growth_carried")
    assert house.advise(site).plan["lamps"].any()  # a stated plan answers the question


def test_a_marked_change_of_a_setpoint_holds_from_the_next_day(told, house):
    site = since(house, 24, setpoint_co2=1500.0, co2=1450.0)
    assert (hc.usual_plan(site, house.weather, 24)["setpoint_co2"] == 1500).all()
    assert told(house.advise(site, usual=None).notes, "advice.change_holds", setting="setpoint_co2")
    assert not told(house.advice().notes, "advice.change_holds")


@pytest.mark.parametrize("hours", [6, 30])
def test_a_house_that_seems_cleared_is_asked_about(told, house, hours):
    advice = house.advise(since(house, hours, lamps=0.0, setpoint_heating=6.0, temp_air=8.0), usual=None)
    assert (advice.is_given, advice.steps, advice.threats) == (False, (), ())
    assert told(advice.headline, "advice.seems_cleared", since=house.usual.index[0] - hours * HOUR)
