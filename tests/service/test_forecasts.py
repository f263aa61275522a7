import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

import hortcast as hc
from hortcast.evaluation.track_record import Outcomes, PastForecast, stretched
from hortcast.service.work import models
from hortcast.targets import target_named

WEEK = 168


def climate(service, name="north"):
    reply = service.get(f"/sites/{name}/forecast/climate")
    assert reply.status_code == 200, reply.text
    return reply.json()


def issued(service):
    service.live.settle()
    return service.live.store.rows("SELECT count(*) FROM forecasts WHERE NOT is_replayed")[0][0]


def test_the_first_week_gives_the_models_own_forecast(service, greenhouse, tmp_path):
    assert service.get("/sites/north/risks").status_code == 404
    service.send_rows(greenhouse.rows(0, 24))
    assert service.get("/sites/north/risks").status_code == 409
    service.send_rows(greenhouse.rows(0, WEEK))
    answer = climate(service)
    assert (answer["stale"], pd.Timestamp(answer["origin"])) == (False, greenhouse.now)
    assert answer["units"]["vpd"] == "kPa"

    greenhouse.rows(0, WEEK).to_csv(tmp_path / "week.csv")
    site = hc.read(tmp_path / "week.csv", greenhouse.zone)
    own, live = (
        table[table["variable"] == "temp_air"]
        for table in (
            hc.fit(site, model="pretrained").predict(site).to_frame(),
            pd.DataFrame(answer["forecast"]),
        )
    )
    np.testing.assert_allclose(live["q50"], own["q50"], atol=1e-3)
    np.testing.assert_allclose(live["q95"] - live["q05"], own["q95"] - own["q05"], atol=1e-3)
    assert "chance of" in service.get("/sites/north/risks").json()["risks"][0]["statement"]
    assert service.get("/sites/north/forecast/heat").json()["codes"] == ["status.no_readings"]


def test_half_an_hour_issues_nothing_and_each_forecast_is_recorded_once(start, greenhouse, without_replays):
    service = start()
    service.send_rows(greenhouse.rows(0, WEEK))
    first = climate(service)
    service.send_rows(greenhouse.rows(WEEK, WEEK + 0.5))
    greenhouse.now = greenhouse.at(WEEK + 1.5)  # the hour is over, and half of it is still to be posted
    assert (climate(service)["forecast"], issued(service)) == (first["forecast"], 1)
    service.send_rows(greenhouse.rows(WEEK + 0.5, WEEK + 1))
    second = climate(service)
    assert (pd.Timestamp(second["origin"]), issued(service)) == (greenhouse.at(WEEK + 1), 2)

    measured = greenhouse.rows(WEEK, WEEK + 1).iloc[:, 0].mean()
    yesterday = greenhouse.rows(WEEK - 24, WEEK - 23).iloc[:, 0].mean()
    score = second["score"]["temp_air"]
    assert score["steps"] == 1
    assert score["mae"] == pytest.approx(abs(measured - first["forecast"][0]["q50"]), abs=1e-3)
    assert score["mae_naive"] == pytest.approx(abs(measured - yesterday))
    service = start()
    assert (climate(service), issued(service)) == (second, 2)
    on_record = service.get("/sites/north/forecast/climate", params={"at": first["origin"]}).json()
    assert (on_record["forecast"], on_record["issued_at"]) == (first["forecast"], first["issued_at"])
    assert service.get("/sites/north/forecast/climate", params={"at": "2020-01-01T00:00Z"}).status_code == 404


def test_stale_data_is_declared_everywhere(service, greenhouse):
    def gauges():
        families = text_string_to_metric_families(service.get("/metrics").text)
        return {sample.name: sample.value for family in families for sample in family.samples}

    service.send_rows(greenhouse.rows(0, WEEK))
    service.live.settle()
    assert gauges()["hortcast_stale"] == 0
    assert {"hortcast_risk_probability", "hortcast_requests_total"} <= gauges().keys()
    greenhouse.now = greenhouse.at(WEEK + 5)
    for answer in climate(service), service.get("/sites/north/risks").json():
        assert (answer["stale"], answer["data_age_hours"]) == (True, 5)
        assert "not a forecast for now" in answer["notes"][0]
    assert (gauges()["hortcast_stale"], gauges()["hortcast_data_age_seconds"]) == (1, 5 * 3600)
    assert "hortcast_risk_probability" not in gauges()
    assert "By risk" not in service.get("/").text


