from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.messages import Message
from hortcast.simulate.demo import demo_site


@pytest.fixture(scope="module")
def house():
    return demo_site(9)


def model(predict):
    return lambda site: SimpleNamespace(predict=predict)


@pytest.mark.parametrize(
    "predict",
    [
        lambda site: site.daily["heat"].iloc[-1],
        lambda site, horizon: [site.daily["heat"].iloc[-1]] * horizon,
        lambda site, ahead: np.full((7, 1), site.daily["heat"].iloc[-1]),
        lambda site, weather=None, **more: pd.Series(
            site.daily["heat"].iloc[-1], pd.date_range(site.daily.index[-1], periods=10)
        ),
    ],
    ids=["number", "list", "array", "series"],
)
def test_a_point_forecaster_is_scored_beside_ours(season, site_of, predict):
    table = season(30)
    result = hc.backtest(site_of(table), "heat", models={"ours": "default", "mine": model(predict)})
    scores = result.scores.set_index(["model", "lead"])
    assert list(result.replays) == ["ours", "mine", "yesterday", "last_week"]
    assert len(scores) == 4 * 7
    origins = pd.DatetimeIndex(result.forecasts["origin"].unique()).tz_localize(None)
    errors = (table["heat"].shift(-2) - table["heat"].shift(1))[origins]
    assert scores.loc["mine", 3][["mae", "crps", "rmse"]].tolist() == pytest.approx(
        [errors.abs().mean(), errors.abs().mean(), np.sqrt((errors**2).mean())]
    )
    assert scores.loc["mine", "coverage_90"].isna().all()
    assert scores.loc["ours", "coverage_90"].notna().all()
    assert scores["outcomes"].eq(len(origins)).all()


def test_a_climate_model_may_give_one_variable_or_hand_back_the_last_day(house):
    models = {
        "one": model(lambda site: site.hourly["temp_air"].tail(24)),
        "all": model(lambda site: site.hourly[["temp_air", "relative_humidity", "co2"]].tail(24).to_numpy()),
    }
    errors = hc.backtest(house, models=models).summary().set_index(["model", "variable"])["mae"]
    assert list(errors["one"].index) == ["temp_air"]
    assert errors["one", "temp_air"] == errors["all", "temp_air"]
    assert errors["all"].to_numpy() == pytest.approx(errors["yesterday"].to_numpy(), rel=1e-2)


def test_a_harvest_model_gets_the_picks_only_when_they_are_given(season, site_of):
    seen = []
    mine = model(lambda site, picks=None: seen.append(picks) or 1.0)
    site = site_of(season(70))
    assert set(hc.backtest(site, "harvest", {"mine": mine}).scores["lead"]) == {1, 2, 3, 4}
    assert all(picks is None for picks in seen)
    hc.backtest(site, "harvest", {"mine": mine}, known_picks=True)
    assert seen[-1] == list(site.harvests["date"])


def test_no_model_sees_its_origin_and_the_weather_is_owned_up_to(season, site_of):
    seen = []

    def fit(known):
        def predict(site, weather):
            seen.append((known.daily.index[-1], site.daily.index[-1], weather.index[0], list(weather)))
            return 0.1 * (20 - weather["temp_out"])

        return SimpleNamespace(predict=predict)

    result = hc.backtest(site_of(season(30)), "heat", {"mine": fit}, measured_weather=True, refits=2)
    assert len({row[0] for row in seen}) == 2
    assert all(fitted <= known == first - pd.Timedelta(days=1) for fitted, known, first, _ in seen)
    assert seen[0][3] == ["temp_out", "radiation", "wind_speed"]
    scores = result.summary().set_index("model")
    assert scores["measured_weather"].to_dict() == {"mine": True, "yesterday": False, "last_week": False}
    assert scores["mae"]["mine"] < 0.06
    assert Message("backtest.given_weather", models=["mine"]) in repr(result)


def test_a_model_cannot_flatter_itself_by_skipping_hard_days(season, site_of):
    shy = model(lambda site: [1.0, 1.0, *[np.nan] * 5])
    scores = hc.backtest(site_of(season(30)), "heat", {"shy": shy}).scores
    assert set(scores["lead"]) == {1, 2}


