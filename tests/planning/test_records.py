import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.quality.records import record_flags


def flagged(site):
    return {f"{flag.date:%m-%d}": flag.cause for flag in record_flags(site.daily, site.harvests)}


def forecast(site, target):
    return hc.fit(site, target).predict(site)


@pytest.mark.parametrize(("value", "cause"), [(-3, "negative"), (400, "above 15"), (14, "far above")])
def test_a_bad_day_counts_as_a_missing_one_and_is_named(season, site_of, value, cause):
    bad, missing = season(), season()
    bad.loc["2024-10-28", "heat"], missing.loc["2024-10-28", "heat"] = value, np.nan
    made = forecast(site_of(bad), "heat")
    np.testing.assert_array_equal(made.samples, forecast(site_of(missing), "heat").samples)
    assert f"heat on 2024-10-28 ({cause}" in made.notes[-1]


def test_one_frosty_night_in_an_unheated_season_is_no_fault(season, site_of):
    table = season().assign(heat=0.0)
    table.loc["2024-10-20", "heat"] = 2
    assert flagged(site_of(table)) == {}


def test_whole_house_figures_are_refused_with_the_cause(season, site_of):
    with pytest.raises(hc.InputError, match="above 15 kWh/m²"):
        hc.fit(site_of(season().assign(heat=9000.0)), "heat")


def test_gaps_are_flagged_and_the_pick_after_one_is_not_a_bumper_crop(season, site_of):
    table = season()
    table.loc["2024-09-20":"2024-10-10", ["heat", "harvest"]] = np.nan
    site = site_of(table)
    assert flagged(site) == {"09-20": "no record for 21 days", "10-11": "the first pick in 24 days"}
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
    assert f"{date} (a pick outside the season)" in made.notes[-1]


def test_real_records_raise_no_flag(shared, site_of):
    table = pd.read_csv(shared / "benchmark/daily.csv", parse_dates=["date"], index_col="date")
    for _, days in table.groupby("compartment"):
        assert flagged(site_of(days.drop(columns="compartment"))) == {}
