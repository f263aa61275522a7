import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from hortcast import jobs
from hortcast.messages import Message
from hortcast.pipeline.fleet import run_fleet
from hortcast.simulate.demo import write_exports

FLEET = """timezone = "Europe/Amsterdam"
[sites."Dry end"]
paths = "climate.csv"
[sites.broken]
paths = ["broken.csv"]
[sites."Wet end"]
paths = "climate.csv"
config = "wet.toml"
"""


@pytest.fixture
def fleet(tmp_path):
    write_exports(tmp_path / "simulated", days=8)
    shutil.copy(tmp_path / "simulated/simulated-climate.csv", tmp_path / "climate.csv")
    (tmp_path / "broken.csv").write_text("<b>nothing</b>")
    (tmp_path / "wet.toml").write_text("[risks.botrytis]\nabove = 20")
    (tmp_path / "fleet.toml").write_text(FLEET)
    return tmp_path / "fleet.toml"


def test_a_fleet_outlives_a_killed_worker_and_a_bad_site_and_redoes_only_what_changed(
    fleet, tmp_path, page, monkeypatch
):
    out = tmp_path / "out"
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor(1) as background,
    ):
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--no-nanny",
        ]
        options = ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        workers = {name: subprocess.Popen([*command, *options, f"--name={name}"]) for name in ("one", "two")}
        try:
            client.wait_for_workers(2, timeout=120)
            running = background.submit(run_fleet, fleet, out, cluster.scheduler_address)
            for _ in range(1200):
                busy = [
                    worker.name for worker in list(cluster.scheduler.workers.values()) if worker.processing
                ]
                if len(busy) == 2:
                    break
                time.sleep(0.05)
            workers[busy[1]].kill()
            finished = running.result(timeout=300)
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()
    assert (list(finished.results), list(finished.failures)) == (["Dry end", "Wet end"], ["broken"])
    assert json.loads((out / "Wet end/summary.json").read_text())["name"] == "Wet end"

    page.goto((out / "index.html").as_uri())
    assert "broken.csv" in page.locator(".house").first.inner_text()
    assert page.locator(".house h3").all_inner_texts() == ["broken", "Dry end", "Wet end"]
    page.click("a:text-is('Wet end')")
    assert page.inner_text("h1") == "Wet end"

    def to_do():
        started = []
        monkeypatch.setattr(
            jobs, "_start", lambda tasks, *_: (started.append(name) or (name, "skipped") for name in tasks)
        )
        run_fleet(fleet, out)
        return started

    assert to_do() == ["broken"]
    (tmp_path / "wet.toml").write_text("[risks.botrytis]\nabove = 30")
    assert to_do() == ["broken", "Wet end"]
    (out / "Dry end/forecast-climate.csv").unlink()
    assert to_do() == ["Dry end", "broken", "Wet end"]


def test_the_command_names_the_failed_site(hortcast, tmp_path):
    (tmp_path / "fleet.toml").write_text('[sites.north]\npaths = "gone.csv"')
    finished = hortcast("run", "--fleet", tmp_path / "fleet.toml", "--out", tmp_path / "out")
    assert finished.returncode == 2
    assert "north: " in finished.stderr
    assert "gone.csv: no such file" in (tmp_path / "out/index.html").read_text()


