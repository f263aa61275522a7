import numpy as np

from hortcast.faults.classifier import stored
from hortcast.glossary import FAULT_KINDS
from hortcast.simulate.faults import faulty_houses
from hortcast.training.fault_records import with_faults
from hortcast.training.faults import examples_of, together, train, write


def test_what_is_learnt_from_some_houses_tells_faults_in_others(tmp_path):
    rng = np.random.default_rng(0)
    houses = faulty_houses(50, 24, seed=0)
    learnt, unseen = (
        together(it for house in some for it in examples_of(house, rng))
        for some in (houses[:40], houses[40:])
    )
    write(train([learnt], steps=150), tmp_path / "weights")
    odds = stored((tmp_path / "weights").read_bytes()).log_odds(unseen.evidence.astype(np.float32))[:, -1]
    faulty, sound = odds[unseen.truth[:, -1] == 1], odds[unseen.truth[:, -1] == 0]
    assert (faulty[:, None] > sound).mean() > 0.8


def test_a_made_fault_changes_the_log_of_its_device_and_never_the_climate(failing):
    real, seen = failing(), set()
    for seed in range(12):
        made = with_faults(real, np.random.default_rng(seed))
        acts = dict(zip(FAULT_KINDS, made.truth.T == 1, strict=True))
        is_changed = (made.table - real[made.table.columns]).abs() > 1e-6
        assert not is_changed[(made.truth == 0).all(axis=1)].any(axis=None)
        if acts["co2"].any():
            assert is_changed["setpoint_co2"][acts["co2"]].all()
            assert not is_changed["co2"].any()
        seen |= {kind for kind, hours in acts.items() if hours.any()}
    assert {"co2", "humidity_sensor", "temperature_sensor"} <= seen
