from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.messages import IN_REPORT, Message
from hortcast.periods import name_days
from hortcast.report.comparison import comparison_section
from hortcast.report.page import Table


def house(heat, pick, humid_hours=0, days=10, **config):
    times = pd.date_range("2025-03-01", periods=24 * days, freq="h")
    wave = np.sin(2 * np.pi * np.arange(len(times)) / 24)
    hourly = pd.DataFrame(
        {
            "temp_air": 20 + wave,
            "relative_humidity": np.where(times.hour < humid_hours, 91.5, 75) + wave / 4,
            "radiation": 100.0 * ((times.hour >= 6) & (times.hour < 18)),
        },
        times,
    )
    dates = times.normalize().unique()
    daily = pd.DataFrame({"heat": heat * (1 + 0.01 * (-1) ** np.arange(days))}, dates)
    picks = pd.DataFrame({"date": dates[1::2], "harvest": pick})
    return hc.Site.from_frames(hourly, daily, picks, "UTC", SiteConfig(**config))


def test_the_table_has_the_figures_that_can_be_worked_out_by_hand():
    lean = house(1, 0.4, prices={"heat_per_kwh": 0.05})
    lean = replace(lean, rejects=lean.harvests.assign(harvest=0.1))
    table = hc.compare({"lean": lean, "lavish": house(3, 0.46, humid_hours=6)}).table
    expected = {
        "harvest": 2,
        "marketable": 80,
        "heat": 10,
        "energy_per_kg": 5,
        "cost_per_kg": 0.25,
        "temperature": 20,
    }
    assert table.loc["lean", list(expected)].to_dict() == pytest.approx(expected, rel=1e-3)
    assert table.loc["lean", "light"] == pytest.approx(100 * 1.47 * 12 * 3600 / 1e6)
    assert table["hours_at_risk"].tolist() == [0, 60]
    assert table.loc["lavish", ["marketable", "cost_per_kg", "electricity"]].isna().all()


def test_houses_are_compared_over_the_days_that_they_share_or_those_chosen(refused, told):
    houses = [house(1, 0.4, name="short", days=8), house(2, 0.4, name="long", days=12)]
    assert hc.compare(houses).table["heat"].to_dict() == pytest.approx({"short": 8, "long": 16})
    chosen = hc.compare(houses, "2025-03-05", "2025-03-12")
    assert chosen.table.loc["long", "heat"] == pytest.approx(16)
    assert chosen.table.loc["short", ["heat", "hours_at_risk", "harvest"]].isna().all()
    lacks = told(told(chosen.notes, "compare.of_house", house="short"), "compare.too_many_missing")
    assert all(told(lacks, f"compare.figure_{name}") for name in ("heat", "hours_at_risk", "harvest"))
    with refused("compare.empty_period"):
        hc.compare(houses, "2026-01-01", "2026-02-01")
    with refused("compare.two_houses"):
        hc.compare(houses[:1])


def test_settings_account_for_the_gaps_in_heat_between_the_cucumber_compartments(shared):
    comparison = hc.compare(
        hc.read_all(shared / "data/cucumber-2018", "Europe/Amsterdam"), reference="Reference"
    )
    table, gaps = comparison.table, comparison.heat_gap
    assert table.loc["DeepGreens", "heat"] > 3 * table.loc["Reference", "heat"]
    np.testing.assert_allclose(gaps.drop(columns="gap").sum(axis=1), gaps["gap"])
    assert gaps.loc["DeepGreens"].drop("gap").idxmax() == "lines"
    logging = gaps.drop("AiCU")
    assert logging["unexplained"].abs().sum() < 0.25 * logging["gap"].abs().sum()
    assert gaps.loc["AiCU", ["drying", "pipes"]].isna().all()


def test_a_harvest_log_that_stops_and_lamps_that_are_not_logged_are_not_taken_as_zero():
    whole = house(1, 0.4, days=20)
    lacking = replace(
        whole, harvests=whole.harvests[:3], daily=whole.daily.assign(electricity=whole.daily["heat"])
    )
    table = hc.compare({"whole": whole, "lacking": lacking}).table
    assert table[["harvest", "energy_per_kg", "light"]].notna().to_numpy().tolist() == [
        [True] * 3,
        [False] * 3,
    ]


def metered(heat, hours=None):
    """A house whose heat is that of each day from 1 March, and whose climate lasts as long or else some ``hours``."""
    hourly = house(1, 0.4, days=100).hourly.iloc[: hours or 24 * len(heat)]
    daily = pd.DataFrame({"heat": heat}, pd.date_range("2025-03-01", periods=len(heat)), dtype=float)
    return hc.Site.from_frames(hourly, daily, timezone="UTC")


