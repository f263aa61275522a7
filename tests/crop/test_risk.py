import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hortcast import Forecast, Outlook, Site
from hortcast.config import SiteConfig
from hortcast.crop import air
from hortcast.crop.risk import assess, chance, happened, with_moist_air
from hortcast.evaluation.replay import Replay
from hortcast.evaluation.risks import RiskRecord, chances_of, risk_records
from hortcast.evaluation.track_record import past_forecasts
from hortcast.messages import IN_REPORT, Amount
from hortcast.pipeline.bulletin import HOURS
from hortcast.pipeline.issuing import issue
from hortcast.report.page import Grid, Section, render
from hortcast.report.risk import reliability_charts, risk_section

ORIGIN = pd.Timestamp("2024-06-15 12:00", tz="Europe/Amsterdam").tz_convert("UTC")
HOUR = pd.Timedelta(hours=1)
MILD = {"temp_air": 20.0, "relative_humidity": 75.0, "co2": 600.0}


def mild_site(**config):
    hours = pd.date_range(ORIGIN - 240 * HOUR, periods=480, freq="h")
    empty = Site.from_frames(timezone="Europe/Amsterdam", config=SiteConfig(**config))
    return replace(empty, hourly=pd.DataFrame(MILD, hours))  # screening would call these sensors stuck


def mild_forecast(origin=ORIGIN, variables=tuple(MILD)):
    samples = np.tile([MILD[name] for name in variables], (10, 24, 1))
    return Forecast(pd.date_range(origin, periods=24, freq="h"), list(variables), samples, "Europe/Amsterdam")


def set_humidity(site, first, hours, value):
    site.hourly.loc[ORIGIN + first * HOUR : ORIGIN + (first + hours - 1) * HOUR, "relative_humidity"] = value


def risk(name, site, forecast):
    return next(risk for risk in assess(site, forecast) if risk.name == name)


def issued(site, forecast, past=()):
    """What a bulletin makes of that forecast."""
    model = SimpleNamespace(predict=lambda *given, **options: forecast, description="")
    options = {"models": {"climate": model}, "past": {"climate": past}}
    return issue(site, Outlook.of(site), forecast.times[0], [HOURS], **options)[HOURS]


def test_only_paths_with_an_unbroken_spell_of_more_than_the_hours_count(told):
    forecast = mild_forecast()
    humidity = forecast.paths("relative_humidity")
    humidity[:7, 14:19] = 93
    humidity[7, 14:18] = 93
    humidity[8, ::2] = 93
    humidity[9] = 90
    statement = risk("botrytis", mild_site(), forecast).statement
    assert told(statement, "risk.statement", onset=ORIGIN + 14 * HOUR, under_way=False)
    assert told(statement, "risk.chance", share=0.7)
    assert told(statement, "risk.rule_spell", hours=4)
    assert told(statement, "risk.level_relative_humidity", is_above=True, threshold=Amount(90, "%"))
    assert statement == "70 % chance of more than 4 hours above 90 % humidity, from about Sun 02:00"


def test_a_spell_under_way_counts_its_measured_hours_unless_a_gap_breaks_it(told):
    site, forecast = mild_site(), mild_forecast()
    forecast.paths("relative_humidity")[:5, :2] = 93
    set_humidity(site, -3, 3, 93)
    assert told(
        risk("botrytis", site, forecast).statement, "risk.statement", onset=ORIGIN - 3 * HOUR, under_way=True
    )
    assert risk("botrytis", site, forecast).probability == 0.5
    set_humidity(site, -2, 1, np.nan)
    assert risk("botrytis", site, forecast).probability == 0


def test_a_spell_that_has_ended_is_no_risk_but_counts_for_last_week():
    site = mild_site()
    set_humidity(site, -6, 6, 93)
    set_humidity(site, -160, 6, 93)
    set_humidity(site, -180, 6, 93)  # more than a week ago
    botrytis = risk("botrytis", site, mild_forecast())
    assert (botrytis.probability, botrytis.last_week) == (0, 2 / 7)


def test_nothing_from_the_origin_on_changes_a_risk():
    site, forecast = mild_site(crop="tomato"), mild_forecast()
    before = assess(site, forecast)
    site.hourly.loc[ORIGIN:] = [40, 99, 100]
    assert assess(site, forecast) == before


def test_vpd_is_judged_path_by_path():
    forecast = mild_forecast()
    forecast.samples[:3, :, :2] = [30, 75]
    forecast.samples[3:6, :, :2] = [20, 50]
    forecast.samples[6, :, :2] = [30, 50]  # neither warm air nor dry air alone passes 1.5 kPa
    assert risk("vpd_high", mild_site(), forecast).probability == 0.1
    assert with_moist_air(forecast).paths("vpd")[6, 0] == air.vpd(30, 50)


