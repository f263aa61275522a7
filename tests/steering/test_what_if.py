from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.crop import growth
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.messages import Amount, Message
from hortcast.outlook import Outlook
from hortcast.periods import name_hours
from hortcast.steering.past_changes import past_changes

LEVELS = ["q05", "q50", "q95"]
LINES = ["setpoint_heating", "setpoint_vent"]


def real_table(shared, name):
    table = pd.read_parquet(shared / f"benchmark/tables/{name}.parquet")
    return table.join(pd.read_parquet(shared / f"benchmark/settings/{name}.parquet"))


def test_the_usual_plan_has_no_effect(ask, usual):
    effects, table = ask({"same": usual})
    assert list(effects.to_frame()) == ["scenario", "quantity", "unit", *LEVELS]
    assert {"temp_air", "co2", "heat", "electricity", "cost", "harvest", "risk_botrytis"} <= set(
        table.loc["same"].index
    )
    assert not table[LEVELS].any(axis=None)
    assert effects.cautions["same"] == (Message("what_if.no_change"),)
    assert effects.cautions["same"][0] in repr(effects)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(start=st.integers(0, 23), hours=st.integers(1, 24), rise=st.floats(0.05, 5), days=st.integers(1, 3))
def test_a_higher_heating_setpoint_never_saves_heat_or_cools_the_house(
    ask, site, weather, usual, models, start, hours, rise, days
):
    plan = usual.iloc[: 24 * days]
    raised = plan[["setpoint_heating"]].add(rise * ((plan.index.hour - start) % 24 < hours), axis=0)
    effects, table = ask({"warmer": raised}, samples=200)
    assert table.loc[("warmer", "heat"), "q05"] >= 0
    assert table.loc[("warmer", "temp_air"), "q05"] >= 0
    assert effects.hourly[0, :, 0].min() >= 0
    before, after = (
        np.median(models["climate"].predict(site, weather, plan=each, samples=201).paths("temp_air"), axis=0)
        for each in (plan, raised)
    )
    assert (after - before).min() > -1e-4


@pytest.mark.parametrize("name", ["cucumber-sonoma", "lettuce-koala", "tomato-reference"])
def test_the_signs_hold_in_real_houses(told, shared, name):
    table = real_table(shared, name)
    end = len(table) - 200 if name.startswith(("c", "l")) else 1500
    house = hc.Site.from_frames(table.iloc[:end], timezone="Europe/Amsterdam")
    changes = [
        "temperature +1",
        "temperature -1 at night",
        "venting +3",
        "co2 +200",
        "lamps off",
        "screen open",
    ]
    weather, model = table.iloc[end:][["temp_out", "radiation"]], hc.fit(house, "climate", "yesterday")
    found = hc.what_if(house, {text: text for text in changes}, weather, hours=72, model=model)
    middle = found.to_frame().set_index(["scenario", "quantity"])["q50"]
    assert 0.4 < middle["temperature +1", "temp_air"] <= 1.1
    assert middle["temperature +1", "heat"] > 0 > middle["temperature -1 at night", "heat"]
    assert middle["venting +3", "temp_air"] > 0
    assert middle["co2 +200", "co2"] > 40
    assert middle["lamps off", "heat"] > 0 > middle["lamps off", "growth"]
    assert middle["screen open", "heat"] > 0
    assert told(found.notes, "energy.no_meter", target="heat")


def test_effects_are_the_differences_between_forecasts_and_have_a_range(ask, site, weather, usual, models):
    plan = usual.assign(**{line: usual[line] - 1.5 for line in LINES}).iloc[:48]
    effect = ask({"cooler": plan})[1].loc["cooler"]
    for target, name, total in (("climate", "temp_air", np.mean), ("heat", "heat", np.sum)):
        horizon = 48 if target == "climate" else 2
        before, after = (
            models[target].predict(site, weather, plan=each, horizon=horizon) for each in (usual, plan)
        )
        change = total(np.median(after.paths(name), axis=0) - np.median(before.paths(name), axis=0))
        low, middle, high = effect.loc[name, LEVELS]
        assert middle == pytest.approx(change, rel=0.08)
        assert low < middle < high <= 0
        assert high - low > 0.2 * abs(middle)


def test_changes_that_cancel_keep_their_doubt_and_a_line_moves_the_air_no_further_than_itself(ask):
    effects, table = ask(
        {
            "moved": "temperature -2 from 0 to 12; temperature +2 from 12 to 24",
            "half": "temperature -2 from 0 to 12",
        }
    )
    width = table["q95"] - table["q05"]
    assert abs(table.loc[("moved", "heat"), "q50"]) < 0.5 * abs(table.loc[("half", "heat"), "q50"])
    assert width["moved", "heat"] > 0.5 * width["half", "heat"]
    assert np.abs(effects.hourly[:, :, 0]).max() <= 2.002


