from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

import hortcast as hc
from hortcast.errors import NotEnoughData
from hortcast.simulate.demo import demo_site
from hortcast.studies.compass import with_wind_in_degrees
from hortcast.studies.microclimate import trials
from hortcast.studies.microclimate.budget import Budget
from hortcast.studies.microclimate.default import default_result, fitted_default
from hortcast.studies.microclimate.preprocessing import clean_as_published, group_of
from hortcast.studies.microclimate.protocols import LEAD, prepare
from hortcast.studies.microclimate.sampling import sampled_correlations
from hortcast.studies.microclimate.study import run_study
from hortcast.studies.microclimate.write import write_study
from hortcast.training.loop import Recipe

TINY = Budget(Recipe(epochs=1, batch_size=64), seeds=(3, 141), windows=(3, 6), examples=128, other_seeds=1)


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


def test_too_little_data_is_refused(refused):
    with refused("study.too_few_hours", NotEnoughData):
        prepare(demo_site(8), "honest")


def test_the_study_writes_every_table_and_figure_and_resumes(site, tmp_path, page, monkeypatch):
    odd = site.hourly.assign(
        **{"=<b>$x$": np.arange(len(site.hourly)) % 7, "wind_direction": np.arange(len(site.hourly)) % 360}
    )
    site = hc.Site.from_frames(odd, timezone=site.timezone)
    write_study(run_study(site, tmp_path / "jobs", TINY, workers=1), tmp_path)

    results = pd.read_csv(tmp_path / "results.csv")
    assert list(results.columns[:5]) == ["protocol", "model", "target", "metric", "value"]
    rmse = results[results["metric"] == "rmse"]
    assert len(rmse) == 2 * 3 * (2 * (4 + 1 + 3) + 1) + 2 * 3 * 4
    assert set(results.query("model == 'default'")["protocol"]) == {"honest"}
    assert {
        "rho_sampled",
        "nll",
        "coverage_90",
        "dm_p_holm",
        "importance",
        "wald_p_value",
        "rho_global",
        "flops",
    } <= set(results["metric"])
    assert {"inside", "outside", "control", "'=<b>$x$"} <= set(results["input"])
    figures = list((tmp_path / "figures").glob("*.svg"))
    assert len(figures) == 21
    assert all(ElementTree.parse(figure).getroot().tag.endswith("svg") for figure in figures)

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert "Reduced budget" in page.inner_text("header")
    assert "=<b>$x$" in page.inner_text("main")
    assert "Wind direction as sine and cosine gains nothing" in page.inner_text("main")
    assert page.locator("figure svg").count() == 21
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    monkeypatch.setattr(trials, "train", None)
    again = run_study(site, tmp_path / "jobs", TINY, workers=1).table()
    np.testing.assert_allclose(again["value"], results["value"], rtol=1e-5)


def test_the_default_model_is_scored_on_the_networks_origins_from_the_past_alone(site):
    dataset = prepare(site, "honest")
    first, last = dataset.split(0)[2][[0, -1]]
    changed = replace(
        site, hourly=site.hourly.mul(np.where(np.arange(len(site.hourly)) > first, 1.2, 1), axis=0)
    )
    own, other = (default_result(fitted_default(each, dataset), each, dataset) for each in (site, changed))
    assert own["centre"][0] == pytest.approx(other["centre"][0], rel=1e-5)
    made = fitted_default(site, dataset).predict(site.before(site.hourly.index[last + 1]), horizon=LEAD)
    assert made.times[-1] == dataset.measured.index[last + LEAD]
    assert own["centre"][-1] == pytest.approx(made.samples[:, -1].mean(axis=0), rel=1e-3)


def test_networks_start_as_keras_starts_them():
    cnn, lstm = trials.build("cnn", 45), trials.build("lstm", 45)
    convolution, _, normalisation = cnn.encoder.layers[:3]
    assert convolution.weight.abs().max().item() == pytest.approx((6 / (3 * 45 + 3 * 128)) ** 0.5, rel=0.01)
    assert (convolution.bias.abs().sum(), normalisation.momentum, lstm.encoder.norms[0].eps) == (
        0,
        pytest.approx(0.01),
        1e-3,
    )
    layer = lstm.encoder.layers[0]
    torch.testing.assert_close(layer.weight_hh_l0.T @ layer.weight_hh_l0, torch.eye(128), atol=1e-4, rtol=0)
    assert (layer.bias_ih_l0 + layer.bias_hh_l0).view(4, -1).mean(1).tolist() == [0, 1, 0, 0]


def test_a_compass_code_becomes_degrees_and_averages_round_north(tmp_path):
    times = pd.date_range("2024-01-01", periods=36, freq="5min", tz="UTC", name="time")
    codes = [128, 2] * 6 + [32.000001] * 12 + [4] * 11 + [24]
    pd.DataFrame({"Tout": 5 + np.arange(36) / 10, "Winddir": codes, "Pyrgeo": -50}, times).to_csv(
        tmp_path / "meteo.csv"
    )
    site = hc.read(tmp_path, timezone="UTC")
    assert {group_of(name) for name in site.hourly} == {"outside"}
    assert with_wind_in_degrees(site).hourly["wind_direction"].tolist() == pytest.approx([0, 225, 90])


@pytest.mark.parametrize(
    ("logged", "degrees"), [([1, 32, 4, 128], [0, 225, 90, 315]), ([10, 64, 200, 256], None)]
)
def test_an_hourly_compass_code_becomes_degrees_too_but_no_other_figure_does(tmp_path, logged, degrees):
    times = pd.date_range("2024-01-01", periods=4, freq="h", tz="UTC", name="time")
    pd.DataFrame({"Tout": [5, 6, 7, 8], "Winddir": logged}, times).to_csv(tmp_path / "meteo.csv")
    site = hc.read(tmp_path, timezone="UTC")
    if degrees:
        assert with_wind_in_degrees(site).hourly["wind_direction"].tolist() == pytest.approx(degrees)
    else:
        assert with_wind_in_degrees(site) is site


def test_the_global_correlation_by_sampling():
    times = pd.date_range("2024-01-01", periods=24 * 30, freq="h", tz="UTC")
    noise = (-1.0) ** times.day.to_numpy()
    measured = pd.DataFrame({"temp_air": noise, "co2": np.where(times.hour < 12, noise, -noise)}, times)
    values = sampled_correlations(measured, "UTC").set_index(["interval", "hour"])["value"]
    assert (values[24, 3], values[24, 15], values[1, 0]) == pytest.approx((1, -1, 0), abs=1e-9)
