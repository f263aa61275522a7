import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.errors import NotEnoughData
from hortcast.evaluation import scores
from hortcast.forecasters.energy.unmetered import estimate
from hortcast.messages import Message, Reader
from hortcast.periods import name_days

WEATHER = ["temp_out", "radiation", "wind_speed"]


def forecast(site, target="heat", weather=None, **options):
    return hc.fit(site, target).predict(site, weather, **options)


def width(made):
    return np.ptp(made.quantiles([0.05, 0.95])[:, 0], axis=1)


@pytest.mark.parametrize("target", ["heat", "electricity"])
def test_the_law_is_recovered_and_the_bands_hold(season, site_of, target):
    table, errors, naive, inside = season(), [], [], []
    for origin in range(53, 124, 7):
        site, week = site_of(table[:origin]), table[origin : origin + 7]
        paths, truth = forecast(site, target, week[WEATHER]).paths(target), week[target].to_numpy()
        errors.append(scores.mae(truth, np.median(paths, axis=0)))
        naive.append(scores.mae(truth, table[target].iloc[origin - 1]))
        inside.append(scores.covered(truth, paths))
    assert np.mean(errors) < min(0.09, 0.35 * np.mean(naive))
    assert np.mean(inside) > 0.83


def test_days_start_at_local_midnight_across_the_clock_change(season, site_of):
    made = forecast(site_of(season()[:"2024-10-24"]))
    assert made.variables == ["heat"]
    assert made.samples.shape == (1000, 7, 1)
    assert list(made.times.strftime("%d %H %z")[[0, 3]]) == ["25 00 +0200", "28 00 +0100"]


def test_days_are_joint_so_the_weeks_total_is_wider_than_if_they_were_independent(season, site_of):
    paths = forecast(site_of(season())).paths("heat")
    shuffled = np.random.default_rng(0).permuted(paths, axis=0)
    joint, independent = (np.ptp(np.quantile(one.sum(axis=1), [0.05, 0.95])) for one in (paths, shuffled))
    assert joint > 1.2 * independent


def test_days_without_weather_are_named_and_wider(season, site_of):
    table = season()[:"2024-10-24"]
    site, weather = site_of(table[:-7]), table[WEATHER][-7:]
    whole, part = forecast(site, weather=weather), forecast(site, weather=weather[:3])
    assert whole.notes == ()
    assert (part.notes[0].code, part.notes[0].values["is_all"]) == ("outlook.days_lacking", True)
    assert part.notes[0].values["days"] == name_days(pd.date_range("2024-10-21", "2024-10-24"))
    assert width(part)[:3] == pytest.approx(width(whole)[:3], rel=0.1)
    assert (width(part)[3:] > 1.5 * width(whole)[3:]).all()


@pytest.mark.parametrize("step", ["30min", "h", "3h"])
@pytest.mark.parametrize("clock", ["UTC", "Europe/Amsterdam"])
def test_weather_by_the_hour_gives_the_forecast_of_its_local_days(season, site_of, step, clock):
    table = season()
    site, daily = site_of(table[:"2024-10-24"]), table[WEATHER]["2024-10-25":"2024-10-31"]
    times = pd.date_range("2024-10-25", "2024-11-01", freq=step, tz="Europe/Amsterdam", inclusive="left")
    hourly = daily.reindex(times.tz_localize(None).normalize()).set_axis(times.tz_convert(clock))
    made = forecast(site, weather=hourly)
    assert made.notes == ()
    expected = forecast(site, weather=daily).quantiles([0.5])
    assert made.quantiles([0.5]) == pytest.approx(expected, abs=0.03 if step == "3h" else 1e-9)


@pytest.fixture
def by_the_hour(season):
    table = season()[:"2024-10-20"]
    times = pd.date_range(table.index[0], periods=24 * len(table), freq="h", tz="UTC")
    hourly = table[WEATHER].reindex(times.tz_localize(None).normalize()).set_axis(times)
    hourly += np.sin(times.hour.to_numpy() / 24 * 2 * np.pi)[:, None] / 100
    return table, hourly


