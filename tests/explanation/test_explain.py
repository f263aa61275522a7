from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.explanation import delays
from hortcast.explanation.wording import sentences, stories
from hortcast.forecasters.catalogue import MODELS
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.distribution import KNOTS, Distribution
from hortcast.glossary import CLIMATE
from hortcast.messages import Message, Reader
from hortcast.report.drivers import drivers_section
from hortcast.report.page import render
from hortcast.simulate.demo import demo_site
from hortcast.targets import BY_NAME

USUAL = {
    "temp_out": (8, 3),
    "radiation": (150, 40),
    "wind_speed": (5, 1.5),
    "relative_humidity_out": (70, 8),
    "rain": (0.1, 0.03),
    "co2": (600, 80),
    "<b>gate</b>": (0, 1),
    "decoy": (0, 1),
}


def planted(driver, delay=0, seed=0):
    """Simulated days on which heat follows one input alone: the site, and the next week's weather."""
    random = np.random.default_rng(seed)
    noise = pd.DataFrame(
        random.normal(size=(127, len(USUAL))), pd.date_range("2024-01-01", periods=127), list(USUAL)
    )
    middle, size = np.transpose(list(USUAL.values()))
    table = middle + size * noise
    table["heat"] = 2 - 0.3 * noise[driver].shift(delay) + random.normal(0, 0.05, 127)
    return hc.Site.from_frames(daily=table[:-7]), table.iloc[-7:, :5]


@pytest.fixture(scope="module")
def demo():
    full = demo_site(60)
    site = full.before(full.hourly.index[-24 * 8])
    return site, full.hourly[["temp_out", "radiation", "wind_speed"]].tail(24 * 8)


class Planted(ClimateForecaster):
    """Temperature follows the vents of five hours ago; its spread follows the wind ahead."""

    @classmethod
    def fit(cls, site, target="climate", name="planted", seed=0):
        return cls(name, ["temp_air"], [*CLIMATE, "vent_lee", "wind_speed", "decoy", "twin"])

    def uncalibrated(self, windows):
        centre = 20 + 0.1 * windows.history[:, -5, 3] + 0.01 * windows.history[:, -5, 6]
        spread = 0.1 * np.nan_to_num(windows.ahead[..., 3], nan=5)
        quantiles = centre[:, None, None, None] + spread[..., None, None] * KNOTS
        return Distribution(quantiles.repeat(3, axis=2), None, None)


@pytest.fixture(scope="module")
def hours():
    times = pd.date_range("2024-03-01", periods=264, freq="h", tz="UTC")
    names = ["temp_air", "vent_lee", "wind_speed", "decoy"]
    table = pd.DataFrame(np.random.default_rng(0).uniform(18, 22, (264, 4)), times, names)
    table["vent_lee"] = 10 * (table["vent_lee"] - 18)
    table["wind_speed"] -= 17
    table["twin"] = 2 * table["vent_lee"]
    return hc.Site.from_frames(table[:240]), table[["wind_speed"]][240:] + 6


@pytest.mark.parametrize(
    ("driver", "delay"),
    [
        ("temp_out", 0),
        ("wind_speed", 0),
        ("relative_humidity_out", 0),
        ("radiation", 2),
        ("co2", 3),
        ("<b>gate</b>", 5),
    ],
)
def test_a_planted_driver_and_its_delay_are_found_among_decoys(driver, delay):
    site, weather = planted(driver, delay)
    model = hc.fit(site, "heat")
    for given in (weather, None):
        importance = hc.explain(model, site, given).importance
        assert importance.index[0] == driver
        # Heat's own level is no decoy: without weather, the naive rules' paths rest on it.
        assert importance[driver] > 4 * importance.drop([driver, "heat"]).max()
        assert importance["decoy"] == 0
    assert delays(model, site, driver, weather).index[0] == delay


