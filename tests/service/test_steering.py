import numpy as np
import pandas as pd
import pytest

from hortcast.service.store.schedules import as_rows
from hortcast.service.work.advice_log import savings, with_outcomes, without_advice
from hortcast.simulate.showcase import write_showcase

HOURS = 20 * 24


@pytest.fixture
def north(service, greenhouse):
    service.send_rows(greenhouse.rows(0, HOURS))
    return service


def night_temperature(service):
    answer = service.get("/sites/north/forecast/climate").json()
    return answer["plan"], pd.DataFrame(answer["forecast"]).query("variable == 'temp_air'")["q50"].iloc[
        2:5
    ].mean()


def test_a_site_is_forecast_under_its_plan_until_that_is_removed_or_over(north, start, greenhouse):
    used, blind = night_temperature(north)
    usual = pd.DataFrame(north.get("/sites/north/plan").json()["usual"]).set_index("time")
    assert (used, len(usual)) == ([], 168)
    plan = usual[["setpoint_heating"]].iloc[:24] + 2
    assert len(north.put("/sites/north/plan", content=plan.to_csv()).json()["plan"]) == 24
    restarted = start()
    used, planned = night_temperature(restarted)
    assert (used, planned - blind) == (["setpoint_heating"], pytest.approx(2, abs=0.8))

    assert restarted.delete("/sites/north/plan").status_code == 204
    assert night_temperature(restarted) == ([], blind)
    assert restarted.put("/sites/north/plan", json=plan.reset_index().to_dict("records")).status_code == 200
    restarted.send_rows(greenhouse.rows(HOURS, HOURS + 25))
    assert night_temperature(restarted)[0] == []


def test_an_impossible_plan_leaves_the_stored_one(north, greenhouse):
    times = pd.date_range(greenhouse.now, periods=3, freq="h", name="time")
    north.put("/sites/north/plan", content=pd.DataFrame({"lamps": 50}, times).to_csv())
    refused = north.put("/sites/north/plan", content=pd.DataFrame({"setpoint_vent": 5}, times).to_csv())
    assert (refused.status_code, "what_if.move_both" in refused.json()["codes"]) == (422, True)
    assert [row["lamps"] for row in north.get("/sites/north/plan").json()["plan"]] == [50] * 3
    assert north.put("/sites/south/plan", content="time,lamps\n").status_code == 404


def test_what_if_answers_with_a_status_and_names_what_it_did_not_judge(north, greenhouse):
    rows = [
        {"time": time.isoformat(), "lamps": 0} for time in pd.date_range(greenhouse.now, periods=24, freq="h")
    ]
    answer = north.post(
        "/sites/north/what-if", json={"scenarios": {"cool": "1 °C cooler", "dark": rows}}
    ).json()
    effects = pd.DataFrame(answer["effects"]).set_index(["scenario", "quantity"])["q50"]
    assert (answer["status"]["state"], answer["hours"]) == ("untested", 24)
    assert effects["cool", "temp_air"] == pytest.approx(-0.9, abs=0.3)
    assert effects["dark", "electricity"] < 0
    assert {"heat", "cost", "harvest"} <= set(answer["not_judged"])
    for body in (
        {},
        {"scenarios": {"a": "heating 18"}},
        {"scenarios": {"a": [{"lamps": 0}]}},
        {"scenarios": {"a": 3}},
    ):
        assert north.post("/sites/north/what-if", json=body).status_code == 422


