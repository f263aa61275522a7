import json

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.errors import NotEnoughData
from hortcast.forecasters.catalogue import MODELS
from hortcast.glossary import CLIMATE, WEATHER
from hortcast.messages import Message
from hortcast.periods import name_hours


@pytest.fixture(scope="module", params=MODELS["climate"])
def model(request, site):
    quick = {"epochs": 2} if request.param in ("cnn", "lstm") else {}
    return hc.fit(site, "climate", request.param, **quick)


@pytest.fixture(scope="module")
def network(site):
    return hc.fit(site, "climate", "pretrained")


def with_hourly(site, hourly):
    return hc.Site.from_frames(hourly, timezone=site.timezone)


def test_a_forecast_starts_where_the_data_ends(model, site, weather):
    forecast = model.predict(site, weather)
    assert forecast.times.equals(weather.index[:24])
    assert forecast.variables == list(CLIMATE)
    assert forecast.samples.shape == (1000, 24, 3)
    assert (np.diff(forecast.quantiles([0.05, 0.5, 0.95])) > 0).all()
    frame = forecast.to_frame()
    assert list(frame) == ["time", "variable", "q05", "q25", "q50", "q75", "q95"]
    assert frame["time"][0].isoformat() == "2025-02-03T00:00:00+01:00"
    assert frame["q50"][4] == pytest.approx(np.median(forecast.samples[:, 1, 1]))


def test_a_saved_model_forecasts_the_same(model, site, weather, tmp_path):
    model.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", "model.safetensors"}
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 5
    np.testing.assert_array_equal(
        hc.load(tmp_path).predict(site, weather).samples, model.predict(site, weather).samples
    )


@pytest.mark.parametrize("seed", range(3))
def test_gaps_and_saturation_never_give_nan_or_impossible_values(model, site, seed):
    rng, hourly = np.random.default_rng(seed), site.hourly.copy()
    humidity = hourly["relative_humidity"]
    hourly["relative_humidity"] = (humidity + 100 - humidity.iloc[-100:].quantile(0.7)).clip(upper=100)
    hourly = hourly.mask(rng.random(hourly.shape) < 0.3)
    hourly.iloc[-200 + 60 * seed : -130 + 60 * seed] = np.nan
    forecast = model.predict(with_hourly(site, hourly.iloc[-300:]))
    assert np.isfinite(forecast.samples).all()
    assert 0 <= forecast.paths("relative_humidity").min() < forecast.paths("relative_humidity").max() == 100


def test_a_dead_sensor_is_declared_not_forecast(model, site):
    hourly = site.hourly.copy()
    hourly.loc[hourly.index[-100:], "co2"] = np.nan
    forecast = model.predict(with_hourly(site, hourly))
    assert forecast.variables == ["temp_air", "relative_humidity"]
    assert forecast.notes[0] == Message("forecast.variable_not_live", variable="co2")


def test_a_forecast_from_the_first_hours_after_a_long_gap_says_so(network, site):
    restart = site.hourly.iloc[-14:].shift(150, freq="D")
    notes = network.predict(with_hourly(site, pd.concat([site.hourly, restart]))).notes
    assert (notes[0].code, notes[0].values["hours"]) == ("forecast.few_recent_hours", 14)


def test_readings_every_three_hours_are_backtested_with_honest_bands(whole):
    sparse = with_hourly(whole, whole.hourly.iloc[::3])
    rows = hc.backtest(sparse, models={"ours": "pretrained"}, baselines=False).outcomes
    rows = rows.query("variable != 'joint'")
    assert rows["origin"].nunique() >= 4
    assert set(rows["lead"]) == set(range(3, 25, 3))  # hours that were bridged are never scored
    assert rows["coverage_90"].mean() > 0.78


def test_the_weather_rows_beyond_the_climate_are_not_read_as_history(model, site, weather):
    longer = with_hourly(site, pd.concat([site.hourly, weather]))
    np.testing.assert_array_equal(model.predict(longer).samples, model.predict(site).samples)


@pytest.mark.parametrize("name", ["default", "cnn", "yesterday"])
def test_a_site_with_temperature_alone_gets_a_forecast(name, site, weather):
    bare = with_hourly(site, site.hourly[["temp_air"]].iloc[-200:])
    forecast = hc.fit(bare, "climate", name).predict(bare, weather)
    assert forecast.variables == ["temp_air"]
    assert np.abs(np.median(forecast.samples) - site.hourly["temp_air"].iloc[-48:].median()) < 2
    assert forecast.notes[0].code == "outlook.weather_unused"


