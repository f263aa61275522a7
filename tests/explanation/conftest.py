import numpy as np
import pytest
import torch
from scipy.signal import lfilter


@pytest.fixture(scope="session")
def windows():
    """Windows of 16 steps over six simulated inputs that each wander slowly; the last is a rare shower."""
    noise = np.random.default_rng(0).normal(size=(1400, 6))
    series = lfilter([0.7], [1, -0.7], noise, axis=0)
    series[:, -1] = series[:, -1] > 1.1
    series = (series - series.mean(axis=0)) / series.std(axis=0)
    return torch.tensor(series, dtype=torch.float32).unfold(0, 16, 2).transpose(1, 2)
