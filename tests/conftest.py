import gc
import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

# Tests run in several processes; more threads in each would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.messages import Message


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through all of PyTorch and every test


def missing(reason):
    """Skip for want of something outside the repository, except in CI, where that is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def calibrations_worked_out_once():
    """Many tests calibrate the shipped network on the very same days. It gives the same for the same windows."""
    from hortcast.forecasters.climate import pretrained

    work_out, outputs = pretrained._in_batches, {}

    def remembered(network, size, *arrays):
        shipped = pretrained.shipped_network()
        if network not in (shipped, shipped.quarters.reader) or len(arrays[0]) == 1:
            return work_out(network, size, *arrays)
        key = network, *((each.shape, hashlib.sha256(each.tobytes()).digest()) for each in arrays)
        if key not in outputs:
            outputs[key] = work_out(network, size, *arrays)
        return [each.clone() for each in outputs[key]]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pretrained, "_in_batches", remembered)
        yield


@pytest.fixture(scope="session")
def program():
    """The path of a program that `.ci/servers` installs."""
    folders = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return lambda name: (
        shutil.which(name, path=folders) or missing(f"{name} is not installed; run .ci/servers")
    )


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and referees, which is not part of the repository."""
    folder = Path(os.environ.get("HORTCAST_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        missing(f"no real data at {folder}; set HORTCAST_SHARED")
    return folder


@pytest.fixture(scope="session")
def hortcast():
    """Run the command as a user would, and return the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "hortcast", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


def within(value):
    """The messages in a message, a list of them or a part of a page, and those that they hold."""
    if isinstance(value, Message):
        yield value
        value = list(value.values.values())
    elif is_dataclass(value):
        value = list(vars(value).values())
    for each in value if isinstance(value, list | tuple) else ():
        yield from within(each)


@pytest.fixture(scope="session")
def told():
    """Find among some messages those that have ``code``, with at least these values."""
    return lambda said, code, /, **values: [
        one for one in within(said) if one.code == code and {key: one.values[key] for key in values} == values
    ]


@pytest.fixture(scope="session")
def refused(told):
    """Expect an error whose message is or holds ``code``, with at least these values."""

    @contextmanager
    def expect(code, kind=hc.InputError, /, **values):
        with pytest.raises(kind) as caught:
            yield caught
        assert told(caught.value.message, code, **values), caught.value.message.codes

    return expect


@pytest.fixture
def page():
    """A tab in headless Chromium."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture(scope="session")
def season():
    """Simulated days with known laws: heat follows the cold, lamps the dark, and fruit the light."""

    def simulate(days=130, seed=0):
        random = np.random.default_rng(seed)
        dates = pd.date_range(end="2024-11-01", periods=days)

        def spells(size):
            return size * pd.Series(random.normal(size=days), dates).ewm(alpha=0.4).mean() * 2

        table = pd.DataFrame(
            {
                "temp_out": 8 + spells(3),
                "radiation": (120 + spells(40)).clip(10),
                "wind_speed": (4 + spells(1)).clip(0),
            }
        )
        table["heat"] = (0.1 * (20 - table["temp_out"]) + random.normal(0, 0.05, days)).clip(0)
        table["electricity"] = (2 - 0.008 * table["radiation"] + random.normal(0, 0.05, days)).clip(0)
        picked = dates[20::4]
        table["harvest"] = pd.Series(4 * 0.15 * random.normal(1, 0.08, len(picked)), picked)
        return table

    return simulate


@pytest.fixture(scope="session")
def failing():
    """The hourly log of the simulated house over 30 days. From hour `start`, for some `hours`, it really runs under
    other settings than its log shows."""
    from hortcast.simulate.steered import SteeredHouse

    @cache
    def record(start=0, hours=0, **really):
        house, used = SteeredHouse(days=0, seed=1), [0.0]  # a seed whose boiler is large enough
        for quarter in range(30 * 96):
            house.step(**(really if start <= quarter // 4 < start + hours else {}))
            used.append(house.heat)
        table, watts = house.site().hourly, 1000 * np.diff(used[::4])
        table["pipe_rail"] = (table["temp_air"] + watts / 4).where(watts > 1, 0)
        return table.assign(**record()[list(really)]) if really else table

    return lambda *when, **really: record(*when, **really).copy()


@pytest.fixture(scope="session")
def site_of():
    return lambda table, **more: hc.Site.from_frames(daily=table, timezone="Europe/Amsterdam", **more)


@pytest.fixture(scope="session")
def outcome_of():
    """What a run works out for one target of days or weeks, as soon as its data ends."""
    from hortcast.evaluation.own_backtests import MODEL
    from hortcast.messages import IN_REPORT
    from hortcast.pipeline.bulletin import HOURS, Subject
    from hortcast.pipeline.review import issue_and_review, report_of
    from hortcast.pipeline.summary import summary_of
    from hortcast.report.bulletin import bulletin_sections
    from hortcast.targets import data_ends

    def work_out(site, target, weather=None, picks=None):
        subject, outlook = Subject(target), hc.Outlook.of(site, weather, picks, measured_weather=False)
        bulletin, review = issue_and_review(
            site, outlook, None, data_ends(site)[target], [HOURS, subject], {}, 0
        )
        backtest = review.backtests.get(subject)
        return SimpleNamespace(
            model=bulletin.models[target],
            forecast=bulletin[subject].forecast,
            explanation=review.explanations[target],
            backtest=backtest and backtest.replays[MODEL],
            untested=review.untested.get(subject),
            has_skill=review.has_skill(target),
            summary=summary_of(site, bulletin, review, None)[target],
            section=lambda: bulletin_sections(bulletin, IN_REPORT)[target],
            report=lambda: report_of(site, bulletin, review, IN_REPORT),
        )

    return work_out
