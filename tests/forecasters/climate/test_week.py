from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.glossary import WEATHER
from hortcast.messages import Message
from hortcast.simulate.demo import demo_site
from hortcast.targets.week import days_of

ZONE = "Europe/Amsterdam"


@pytest.fixture(scope="module")
def spring():
    """Across the change of clock on 30 March."""
    return demo_site(84)


@pytest.fixture(scope="module")
def model(spring):
    return hc.fit(spring.before("2025-03-20"), "climate", "pretrained")


def test_a_days_figures_by_hand():
    times = pd.date_range("2025-05-01", periods=72, freq="h", tz=ZONE)
    hourly = pd.DataFrame(
        {"temp_air": 15 + times.hour / 2, "relative_humidity": 70.0 + times.hour % 2, "radiation": 100.0},
        times,
    )
    hourly.iloc[21:27, 1] = 92 + np.arange(6) / 10  # six hours over Botrytis's 90 %, across midnight
    hourly.iloc[34:37, 1] = 91 + np.arange(3) / 10  # and three, which are too few
    hourly.iloc[50:55, 0] = np.nan
    days = days_of(hc.Site.from_frames(hourly, timezone=ZONE))
    assert days.iloc[0].tolist() == pytest.approx([20.75, 15, 26.5, 8.64, 3])
    assert days["hours_at_risk"].iloc[1] == 3
    assert days.iloc[2].drop("light_sum").isna().all()


def test_the_days_are_those_of_the_hourly_forecast_and_count_todays_hours(model, spring):
    site = spring.before("2025-03-27 15:00")
    weather = spring.hourly.loc[site.hourly.index[-1] :].filter(WEATHER)
    week, hours = model.predict(site, weather, step="1D"), model.predict(site, weather, horizon=48)
    assert list(week.times) == list(pd.date_range("2025-03-27", periods=7, tz=ZONE))
    assert week.variables == ["temp_mean", "temp_min", "temp_max", "light_sum", "hours_at_risk"]
    assert (week.paths("temp_min") < week.paths("temp_mean")).all()
    assert (week.paths("temp_mean") < week.paths("temp_max")).all()
    assert week.paths("temp_max")[:, 0].min() >= site.hourly["temp_air"].iloc[-15:].max()
    assert week.paths("temp_mean")[:, 1].mean() == pytest.approx(
        hours.paths("temp_air")[:, 9:33].mean(), abs=0.02
    )
    assert week.paths("light_sum")[0] == pytest.approx(
        days_of(spring)["light_sum"]["2025-03-27":].iloc[:7].to_numpy()
    )
    doubtful = model.predict(site, weather, step="1D", measured_weather=False)
    assert (doubtful.sigma[-1, [0, 3]] > week.sigma[-1, [0, 3]]).all()


def test_a_plan_for_the_last_days_moves_only_those(model, spring):
    site = spring.before("2025-03-20")
    usual = hc.usual_plan(site, None, hours=168)
    cooler = usual.assign(setpoint_heating=usual["setpoint_heating"] - 2 * (np.arange(168) >= 120))
    before, after = (
        model.predict(site, plan=plan, step="1D").paths("temp_min").mean(axis=0) for plan in (usual, cooler)
    )
    assert after[:5] == pytest.approx(before[:5], abs=0.02)
    assert (after[5:] < before[5:] - 0.7).all()


def test_hours_at_risk_follow_the_sites_limits_and_are_never_a_silent_zero(model, spring):
    site = spring.before("2025-03-20")
    always = replace(site, config=SiteConfig(risks={"cold": {"below": 40}}))
    assert (model.predict(always, step="1D").paths("hours_at_risk") == 24).all()
    dry = replace(site, hourly=site.hourly.drop(columns="relative_humidity"))
    made = model.predict(dry, step="1D")
    assert "hours_at_risk" not in made.variables
    assert Message("forecast.no_hours_at_risk") in made.notes


def test_given_the_weather_it_beats_last_week(spring):
    past = hc.backtest(spring, "climate", {"ours": "pretrained"}, step="1D", measured_weather=True, refits=1)
    scores = past.summary().set_index(["model", "variable"]).sort_index()
    assert scores["crps"]["ours", "temp_mean"] < scores["crps"]["last_week", "temp_mean"]
    assert 0.75 < scores["coverage_90"]["ours"].filter(like="temp").mean() < 0.99


def test_todays_measured_light_counts_and_its_gaps_are_not_safe(model, spring):
    site = spring.before("2025-03-20 23:00")
    measured = days_of(spring).loc["2025-03-20"]
    assert model.predict(site, step="1D").paths("light_sum")[:, 0] == pytest.approx(
        measured["light_sum"], rel=1e-3
    )
    hourly = site.hourly.assign(relative_humidity=site.hourly["relative_humidity"] / 20 + 92)
    hourly.iloc[-23:-3, hourly.columns.get_indexer(["temp_air", "relative_humidity"])] = np.nan
    made = model.predict(replace(site, hourly=hourly), step="1D")
    assert made.paths("hours_at_risk")[:, 0].min() >= 23
    assert Message("forecast.gaps_today", variable="relative_humidity", hours=20) in made.notes
    assert np.median(made.paths("temp_min")[:, 0]) == pytest.approx(measured["temp_min"], abs=1.5)
