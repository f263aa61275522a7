import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.evaluation import scores
from hortcast.forecasters.sensors import risks_and_probes
from hortcast.glossary import WEATHER
from hortcast.pipeline.run import run
from hortcast.simulate.demo import demo_site

CORNER = "<b>North"


@pytest.fixture(scope="module")
def site():
    """A cold corner, a probe that the sun warms, and a restless one by the door."""
    demo, random = demo_site(40), np.random.default_rng(0)
    hourly = demo.hourly.copy()
    air, hourly["relative_humidity"] = hourly.pop("temp_air"), 55 + hourly["relative_humidity"] / 4
    offsets = {
        CORNER: -6,
        "Middle": 0,
        "Path": 0.1,
        "South": 0.3 + hourly["radiation"] / 60,
        "Door": random.normal(0, 1.5, len(air)),
    }
    for name, offset in offsets.items():
        hourly[f"temp_air@{name}"] = air + offset + random.normal(0, 0.05, len(air))
    return hc.Site.from_frames(hourly, timezone=demo.timezone, config=SiteConfig(crop="tomato"))


@pytest.fixture(scope="module")
def model(site):
    return hc.fit(site.before("2025-02-08"), "climate", "pretrained")


def test_each_probe_has_its_own_offset_and_uncertainty_along_the_houses_paths(site, model):
    house, probes = model.predict(site), model.predict(site, by_sensor=True)
    assert probes.variables == list(site.sensors)
    offsets = {name.split("@")[1]: probes.paths(name) - house.paths("temp_air") for name in probes.variables}
    assert offsets[CORNER].mean() == pytest.approx(-6, abs=0.2)
    assert offsets["South"][:, 12].mean() > offsets["South"][:, 2].mean() + 1.5
    assert offsets["Middle"].std() < 0.3 < 1 < offsets["Door"].std()
    assert probes.unit("temp_air@Door") == "°C"


def test_the_bands_hold_and_beat_a_mean_offset(site, model):
    rows = []
    for origin in site.hourly.index[-13 * 24 : -24 : 11]:
        known, weather = site.before(origin), site.hourly.loc[origin:].filter(WEATHER)
        house, probes = (model.predict(known, weather, by_sensor=each, samples=300) for each in (False, True))
        for name in ("temp_air@South", "temp_air@Door"):
            came, own = site.sensors.loc[probes.times, name].to_numpy(), probes.paths(name)
            plain = house.paths("temp_air") + (known.sensors[name] - known.hourly["temp_air"]).mean()
            rows.append(
                (
                    name,
                    scores.crps(came, own).mean(),
                    scores.crps(came, plain).mean(),
                    scores.covered(came, own).mean(),
                )
            )
    table = pd.DataFrame(rows, columns=["probe", "own", "plain", "cover"]).groupby("probe").mean()
    assert (table["own"] < 0.95 * table["plain"]).all()
    assert table["cover"].between(0.84, 0.97).all()


def test_the_cold_corner_is_named_for_cold_and_for_damp(site, model):
    risks = {risk.name: risk for risk in risks_and_probes(site, model.predict(site), hc.Outlook())[0]}
    for name in ("cold", "condensation"):
        assert risks[name].probability < 0.2 < 0.8 < risks[name].worst_spot.risk.probability
        assert risks[name].summary()["worst_spot"]["name"] == CORNER
    assert risks["co2_depletion"].worst_spot is None


def test_a_site_without_probes_and_other_steps_are_refused(refused, site, model):
    with refused("forecast.one_sensor_each"):
        model.predict(demo_site(10), by_sensor=True)
    with refused("forecast.by_sensor_not_hourly"):
        model.predict(site, by_sensor=True, step="1D")


def test_a_run_names_the_worst_spot_and_charts_the_spread(site, tmp_path, page):
    run(site, tmp_path, model="pretrained", now=site.hourly.index[-1])
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert {risk["name"]: risk for risk in summary["risks"]["risks"]}["cold"]["worst_spot"]["name"] == CORNER
    assert set(pd.read_csv(tmp_path / "by-sensor-forecast.csv")["variable"]) == set(site.sensors)
    assert {row["model"] for row in summary["week"]["backtest"]["scores"]} == {"hortcast", "last_week"}
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    text = page.inner_text("main")
    assert all(
        part in text for part in (f"Worst spot: {CORNER}, over 95 %", f"Lowest: {CORNER}", "The week ahead")
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize(("hours", "is_judged"), [(6, True), (30, False)])
def test_a_silent_cold_corner_never_looks_safe(site, model, hours, is_judged):
    sensors = site.sensors.copy()
    sensors.iloc[-hours:, 0] = np.nan
    silent = replace(site, sensors=sensors)
    spot = {risk.name: risk for risk in risks_and_probes(silent, model.predict(silent), hc.Outlook())[0]}[
        "cold"
    ].worst_spot
    assert (spot.name == CORNER, f"not judged at {CORNER}" in spot.statement) == (is_judged, not is_judged)
