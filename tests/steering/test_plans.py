from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.forecasters.energy.unmetered import estimate
from hortcast.messages import Amount, Message

TARGETS = ["climate", "heat", "electricity", "harvest"]


def test_the_usual_plan_repeats_a_steady_growers_day_and_passes_over_an_odd_one(site, weather):
    line = pd.Series(16.0 + 4 * site.hourly.index.hour.isin(range(6, 18)), site.hourly.index)
    line.iloc[-48:-24] += 5
    usual = hc.usual_plan(replace(site, hourly=site.hourly.assign(setpoint_heating=line)), weather, hours=50)
    assert (usual.index == pd.date_range("2025-03-02 23:00", periods=50, freq="h", tz="UTC")).all()
    np.testing.assert_array_equal(usual["setpoint_heating"], 16 + 4 * usual.index.hour.isin(range(6, 18)))
    assert list(usual) == ["setpoint_heating", "setpoint_vent", "setpoint_co2", "lamps", "screen_energy"]
    assert (usual["setpoint_vent"] >= usual["setpoint_heating"] + 1).all()


def test_the_usual_lamps_follow_the_sun_that_is_forecast(site, weather):
    house = replace(site, hourly=site.hourly.assign(lamps=100.0 * (site.hourly["radiation"] < 150)))
    noon = [hc.usual_plan(house, weather.assign(radiation=sun))["lamps"].iloc[12] for sun in (40.0, 400.0)]
    assert noon == [100, 0]


@pytest.mark.parametrize("target", TARGETS)
def test_what_a_plan_leaves_out_stays_as_usual(site, weather, usual, models, target):
    whole = usual.copy()
    whole.iloc[2:7, whole.columns.get_loc("lamps")] = 35.0
    part = whole[["lamps"]].iloc[2:7].tz_convert(site.timezone).tz_localize(None).reset_index()
    by_whole, by_part, unchanged = (
        models[target].predict(site, weather, plan=plan) for plan in (whole, part, usual)
    )
    np.testing.assert_allclose(by_part.samples, by_whole.samples, rtol=1e-5)
    assert not np.allclose(by_part.samples, unchanged.samples, rtol=1e-5)
    assert by_part.plan == ("lamps",)


@pytest.mark.parametrize("target", TARGETS)
def test_nothing_after_the_start_reaches_a_forecast_under_a_plan(
    lit_house, site, weather, usual, models, target
):
    later = lit_house.hourly.index >= usual.index[0]
    changed = replace(
        lit_house, hourly=lit_house.hourly.mask(pd.Series(later, lit_house.hourly.index), 1.0, axis=0)
    )
    first, second = (
        models[target].predict(house, weather, plan=usual).samples
        for house in (site, changed.before(usual.index[0]))
    )
    np.testing.assert_array_equal(first, second)


def test_a_heated_night_is_forecast_at_the_setpoint_that_is_planned(site, weather, usual, models):
    plan = usual[["setpoint_heating"]] + 1.5
    forecast = models["climate"].predict(site, weather, plan=plan)
    night = np.median(forecast.paths("temp_air"), axis=0)[2:5]
    np.testing.assert_allclose(night, plan["setpoint_heating"].iloc[2:5], atol=0.6)


def test_electricity_is_the_lamp_hours_times_the_power_that_the_meter_shows(site, weather, usual, models):
    plan = usual.assign(lamps=100.0 * (np.arange(len(usual)) % 24 < 10))
    days = models["electricity"].predict(site, weather, plan=plan)
    np.testing.assert_allclose(days.quantiles([0.5])[:, 0, 0], 10 * 0.060, rtol=0.02)  # the demo has 60 W/m²
    hours = models["electricity"].predict(site, weather, plan=plan, step="1h", horizon=168)
    assert (hours.step, hours.times[0]) == (pd.Timedelta(hours=1), plan.index[0])
    np.testing.assert_allclose(hours.quantiles([0.5])[:24, 0, 0], 0.06 * (np.arange(24) < 10), atol=0.002)


def test_the_hours_of_heat_add_up_to_its_days(refused, site, weather, usual, models):
    days, hours = (
        models["heat"].predict(site, weather, plan=usual, **steps)
        for steps in ({}, {"step": "h", "horizon": 168})
    )
    np.testing.assert_allclose(hours.samples.reshape(1000, 7, 24).sum(axis=-1), days.samples[..., 0])
    with refused("forecast.no_such_step", step=Message("time.hours", count=2)):
        models["heat"].predict(site, step="2h")


def test_a_day_with_a_clock_change_has_its_own_number_of_lamp_hours():
    times = pd.date_range("2025-03-10", "2025-03-29", freq="h", tz="Europe/Amsterdam", inclusive="left")
    air = 20 + np.random.default_rng(0).normal(size=len(times))
    house = hc.Site.from_frames(
        pd.DataFrame({"temp_air": air, "lamps": 100.0, "electricity": 0.1}, times),
        timezone="Europe/Amsterdam",
    )
    days = hc.fit(house, "electricity").predict(house, plan=hc.usual_plan(house), horizon=3)
    np.testing.assert_allclose(days.quantiles([0.5])[:, 0, 0], [2.4, 2.3, 2.4], rtol=0.01)


