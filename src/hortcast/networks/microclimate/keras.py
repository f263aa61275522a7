"""Keras's defaults, on which the microclimate paper relies wherever it says nothing."""

from torch import nn

_NORMALISATION_EPSILON = 1e-3
_MOMENTUM = 0.99  # the share of the old statistics that is kept; torch names the share of the new


def set_keras_defaults(network: nn.Module) -> None:
    """Initialise a network, and set its normalisations, as Keras 2.11 does."""
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Conv1d):
            nn.init.xavier_uniform_(module.weight)
            nn.init.zeros_(module.get_parameter("bias"))
        elif isinstance(module, nn.LSTM):
            _initialise_lstm(module)
        elif isinstance(module, nn.LayerNorm):
            module.eps = _NORMALISATION_EPSILON
        elif isinstance(module, nn.BatchNorm1d):
            module.eps, module.momentum = _NORMALISATION_EPSILON, 1 - _MOMENTUM


def _initialise_lstm(layer: nn.LSTM) -> None:
    """Glorot on the input, orthogonal on the state, and one bias, which starts with the forget gate open."""
    nn.init.xavier_uniform_(layer.get_parameter("weight_ih_l0"))
    nn.init.orthogonal_(layer.get_parameter("weight_hh_l0"))
    bias, second_bias = (nn.init.zeros_(layer.get_parameter(name)) for name in ("bias_ih_l0", "bias_hh_l0"))
    nn.init.ones_(bias[layer.hidden_size : 2 * layer.hidden_size])
    second_bias.requires_grad_(False)
