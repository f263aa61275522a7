import numpy as np
import pytest

import hortcast as hc
from hortcast.forecasters.base import USERS_CLASSES
from hortcast.forecasters.energy.naive import NaiveEnergy
from hortcast.simulate.demo import demo_site


class Scaled(NaiveEnergy):
    name = "yesterday"

    def forecast(self, site, outlook, horizon, samples, seed):
        made = super().forecast(site, outlook, horizon, samples, seed)
        return hc.Forecast(made.times, made.variables, 2 * made.samples)


class Forgetful(hc.Forecaster):
    def __init__(self, target, name):
        super().__init__(target, name)
        self.level = None

    @classmethod
    def fit(cls, site, target, name, seed=0, *, days=7):
        model = cls(target, name)
        model.level = [site.daily[target].tail(days).mean()]
        return model

    def predict(self, site):
        return self.level * 7


class Mean(Forgetful):
    def state(self):
        return {"level": self.level}, {}

    @classmethod
    def from_state(cls, target, name, state):
        model = cls(target, name)
        model.level = state[0]["level"]
        return model


def test_a_subclass_of_a_built_in_comes_back_as_itself_or_not_at_all(
    refused, season, site_of, tmp_path, monkeypatch
):
    site = site_of(season(20))
    model = hc.fit(site, "heat", Scaled)
    model.save(tmp_path)
    assert type(hc.load(tmp_path)) is Scaled
    np.testing.assert_array_equal(hc.load(tmp_path).predict(site).samples, model.predict(site).samples)
    monkeypatch.delitem(USERS_CLASSES, f"{__name__}:Scaled")
    with refused("storage.unknown_class", kind=f"{__name__}:Scaled"):
        hc.load(tmp_path)


def test_a_model_that_would_lose_what_it_learnt_is_not_saved(refused, season, site_of, tmp_path):
    table = season(30)
    with refused("storage.state_loses", attributes=["level"]):
        hc.fit(site_of(table), "heat", Forgetful).save(tmp_path)
    assert not list(tmp_path.iterdir())
    hc.fit(site_of(table), "heat", Mean, days=3).save(tmp_path)
    assert hc.load(tmp_path).level == [table["heat"].tail(3).mean()]


def test_a_subclass_is_backtested(season, site_of):
    errors = hc.backtest(site_of(season(30)), "heat", {"mine": Mean}, origins=["2024-10-20"]).summary()
    assert errors["mae"][0] == pytest.approx(errors["mae"][2], rel=0.1)  # last week's average


@pytest.mark.parametrize(
    ("level", "code"),
    [
        ([1.0, np.nan], "storage.state_loses"),
        ({0: 1.5}, "storage.state_loses"),
        (object(), "storage.state_fails"),
    ],
)
def test_what_json_would_change_is_not_saved(refused, tmp_path, level, code):
    model = Mean("heat", "own")
    model.level = level
    with refused(code):
        model.save(tmp_path)


def test_a_users_class_may_have_attributes_of_any_plain_name():
    class Mine(hc.Forecaster):
        def __init__(self):
            self.kind, self.step = "level", 3

        def forecast(self, site, outlook, horizon, samples, seed):
            return hc.fit(site, "climate", "yesterday").forecast(site, outlook, horizon, samples, seed)

    assert len(Mine().predict(demo_site(8)).times) == 24