def test_advice_is_kept_and_later_shows_whether_it_was_followed(service, start, greenhouse, tmp_path):
    greenhouse.now = pd.Timestamp("2026-02-10", tz=greenhouse.zone)
    name = service.post("/demo").json()["site"]
    address = f"/sites/{name}/advice"
    given = service.post(address).json()
    assert given["steps"][0]["action"].startswith("Lamps")
    assert service.post(address, json={}).json() == given
    (record,) = service.get(address).json()
    assert (record["followed"]["verdict"], record["predicted"][0]["measured"]) == ("not known", None)
    assert not record["followed"]["is_over"]
    assert service.get(f"/sites/{name}/savings").json()["total"] == []

    write_showcase(tmp_path / "exports", tmp_path / "prices", greenhouse.now)
    rows = pd.read_csv(tmp_path / "exports/simulated-climate.csv", index_col=0, parse_dates=True)[-96:].shift(
        1, "D"
    )
    greenhouse.now += pd.Timedelta(days=1)
    service = start()
    service.send_rows("Date,Heat (kWh/m²)\n2026-02-10,2.5\n", name)
    lines = {"Heating setpoint (°C)": "setpoint_heating", "Ventilation setpoint (°C)": "setpoint_vent"}
    columns = lines | {
        "Lamps (%)": "lamps",
        "Energy screen (%)": "screen_energy",
        "CO2 setpoint (ppm)": "setpoint_co2",
        "Humidity setpoint (%)": "setpoint_humidity",
    }
    for plan, verdict in (("usual", "not followed"), ("plan", "followed")):
        settings = pd.DataFrame(given[plan]).reindex(np.arange(96) // 4)
        logged = rows.assign(**{old: settings[new].to_numpy() for old, new in columns.items()})
        service.send_rows(logged, name, corrects=True).raise_for_status()
        (record,) = service.get(address).json()
        assert (record["followed"]["verdict"], record["followed"]["is_over"]) == (verdict, True)
        assert record["followed"]["settings"]["lamps"] == verdict
        totals = [total["middle"] for total in service.get(f"/sites/{name}/savings").json()["total"]]
        saved = sum(step["saving"]["middle"] for step in given["steps"] if step["saving"])
        assert totals == pytest.approx([saved] if plan == "plan" else [])
    predicted = pd.DataFrame(record["predicted"]).set_index("quantity")
    assert predicted.loc["temp_air", "measured"] == pytest.approx(rows.iloc[:, 0].mean(), abs=0.01)
    assert predicted.loc["heat", ["date", "measured"]].tolist() == ["2026-02-10", 2.5]
    assert predicted["q50"].tolist() == [row["q50"] for row in given["predicted"]]
    assert service.get(f"{address}/{given['id']}/plan.csv").text.startswith("time,setpoint_heating")
    page = service.get(f"/sites/{name}/plans").text
    assert "00:00: followed<" in page
    assert "the advice that you followed saved about" in page

    greenhouse.now += pd.Timedelta(hours=6)
    stale = service.post(address).json()
    assert (stale["status"]["state"], stale["is_given"], stale["steps"], stale["id"]) == (
        "stale",
        False,
        [],
        None,
    )
    assert len(service.get(address).json()) == 1


def test_prices_are_laid_over_those_that_are_kept(north, greenhouse):
    times = pd.date_range(greenhouse.now, periods=3, freq="h", name="time")
    for hours, price in ((times[:2], 50), (times[1:], -20)):
        kept = north.put(
            "/sites/north/prices", content=pd.Series(price, hours, name="EUR/MWh").to_csv()
        ).json()
    assert [row["price"] for row in kept["prices"]] == pytest.approx([0.05, -0.02, -0.02])
    old = pd.Series(50, times.shift(-9, "D"), name="EUR/MWh")
    assert north.put("/sites/north/prices", content=old.to_csv()).json()["codes"] == [
        "service.no_prices_ahead"
    ]
    north.delete("/sites/north/prices")
    assert north.get("/sites/north/prices").json()["prices"] == []


def test_advice_that_was_followed_does_not_become_the_usual_plan(north):
    site = north.live.bulletins.site(north.live.store.entry("north"))
    plan = site.hourly[["lamps"]].iloc[-24:].rename_axis("time")
    record = {"plan": as_rows(plan, "UTC"), "usual": as_rows(100 - plan.round(-2), "UTC")}
    assert without_advice(site, [record]).hourly["lamps"].iloc[-24:].equals(100 - plan["lamps"].round(-2))


def test_an_hour_is_counted_once_and_advice_is_followed_so_far_until_it_is_over(north):
    site = north.live.bulletins.site(north.live.store.entry("north"))
    hours = pd.date_range(site.hourly.index[-6], periods=24, freq="h", name="time")
    plan = site.hourly[["setpoint_heating"]].reindex(hours).ffill()
    saving = {"low": 40.0, "middle": 100.0, "high": 120.0, "money": "EUR"}
    period = {"setting": "setpoint_heating", "end": (hours[-1] + hours.freq).isoformat()}
    record = {
        "plan": as_rows(plan, "UTC"),
        "usual": as_rows(plan + 2, "UTC"),
        "saving": saving,
        "predicted": [],
    }
    record |= {"steps": [{"saving": saving, "periods": [period]}], "origin": hours[0].isoformat()}
    total = savings([record, record], site)
    assert (total["hours"], total["total"]) == (6, [{"low": 10, "middle": 25, "high": 30, "money": "EUR"}])
    followed = with_outcomes([record], site)[0]["followed"]
    assert (followed["settings"], followed["is_over"]) == ({"setpoint_heating": "followed"}, False)


def test_sites_are_compared_over_a_period(north, greenhouse):
    rows = greenhouse.rows(0, HOURS)
    north.send_rows(rows.assign(**{rows.columns[0]: rows.iloc[:, 0] + 1}), "south")
    answer = north.get("/comparison", params={"from": "2025-01-20", "to": "2025-01-26"}).json()
    first, second = answer["houses"]
    assert (answer["from"], answer["to"], first["heat"]) == ("2025-01-20", "2025-01-26", None)
    assert second["temperature"] - first["temperature"] == pytest.approx(1, abs=0.01)
    assert north.get("/comparison", params={"site": "north"}).status_code == 422
