import numpy as np
import pytest
from scipy import stats

from hortcast.evaluation import scores

NORMAL = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)


def test_point_scores_skip_what_was_not_measured():
    measured, predicted = np.array([1.0, 2.0, np.nan, 6.0]), np.array([2.0, 2.0, 99.0, 3.0])
    assert scores.mae(measured, predicted) == pytest.approx(4 / 3)
    assert scores.rmse(measured, predicted) == pytest.approx((10 / 3) ** 0.5)
    assert scores.r2(measured, predicted) == pytest.approx(1 - 10 / 14)
    assert np.isnan(scores.r2(np.ones(3), np.zeros(3)))


@pytest.mark.parametrize("z", [0.0, 0.7, -2.5])
def test_crps_of_a_normal_has_its_closed_form(z):
    closed = 3 * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert scores.crps(np.array(20 + 3 * z), 20 + 3 * NORMAL) == pytest.approx(closed, rel=1e-3)


def test_crps_of_a_certain_forecast_is_its_absolute_error():
    assert scores.crps(np.array([5.0, 1.0]), np.full((10, 2), 3.5)) == pytest.approx([1.5, 2.5])


def test_band_coverage():
    covered = scores.covered(np.array([1.64, 1.65, -1.65, np.nan]), NORMAL[:, None].repeat(4, axis=1))
    np.testing.assert_array_equal(covered, [1, 0, 0, np.nan])


def test_nll_and_joint_coverage_of_a_known_normal():
    centre, covariance = np.array([20.0, 80, 600]), np.array([[1, -2, 10], [-2, 9, 0], [10, 0, 900.0]])
    truth = stats.multivariate_normal(centre, covariance, seed=0)
    drawn = truth.rvs(20_000)
    np.testing.assert_allclose(scores.gaussian_nll(drawn, centre, covariance), -truth.logpdf(drawn))
    assert scores.jointly_covered(drawn, centre, covariance).mean() == pytest.approx(0.9, abs=0.006)
    assert scores.jointly_covered(drawn, centre, covariance / 4).mean() == pytest.approx(
        stats.chi2.cdf(6.2514 / 4, 3), abs=0.01
    )
    np.testing.assert_allclose(scores.moments(drawn)[1] / 30, covariance / 30, rtol=0.05, atol=0.05)


def test_energy_score_of_one_value_is_its_crps():
    samples = np.random.default_rng(0).permutation(NORMAL)[:, None]
    assert scores.energy_score(np.array([0.7]), samples) == pytest.approx(
        scores.crps(np.array(0.7), NORMAL), rel=0.02
    )


def test_variogram_score_by_hand():
    samples = np.array([[0.0, 1.0, 7.0], [0.0, 9.0, 7.0]])
    assert scores.variogram_score(np.array([0.0, 16.0, np.nan]), samples) == pytest.approx((4 - 2) ** 2)