def test_the_climates_centre_spread_delay_and_groups(hours):
    site, weather = hours
    model = Planted.fit(site)
    found = hc.explain(model, site, weather)
    assert found.importance[["vent_lee", "twin", "decoy"]].tolist() == pytest.approx(
        [5 / 6, 1 / 6, 0], abs=1e-4
    )
    assert found.groups.index[0] == "vent_lee + twin"
    assert delays(model, site, "vent_lee")[5] == pytest.approx(1)
    spread = found.to_frame().groupby("input")["spread"].mean()
    assert spread["wind_speed"] == pytest.approx(
        0.329 * found.changes[found.inputs.index("wind_speed")].mean(), rel=1e-3
    )
    assert spread.drop("wind_speed").abs().max() < 1e-4
    assert stories(found)[-1].sentence.endswith(
        "wider than what the last days would suggest, mostly because the wind is 5.9 m/s stronger."
    )


EVERY = [(target, name) for target in MODELS for name in MODELS[target] if name not in ("cnn", "lstm")]


@pytest.mark.parametrize(("target", "name"), EVERY)
def test_attributions_add_up_to_the_forecast_that_predict_gives(demo, target, name):
    site, weather = demo
    model = hc.fit(site, target, name)
    found = hc.explain(model, site, weather)
    low, middle, high = np.moveaxis(model.predict(site, weather).quantiles([0.05, 0.5, 0.95]), -1, 0)
    for figure, expected in ((found.centre, middle), (found.spread, high - low)):
        assert figure.baseline + figure.attributions.sum(axis=0) == pytest.approx(figure.prediction, abs=1e-6)
        assert figure.prediction == pytest.approx(expected, rel=0.02)
    assert found.importance.is_monotonic_decreasing
    if name in BY_NAME[target].baselines:  # which go by their own record alone
        assert sentences(found, True) == [Message("explain.no_reason")]


def test_baselines_never_come_from_after_the_forecast_starts(hours):
    site, weather = hours
    longer = replace(site, hourly=pd.concat([site.hourly, weather.assign(vent_lee=99.0)]))
    first, second = (hc.explain(Planted.fit(site), one, weather) for one in (site, longer))
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame())


def test_withholding_the_top_input_hurts_more_than_withholding_any_other():
    site, weather = planted("wind_speed")
    model, truth = hc.fit(site, "heat"), 2 - 0.2 * (weather["wind_speed"] - 5)
    errors = {
        name: (model.predict(site, weather.drop(columns=name)).quantiles([0.5]).ravel() - truth).abs().mean()
        for name in weather
    }
    top = errors.pop(hc.explain(model, site, weather).importance.index[0])
    assert top > 2 * max(errors.values())


@pytest.fixture(scope="module")
def cold_thursday():
    site, _ = planted("temp_out")
    usual = site.daily.tail(7).mean()
    weather = pd.DataFrame([usual] * 7, pd.date_range("2024-04-30", periods=7)).iloc[:, :5]
    weather.loc["2024-05-02", "temp_out"] -= 5
    return hc.explain(hc.fit(site, "heat"), site, weather), usual["heat"]


def test_the_growers_sentence(cold_thursday):
    found, last_week = cold_thursday
    (story,) = stories(found)
    assert story.baseline == pytest.approx(last_week)
    assert story.parts["Outside temperature"] == pytest.approx(0.5, abs=0.1)
    assert story.sentence.startswith("Heat on Thursday is 0.")
    assert story.sentence.endswith(
        "kWh/m² above last week's average, mostly because it is 5 °C colder outside."
    )
    assert [name.code for name in story.parts.index].count("explain.own_course") == 1
    assert (
        Reader("page", fahrenheit=True, feet=True)
        .words(story.sentence)
        .endswith("kWh/ft² above last week's average, mostly because it is 9 °F colder outside.")
    )


