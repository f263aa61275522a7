from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from hortcast.errors import NotEnoughData
from hortcast.studies.yield_energy.protocols import honest_examples, paper_examples
from hortcast.studies.yield_energy.table import Target, season_table

HEAT, RED = Target("heat"), Target("harvest", "Red")


def local(text):
    return pd.Timestamp(text, tz="Europe/Amsterdam")


def test_the_table_joins_five_minute_telemetry_energy_and_each_cultivars_curve(season, site_with):
    fine = season["hourly"].resample("5min").interpolate().assign(idle=0.0)
    picks = pd.DataFrame(
        {"date": ["2025-03-01", "2025-03-05"] * 2, "cultivar": list("aabb"), "harvest": [1, 2, 3, 1]}
    )
    inputs, targets = season_table(site_with(hourly=fine, harvests=picks))
    assert inputs.index[1] - inputs.index[0] == pd.Timedelta(minutes=5)
    assert set(inputs) == {*season["hourly"], "drain"}
    assert inputs["co2"][local("2025-03-03 12:35")] == pytest.approx(fine["co2"][local("2025-03-03 12:35")])
    curves = [targets[Target("harvest", cultivar)] for cultivar in "ab"]
    assert [curve[local("2025-03-03 12:00")] for curve in curves] == pytest.approx([2, 3.5])
    assert curves[0].last_valid_index() == local("2025-03-05 12:00")
    assert (targets[HEAT] == season["daily"]["heat"]["2025-03-30"]).sum() == 23 * 12


@pytest.mark.parametrize("target", [HEAT, RED])
def test_nothing_from_midnight_on_reaches_an_honest_forecast(season, site_with, target):
    before = honest_examples(site_with(), target, 1000)
    midnight = before.test["time"].iloc[0]
    today = midnight.tz_localize(None)
    hourly, daily, harvests = (season[name].copy() for name in ("hourly", "daily", "harvests"))
    hourly.loc[midnight:, ["temp_air", "co2", "pipe_rail"]] *= 1.1
    hourly.loc[midnight + pd.Timedelta(days=int(target is HEAT)) :, ["temp_out", "wind_speed"]] *= 1.1
    hourly.loc[midnight:, "new sensor"] = hourly["co2"]
    daily.loc[today:] *= 1.1
    harvests["harvest"] *= np.where(harvests["date"] >= today, 1.1, 1)
    after = honest_examples(site_with(hourly=hourly, daily=daily, harvests=harvests), target, 1000)

    pd.testing.assert_frame_equal(after.ranking, before.ranking)
    for part in ("training", "validation"):
        assert all(map(torch.equal, after.tensors(part, 48), before.tensors(part, 48)))
    windows = [examples.tensors("test", 48)[0] for examples in (before, after)]
    assert torch.equal(windows[0][0], windows[1][0])
    assert not torch.equal(windows[0][1], windows[1][1])
    assert [each[0] for each in after.baselines.values()] == [each[0] for each in before.baselines.values()]
    assert after.test["measured"].iloc[0] == pytest.approx(1.1 * before.test["measured"].iloc[0])


def test_the_honest_energy_window_ends_on_yesterdays_pipes_and_todays_weather(season, site_with):
    examples = honest_examples(site_with(), HEAT, 1000)
    last = examples.tensors("test", 48)[0][0, -1].numpy() * examples.spread + examples.centre
    midnight, hour = examples.test["time"].iloc[0], pd.Timedelta(hours=1)
    assert last["pipe_rail"] == pytest.approx(season["hourly"]["pipe_rail"][midnight - hour], abs=1e-4)
    assert last["wind_speed"] == pytest.approx(season["hourly"]["wind_speed"][midnight + 23 * hour], abs=1e-4)


