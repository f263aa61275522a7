import gzip
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.service.routes import common
from hortcast.service.store import placement

TEMPERATURE = "Greenhouse temperature (°C)"


def hourly(service, name="north"):
    return service.live.bulletins.site(service.live.store.entry(name)).hourly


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
    site = service.live.bulletins.site(service.live.store.entry("north"), "harvest")
    assert site.harvests["harvest"].tolist() == [0.5, 0.75, 1.0]


def test_a_corrected_pick_log_replaces_the_picks_of_a_date(service, greenhouse):
    greenhouse.now = pd.Timestamp("2025-02-01", tz="UTC")
    service.send_rows("Date,Harvest (kg/m²)\n2025-01-06,0.5\n2025-01-09,0.75\n2025-01-09,0.25\n")
    assert (
        service.send_rows("Date,Harvest (kg/m²)\n2025-01-09,0.75\n", corrects=True).json()["corrected"] == 1
    )
    site = service.live.bulletins.site(service.live.store.entry("north"), "harvest")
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
    monkeypatch.setattr(placement, "MAX_COLUMNS", 3)
    assert service.send_rows(body).status_code == 409
    monkeypatch.setattr(common, "MAX_BODY_BYTES", 1000)
    assert service.send_rows(body).status_code == 413
    assert service.post("/sites/north/readings", content=iter([body[:900], body[900:]])).status_code == 413
    assert service.get("/sites").json() == []


def test_the_token_guards_every_route_but_healthz(service):
    routes = json.loads(service.get("/openapi.json").text)["paths"]
    assert "/sites/{name}/forecast/{target}" in routes
    others = (
        "/openapi.json",
        "/nowhere",
        "/",
        "/add",
        "/compare",
        "/sign-out",
        "/sites/a/page",
        "/sites/a/setup",
    )
    for path, methods in (routes | dict.fromkeys(others, ("get", "post"))).items():
        for method in methods:
            for header in "", "Bearer wrong", "Bearer ", "Basic !":
                reply = service.request(
                    method,
                    path.format(name="a", target="heat", number=1, id=1, part="plan.csv"),
                    headers={"Authorization": header},
                )
                assert reply.status_code == (200 if path == "/healthz" else 401)


def test_a_browsers_password_reads_but_never_writes(service):
    password = ("anyone", service.headers["Authorization"].split()[1])
    assert service.get("/", auth=password).status_code == 200
    assert service.put("/sites/north", content="", auth=password).status_code == 401


def held_site(service):
    return service.live.bulletins.site(service.live.store.entry("north"), "harvest")


@pytest.mark.parametrize("case", ["overwrite", "two-probes", "cultivars"])
def test_posts_make_what_their_files_make_or_are_refused(service, greenhouse, shared, case):
    greenhouse.now = pd.Timestamp("2025-06-01", tz="UTC")
    first, second = sorted((shared / "cases" / case).iterdir())
    service.send_rows(first.read_bytes(), filename=first.name)
    before = held_site(service)
    refusal = service.send_rows(second.read_bytes())
    assert (refusal.status_code, "?corrects=true" in refusal.text) == (409, True)
    assert held_site(service).hourly.equals(before.hourly)
    for path in (second, first, second):
        assert service.send_rows(path.read_bytes(), filename=path.name).json()["corrected"] == 0
    expected = hc.read(shared / "cases" / case, greenhouse.zone)
    for part in ("hourly", "harvests"):
        pd.testing.assert_frame_equal(getattr(held_site(service), part), getattr(expected, part))


def test_monthly_files_go_on_with_their_own_cultivar(service, greenhouse):
    greenhouse.now = pd.Timestamp("2025-06-01", tz="UTC")
    for month in (3, 4):
        for name, weight in (("gina", 0.5), ("roma", 0.2)):
            rows = "".join(f"2025-0{month}-{day},{weight}\n" for day in (10, 14, 18))
            service.send_rows(f"Date,Harvest (kg/m²)\n{rows}", filename=f"{name}-{month}.csv")
    assert held_site(service).harvests.groupby("cultivar")["harvest"].sum().tolist() == pytest.approx(
        [3, 1.2]
    )
    assert "Say which" in service.send_rows("Date,Harvest (kg/m²)\n2025-05-01,1\n").json()["detail"]


def test_a_post_that_says_so_corrects_any_number_of_values(service, greenhouse):
    rows = greenhouse.rows(0, 12)[[TEMPERATURE]]
    service.send_rows(rows)
    assert service.send_rows(rows + 1).status_code == 409
    assert service.send_rows(rows + 1, corrects=True).json()["corrected"] == 48
    assert hourly(service)["temp_air"].mean() == pytest.approx(rows.mean().item() + 1)


