import numpy as np
import pandas as pd
import pytest
import torch

from hortcast.forecast import Forecast
from hortcast.forecasters.calibration import reach_of, spread_factor
from hortcast.forecasters.climate.distribution import KNOTS, Distribution, fading_correlation
from hortcast.networks.pretrained import copula

CENTRE, SIGMA = np.array([20.0, 60.0, 700.0]), np.array([1.0, 4.0, 50.0])
RHO = np.array([[1, -0.7, 0.2], [-0.7, 1, 0], [0.2, 0, 1]])


def normal(windows=1, hours=24):
    quantiles = np.broadcast_to(CENTRE[:, None] + SIGMA[:, None] * KNOTS, (windows, hours, 3, len(KNOTS)))
    factor = np.broadcast_to(np.linalg.cholesky(RHO), (windows, hours, 3, 3))
    return Distribution(quantiles, factor, fading_correlation(windows, hours, np.full(3, 0.8)))


def test_samples_have_the_stated_margins_and_correlations():
    samples = normal().sample(0, 20_000, seed=0)
    forecast = Forecast(pd.date_range("2024", periods=24, freq="h", tz="UTC"), ["a", "b", "c"], samples)
    np.testing.assert_allclose(
        forecast.quantiles([0.05])[..., 0], np.tile(CENTRE - 1.6449 * SIGMA, (24, 1)), rtol=1e-4
    )
    np.testing.assert_allclose(forecast.sigma[7], SIGMA, rtol=1e-3)
    np.testing.assert_allclose(forecast.rho[7], RHO, atol=0.02)
    assert np.corrcoef(samples[:, 3, 1], samples[:, 5, 1])[0, 1] == pytest.approx(0.64, abs=0.02)


@pytest.mark.parametrize("error", [0.5, 2.0])
def test_calibration_finds_how_wrong_the_spread_is(error):
    measured = CENTRE + error * SIGMA * np.random.default_rng(0).normal(size=(130, 24, 3))
    reaches = reach_of(measured, *np.moveaxis(normal(130).at([0.05, 0.5, 0.95]), -1, 0)).T
    age = np.arange(130)[::-1] * 5 / 24
    for trust, expected in ((0, error), (15, error**0.5)):
        factors = [spread_factor(one, age, 5 / 24 / 24, trust) for one in reaches]
        np.testing.assert_allclose(factors, expected, rtol=0.05)


def test_the_copulas_loss_recovers_known_dependence():
    np.testing.assert_allclose(copula.KNOTS, KNOTS, rtol=1e-6)
    truth = torch.tensor(normal(hours=8).sample(0, 400, seed=1), dtype=torch.float32)
    quantiles = torch.tensor(normal(400, 8).quantiles, dtype=torch.float32)
    mixing, memory = torch.zeros(3, requires_grad=True), torch.zeros(4, requires_grad=True)
    optimiser = torch.optim.Adam([mixing, memory], 0.1)
    for _ in range(60):
        factor, persistence = copula.correlation_factor(mixing), memory.softmax(0).sqrt()
        optimiser.zero_grad()
        paths = copula.Paths(quantiles, factor.expand(400, 8, 3, 3), persistence.expand(400, 8, 3, 4))
        copula.copula_loss(paths, truth).backward()
        optimiser.step()
    np.testing.assert_allclose((factor @ factor.T).detach(), RHO, atol=0.06)
    assert copula.time_correlation(paths.persistence)[0, 0, 0, 1].item() == pytest.approx(0.8, abs=0.03)
