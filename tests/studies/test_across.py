from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from hortcast.errors import NotEnoughData
from hortcast.periods import DAY
from hortcast.simulate.demo import demo_site
from hortcast.studies.across import climate, records
from hortcast.studies.across.folds import OTHER_CROPS, OWN, SAME_CROP, folds
from hortcast.studies.across.study import Budget, Study, run_study
from hortcast.studies.across.write import write_study
from hortcast.training.loop import Recipe

TINY = Budget(epochs=1, seeds=1, hours=200)


def test_no_house_is_tested_on_a_model_that_learnt_from_it_but_its_own():
    houses = [("cucumber", name) for name in "abc"] + [("tomato", "a")]
    tested = {}
    for fold in folds(houses):
        assert bool(set(fold.sources) & set(fold.tested)) == (fold.trained_on == OWN)
        assert ({crop for crop, _ in fold.sources} == {fold.tested[0][0]}) == (fold.trained_on != OTHER_CROPS)
        tested.setdefault(fold.trained_on, []).extend(fold.tested)
    assert {kind: sorted(own) for kind, own in tested.items()} == {
        OWN: houses,
        SAME_CROP: houses[:3],
        OTHER_CROPS: houses,
    }


def test_a_neighbours_test_weeks_never_reach_training(monkeypatch):
    site, seen = demo_site(20), []
    changed = replace(site, hourly=site.hourly.mul([1.3 if row > 445 else 1 for row in range(480)], axis=0))
    monkeypatch.setattr(climate, "train", lambda *given, **_: seen.append([*given[2], *given[3]]))
    for neighbour in (site, changed):
        source, tested = climate.shared_datasets({("a", "1"): neighbour, ("a", "2"): site}).values()
        climate.network_errors("cnn", [source], [tested], Recipe(1), 10_000, 0)
    assert all(map(torch.equal, *seen))


def test_nothing_is_learnt_from_a_longer_neighbour_on_the_days_of_the_test(monkeypatch):
    longer, seen = demo_site(60), []
    house = longer.before(longer.hourly.index[24 * 38])
    houses = {("a", "long"): longer, ("a", "short"): house}
    source, tested = records.shared_examples(houses, "heat", []).values()
    learnt = source.cases["time"].iloc[np.concatenate(records.learning_rows(source, [tested]))]
    first, last = tested.test["time"].iloc[[0, -1]]
    assert source.cases["time"].iloc[source.parts["training"]].between(first, last).any()
    assert (len(learnt) > 20, learnt.between(first, last + 2 * DAY).any()) == (True, False)

    tested = climate.shared_datasets(houses)["a", "short"]
    hours = tested.measured.index[tested.split(0)[2][0] + 1 :]
    changed = replace(longer, hourly=longer.hourly.mul(1 + 0.3 * longer.hourly.index.isin(hours), axis=0))
    monkeypatch.setattr(climate, "train", lambda *given, **_: seen.append([*given[2], *given[3]]))
    defaults = []
    for neighbour in (longer, changed):
        source = climate.shared_datasets(houses | {("a", "long"): neighbour})["a", "long"]
        climate.network_errors("cnn", [source], [tested], Recipe(1), 10_000, 0)
        defaults.append(climate.default_errors((neighbour, source), [(house, tested)]))
    assert all(map(torch.equal, *seen))
    assert defaults[0] == defaults[1]


def test_houses_without_a_variable_in_common_are_refused(refused):
    site = demo_site(20)
    with refused("study.no_common_variable", NotEnoughData):
        climate.shared_datasets(
            {("a", name): replace(site, hourly=site.hourly[[name]]) for name in ("co2", "temp_air")}
        )


def test_an_input_that_the_sources_never_moved_does_not_wreck_the_forecast():
    site = demo_site(60)
    still = replace(site, hourly=site.hourly.assign(lamps=50 + 1e-6 * site.hourly["lamps"]))
    source, tested = records.shared_examples({("a", "1"): still, ("b", "1"): site}, "heat", []).values()
    (errors,) = records.network_errors("CNN", [source], [tested], Recipe(3), 0)
    assert errors["heat"] < 3 * records.naive_errors(tested)["heat"]


def test_losses_by_hand():
    rows = [
        ("heat", "CNN", kind, "a", house, "heat", rmse, 2.0)
        for kind, house, rmse in ((OWN, "1", 1), (OWN, "2", 4), (SAME_CROP, "1", 1.5))
    ]
    results = pd.DataFrame(
        rows, columns=["task", "model", "trained_on", "crop", "house", "variable", "rmse", "naive_rmse"]
    )
    assert Study(results, [], TINY).losses().iloc[0].tolist() == pytest.approx(
        [1, 0.5, float("nan")], nan_ok=True
    )


@pytest.mark.long
def test_the_study_writes_its_table_and_names_what_it_left_out(refused, tmp_path, page):
    sites = {
        ("<b>tomato", str(seed)): replace(demo_site(45, seed), harvests=demo_site(1).harvests)
        for seed in (1, 2)
    }
    sites["pepper", "short"] = demo_site(5)
    sites["<b>tomato", "2"].hourly.pop("co2")
    study = run_study(sites, tmp_path / "jobs", TINY, workers=1)
    write_study(study, tmp_path)
    results = pd.read_csv(tmp_path / "results.csv").query("task == 'climate'")
    assert results.groupby(["model", "trained_on"]).size().to_dict() == {
        (model, kind): 2 * 2 for model in ("cnn", "default", "lstm") for kind in (OWN, SAME_CROP)
    }
    assert study.losses()[OWN]["heat", "default"] < 1
    page.goto((tmp_path / "report.html").as_uri())
    assert "short (pepper) is left out" in page.inner_text("main")
    assert "is scored in no house, since 2 (<b>tomato) did not measure it" in page.inner_text("main")
    with refused("study.needs_two_houses", NotEnoughData):
        run_study(dict(list(sites.items())[1:]), tmp_path / "jobs", TINY)