def test_weather_that_is_posted_ahead_is_the_weather_forecast(service, greenhouse):
    service.send_rows(greenhouse.rows(0, WEEK))
    blind = climate(service)
    service.send_rows((greenhouse.folder / "simulated-weather.csv").read_bytes())
    answer = climate(service)
    assert (blind["had_weather"], answer["had_weather"], answer["origin"]) == (False, True, blind["origin"])
    assert answer["forecast"] != blind["forecast"]


@pytest.mark.parametrize(("weather", "scored"), [(True, False), (False, True)])
def test_a_backfill_that_knew_the_weather_is_not_scored_as_live(
    without_replays, service, greenhouse, weather, scored
):
    greenhouse.now = greenhouse.at(3 * WEEK)
    if weather:
        service.send_rows((greenhouse.folder / "simulated-weather.csv").read_bytes())
    for stop in (WEEK, WEEK + 24):
        service.send_rows(greenhouse.rows(0, stop))
        answer = climate(service)
    assert (answer["score"]["temp_air"] is not None) == scored
    then = {"at": greenhouse.at(WEEK + 30).isoformat()}
    assert service.get("/sites/north/forecast/climate", params=then).status_code == 404


def test_a_silent_sensor_raises_no_risk(service, greenhouse):
    rows = greenhouse.rows(0, WEEK)
    rows.iloc[-40:, :2] = np.nan
    service.send_rows(rows)
    answer = climate(service)
    assert list(answer["units"]) == ["co2"]
    assert "Temperature was last measured 10 hours" in answer["notes"][0]
    assert "botrytis" in answer["not_judged"]


def test_energy_and_harvest_are_forecast_and_scored(without_replays, service, greenhouse):
    tables = [
        pd.read_csv(greenhouse.folder / f"simulated-{name}.csv", index_col=0)
        for name in ("energy", "harvest")
    ]
    answers = []
    for today in "2025-02-21", "2025-03-04":
        greenhouse.now = pd.Timestamp(f"{today} 08:00", tz="UTC")
        for table in tables:
            service.send_rows(table[table.index < today])
        answers.append(
            {
                name: service.get(f"/sites/north/forecast/{name}").json()
                for name in ("heat", "electricity", "harvest")
            }
        )
    for name, steps, unit in ("heat", 7, "kWh/m²"), ("electricity", 7, "kWh/m²"), ("harvest", 4, "kg/m²"):
        answer = answers[0][name]
        assert (len(answer["forecast"]), answer["units"], answer["stale"]) == (steps, {name: unit}, False)
        assert answer["origin"] == "2025-02-21T00:00:00+01:00"
    heat, picks = tables[0].iloc[:, 0], tables[1].iloc[:, 0]
    came, said = heat["2025-02-21":"2025-02-27"], [row["q50"] for row in answers[0]["heat"]["forecast"]]
    score = answers[1]["heat"]["score"]["heat"]
    assert score["mae"] == pytest.approx((came - said).abs().mean(), abs=1e-3)
    assert score["mae_naive"] == pytest.approx((came - heat["2025-02-20"]).abs().mean())
    error = picks["2025-02-21":"2025-02-27"].sum() - answers[0]["harvest"]["forecast"][0]["q50"]
    assert answers[1]["harvest"]["score"]["harvest"]["mae"] == pytest.approx(abs(error), abs=1e-3)
    assert "Harvest, 4 weeks" in service.get("/sites/north/page").text


