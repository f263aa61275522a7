import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from hortcast.explanation.permutation import permutation_importance
from hortcast.networks.microclimate import ProbabilisticNetwork, count_flops, count_parameters
from hortcast.networks.microclimate.gaussian import negative_log_likelihood, unpack
from hortcast.studies.microclimate.trials import build
from hortcast.training.features import MinMax, cyclic_time
from hortcast.training.loop import Recipe, apply, seeded, train


def test_the_cnn_has_the_papers_operation_count():
    assert round(count_flops(build("cnn", 45), 24) / 1e6, 2) == 3.86


def test_parameter_counts_follow_the_papers_tables():
    encoder = (45 * 3 + 1) * 128 + (128 * 3 + 1) * 128 + 2 * 2 * 128
    assert count_parameters(build("cnn", 45)) == encoder + 129 * 512 + 513 * 512 + 513 * 9
    assert count_parameters(build("cnn_deterministic", 45)) == encoder + 3 * (2 * 129 * 128 + 129)
    recurrent = 4 * 128 * (45 + 128 + 1) + 4 * 128 * (128 + 128 + 1) + 2 * 2 * 128  # one bias, as in Keras
    assert count_parameters(build("lstm", 45).encoder) == recurrent


@pytest.mark.parametrize("measured", [[0, 1, 2], [0, 2], [1]])
def test_the_loss_is_the_normal_density_of_what_was_measured(measured):
    with seeded(0):
        output, values = torch.randn(1, 9).double(), torch.randn(3).double()
    mean, factor = (part[0].numpy() for part in unpack(output))
    normal = stats.multivariate_normal(mean[measured], (factor @ factor.T)[np.ix_(measured, measured)])
    truth = torch.full((1, 3), np.nan).double()
    truth[0, measured] = values[measured]
    assert negative_log_likelihood(output, truth).item() == pytest.approx(
        -normal.logpdf(values[measured]), rel=1e-5
    )


@pytest.mark.parametrize("encoder", ["cnn", "lstm"])
def test_it_recovers_a_changing_covariance_and_ranks_a_useless_input_last(encoder):
    with seeded(0):
        state = torch.rand(5000, 4)
        windows, white = state[:, None] + 0.01 * torch.randn(5000, 3, 4), torch.randn(5000, 3)
        network = ProbabilisticNetwork(encoder, 4)
    sigma, rho = 0.2 + state[:, 0], 1.6 * state[:, 1] - 0.8
    second = rho * white[:, 0] + (1 - rho**2).sqrt() * white[:, 1]
    change = torch.stack([sigma * white[:, 0], 0.5 * second, 2 * state[:, 2] + 0.3 * white[:, 2]], -1)[
        :, None
    ]
    training, validation, test = zip(
        change.split([4000, 500, 500]), windows.split([4000, 500, 500]), strict=True
    )
    train(
        network,
        ProbabilisticNetwork.loss,
        training,
        validation,
        Recipe(12, 100, 1e-3, patience=None, plateau=1),
    )

    factor = unpack(apply(network, test[1])[:, 0])[1]
    covariance = factor @ factor.mT
    found = covariance.diagonal(0, 1, 2).sqrt()
    assert (found[:, 0] / sigma[-500:] - 1).abs().mean() < 0.12
    assert (covariance[:, 0, 1] / found[:, 0] / found[:, 1] - rho[-500:]).abs().mean() < 0.12

    def error(inputs):
        return negative_log_likelihood(apply(network, inputs), test[0]).item()

    importance = permutation_importance(error, test[1], ["sigma", "rho", "centre", "useless"])
    assert (importance.index[0], importance.index[-1]) == ("centre", "useless")
    assert abs(importance["useless"]) < 0.02


def test_cyclic_time_is_local():
    monday_in_april = pd.DatetimeIndex(["2024-04-01 04:00Z"])
    np.testing.assert_allclose(
        cyclic_time(monday_in_april, "Europe/Amsterdam"), [[1, 0, 0, 1, 1, 0]], atol=1e-6
    )


def test_min_max_survives_constant_and_empty_features():
    values = np.array([[1, 5, np.nan], [3, 5 + 1e-7, np.nan], [np.nan, 5, np.nan]])
    np.testing.assert_array_equal(MinMax.fit(values)(np.array([2, 6, 7])), [0.5, 1, 2])


def test_a_channel_that_was_always_off_cannot_explode():
    with seeded(0):
        encoder = build("cnn", 3).encoder
    for _ in range(200):
        encoder(torch.zeros(2, 6, 3))
    assert encoder.eval().layers[:3](torch.ones(1, 3, 6)).abs().max() < 100
