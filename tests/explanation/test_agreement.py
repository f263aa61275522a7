import numpy as np
import pandas as pd
import pytest

from hortcast.explanation.agreement import (
    agreement,
    by_group,
    correlated_groups,
    rank_correlation,
    top_overlap,
)

RANKED = pd.Series([5.0, 4, 3, 2, 1], list("abcde"))


def test_known_answers_whatever_the_order_of_the_inputs():
    swapped = pd.Series([5.0, 3, 4, 2, 1], list("abcde")).iloc[::-1]
    table = agreement({"one": RANKED, "swapped": swapped, "reversed": -RANKED}, k=2)
    assert table["rank_correlation"].tolist() == pytest.approx([0.9, -1, -0.9])
    assert table["top_overlap"].tolist() == [0.5, 0, 0]


def test_only_shared_inputs_are_compared():
    other = pd.Series([9.0, 3, 2, 1], list("zabc"))
    assert rank_correlation(RANKED, other) == pytest.approx(1)
    assert top_overlap(RANKED, other, k=1) == 1


def test_ties_are_not_agreement():
    assert np.isnan(rank_correlation(RANKED, RANKED * 0))
    assert np.isnan(top_overlap(RANKED, RANKED * 0))
    assert top_overlap(RANKED, pd.Series([1.0, 0, 0, 0, 0], list("abcde")), k=2) == pytest.approx(0.625)


def test_inputs_that_move_together_are_grouped_and_their_credit_added():
    sun, wind = np.random.default_rng(0).normal(size=(2, 200))
    inputs = pd.DataFrame({"sun": sun, "wind": wind, "shade": -np.exp(sun), "stuck": 1.0})
    groups = correlated_groups(inputs)
    assert groups == [["sun", "shade"], ["wind"], ["stuck"]]
    credit = pd.DataFrame({"sun": [2.0], "wind": [1.0], "shade": [-0.5], "stuck": [0.0]})
    assert by_group(credit, groups).iloc[0].to_dict() == {"sun + shade": 1.5, "wind": 1, "stuck": 0}