def test_baselines_by_hand(site):
    past = site.hourly[list(CLIMATE)].to_numpy()
    expected = {"persistence": past[[-1] * 48], "yesterday": np.tile(past[-24:], (2, 1))}
    expected["last_week"] = np.tile(past[-168:].reshape(7, 24, 3).mean(axis=0), (2, 1))
    for name, centre in expected.items():
        median = hc.fit(site, "climate", name).predict(site, horizon=48).quantiles([0.5])[..., 0]
        np.testing.assert_allclose(median, centre, rtol=1e-3)


def test_a_gap_stays_a_gap(site):
    hourly = site.hourly.drop(site.hourly.index[-10:-4])
    gapped = with_hourly(site, hourly)
    median = hc.fit(gapped, "climate", "yesterday").predict(gapped).quantiles([0.5])[:, 0, 0]
    temperature = site.hourly["temp_air"].to_numpy()
    np.testing.assert_allclose(
        median, [*temperature[-24:-10], *temperature[-34:-28], *temperature[-4:]], rtol=1e-3
    )


def test_hours_without_weather_are_named_and_wider(network, site, weather):
    whole, partial = network.predict(site, weather), network.predict(site, weather.iloc[:8])
    assert whole.notes == ()
    assert partial.notes[0].code == "outlook.hours_lacking"
    assert partial.notes[0].values["hours"] == name_hours(partial.times[8:].tz_convert(site.timezone))
    assert (partial.sigma[8:] / whole.sigma[8:]).mean() > 1


def test_a_weather_forecast_is_trusted_less_than_measured_weather(network, site, weather):
    exact, forecast = (network.predict(site, weather, measured_weather=flag).sigma for flag in (True, False))
    assert (forecast / exact).mean() > 1


def test_weather_as_users_have_it_gives_the_same_forecast(network, site, weather):
    expected = network.predict(site, weather).samples
    shuffled = weather.tz_convert("Asia/Seoul").sample(frac=1, random_state=0).assign(comment="fine")
    for variant in (shuffled, weather.resample("15min").ffill(), pd.concat([site.hourly, weather])):
        np.testing.assert_allclose(network.predict(site, variant).samples, expected, rtol=1e-5)


def test_daily_weather_is_spread_over_the_hours(site, whole):
    ahead = hc.Outlook.of(site, whole.daily.iloc[-2:]).hours(site, whole.hourly.index[-48:-24])
    radiation = ahead[:, WEATHER.index("radiation")]
    assert radiation[0] == 0
    assert radiation.mean() == pytest.approx(whole.daily["radiation"].iloc[-2], rel=0.01)
    assert ahead[:, 0].mean() == pytest.approx(whole.daily["temp_out"].iloc[-2], abs=0.01)


def test_many_sites_at_once_match_one_at_a_time(network, site, whole, weather):
    together = network.predict_many([site, site, whole], [weather, whole.daily, None])[::2]
    for forecast, alone in zip(
        together, (network.predict(site, weather), network.predict(whole)), strict=True
    ):
        assert forecast.times.equals(alone.times)
        np.testing.assert_allclose(forecast.quantiles([0.1, 0.9]), alone.quantiles([0.1, 0.9]), rtol=1e-4)


def test_bad_requests_say_what_to_do(refused, network, site, weather, tmp_path):
    with refused("forecast.horizon_out_of_range", longest=48, step="hour"):
        network.predict(site, horizon=49)
    with refused("quality.needs_times"):
        network.predict(site, weather.reset_index(drop=True))
    with refused("outlook.no_weather_columns"):
        network.predict(site, weather.add_prefix("x"))
    with refused("forecast.unknown_model", models=list(MODELS["climate"])):
        hc.fit(site, "climate", "prophet")
    with refused("forecast.too_few_hours", NotEnoughData, hours=30):
        hc.fit(with_hourly(site, site.hourly.iloc[:30]))
    with refused("forecast.no_inside_climate"):
        hc.fit(with_hourly(site, weather))
    (tmp_path / "model.safetensors").write_bytes(b"\x80\x04not a model")
    with refused("storage.damaged_model", where=tmp_path):
        hc.load(tmp_path)


def test_a_three_hourly_forecast_is_bridged_and_nonsense_is_left_out(site, weather):
    sparse = weather.iloc[:13:3].assign(temp_out=[0.0, 3, 6, -9999, 12])
    ahead = hc.Outlook.of(site, sparse).hours(site, weather.index[:24])[:, 0]
    np.testing.assert_allclose(ahead, [*range(13), *[np.nan] * 11])
