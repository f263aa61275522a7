"""On a target with a planted cause, the explanations must find that cause."""

from functools import cache

import numpy as np
import pytest

from hortcast.explanation.attention import high_spans, mean_attention
from hortcast.explanation.checks import deletion, plant, randomised
from hortcast.explanation.gradients import grad_cam, gradient_shap, integrated_gradients
from hortcast.training.loop import Recipe
from hortcast.training.regression import REGRESSORS, fit_regressor

DRIVER, SHOWER = 2, 5
LAG, SPAN = 4, 3
STEPS = range(16 - LAG - SPAN, 16 - LAG)
TRAINING, VALIDATION, TEST, BASELINES = slice(500), slice(510, 580), slice(590, None, 8), slice(0, 500, 125)
CASES = [*((model, DRIVER) for model in REGRESSORS), ("CNN", SHOWER), ("TCN-CBAM", SHOWER)]


@pytest.fixture(scope="module")
def trained(windows):
    @cache
    def fit(model, driver):
        targets = plant(windows, driver, LAG, SPAN)
        parts = [(windows[rows], targets[rows]) for rows in (TRAINING, VALIDATION)]
        network, loss = fit_regressor(model, *parts, 16, Recipe(40, 16, 1e-2, patience=8, clip=1.0))
        assert loss < 0.3, "a network that has not learnt the target proves nothing"
        return network

    return fit


@pytest.mark.parametrize(("model", "driver"), CASES)
def test_gradients_find_the_driver_and_its_lag_and_add_up(trained, windows, model, driver):
    network = trained(model, driver)
    shap = gradient_shap(network, windows[TEST], windows[BASELINES])
    integrated = integrated_gradients(network, windows[TEST], windows[:1])
    for attribution in (shap, integrated):
        step, feature = np.unravel_index(attribution.heat.argmax(), attribution.heat.shape)
        assert attribution.importance.argmax() == feature == driver
        assert step in STEPS
    assert integrated.completeness_gap < 0.03
    assert shap.completeness_gap < 0.2


@pytest.mark.parametrize("model", REGRESSORS)
def test_removing_the_top_input_hurts_more_than_removing_any(trained, windows, model):
    network, targets = trained(model, DRIVER), plant(windows, DRIVER, LAG, SPAN)
    importance = gradient_shap(network, windows[TEST], windows[BASELINES], draws=1).importance
    top, random = deletion(network, windows[TEST], targets[TEST], windows[BASELINES], importance, count=1)
    assert top > 3 * random > 0


@pytest.mark.parametrize("model", REGRESSORS)
def test_random_weights_destroy_the_ranking(trained, windows, model):
    def share(network):
        importance = gradient_shap(network, windows[TEST], windows[BASELINES], draws=1).importance
        return importance[DRIVER] / importance.sum()

    network = trained(model, DRIVER)
    assert np.mean([share(randomised(network, seed)) for seed in range(3)]) < 0.3
    assert share(network) > 0.55


@pytest.mark.parametrize("driver", [DRIVER, SHOWER])
def test_attention_finds_the_driver_and_its_lag(trained, windows, driver):
    channels, steps = mean_attention(trained("TCN-CBAM", driver), windows[590:])
    assert channels.argmax() == driver
    assert steps.argmax() in STEPS
    assert any(first <= steps.argmax() < end for first, end in high_spans(steps))


@pytest.mark.parametrize("model", ["CNN", "TCN-CBAM"])
def test_elementwise_grad_cam_finds_the_lag(trained, windows, model):
    curve = grad_cam(trained(model, DRIVER), windows[590:], elementwise=True)
    assert curve.argmax() in STEPS
    assert curve.sum() == pytest.approx(1)
