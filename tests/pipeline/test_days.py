import json

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.errors import NotEnoughData
from hortcast.explanation.wording import sentences
from hortcast.forecasters.catalogue import MODELS
from hortcast.forecasters.energy.bill import amounts
from hortcast.messages import Message

TARGETS = ["heat", "electricity", "harvest"]
RAGGED_SEEDS = range(20)
CONFIG = SiteConfig(
    area_m2=10_000, prices={"gas_per_m3": 0.5}, gas={"kwh_per_m3": 10, "boiler_efficiency": 0.8}
)


@pytest.mark.parametrize(
    ("target", "name"), [(target, name) for target in TARGETS for name in MODELS[target]]
)
def test_a_saved_model_forecasts_the_same(season, site_of, tmp_path, target, name):
    table = season()
    site = site_of(table.assign(odd=table["heat"].shift(-2)))
    model = hc.fit(site, target, name)
    model.save(tmp_path)
    np.testing.assert_array_equal(hc.load(tmp_path).predict(site).samples, model.predict(site).samples)


@pytest.mark.parametrize("target", TARGETS)
def test_no_past_forecast_sees_the_future(season, site_of, target, outcome_of):
    table, cut = season(60), pd.Timestamp("2024-10-19")
    changed = table.copy()
    changed[cut:] *= 1.7
    first, second = (outcome_of(site_of(one), target).backtest.forecasts for one in (table, changed))
    same = [np.array_equal(one.samples, other.samples) for one, other in zip(first, second, strict=True)]
    starts = [one.times[0].tz_localize(None) for one in first]
    assert all(alike for alike, start in zip(same, starts, strict=True) if start <= cut)
    assert same[0]
    assert not same[-1]


def test_the_replay_gets_the_weather_that_the_live_forecast_has_and_says_so(
    told, season, site_of, outcome_of
):
    table = season(47)
    site, weather = site_of(table[:-7]), table[["temp_out", "radiation", "wind_speed"]][-7:]
    blind, short = outcome_of(site, "heat", weather.shift(30, "D")), outcome_of(site, "heat", weather[:2])
    assert not blind.summary["backtest"]["measured_weather"]
    assert not told(blind.section(), "report.knew_weather")
    assert "really came" not in blind.report()
    assert short.backtest.measured_weather
    assert told(short.section(), "report.knew_weather")
    assert "really came" in short.report().partition("<h2>Backtests")[2]
    errors = short.backtest.to_frame().eval("abs(q50 - measured)").to_numpy().reshape(-1, 7).mean(axis=0)
    assert errors[:2].max() < 0.5 * errors[3:].min()
    assert short.has_skill


def test_the_weeks_total_in_kilowatt_hours_gas_and_money(told, season, site_of, outcome_of):
    outcome = outcome_of(site_of(season(12), config=CONFIG), "heat")
    total = {name: amount["q50"] for name, amount in json.loads(json.dumps(outcome.summary))["total"].items()}
    use = np.median(outcome.forecast.samples.sum(axis=1))
    assert total == pytest.approx(
        {"use": use, "whole_house": 1e4 * use, "gas": 1250 * use, "cost": 625 * use}
    )
    assert outcome.backtest is outcome.has_skill is None
    assert told(outcome.untested, "backtest.too_few_forecasts", target="heat")
    assert told(outcome.section(), "report.not_checked_yet")
    assert "could not be tested on your data yet" in outcome.report()


def test_bought_heat_is_not_reckoned_as_gas_and_no_area_gives_figures_per_square_metre():
    listed = amounts(
        hc.Site.from_frames(config=SiteConfig(prices={"heat_per_kwh": 0.07, "currency": "CAD"})), "heat"
    )
    assert [(one.name, one.unit, one.factor) for one in listed] == [
        ("use", "kWh/m²", 1),
        ("cost", "CAD/m²", 0.07),
    ]


def test_a_harvest_log_alone_is_replayed_against_the_real_weeks(season, outcome_of):
    picks = season(70)["harvest"].dropna()
    outcome = outcome_of(hc.Site.from_frames(harvests=picks.to_frame()), "harvest", picks=["2024-11-04"])
    rows = outcome.backtest.to_frame()
    assert rows["origin"].drop_duplicates().diff().dropna().eq(pd.Timedelta(days=3)).all()
    for start, measured in zip(rows["time"].dt.tz_localize(None), rows["measured"], strict=True):
        end = start + pd.Timedelta(days=6)
        assert measured == pytest.approx(
            picks[start:end].sum() if end <= picks.index[-1] else np.nan, nan_ok=True
        )
    assert outcome.summary["backtest"]["known_pick_dates"]
    assert "knew the dates" in outcome.report()


