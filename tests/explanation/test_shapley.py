import numpy as np
import pytest

from hortcast.explanation.forecasts.shapley import divide


def test_known_values_of_a_sum_a_product_and_an_idle_input():
    shares = divide(lambda _, real: 2.0 * real[:, 0] + 6 * (real[:, 1] & real[:, 2]), 4, 1, budget=1, seed=0)
    assert shares.shapley[0] == pytest.approx([2, 3, 3, 0])
    assert shares.occlusion[0] == pytest.approx([2, 6, 6, 0])


def test_sampling_converges_on_the_glove_game():
    shares = divide(lambda _, real: 1.0 * (real[:, 2] & real[:, :2].any(axis=1)), 3, 1, budget=6000, seed=0)
    assert shares.shapley[0] == pytest.approx([1 / 6, 1 / 6, 2 / 3], abs=0.02)


@pytest.mark.parametrize("inputs", [0, 1, 7, 150])
def test_values_add_up_and_batches_stay_small_for_any_number_of_inputs(inputs):
    weights, sizes = np.random.default_rng(0).normal(size=(inputs, 3)), []

    def play(reference, real):
        sizes.append(len(real))
        return np.sin(np.where(real, 1, reference / 5) @ weights)

    shares = divide(play, inputs, 2, budget=100, seed=0)
    assert shares.shapley.sum(axis=1) == pytest.approx(shares.prediction - shares.baselines)
    assert max(sizes) <= 64
