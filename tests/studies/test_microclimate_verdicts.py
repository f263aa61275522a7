from dataclasses import replace

import numpy as np
import pytest

from hortcast.simulate.demo import demo_site
from hortcast.studies.microclimate import trials
from hortcast.studies.microclimate.budget import Budget
from hortcast.studies.microclimate.protocols import LEAD, prepare
from hortcast.studies.microclimate.study import Key, Study
from hortcast.studies.microclimate.verdicts import Claims

WINDOW, IMPORTANCE, RHO, SAMPLING = 3, 6, 9, 10


@pytest.fixture(scope="module")
def site():
    return demo_site(20)


@pytest.fixture(scope="module")
def verdicts(site):
    """Of a made-up study, whose errors are a share of each variable's spread and grow a tenth with each seed.

    Each correlation is 0.9 times the product of its two variables' ``signs``, which take turns by the hour.
    """
    own = prepare(site, "honest")

    def judged(windows=None, signs=((1, -1, 1),), measured=own.measured, **errors):
        budget = Budget(seeds=(0, 1), windows=(24, *(windows or ())), other_seeds=1)
        dataset, random, results = replace(own, measured=measured), np.random.default_rng(0), {}
        naive = trials.naive_results(dataset, 0)
        truth = measured.to_numpy()[naive["yesterday"]["rows"] + LEAD]
        noise = (
            truth.std(axis=0) * random.choice([-1, 1], truth.shape) * random.uniform(0.9, 1.1, truth.shape)
        )
        turns = np.resize(signs, truth.shape)
        covariance = (0.9 + 0.1 * np.eye(3)) * turns[:, None] * turns[..., None]
        for seed in budget.seeds:
            results |= {Key("honest", name, None, seed): result for name, result in naive.items()}
            for window, factor in ({24: 1} | ({} if seed else windows or {})).items():
                for model in trials.NETWORKS:
                    results[Key("honest", model, window, seed)] = naive["yesterday"] | {
                        "centre": truth + errors.get(model, 0.1) * factor * 1.1**seed * noise,
                        "covariance": covariance,
                        "group_importance": {"inside": 1, "time": errors.get("time", 0)},
                    }
        study = Study(site, budget, {"honest": dataset}, results)
        return [text.split(":")[0] for text in Claims(study, study.table(), "honest").verdicts().values()]

    return judged


def test_accuracy_and_importance(verdicts):
    assert verdicts(lstm=1)[:5] == ["Holds", "Holds", "Holds", "Not tested", "Not tested"]
    assert verdicts(cnn=1)[:3] == ["Does not hold"] * 3
    assert (verdicts()[IMPORTANCE], verdicts(time=2)[IMPORTANCE]) == ("Holds", "Does not hold")


@pytest.mark.parametrize(("factor", "verdict"), [(1.05, "Holds"), (0.9, "Undecided"), (0.7, "Does not hold")])
def test_a_window_that_scores_better_is_never_passed_over(verdicts, factor, verdict):
    assert verdicts(windows={6: 1.2, 48: factor})[WINDOW] == verdict


def test_each_pairs_correlation_must_itself_move(verdicts):
    assert verdicts()[RHO] == "Does not hold"
    assert verdicts(signs=((1, -1, 1), (1, 1, -1), (1, 1, 1)))[RHO] == "Holds"


def test_sampling_counts_only_beyond_chance(site, verdicts):
    like = prepare(site, "honest").measured
    noise = like * 0 + np.random.default_rng(0).normal(size=like.shape)
    shared = noise.iloc[:, :1].to_numpy()
    by_night = np.where(like.index.hour.to_numpy()[:, None] < 12, [1, -1, 1], 1)
    tables = noise, 0.1 * noise + 3 * shared, 0.3 * noise + 3 * shared * by_night
    assert [verdicts(measured=table)[SAMPLING] for table in tables] == ["Undecided", "Does not hold", "Holds"]
