import numpy as np
import pytest
import safetensors.torch
import torch

from hortcast.errors import InputError
from hortcast.forecasters.climate.pretrained import network_with, shipped_network
from hortcast.networks.pretrained.copula import quantile_loss
from hortcast.networks.pretrained.greenhouse import GreenhouseNetwork
from hortcast.networks.pretrained.regression import WindowRegression
from hortcast.training.pretraining import Schedule, pretrain
from hortcast.training.simulated import batches

TINY = Schedule(rounds=2, steps=3, batch_size=4, houses=8)


def test_an_interrupted_run_ends_with_the_same_weights(tmp_path):
    def interrupt(done, loss):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pretrain(tmp_path / "broken", TINY, on_round=interrupt)
    halfway = safetensors.torch.load((tmp_path / "broken/climate.safetensors").read_bytes())
    resumed, straight = (
        safetensors.torch.load_file(pretrain(tmp_path / name, TINY)) for name in ("broken", "whole")
    )
    torch.testing.assert_close(resumed, straight, rtol=0, atol=0)
    assert not torch.equal(halfway["output.weight"], straight["output.weight"])
    network_with(resumed)
    with pytest.raises(InputError, match="another run"):
        pretrain(tmp_path / "whole", Schedule(rounds=3))


def test_the_inner_regression_recovers_a_known_response():
    features = torch.randn(2, 360, 4, generator=torch.Generator().manual_seed(0))
    response = features @ torch.tensor([[0.3, 0, 0], [0, -0.2, 0], [0, 0, 0.1], [0, 0, 0]])
    seen = torch.ones(2, 336, 1)
    seen[:, 100:140] = 0
    fit = WindowRegression(4, 0.8)(features, response[:, :336] + 50 * (1 - seen), seen)
    torch.testing.assert_close(fit[:, 336:], response[:, 336:], atol=0.06, rtol=0)


@torch.no_grad()
def test_the_shipped_weights_have_learnt_houses_that_they_never_saw():
    losses = []
    for history, ahead, is_forecast, truth in batches(seed=987_654, count=4, size=48, houses=100):
        recorded = ~history[:, -72:, :3].isnan().all(1, keepdim=True)
        pair = [
            network.read(history, ahead, is_forecast) for network in (shipped_network(), GreenhouseNetwork())
        ]
        losses.append(
            [(quantile_loss(paths.quantiles, truth) / unit * recorded).mean() for paths, unit in pair]
        )
    trained, regression_alone = np.mean(losses, axis=0)
    assert trained < 0.85 * regression_alone
