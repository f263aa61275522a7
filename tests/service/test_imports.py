"""Any import can be undone, any answer can be taken back, and all that is stored can be had again."""

import io
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hortcast as hc
from hortcast.service.store.backups import restore
from hortcast.service.store.placement import Post
from hortcast.service.store.readings import ALL_DAYS
from hortcast.service.work import models
from hortcast.service.work.live import Live

ZONE, NOW = "Europe/Amsterdam", pd.Timestamp("2025-06-01", tz="UTC")
FORECAST = "/sites/north/forecast/climate"


def held(service, name="north"):
    return service.live.bulletins.site(service.live.store.entry(name), "heat")


def assert_same(site, other):
    for part in ("hourly", "daily", "harvests", "sensors"):
        pd.testing.assert_frame_equal(getattr(site, part), getattr(other, part))


def undo(service, reply, name="north"):
    assert service.delete(f"/sites/{name}/imports/{reply.json()['import']}").status_code == 204


def stored(live):
    """Every reading that counts, by heading."""
    batches = live.readings("north").batches(ALL_DAYS)
    assert sum(len(batch.values) for batch in batches) == live.readings("north").count()
    return sorted(
        (batch.column.name, *point)
        for batch in batches
        for point in zip(batch.seconds, batch.values, strict=True)
    )


def take(live, folder, kind, first, count, level, corrects):
    """One post or removal, in steps of eight hours or of a day. Gives its id."""
    start, step = (
        pd.Timestamp("2025-03-01"),
        pd.Timedelta(hours=24 if kind in ("Heat (kWh/m²)", "picks") else 8),
    )
    times = pd.date_range(start + first * step, periods=count, freq=step, name="time")
    if kind == "removal":
        return live.remove("north", *(time.tz_localize(ZONE) for time in (times[0], times[-1] + step))).number
    name, values = (
        ("Harvest (kg/m²)", 0.1 * level) if kind == "picks" else (kind, level + (15 if "temp" in kind else 0))
    )
    (path := folder / "export.csv").write_text(
        pd.DataFrame({name: values}, times).to_csv(date_format="%Y-%m-%d" if step.days else "%Y-%m-%d %H:%M"),
        "utf-8",
    )
    return live.post("north", Post(path, corrects=corrects), ZONE)["import"]


STEPS = st.tuples(
    st.sampled_from(["temp_air", "temp_air", "Heat (kWh/m²)", "picks", "picks", "removal"]),
    *(st.integers(*ends) for ends in ((0, 4), (1, 2), (1, 3))),
    st.booleans(),
).map(lambda step: (*step[:2], step[2] + 2 * (step[0] == "temp_air"), *step[3:]))


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS | STEPS | st.integers(0, 9), min_size=6, max_size=14))
def test_undoing_any_imports_leaves_what_the_others_make(monkeypatch, steps):
    monkeypatch.setattr("hortcast.service.work.worker.Worker.ask", lambda *given: None)
    monkeypatch.setattr(
        "hortcast.service.work.importing._try", lambda *given: None
    )  # such gaps would be asked about
    with tempfile.TemporaryDirectory() as scratch:
        folder, standing = Path(scratch), {}
        with closing(Live(folder / "undone", clock=lambda: NOW)) as live:
            live.amend("north", {"timezone": ZONE})
            for step in steps:
                before = stored(live)
                if isinstance(step, tuple):
                    live.undo("north", take(live, folder, *step))
                    assert stored(live) == before
                    standing[take(live, folder, *step)] = step
                elif standing:
                    live.undo("north", number := list(standing)[step % len(standing)])
                    del standing[number]
            left = stored(live)
        with closing(Live(folder / "fresh", clock=lambda: NOW)) as live:
            live.amend("north", {"timezone": ZONE})
            for step in standing.values():
                take(live, folder, *step)
            assert left == stored(live)