def test_honest_harvest_is_real_picks_and_the_baseline_knows_how_many_days_they_collect(site_with):
    dates = pd.date_range("2025-02-10", periods=26, freq="4D")
    weights = np.where(np.arange(26) < 22, 1.0, 2.0)
    site = site_with(harvests=pd.DataFrame({"date": dates, "cultivar": "Red", "harvest": weights}))
    cases = honest_examples(site, RED, 1000).cases
    assert cases.loc["2025-03-02", ["measured", "anchor"]].tolist() == pytest.approx([2, 2])
    assert cases.loc["2025-03-03", ["measured", "anchor"]].tolist() == pytest.approx([1, 1])
    assert cases.loc[dates[22], ["measured", "anchor"]].tolist() == pytest.approx([4, 2])
    assert cases.index[-1] + pd.Timedelta(days=6) <= dates[-1]


def test_the_paper_protocol_lets_the_clock_alone_score_well(site_with):
    examples = paper_examples(site_with(), RED, 500)
    assert examples.parts["test"].min() < np.median(examples.parts["training"])
    assert np.corrcoef(examples.baselines["Straight line in time"], examples.test["measured"])[0, 1] > 0.99


@pytest.mark.parametrize("protocol", [paper_examples, honest_examples])
def test_no_example_lies_in_a_gap(season, site_with, protocol):
    hourly = season["hourly"].copy()
    hourly.loc["2025-03-01":"2025-03-10"] = np.nan
    examples = protocol(site_with(hourly=hourly), HEAT, 1000)
    used = examples.cases["time"].iloc[np.concatenate(list(examples.parts.values()))]
    assert not used.between(local("2025-03-02"), local("2025-03-11")).any()
    assert examples.tensors("training", examples.lengths[-1])[0].isfinite().all()


@pytest.mark.parametrize("protocol", [paper_examples, honest_examples])
def test_a_target_that_never_changes_or_misses_the_telemetry_is_refused(refused, season, site_with, protocol):
    with refused("study.target_constant", NotEnoughData):
        protocol(site_with(daily=season["daily"].assign(heat=0.0)), HEAT, 1000)
    with refused("study.too_little_overlap", NotEnoughData):
        protocol(site_with(daily=season["daily"].shift(-200, freq="D")), HEAT, 1000)
    with refused("study.too_little_overlap", NotEnoughData):
        protocol(site_with(harvests=season["harvests"].iloc[:1]), RED, 1000)


@pytest.mark.parametrize("protocol", [paper_examples, honest_examples])
def test_faulty_records_are_neither_learnt_nor_scored(season, site_with, protocol):
    daily, harvests = season["daily"].copy(), season["harvests"].reset_index(drop=True)
    daily.loc["2025-03-15", "heat"] = -3
    harvests.loc[8, "harvest"] = 400
    site = site_with(daily=daily, harvests=harvests)
    assert protocol(site, HEAT, 3000).cases[["measured", "anchor"]].min(axis=None) > 0
    assert protocol(site, RED, 3000).cases[["measured", "anchor"]].max(axis=None) < 20


def test_a_daily_record_is_not_selected_merely_because_it_names_its_day(site_with):
    information = paper_examples(site_with(), HEAT, 500).ranking["information"]
    assert information["drain"] < 0.2 < 1 < information["pipe_rail"]


def test_days_over_which_a_later_reading_was_spread_are_neither_seen_nor_scored(site_with):
    site = site_with()
    weekends = site.daily.index[site.daily.index.day_of_week >= 5]
    spread = dict.fromkeys(["heat", "drain"], pd.Series(weekends + pd.Timedelta(days=2), weekends))
    changed = site.daily.mul(np.where(site.daily.index.isin(weekends), 1.2, 1), axis=0)
    first, second = (
        honest_examples(replace(site, daily=daily, spread=spread), HEAT, 1000)
        for daily in (site.daily, changed)
    )
    assert set(first.cases["time"].dt.day_name()) == {"Tuesday", "Wednesday", "Thursday", "Friday"}
    pd.testing.assert_frame_equal(first.cases, second.cases)
    pd.testing.assert_series_equal(first.inputs["drain"], second.inputs["drain"])
