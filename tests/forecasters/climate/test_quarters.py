import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.forecasters.catalogue import rebuild
from hortcast.glossary import CLIMATE, WEATHER
from hortcast.messages import Message
from hortcast.simulate.steered import SteeredHouse

QUARTER, HOUR = pd.Timedelta(minutes=15), pd.Timedelta(hours=1)
ZONE = "Europe/Amsterdam"


@pytest.fixture(scope="module")
def fine():
    return SteeredHouse(days=20, seed=2).site()


@pytest.fixture(scope="module")
def readings(fine):
    return fine.fine.dropna(how="all")


@pytest.fixture(scope="module")
def night(fine):
    return fine.hourly.index[-47]


@pytest.fixture(scope="module")
def model(fine, night):
    return hc.fit(fine.before(night), "climate", "pretrained")


@pytest.mark.parametrize("minutes", [0, 15, 30, 45])
def test_it_starts_at_any_quarter_and_sees_nothing_later(model, fine, readings, night, minutes):
    start = night + pd.Timedelta(minutes=minutes)
    made = model.predict(fine.before(start), step="15min", horizon=24)
    assert list(made.times) == list(pd.date_range(start, periods=24, freq=QUARTER))
    assert (made.variables, made.step, made.samples.shape) == (list(CLIMATE), QUARTER, (1000, 24, 3))
    changed = hc.Site.from_frames(
        readings.mul(np.where(readings.index < start, 1, 0.9), axis=0), timezone=ZONE
    )
    np.testing.assert_array_equal(
        model.predict(changed.before(start), step="15min", horizon=24).samples, made.samples
    )
    first, second = made.paths("temp_air")[:, 8:10].T
    assert np.corrcoef(first, second)[0, 1] > 0.4


@pytest.mark.parametrize("lower", [None, 2])
def test_hourly_means_agree_with_the_hourly_forecast(model, fine, night, lower):
    site, ahead = fine.before(night), fine.hourly.loc[night:].iloc[:24]
    plan = None if lower is None else ahead[["setpoint_heating"]] - lower
    hourly = model.predict(site, ahead.filter(WEATHER), plan=plan)
    quarters = model.predict(site, ahead.filter(WEATHER), plan=plan, step="15min", horizon=24)
    medians = np.median(quarters.samples, axis=0).reshape(6, 4, 3).mean(axis=1)
    np.testing.assert_allclose(medians, np.median(hourly.samples[:, :6], axis=0), rtol=1e-3)
    spread = quarters.samples.reshape(-1, 6, 4, 3).mean(axis=2).std(axis=0) / hourly.sigma[:6]
    assert 0.7 < np.median(spread) < 1.4


def test_a_plan_acts_from_its_own_time_on(model, fine, night):
    start = night + QUARTER
    site, quarters = fine.before(start), pd.date_range(start, periods=24, freq=QUARTER)
    line = pd.DataFrame({"setpoint_heating": site.fine["setpoint_heating"].dropna().iloc[-1]}, quarters)
    warmer = line.add(2.0 * (quarters >= start + 2 * HOUR), axis=0)
    usual, changed = (model.predict(site, plan=plan, step="15min", horizon=16) for plan in (line, warmer))
    effect = np.median(changed.paths("temp_air"), axis=0) - np.median(usual.paths("temp_air"), axis=0)
    assert changed.plan == ("setpoint_heating",)
    assert effect[:8] == pytest.approx(0, abs=0.01)
    assert 1 < effect[-4:].mean() < 2.5


def test_the_last_quarter_bears_on_the_first_hour_but_not_in_an_older_model(model, readings, night):
    def first_hour(model, rise):
        known = readings[readings.index < night].copy()
        known.iloc[-4:, known.columns.get_loc("temp_air")] += rise * np.array([-1.5, -0.5, 0.5, 1.5])
        return np.median(model.predict(hc.Site.from_frames(known, timezone=ZONE)).paths("temp_air")[:, 0])

    assert first_hour(model, 0.4) > first_hour(model, -0.4) + 0.2
    header, arrays = model.stored()
    del header["settings"]["sharpens"]
    older = rebuild(header, {name: x for name, x in arrays.items() if "quarter" not in name})
    assert first_hour(older, 0.4) == pytest.approx(first_hour(older, -0.4), abs=1e-3)