def test_undoing_a_wrong_correction_gives_back_the_forecast_and_all_that_it_rests_on(service, greenhouse):
    def said():
        service.live.settle()
        return service.get(FORECAST).json() | {"issued_at": None}, service.get("/sites/north").json()

    rows = greenhouse.rows(0, 9 * 24).iloc[:, :3]
    service.send_rows(rows, filename="climate.csv")
    before, site = said(), held(service)
    wrong = service.send_rows(rows[::-1].set_axis(rows.index)[96:], filename="next door.csv", corrects=True)
    during = said()
    assert all(during[0][key] != before[0][key] for key in ("forecast", "score"))
    newest, oldest = service.get("/sites/north/imports").json()
    assert (newest["filename"], newest["corrected"], oldest["new"]) == (
        "next door.csv",
        wrong.json()["corrected"],
        rows.size,
    )
    assert (oldest["from"], list(oldest["columns"].values())) == (
        "2025-01-13T00:00:00+01:00",
        ["temp_air", "relative_humidity", "co2"],
    )
    undo(service, wrong)
    assert said() == before
    assert_same(held(service), site)
    assert service.get("/sites/north/imports").json() == [oldest]
    assert service.delete(f"/sites/north/imports/{newest['id']}").status_code == 404


def test_an_undo_goes_back_to_the_model_before_a_refit_also_after_a_restart(start, greenhouse, monkeypatch):
    def fit(site, target, name="default"):
        return hc.fit(site, target, "pretrained" if name == "default" else "persistence")

    def forecast():
        service.live.settle()
        answer = service.get(FORECAST).json()
        return answer["model"], answer["forecast"], service.get("/sites/north").json()["refit"]

    monkeypatch.setattr(models, "fit", fit)
    monkeypatch.setattr(models, "lone_process", lambda: ThreadPoolExecutor(1))
    monkeypatch.setattr(models.os, "nice", lambda by: None)
    service = start()
    service.send_rows(greenhouse.rows(0, 168).iloc[:, :2])
    before = forecast()
    second_week = service.send_rows(greenhouse.rows(168, 336).iloc[:, :2])
    assert forecast()[2]["outcome"] == "replaced"
    service = start()
    assert forecast()[0] != before[0]
    undo(service, second_week)
    assert forecast() == before


def test_removed_days_come_back(service, greenhouse):
    service.send_rows(greenhouse.rows(0, 72))
    site = held(service)
    removal = service.delete("/sites/north/readings", params={"from": "2025-01-14", "to": "2025-01-15"})
    assert held(service).hourly["temp_air"].count() == 48
    undo(service, removal)
    assert_same(held(service), site)


def test_an_answer_holds_for_earlier_and_later_files_and_can_be_taken_back(service, greenhouse):
    rows = pd.DataFrame(
        {"Temp": 4 + np.arange(24) / 10}, pd.date_range("2025-01-01", periods=24, freq="h", name="time")
    )
    service.send_rows(rows[:8])
    service.patch("/sites/north", json={"columns": {"Temp": {"unit": "°F"}}})
    service.send_rows(rows[8:16])
    np.testing.assert_allclose(held(service).hourly["temp_air"], (rows["Temp"][:16] - 32) / 1.8)
    service.patch("/sites/north", json={"columns": {"Temp": None}})
    assert service.send_rows(rows).json()["new"] == 8
    np.testing.assert_allclose(held(service).hourly["temp_air"], rows["Temp"])
    assert len(service.live.readings("north").columns) == 1