def shown_heat(comparison):
    section = comparison_section(comparison, IN_REPORT)
    table = next(block for block in section.blocks if isinstance(block, Table))
    return table.frame.set_index("House")["Heat (kWh/m²)"].to_dict()


@pytest.mark.parametrize("last_hours", [24, 13])
def test_a_last_day_counts_as_it_was_recorded(told, last_hours):
    cold_end = metered([1] * 9 + [3], hours=9 * 24 + last_hours)
    comparison = hc.compare({"cold end": cold_end, "steady": metered([1] * 10)})
    assert comparison.table["heat"].tolist() == pytest.approx([12, 10])
    assert comparison.recorded["heat"].tolist() == [10, 10]
    assert shown_heat(comparison) == pytest.approx({"cold end": 12, "steady": 10})
    remarks = told(comparison.notes, "compare.unfinished_day", target="heat", date=pd.Timestamp("2025-03-10"))
    assert len(remarks) == (last_hours < 24)


def test_missing_days_are_named_and_not_filled_in(told):
    heat = np.ones(15)
    heat[[3, 4, 9]] = np.nan
    comparison = hc.compare({"gappy": metered(heat), "whole": metered([2] * 15)})
    assert comparison.table["heat"].tolist() == pytest.approx([12, 30])
    assert comparison.recorded["heat"].to_dict() == {"gappy": 12, "whole": 15}
    spans = [name_days(list(pd.to_datetime(run))) for run in (["2025-03-04", "2025-03-05"], ["2025-03-10"])]
    (missing,) = told(comparison.notes, "compare.missing_days")
    assert told(comparison.notes, "compare.of_house", house="gappy", note=missing)
    assert told(
        missing, "compare.missing_days", days=3, spans=spans, figures=[Message("compare.figure_heat")]
    )
    assert shown_heat(comparison) == {"gappy": "12.0 (12 of 15 days)", "whole": 30}


def test_a_month_is_summed_though_the_energy_log_ends_long_before_the_climate():
    houses = {"stopped": metered([1] * 31, hours=100 * 24), "going": metered([2] * 100)}
    comparison = hc.compare(houses, "2025-03-01", "2025-03-31")
    assert comparison.table["heat"].tolist() == pytest.approx([31, 62])
    assert comparison.recorded["heat"].tolist() == [31, 31]


def test_hours_at_risk_are_a_sum_of_measured_hours(told):
    whole = house(1, 0.4, humid_hours=6)
    hourly = whole.hourly.copy()
    hourly.loc["2025-03-03", "relative_humidity"] = np.nan
    hourly.loc["2025-03-06 12:00":"2025-03-06 15:00", "relative_humidity"] = np.nan
    comparison = hc.compare({"whole": whole, "gappy": replace(whole, hourly=hourly)})
    assert comparison.table["hours_at_risk"].tolist() == [60, 54]
    assert comparison.recorded["hours_at_risk"].tolist() == [10, 9]
    figures = [Message("compare.figure_hours_at_risk")]
    assert told(comparison.notes, "compare.missing_days", figures=figures, days=1)


def test_the_gap_in_heat_is_over_the_days_that_both_recorded(told):
    lean, lavish = np.ones(10), np.full(10, 3.0)
    lean[2], lavish[[5, 6]] = np.nan, np.nan
    comparison = hc.compare({"lean": metered(lean), "lavish": metered(lavish)})
    assert comparison.table["heat"].tolist() == pytest.approx([9, 24])
    assert comparison.heat_gap["gap"].to_dict() == pytest.approx({"lavish": 7 * 2})
    assert told(comparison.notes, "compare.shared_days", house="lavish", reference="lean", days=7)


def test_a_figure_that_one_house_lacks_throughout_is_named_and_so_are_swapped_dates(told, refused):
    houses = {"stopped": metered([1] * 10, hours=20 * 24), "going": metered([2] * 20)}
    notes = told(hc.compare(houses, "2025-03-15", "2025-03-17").notes, "compare.of_house", house="stopped")
    assert told(told(notes, "compare.no_records"), "compare.figure_heat")
    with refused("compare.reversed_period"):
        hc.compare(houses, "2025-03-17", "2025-03-15")


def test_a_pipes_mean_leaves_out_the_hours_in_which_it_is_off():
    site = house(1, 0.4)
    pipes = {"setpoint_pipe_rail": 40.0 * (site.hourly.index.hour < 6), "setpoint_pipe_grow": 0.0}
    comparison = hc.compare({"a": replace(site, hourly=site.hourly.assign(**pipes)), "b": site})
    assert comparison.settings.loc["a", list(pipes)].tolist() == [40, 0]
