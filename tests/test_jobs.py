import dataclasses
import operator
import os
import sys
import time
from functools import partial

import distributed
import numpy as np
import pandas as pd
import pytest

from hortcast import InputError, Site, jobs
from hortcast.config import SiteConfig
from hortcast.jobs import fingerprint, run_jobs
from hortcast.messages import Message
from hortcast.storage.names import site_name


def describe(number):
    if number < 0:
        raise InputError(Message("weather.data_too_old", days=number))
    return {"inverse": 1 / number, "none": np.nan, "parts": [np.arange(number), np.float32(0.5)]}


def test_a_failed_job_stops_no_other_and_finished_jobs_are_not_redone(tmp_path):
    work = {"bad": -1, "zero": 0, "a/b": 4}
    first, second = (run_jobs(describe, work, tmp_path, workers=1) for _ in range(2))
    assert (first.reused, second.reused) == ([], ["a/b"])
    for run in first, second:
        assert {name: (why.code, why.values) for name, why in run.failures.items()} == {
            "bad": ("weather.data_too_old", {"days": -1}),
            "zero": ("jobs.raised", {"kind": "ZeroDivisionError", "error": "division by zero"}),
        }
        np.testing.assert_equal(run.results, {"a/b": describe(4)})


def test_an_interrupted_run_resumes(tmp_path):
    calls = []

    def work(number):
        calls.append(number)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return number

    with pytest.raises(KeyboardInterrupt):
        run_jobs(work, {"a": 1, "b": 2}, tmp_path, workers=1)
    assert run_jobs(work, {"a": 1, "b": 2}, tmp_path, workers=1).results == {"a": 1, "b": 2}
    assert calls == [1, 2, 2]


def test_a_damaged_result_or_a_changed_argument_is_computed_again(tmp_path):
    run_jobs(describe, {"a": 2}, tmp_path, workers=1)
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:-3])
    for number in 2, 4:
        run = run_jobs(describe, {"a": number}, tmp_path, workers=1)
        assert (run.reused, run.results["a"]["inverse"]) == ([], 1 / number)


def test_the_fingerprint_sees_every_part_of_a_site_and_of_a_folder(tmp_path):
    hourly = pd.DataFrame({"temp_air": [20.0, 21.0]}, pd.date_range("2024", periods=2, freq="h", tz="UTC"))
    site = Site.from_frames(hourly)
    variants = [
        site,
        dataclasses.replace(site, hourly=site.hourly + 1e-9),
        dataclasses.replace(site, hourly=site.hourly.shift(freq="h")),
        dataclasses.replace(site, hourly=site.hourly.rename(columns={"temp_air": "temp_out"})),
        dataclasses.replace(site, timezone="Europe/Amsterdam"),
        dataclasses.replace(site, config=SiteConfig(area_m2=96)),
        partial(describe, 1),
        partial(describe, 2),
        partial(describe, "2"),
    ]
    assert len({fingerprint(variant) for variant in variants}) == len(variants)
    assert fingerprint(site) == fingerprint(Site.from_frames(hourly.copy()))
    (tmp_path / "export.csv").write_text("1")
    before = fingerprint(tmp_path)
    (tmp_path / "export.csv").write_text("2")
    assert fingerprint(tmp_path) != before


def test_jobs_run_in_processes_of_one_thread_and_outlive_a_death(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    work = {"dies": partial(os._exit, 1), "pid": os.getpid, "threads": partial(os.getenv, "OMP_NUM_THREADS")}
    run = run_jobs(operator.call, work | {"refused": partial(site_name, "/")}, tmp_path, workers=2)
    assert run.failures["dies"].code == "jobs.died"
    assert run.failures["refused"].values == {"name": "/"}
    assert run.results["pid"] != os.getpid()
    assert (run.results["threads"], os.environ["OMP_NUM_THREADS"]) == ("1", "7")


def test_on_dask_a_job_that_fails_or_kills_its_worker_fails_no_other(tmp_path):
    healthy = {f"healthy {number}": partial(time.sleep, 0.2) for number in range(3)}
    work = {"dies": partial(os._exit, 1), "refused": partial(site_name, "/")} | healthy
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 0},
        silence_logs="ERROR",
    ) as cluster:
        run = run_jobs(operator.call, work, tmp_path, scheduler=cluster.scheduler_address)
    assert [why.code for why in run.failures.values()] == ["jobs.died", "storage.bad_site_name"]
    assert list(run.results) == list(healthy)


def test_a_result_of_other_code_or_with_changed_bytes_is_not_reused(tmp_path, monkeypatch):
    run_jobs(describe, {"a": 4}, tmp_path, workers=1)
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:-16] + bytes(16))
    assert run_jobs(describe, {"a": 4}, tmp_path, workers=1).reused == []
    assert run_jobs(describe, {"a": 4}, tmp_path, workers=1).reused == ["a"]
    monkeypatch.setattr(jobs, "code_digest", lambda: "another hortcast")
    assert run_jobs(describe, {"a": 4}, tmp_path, workers=1).reused == []