@pytest.mark.parametrize(
    ("body", "first", "second"),
    [
        (
            "time,temp_air\n01/02/2025 10:00,20\n01/02/2025 11:00,21\n",
            {"date_order": "dmy"},
            {"date_order": "mdy"},
        ),
        (
            "time,temp_air\n2025-01-02 10:00,20\n2025-01-02 11:00,21\n",
            {},
            {"files": {"a.csv": {"timezone": "UTC"}}},
        ),
        (
            "time,Temp,RH\n2025-01-02 10:00,5,80\n2025-01-02 11:00,6,81\n",
            {},
            {"files": {"a.csv": {"place": "outside"}}},
        ),
        (
            "time,temp_air,co2\n2025-01-02 10:00,20,500\n",
            {"columns": {"co2": "ignore"}},
            {"columns": {"co2": "co2"}},
        ),
        (
            "date,Xq\n2025-01-02,0.2\n2025-01-06,0.3\n",
            {},
            {"columns": {"Xq": {"quantity": "harvest", "unit": "kg/m²"}}},
        ),
        (
            "date,Label,Harvest (kg/m²)\n"
            + "".join(f"2025-01-0{day},{name},0.{day}\n" for day in (2, 6) for name in "ab"),
            {"columns": {"Label": "plot"}},
            {"columns": {"Label": "cultivar"}},
        ),
    ],
    ids=["dates", "clock", "place", "ignored", "picks", "labels"],
)
def test_a_changed_answer_reads_an_earlier_file_anew(service, greenhouse, tmp_path, body, first, second):
    greenhouse.now = NOW
    (tmp_path / "a.csv").write_text(body, "utf-8")
    assert service.send_rows(body, filename="a.csv", settings=json.dumps(first)).status_code == 200
    before = held(service)
    assert service.patch("/sites/north", json=second).status_code == 200
    after = held(service)
    assert_same(after, hc.read(tmp_path / "a.csv", config=after.config))
    with pytest.raises(AssertionError):
        assert_same(after, before)
    assert service.send_rows(body, filename="a.csv").json()["new"] == 0
    service.patch("/sites/north", json=dict.fromkeys(second))
    service.patch("/sites/north", json=first)
    assert_same(held(service), before)


def test_an_answer_about_a_file_that_is_not_taken_is_not_kept_and_nor_is_one_that_cannot_be(
    service, greenhouse
):
    greenhouse.now = NOW
    service.send_rows("time,temp_air\n25/01/2025 10:00,20\n")
    assert service.send_rows("nothing", settings=json.dumps({"encoding": "cp1251"})).status_code == 422
    refusal = service.patch("/sites/north", json={"date_order": "mdy"})
    assert (refusal.status_code, refusal.json()["codes"][0]) == (409, "service.unreadable_import")
    assert service.get("/sites/north").json()["settings"] == {"timezone": ZONE}


def test_what_was_learnt_under_a_wrong_answer_goes_with_it(service, greenhouse):
    rows = greenhouse.rows(0, 100).iloc[:, :2].set_axis(["Temp", "RH"], axis=1)
    service.send_rows(rows, "south")
    service.send_rows(rows, settings=json.dumps({"columns": {"Temp": {"unit": "°F"}}}))
    service.live.settle()
    service.patch("/sites/north", json={"columns": None})
    for name in ("north", "south"):
        service.send_rows(greenhouse.rows(100, 103).iloc[:, :2].set_axis(rows.columns, axis=1), name)
    service.live.settle()
    north, south = (service.get(f"/sites/{name}/forecast/climate").json() for name in ("north", "south"))
    assert north["score"]["temp_air"]["mae"] == pytest.approx(south["score"]["temp_air"]["mae"], abs=0.3)


def test_all_readings_of_a_real_house_are_exported_and_posted_again(service, greenhouse, shared, tmp_path):
    folder, greenhouse.now = shared / "data/cucumber-2018", pd.Timestamp("2018-12-08", tz="UTC")
    service.live._follow_ups.ask = lambda name: None
    service.patch("/sites/north", json={"area_m2": 96, "columns": {"CO2air": "keep"}})
    for file in (folder / "meteo.csv", *sorted((folder / "Reference").glob("[!C]*"))):
        assert service.send_rows(file.read_bytes(), filename=file.name).status_code == 200
    export = service.get("/sites/north/readings").content
    raw = pd.read_csv(folder / "Reference/Greenhouse_climate.csv")["Tair"]
    assert pd.read_csv(io.BytesIO(export), low_memory=False)["Tair"].sum() == pytest.approx(
        raw.sum(), rel=1e-3
    )
    again = service.send_rows(export).json()
    assert (again["new"], again["corrected"]) == (0, 0)
    assert service.post("/sites/south/readings", content=export).json()["new"] == again["readings"]
    assert_same(held(service, "south"), held(service))
    (tmp_path / "export.csv").write_bytes(export)
    assert_same(hc.read(tmp_path / "export.csv"), held(service))