@pytest.mark.parametrize(("target", "kwh"), [("heat", 24 * 20 * 3 / 1000), ("electricity", 12 * 50 / 1000)])
def test_without_a_meter_use_is_estimated_and_says_so(told, without, target, kwh):
    house = without("heat", "electricity")
    hourly = house.hourly.assign(
        pipe_rail=house.hourly["temp_air"] + 20, lamps=100.0 * (house.hourly.index.hour < 12)
    )
    typical = hc.Site.from_frames(hourly, timezone=house.timezone)
    stated = replace(typical, config=SiteConfig(equipment={"rail_pipe_w_per_k": 3, "lamp_w_per_m2": 50}))
    vague, known = (hc.fit(each, target).predict(each) for each in (typical, stated))
    assert np.median(known.samples) == pytest.approx(kwh, rel=0.03)
    assert told(known.notes, "energy.no_meter", target=target)
    assert told(vague.notes, "energy.typical_size")
    assert np.log(vague.samples[:, 0] + 1e-9).std() > np.log(known.samples[:, 0] + 1e-9).std()


def test_an_estimate_can_be_fitted_on_months_of_real_pipes(told, shared):
    house = hc.Site.from_frames(
        pd.read_parquet(shared / "benchmark/tables/tomato-reference.parquet"), timezone="CET"
    )
    metered = pd.read_csv(shared / "benchmark/daily.csv", parse_dates=["date"], index_col="date")
    metered = metered.query("compartment == 'tomato-reference'")["heat"]
    assert (estimate(house, "heat").use - metered).abs().mean() < 0.05 * metered.mean()
    assert told(hc.fit(house, "heat").predict(house).notes, "energy.no_meter", target="heat")


def test_a_quick_crop_shows_a_change_of_light_sooner(site, weather, models):
    lost = {}
    for crop in ("cucumber", "tomato"):
        house = replace(site, config=SiteConfig(crop=crop))
        usual = hc.usual_plan(house, weather, hours=672)
        lit, dark = (
            models["harvest"].predict(house, weather, plan=plan) for plan in (usual, usual.assign(lamps=0.0))
        )
        lost[crop] = 1 - dark.samples.mean(axis=0)[:, 0] / lit.samples.mean(axis=0)[:, 0]
    assert (np.diff(lost["tomato"]) > 0).all()
    assert lost["cucumber"][1] > 3 * lost["tomato"][1] > 0


@pytest.mark.parametrize(
    ("change", "code", "values"),
    [
        (lambda plan: plan.assign(vent_lee=10.0), "plan.outcome_as_setting", {"quantity": "vent_lee"}),
        (
            lambda plan: plan.rename(columns={"lamps": "lamp"}),
            "plan.unknown_setting",
            {"settings": ["lamps"]},
        ),
        (
            lambda plan: plan.assign(lamps=140.0),
            "plan.out_of_range",
            {"low": Amount(0, "%"), "high": Amount(100, "%")},
        ),
        (lambda plan: plan.assign(lamps=1), "plan.share_for_percent", {"setting": "lamps"}),
        (lambda plan: plan.assign(lamps="on"), "quality.text_in_column", {"column": "lamps"}),
        (lambda plan: plan.assign(lamps=np.inf), "quality.infinite", {"column": "lamps"}),
        (
            lambda plan: plan.assign(screen_blackout=100.0),
            "plan.equipment_unrecorded",
            {"setting": "screen_blackout"},
        ),
        (lambda plan: plan.reset_index(drop=True), "quality.needs_times", {}),
        (lambda plan: plan.tz_localize(None).resample("D").mean(), "quality.whole_days", {}),
        (lambda plan: pd.concat([plan, plan.assign(lamps=7.0)]), "quality.rows_disagree", {}),
        (lambda plan: plan["lamps"], "plan.not_a_frame", {"kind": "Series"}),
    ],
)
def test_a_plan_that_cannot_be_is_refused_with_the_cause(refused, site, usual, models, change, code, values):
    with refused(code, **values):
        models["climate"].predict(site, plan=change(usual))


def test_lamps_that_never_burnt_are_refused_unless_the_site_file_has_them(refused, told, site, usual, models):
    dark = replace(site, hourly=site.hourly.assign(lamps=0.0))
    with refused("plan.lamps_never_burnt"):
        models["climate"].predict(dark, plan=usual)
    fitted = replace(dark, config=SiteConfig(equipment={"lamp_w_per_m2": 60}))
    assert told(models["climate"].predict(fitted, plan=usual).notes, "plan.far_outside", setting="lamps")


def test_a_plan_that_is_not_used_is_named(told, site, usual, models):
    def notes(model, plan):
        return model.predict(site, plan=plan).notes

    assert told(notes(hc.fit(site, "climate", "yesterday"), usual), "plan.unused_by_model")
    assert told(notes(hc.fit(site, "heat", "last_week"), usual), "plan.unused_by_model")
    assert told(notes(models["climate"], usual.shift(-30, freq="D")), "plan.unused_other_hours")
    humid = usual.assign(setpoint_humidity=80.0)
    assert told(notes(models["climate"], humid), "plan.settings_unrecorded", settings=["setpoint_humidity"])


def test_without_weather_heat_under_the_usual_plan_is_that_without_a_plan(site, models):
    usual = hc.usual_plan(site)
    blind, planned, too_late = (
        models["heat"].predict(site, plan=plan) for plan in (None, usual, usual.shift(-30, freq="D"))
    )
    np.testing.assert_allclose(planned.samples, blind.samples, atol=1e-9)
    np.testing.assert_array_equal(too_late.samples, blind.samples)


def test_a_saved_model_forecasts_the_same_under_a_plan(site, weather, usual, models, tmp_path):
    models["climate"].save(tmp_path)
    first, second = (
        model.predict(site, weather, plan=usual) for model in (models["climate"], hc.load(tmp_path))
    )
    np.testing.assert_array_equal(first.samples, second.samples)