@pytest.mark.parametrize("step", ["30min", "1h"])
def test_coarser_exports_are_refused(refused, model, readings, step):
    site = hc.Site.from_frames(readings.resample(step).mean(), timezone=ZONE)
    with refused("forecast.too_coarse"):
        model.predict(site, step="15min")
    np.testing.assert_array_equal(
        model.predict(site).samples, model.predict(replace(site, fine=None)).samples
    )


def test_one_coarse_variable_is_left_out_by_name(model, readings):
    site = hc.Site.from_frames(
        readings.assign(co2=readings["co2"].where(readings.index.minute == 0)), timezone=ZONE
    )
    made = model.predict(site, step="15min")
    assert made.variables == ["temp_air", "relative_humidity"]
    assert Message("forecast.variable_too_coarse", variable="co2") in made.notes


def test_steps_that_do_not_exist(refused, model, fine):
    with refused("forecast.horizon_out_of_range", longest=24, step="quarter-hour", horizon=25):
        model.predict(fine, step="15min", horizon=25)
    with refused("forecast.no_such_step", step=Message("time.minutes", count=10)):
        model.predict(fine, step="10min")


def test_a_saved_model_and_a_mixed_batch_forecast_the_same(model, fine, tmp_path):
    model.save(tmp_path / "model")
    again = hc.load(tmp_path / "model").predict(fine, step="15min")
    np.testing.assert_array_equal(again.samples, model.predict(fine, step="15min").samples)
    sites = [fine, replace(fine, fine=None)]
    for site, made in zip(sites, model.predict_many(sites), strict=True):
        np.testing.assert_allclose(
            made.quantiles([0.1, 0.9]), model.predict(site).quantiles([0.1, 0.9]), rtol=1e-4
        )


def test_it_beats_the_baselines_with_honest_bands(fine):
    past = hc.backtest(fine, "climate", {"ours": "pretrained"}, step="15min", refits=1)
    scores = past.summary().set_index(["model", "variable"])
    assert set(past.forecasts["origin"].dt.minute) == {0, 15, 30, 45}
    assert (
        scores["crps"]["ours"] < scores["crps"].drop("ours").groupby("variable").min()[list(CLIMATE)]
    ).all()
    assert 0.8 < scores["coverage_90"]["ours"].mean() < 0.97


def test_the_command(hortcast, model, readings, tmp_path):
    model.save(tmp_path / "model")
    readings.iloc[:-3].to_csv(tmp_path / "climate.csv")
    done = hortcast(
        "forecast",
        tmp_path / "model",
        tmp_path / "climate.csv",
        "--timezone",
        ZONE,
        "--step",
        "15min",
        "--out",
        tmp_path / "out",
    )
    assert done.returncode == 0, done.stderr
    times = pd.to_datetime(pd.read_csv(tmp_path / "out/forecast-climate.csv")["time"]).unique()
    assert list(times) == list(pd.date_range(readings.index[-3], periods=12, freq=QUARTER))


def test_the_controller_in_the_docs_holds_its_floor_with_less_heat_than_the_grower():
    page = (Path(__file__).parents[3] / "docs/steps.md").read_text()
    (example,) = (
        code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "SteeredHouse" in code
    )
    exec(example, ran := {})
    grower = SteeredHouse(days=14, seed=2)
    assert min(grower.step()["temp_air"] for _ in range(24)) > ran["FLOOR"]
    assert min(ran["temperatures"]) > ran["FLOOR"]
    assert ran["house"].heat < 0.97 * grower.heat


@pytest.mark.parametrize("back_for", [1, 2, 5])
def test_a_logger_that_is_just_back_from_an_outage_is_not_called_coarse(model, readings, back_for):
    gappy = readings.drop(readings.index[-back_for - 100 : -back_for])
    made = model.predict(hc.Site.from_frames(gappy, timezone=ZONE), step="15min")
    assert np.median(made.paths("temp_air")[:, 0]) == pytest.approx(readings["temp_air"].iloc[-1], abs=0.7)


def test_a_plan_for_half_an_hour_does_less_than_one_for_the_hour(model, fine, night):
    def first_hour(quarters):
        plan = pd.DataFrame({"setpoint_heating": 24.0}, pd.date_range(night, periods=quarters, freq=QUARTER))
        return model.predict(fine.before(night), plan=plan, step="15min", horizon=4).paths("temp_air").mean()

    assert first_hour(2) < first_hour(4) - 0.4