def test_a_daily_mean_and_a_lack_of_humid_night_hours():
    forecast = mild_forecast()
    forecast.paths("temp_air")[:4, :12] = 31.5
    forecast.paths("temp_air")[4:, :12] = 30.5
    assert risk("warm_day", mild_site(crop="tomato"), forecast).probability == 0.4
    forecast.paths("relative_humidity")[:2, [12, 14, 16]] = 95
    forecast.paths("relative_humidity")[2:, :4] = 96  # in the afternoon, when it does not help
    assert risk("tip_burn", mild_site(crop="strawberry"), forecast).probability == 0.8


def test_the_onset_is_on_the_local_clock_across_a_clock_change():
    forecast = mild_forecast(pd.Timestamp("2024-10-26 18:00", tz="UTC"))
    forecast.paths("relative_humidity")[:, 9:15] = 93
    onset = risk("botrytis", mild_site(), forecast).statement.values["onset"]
    assert onset.isoformat() == "2024-10-27T04:00:00+01:00"


def test_a_day_with_a_gap_has_no_outcome():
    site = mild_site()
    risks = assess(site, mild_forecast())
    origins = pd.date_range(ORIGIN, periods=3, freq="24h")
    set_humidity(site, 3, 5, 93)
    set_humidity(site, 50, 5, 93)
    set_humidity(site, 70, 1, np.nan)
    np.testing.assert_equal(happened(site, risks[0].limit, origins, 24), [1, 0, np.nan])
    records = risk_records(site, {int(origin.timestamp()): chances_of(risks) for origin in origins}, 24)
    assert (records["botrytis"].outcome.tolist(), records["cold"].outcome.tolist()) == ([1, 0], [0, 0, 0])


def test_brier_scores_and_reliability_by_hand():
    record = RiskRecord(np.array([0.8, 0.8, 0.0, 0.0]), np.full(4, 0.5), np.array([1.0, 0, 0, 0]))
    assert (record.brier, record.brier_last_week) == pytest.approx((0.17, 0.25))
    assert record.reliability().to_numpy().tolist() == [[0, 0, 2], [0.8, 0.5, 2]]


def test_words_never_promise_certainty():
    assert [(said.code, said.values) for said in map(chance, (0, 0.06, 0.68, 1))] == [
        ("risk.very_unlikely", {}),
        ("risk.chance", {"share": 0.05}),
        ("risk.chance", {"share": 0.7}),
        ("risk.very_likely", {}),
    ]


@pytest.mark.parametrize(
    ("variables", "judged"), [(["temp_air"], {"heat_stress", "cold"}), (["co2"], {"co2_depletion"})]
)
def test_a_site_with_one_sensor_is_told_what_was_not_judged(told, variables, judged):
    site = mild_site()
    climate = issued(replace(site, hourly=site.hourly[variables]), mild_forecast(variables=variables))
    assert {risk.name for risk in climate.risks} == judged
    assert "botrytis" in climate.not_judged
    (line,) = told(risk_section(climate, IN_REPORT), "report.no_sensor_for")
    assert line.values["risks"] == [limit.label for limit in climate.not_judged.values()]


def test_a_risk_whose_sensor_has_failed_keeps_its_card():
    site = mild_site()
    set_humidity(site, -10, 10, np.nan)
    section = risk_section(issued(site, mild_forecast()), IN_REPORT)
    assert "<strong>Botrytis</strong> <b>Not judged</b>" in render("", "", [section])


def test_the_report_owns_up_when_last_weeks_rate_did_better(page):
    site = mild_site(risks={"botrytis": {"label": "<b>Mould</b>"}})
    for day in range(-10, 10):
        set_humidity(site, 24 * day + 14, 6, 93)
    forecasts = [replace(mild_forecast(ORIGIN + 24 * day * HOUR), weather=("temp_out",)) for day in range(7)]
    for forecast in forecasts:
        forecast.paths("relative_humidity")[:7, 14:20] = 93
    climate = issued(
        site, forecasts[-1], past_forecasts(site, Replay(forecasts[:-1], [], measured_weather=True))
    )
    record = climate.risk_records["botrytis"]
    scores = json.loads(json.dumps(record.summary(), allow_nan=False))
    assert (scores["brier"], scores["brier_last_week"]) == pytest.approx((0.09, 0))
    reliability = Section("Backtest", [Grid(reliability_charts({"<b>Mould</b>": record}, IN_REPORT))])
    page.set_content(render("Report", "", [risk_section(climate, IN_REPORT), reliability]))
    assert page.inner_text(".chance.high strong") == "<b>Mould</b>"
    assert "70 % chance" in page.inner_text(".chance.high")
    assert page.inner_text(".chance.high").endswith("the better guide: it happened on 100 % of days.")
    assert page.locator("figure svg", has_text="<b>Mould</b>").is_visible()
    page.click("summary")
    assert "the weather that really came" in page.inner_text(".note")
