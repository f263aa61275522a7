import numpy as np
import pytest
import torch
from huggingface_hub import constants

from hortcast.networks.regressors.tiny_time_mixer import WeightsUnavailable, load_pretrained


def test_the_forecast_matches_the_published_model(shared):
    reference = np.load(shared / "reference" / "ttm-r2.npz")
    with torch.no_grad():
        forecast = load_pretrained()(torch.from_numpy(reference["context"])).numpy()
    error = np.abs(forecast - reference["forecast"]) / reference["context"].std(axis=1, keepdims=True)
    assert error.max() < 1e-4


def test_without_weights_there_is_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WeightsUnavailable) as caught:
        load_pretrained()
    assert caught.value.args[0].code == "training.weights_unavailable"
