"""The service is never calm when it is blind."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from hortcast.service.store.database import Store
from hortcast.service.store.forecasts import thin

WEEK = 168


def gauges(service, name):
    families = text_string_to_metric_families(service.get("/metrics").text)
    samples = (
        sample for family in families for sample in family.samples if sample.labels.get("site") == name
    )
    return {
        (sample.name, sample.labels.get("state") or sample.labels.get("risk")): sample.value
        for sample in samples
    }


def states(service, name="north"):
    """The state, as every answer that has one gives it."""
    paths = ("", "/risks", "/forecast/climate")
    found = {service.get(f"/sites/{name}{path}").json()["status"]["state"] for path in paths}
    return found | {
        state
        for (metric, state), value in gauges(service, name).items()
        if metric == "hortcast_status" and value
    }


@pytest.mark.parametrize("fault", [np.nan, 71.3, 0])
def test_a_blind_house_leads_the_overview(service, greenhouse, fault):
    rows = greenhouse.rows(0, WEEK)
    service.send_rows(rows, "a twin")
    rows.iloc[-40:, 1] = fault
    service.send_rows(rows)
    assert (states(service), states(service, "a twin")) == ({"partly_blind"}, {"untested"})
    _, attention, calm = service.get("/").text.split("<article")
    assert all(text in attention for text in (">north<", "Humidity is silent", "4 risks are not judged"))
    assert ("Every risk" in attention, ">a twin<" in calm) == (False, True)
    assert gauges(service, "north")["hortcast_risk_not_judged", "botrytis"] == 1
    assert "<h2>Status: partly blind" in service.get("/sites/north/page").text


def test_old_risks_do_not_outlive_a_failure(start, greenhouse, loopback):
    loopback.replies = [(200, b"")]
    service = start(webhook=loopback.address)
    rows = greenhouse.rows(0, WEEK).iloc[:, :2]
    service.send_rows(rows.set_axis(["Afd 1 temp", "Afd 1 RV"], axis=1))
    service.live.settle()
    other = rows.set_axis(["Afd 2 temp", "Afd 2 RV"], axis=1)
    assert service.send_rows(other).json()["codes"][0] == "service.would_stop"
    service.put("/sites/north", content='columns."Afd 1 temp".unit = "K"')
    service.live.settle()
    assert states(service) == {"failed"}
    assert "Afd 1 temp" in service.get("/").text
    assert not any(metric == "hortcast_risk_probability" for metric, _ in gauges(service, "north"))
    service.put("/sites/north", content="version = 1")
    service.live.settle()
    told = [call for request in loopback.requests if (call := json.loads(request.body))["name"] == "status"]
    assert [call["status"]["state"] for call in told] == ["failed", "untested"]


def test_settings_that_move_the_origin_back_are_shown(service, greenhouse):
    service.send_rows(greenhouse.rows(0, WEEK).iloc[:, :2])
    service.send_rows(greenhouse.rows(0, WEEK + 9).iloc[:, 2:3].set_axis(["CO2"], axis=1))
    assert states(service) == {"partly_blind"}
    service.put("/sites/north", content="columns.CO2 = 'ignore'")
    assert states(service) == {"stale"}


def test_the_hour_renews_a_forecast_and_tells_of_staleness(start, greenhouse, loopback):
    loopback.replies = [(200, b"")]
    service = start(webhook=loopback.address)
    service.send_rows(greenhouse.rows(0, WEEK))
    greenhouse.now -= pd.Timedelta(minutes=9)  # the last hour's readings are in, but it is not over
    service.live.settle()
    for hours in (WEEK, WEEK + 5):
        greenhouse.now = greenhouse.at(hours)
        service.live.tick()
        service.live.settle()
        assert service.live.store.rows("SELECT max(origin) FROM forecasts") == [
            (greenhouse.at(WEEK).timestamp(),)
        ]
    assert json.loads(loopback.requests[-1].body)["status"]["state"] == "stale"


@pytest.mark.parametrize(
    ("damage", "state"),
    [
        ("UPDATE sites SET settings = '{' WHERE id = 1", "failed"),
        ("UPDATE sites SET timezone = 'Nowhere' WHERE id = 1", "failed"),
        ("UPDATE series SET heading = 'x' WHERE id = 1", "failed"),
        ("UPDATE readings SET points = zeroblob(length(points)) WHERE series = 1", "failed"),
        ("UPDATE forecasts SET answer = x'00', bands = x'00' WHERE site = 1", "untested"),
        ("UPDATE refits SET outcome = '{' WHERE site = 1", "untested"),
    ],
)
def test_one_sites_bad_row_takes_down_no_other(start, greenhouse, damage, state):
    service = start()
    for name in ("north", "south"):
        service.send_rows(greenhouse.rows(0, 100), name)
    service.live.settle()
    service.live.store.rows(damage)
    service = start()
    assert (states(service), states(service, "south")) == ({state}, {"untested"})
    assert {service.get(path).status_code for path in ("/", "/sites", "/sites/north/page")} == {200}


def test_a_store_that_was_cut_to_nothing_or_is_in_use_is_refused(tmp_path, refused):
    with closing(Store(tmp_path)), refused("service.store_in_use"):
        Store(tmp_path)
    (tmp_path / "hortcast.sqlite").write_bytes(b"")
    with refused("service.store_is_empty"):
        Store(tmp_path)


def test_after_a_clean_stop_the_one_file_holds_everything(serve, hortcast, tmp_path):
    server = serve()
    server.post("/sites/north/readings", content="time,temp_air\n2024-01-01 10:00,20\n").raise_for_status()
    assert (
        "in use by another"
        in hortcast("serve", "--store", tmp_path / "store", "--port", 0, timeout=120).stderr
    )
    server.process.terminate()
    server.process.wait(60)
    (tmp_path / "store/hortcast.sqlite").rename(tmp_path / "copy.sqlite")
    with closing(sqlite3.connect(tmp_path / "copy.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM readings").fetchone() == (1,)


def test_sites_share_one_copy_of_the_network_and_old_forecasts_thin_out(service, greenhouse):
    for name in ("north", "south", "west"):
        service.send_rows(greenhouse.rows(0, 97), name)
    for hour in range(97, 101):
        service.live.settle()
        service.send_rows(greenhouse.rows(hour, hour + 1))
    service.live.settle()
    rows, held = service.live.store.rows, service.get("/sites/north").json()["readings"]
    assert (
        rows("SELECT count(*) FROM networks"),
        rows("SELECT max(length(content)) < 5000 FROM models"),
    ) == ([(1,)],) * 2
    assert rows("SELECT count(*) FROM forecasts WHERE site = 1") == [(5,)]
    store, now, day = service.live.store, greenhouse.now, pd.Timedelta(days=1)
    greenhouse.now += 365 * day  # one tick of a clock that is wrong
    service.live.tick()
    service.live.settle()
    greenhouse.now = now
    assert rows("SELECT count(*) FROM forecasts WHERE site = 1") == [(5,)]
    for clock, data, left in ((89, 89, 5), (89, 91, 5), (91, 91, 1)):
        thin(store, store.entry("north"), now + clock * day, now + data * day)
        assert rows("SELECT count(*) FROM forecasts WHERE site = 1") == [(left,)]
    assert service.get("/sites/north").json()["readings"] == held
