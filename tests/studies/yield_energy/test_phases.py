from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.studies.yield_energy import phases
from hortcast.studies.yield_energy.budget import FULL
from hortcast.studies.yield_energy.fitting import Job
from hortcast.studies.yield_energy.outcome import EXPLAINER, Experiment
from hortcast.studies.yield_energy.protocols import honest_examples
from hortcast.studies.yield_energy.table import Target

TASKS = ("yield", "energy")


def curve(*high):
    return np.where(np.isin(range(8), high), 0.8, 0.4)


@pytest.mark.parametrize(
    ("weeks", "claims"), [((), []), ((0, 5), ["yield"]), ((7,), ["energy"]), ((1,), []), ((3, 4), [])]
)
def test_attention_is_judged_by_where_it_stands_out(weeks, claims):
    assert [task for task in TASKS if phases.attends_as_claimed(curve(*weeks), task)] == claims


def test_ripples_seldom_pass_for_either_figure():
    ripples = np.random.default_rng(0).normal(0.5, 0.03, (1000, 8, 7)).mean(axis=2)
    for task, most in zip(TASKS, (0.01, 0.15), strict=True):
        assert np.mean([phases.attends_as_claimed(weeks, task) for weeks in ripples]) < most


def test_a_claim_is_judged_only_where_the_control_is_found(site_with):
    examples = honest_examples(site_with(), Target("heat"), 1000)
    names = examples.inputs.columns
    outside, other = (np.where(names == "temp_out", high, 0.5) for high in (0.8, 0.2))
    like, unlike = [outside, curve(7)], [other, curve(2)]

    def verdicts(attention, control):
        run = {"attention": attention, "control": control, "driver": names.get_loc("temp_out")}
        experiment = Experiment(examples, {}, [run] * 3)
        return {judge(experiment).split(" (")[0] for judge in (phases.time_verdict, phases.channel_verdict)}

    assert verdicts(like, like) == {"holds"}
    assert verdicts(unlike, like) == {"does not hold"}
    assert verdicts(like, unlike) == verdicts(unlike, unlike) == {"cannot be judged"}


def test_on_years_of_unrelated_days_attention_finds_the_control():
    times = pd.date_range("2020-01-01", periods=24 * 1100, freq="h", tz="UTC")
    chance = np.random.default_rng(0)
    days = chance.normal(size=(1100, 3)).repeat(24, axis=0) + chance.normal(0, 0.1, (len(times), 3))
    hourly = pd.DataFrame(days + np.array([20, 10, 8]), times, ["temp_air", "temp_out", "wind_speed"])
    daily = pd.DataFrame({"heat": chance.uniform(1, 2, 1100)}, times[::24].tz_localize(None))
    examples = honest_examples(hc.Site.from_frames(hourly, daily), Target("heat"), 2000)
    settings = {"width": 16, "batch_size": 32, "learning_rate": 0.01}
    for target in (Target("heat"), Target("harvest")):
        run = phases.attend((Job(replace(examples, target=target), EXPLAINER, FULL, 0), settings))
        assert [task for task in TASKS if phases.attends_as_claimed(run["control"][1], task)] == [target.task]
        assert run["control"][0].argmax() == run["driver"]


def test_long_windows_span_eight_weeks_and_end_where_the_short_ones_do(site_with):
    examples = honest_examples(site_with(), Target("heat"), 1000)
    short, long = examples.tensors("test", 48)[0], examples.over_the_crop().tensors("test", 56)[0]
    assert examples.over_the_crop().step_hours * examples.over_the_crop().lengths[0] == 8 * 7 * 24
    np.testing.assert_allclose(long[:, -1], short[:, -24:].mean(dim=1), atol=1e-5)
