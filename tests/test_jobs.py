import dataclasses
import operator
import os
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest

from hortcast import InputError, Site, jobs
from hortcast.config import SiteConfig
from hortcast.jobs import fingerprint, run_jobs


def describe(number):
    if number < 0:
        raise InputError("Give a positive number.")
    return {"inverse": 1 / number, "none": np.nan, "parts": [np.arange(number), np.float32(0.5)]}


def test_a_failed_job_stops_no_other_and_finished_jobs_are_not_redone(tmp_path):
    work = {"bad": -1, "zero": 0, "a/b": 4}
    first, second = (run_jobs(describe, work, tmp_path, workers=1) for _ in range(2))
    assert (first.reused, second.reused) == ([], ["a/b"])
    for run in first, second:
        assert run.failures == {
            "bad": "Give a positive number.",
            "zero": "ZeroDivisionError: division by zero",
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


def test_without_dask_jobs_run_in_processes_of_one_thread_and_outlive_a_death(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "find_spec", lambda name: None)
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    work = {"dies": partial(os._exit, 1), "pid": os.getpid, "threads": partial(os.getenv, "OMP_NUM_THREADS")}
    run = run_jobs(operator.call, work, tmp_path, workers=2)
    assert "died" in run.failures["dies"]
    assert run.results["pid"] != os.getpid()
    assert (run.results["threads"], os.environ["OMP_NUM_THREADS"]) == ("1", "7")


def test_jobs_run_on_local_dask_workers_of_one_thread(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    work = {"bad": partial(int, "x"), "pid": os.getpid, "threads": partial(os.getenv, "OMP_NUM_THREADS")}
    run = run_jobs(operator.call, work, tmp_path, workers=2)
    assert run.failures["bad"].startswith("ValueError")
    assert run.results["pid"] != os.getpid()
    assert run.results["threads"] == "1"


def test_a_job_that_kills_its_dask_worker_fails_no_other(tmp_path):
    healthy = {f"healthy {number}": partial(time.sleep, 0.2) for number in range(3)}
    run = run_jobs(operator.call, {"dies": partial(os._exit, 1)} | healthy, tmp_path, workers=2)
    assert (list(run.failures), list(run.results)) == (["dies"], list(healthy))


def test_a_result_of_other_code_or_with_changed_bytes_is_not_reused(tmp_path, monkeypatch):
    run_jobs(describe, {"a": 4}, tmp_path, workers=1)
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:-16] + bytes(16))
    assert run_jobs(describe, {"a": 4}, tmp_path, workers=1).reused == []
    assert run_jobs(describe, {"a": 4}, tmp_path, workers=1).reused == ["a"]
    monkeypatch.setattr(jobs, "code_digest", lambda: "another hortcast")
    assert run_jobs(describe, {"a": 4}, tmp_path, workers=1).reused == []