def test_a_weather_export_that_runs_on_is_the_outlook_and_does_not_move_the_start(by_the_hour):
    table, hourly = by_the_hour
    hourly["temp_air"] = hourly["temp_out"][:"2024-10-13"] + 10
    made = forecast(hc.Site.from_frames(hourly, table[["heat"]][:"2024-10-13"]))
    assert (made.times[0].day, made.notes) == (14, ())
    assert made.quantiles([0.5]).ravel() == pytest.approx(table["heat"][-7:].to_numpy(), abs=0.2)


def test_weather_with_no_known_column_is_refused(refused, season, site_of):
    with refused("outlook.no_weather_columns"):
        forecast(site_of(season()[:-7]), weather=season()[WEATHER].add_prefix("my "))


def test_the_measured_hours_of_today_complete_its_weather(by_the_hour):
    table, hourly = by_the_hour
    site = hc.Site.from_frames(hourly[:"2024-10-14 11:00"], table[["heat"]][:"2024-10-13"])
    made = forecast(site, weather=hourly["2024-10-14 12:00":])
    assert made.notes == ()
    assert made.quantiles([0.5]).ravel() == pytest.approx(table["heat"][-7:].to_numpy(), abs=0.2)


def test_use_alone_is_enough_and_unusable_weather_is_declared(season, site_of):
    table = season()
    made = forecast(site_of(table[["heat"]][:-7]), weather=table[WEATHER][-7:])
    assert made.quantiles([0.5]).mean() == pytest.approx(1.2, abs=0.4)
    assert made.notes[0].code == "outlook.weather_unused"


@pytest.mark.parametrize("model", ["default", "yesterday", "last_week"])
def test_a_house_that_uses_none_is_forecast_to_use_none(season, site_of, model):
    site = site_of(season().assign(heat=0.0))
    assert not hc.fit(site, "heat", model).predict(site).samples.any()


def test_lamps_that_went_off_stay_off_and_bands_reopen_when_they_return(season, site_of):
    table = season()
    table.iloc[40:120, table.columns.get_loc("electricity")] = 0
    assert not forecast(site_of(table[:44]), "electricity").quantiles([0.75]).any()
    back = forecast(site_of(table[:123]), "electricity", table[WEATHER][123:])
    assert scores.covered(table["electricity"][123:].to_numpy(), back.paths("electricity")).mean() > 0.7


def test_heating_starts_when_a_cold_week_follows_a_mild_spell(season, site_of):
    table = season()
    table.iloc[-25:-7, table.columns.get_loc("temp_out")] += 18
    table["heat"] = (0.1 * (20 - table["temp_out"])).clip(0)
    made = forecast(site_of(table[:-7]), weather=table[WEATHER][-7:])
    assert made.quantiles([0.75]).mean() > 0.5


