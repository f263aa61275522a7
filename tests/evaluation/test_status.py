"""The status that a run leads with."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.evaluation.own_backtests import MODEL, best_baselines
from hortcast.evaluation.status import Status, status_of
from hortcast.evaluation.track_record import Score
from hortcast.messages import Message
from hortcast.pipeline.run import run
from hortcast.report.page import Link
from hortcast.report.status import House, Likeliest, by_attention
from hortcast.simulate.demo import TIMEZONE, demo_site
from hortcast.storage.results import WEEK, forecast_file

HOUR = pd.Timedelta(hours=1)
SOUND = Score(
    forecasts=60, replayed=0, knew_weather=False, days=30, steps=1440, coverage=0.9, mae=1, mae_naive=2
)


def ran(hourly, out, hours_later=1, model="yesterday"):
    site = hc.Site.from_frames(hourly, timezone=TIMEZONE)
    summary = run(site, out, model=model, now=hourly.index[-1] + hours_later * HOUR)
    return summary, (out / "report.html").read_text()


@pytest.mark.parametrize("fault", ["missing", "stuck", "zero", "one stray reading"])
def test_a_dead_humidity_sensor_leaves_its_risks_unjudged(tmp_path, fault):
    hourly = demo_site(5).hourly.copy()
    hourly.iloc[-10:, 1] = {"stuck": 71.3, "zero": 0}.get(fault, np.nan)
    if fault == "one stray reading":
        hourly.iloc[-20:, 1] = [*[np.nan] * 19, 75]
    summary, report = ran(hourly, tmp_path)
    assert summary["status"] == summary["risks"]["status"] == summary["climate"]["status"]
    assert summary["status"]["state"] == "partly_blind"
    assert summary["status"]["reasons"][0].startswith("Humidity is silent")
    assert summary["climate"]["variables"] == ["temp_air", "co2"]
    assert summary["risks"]["not_judged"] == ["botrytis", "condensation", "vpd_low", "vpd_high"]
    assert report.index("4 risks are not judged") < report.index("<h2>Crop risk")


def test_an_old_export_is_not_the_next_24_hours(tmp_path):
    hourly = demo_site(5).hourly
    summary, report = ran(hourly, tmp_path)
    assert (summary["status"]["state"], "The next 24 hours" in report) == ("untested", True)
    assert "Made on 18 January 2025 at 00:00 CET" in report
    summary, report = ran(hourly, tmp_path, 21 * 30 * 24)
    assert (summary["status"]["state"], "The next 24 hours" in report) == ("stale", False)
    assert "630 days ago" in summary["status"]["reasons"][0]


@pytest.mark.parametrize(("days", "state"), [(8, "untested"), (25, "ok")])
def test_a_few_overlapping_forecasts_are_no_test(tmp_path, days, state):
    status = ran(demo_site(days).hourly, tmp_path)[0]["status"]
    assert status["state"] == state
    assert ("only 2.8 days, by 5 forecasts" in " ".join(status["reasons"])) == (days == 8)


def test_nothing_is_said_of_a_dead_sensors_variable(tmp_path, monkeypatch):
    # Nine days are too few to beat every baseline, and a model that does not gives no reasons.
    monkeypatch.setattr("hortcast.pipeline.review.Review.has_skill", lambda *given: True)
    hourly = demo_site(9).hourly.copy()
    # With a working sensor, this screen is a reason for the humidity too.
    hourly.loc[hourly.index[-24:], "screen_energy"] = 100
    said = {}
    for state, dead_hours in (("working", 0), ("dead", 10)):
        hourly.loc[hourly.index[len(hourly) - dead_hours :], "relative_humidity"] = np.nan
        summary, report = ran(hourly, tmp_path / state, model="pretrained")
        hours, week = (pd.read_csv(tmp_path / state / forecast_file(name)) for name in ("climate", WEEK))
        assert {"temp_air", "co2"} <= set(hours["variable"])
        assert {"temp_min", "temp_max"} <= set(week["variable"])
        assert "Coolest" in report
        stories = [
            each for each in summary["climate"]["drivers"]["sentences"] if each.code == "explain.story"
        ]
        said[state] = {
            "hours": "relative_humidity" in set(hours["variable"]),
            "week": "hours_at_risk" in set(week["variable"]),
            "dampest": "Dampest" in report,
            "reasons": any(
                story.values["subject"].values["variable"] == "relative_humidity" for story in stories
            ),
            "reasons shown": bool(re.search(r"Humidity on \w+day at|range of humidity", report)),
        }
    assert said == {
        "working": dict.fromkeys(said["working"], True),
        "dead": dict.fromkeys(said["dead"], False),
    }


@pytest.fixture(scope="module")
def status_with():
    """The status of a forecast whose variables have fared well, but for those that are given."""
    site = demo_site(5)
    forecast = hc.fit(site, model="yesterday").predict(site)

    def status_with(**changed):
        scores = dict.fromkeys(forecast.variables, SOUND) | changed
        return status_of(site, forecast, {name: score for name, score in scores.items() if score})

    return status_with


def test_bands_that_have_not_held_are_not_proven(told, status_with):
    assert status_with().state == "ok"
    status = status_with(co2=replace(SOUND, coverage=0.62))
    assert (status.state, status.reasons[0].code) == ("untested", "status.narrow_bands")
    assert [each.values for each in told(status.reasons, "status.coverage")] == [
        {"variable": "co2", "share": 0.62}
    ]


@pytest.mark.parametrize("days", [3, 30])
def test_a_variable_that_was_never_checked_is_named(told, status_with, days):
    others = dict.fromkeys(("temp_air", "relative_humidity"), replace(SOUND, days=days))
    status = status_with(co2=None, **others)
    assert status.state == "untested"
    assert told(status.reasons, "status.too_new", variables=["co2"])
    assert len(status.reasons) == 1 + (days == 3)


def test_a_variable_that_was_checked_on_few_days_is_named(status_with):
    status = status_with(co2=replace(SOUND, days=3))
    assert status == Status("untested", (Message("status.few_days_for", variables=["co2"], needed=7),))


def test_the_warning_goes_by_the_mean_error_that_is_quoted():
    rows = [
        (MODEL, "co2", 1.22, 0.9),
        ("rule", "co2", 1, 1),
        (MODEL, "temp_air", 0.9, 1.09),
        ("rule", "temp_air", 1, 1),
    ]
    assert best_baselines(pd.DataFrame(rows, columns=["model", "variable", "mae", "crps"])) == {
        "co2": ("rule", False),
        "temp_air": ("rule", True),
    }


def test_a_likely_risk_comes_before_old_data_and_the_latest_to_go_stale_before_the_others():
    def house(name, state, probability, age_hours):
        return House(
            Link(name, ""), Status(state), Likeliest("Botrytis", probability, ""), age_hours=age_hours
        )

    houses = [
        house("likeliest", "ok", 0.9, 1),
        house("likely", "untested", 0.6, 0),
        house("stale since noon", "stale", 0, 5),
        house("stale for days", "stale", 0.2, 72),
        house("stale for years", "stale", 1, 2 * 8760),
        house("worth watching", "ok", 0.3, 2),
        house("calm", "ok", 0, 0),
    ]
    assert by_attention(houses[::-1]) == houses


def test_a_temperature_that_drops_to_zero_and_stays_is_no_frost(tmp_path):
    hourly = demo_site(6).hourly.copy()
    hourly.iloc[-48:, 0] = 0
    summary = ran(hourly, tmp_path)[0]
    assert summary["status"]["state"] == "partly_blind"
    assert "cold" in summary["risks"]["not_judged"]
