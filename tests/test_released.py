"""Whatever a release stored opens whole. What is damaged does not open at all."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import hortcast as hc
from hortcast.cli import app
from hortcast.crop.risk import assess
from hortcast.glossary import TARGETS
from hortcast.service.app import create_app
from hortcast.service.work.live import Live
from hortcast.storage.results import RUN_FILES, claim

RELEASES = ["0.1.0", "0.2.0"]


@pytest.fixture(scope="module", params=RELEASES)
def released(shared, request):
    return shared / "released" / request.param


@pytest.fixture(scope="module")
def site(released):
    return hc.read(released / "exports")


def test_every_release_is_tried(shared):
    assert sorted(path.name for path in (shared / "released").iterdir() if path.is_dir()) == RELEASES


@pytest.mark.parametrize("target", TARGETS)
def test_a_released_model_gives_the_forecast_that_it_gave(released, target, tmp_path):
    arguments = ["forecast", released / "models" / target, released / "exports", "--out", tmp_path]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    made, then = (pd.read_csv(folder / f"forecast-{target}.csv") for folder in (tmp_path, released))
    assert made["variable"].tolist() == then["variable"].tolist()
    np.testing.assert_allclose(made.iloc[:, 2:], then.iloc[:, 2:], rtol=2e-3, atol=1e-4)


def test_released_results_are_known_as_ours(released):
    assert len(claim(released, [name for name in RUN_FILES if name.startswith("models/")])) == 8
    with pytest.raises(hc.InputError) as caught:  # these copies have no manifest
        claim(released, RUN_FILES)
    assert caught.value.message.code == "storage.not_ours"


def test_the_store_of_the_first_release_opens_whole(shared, tmp_path):
    released = shared / "released/0.1.0"
    site = hc.read(released / "exports")
    shutil.copytree(released / "store", tmp_path / "store", copy_function=shutil.copyfile)
    with closing(sqlite3.connect(tmp_path / "store/hortcast.sqlite")) as database:
        answers = database.execute("SELECT answer FROM forecasts").fetchall()
    for _ in range(2):  # migrated, and then opened as it is
        live = Live(tmp_path / "store", clock=lambda: pd.Timestamp("2030-01-01", tz="UTC"))
        with TestClient(create_app(live, "token"), headers={"Authorization": "Bearer token"}) as client:
            about = client.get("/sites/north").json()
            assert (about["readings"], about["settings"]["area_m2"]) == (105_778, 10_000)
            assert about["refit"] == {"data_end": "2025-04-22T22:00:00+00:00", "outcome": "first model"}
            held = live.bulletins.site(live.store.entry("north"), "harvest")
            pd.testing.assert_frame_equal(held.hourly, site.hourly)
            pd.testing.assert_frame_equal(held.harvests, site.harvests)
            on_record = client.get("/sites/north/forecast/climate", params={"at": "2027-01-01T00:00Z"}).json()
            now = client.get("/sites/north/forecast/climate").json()
            assert (on_record["status"]["state"], now["status"]["state"]) == ("stale", "stale")
            assert [row["q50"] for row in now["forecast"][:3]] == pytest.approx(
                [row["q50"] for row in on_record["forecast"][:3]], rel=1e-3
            )
            for path in (released / "exports").glob("*.csv"):
                receipt = client.post(
                    "/sites/north/readings", params={"filename": path.name}, content=path.read_bytes()
                )
                assert (receipt.json()["new"], receipt.json()["corrected"]) == (0, 0)
            live.settle()
            assert live.store.rows("SELECT answer FROM forecasts LIMIT 4") == answers


def test_the_store_of_the_second_release_opens_whole(shared, tmp_path):
    released = shared / "released/0.2.0"
    facts = json.loads((released / "store.json").read_text())
    shutil.copytree(released / "store", tmp_path / "store", copy_function=shutil.copyfile)
    with closing(sqlite3.connect(tmp_path / "store/hortcast.sqlite")) as database:
        answers = database.execute("SELECT id, answer FROM forecasts").fetchall()
    now = pd.Timestamp(facts["made"]) + pd.Timedelta(minutes=5)
    for _ in range(2):  # migrated, and then opened as it is
        live = Live(tmp_path / "store", clock=lambda: now)
        with TestClient(create_app(live, "token"), headers={"Authorization": "Bearer token"}) as client:
            held = {
                name: client.get(f"/sites/{name}").json()["readings"] for name in client.get("/sites").json()
            }
            assert held == facts["readings"]
            assert client.get("/sites/north/advice").json()[-1]["headline"] == facts["advice"]
            assert facts["advice"] in client.get("/sites/north/plans").text.replace("\xa0", " ")
            assert len(client.get("/sites/north/prices").json()["prices"]) >= 24
            assert client.get("/sites/north/plan").json()["plan"]
            on_record = client.get(
                "/sites/north/forecast/climate", params={"at": (now - pd.Timedelta(minutes=1)).isoformat()}
            )
            then, today = on_record.json(), client.get("/sites/north/forecast/climate").json()
            assert then["plan"] == today["plan"] != []
            assert [row["q50"] for row in today["forecast"]][::6] == pytest.approx(
                [row["q50"] for row in then["forecast"]][::6], rel=1e-3
            )
            probes = client.get("/sites/south/forecast/climate", params={"by_sensor": True}).json()
            assert len({name.partition("@")[2] for name in probes["units"]}) == 2
            live.settle()
        with closing(sqlite3.connect(tmp_path / "store/hortcast.sqlite")) as database:
            assert set(answers) <= set(database.execute("SELECT id, answer FROM forecasts"))


@pytest.mark.parametrize("saved_now", [True, False])
def test_a_model_with_half_its_bytes_zeroed_is_refused(released, tmp_path, saved_now):
    if saved_now:
        hc.load(released / "models/climate").save(tmp_path)
    content = ((tmp_path if saved_now else released / "models/climate") / "model.safetensors").read_bytes()
    flipped = content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]
    for damaged in [content[: len(content) // 2].ljust(len(content), b"\0"), *[flipped] * saved_now]:
        (tmp_path / "model.safetensors").write_bytes(damaged)
        with pytest.raises(hc.InputError, match="damaged"):
            hc.load(tmp_path)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_forecast_that_is_not_finite_is_a_failure(released, site, fault):
    model = hc.load(released / "models/climate")
    forecast = model.predict(site)
    forecast.samples[..., 0] = fault
    with pytest.raises(hc.InputError, match="not finite"):
        assess(site, forecast)
    model.spread = model.spread * fault
    with pytest.raises(hc.InputError, match="not finite"), np.errstate(invalid="ignore"):
        model.predict(site)


def test_loading_a_model_touches_no_gpu(released, monkeypatch):
    import torch

    def touched(*arguments):
        raise AssertionError("A GPU was initialised.")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    for name in ("get_rng_state", "manual_seed_all", "init"):
        monkeypatch.setattr(torch.cuda, name, touched)
    assert hc.load(released / "models/climate").variables == ["temp_air", "relative_humidity", "co2"]


def test_a_device_that_is_not_there_is_named(hortcast, released, tmp_path):
    done = hortcast("fit", released / "exports", "--out", tmp_path, "--device", "cuda:99")
    assert (done.returncode, "no device 'cuda:99'" in done.stderr) == (2, True)


def test_a_released_climate_model_takes_a_plan(released, site):
    model, usual = hc.load(released / "models/climate"), hc.usual_plan(site)
    same, warmer = (model.predict(site, plan=usual[["setpoint_heating"]] + rise) for rise in (0, 1))
    assert 0.5 < np.mean(warmer.paths("temp_air") - same.paths("temp_air")) < 1.1
