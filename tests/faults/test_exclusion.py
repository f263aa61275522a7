"""A fault does not become the new normal."""

import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import config_from
from hortcast.evaluation.own_backtests import Fits, replay_recent_climate
from hortcast.pipeline.bulletin import HOURS
from hortcast.pipeline.issuing import issue

START, NO_HEAT, LOGGER = 22 * 24 + 1, {"setpoint_heating": -5}, ["temp_air", "relative_humidity", "temp_out"]


def site_of(table, **settings):
    return hc.Site.from_frames(table, timezone="Europe/Amsterdam", config=config_from(settings))


def issued(site, past=()):
    models = {"climate": hc.fit(site, model="pretrained")}
    return issue(site, hc.Outlook(), site.hourly.index[-1], [HOURS], models=models, past={"climate": past})[
        HOURS
    ]


@pytest.fixture(scope="module")
def twins(failing):
    """A sound house, and the same in the afternoon after two days without heat."""
    return [table[LOGGER].iloc[: START + 62] for table in (failing(), failing(START, 48, **NO_HEAT))]


def test_the_cold_nights_stay_out_of_the_habit_unless_they_were_meant(twins):
    sound, broken = (table.iloc[: START + 46] for table in twins)
    (fault,) = hc.diagnose(site_of(broken))
    sites = site_of(sound), site_of(broken), site_of(broken, faults={fault.id: "meant"})
    usual, under_fault, meant = (hc.usual_plan(site, hours=24)["setpoint_heating"].mean() for site in sites)
    assert under_fault == pytest.approx(usual, abs=0.5)
    assert meant < usual - 2


def test_the_next_night_is_forecast_as_if_the_heating_had_never_failed(twins):
    sound, mended = (issued(site_of(table)).forecast.quantiles([0.05, 0.5])[6:18, 0] for table in twins)
    assert mended == pytest.approx(sound, abs=1)


def test_its_hours_are_left_out_of_the_track_record_and_the_calibration_and_that_is_said(twins):
    sites = [site_of(table) for table in twins]
    past = replay_recent_climate(sites[0].before(sites[0].hourly.index[START]), Fits("pretrained"))
    past += replay_recent_climate(sites[0], Fits("pretrained"))
    sound, mended = (issued(site, past) for site in sites)
    assert (sound.hours_left_out, mended.hours_left_out >= 48) == (0, True)
    assert mended.scores["temp_air"].mae == pytest.approx(sound.scores["temp_air"].mae, rel=0.25)
    spreads = [hc.fit(site, model="pretrained").spread[0, 0] for site in sites]
    assert spreads[1] == pytest.approx(spreads[0], rel=0.15)


def test_while_it_lasts_advice_is_withheld_and_the_forecast_says_that_it_may_go_on(failing, told):
    site = site_of(failing(START, 48, **NO_HEAT).iloc[: START + 6], crop="tomato")
    advice = hc.advise(site, now=site.hourly.index[-1] + pd.Timedelta(hours=1))
    assert (advice.is_given, advice.steps) == (False, ())
    assert told(advice.headline, "faults.means_heating_low")
    assert advice.threats[0].label == "Cold"
    assert told(issued(site).notes, "faults.may_go_on")
