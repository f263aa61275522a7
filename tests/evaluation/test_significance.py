import numpy as np
import pytest
from scipy.signal import lfilter

from hortcast.evaluation.significance import diebold_mariano, holm, wald_slope


def slow_noise(rng, *shape):
    return lfilter([1], [1, -0.8], rng.normal(size=shape))


def test_diebold_mariano_holds_its_size_with_autocorrelated_errors():
    errors = slow_noise(np.random.default_rng(0), 2000, 2, 400)
    rejected = np.mean([diebold_mariano(first**2, second**2).p_value < 0.05 for first, second in errors])
    differences = errors[:, 0] ** 2 - errors[:, 1] ** 2
    naive = np.mean(np.abs(differences.mean(1)) / differences.std(1) * 20 > 1.96)
    assert 0.035 < rejected < 0.07
    assert naive > 0.25


def test_diebold_mariano_finds_the_better_forecast():
    first, second = slow_noise(np.random.default_rng(1), 2, 400)
    verdict = diebold_mariano(first**2, (2 * second) ** 2)
    assert verdict.estimate < 0
    assert verdict.p_value < 0.01
    assert diebold_mariano(first, first).p_value == 1


def test_wald_test_recovers_a_slope_and_holds_its_size():
    series = slow_noise(np.random.default_rng(2), 1000, 2, 400)
    assert 0.03 < np.mean([wald_slope(*pair).p_value < 0.05 for pair in series]) < 0.085
    verdict = wald_slope(series[0, 0], series[0, 1] - 2 * series[0, 0])
    assert verdict.estimate == pytest.approx(-2, abs=0.25)
    assert verdict.p_value < 1e-6


def test_holm_by_hand():
    np.testing.assert_allclose(holm(np.array([0.01, np.nan, 0.04, 0.03])), [0.03, np.nan, 0.06, 0.06])
