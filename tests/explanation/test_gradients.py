import numpy as np
import pytest
import torch
from torch import nn

from hortcast.explanation.attention import high_spans, mean_attention
from hortcast.explanation.gradients import grad_cam, gradient_shap, integrated_gradients
from hortcast.networks.regressors.pooled_cnn import PooledCnn
from hortcast.networks.regressors.recurrent_regressor import RecurrentRegressor
from hortcast.networks.regressors.tcn_cbam import TcnCbam
from hortcast.training.loop import seeded

METHODS = [gradient_shap, integrated_gradients]


@pytest.mark.parametrize("method", METHODS)
def test_a_linear_model_gets_its_exact_shapley_values(windows, method):
    network = nn.Sequential(nn.Flatten(), nn.Linear(16 * 6, 1), nn.Flatten(0))
    cells = ((windows[:70] - windows[-3:].mean(dim=0)) * network[1].weight.view(16, 6)).detach().numpy()
    attribution = method(network, windows[:70], windows[-3:]).scaled(10)
    assert attribution.by_feature == pytest.approx(10 * cells.sum(axis=1), abs=1e-4)
    assert attribution.heat == pytest.approx(10 * np.abs(cells).mean(axis=0), abs=1e-4)
    assert attribution.completeness_gap < 1e-5


@pytest.mark.parametrize("method", METHODS)
def test_passes_are_small_and_avoid_cudnn_however_many_windows(windows, method):
    network, passes = RecurrentRegressor(6, 4), []

    def record(module, inputs):
        if torch.is_grad_enabled():
            passes.append((len(inputs[0]), torch.backends.cudnn.enabled, module.training))

    network.register_forward_pre_hook(record)
    method(network, windows[:100], windows[-1:])
    sizes, cudnn, training = zip(*passes, strict=True)
    assert max(sizes) <= 32
    assert not any(cudnn + training)
    assert torch.backends.cudnn.enabled


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", METHODS)
def test_a_gpu_gives_the_same_attributions(windows, method):
    network = RecurrentRegressor(6, 8, bidirectional=True)
    expected = method(network, windows[:8], windows[-2:]).by_feature
    assert method(network.cuda(), windows[:8], windows[-2:]).by_feature == pytest.approx(expected, abs=1e-3)


def test_gradient_shap_repeats_and_leaves_the_random_stream_alone(windows):
    network = PooledCnn(6, 16, 4)
    np.random.seed(1)
    first, second = (gradient_shap(network, windows[:4], windows[-2:]).by_feature for _ in range(2))
    assert np.array_equal(first, second)
    assert np.random.random() == np.random.RandomState(1).random()


def test_grad_cam_points_at_the_only_event_in_a_window():
    with seeded(0):
        network = PooledCnn(1, 40, 8)
    for layer in network.convolutions[::3]:
        nn.init.zeros_(layer.bias)
    window = torch.zeros(1, 40, 1)
    window[0, 30] = 1
    assert grad_cam(network, window)[24:37].sum() == pytest.approx(1)


def test_the_tcn_is_causal_and_sees_its_whole_window():
    network, series = TcnCbam(2, 30, 8), torch.randn(1, 2, 30, requires_grad=True)
    hidden = network.blocks(series)
    [middle] = torch.autograd.grad(hidden[..., 10].sum(), series, retain_graph=True)
    [last] = torch.autograd.grad(hidden[..., -1].sum(), series)
    assert not middle[..., 11:].any()
    assert last.all()


def test_spans_are_marked_only_where_attention_stands_out(windows):
    assert high_spans(np.array([0.9, 0.9, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.8])) == [(0, 2), (9, 10)]
    assert high_spans(0.5 + 1e-3 * np.sin(np.arange(20))) == []
    assert high_spans(mean_attention(TcnCbam(6, 16, 4), windows)[1]) == []


def test_gradient_shaps_noise_blurs_each_draw_and_not_the_mean(windows):
    network = nn.Sequential(nn.Flatten(), nn.Linear(windows[0].numel(), 1), nn.Flatten(0))
    exact, few, many = (
        gradient_shap(network, windows[:4], windows[-1:], draws, noise=noise).by_feature
        for draws, noise in ((1, 0.0), (1, 0.5), (900, 0.5))
    )
    assert 0 < 10 * np.abs(many - exact).mean() < np.abs(few - exact).mean()