def test_an_export_keeps_probes_and_picks_apart_and_headings_as_text(service, greenhouse, shared):
    greenhouse.now = NOW
    for file in [*(shared / "cases/two-probes").iterdir(), shared / "cases/unreadable-pick.csv"]:
        service.send_rows(file.read_bytes(), filename=file.name).raise_for_status()
    service.send_rows("time,=SUM(A1),gas meter\n2025-03-01 10:00,1,123456789.125\n").raise_for_status()
    export = service.get("/sites/north/readings").text
    assert "'=SUM(A1)" in export
    assert "123456789.125" in export
    service.post("/sites/south/readings", content=export).raise_for_status()
    assert_same(held(service, "south"), held(service))
    assert held(service, "south").harvests["harvest"].hasnans
    one_day = service.get("/sites/north/readings", params={"from": "2025-03-02", "to": "2025-03-03"}).text
    assert service.post("/sites/west/readings", content=one_day).json()["new"] == 2 * 24
    assert service.send_rows(export.replace("v1_", "v2_")).json()["codes"] == ["files.own_export_altered"]


def test_an_export_that_repeats_the_last_takes_next_to_no_room_and_can_stand_in_for_it(service, greenhouse):
    service.live._follow_ups.ask = lambda name: None
    rows = greenhouse.rows(0, 40 * 24)
    posts = [service.send_rows(rows[: 96 * days], filename=f"until day {days}.csv") for days in range(30, 41)]
    (size,) = service.live.store.rows("SELECT total(length(content)) FROM imports")[0]
    assert size < len(rows.to_csv()) / 2
    for post in posts[4], posts[0], posts[-1]:
        undo(service, post)
    assert service.get("/sites/north").json()["readings"] == rows[: 96 * 39].size


def test_a_running_service_is_backed_up_and_restored(serve, hortcast, greenhouse, tmp_path):
    server, store, backup = serve(), ["--store", tmp_path / "store"], tmp_path / "copy.sqlite"
    rows = greenhouse.rows(0, 120).iloc[:, :2]
    server.post("/sites/north/readings", content=rows[:400].to_csv()).raise_for_status()
    then = server.get(FORECAST).json()["forecast"]
    assert [hortcast("backup", backup, *store).returncode for _ in range(2)] == [0, 2]
    server.post("/sites/north/readings", content=rows.to_csv()).raise_for_status()
    server.post("/sites/south/readings", content=rows.to_csv()).raise_for_status()
    later = server.get(FORECAST).json()["forecast"]

    (tmp_path / "cut.sqlite").write_bytes(backup.read_bytes()[:50_000])
    assert hortcast("restore", tmp_path / "cut.sqlite", *store).returncode == 2
    assert server.get("/sites").json() == ["north", "south"]
    assert hortcast("restore", backup, *store).returncode == 0
    assert (server.get("/sites").json(), server.get(FORECAST).json()["forecast"]) == (["north"], then)
    assert server.post("/sites/north/readings", content=rows[:404].to_csv()).json()["new"] == 8
    (kept,) = (tmp_path / "store").glob("before-restore-*")
    assert hortcast("restore", kept, *store).returncode == 0
    assert server.get(FORECAST).json()["forecast"] == later != then


def test_a_ruined_store_is_replaced_by_an_earlier_releases_whose_readings_are_its_first_import(
    shared, tmp_path, start
):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/hortcast.sqlite").write_text("ruined" * 1000)
    released = tmp_path / "old.sqlite"
    released.write_bytes((shared / "released/0.2.0/store/hortcast.sqlite").read_bytes())
    assert restore(released, tmp_path / "store").read_text() == "ruined" * 1000
    service = start()
    (first,) = service.get("/sites/south/imports").json()
    assert (first["kind"], first["new"]) == (
        "earlier_release",
        service.get("/sites/south").json()["readings"],
    )
    assert "All that an earlier release stored" in service.get("/sites/south/setup").text
    assert service.delete(f"/sites/south/imports/{first['id']}").status_code == 204
    assert service.get("/sites/south").json()["readings"] == 0
