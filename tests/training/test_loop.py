import pytest
import torch

from hortcast.training.loop import Recipe, mean_loss, seeded, train


def squared_error(network, inputs, targets):
    return (network(inputs) - targets).square().mean()


def trained(validation_slope, seed=0, count=65):
    with seeded(0):
        inputs = torch.randn(count, 1)
        network = torch.nn.Sequential(torch.nn.Linear(1, 4), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 1))
    validation = inputs, validation_slope * inputs
    recipe = Recipe(epochs=60, batch_size=32, learning_rate=0.02, patience=8)
    history = train(network, squared_error, (inputs, 3 * inputs), validation, recipe, seed=seed)
    return history, mean_loss(network, squared_error, validation)


def test_it_learns_the_same_for_the_same_seed_and_leaves_the_callers_stream_alone():
    before = torch.get_rng_state()
    history, loss = trained(3)
    assert loss < 0.05
    assert history == trained(3)[0] != trained(3, seed=1)[0]
    assert torch.equal(before, torch.get_rng_state())


def test_it_stops_early_and_keeps_the_best_weights():
    history, loss = trained(1)
    assert len(history.training) == history.best_epoch + 8 < 60
    assert loss == pytest.approx(min(history.validation))
    assert loss < history.validation[-1]
