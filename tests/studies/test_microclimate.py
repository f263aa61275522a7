from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

import hortcast as hc
from hortcast.errors import NotEnoughData
from hortcast.simulate.demo import demo_site
from hortcast.studies.microclimate import trials
from hortcast.studies.microclimate.budget import Budget
from hortcast.studies.microclimate.preprocessing import clean_as_published
from hortcast.studies.microclimate.protocols import LEAD, prepare
from hortcast.studies.microclimate.study import run_study
from hortcast.studies.microclimate.write import write_study
from hortcast.training.loop import Recipe

TINY = Budget(Recipe(epochs=1, batch_size=64), seeds=(3, 141), windows=(3, 6), examples=128)


@pytest.fixture(scope="module")
def site():
    return demo_site(20)


def test_the_published_cleaning():
    hours = np.arange(24 * 20)
    smooth = 20 + 4 * np.sin(hours * np.pi / 12) + np.random.default_rng(0).normal(0, 0.1, len(hours))
    hourly = pd.DataFrame({"temp_air": smooth, "rain": np.nan, "vent_lee": hours // 100 * 10.0})
    hourly.index = pd.date_range("2024-01-01", periods=len(hours), freq="h", tz="UTC")
    hourly.iloc[200, 0] += 9
    hourly.iloc[99:102, 2] = np.nan
    cleaned, outliers = clean_as_published(hourly)
    assert np.flatnonzero(outliers.any(axis=1)).tolist() == [200]
    assert cleaned["temp_air"].iloc[200] == pytest.approx((smooth[199] + smooth[201]) / 2)
    assert (cleaned["rain"] == 0).all()
    assert cleaned["vent_lee"].iloc[99:103].tolist() == [0, 0, 0, 10]


def test_the_splits(site):
    training, validation, test = prepare(site, "paper").split(3)
    total = len(training) + len(validation) + len(test)
    assert [round(len(part) / total, 2) for part in (training, validation, test)] == [0.72, 0.18, 0.1]
    assert test.min() < np.median(training) < test.max()
    training, validation, test = prepare(site, "honest").split(3)
    assert training.max() + LEAD <= validation.min() < validation.max() + LEAD <= test.min()


@pytest.mark.parametrize(("protocol", "leaks"), [("honest", False), ("paper", True)])
def test_only_the_papers_protocol_lets_the_end_of_the_season_into_training(site, protocol, leaks):
    hourly = site.hourly.copy()
    hourly.iloc[-20:] *= 1.5
    first, second = prepare(site, protocol), prepare(replace(site, hourly=hourly), protocol)
    early = first.split(3)[0][:100]
    same = all(map(torch.equal, trials.examples(first, early, 24), trials.examples(second, early, 24)))
    assert same != leaks


def test_baselines_by_hand(site):
    dataset = prepare(site, "honest")
    results, temperature = trials.naive_results(dataset, 3), dataset.measured["temp_air"].to_numpy()
    target = results["yesterday"]["rows"][0] + LEAD
    expected = [
        temperature[target - 3],
        temperature[target - 24],
        temperature[target - 168 : target : 24].mean(),
    ]
    assert [result["centre"][0, 0] for result in results.values()] == pytest.approx(expected)


def test_too_little_data_is_refused():
    with pytest.raises(NotEnoughData, match="Export a longer period"):
        prepare(demo_site(8), "honest")


def test_the_study_writes_every_table_and_figure_and_resumes(site, tmp_path, page, monkeypatch):
    odd = site.hourly.assign(**{"=<b>$x$": np.arange(len(site.hourly)) % 7})
    site = hc.Site.from_frames(odd, timezone=site.timezone)
    write_study(run_study(site, tmp_path / "jobs", TINY, workers=1), tmp_path)

    results = pd.read_csv(tmp_path / "results.csv")
    assert list(results.columns[:5]) == ["protocol", "model", "target", "metric", "value"]
    rmse = results[results["metric"] == "rmse"]
    assert len(rmse) == 2 * 2 * 3 * (4 * 2 + 3)
    assert {"nll", "coverage90", "dm_p_holm", "importance", "wald_p_value", "rho_global", "flops"} <= set(
        results["metric"]
    )
    assert {"inside", "outside", "control", "'=<b>$x$"} <= set(results["input"])
    figures = list((tmp_path / "figures").glob("*.svg"))
    assert len(figures) == 20
    assert all(ElementTree.parse(figure).getroot().tag.endswith("svg") for figure in figures)

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert "Reduced budget" in page.inner_text("header")
    assert "=<b>$x$" in page.inner_text("main")
    assert page.locator("figure svg").count() == 20
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    monkeypatch.setattr(trials, "train", None)
    again = run_study(site, tmp_path / "jobs", TINY, workers=1).table()
    np.testing.assert_allclose(again["value"], results["value"], rtol=1e-5)
