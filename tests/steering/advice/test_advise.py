from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.crop.risk import assess
from hortcast.periods import name_hours
from hortcast.pipeline.ahead import outlook_for
from hortcast.simulate.showcase import PRICES, write_showcase
from hortcast.steering.advice.shortfall import COOLER

HOUR = pd.Timedelta(hours=1)


def effect(advice, quantity):
    return advice.effects.to_frame().set_index("quantity").loc[quantity]


def longest_dark(lamps):
    return int(pd.Series(lamps == 0).groupby(np.cumsum(lamps > 0)).sum().max())


def lately(house, hours=72, **changes):
    """The site with some columns moved in its last hours."""
    hourly, start = house.site.hourly.copy(), house.usual.index[0]
    for name, change in changes.items():
        hourly.loc[start - hours * HOUR : start - HOUR, name] += change
    return replace(house.site, hourly=hourly.assign(lamps=hourly["lamps"].clip(0)))


def test_lamps_move_to_cheap_hours_and_the_crop_is_as_well_off(house):
    advice, hourly = house.advice(), house.prices.reindex(house.usual.index)
    assert advice.plan.index.equals(house.usual.index)
    assert list(advice.plan) == list(house.usual)
    was, now = (plan["lamps"] for plan in (house.usual, advice.plan))
    assert np.average(hourly, weights=now) < 0.9 * np.average(hourly, weights=was)
    assert abs(effect(advice, "temp_air")["q50"]) < 0.35
    assert effect(advice, "growth")["q50"] > -0.5
    assert effect(advice, "cost")["q50"] == pytest.approx(-advice.saving.middle)
    assert 0 < advice.saving.low < advice.saving.middle < advice.saving.high
    assert longest_dark(np.r_[now.iloc[12:], was.iloc[:12]]) >= 6
    assert (advice.plan["setpoint_vent"] > advice.plan["setpoint_heating"]).all()
    assert advice.plan["setpoint_heating"].min() >= 16
    for name, risk in advice.effects.quantities.items():
        if name.startswith("risk_"):
            assert risk.usual + risk.samples.mean() <= max(risk.usual, 3) + 2
            assert effect(advice, name)["q95"] <= 15


def test_a_few_periods_entered_by_hand_make_the_plan(told, house):
    advice, entered = house.advice(), house.usual.copy()
    for period in advice.periods().itertuples():
        hours = (entered.index >= period.start) & (entered.index < period.end)
        entered.loc[hours, period.setting] = period.level
        assert period.level % 0.5 == 0
    pd.testing.assert_frame_equal(entered, advice.plan, atol=1e-3)
    assert 1 <= len(advice.steps) == len({step.setting for step in advice.steps}) <= 6
    assert all(len(step.periods) <= 4 for step in advice.steps)
    assert np.count_nonzero(np.diff(advice.plan["lamps"])) <= 4
    assert sum(step.saving.middle for step in advice.steps) == pytest.approx(advice.saving.middle, rel=0.2)
    first = advice.steps[0]
    assert first.setting == "lamps"
    assert set(advice.periods().query("step == 1")["enter"]) == {"on", "off"}
    assert told(first.message, "advice.saving", saves=True)
    assert first.reason.code == "advice.cheaper_power"


def test_the_same_question_gets_the_same_advice_with_a_model_or_without(house):
    assert repr(house.advise(model=None)) == repr(house.advice())


def test_two_days_are_advised_and_the_rest_of_a_longer_plan_stays(house):
    usual = hc.usual_plan(house.site, house.weather, 72).tz_convert(house.site.timezone)
    advice = house.advise(usual=usual[["lamps", "setpoint_co2"]])
    assert advice.plan.index.equals(usual.index)
    changed = (advice.plan != advice.usual).any(axis=1).to_numpy().reshape(3, 24).any(axis=1)
    assert changed.tolist() == [True, True, False]
    assert all(longest_dark(advice.plan["lamps"].to_numpy()[noon : noon + 24]) >= 6 for noon in (12, 36))


def test_with_nothing_to_gain_the_advice_is_to_change_nothing(told, house):
    settings = {"prices": {"electricity_per_kwh": 0.1}, "advice": {"keep": ["lamps"]}}
    advice = house.advise(prices=None, settings=settings)
    assert (advice.is_given, advice.steps, advice.saving) == (True, (), None)
    assert advice.headline.code == "advice.none_found"
    assert advice.plan.equals(house.usual)
    assert told(advice.notes, "advice.heat_unpriced")
    unpriced = house.advise(prices=None, settings={"prices": {}})
    assert (unpriced.is_given, unpriced.headline.code) == (True, "advice.no_risk_likely")
    assert told(unpriced.notes, "advice.cannot_save")


def test_two_days_save_no_less_than_one_and_nothing_is_printed(house, capfd):
    two = house.advise(usual=hc.usual_plan(house.site, house.weather, 48))
    assert two.saving.middle > house.advice().saving.middle
    assert capfd.readouterr() == ("", "")