def test_a_house_that_logs_no_setpoints_can_ask_for_cooler_nights(told, ask, without):
    logged, unlogged = (
        ask({"cooler": "1 °C cooler at night"}, house) for house in (without(), without("setpoint_heating"))
    )
    for quantity in ("temp_air", "heat"):
        known, implied = (table.loc[("cooler", quantity), "q50"] for _, table in (logged, unlogged))
        assert implied == pytest.approx(known, rel=0.4)
        assert implied < 0
    (implied,) = told(unlogged[0].cautions["cooler"], "plan.settings_implied")
    assert "setpoint_heating" in implied.values["settings"]


def test_cost_takes_each_hours_price_and_never_takes_an_hour_as_free(told, ask, site, usual):
    day = usual.iloc[:24]
    prices = pd.Series(np.where(np.arange(24) < 12, -0.2, 0.3), day.index)
    plan = day.assign(lamps=100.0 * (np.arange(24) < 12))
    free_heat = replace(site, config=SiteConfig(area_m2=1000, prices={"heat_per_kwh": 0}))
    table = ask({"cheap": plan}, free_heat, prices=prices)[1]
    expected = 1000 * 0.060 * ((plan["lamps"] - day["lamps"]) / 100 * prices).sum()  # 60 W/m² of lamps
    assert table.loc[("cheap", "cost"), ["unit", "q50"]].tolist() == [
        "EUR",
        pytest.approx(expected, rel=0.03),
    ]

    plan.iloc[20:, plan.columns.get_loc("lamps")] = 100 - day["lamps"].iloc[20:]
    effects, table = ask({"cheap": plan}, free_heat, prices=prices.iloc[:20])
    assert "cost" not in table.loc["cheap"].index
    evening = name_hours(pd.date_range("2025-03-03 20:00", periods=4, freq="h", tz=site.timezone))
    assert told(effects.not_judged["cost"], "what_if.prices_lack_hours", hours=evening)
    notes = ask({"cheap": plan}, prices=prices.iloc[:20])[0].notes
    assert told(notes, "what_if.prices_fall_back", hours=evening, rates=[0.1])


def test_a_peak_rate_and_dosed_co2_are_counted(ask, site, usual):
    prices = {"heat_per_kwh": 0, "electricity_per_kwh": 0.1, "peak": {"per_kwh": 0.3, "between": (7, 23)}}
    day = usual.iloc[:24]
    table = ask({"dark": day.assign(lamps=0.0)}, replace(site, config=SiteConfig(prices=prices)))[1]
    rates = np.where((np.arange(24) >= 7) & (np.arange(24) < 23), 0.3, 0.1)  # it is a Monday
    assert table.loc[("dark", "cost"), "q50"] == pytest.approx(-0.060 * day["lamps"] @ rates / 100, rel=0.03)
    dosed = replace(site, config=SiteConfig(prices=prices | {"co2_per_kg": 0.2}))
    table = ask({"less": "co2 -200"}, dosed, hours=24)[1].loc["less", "q50"]
    assert table["cost"] == pytest.approx(0.2 * table["dosing"], rel=0.05)
    assert -0.2 < table["dosing"] < -0.001


def test_prices_that_cannot_be_for_a_kwh_are_refused_and_no_saving_exceeds_the_use(refused, ask, usual):
    with refused("what_if.prices_too_high", usual=60):
        ask({"dark": "lamps off"}, prices=pd.Series(60.0, usual.index))
    power = ask({"dark": "lamps off"})[0].quantities["electricity"]
    assert power.samples.min() >= -power.usual


@pytest.mark.parametrize("rise", [2, 8])
def test_heating_that_a_house_is_not_seen_to_have_cannot_be_told(refused, shared, rise):
    table = pd.read_parquet(shared / "benchmark/tables-wide/tunnel.parquet")
    house = hc.Site.from_frames(table.loc[: table["temp_air"].idxmin()], timezone="Europe/Rome")
    model = hc.fit(house, "climate", "yesterday")
    with refused("what_if.cannot_be_told", settings=["setpoint_heating"]):
        hc.what_if(house, {"heated": f"heating +{rise} at night"}, hours=24, model=model)


def test_a_setpoint_that_is_logged_and_never_reached_gets_a_caution(told, shared):
    table = pd.read_parquet(shared / "benchmark/tables-wide/tunnel.parquet").assign(setpoint_heating=5.0)
    house = hc.Site.from_frames(table.loc[: table["temp_air"].idxmin()], timezone="Europe/Rome")
    model = hc.fit(house, "climate", "yesterday")
    effects = hc.what_if(house, {"hot": "heating +8 at night"}, hours=24, model=model)
    assert told(effects.cautions["hot"], "what_if.cannot_follow", setting="setpoint_heating")


def test_more_lamp_hours_than_a_day_has_room_for_are_named(told, ask):
    effects, _ = ask({"all": "lamps +20 h", "some": "lamps +2 h"}, hours=24)
    given = (effects.plans["all"]["lamps"] - effects.usual["lamps"]).sum() / 100
    assert told(effects.cautions["all"], "change.fewer_hours", asked=20, given=pytest.approx(given, abs=0.01))
    assert not told(effects.cautions["some"], "change.fewer_hours")