def test_an_unlit_house_gets_one_plain_sentence(season, site_of, outcome_of):
    outcome = outcome_of(site_of(season(20).assign(electricity=0.0)), "electricity")
    assert outcome.section().blocks == [Message("report.no_use", target="electricity")]


def test_the_sections_fit_a_phone_and_names_stay_text(season, site_of, page, outcome_of):
    table = season(60)
    picks = table.pop("harvest").dropna().to_frame()
    harvests = pd.concat([picks.assign(cultivar="<b>Red</b>"), picks[5:].assign(cultivar="_Yellow $x$")])
    site = site_of(table, harvests=harvests, config=CONFIG)
    page.set_viewport_size({"width": 390, "height": 800})
    shown = {"heat": (".tile", "Cost, 7 days"), "harvest": ("svg", "_Yellow $x$")}
    for target, (selector, words) in shown.items():
        page.set_content(outcome_of(site, target).report())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("b", has_text="Red").count() == 0
        assert page.locator(selector, has_text=words).count() == 1


def ragged(season, seed):
    """Records with gaps, lacking columns and a column that goes wrong; their site; and the two days that follow."""
    random = np.random.default_rng(seed)
    table = season(int(random.choice([9, 35, 70, 400])), seed).shift(int(random.integers(365)), "D")
    whole = table.mask(random.random(table.shape) < random.choice([0, 0.1, 0.5]))
    whole = whole.loc[:, random.random(table.shape[1]) < 0.8] * random.choice([1, 1, 1e-3])
    whole.iloc[random.integers(len(table)) :, random.integers(whole.shape[1])] = random.choice([0, np.nan, 1])
    site = hc.Site.from_frames(daily=whole[:-2], timezone=random.choice(["America/Santiago", "Asia/Kolkata"]))
    return whole[:-2].reindex(columns=table.columns), site, table[-2:]


def lack_in(records, target):
    """The code and values of the refusal that the records call for, if any."""
    known = records[target].dropna()
    if target == "harvest":
        known = known[known > 0]
        if known.empty:
            return "harvest.nothing_picked", {}
        if len(known) < 3:
            return "harvest.too_few_picks", {"picks": len(known)}
    elif len(known) < 7:
        return "energy.too_few_days", {"target": target, "days": len(known)}
    if (records.index[-1] - known.index[-1]).days > 42:
        return "harvest.picks_too_old" if target == "harvest" else "energy.records_too_old", {
            "date": known.index[-1]
        }
    return None


@pytest.mark.parametrize("seed", RAGGED_SEEDS)
def test_ragged_records_give_a_sound_explained_forecast_or_a_reason(refused, season, seed):
    records, site, ahead = ragged(season, seed)
    for target in TARGETS:
        if lack := lack_in(records, target):
            with refused(lack[0], NotEnoughData, **lack[1]):
                hc.fit(site, target)
            continue
        model = hc.fit(site, target)
        made, found = model.predict(site, ahead), hc.explain(model, site, ahead)
        assert made.times[0].date() == ahead.index[0].date()
        assert (made.samples >= 0).all()
        assert (made.samples < 50).all()
        assert found.centre.baseline + found.centre.attributions.sum(axis=0) == pytest.approx(
            made.quantiles([0.5])[..., 0]
        )
        assert np.isfinite(found.importance).all()
        assert "nan" not in " ".join(sentences(found, True))


@pytest.mark.parametrize("target", TARGETS)
def test_the_ragged_records_call_for_both_forecasts_and_refusals(season, target):
    is_refused = [bool(lack_in(ragged(season, seed)[0], target)) for seed in RAGGED_SEEDS]
    assert 3 <= sum(is_refused) <= len(is_refused) - 3


@pytest.mark.parametrize("target", TARGETS)
def test_the_live_forecast_takes_its_weather_for_a_forecast_and_is_the_one_explained(
    season, site_of, target, outcome_of
):
    table = season(40)[16:]
    site, weather = site_of(table[:-7]), table[["temp_out", "radiation", "wind_speed"]][-7:]
    outcome = outcome_of(site, target, weather)
    made = outcome.model.predict(site, weather, measured_weather=False)
    np.testing.assert_array_equal(outcome.forecast.samples, made.samples)
    found = hc.explain(outcome.model, site, weather, measured_weather=False)
    for explained in (found, outcome.explanation):
        assert explained.spread.prediction == pytest.approx(np.ptp(made.quantiles([0.05, 0.95]), axis=-1))