@pytest.mark.parametrize("true_spread", [0.7, 1.7])
def test_live_errors_bring_the_bands_to_ninety_percent(true_spread):
    random, hours = np.random.default_rng(0), pd.date_range("2025", periods=15 * 24, freq="h", tz="UTC")
    site = hc.Site.from_frames(pd.DataFrame({"temp_air": random.normal(20, true_spread, len(hours))}, hours))
    samples = random.normal(20, 1, (2000, 24, 1))
    made = [hc.Forecast(hours[first : first + 24], ["temp_air"], samples) for first in range(0, 14 * 24, 8)]
    climate, rows = target_named("climate"), [PastForecast.of(one, one, []) for one in made]
    early, late, replayed = (
        Outcomes.of(climate, "temp_air", site.hourly["temp_air"], some).stretch(hours[0], had_weather=False)
        for some in (rows[:1], rows, [replace(row, is_replayed=True) for row in rows])
    )
    assert abs(early - 1) < abs(late - 1) / 2
    assert (
        replayed
        == Outcomes.of(climate, "temp_air", site.hourly["temp_air"], rows).stretch(hours[0], True)
        == 1
    )
    low, high = stretched(made[0], [late]).quantiles([0.05, 0.95]).mean(axis=(0, 1))
    assert site.hourly["temp_air"].between(low, high).mean() == pytest.approx(0.9, abs=0.05)


def test_stretching_keeps_humidity_within_bounds():
    samples = np.linspace(90, 100, 11).reshape(-1, 1, 1)
    forecast = hc.Forecast(pd.date_range("2025", periods=1, tz="UTC"), ["relative_humidity"], samples)
    wide = stretched(forecast, [2.0]).samples
    assert (wide.min(), wide.max()) == (85, 100)


@pytest.mark.parametrize(("rival", "outcome"), [("better", "replaced"), ("worse", "kept")])
def test_a_refit_blocks_no_forecast_and_must_be_no_worse(start, greenhouse, monkeypatch, rival, outcome):

    started, release, seen = threading.Event(), threading.Event(), []

    def fit(site, target, name="default"):
        is_refit = name == "default"
        if is_refit:
            seen.append(site.hourly.index[-1])
            started.set()
            assert release.wait(60)
        return hc.fit(site, target, "pretrained" if is_refit == (rival == "better") else "persistence")

    monkeypatch.setattr(models, "fit", fit)
    monkeypatch.setattr(models, "lone_process", lambda: ThreadPoolExecutor(1))
    monkeypatch.setattr(models.os, "nice", lambda by: None)
    service = start()
    service.send_rows(greenhouse.rows(0, WEEK))
    first = climate(service)["model"]
    service.send_rows(greenhouse.rows(WEEK, 2 * WEEK))
    assert started.wait(60)
    service.send_rows(greenhouse.rows(2 * WEEK, 2 * WEEK + 1))
    assert pd.Timestamp(climate(service)["origin"]) == greenhouse.now
    release.set()
    service.live.settle()
    assert seen == [greenhouse.at(WEEK - 1)]  # the rival never saw the week that judged it
    assert service.get("/sites/north").json()["refit"]["outcome"] == outcome
    assert (climate(service)["model"] == first) == (outcome == "kept")
    assert (climate(start())["model"] == first) == (outcome == "kept")


def test_a_refit_runs_in_a_process_of_its_own(service, greenhouse, monkeypatch):
    service.send_rows(greenhouse.rows(0, WEEK))
    service.live.settle()
    monkeypatch.setattr(models, "fit", None)  # so a refit in this process would fail
    service.send_rows(greenhouse.rows(WEEK, 2 * WEEK))
    service.live.settle()
    refit = service.get("/sites/north").json()["refit"]
    # A week is too short to tune on, so the rival is the same network with the same bands.
    assert (refit["outcome"], refit["crps_new_over_old"]) == ("replaced", pytest.approx(1))


def test_a_damaged_model_is_replaced(start, greenhouse):
    service = start()
    service.send_rows(greenhouse.rows(0, WEEK))
    service.live.settle()
    before = climate(service)
    (content,) = service.live.store.rows("SELECT content FROM networks")[0]
    service.live.store.rows(
        "UPDATE networks SET content = ?", content[: len(content) // 2].ljust(len(content), b"\0")
    )
    service = start()
    assert climate(service) == before
    assert service.get("/sites/north").json()["refit"]["reason"] == "the stored model was damaged"
    assert service.live.store.rows("SELECT content FROM networks") == [(content,)]


def test_a_sensor_that_is_added_joins_the_forecast(service, greenhouse):
    service.send_rows(greenhouse.rows(0, WEEK).iloc[:, :1])
    assert list(climate(service)["units"]) == ["temp_air"]
    service.send_rows(greenhouse.rows(0, WEEK))
    assert "co2" in climate(service)["units"]
