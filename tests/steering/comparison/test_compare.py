from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig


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


def test_houses_are_compared_over_the_days_that_they_share_or_those_chosen():
    houses = [house(1, 0.4, name="short", days=8), house(2, 0.4, name="long", days=12)]
    assert hc.compare(houses).table["heat"].to_dict() == pytest.approx({"short": 8, "long": 16})
    chosen = hc.compare(houses, "2025-03-05", "2025-03-12")
    assert chosen.table.loc["long", "heat"] == pytest.approx(16)
    assert chosen.table.loc["short", ["heat", "hours_at_risk", "harvest"]].isna().all()
    assert "short: Not told, for lack of records" in " ".join(chosen.notes)
    with pytest.raises(hc.InputError, match="has no records"):
        hc.compare(houses, "2026-01-01", "2026-02-01")
    with pytest.raises(hc.InputError, match="two houses"):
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
