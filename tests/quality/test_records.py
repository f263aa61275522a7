import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.messages import Amount, Message
from hortcast.quality.records import record_flags
from hortcast.targets.days import energy_of, first_day

ABOVE_THE_LIMIT = Message("quality.above_limit", limit=Amount(15, "kWh/m²"))


def flagged(site):
    return {
        f"{flag.date:%m-%d}": (flag.cause.code, flag.cause.values)
        for flag in record_flags(site.daily, site.harvests)
    }


def set_aside(made):
    """What a forecast's last note says was not learnt from."""
    note = made.notes[-1]
    assert note.code == "quality.not_learnt"
    return note.values["name"], [f"{date:%Y-%m-%d}" for date in note.values["dates"]], note.values["cause"]


def forecast(site, target):
    return hc.fit(site, target).predict(site)


@pytest.mark.parametrize(
    ("value", "cause"),
    [(-3, Message("quality.negative")), (400, ABOVE_THE_LIMIT), (14, Message("quality.above_other_days"))],
)
def test_a_bad_day_counts_as_a_missing_one_and_is_named(season, site_of, value, cause):
    bad, missing = season(), season()
    bad.loc["2024-10-28", "heat"], missing.loc["2024-10-28", "heat"] = value, np.nan
    made = forecast(site_of(bad), "heat")
    np.testing.assert_array_equal(made.samples, forecast(site_of(missing), "heat").samples)
    assert set_aside(made) == ("heat", ["2024-10-28"], cause)


def test_one_frosty_night_in_an_unheated_season_is_no_fault(season, site_of):
    table = season().assign(heat=0.0)
    table.loc["2024-10-20", "heat"] = 2
    assert flagged(site_of(table)) == {}


def test_whole_house_figures_are_refused_with_the_cause(refused, season, site_of):
    with refused("quality.above_limit", **ABOVE_THE_LIMIT.values):
        hc.fit(site_of(season().assign(heat=9000.0)), "heat")


def test_gaps_are_flagged_and_the_pick_after_one_is_not_a_bumper_crop(season, site_of):
    table = season()
    table.loc["2024-09-20":"2024-10-10", ["heat", "harvest"]] = np.nan
    site = site_of(table)
    assert flagged(site) == {
        "09-20": ("quality.no_record", {"days": 21}),
        "10-11": ("quality.pick_after_gap", {"days": 24}),
    }
    assert np.median(forecast(site, "harvest").samples.sum(axis=1)) == pytest.approx(28 * 0.15, rel=0.12)


@pytest.mark.parametrize("slip", [5, -5])
def test_a_slip_in_a_running_total_takes_out_both_picks(season, site_of, slip):
    table = season()
    clean = forecast(site_of(table), "harvest")
    table.loc["2024-10-19", "harvest"] += slip
    table.loc["2024-10-23", "harvest"] -= slip
    site = site_of(table)
    assert set(flagged(site)) == {"10-19", "10-23"}
    assert forecast(site, "harvest").quantiles([0.5]) == pytest.approx(clean.quantiles([0.5]), rel=0.06)


@pytest.mark.parametrize("date", ["2023-07-15", "2025-07-15"])
def test_a_pick_in_the_wrong_year_changes_nothing_but_the_notes(season, site_of, date):
    table = season()
    picks = table.pop("harvest").dropna()
    clean = forecast(site_of(table, harvests=picks.to_frame()), "harvest")
    picks[pd.Timestamp(date)] = 0.6
    made = forecast(site_of(table, harvests=picks.to_frame()), "harvest")
    assert made.times.equals(clean.times)
    np.testing.assert_array_equal(made.samples, clean.samples)
    assert set_aside(made) == ("harvest", [date], Message("quality.stray_pick"))


def test_real_records_raise_no_flag(shared, site_of):
    table = pd.read_csv(shared / "benchmark/daily.csv", parse_dates=["date"], index_col="date")
    for _, days in table.groupby("compartment"):
        assert flagged(site_of(days.drop(columns="compartment"))) == {}


def with_climate(table, until, timezone="Europe/Amsterdam"):
    times = pd.date_range(
        end=pd.Timestamp(until, tz=timezone).tz_convert("UTC").floor("h"), periods=60, freq="h"
    )
    hourly = pd.DataFrame({"temp_air": 20 + np.sin(np.arange(60))}, times)
    return hc.Site.from_frames(hourly, table.drop(columns="harvest"), timezone=timezone)


@pytest.mark.parametrize("until", ["00:00", "13:00", "22:00"])
def test_the_day_during_which_the_climate_ends_is_unfinished(season, until):
    table = season(40)
    table.loc["2024-11-01", "heat"] = 0.1
    made, without = (
        forecast(with_climate(one, f"2024-11-01 {until}"), "heat") for one in (table, table[:-1])
    )
    assert made.times[0].day == 1
    np.testing.assert_array_equal(made.samples, without.samples)
    site = with_climate(table, f"2024-11-01 {until}")
    (unfinished,) = energy_of(site, "heat")[1]
    assert flagged(site) == {}
    assert set_aside(made) == ("heat", ["2024-11-01"], unfinished.cause)


@pytest.mark.parametrize("timezone", ["Europe/Amsterdam", "Asia/Kolkata"])
@pytest.mark.parametrize("until", ["2024-11-01 23:00", "2024-10-31 13:00", "2024-10-10 13:00"])
def test_days_that_ended_or_that_the_daily_records_run_past_are_whole(season, until, timezone):
    site = with_climate(season(40), until, timezone)
    use, flags = energy_of(site, "heat")
    assert (use.count(), flags, first_day(site).day) == (40, [], 2)


def test_a_part_day_is_neither_scored_nor_moves_a_past_forecast(season, outcome_of):
    table = season(22)
    part = table.copy()
    part.loc["2024-11-01", "heat"] = 0.1
    one, other = (outcome_of(with_climate(days, "2024-11-01 01:00"), "heat") for days in (table, part))
    pd.testing.assert_frame_equal(one.backtest.to_frame(), other.backtest.to_frame())
    assert other.backtest.to_frame()["time"].max().day == 31
    assert [flag["date"] for flag in other.summary["flags"]] == ["2024-11-01"]