@pytest.mark.parametrize("name", ["cucumber-sonoma", "lettuce-koala", "tomato-reference"])
def test_a_drier_house_never_takes_less_heat_in_any_hour(shared, name):
    table = real_table(shared, name)
    house = hc.Site.from_frames(table.iloc[:700], timezone="Europe/Amsterdam")
    rollout = Rollout.of(house, Outlook.of(house, table.iloc[700:][["temp_out", "radiation"]]), 48, [None])
    plans = np.repeat(rollout.settings[:1], 4, axis=0)
    plans[..., PLAN.index("setpoint_deficit")] += np.array([-0.5, 0, 1, 3])[:, None]
    heat = rollout.under(plans).heat[1:]
    assert np.diff(heat, axis=0).min() >= -0.01
    assert heat[-1].sum() > 1.01 * heat[1].sum()


def test_what_cannot_be_judged_is_named_and_has_no_figure(ask, without):
    effects, table = ask({"cooler": "temperature -1"}, without("heat", "co2"))
    assert {"heat", "cost", "co2", "risk_co2_depletion"} <= set(effects.not_judged)
    assert not set(effects.not_judged) & set(table.loc["cooler"].index)


def test_a_risk_rises_with_the_plan_that_brings_it(told, ask, site):
    house = replace(site, config=SiteConfig(risks={"cold": {"below": 16.5, "hours": 1}}))
    effects, table = ask({"cold": "temperature -7 at night"}, house, hours=24)
    assert effects.quantities["risk_cold"].usual < 30
    assert table.loc[("cold", "risk_cold"), "q50"] > 50
    assert told(effects.cautions["cold"], "plan.far_outside", setting="setpoint_heating")


def test_led_lamps_grow_more_for_their_power_than_sodium_lamps(ask, site):
    sodium, led = (
        ask({"dark": "lamps off"}, replace(site, config=SiteConfig(equipment={"lamp_kind": kind})))[1].loc[
            "dark"
        ]
        for kind in ("sodium", "LED")
    )
    assert led.loc["growth", "q50"] < sodium.loc["growth", "q50"] < 0
    assert (
        sodium.loc["harvest", "q05"] < 1.5 * sodium.loc["harvest", "q95"] < 0
    )  # wide, as records cannot test it


def test_each_cultivar_has_its_own_kilos(ask, site):
    picks = pd.concat(
        [
            site.harvests.assign(cultivar="a"),
            site.harvests.assign(cultivar="b", harvest=site.harvests["harvest"] / 2),
        ]
    )
    kilos = ask({"dark": "lamps off"}, replace(site, harvests=picks.sort_values("date")))[1].loc[
        "dark", "q50"
    ]
    assert kilos["harvest_a"] == pytest.approx(2 * kilos["harvest_b"], rel=0.1)
    assert kilos["harvest_a"] < 0


def test_the_crop_rules_give_their_published_figures():
    assert growth.by_co2(np.array(1050)) / growth.by_co2(np.array(950)) == pytest.approx(1.015, abs=0.001)
    np.testing.assert_allclose(
        growth.by_temperature(growth.traits_of("Tomatoes"), np.array([15, 20, 24.5])),
        [0.5, 1, 0.5],
        atol=0.01,
    )


@pytest.mark.parametrize(
    ("scenario", "code", "values"),
    [
        ("venting -6", "plan.lines_cross", {}),
        ("humidity limit to 80", "change.not_logged", {"settings": ["setpoint_humidity"]}),
        ("lamps to 150", "plan.out_of_range", {"low": Amount(0, "%"), "high": Amount(100, "%")}),
        (
            pd.DataFrame({"lamps": [50.0]}, pd.to_datetime(["2024-01-01 03:00"])),
            "what_if.plan_misses",
            {"hours": 24},
        ),
    ],
)
def test_an_impossible_plan_is_refused_with_the_cause(refused, ask, scenario, code, values):
    with refused(code, **values):
        ask({"asked": scenario})


def test_lamps_that_do_not_exist_are_refused(refused, ask, usual, without):
    cause = Message("plan.equipment_unrecorded", setting="lamps")
    with refused("what_if.of_scenario", scenario="lit", message=cause):
        ask({"lit": usual}, without("lamps"))


def test_a_scenario_does_not_depend_on_those_beside_it(ask):
    alone, among = (
        ask(scenarios)[1].loc["a", LEVELS]
        for scenarios in ({"a": "co2 +100"}, {"b": "lamps off", "a": "co2 +100"})
    )
    np.testing.assert_allclose(alone, among, rtol=1e-3, atol=1e-4)


def test_past_changes_are_found_and_beat_no_effect(site, shared):
    past = past_changes(
        hc.Site.from_frames(real_table(shared, "cucumber-sonoma"), timezone="Europe/Amsterdam")
    )
    heating = past.rows[past.rows["setting"] == "setpoint_heating"]
    assert len(heating) >= 5
    assert heating["predicted"].corr(heating["change"]) > 0.5
    assert past.skill().loc["temp_air", "explained"] > 0.5
    steady = replace(site, hourly=site.hourly.assign(setpoint_heating=18.0, lamps=0.0, screen_energy=0.0))
    assert past_changes(steady).rows.empty
