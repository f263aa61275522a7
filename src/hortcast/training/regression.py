"""Build and train, by name, the networks that map a window of telemetry to one number."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from torch import Tensor, nn

from hortcast.networks.regressors.mixer_regressor import MixerRegressor
from hortcast.networks.regressors.pooled_cnn import PooledCnn
from hortcast.networks.regressors.recurrent_regressor import RecurrentRegressor
from hortcast.networks.regressors.tcn_cbam import TcnCbam
from hortcast.networks.regressors.tiny_time_mixer import load_pretrained
from hortcast.training.loop import History, Recipe, apply, best_device, seeded, train

# Each is called with the number of features, the window's length and the width.
REGRESSORS: dict[str, Callable[[int, int, int], nn.Module]] = {
    "CNN": PooledCnn,
    "LSTM": lambda features, _, width: RecurrentRegressor(features, width),
    "BiLSTM": lambda features, _, width: RecurrentRegressor(features, width, bidirectional=True),
    "TinyTimeMixer": lambda features, _, width: MixerRegressor(load_pretrained(), features, width),
    "TCN-CBAM": TcnCbam,
}
_DECODER_LEARNING_RATE = 1e-4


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
    encoded = [(apply(network.backbone, windows), targets) for windows, targets in (training, validation)]
    decoded = [(apply(network.decoder, patches), targets) for patches, targets in encoded]
    history = train(network.head, _squared_error, decoded[0], decoded[1], recipe, seed=seed)
    if not decoder_epochs:
        return history
    gentle = replace(recipe, epochs=decoder_epochs, learning_rate=_DECODER_LEARNING_RATE)
    tail = nn.Sequential(network.decoder, network.head)
    return train(tail, _squared_error, encoded[0], encoded[1], gentle, seed=seed)


def _squared_error(network: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(network(inputs), targets)