def test_a_step_that_saves_less_than_a_minutes_work_is_left_out(house):
    assert house.advice().steps
    assert not house.advise(settings={"area_m2": 2}).steps


def test_dearer_lamps_give_way_to_co2_and_growth_is_kept(house):
    prices = {"heat_per_kwh": 0.02, "electricity_per_kwh": 0.3, "co2_per_kg": 0.02}
    advice = house.advise(prices=None, settings={"prices": prices})
    assert advice.plan["lamps"].sum() < house.usual["lamps"].sum()
    assert effect(advice, "dosing")["q50"] > 0
    assert effect(advice, "growth")["q50"] > -0.5


def test_standing_changes_are_few_sure_and_keep_to_the_site_file(told, house):
    standing = house.advice().standing
    assert 1 <= len(standing) <= 3
    savings = [change.saving.middle for change in standing]
    assert savings == sorted(savings, reverse=True)
    assert all(change.saving.low > 0 and change.days == 14 for change in standing)
    keep = [name for name in house.usual if name != "lamps"]
    assert house.advise(settings={"advice": {"keep": keep}}).standing == ()


def test_a_saving_within_the_doubt_is_not_advised(house, monkeypatch):
    from hortcast.steering.costs import Costs

    priced = Costs.priced
    doubt = 10_000 * np.linspace(-1, 1, 1000)
    monkeypatch.setattr(
        Costs, "priced", lambda *given: replace(priced(*given), samples=priced(*given).samples + doubt)
    )
    advice = house.advise()
    assert advice.headline.code == "advice.unsure_saving"
    assert advice.plan.equals(house.usual)


def test_hours_without_a_price_are_named_and_never_taken_as_free(told, house):
    prices = house.prices.drop(house.usual.index[:5])
    advice = house.advise(prices=prices, settings={"prices": {"heat_per_kwh": 0.05}})
    assert advice.plan["lamps"].iloc[:5].equals(house.usual["lamps"].iloc[:5])
    night = name_hours(pd.date_range("2026-02-10", periods=5, freq="h", tz=house.site.timezone))
    assert told(advice.notes, "what_if.prices_lack_hours", hours=night)


def test_negative_prices_do_not_take_the_dark_period(house):
    advice = house.advise(prices=pd.Series(-0.2, house.usual.index), settings={"advice": {"dark_hours": 8}})
    lamps = advice.plan["lamps"].to_numpy()
    assert lamps.sum() > house.usual["lamps"].sum()
    assert longest_dark(np.r_[np.zeros(4), lamps[:12]]) >= 8
    assert longest_dark(np.r_[lamps[12:], house.usual["lamps"].iloc[:12]]) >= 8


@pytest.mark.parametrize("fault", ["stale", "partly_blind"])
def test_blind_or_stale_data_gives_no_advice(house, fault):
    if fault == "stale":
        advice = house.advise(now=house.usual.index[5])
    else:
        advice = house.advise(lately(house, 10, relative_humidity=np.nan))
    assert (advice.status.state, advice.is_given, advice.steps) == (fault, False, ())
    reason = "status.data_is_stale" if fault == "stale" else "status.silent_sensor"
    assert advice.headline.codes[:2] == ["advice.withheld", reason]
    assert advice.plan.equals(house.usual)


def test_advice_goes_by_the_clock_unless_it_is_told_the_time(told, tmp_path):
    then = pd.Timestamp("2024-02-13", tz="Europe/Amsterdam")
    write_showcase(tmp_path / "exports", tmp_path, then)
    site = hc.read(tmp_path / "exports")
    weather, prices = outlook_for(site)[0], hc.read_prices(tmp_path / PRICES, site)
    for usual in (None, hc.usual_plan(site, weather, 24)):
        late = hc.advise(site, weather, prices=prices, usual=usual)
        assert (late.status.state, late.is_given, late.steps, late.saving) == ("stale", False, (), None)
        assert told(late.headline, "status.data_is_stale", end=then)
        assert late.plan.equals(late.usual)
    timely = hc.advise(site, weather, prices=prices, now="2024-02-13")
    assert (timely.is_given, timely.status.is_current) == (True, True)
    assert timely.saving.low > 0


def test_hours_that_have_passed_stay_as_usual(house):
    prices = pd.Series(np.where(np.arange(24) < 5, -0.5, 0.2), house.usual.index)
    early, late = (house.advise(prices=prices, now=house.usual.index[hour]).plan for hour in (0, 3))
    assert early["lamps"].iloc[:3].any()
    assert late.iloc[:3].equals(house.usual.iloc[:3])


def test_warmth_and_growth_that_earlier_days_lacked_are_made_up(told, house):
    cool = house.advise(lately(house, setpoint_heating=-1.5, setpoint_vent=-1.5, temp_air=-1.5))
    assert effect(cool, "temp_air")["q50"] > 0.5 - COOLER - 0.02
    assert told(cool.notes, "advice.warmth_carried", cooler=True)
    dark = house.advise(lately(house, 18, lamps=-100))
    assert effect(dark, "growth")["q50"] > 9
    assert told(dark.notes, "advice.growth_carried")
    assert not told(house.advice().notes, "advice.warmth_carried")
    assert not told(house.advice().notes, "advice.growth_carried")


