from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants

from hortcast.errors import NotEnoughData
from hortcast.studies.yield_energy import findings
from hortcast.studies.yield_energy.budget import QUICK
from hortcast.studies.yield_energy.files import results, write_study
from hortcast.studies.yield_energy.outcome import Experiment, Fitted
from hortcast.studies.yield_energy.protocols import honest_examples
from hortcast.studies.yield_energy.run import run_study
from hortcast.studies.yield_energy.table import Target

TINY = replace(QUICK, examples=90, passes=60, trials=1, seeds=1, widths=(8,), lengths=1, explained=6, steps=2)
TINY = replace(TINY, baselines=1, draws=1)
NETWORKS = {"CNN", "LSTM", "BiLSTM", "TinyTimeMixer", "TCN-CBAM"}


@pytest.fixture(scope="module")
def study(site_with, tmp_path_factory):
    return run_study(site_with(), tmp_path_factory.mktemp("jobs"), TINY, workers=1)


@pytest.fixture(scope="module")
def out(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    write_study(replace(study, experiments=study.experiments[1::2]), folder)
    return folder


def test_every_model_is_scored_for_every_target_and_protocol_beside_baselines(study):
    groups = results(study).groupby(["protocol", "target", "cultivar", "metric"])
    assert groups.ngroups == 2 * 3 * 2
    for _, rows in groups:
        assert set(rows["model"]) > NETWORKS
        assert np.isfinite(rows["value"]).all()
    assert study.notes == ["The data has no records of electricity. Add them to have them studied."]


def test_the_scores_follow_from_the_predictions_in_the_targets_unit(out, season):
    scores = pd.read_csv(out / "results.csv").query("target == 'heat' and metric == 'rmse'")
    predictions = pd.read_csv(out / "predictions.csv").query("target == 'heat'")
    truth = season["daily"]["heat"][predictions["time"].str[:10]].to_numpy()
    errors = ((predictions["predicted"] - truth) ** 2).groupby(predictions["model"]).mean() ** 0.5
    assert scores.set_index("model")["value"].to_dict() == pytest.approx(errors.to_dict(), rel=1e-3)
    assert set(scores["budget"]) == {"reduced"}
    assert "cultivars" in set(pd.read_csv(out / "agreement.csv")["between"])


def test_the_report_says_it_is_reduced_fits_a_phone_and_keeps_names_as_text(out, page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto((out / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert "reduced" in page.inner_text("h1")
    assert "Harvest of <b>=Gold" in page.locator("h2").all_inner_texts()
    assert "does not clearly beat the baseline" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    files = list((out / "figures").glob("*.svg"))
    assert page.locator("figure svg").count() == len(files) == 3 * 15
    assert all(ElementTree.parse(file).getroot().tag.endswith("svg") for file in files)


def test_offline_the_other_networks_go_on_and_find_the_planted_driver(site_with, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    budget = replace(TINY, examples=120, passes=1500, seeds=2, explained=20)
    study = run_study(site_with(harvests=None), tmp_path, budget, workers=1)
    assert "TinyTimeMixer is left out" in study.notes[-1]
    assert set(results(study)["model"]) & NETWORKS == NETWORKS - {"TinyTimeMixer"}
    honest = study.experiments[1]
    assert findings.architecture_verdict(honest) == "not tested"
    assert set(findings.consensus(honest).index[:2]) == {"wind_speed", "pipe_rail"}
    assert (
        findings.driver_ranks(honest, findings.consensus(honest), findings.DRIVERS["energy"])["Outside CO₂"]
        == "not measured"
    )
    assert findings.are_on_top(honest, findings.consensus(honest), {"Wind": ("wind_speed",)})


def test_verdicts_need_a_gap_that_lasts(site_with):
    examples = honest_examples(site_with(), Target("heat"), 1000)
    measured = examples.test["measured"].to_numpy()
    one_bad_day = np.where(np.arange(len(measured)) == 3, 2.0, 0.0)

    def verdict(**errors):
        models = {model: Fitted({}, [{"predicted": measured + error}]) for model, error in errors.items()}
        return findings.architecture_verdict(Experiment(examples, models))

    lasting = np.linspace(0.2, 0.3, len(measured))
    assert verdict(TinyTimeMixer=0.1, CNN=lasting) == "holds"
    assert verdict(TinyTimeMixer=lasting, CNN=0.1) == "does not hold"
    assert verdict(TinyTimeMixer=0.1, CNN=one_bad_day) == "undecided, leans for"


def test_a_site_without_telemetry_or_without_targets_is_told_what_to_add(refused, site_with, tmp_path):
    with refused("study.no_readings", NotEnoughData):
        run_study(site_with(hourly=None), tmp_path, TINY)
    with pytest.raises(NotEnoughData, match="no records of heat or electricity or harvest"):
        run_study(site_with(daily=None, harvests=None), tmp_path, TINY)


def test_the_command_refuses_climate_alone(hortcast, season, tmp_path):
    season["hourly"].to_csv(tmp_path / "climate.csv", index_label="time")
    done = hortcast(
        "study", "yield-energy", tmp_path / "climate.csv", "--timezone", "UTC", "--out", tmp_path / "out"
    )
    assert done.returncode == 2
    assert "nothing to study" in done.stderr
