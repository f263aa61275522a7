import numpy as np
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution

from hortcast.training.selection import informative, select_inputs
from hortcast.training.tuning import Search, tune

CALLS = []
SEARCHES = {
    name: Search(best, {"x": FloatDistribution(-5, 5)}, {"x": 0.0})
    for name, best in {"low": -3.0, "high": 2.0}.items()
}


def distance(best, settings):
    CALLS.append(settings)
    return abs(settings["x"] - best)


def broken(_, settings):
    return 1 / settings["x"]


def test_each_search_finds_its_own_optimum_and_resumes(tmp_path):
    whole = tune(distance, SEARCHES, 20, tmp_path / "whole", workers=1)
    assert [whole[name].best["x"] for name in SEARCHES] == pytest.approx([-3, 2], abs=0.5)
    tune(distance, SEARCHES, 6, tmp_path / "resumed", workers=1)
    CALLS.clear()
    assert tune(distance, SEARCHES, 20, tmp_path / "resumed", workers=1) == whole
    assert len(CALLS) == 2 * 14


def test_a_failed_trial_is_reported_and_the_search_goes_on(tmp_path):
    tuned = tune(broken, SEARCHES, 3, tmp_path, workers=1)["low"]
    assert len(tuned.trials) == 2
    assert tuned.failures[0].values["kind"] == "ZeroDivisionError"


def test_inside_and_outside_inputs_are_chosen_apart_and_need_not_act_linearly():
    names = ["temp_air", "co2", "my sensor", "wind_speed", "radiation"]
    inputs = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 5)), columns=names)
    target = (inputs["my sensor"] ** 2 + 0.5 * inputs["co2"] + 0.4 * inputs["wind_speed"]).to_numpy()
    ranking = select_inputs(inputs, target, inside=1, outside=1)
    assert ranking.index[ranking["selected"]].tolist() == ["my sensor", "wind_speed"]


def test_constant_empty_and_repeated_channels_are_uninformative():
    ramp = np.arange(10.0)
    table = pd.DataFrame({"a": ramp, "flat": 1.0, "copy": ramp, "rare": np.where(ramp < 3, ramp, np.nan)})
    assert informative(table) == ["a"]