@pytest.mark.parametrize(
    ("text", "code", "values"),
    [
        ('[sites."../out"]\npaths = "a.csv"', "storage.bad_site_name", {"name": "../out"}),
        ('[sites.a]\npaths = "a.csv"\n[sites.A]\npaths = "b.csv"', "command.same_folder", {}),
        ('[sites.a]\npath = "a.csv"', "config.no_such_key", {"name": "path", "close": ["paths"]}),
        ("", "config.fault", {"key": ("sites",), "cause": Message("config.type_missing")}),
    ],
)
def test_a_faulty_fleet_file_is_refused_before_any_work(refused, tmp_path, text, code, values):
    (tmp_path / "fleet.toml").write_text(text)
    with refused(code, **values):
        run_fleet(tmp_path / "fleet.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_site_file_among_the_exports_is_used(tmp_path):
    write_exports(tmp_path / "north", days=4)
    (tmp_path / "other.toml").write_text("crop = 'lettuce'")
    (tmp_path / "fleet.toml").write_text("config = 'other.toml'\n[sites.north]\npaths = 'north'")
    assert (
        run_fleet(tmp_path / "fleet.toml", tmp_path / "out").results["north"]["summary"]["risks"]["preset"]
        == "tomato"
    )


def lately(folder, days=4, blind_hours=0):
    """A simulated export that ends now."""
    write_exports(folder / "simulated", days=days)
    rows = pd.read_csv(folder / "simulated/simulated-climate.csv", index_col=0, parse_dates=True).iloc[:, :3]
    shutil.rmtree(folder / "simulated")
    rows.index += (
        pd.Timestamp.now("UTC").tz_localize(None).floor("h") - rows.index[-1] - pd.Timedelta(minutes=15)
    )
    rows.iloc[len(rows) - 4 * blind_hours :, 1] = np.nan
    rows.to_csv(folder / "climate.csv")


def test_the_index_leads_with_houses_that_need_attention(tmp_path, page, monkeypatch):
    monkeypatch.setattr(jobs, "_start", lambda tasks, *_: ((name, task()) for name, task in tasks.items()))
    names = ["calm", "blind", "emptied", "fails"]
    for name in names:
        lately(tmp_path / name, blind_hours=10 * (name == "blind"))
    damp = ("botrytis", "condensation", "vpd_low")  # which the simulated house is at risk of
    (tmp_path / "calm/site.toml").write_text("".join(f"risks.{name}.enabled = false\n" for name in damp))
    (tmp_path / "emptied/newest.csv").write_text("")
    fleet, out = tmp_path / "fleet.toml", tmp_path / "out"
    fleet.write_text("timezone = 'UTC'\n" + "".join(f"sites.{name}.paths = '{name}'\n" for name in names))
    run_fleet(fleet, out)
    (tmp_path / "fails/climate.csv").write_text("nothing")
    for _ in range(2):
        run_fleet(fleet, out)
    states = {
        name: json.loads((out / name / "summary.json").read_text())["status"]["state"] for name in names
    }
    assert states == {
        "calm": "untested",
        "blind": "partly_blind",
        "emptied": "partly_blind",
        "fails": "failed",
    }

    page.goto((out / "index.html").as_uri())
    order = page.locator(".house h3").all_inner_texts()
    assert (set(order[:2]), order[2:]) == ({"blind", "emptied"}, ["fails", "calm"])
    assert "Humidity is silent" in page.locator(".house", has_text="4 risks are not judged").inner_text()
    assert "newest.csv" in page.inner_text("#part-1")
    page.click("a:text-is('fails')")
    assert page.locator("h2").all_inner_texts()[:2] == ["Status: no forecast", "Status: not proven here yet"]
    assert "no longer current" in page.inner_text("aside")


@pytest.mark.parametrize("out", [".", "north", "north/results"])
def test_a_fleet_never_writes_among_the_exports(refused, tmp_path, out):
    (tmp_path / "north").mkdir()
    (tmp_path / "fleet.toml").write_text("sites.north.paths = 'north'")
    with refused("command.out_among_inputs"):
        run_fleet(tmp_path / "fleet.toml", tmp_path / out)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["fleet.toml", "north"]


@pytest.mark.long
def test_exports_of_several_compartments_are_all_run_and_compared(tmp_path, hortcast, page):
    write_exports(tmp_path / "simulated", days=8)
    rows = pd.read_csv(tmp_path / "simulated/simulated-climate.csv").iloc[:, :3]
    warmer = rows.assign(**{rows.columns[1]: rows.iloc[:, 1] + 2})
    pd.concat([rows.assign(Compartment="A/1"), warmer.assign(Compartment="B")]).to_csv(
        tmp_path / "all.csv", index=False
    )
    done = hortcast(
        "run", tmp_path / "all.csv", "--timezone", "UTC", "--from", "2025-01-15", "--out", tmp_path / "out"
    )
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "out/comparison.csv", index_col="house")
    assert table.loc["B", "temperature"] - table.loc["A 1", "temperature"] == pytest.approx(2, abs=0.01)
    page.goto((tmp_path / "out/index.html").as_uri())
    assert "From 15 January 2025 to 20 January 2025" in page.inner_text("main")
    page.click("a:text-is('A 1')")
    assert page.inner_text("h1") == "A 1"
