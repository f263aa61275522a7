"""Quantile forecasts, in the forms that Chronos and others give them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import norm

import hortcast as hc
from hortcast.evaluation import scores
from hortcast.evaluation.quantiles import DECILES, samples_of
from hortcast.glossary import CLIMATE
from hortcast.simulate.demo import demo_site

ORIGIN = pd.Timestamp("2025-01-20", tz="Europe/Amsterdam")
TIMES = pd.date_range(ORIGIN, periods=24, freq="h").tz_convert("UTC")
THREE = [0.1, 0.5, 0.9]
CENTRE, SPREAD = np.linspace([18, 70, 600], [22, 80, 800], 24), np.array([1.0, 4.0, 80.0])


@pytest.fixture(scope="module")
def house():
    return demo_site(9)


def normal(levels=DECILES):
    """Array (variable, step, level)."""
    return CENTRE.T[..., None] + SPREAD[:, None, None] * norm.ppf(levels)


def normal_crps(measured, centre, spread):
    z = (measured - centre) / spread
    return spread * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)


def long(names=DECILES, **columns):
    return pd.DataFrame(normal().reshape(72, -1), columns=list(names)).assign(**columns)


def tried(site, predict, target="climate", origins=ORIGIN, horizon=None, step=None, **attributes):
    models = {"mine": lambda known: SimpleNamespace(predict=predict, **attributes)}
    return hc.backtest(site, target, models, origins=origins, horizon=horizon, step=step, baselines=False)


@pytest.mark.parametrize("levels", [THREE, DECILES, [0.95, 0.05]])
def test_a_normal_forecast_gets_its_known_crps_and_coverage(levels):
    measured = norm.ppf((np.arange(1000) + 0.5) / 1000, 5, 2)
    samples = samples_of(np.tile(norm.ppf(levels, 5, 2), (1000, 1)), levels, 400)
    assert scores.crps(measured, samples) == pytest.approx(normal_crps(measured, 5, 2), rel=1e-3)
    assert scores.covered(measured, samples).mean() == pytest.approx(0.9, abs=0.003)


def test_a_skewed_forecast_keeps_its_quantiles():
    quantiles = np.exp(norm.ppf(DECILES))
    assert np.quantile(samples_of(quantiles, DECILES, 4000), DECILES) == pytest.approx(quantiles, rel=2e-3)


NAMES, EACH = np.repeat(CLIMATE, 24), TIMES[np.tile(np.arange(24), 3)]
TEXT = [str(level) for level in DECILES]
FORMS = {
    "numbers for columns": lambda site: long(variable=NAMES),
    "Chronos-2's frame": lambda site: long(
        TEXT, item_id="house", timestamp=EACH, target_name=NAMES, predictions=0.0
    ),
    "Chronos-Bolt's frame, in UTC without a zone": lambda site: long(
        TEXT, item_id=NAMES, timestamp=EACH.tz_localize(None), target_name="target"
    ),
    "local times, shuffled": lambda site: long(
        time=EACH.tz_convert(site.timezone).tz_localize(None), variable=NAMES
    ).sample(frac=1, random_state=0),
    "an index": lambda site: long(time=EACH, variable=NAMES).set_index(["variable", "time"]),
    "our frame": lambda site: hc.Forecast(
        TIMES, list(CLIMATE), normal((np.arange(9999) + 0.5) / 9999).T
    ).to_frame(),
    "our array": lambda site, quantile_levels: normal(quantile_levels).swapaxes(0, 1),
    "a tensor": lambda site, quantile_levels=THREE: torch.tensor(normal(quantile_levels), requires_grad=True),
    "Chronos-Bolt's pair": lambda site, prediction_length, quantile_levels: (
        torch.tensor(normal(quantile_levels)).float(),
        torch.zeros(3, prediction_length),
    ),
    "Chronos-2's pair": lambda site, quantile_levels: (
        [torch.tensor(normal(quantile_levels))],
        [torch.zeros(3, 24)],
    ),
    "Chronos-2's list of series": lambda site, quantile_levels: list(
        torch.tensor(normal(quantile_levels))[:, None]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_scored_as_its_distribution_and_never_jointly(house, form):
    result = tried(house, FORMS[form])
    crps = result.outcomes.pivot(index="lead", columns="variable")["crps"]
    assert set(crps) == set(CLIMATE)
    expected = normal_crps(house.hourly.loc[TIMES, list(CLIMATE)].to_numpy(), CENTRE, SPREAD)
    assert crps[list(CLIMATE)].to_numpy() == pytest.approx(expected, rel=3e-3)
    assert len(result.summary(joint=True)) == 3
    assert np.isnan(result.replays["mine"].forecasts[0].rho[:, 0, 1]).all()


def test_a_models_own_levels_are_used_and_offered(house):
    for predict in (lambda site: normal(THREE), lambda site, quantile_levels: normal(quantile_levels)):
        (made,) = tried(house, predict, quantile_levels=np.float32(THREE)).replays["mine"].forecasts
        assert made.sigma == pytest.approx(np.tile(SPREAD, (24, 1)), rel=0.01)


def test_tails_stay_within_what_is_possible(house, season, site_of):
    damp = pd.DataFrame({"variable": "relative_humidity", 0.1: 90, 0.9: 99}, TIMES)
    assert tried(house, lambda site: damp).replays["mine"].forecasts[0].samples.max() == 100
    mild = tried(
        site_of(season(30)), lambda site: [[0.1, 0.5, 0.9]] * 7, "heat", "2024-10-20", quantile_levels=THREE
    )
    assert mild.replays["mine"].forecasts[0].samples.min() == 0
    days = pd.DataFrame({"variable": ["temp_min", "hours_at_risk"], 0.1: 1, 0.9: 20})
    (made,) = tried(house, lambda site: days, horizon=1, step="1D").replays["mine"].forecasts
    assert made.paths("temp_min").min() < 0
    assert (made.paths("hours_at_risk").min(), made.paths("hours_at_risk").max()) == (0, 24)


@pytest.mark.parametrize("variable", range(3))
@pytest.mark.parametrize("levels", [THREE, THREE[::-1], DECILES])
def test_a_bare_array_of_quantiles_never_passes_for_the_three_variables(refused, house, variable, levels):
    for answer in (
        normal(levels)[variable],
        normal(levels)[[variable]],
        normal(levels),
        normal(levels).swapaxes(0, 1),
    ):
        with refused("backtest.levels_or_variables", shape=answer.shape):
            tried(house, lambda site, answer=answer: answer)


def test_nor_does_one_with_a_row_that_crosses(refused, house):
    answer = normal(THREE)[0]
    answer[5] = answer[5, [1, 0, 2]]
    with refused("backtest.levels_or_variables"):
        tried(house, lambda site: answer)


def test_an_honest_array_of_the_variables_is_scored_even_on_a_dry_day(house):
    for answer in (CENTRE, CENTRE - [0, 28, 0], normal().T):
        (made,) = tried(house, lambda site, answer=answer, **any_keyword: answer).replays["mine"].forecasts
        assert made.is_joint
        np.testing.assert_array_equal(made.samples, answer.reshape(-1, 24, 3))


def test_several_columns_for_one_variable_need_their_levels(refused, season, site_of):
    site = site_of(season(30))
    for answer in (np.ones((7, 3)), (torch.ones(1, 7, 9), torch.ones(1, 7))):
        with refused("backtest.levels_or_variables"):
            tried(site, lambda site, answer=answer: answer, "heat", "2024-10-20")
    median = tried(site, lambda site: pd.Series(np.ones(7), name="q50"), "heat", "2024-10-20")
    assert median.summary()["coverage_90"].isna().all()


@pytest.mark.parametrize(
    ("answer", "levels", "code", "values"),
    [
        (normal([0.1, 0.9, 0.5]), THREE, "backtest.quantiles_cross", {"lower": 0.5, "upper": 0.9}),
        (normal(THREE)[0], THREE, "backtest.quantiles_of_what", {"variables": list(CLIMATE)}),
        (long()[:24], None, "backtest.quantiles_of_what", {}),
        (long(target_name="target", item_id="house"), None, "backtest.quantiles_of_what", {}),
        (long(variable="heat"), None, "backtest.other_variables", {"given": ["heat"]}),
        (long(variable="co2"), None, "backtest.other_times", {}),
        (long(variable="co2", time=EACH), None, "backtest.other_times", {}),
        (long(variable=NAMES, time="soon"), None, "backtest.other_times", {}),
        (normal(), THREE, "backtest.other_quantile_shape", {"shape": (3, 24, 9)}),
        (normal(THREE), [10, 50, 90], "backtest.bad_levels", {}),
        (normal(THREE), [0.1, 0.1, 0.9], "backtest.bad_levels", {}),
        (normal([0.5]), [0.5], "backtest.bad_levels", {}),
        ({"mean": CENTRE}, None, "backtest.not_numbers", {"kind": "dict"}),
    ],
)
def test_quantiles_that_cannot_be_read_are_refused(refused, house, answer, levels, code, values):
    with refused(code, **values):
        tried(house, lambda site: answer, quantile_levels=levels)


def test_as_many_steps_as_variables_are_told_apart_only_in_chronoss_pair(refused, house):
    first = normal(THREE)[:, :3]
    with refused("backtest.steps_or_variables"):
        tried(house, lambda site: first, horizon=3, quantile_levels=THREE)
    result = tried(house, lambda site: (first, first[..., 1]), horizon=3, quantile_levels=THREE)
    assert np.median(result.replays["mine"].forecasts[0].samples, axis=0) == pytest.approx(CENTRE[:3])
