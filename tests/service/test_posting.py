import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.service import app, readings

TEMPERATURE = "Greenhouse temperature (°C)"


def hourly(service, name="north"):
    return service.live.site(service.live.store.entry(name)).hourly


def test_posting_twice_changes_nothing(service, greenhouse):
    rows = greenhouse.rows(0, 6)
    first, second = (service.send_rows(rows).json() for _ in range(2))
    assert (first["new"], second["new"], second["corrected"]) == (rows.size, 0, 0)
    assert first["columns"][TEMPERATURE] == "temp_air"
    assert service.get("/sites/north").json()["readings"] == rows.size


def test_small_concurrent_posts_that_split_hours_give_what_the_file_gives(service, greenhouse, tmp_path):
    rows = greenhouse.rows(18, 30)
    rows.to_csv(tmp_path / "whole.csv")
    edges = [0, 1, 4, 9, 24, 25, 31, 40, 48]  # row 24 is a lone midnight, which pandas writes as a date
    parts = [rows.iloc[edges[part] : edges[part + 1]] for part in (3, 0, 6, 2, 7, 1, 5, 4)]
    service.send_rows(parts[0])
    with ThreadPoolExecutor(4) as pool:
        assert {reply.status_code for reply in pool.map(service.send_rows, parts + parts)} == {200}
    pd.testing.assert_frame_equal(hourly(service), hc.read(tmp_path / "whole.csv", greenhouse.zone).hourly)


def test_a_correction_replaces_a_value_and_an_empty_cell_does_not(service, greenhouse):
    rows = greenhouse.rows(0, 3)
    service.send_rows(rows)
    before, again = hourly(service)["temp_air"], greenhouse.rows(1, 4)
    again.iloc[0, 0] += 0.8
    again.iloc[5, 0] = np.nan
    receipt = service.send_rows(again).json()
    assert (receipt["corrected"], receipt["new"]) == (1, 4 * rows.shape[1])
    np.testing.assert_allclose(hourly(service)["temp_air"].iloc[:3] - before, [0, 0.2, 0], atol=1e-9)


def test_json_with_offsets_needs_no_time_zone(service, greenhouse):
    greenhouse.now = pd.Timestamp("2025-02-01", tz="UTC")
    for hour, value in (10, 20.5), (11, 21.5):
        row = {"time": f"2025-01-20T{hour}:00:00+01:00", "temp_air": value, "co2": None}
        assert service.post("/sites/north/readings", json=[row] if hour == 10 else row).status_code == 200
    assert hourly(service)["temp_air"].to_dict() == {
        pd.Timestamp("2025-01-20 09:00Z"): 20.5,
        pd.Timestamp("2025-01-20 10:00Z"): 21.5,
    }


def test_a_running_total_is_differenced_across_posts(service, greenhouse):
    greenhouse.now = pd.Timestamp("2025-02-01", tz="UTC")
    for day, total in (6, 0.5), (9, 1.25), (13, 2.25):
        service.send_rows(f"Date,Cumulative harvest (kg/m²)\n2025-01-{day:02},{total}\n")
    site = service.live.site(service.live.store.entry("north"), "harvest")
    assert site.harvests["harvest"].tolist() == [0.5, 0.75, 1.0]


def test_a_corrected_pick_log_replaces_the_picks_of_a_date(service, greenhouse):
    greenhouse.now = pd.Timestamp("2025-02-01", tz="UTC")
    service.send_rows("Date,Harvest (kg/m²)\n2025-01-06,0.5\n2025-01-09,0.75\n2025-01-09,0.25\n")
    assert service.send_rows("Date,Harvest (kg/m²)\n2025-01-09,0.75\n").json()["corrected"] == 1
    site = service.live.site(service.live.store.entry("north"), "harvest")
    assert site.harvests["harvest"].tolist() == [0.5, 0.75]


@pytest.mark.parametrize("rows_a_post", [1, 4])
def test_the_repeated_hour_of_autumn_is_kept_twice(service, greenhouse, rows_a_post):
    times = pd.date_range("2025-10-25 23:00", periods=16, freq="15min", tz="UTC")
    rows = pd.DataFrame(
        {"temp_air": 18 + np.arange(16) / 10}, times.tz_convert(greenhouse.zone).tz_localize(None)
    )
    for first in range(0, 16, rows_a_post):
        greenhouse.now = times[first + rows_a_post - 1] + pd.Timedelta(minutes=15)
        for _ in range(2):
            assert (
                service.send_rows(rows.iloc[first : first + rows_a_post].rename_axis("time")).status_code
                == 200
            )
    np.testing.assert_allclose(hourly(service)["temp_air"], [18.15, 18.55, 18.95, 19.35])


