"""Build and train, by name, the networks that map a window of telemetry to one number."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from hortcast.networks.regressors.mixer_regressor import MixerRegressor
from hortcast.networks.regressors.pooled_cnn import PooledCnn
from hortcast.networks.regressors.recurrent_regressor import RecurrentRegressor
from hortcast.networks.regressors.tcn_cbam import TcnCbam
from hortcast.networks.regressors.tiny_time_mixer import load_pretrained
from hortcast.training.loop import History, Recipe, best_device, seeded, train

# Each is called with the number of features, the window's length and the width.
REGRESSORS: dict[str, Callable[[int, int, int], nn.Module]] = {
    "CNN": PooledCnn,
    "LSTM": lambda features, _, width: RecurrentRegressor(features, width),
    "BiLSTM": lambda features, _, width: RecurrentRegressor(features, width, bidirectional=True),
    "TinyTimeMixer": lambda features, _, width: MixerRegressor(load_pretrained(), features, width),
    "TCN-CBAM": TcnCbam,
}
_DECODER_LEARNING_RATE = 1e-4
_MIXER_BATCH = 8  # windows, each of which is 20 series to TinyTimeMixer: more are slower, and take gigabytes
_LARGEST_HALF = torch.finfo(torch.half).max
TwoParts = tuple[Sequence[Tensor], Sequence[Tensor]]


def fit_regressor(
    model: str,
    training: Sequence[Tensor],
    validation: Sequence[Tensor],
    width: int,
    recipe: Recipe,
    *,
    decoder_epochs: int = 0,
    seed: int = 0,
) -> tuple[nn.Module, float]:
    """Train one of ``REGRESSORS``, and return it with its mean squared error on ``validation``.

    Args:
        training: Scaled windows (example, step, feature) and their scaled targets (example).
        decoder_epochs: For TinyTimeMixer, how long to fine-tune the decoder once the new head is trained.
            Its backbone stays frozen, as in its paper.
    """
    _, length, features = training[0].shape
    with seeded(seed):
        network = REGRESSORS[model](features, length, width)
    if isinstance(network, MixerRegressor):
        history = _fine_tune(network, training, validation, recipe, decoder_epochs, seed)
    else:
        history = train(network, _squared_error, training, validation, recipe, seed=seed)
    return network.cpu().eval(), min(history.validation)


def _fine_tune(
    network: MixerRegressor,
    training: Sequence[Tensor],
    validation: Sequence[Tensor],
    recipe: Recipe,
    decoder_epochs: int,
    seed: int,
) -> History:
    network.to(best_device())
    parts = training, validation
    if not decoder_epochs:
        frozen = nn.Sequential(network.backbone, network.decoder)
        return train(network.head, _squared_error, *_through(frozen, parts), recipe, seed=seed)
    encoded = _through(network.backbone, parts)
    train(network.head, _squared_error, *_through(network.decoder, encoded), recipe, seed=seed)
    gentle = replace(recipe, epochs=decoder_epochs, learning_rate=_DECODER_LEARNING_RATE)
    tail = nn.Sequential(network.decoder, network.head)
    return train(tail, _squared_error, *encoded, gentle, seed=seed)


@torch.no_grad()
def _through(stage: nn.Module, parts: TwoParts) -> TwoParts:
    """The training and validation examples after a frozen stage, in half precision to halve their memory."""
    device = next(stage.eval().parameters()).device

    def outputs(inputs: Tensor) -> Tensor:
        kept = torch.empty(len(inputs), *stage(inputs[:1].float().to(device)).shape[1:], dtype=torch.half)
        for batch, rows in zip(inputs.split(_MIXER_BATCH), kept.split(_MIXER_BATCH), strict=True):
            rows.copy_(stage(batch.float().to(device)).clamp(-_LARGEST_HALF, _LARGEST_HALF))
        return kept

    training, validation = ((outputs(inputs), targets) for inputs, targets in parts)
    return training, validation


def _squared_error(network: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(network(inputs.float()), targets)