def test_a_newer_weather_forecast_replaces_the_last(service, greenhouse):
    ahead = pd.DataFrame(
        {"temp_out": 5 + np.arange(48) / 7}, pd.date_range(greenhouse.now, periods=48, freq="h")
    )
    assert [service.send_rows(ahead + shift).json()["corrected"] for shift in (0, 1)] == [0, 48]


@pytest.mark.parametrize(
    ("times", "weights"), [(("", ""), (0.5, 0.25)), ((" 08:00", " 14:00"), (0.375, 0.375))]
)
def test_two_picks_of_one_day_add_up(service, greenhouse, times, weights):
    greenhouse.now = pd.Timestamp("2025-02-01", tz="UTC")
    for time, weight in 2 * list(zip(times, weights, strict=True)):
        service.send_rows(f"Date,Harvest (kg/m²)\n2025-01-09{time},{weight}\n")
    assert held_site(service).harvests["harvest"].tolist() == [0.75]


def test_one_row_posts_of_end_stamped_readings(service, greenhouse, tmp_path):
    service.put("/sites/north", content='time_marks = "end"')
    rows = greenhouse.rows(1, 5)
    service.send_rows(rows[:8])
    assert {service.send_rows(rows[row : row + 1]).json()["corrected"] for row in range(8, 16)} == {0}
    rows.to_csv(tmp_path / "whole.csv")
    expected = hc.read(tmp_path / "whole.csv", greenhouse.zone, service.live.store.entry("north").config)
    pd.testing.assert_frame_equal(hourly(service)[:-1], expected.hourly[:-1])


def test_an_empty_put_wipes_nothing_and_a_missing_code_reaches_what_is_stored(service, greenhouse):
    rows = greenhouse.rows(0, 4).iloc[:, :3]
    rows.iloc[:4, 2] = 777
    service.send_rows(rows)
    service.put("/sites/north", content="missing = [777]")
    assert [service.put("/sites/north", content=body).status_code for body in ("", "# nothing\n")] == [
        422,
        422,
    ]
    assert hourly(service)["co2"].isna().tolist() == [True, False, False, False]


def test_a_stray_row_hides_no_history_and_can_be_removed(service, greenhouse):
    rows = greenhouse.rows(0, 100)
    service.send_rows(rows)
    end, greenhouse.now = greenhouse.now, pd.Timestamp("2025-09-01", tz="UTC")
    service.send_rows(rows[5:6].set_axis([pd.Timestamp("2025-08-30 10:15")]).rename_axis("Time"))
    answer = service.get("/sites/north/forecast/climate").json()
    assert (pd.Timestamp(answer["origin"]), "2025-08-30 stand alone" in answer["notes"][-1]) == (end, True)
    span = {"from": "2025-08-30", "to": "2025-08-31"}
    assert service.delete("/sites/north/readings", params=span).json()["removed"] == rows.shape[1]
    assert service.get("/sites/north").json()["readings"] == rows.size
    assert [
        service.delete("/sites/north/readings", params=each).status_code
        for each in ({}, span | {"to": "2025-08-30"})
    ] == [422, 422]


@pytest.mark.parametrize("kind", ["gzip", "zip"])
def test_what_a_post_unpacks_to_is_capped(service, kind):
    content, packed = b"2024-03-14 10:00,20\n" * 2_000_000, io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    refusal = service.send_rows(gzip.compress(content, 1) if kind == "gzip" else packed.getvalue())
    assert (refusal.status_code, "33,554,432 bytes once decompressed" in refusal.text) == (422, True)


@pytest.mark.parametrize(
    "name", ["ग्रीनहाउस दो", "โรงเรือนที่ 1", "\u06af\u0644\u200c\u062e\u0627\u0646\u0647", "温室"]
)
def test_names_in_any_script(service, greenhouse, name):
    assert service.send_rows(greenhouse.rows(0, 1), name).status_code == 200
    assert service.get("/sites").json() == [name]


def test_a_retried_log_keeps_a_later_pick_of_the_same_date(service, greenhouse):
    greenhouse.now = pd.Timestamp("2025-02-01", tz="UTC")
    log = "Date,Harvest (kg/m²)\n2025-01-06,0.5\n2025-01-09,0.75\n"
    for post in (log, "Date,Harvest (kg/m²)\n2025-01-09,0.25\n", log):
        assert service.send_rows(post).json()["corrected"] == 0
    assert held_site(service).harvests["harvest"].tolist() == [0.5, 1]


def test_unchanged_rows_do_not_hide_a_long_changed_stretch(service, greenhouse):
    rows = greenhouse.rows(0, 120).iloc[:, :2]
    service.send_rows(rows)
    rows.iloc[-48:, 0] -= 10
    assert service.send_rows(rows).status_code == 409
