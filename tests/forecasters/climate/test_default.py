from dataclasses import replace

import numpy as np
import pytest
import torch

import hortcast as hc
from hortcast.forecasters.climate import default, finetuning
from hortcast.forecasters.climate.baselines import BASELINES
from hortcast.forecasters.climate.pretrained import network_with, shipped_network
from hortcast.networks.pretrained.analogues import HEADS
from hortcast.networks.pretrained.features import FEATURES
from hortcast.simulate.demo import demo_site


@pytest.fixture
def biased(monkeypatch):
    """The default, starting from a network whose medians are too high."""
    network = network_with(shipped_network().state_dict())
    with torch.no_grad():
        network.output.bias[FEATURES + 2 * HEADS] += 8  # the shift of the median
    monkeypatch.setattr(default, "shipped_network", lambda: network)
    return network


def test_a_baseline_that_did_better_takes_over_and_is_named(biased, site, tmp_path):
    model = hc.fit(site)
    assert model.blend["temp_air"][1] == 1
    assert model.description.values["blends"][0].values == {
        "variable": "temp_air",
        "baseline": BASELINES[model.blend["temp_air"][0]],
        "share": 1,
    }
    baseline = hc.fit(site, model=model.blend["temp_air"][0])
    medians = [each.predict(site).quantiles([0.5])[:, 0, 0] for each in (model, baseline)]
    np.testing.assert_allclose(*medians, rtol=1e-3)
    model.save(tmp_path)
    assert hc.load(tmp_path).description == model.description


def test_tuning_is_kept_only_where_held_out_days_confirm_it(biased, monkeypatch):
    site = demo_site(28)
    monkeypatch.setattr(finetuning, "_MOST_WINDOWS", 96)
    monkeypatch.setattr(finetuning, "_RECIPE", replace(finetuning._RECIPE, learning_rate=5e-4))
    before = biased.output.weight.clone()
    tuned, first_unseen = finetuning.finetune(biased, site, seed=0)
    assert first_unseen == 18 * 24
    assert torch.equal(biased.output.weight, before)
    assert not torch.equal(tuned.output.weight, before)

    monkeypatch.setattr(finetuning, "_RECIPE", replace(finetuning._RECIPE, learning_rate=0.1))
    assert finetuning.finetune(shipped_network(), site, seed=0) is None


def test_a_first_week_is_forecast_zero_shot():
    model = hc.fit(demo_site(7))
    assert model.network is shipped_network()
    assert model.description.codes == ["forecast.model_default", "forecast.model_pretrained"]
    assert not model.description.values["is_tuned"]