def test_electricity_for_cooling_overrules_the_prior_of_lamps(season, site_of):
    table = season()
    table["electricity"] = 0.02 * table["temp_out"].clip(0) + 0.05
    made = forecast(site_of(table[:-7]), "electricity", table[WEATHER][-7:])
    assert made.quantiles([0.5]).ravel() == pytest.approx(table["electricity"][-7:].to_numpy(), abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_decoys_and_results_of_the_use_are_not_taken_for_drivers(season, site_of, seed):
    table = season(seed=seed)
    decoys = np.random.default_rng(seed + 99).normal(size=(len(table), 20)).cumsum(axis=0)
    table = table.join(pd.DataFrame(decoys, table.index).add_prefix("decoy"))
    site = site_of(table.assign(pipe_rail=30 + 10 * table["heat"], flue=80 + 20 * table["heat"]))
    assert len(hc.fit(site, "heat").drivers) == 5


def test_baselines_follow_their_rule(season, site_of):
    site = site_of(season())
    for name, days in {"yesterday": 1, "last_week": 7}.items():
        middle = hc.fit(site, "heat", name).predict(site).quantiles([0.5])
        assert middle == pytest.approx(site.daily["heat"][-days:].mean(), abs=0.04)


@pytest.mark.parametrize("model", ["default", "yesterday"])
def test_a_week_of_records_is_the_least(refused, season, site_of, model):
    site = site_of(season()[:7])
    assert np.isfinite(hc.fit(site, "heat", model).predict(site).samples).all()
    with refused("energy.too_few_days", NotEnoughData, least=7, days=6):
        hc.fit(site_of(season()[:6]), "heat", model)


def test_old_records_are_declared_and_then_refused(refused, season, site_of):
    table = season()
    made = forecast(site_of(table.assign(heat=table["heat"][:-10])))
    assert made.times[0].day == 2
    assert made.notes[-1] == Message("energy.last_record", target="heat", date=pd.Timestamp("2024-10-22"))
    with refused("energy.records_too_old", NotEnoughData, days=50):
        forecast(site_of(table.assign(heat=table["heat"][:-50])))


def test_an_absurd_size_is_refused(refused, season, site_of):
    for horizon in (0, 10**6):
        with refused("forecast.horizon_out_of_range", longest=91, step="day"):
            forecast(site_of(season()), horizon=horizon)
    with refused("forecast.samples_out_of_range", most=100_000):
        forecast(site_of(season()), samples=0)


def test_an_estimate_is_told_in_the_readers_units_and_terms():
    hours = pd.date_range("2024", periods=48, freq="h", tz="UTC")
    note = estimate(
        hc.Site.from_frames(pd.DataFrame({"temp_air": 20.0, "pipe_rail": 40.0}, hours)), "heat"
    ).note
    assert note.codes == ["energy.no_meter", "energy.from_pipes", "energy.typical_size"]
    assert "rail_pipe_w_per_k" in note
    on_a_page = Reader("page", fahrenheit=True, feet=True).words(note)
    assert "0.1951 W/ft² for each 1.8 °F" in on_a_page
    assert "rail_pipe_w_per_k" not in on_a_page


@pytest.mark.parametrize("days_since", [0, 1])
@pytest.mark.parametrize("before", ["a schedule", "a schedule after a climb"])
def test_one_odd_day_does_not_carry_the_week_but_two_do(season, site_of, before, days_since):
    table = season(70).assign(electricity=2.4)
    if before != "a schedule":  # a house whose level has lately moved for good, day after day
        table["electricity"] = np.minimum(np.linspace(0.5, 3, 70), 2.4)
    weeks = []
    for odd in (1, 2):
        last = [0.8] * odd + [np.nan] * days_since
        site = site_of(table.assign(electricity=[*table["electricity"][: -len(last)], *last]))
        weeks.append(np.quantile(forecast(site, "electricity").samples.mean(axis=1), [0.05, 0.5]))
    assert weeks[0][0] < 1.3  # it may yet be a new schedule
    assert weeks[0][1] > 1.8
    assert weeks[1][1] < 1.6


def test_a_weather_forecast_widens_the_bands_more_with_each_day_ahead(season, site_of):
    table = season()
    site, weather = site_of(table[:-7]), table[WEATHER][-7:]
    exact, doubted = (forecast(site, weather=weather, measured_weather=flag) for flag in (True, False))
    blind = forecast(site)
    assert (width(exact) < width(doubted)).all()
    assert (width(doubted) < width(blind)).all()
    added = width(doubted) - width(exact)
    assert added[-1] > 2 * added[0]
    assert doubted.quantiles([0.5]) == pytest.approx(exact.quantiles([0.5]), abs=0.05)


@pytest.mark.parametrize("target", ["heat", "electricity"])
def test_without_weather_the_baselines_are_matched_and_the_bands_hold(season, site_of, target):
    crps, inside = dict.fromkeys(["default", "yesterday", "last_week"], 0), []
    for seed in range(3):
        table = season(100, seed)
        for origin in range(30, 94, 9):
            site, truth = site_of(table[:origin]), table[target][origin : origin + 7].to_numpy()
            paths = {
                name: hc.fit(site, target, name).predict(site, samples=300).paths(target) for name in crps
            }
            crps = {name: total + scores.crps(truth, paths[name]).sum() for name, total in crps.items()}
            inside.append(scores.covered(truth, paths["default"]))
    assert min(crps, key=crps.get) == "default"
    assert 0.83 < np.mean(inside) < 0.96


def test_daily_heat_without_any_inside_climate_passes_over_a_plan():
    days = pd.date_range("2025-01-01", periods=40)
    site = hc.Site.from_frames(daily=pd.DataFrame({"heat": 1 + days.day % 3 / 10}, days))
    plan = pd.DataFrame({"setpoint_heating": 16.0}, pd.date_range("2025-02-10", periods=48, freq="h"))
    model = hc.fit(site, "heat")
    assert (model.predict(site, plan=plan).samples == model.predict(site).samples).all()