def test_the_site_file_bounds_the_advice(refused, house):
    options = {"keep": ["screen_energy"], "no_lamps": [0, 4], "bounds": {"setpoint_heating": [18, 21]}}
    plan = house.advise(settings={"advice": options}).plan
    assert plan["screen_energy"].equals(house.usual["screen_energy"])
    assert not plan["lamps"].iloc[:4].any()
    assert plan["setpoint_heating"].between(18, 21).all()
    assert not plan.equals(house.usual)
    with refused("config.impossible_bounds", quantity="setpoint_heating"):
        house.advise(settings={"advice": {"bounds": {"setpoint_heating": [22, 16]}}})


def test_a_growers_own_limit_on_a_risk_is_kept_though_it_costs(house):
    chilly = {"variable": "temp_air", "below": 18.3, "hours": 3}
    settings = {"risks": {"chilly": chilly | {"accept": 0.1}}, "advice": {"keep": ["lamps", "screen_energy"]}}
    advice = house.advise(settings=settings)
    site = replace(house.site, config=house.site.config.model_copy(update={"risks": {"chilly": chilly}}))
    usual, advised = (
        next(risk.probability for risk in assess(site, forecast) if risk.name == "chilly")
        for forecast in (advice.effects.forecast, advice.forecast)
    )
    assert usual > 0.5
    assert advised < 0.13


def test_a_price_for_the_crop_trades_kilos_against_cost(house):
    prices = {"heat_per_kwh": 0.05, "electricity_per_kwh": 0.1}
    cheap, dear = (house.advise(settings={"prices": prices | {"crop_per_kg": price}}) for price in (0.05, 10))
    assert cheap.plan["lamps"].sum() < house.usual["lamps"].sum() < dear.plan["lamps"].sum()
    curve = dear.curve
    assert len(curve) >= 4
    assert curve["harvest"].is_monotonic_increasing
    assert curve["cost"].iloc[-1] > curve["cost"].iloc[0]
    assert house.advice().curve is None


def test_the_command_writes_the_plan_and_its_report(house, hortcast, tmp_path, page):
    arguments = (
        "advise",
        house.folder / "exports",
        "--prices",
        house.folder / "simulated-prices.csv",
        "--out",
        tmp_path,
    )
    done = hortcast(*arguments, "--at", "2026-02-10")
    assert done.returncode == 0, done.stderr
    plan = pd.read_csv(tmp_path / "plan.csv")
    assert (list(plan), plan["time"][0]) == (["time", *house.usual], "2026-02-10T00:00:00+01:00")
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert "no advice for now" in page.inner_text("#part-1")
    assert page.inner_text(".action strong") in done.stdout
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    assert "No advice. The data is stale" in hortcast(*arguments).stdout
    assert pd.read_csv(tmp_path / "periods.csv").empty


def test_a_real_house_gets_advice_within_what_it_has_done(told, shared):
    whole = hc.read(shared / "data/cucumber-2018", "Europe/Amsterdam", compartment="Reference")
    prices = {"gas_per_m3": 0.4, "electricity_per_kwh": 0.06, "peak": {"per_kwh": 0.14, "between": [7, 23]}}
    site = replace(
        whole.before("2018-11-14 16:00"), config=type(whole.config)(crop="cucumber", prices=prices)
    )
    advice = hc.advise(
        site, whole.hourly.filter(["temp_out", "radiation", "wind_speed"]), now="2018-11-14 16:00"
    )
    assert advice.saving.low > 0
    assert not told(advice.notes, "plan.far_outside")


def test_an_unlit_house_is_advised_on_its_screen_in_words_that_match_the_plan(house):
    tables = {
        name: getattr(house.site, name).drop(columns=["lamps", "electricity"], errors="ignore")
        for name in ("hourly", "daily")
    }
    usual = house.usual.drop(columns="lamps").assign(
        screen_energy=[95.0] * 6 + [30.0] + [0.0] * 14 + [95.0] * 3
    )
    advice = house.advise(replace(house.site, **tables), usual=usual)
    row = advice.periods().query("setting == 'screen_energy'").iloc[0]
    assert (row["enter"], row["was"], row["start"].hour) == ("95 % shut", "95 % shut 00:00 to 06:00", 0)
    assert advice.plan["screen_energy"].iloc[6] == 95


def test_without_a_record_of_the_sun_lamps_that_were_off_by_day_are_no_shortfall(told, house):
    sunless = replace(house.site, hourly=house.site.hourly.drop(columns="radiation"))
    usual = house.usual.assign(lamps=[0.0] * 6 + [100.0] * 14 + [0.0] * 4)
    assert not told(house.advise(sunless, usual=usual).notes, "advice.growth_carried")


def test_a_model_that_ignores_plans_cannot_judge_their_risks(refused, house):
    with refused("advice.needs_planned_model"):
        house.advise(model=hc.fit(house.site, "climate", "yesterday"))
