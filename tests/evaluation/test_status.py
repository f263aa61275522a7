"""The status that a run leads with."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.evaluation.own_backtests import MODEL
from hortcast.evaluation.status import Evidence, status_of
from hortcast.pipeline.run import run
from hortcast.report.climate import forecast_section
from hortcast.report.track_record import losses_to_baselines
from hortcast.simulate.demo import TIMEZONE, demo_site

HOUR = pd.Timedelta(hours=1)


def ran(hourly, out, hours_later=1):
    site = hc.Site.from_frames(hourly, timezone=TIMEZONE)
    summary = run(site, out, model="yesterday", now=hourly.index[-1] + hours_later * HOUR)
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


def test_bands_that_have_not_held_are_not_proven():
    site = demo_site(5)
    forecast = hc.fit(site, model="yesterday").predict(site)
    evidence = dict.fromkeys(forecast.variables, Evidence(60, 30, 0.9))
    assert status_of(site, forecast, evidence).state == "ok"
    status = status_of(site, forecast, evidence | {"co2": Evidence(60, 30, 0.62)})
    assert (status.state, "CO₂ 62 %" in status.reasons[0]) == ("untested", True)


def test_the_warning_goes_by_the_mean_error_that_is_quoted():
    rows = [
        (MODEL, "co2", 1.22, 0.9),
        ("rule", "co2", 1, 1),
        (MODEL, "temp_air", 0.9, 1.09),
        ("rule", "temp_air", 1, 1),
    ]
    assert losses_to_baselines(pd.DataFrame(rows, columns=["model", "variable", "mae", "crps"])) == {
        "co2": "rule"
    }


def test_the_highest_is_each_paths_own():
    site = demo_site(5)
    forecast = hc.fit(site, model="yesterday").predict(site, samples=240)
    peaks = np.full((240, 24, 1), 20.0)
    peaks[np.arange(240), np.arange(240) % 24] = 30  # every path peaks at 30, and every hour's median is 20
    section = forecast_section(
        site, replace(forecast, variables=["temp_air"], samples=peaks), "", [], True, []
    )
    assert re.search(r"highest about 30\.0\s°C", section.blocks[1].items[0])


def test_a_temperature_that_drops_to_zero_and_stays_is_no_frost(tmp_path):
    hourly = demo_site(6).hourly.copy()
    hourly.iloc[-48:, 0] = 0
    summary = ran(hourly, tmp_path)[0]
    assert summary["status"]["state"] == "partly_blind"
    assert "cold" in summary["risks"]["not_judged"]
