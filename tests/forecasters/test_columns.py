import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.glossary import WEATHER
from hortcast.simulate.demo import demo_site

ODD = "=Slab weight/2"


@pytest.fixture(scope="module")
def site():
    """Leaves that the sun warms, a slab that it dries, and irrigation that follows it by the day."""
    demo, random = demo_site(60), np.random.default_rng(0)
    hourly, sun = demo.hourly, demo.hourly["radiation"]
    hourly = hourly.assign(temp_leaf=hourly["temp_air"] + sun / 150 + random.normal(0, 0.1, len(hourly)))
    hourly[ODD] = 9000 - 3 * sun.ewm(halflife=2).mean() + random.normal(0, 20, len(hourly))
    hourly["wind_direction"] = random.uniform(0, 360, len(hourly))
    water = 0.5 + demo.daily["radiation"] / 40 + random.normal(0, 0.1, len(demo.daily))
    return hc.Site.from_frames(hourly, water.to_frame("water"), timezone=demo.timezone)


@pytest.mark.parametrize(("column", "step"), [("temp_leaf", "1h"), (ODD, "1h"), ("water", "1D")])
def test_it_beats_the_baselines_with_honest_bands(site, column, step):
    past = hc.backtest(site, column, measured_weather=True, refits=1)
    scores = past.summary(["model"]).set_index("model")
    assert past.target.step == pd.Timedelta(step)
    assert scores["crps"]["default"] < 0.9 * scores["crps"].drop("default").min()
    assert 0.8 < scores["coverage_90"]["default"] < 0.98


@pytest.mark.parametrize("column", ["temp_leaf", "water"])
def test_a_saved_model_forecasts_the_same_and_names_what_it_did_not_use(site, column, tmp_path):
    known = site.before("2025-03-05")
    ahead = site.hourly.loc[known.hourly.index[-1] :].iloc[1:]
    model = hc.fit(known, column)
    model.save(tmp_path / "model")
    made, again = (
        each.predict(known, ahead.filter(WEATHER), plan=ahead[["lamps"]])
        for each in (model, hc.load(tmp_path / "model"))
    )
    np.testing.assert_array_equal(made.samples, again.samples)
    assert (made.target, made.variables, made.times[0]) == (column, [column], site.time("2025-03-05"))
    assert "plan.unused_by_model" in [note.code for note in made.notes]
    assert (
        made.plot(site)
        .axes[0]
        .get_title("left")
        .startswith(("Leaf temperature (°C)", "Irrigation (L/m² a day)"))
    )


def test_an_hourly_column_by_the_day(site):
    made = hc.fit(site, "temp_leaf").predict(site, step="1D")
    assert len(made.times) == 7
    assert np.median(made.samples) == pytest.approx(site.daily["temp_leaf"].iloc[-7:].mean(), abs=1)


def test_what_is_said_of_a_column_names_it_and_not_the_air(site):
    model = hc.fit(site, "temp_leaf")
    model.by_hour.blend = {"temp_air": ("yesterday", 0.5)}
    assert model.description.values["blends"][0].values["variable"] == "temp_leaf"
    restart = site.hourly.iloc[-14:].shift(150, freq="D")
    (note,) = model.predict(hc.Site.from_frames(pd.concat([site.hourly, restart]))).notes
    assert (note.code, note.values) == ("forecast.few_recent_hours", {"variable": "temp_leaf", "hours": 14})


def test_what_cannot_be_forecast_says_why(refused, site):
    with refused("forecast.unknown_target", name="leaf") as caught:
        hc.fit(site, "leaf")
    assert "temp_leaf" in caught.value.message.values["columns"]
    with refused("forecast.part_of_climate"):
        hc.fit(site, "co2")
    with refused("forecast.column_is_angle"):
        hc.fit(site, "wind_direction")
    with refused("forecast.column_is_daily"):
        hc.fit(site, "water").predict(site, step="1h")
    with refused("forecast.too_few_column_days", hc.NotEnoughData):
        hc.fit(site, "water").predict(site.before("2025-01-17"))


def test_the_commands_take_any_heading(hortcast, site, tmp_path):
    (exports := tmp_path / "exports").mkdir()
    site.hourly[["temp_air", ODD]].tail(400).to_csv(exports / "climate.csv")
    common = exports, "--timezone", site.timezone
    assert (
        hortcast(
            "fit", *common, "--target", ODD, "--model", "yesterday", "--out", tmp_path / "model"
        ).returncode
        == 0
    )
    done = hortcast("forecast", tmp_path / "model", *common, "--out", exports / "out")
    assert done.returncode == 0, done.stderr
    assert set(pd.read_csv(exports / "out/forecast-column-Slab-weight-2.csv")["variable"]) == {f"'{ODD}"}
    assert list(hc.read(exports, timezone=site.timezone).hourly) == ["temp_air", ODD]
