import pandas as pd
import pytest
from hortcast.service.views import forecast_in_steps

from hortcast.periods import DAY

DAYS = 12 * 24
FORECAST = "/sites/north/forecast/climate"


def test_quarter_hours_start_with_the_last_post_and_go_stale_within_the_hour(service, greenhouse):
    service.send_rows(greenhouse.rows(0, DAYS + 0.5))
    answer = service.get(FORECAST, params={"step": "15min", "horizon": 8}).json()
    times = pd.to_datetime(pd.DataFrame(answer["forecast"])["time"]).unique()
    assert list(times) == list(pd.date_range(greenhouse.now, periods=8, freq="15min"))
    assert (answer["step_minutes"], answer["stale"], answer["units"]["vpd"]) == (15, False, "kPa")
    greenhouse.now += pd.Timedelta(hours=1)
    assert service.get(FORECAST, params={"step": "15min"}).json()["status"]["state"] == "stale"
    assert service.get(FORECAST).json()["status"]["state"] != "stale"


def test_a_plan_bears_on_the_quarters(service, greenhouse):
    service.send_rows(greenhouse.rows(0, DAYS + 0.25))
    plan = pd.DataFrame(
        {"setpoint_heating": 14.0}, pd.date_range(greenhouse.at(DAYS), periods=24, freq="h", name="time")
    )
    before = service.get(FORECAST, params={"step": "15min"}).json()
    assert service.put("/sites/north/plan", content=plan.to_csv()).is_success
    after = service.get(FORECAST, params={"step": "15min"}).json()
    last = [
        [row["q50"] for row in each["forecast"] if row["variable"] == "temp_air"][-1]
        for each in (before, after)
    ]
    assert (after["plan"], last[1] < last[0] - 1) == (["setpoint_heating"], True)


def test_hourly_posts_and_wrong_questions_are_refused(service, greenhouse):
    service.send_rows(greenhouse.rows(0, DAYS).resample("h").mean())
    refused = service.get(FORECAST, params={"step": "15min"})
    assert (refused.status_code, "every 15 minutes" in refused.text) == (409, True)
    assert service.get(FORECAST, params={"by_sensor": True}).status_code == 409
    for query in (
        {"step": "1D", "horizon": 8},
        {"horizon": 3},
        {"step": "1D", "by_sensor": True},
        {"step": "5min"},
    ):
        assert service.get(FORECAST, params=query).status_code == 422


def test_the_week_and_the_probes_are_served_and_shown(service, greenhouse):
    rows = greenhouse.rows(0, DAYS)
    air = rows.pop("Greenhouse temperature (°C)")
    service.send_rows(
        rows.assign(**{"Temp North (°C)": air - 7, "Temp Middle (°C)": air, "Temp South (°C)": air + 1})
    )
    week = service.get(FORECAST, params={"step": "1D"}).json()
    assert len([row for row in week["forecast"] if row["variable"] == "temp_min"]) == 7
    probes = service.get(FORECAST, params={"by_sensor": True}).json()
    assert set(probes["units"]) == {"temp_air@North", "temp_air@Middle", "temp_air@South"}
    risks = {risk["name"]: risk for risk in service.get("/sites/north/risks").json()["risks"]}
    assert risks["condensation"]["worst_spot"]["name"] == "North"
    page = service.get("/sites/north/page").text
    assert all(part in page for part in ("Worst spot: North", "Around the house", "The week ahead"))


def test_a_plan_by_the_quarter_is_kept_so(service, greenhouse):
    service.send_rows(greenhouse.rows(0, DAYS + 0.75))
    times = pd.date_range(greenhouse.now, periods=8, freq="15min", name="time")
    plan = pd.DataFrame({"setpoint_heating": [14.0] * 4 + [19.0] * 4}, times)
    assert service.put("/sites/north/plan", content=plan.to_csv()).is_success
    rows = pd.DataFrame(service.get(FORECAST, params={"step": "15min"}).json()["forecast"])
    live = service.live
    site = live.bulletins.site(entry := live.store.entry("north"))
    own = live.bulletins.models.of(entry, site).predict(site, plan=plan, step="15min")
    assert rows.query("variable == 'temp_air'")["q50"].tolist() == pytest.approx(
        own.quantiles([0.5])[:, 0, 0], abs=0.01
    )


def test_a_post_of_one_sensors_rows_goes_on_with_that_probe(service, greenhouse):
    air = greenhouse.rows(0, DAYS)["Greenhouse temperature (°C)"]
    rows = {
        name: pd.DataFrame({"temp_air": air + offset, "sensor": name})
        for name, offset in {"north": -3, "middle": 0, "south": 1}.items()
    }
    service.send_rows(pd.concat(each[:-120] for each in rows.values()).sort_index())
    service.send_rows(rows["north"][-120:])
    site = service.live.bulletins.site(service.live.store.entry("north"))
    assert set(site.sensors) == {f"temp_air@{name}" for name in rows}
    assert site.hourly["temp_air"].iloc[-24:].mean() == pytest.approx(air[-96:].mean(), abs=0.05)


def test_the_week_is_made_once_and_anew_under_a_plan(service, greenhouse):
    service.send_rows(greenhouse.rows(0, DAYS))
    before = forecast_in_steps(service.live, "north", DAY)
    assert forecast_in_steps(service.live, "north", DAY) is before
    plan = pd.DataFrame(
        {"setpoint_heating": 14.0}, pd.date_range(greenhouse.at(DAYS), periods=48, freq="h", name="time")
    )
    assert service.put("/sites/north/plan", content=plan.to_csv()).is_success
    assert (before.plan, forecast_in_steps(service.live, "north", DAY).plan) == ((), ("setpoint_heating",))
