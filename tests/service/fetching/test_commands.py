"""A house with no outside sensors, in the library and at the terminal."""

import json

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.pipeline.ahead import gather
from hortcast.weather import fetch_past_weather, fetch_weather, on_demand
from hortcast.weather.fetched import outdated

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
CONFIG = SiteConfig(location={"latitude": 52.03, "longitude": 4.53, "fetch_weather": True})


def house(rows):
    return hc.Site.from_frames(rows, timezone="UTC", config=CONFIG)


def test_a_run_warns_a_house_without_outside_sensors_of_a_bitter_night(tunnel, cold_snap, hortcast, tmp_path):
    rows = tunnel(8)
    (exports := tmp_path / "exports").mkdir()
    rows.to_csv(exports / "logger.csv")
    (exports / "site.toml").write_text(
        'timezone = "UTC"\ncrop = "tomato"\nlocation = {latitude = 52.03, longitude = 4.53, fetch_weather = true}'
    )
    cold_snap()
    done = hortcast("run", exports, "--model", "pretrained", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    forecast = pd.read_csv(tmp_path / "out/forecast-climate.csv").query("variable == 'temp_air'")
    assert rows["temp_air"].min() > 3
    assert forecast["q50"].min() < -3
    report = (tmp_path / "out/report.html").read_text()
    assert "Open-Meteo.com (CC BY 4.0)" in report
    assert "modelled for its place" in report
    quality = json.dumps(json.loads((tmp_path / "out/summary.json").read_text())["quality"])
    assert ("temp_air" in quality, "temp_out" in quality) == (True, False)


def test_the_modelled_past_is_learnt_from_and_is_no_measurement(tunnel, outside):
    measured = house(tunnel(20))
    site, note = fetch_past_weather(measured)
    assert int(outside.asked("/v1/forecast")[0]["past_days"]) >= 20
    assert "weather.learnt_from_model" in note.codes
    pd.testing.assert_frame_equal(site.hourly, measured.hourly)
    pd.testing.assert_frame_equal(site.daily, measured.daily)
    came = outside.weather.loc[site.hourly.index]
    np.testing.assert_allclose(site.for_models.hourly[came.columns], came, atol=0.06)

    model, ahead = hc.fit(site, "climate", "pretrained"), fetch_weather(site)[0]
    truth = (outside.weather["temp_out"] + 2 + 0.025 * outside.weather["radiation"]).ewm(alpha=0.6).mean()
    errors = []
    for known in (site, measured):
        made = model.predict(known, ahead, measured_weather=False)
        errors.append(np.abs(np.median(made.samples[..., 0], axis=0) - truth[made.times]).mean())
    assert errors[0] < 0.6 * errors[1]


def test_the_houses_own_sensor_comes_first_and_corrects_the_model(tunnel, outside):
    rows = tunnel(20)
    rows["temp_out"] = (outside.weather["temp_out"] - 2).round(1)  # it stands in a hollow
    rows.iloc[-30:-10, -1] = np.nan
    site, outlook, source = gather(house(rows))
    assert "weather.own_sensors_first" in source.codes
    filled = site.for_models.hourly["temp_out"]
    np.testing.assert_allclose(filled.iloc[:-30], rows["temp_out"].iloc[:-30], atol=1e-4)
    assert site.hourly["temp_out"].iloc[-30:-10].isna().all()
    times = pd.date_range(rows.index[-30], periods=54, freq="h")
    seen = np.r_[filled.iloc[-30:], outlook.hours(site, times[30:])[:, 0]]
    np.testing.assert_allclose(seen, outside.weather.loc[times, "temp_out"] - 2, atol=0.4)


def test_an_old_record_gets_its_own_weather_and_says_that_it_is_hindsight(tunnel, outside):
    rows = tunnel(10).shift(-200, "D")
    outside.weather = outside.weather.shift(-200, "D")
    site, outlook, source = gather(house(rows))
    (asked,) = outside.asked("/v1/forecast")
    assert asked["start_date"] <= f"{rows.index[0]:%F}" < f"{rows.index[-1]:%F}" < asked["end_date"]
    assert site.for_models.hourly["temp_out"].notna().all()
    assert site.modelled.hours.index[-1] == rows.index[-1]
    assert "temp_out" in outlook.weather
    assert "weather.hindsight" in source.codes


def test_a_replay_has_the_forecast_that_an_earlier_run_kept_and_not_what_came(
    tunnel, outside, greenhouse, cold_snap
):
    now, came = greenhouse.now, outside.weather.copy()
    greenhouse.now = then = now - 2 * DAY
    earlier = house(tunnel(8))
    cold_snap()  # which never came
    on_demand.fetch_for(earlier, then)
    greenhouse.now, outside.weather = now, came

    site = gather(house(tunnel(10))).site
    origins = [then - HOUR, then]
    replay = hc.backtest(site, models={"own": "pretrained"}, origins=origins, baselines=False).replays["own"]
    assert (replay.as_issued, replay.measured_weather) == ({then}, False)
    blind, warned = (np.median(made.samples[..., 0], axis=0).min() for made in replay.forecasts)
    assert warned < blind - 8

    _, outlook, source = gather(earlier, is_replay=True)
    assert outlook.weather["temp_out"].min() == pytest.approx(-18)
    assert "weather.replay_is_as_issued" in source.codes
    _, outlook, source = gather(earlier.before(then - HOUR), is_replay=True)
    assert outlook.weather == {}
    assert "weather.replay_is_blind" in source.codes


def test_older_forecasts_are_thinned_to_one_a_model_run_and_then_one_a_day():
    now = pd.Timestamp("2026-06-01 00:00Z")
    issued = pd.date_range(end=now, periods=500 * 24, freq="h")
    kept = issued.difference(sorted(outdated(issued, now)))
    a_day = pd.Series(1, kept).resample("D").sum()
    assert [a_day.get(now - days * DAY, 0) for days in (1, 3, 4, 90, 91, 400, 401)] == [24, 24, 4, 4, 1, 1, 0]
    assert outdated(kept, now) == outdated([], now) == set()