def test_the_time_zone_is_asked_for_remembered_and_never_changed_under_readings(service, greenhouse):
    body = greenhouse.rows(0, 2).to_csv()
    refusal = service.post("/sites/north/readings", content=body)
    assert (refusal.status_code, service.get("/sites").json()) == (422, [])
    assert "?timezone=" in refusal.json()["detail"]
    service.send_rows(body, timezone="europe/amsterdam")
    assert service.post("/sites/north/readings", content=body).json()["new"] == 0
    assert service.send_rows(body, timezone="Asia/Seoul").status_code == 409
    assert service.put("/sites/north", content='timezone = "UTC"').status_code == 409
    assert service.put("/sites/north", content='crop = "tomato"').json()["timezone"] == greenhouse.zone
    assert service.delete("/sites/north").status_code == 204
    assert service.send_rows(body, timezone="Asia/Seoul").json()["new"] > 0


def test_settings_apply_to_readings_that_came_before(service, greenhouse):
    service.send_rows(greenhouse.rows(0, 2)[[TEMPERATURE]].set_axis(["Xq7"], axis=1))
    assert "temp_air" not in hourly(service)
    service.put("/sites/north", content='[columns]\nXq7 = "temp_air"')
    assert hourly(service)["temp_air"].count() == 2
    refusal = service.put("/sites/north", content="[risks.botritis]\nabove = 80")
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("site.toml: risks.botritis")


@pytest.mark.parametrize("body", [b"", b"\x00\x01\x02", b"hello", b"{}", b"[[[", b"time,temp_air\n"])
def test_a_body_without_readings_is_refused_by_name_and_creates_nothing(service, body):
    refusal = service.send_rows(body)
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("readings.csv")
    assert service.get("/sites").json() == []


def test_measurements_from_the_future_are_refused(service, greenhouse):
    rows = greenhouse.rows(0, 5)
    greenhouse.now = greenhouse.at(2)
    assert "in the future" in service.send_rows(rows).json()["detail"]


@pytest.mark.parametrize("name", ["%2E%2E", "..%2Fout", "a%5Cb", "a%00", "%3Cb%3E", "x" * 65, ".hidden"])
def test_a_name_cannot_leave_the_store(service, greenhouse, tmp_path, name):
    assert service.send_rows(greenhouse.rows(0, 1), name).status_code in (404, 422)
    assert service.send_rows(greenhouse.rows(0, 1), filename="../out.csv").status_code == 422
    assert service.get("/sites").json() == []
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_the_limits_on_a_body(service, greenhouse, monkeypatch):
    body = greenhouse.rows(0, 24).to_csv().encode()
    assert service.post("/sites/north/readings", files={"file": body}).status_code == 415
    monkeypatch.setattr(readings, "MAX_COLUMNS", 3)
    assert service.send_rows(body).status_code == 409
    monkeypatch.setattr(app, "MAX_BODY_BYTES", 1000)
    assert service.send_rows(body).status_code == 413
    assert service.post("/sites/north/readings", content=iter([body[:900], body[900:]])).status_code == 413
    assert service.get("/sites").json() == []


def test_the_token_guards_every_route_but_healthz(service):
    routes = json.loads(service.get("/openapi.json").text)["paths"]
    assert "/sites/{name}/forecast/{target}" in routes
    for path, methods in (routes | {"/openapi.json": ["get"], "/nowhere": ["get"]}).items():
        for method in methods:
            for header in "", "Bearer wrong", "Bearer ", "Basic !":
                reply = service.request(
                    method, path.format(name="a", target="heat"), headers={"Authorization": header}
                )
                assert reply.status_code == (200 if path == "/healthz" else 401)


def test_a_browsers_password_reads_but_never_writes(service):
    password = ("anyone", service.headers["Authorization"].split()[1])
    assert service.get("/", auth=password).status_code == 200
    assert service.put("/sites/north", content="", auth=password).status_code == 401
