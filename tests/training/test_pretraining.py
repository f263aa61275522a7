import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

from hortcast.forecasters.climate.pretrained import network_with, shipped_network
from hortcast.networks.pretrained.copula import quantile_loss
from hortcast.networks.pretrained.greenhouse import GreenhouseNetwork
from hortcast.networks.pretrained.regression import WindowRegression
from hortcast.training.pairs import paired_batches
from hortcast.training.pretraining import Schedule, pretrain
from hortcast.training.real_weather import read_year
from hortcast.training.simulated import batches


@pytest.mark.parametrize(
    ("part", "learns"), [("response", "response.heat.constants.weight"), ("forecast", "output.weight")]
)
def test_an_interrupted_stage_ends_with_the_same_weights_and_trains_only_its_part(
    refused, tmp_path, part, learns
):
    def interrupt(done, loss):
        raise KeyboardInterrupt

    tiny, start = (
        Schedule(part, 2, steps=2, batch_size=4, houses=4, learning_rate=0.1),
        shipped_network().state_dict(),
    )
    with pytest.raises(KeyboardInterrupt):
        pretrain(tmp_path / "broken", tiny, start=start, on_round=interrupt)
    halfway = safetensors.torch.load((tmp_path / "broken/climate.safetensors").read_bytes())
    resumed, straight = (pretrain(tmp_path / name, tiny, start=start) for name in ("broken", "whole"))
    torch.testing.assert_close(resumed, straight, rtol=0, atol=0)
    assert not torch.equal(halfway[learns], straight[learns].half())
    moved = {name.startswith("response.") for name in start if not torch.equal(start[name], straight[name])}
    assert moved == {part == "response"}
    network_with(safetensors.torch.load_file(tmp_path / "whole/climate.safetensors"))
    with refused("training.other_run"):
        pretrain(tmp_path / "whole", tiny)


@pytest.fixture(scope="module")
def pairs():
    return next(paired_batches(987_654, 1, 200, houses=60, years=(), shapes=[(336, 24)], changes=3))


def test_paired_runs_differ_only_where_their_plans_have(pairs):
    changed = (pairs.settings[:, 1:] != pairs.settings[:, :1]).any(-1).cumsum(-1) > 0
    apart = (pairs.climate[:, 1:] - pairs.climate[:, :1]).abs().amax(-1)
    assert 0.3 < changed.float().mean() < 0.9
    assert apart[~changed].max() == 0
    assert apart[changed].median() > 0.5


@torch.no_grad()
def test_the_shipped_weights_tell_effects_in_houses_that_they_never_saw():
    # A few windows hold much of the squared error: over 200 the skill varies by 0.05, and over 1,000 by 0.02.
    pairs = next(paired_batches(987_654, 1, 1000, houses=500, years=(), shapes=[(336, 24)], changes=3))
    _, _, _, planned, _ = shipped_network().respond(pairs.history, pairs.weather, pairs.plans())
    recorded = ~pairs.history[:, None, -72:, :3].isnan().all(2, keepdim=True)
    true, told = ((runs[:, 1:] - runs[:, :1]) * recorded for runs in (pairs.climate, planned.climate))
    skill = 1 - (true - told).square().sum((0, 1, 2)) / true.square().sum((0, 1, 2))
    assert (skill > torch.tensor([0.7, 0.5, 0.7])).all(), skill


def test_real_weather_is_read_in_whole_days_and_refused_if_short(refused, tmp_path):
    times = pd.date_range("2020-01-01 05:00", periods=50 * 24, freq="h", name="time")
    wave = np.sin(np.arange(len(times)) * np.pi / 12)
    columns = {
        "temp_out": 5 + wave,
        "relative_humidity_out": 80 + wave,
        "radiation": 300 * wave.clip(0),
        "wind_speed": 3 + wave,
    }
    pd.DataFrame(columns, times).to_csv(tmp_path / "year.csv")
    np.testing.assert_allclose(read_year(tmp_path / "year.csv")[:, 0], 5 + wave[19 : 19 + 49 * 24])
    pd.DataFrame(columns, times).head(500).to_csv(tmp_path / "year.csv")
    with refused("training.too_little_weather", days=44):
        read_year(tmp_path / "year.csv")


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
