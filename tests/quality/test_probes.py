import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.simulate.steered import SteeredHouse

ZONE = "Europe/Amsterdam"
OFFSETS = {"North": -3.0, "Middle": 0.0, "South": 2.0}
FAULTS = {
    "silent": lambda days: np.where(days >= 0, np.nan, 0),
    "moved": lambda days: 4.0 * (days >= 0),
    "drifting": lambda days: 0.15 * days.clip(0),
}


@pytest.fixture(scope="module")
def air():
    return SteeredHouse(days=45).site().fine["temp_air"].dropna()


def probes_of(air, names, fault=None):
    """The last of them fails on the 20th day."""
    random, days = (
        np.random.default_rng(0),
        ((air.index - air.index[0]) / pd.Timedelta(days=1)).to_numpy() - 20.4,
    )
    frame = pd.DataFrame(
        {f"temp_air@{name}": air + OFFSETS[name] + random.normal(0, 0.05, len(air)) for name in names}
    )
    frame.iloc[:, -1] += FAULTS[fault](days) if fault else 0
    return frame


@pytest.mark.parametrize(
    ("names", "fault"),
    [(("North", "South", "Middle"), fault) for fault in FAULTS]
    + [(("North", "South"), "silent"), (("North", "South"), "moved")],
)
def test_a_failing_probe_is_flagged_and_the_house_stays(air, names, fault):
    sound, failing = (
        hc.Site.from_frames(probes_of(air, names, each), timezone=ZONE) for each in (None, fault)
    )
    assert sound.probe_faults == ()
    np.testing.assert_allclose(sound.hourly["temp_air"], sound.sensors.median(axis=1))
    assert {(each.name, each.kind) for each in failing.probe_faults} == {(f"temp_air@{names[-1]}", fault)}
    assert f"temp_air@{names[-1]}" in [flag.name for flag in failing.log.flags]
    first = failing.probe_faults[0]
    assert (first.message.values["kind"], str(first)) == (fault, first.message)
    for table in ("hourly", "fine"):
        shift = (getattr(failing, table) - getattr(sound, table))["temp_air"].resample("D").mean().abs()
        assert shift.max() < (0.4 if fault == "drifting" else 0.2)  # a drift takes some days to tell


def test_two_probes_that_drift_apart_are_both_in_doubt(air):
    site = hc.Site.from_frames(probes_of(air, ("North", "South"), "drifting"), timezone=ZONE)
    assert {fault.name for fault in site.probe_faults} == set(site.sensors)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("quarters", [1970, 1990, 2100, 3001])
def test_no_reading_changes_what_came_before_it(air, fault, quarters):
    frame = probes_of(air, OFFSETS, fault)
    time = frame.index[quarters]
    whole, cut = (
        hc.Site.from_frames(each, timezone=ZONE).before(time) for each in (frame, frame.iloc[:quarters])
    )
    for table in ("hourly", "fine", "sensors"):
        pd.testing.assert_frame_equal(
            getattr(whole, table).dropna(how="all"), getattr(cut, table).dropna(how="all"), check_freq=False
        )
    assert whole.probe_faults == cut.probe_faults


def test_a_bad_first_day_sets_no_offset(air):
    damp = (100 - air).clip(upper=84)
    frame = pd.DataFrame({"relative_humidity@A": damp + 1, "relative_humidity@B": damp - 1})
    frame.iloc[:20, 1], frame.iloc[20:700, 1] = 1 + np.arange(20) / 10, np.nan
    site = hc.Site.from_frames(frame, timezone=ZONE)
    assert (site.hourly["relative_humidity"] - damp.resample("h").mean()).iloc[24:].abs().max() < 1.5


@pytest.mark.parametrize(
    ("headings", "names"),
    [
        (["Temp North", "Temp South"], ["North", "South"]),
        (["TempNoord (°C)", "TempZuid (°C)"], ["Noord", "Zuid"]),
        (["Temperature 1", "Temperature 2"], ["1", "2"]),
        (["Sensor 7 temp", "Sensor 12 temp"], ["Sensor 7", "Sensor 12"]),
        (["temp_air@Pad end", "temp_air@Outside wall"], ["Pad end", "Outside wall"]),
    ],
)
def test_probes_seven_degrees_apart_are_kept_by_name(air, tmp_path, headings, names):
    pd.DataFrame(dict(zip(headings, (air[:400], air[:400] + 7), strict=True))).to_csv(tmp_path / "probes.csv")
    site = hc.read(tmp_path / "probes.csv", timezone=ZONE)
    assert list(site.sensors) == [f"temp_air@{name}" for name in names]
    assert site.hourly["temp_air"].mean() == pytest.approx(air[:400].mean() + 3.5)


def test_loggers_are_named_after_their_files_and_pair_their_sensors(shared):
    site = hc.read(shared / "data/tunnel-2021", timezone="Europe/Rome")
    assert {"temp_air@TRH_1", "relative_humidity@TRH_1", "temp_air@4"} < set(site.sensors)
    assert {fault.name for fault in site.probe_faults} == {
        "temp_air@4",
        "temp_air@TRH_2",
        "relative_humidity@TRH_2",
    }
    assert site.hourly["relative_humidity"].max() == 100


@pytest.mark.parametrize("jump", [4, -2.5])
@pytest.mark.parametrize(("step", "least_told"), [("15min", 21), ("h", 8)])
def test_of_two_probes_the_sound_one_is_not_blamed_alone(air, jump, step, least_told):
    readings, told = air[: 16 * 96].resample(step).mean(), 0
    for time in pd.date_range(air.index[960], periods=24, freq="75min"):
        frame = pd.DataFrame(
            {"temp_air@A": readings - 1 + jump * (readings.index >= time), "temp_air@B": readings + 1}
        )
        site = hc.Site.from_frames(frame, timezone=ZONE)
        assert "temp_air@A" in {fault.name for fault in site.probe_faults}
        shift = abs((site.hourly["temp_air"] - readings.resample("h").mean()).iloc[-24:].mean())
        assert shift < abs(jump) / 2 + 0.1
        told += shift < 0.1
    assert told >= least_told