def test_mistakes_are_named(refused, season, site_of, house):
    site = site_of(season(30))
    with refused("backtest.already_fitted"):
        hc.backtest(site, "heat", {"mine": hc.fit(site, "heat")})
    with refused("backtest.other_shape", steps=7, variables=["heat"]):
        hc.backtest(site, "heat", {"mine": model(lambda site: [1, 2])})
    with refused("backtest.other_shape", shape=(24,)):
        hc.backtest(house, models={"mine": model(lambda site: np.zeros(24))})
    with refused("backtest.too_few_forecasts", hc.NotEnoughData, count=1):
        hc.backtest(site_of(season(14)), "heat")


def test_results_plot_and_describe_themselves(house, season, site_of):
    forecast = hc.fit(house, model="yesterday").predict(house)
    assert [axes.get_title("left") for axes in forecast.plot().axes] == [
        "Temperature (°C)",
        "Humidity (%)",
        "CO₂ (ppm)",
    ]
    assert repr(forecast).startswith("Forecast of climate: 24 hours from 2025-01-22 00:00 CET, 1000 paths")
    site = site_of(season(70))
    harvest = hc.fit(site, "harvest")
    assert repr(harvest) == "<FruitGrowth of harvest: default>"
    (axes,) = harvest.predict(site).plot(site).axes
    assert [line.get_label() for line in axes.lines] == ["Measured", "Forecast"]
    assert harvest.predict(site).step == pd.Timedelta(days=7)
    result = hc.backtest(site, "heat", {}, origins=["2024-10-01"])
    (axes,) = result.plot().axes
    assert axes.lines[0].get_ydata() == pytest.approx(result.scores["crps"][:7])
    assert "daily, 2024-08-24 to 2024-11-01: temp_out" in repr(site)


def test_a_site_is_cut_at_a_date_on_its_own_clock(refused, house):
    for time in ("2025-01-17", pd.Timestamp("2025-01-17").date(), "2025-01-16 23:00Z"):
        assert house.before(time).hourly.index[-1] == pd.Timestamp("2025-01-16 22:00Z")
    with refused("quality.not_a_time", given="10/01/2025"):
        house.before("10/01/2025")


@pytest.mark.parametrize(
    ("target", "fit", "code", "values"),
    [
        (
            "heat",
            lambda site: hc.fit(site, "electricity"),
            "backtest.other_forecast",
            {"wanted": ["heat"], "step": "day"},
        ),
        ("heat", model(lambda site: None), "backtest.returned_none", {}),
        (
            "harvest",
            model(lambda site: pd.Series(0.2, pd.date_range("2024-10-01", periods=28))),
            "backtest.other_times",
            {"step": "week"},
        ),
    ],
)
def test_a_forecast_of_something_else_is_not_scored(refused, season, site_of, target, fit, code, values):
    with refused(code, **values) as caught:
        hc.backtest(site_of(season(70)), target, {"mine": fit}, origins="2024-10-01")
    assert caught.value.message.values["model"] == "mine"


def test_scores_in_different_units_are_not_averaged(house):
    result = hc.backtest(house, models={"one": model(lambda site: site.hourly["temp_air"].tail(24))})
    for joint in (False, True):
        table = result.summary(["model"], joint).set_index("model")
        assert table.loc["yesterday", ["rmse", "mae", "r2", "crps", "nll"]].isna().all()
        assert 0.5 < table["coverage_90"]["yesterday"] <= 1
        assert table["mae"]["one"] == result.summary()["mae"][0]
    assert result.summary(joint=True).query("variable == 'joint'")["nll"].notna().all()


def test_cultivars_share_a_unit(season, site_of):
    picks = season(70)["harvest"].dropna().rename_axis("date").reset_index()
    harvests = pd.concat([picks.assign(cultivar=name) for name in ("Axiany", "Merlice")])
    result = hc.backtest(site_of(season(70).drop(columns="harvest"), harvests=harvests), "harvest", {})
    assert result.summary()["mae"].tolist() == pytest.approx(
        [result.summary(["model"])["mae"][0]] * 2, rel=0.1
    )
