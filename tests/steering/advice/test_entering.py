from itertools import product

import numpy as np
import pandas as pd
import pytest

from hortcast.messages import TERMINAL, Reader
from hortcast.steering.advice.entering import rows_in, rows_of
from hortcast.steering.advice.periods import Period, periods_table
from hortcast.steering.advice.proposals import _cheapest_path

TIMES = pd.date_range("2026-02-10", periods=6, freq="h", tz="Europe/Amsterdam")


def test_a_row_is_a_stretch_of_one_level_that_holds_a_change():
    usual, levels = np.array([18, 18, 19.5, 21, 21, 21]), np.array([18, 17, 21, 21, 21, 20])
    assert rows_of(levels, usual) == [slice(1, 2), slice(2, 5), slice(5, 6)]
    random = np.random.default_rng(0)
    many = random.choice([17, 18, 21], (50, 6))
    assert rows_in(many, usual).tolist() == [len(rows_of(each, usual)) for each in many]


@pytest.mark.parametrize(
    ("setting", "level", "usual", "enter", "was"),
    [
        ("lamps", 100, [0, 20, 100, 100, 0, 90], "on", "on 02:00 to 04:00 and 05:00 to 06:00"),
        ("lamps", 0, [100] * 6, "off", "on"),
        ("screen_energy", 90, [0] * 6, "90 % shut", "open"),
        ("setpoint_heating", 17.5, [21.067] * 6, "17.5 °C", "21.1 °C"),
        ("setpoint_heating", 17, [18, 18, 18, 19.5, 21, 21], "17 °C", "18 to 21 °C"),
        ("setpoint_pipe_rail", 0, [0, 0, 0, 40, 40, 40], "off", "off to 40 °C"),
    ],
)
def test_a_row_says_what_to_enter_and_what_it_was(setting, level, usual, enter, was):
    table = periods_table([[Period.of(setting, TIMES, level, np.array(usual, float))]], TERMINAL)
    assert table.loc[0, ["enter", "was"]].tolist() == [enter, was]


def test_the_table_is_in_the_readers_units():
    period = Period.of("setpoint_heating", TIMES, 20, np.full(6, 15.0))
    row = periods_table([[period]], Reader("page", fahrenheit=True)).iloc[0]
    assert row[["enter", "was", "level", "change", "unit"]].tolist() == ["68 °F", "59 °F", 68, 9, "°F"]


def test_the_cheapest_path_is_the_cheapest_of_all():
    cost, row = np.random.default_rng(1).normal(size=(5, 20, 3)), 0.7

    def total(path, plan):
        entered = (np.diff(path, prepend=0) != 0) & (np.array(path) > 0)
        return cost[np.arange(5), plan, path].sum() + row * entered.sum()

    for plan, path in enumerate(_cheapest_path(cost, row).T):
        assert total(path, plan) == pytest.approx(
            min(total(each, plan) for each in product(range(3), repeat=5))
        )
