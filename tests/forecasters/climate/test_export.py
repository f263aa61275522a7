import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import hortcast as hc
from hortcast.forecasters.climate.distribution import LEVELS
from hortcast.forecasters.climate.export import export_onnx
from hortcast.forecasters.climate.pretrained import shipped_network
from hortcast.forecasters.climate.windows import replay
from hortcast.networks.pretrained.settings import RECORDS
from hortcast.simulate.steered import SteeredHouse
from hortcast.storage.results import claim, onnx_files

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["hortcast"] = None
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession("climate.onnx")
inputs = np.load("in.npz")
outputs = [session.run(None, {name: inputs[name][[site]] for name in inputs}) for site in range(3)]
np.savez("out.npz", *map(np.concatenate, zip(*outputs)))
"""


@pytest.mark.parametrize("with_plan", [False, pytest.param(True, marks=pytest.mark.long)])
def test_onnx_runtime_without_torch_matches_pytorch(site, hortcast, tmp_path, with_plan):
    model = hc.fit(site, "climate", "pretrained")
    model.save(tmp_path / "model")
    done = hortcast(
        "export", tmp_path / "model", "--out", tmp_path / "climate.onnx", *["--with-plan"] * with_plan
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        len(claim(tmp_path, onnx_files(tmp_path / "climate.onnx"))) == 2
    )  # so another export may replace it
    described = json.loads((tmp_path / "climate.onnx.json").read_text())
    inputs = [column["name"] for column in described["inputs"]["history"]["columns"]]
    assert inputs == (list(RECORDS) if with_plan else model.inputs)
    assert b"site-packages" not in (tmp_path / "climate.onnx").read_bytes()

    windows, _ = replay(site, np.array([170, 400, 450]), inputs, model.context_hours, 24, as_set=with_plan)
    if with_plan:
        windows.plan[0, 5:], windows.plan[1, :, 0] = np.nan, 16
    windows.ahead[1], windows.ahead[2, 10:], windows.history[2, -30:-20] = np.nan, np.nan, np.nan
    np.savez(
        tmp_path / "in.npz",
        history=windows.history,
        weather=windows.ahead,
        is_forecast=np.zeros(3, np.float32),
        **({"plan": windows.plan} if with_plan else {}),
    )
    ran = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    quantiles, factor, in_time = np.load(tmp_path / "out.npz").values()
    expected = model.distribution(windows)
    np.testing.assert_allclose(
        quantiles, expected.at(LEVELS), rtol=5e-4, atol=1e-4
    )  # a quantile may be near 0 °C
    np.testing.assert_allclose(factor, expected.factor, atol=1e-3)
    np.testing.assert_allclose(in_time, expected.in_time, atol=1e-3)


def test_a_network_that_a_forecast_loaded_can_still_be_exported_and_trained():
    with torch.inference_mode():
        network = shipped_network.__wrapped__()
    assert not any(weights.is_inference() for weights in network.state_dict().values())


def test_a_baseline_cannot_be_exported(refused, site, tmp_path):
    with refused("storage.not_exportable"):
        export_onnx(hc.fit(site, "climate", "yesterday"), tmp_path / "climate.onnx")


def test_quarter_hours_under_a_plan_match_too(tmp_path):
    import onnxruntime

    house = SteeredHouse(days=10)
    site, weather = house.site(), house.weather()[:24]
    model = hc.fit(site, "climate", "pretrained")
    export_onnx(model, tmp_path / "fine.onnx", horizon=12, with_plan=True, step="15min")
    described = json.loads((tmp_path / "fine.onnx.json").read_text())["inputs"]
    quarters = pd.date_range(end=house.now, periods=described["history"]["shape"][1] + 1, freq="15min")[:-1]
    plan = pd.DataFrame({"setpoint_heating": 15.0}, weather.index)
    tables = {"history": site.fine.reindex(quarters), "weather": weather, "plan": plan}
    inputs = {
        name: table.reindex(columns=[column["name"] for column in described[name]["columns"]]).to_numpy(
            np.float32
        )[None]
        for name, table in tables.items()
    }
    inputs |= {
        "last_readings": np.full(described["last_readings"]["shape"], np.nan, np.float32),
        "is_forecast": np.zeros(1, np.float32),
    }
    quantiles, _, in_time = onnxruntime.InferenceSession(tmp_path / "fine.onnx").run(None, inputs)
    expected = model.predict(site, weather, plan=plan, step="15min", samples=20_000).quantiles(LEVELS[2:-2])
    np.testing.assert_allclose(quantiles[0, ..., 2:-2], expected, rtol=2e-3)
    assert in_time.shape == (1, 3, 12, 12)