def test_no_story_is_told_without_skill_or_agreement(cold_thursday):
    found, _ = cold_thursday
    assert sentences(found, False) == [Message("explain.no_skill")]
    assert sentences(found, None)[-1] == Message("explain.untested")
    disputed = replace(
        found, centre=replace(found.centre, occlusion=np.roll(found.centre.occlusion, 1, axis=0))
    )
    assert sentences(disputed, True) == [Message("explain.no_reason")]
    for explanation, skill in ((found, False), (disputed, True)):
        html = render("", "", [drivers_section(explanation, skill)])
        assert "<svg" not in html
        assert "because" not in html


def test_one_bar_is_no_chart(cold_thursday):
    found = cold_thursday[0]
    alone = found.centre.attributions * (np.array(found.inputs) == "temp_out")[:, None, None]
    html = render(
        "", "", [drivers_section(replace(found, centre=replace(found.centre, attributions=alone)), True)]
    )
    assert "colder outside" in html
    assert "<svg" not in html


def test_a_variables_own_last_day_is_no_reason(demo):
    site, weather = demo
    warm = site.hourly.copy()
    warm.loc[warm.index[-24:], "temp_air"] += 4
    site = replace(site, hourly=warm)
    found = hc.explain(hc.fit(site, model="pretrained"), site, weather)
    assert found.importance.index[0] == "temp_air"
    for story in stories(found):
        assert story.is_spread or story.subject.values["variable"] != "temp_air"
        assert "explain.own_course" not in story.sentence.codes


@pytest.mark.parametrize("case", ["no use", "no record last week", "no weather forecast"])
def test_nothing_is_explained_that_could_not_be_checked(case):
    site, weather = planted("temp_out")
    daily, weather = site.daily.copy(), weather.assign(temp_out=0.0)
    if case == "no use":
        daily.loc[daily.index[-30:], "heat"] = 0
        weather["temp_out"] = 14.0
    elif case == "no record last week":
        daily.loc[daily.index[-7:], "heat"] = np.nan
    else:
        daily.loc[daily.index[-7:], ["temp_out", "heat"]] += [-8, 0.8]
        weather = None
    site = replace(site, daily=daily)
    found = hc.explain(hc.fit(site, "heat"), site, weather)
    assert sentences(found, True) == [Message("explain.no_reason")]
    assert (found.reference.code == "explain.reference_last_week") == (case != "no record last week")


def test_the_waterfall_fits_a_phone_and_names_stay_text(page):
    site, weather = planted("<b>gate</b>", 5)
    found = hc.explain(hc.fit(site, "heat"), site, weather)
    assert sentences(found, True)[0].values["reason"].values["when"] == Message("explain.days_before", days=5)
    shared = found.centre.attributions.copy()
    shared[-1] = shared[found.inputs.index("<b>gate</b>")] / 2
    section = drivers_section(replace(found, centre=replace(found.centre, attributions=shared)), True)
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(render("Why", "", [section]))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("svg", has_text="<b>gate</b>").count() == 1
    assert page.locator("b").count() == 0


@pytest.mark.parametrize(
    ("model", "told"),
    [
        ("default", ["colder outside", Message("explain.caveat")]),
        ("yesterday", [Message("explain.no_skill")]),
    ],
)
def test_the_command_prints_its_reasons_and_writes_them_down(hortcast, tmp_path, model, told):
    site, weather = planted("temp_out")
    site.daily[["heat", "temp_out"]].to_csv(tmp_path / "days.csv")
    weather[[]].assign(temp_out=1.0).rename_axis("date").to_csv(tmp_path / "ahead.csv")
    options = ["--timezone", "UTC", "--target", "heat", "--weather", "ahead.csv", "--out", "why", "--model"]
    done = hortcast("explain", "days.csv", *options, model, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for words in told:
        assert words in done.stdout
    assert "Why this heat forecast?" in (tmp_path / "why/explain-heat.html").read_text()
    assert len(pd.read_csv(tmp_path / "why/explain-heat.csv").query("input == 'heat'")) == 7
