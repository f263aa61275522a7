import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig, config_from
from hortcast.faults import episodes
from hortcast.glossary import FAULT_KINDS
from hortcast.messages import Reader
from hortcast.periods import DAY, HOUR
from hortcast.report.faults import fault_section
from hortcast.simulate.faults import faulty_houses

ZONE, START = "Europe/Amsterdam", 22 * 24 + 1  # one in the morning
NO_HEAT = {"setpoint_heating": -5}
LOGGER = ["temp_air", "relative_humidity"]


def site_of(table, **settings):
    return hc.Site.from_frames(table, timezone=ZONE, config=config_from(settings))


def every(table, **settings):
    return hc.diagnose(site_of(table, **settings), since="2025-01-01")


def test_a_sound_house_has_no_fault_and_says_what_was_watched(failing):
    assert every(failing()) == []
    found = hc.diagnose(site_of(failing()[LOGGER]))
    assert found == []
    assert found.watched == ("heating", "vents", "humidity_sensor", "temperature_sensor", "other")
    assert "Not watched, for want of a record: the energy screen, the lamps and CO₂." in repr(found)


@pytest.mark.parametrize("columns", [None, [*LOGGER, "setpoint_heating"], [*LOGGER, "temp_out"], LOGGER])
def test_two_days_without_heat_are_one_fault_that_is_known_within_four_hours(failing, columns):
    table = failing(START, 48, **NO_HEAT)
    (fault,) = every(table[columns] if columns else table)
    broke, mended = table.index[START], table.index[START + 48]
    assert fault.kind == "heating"
    assert abs(fault.start - broke) <= HOUR
    assert broke < fault.known_at <= broke + 4 * HOUR
    assert mended - HOUR <= fault.last_seen < fault.end <= mended + 8 * HOUR


def test_it_is_told_with_the_figures_of_the_log(failing):
    table = failing(START, 48, **NO_HEAT).iloc[: START + 4]
    (fault,) = hc.diagnose(site_of(table, crop="tomato"))
    short = table["setpoint_heating"].iloc[-1] - table["temp_air"].iloc[-1]
    assert fault.statement == (
        f"Since {fault.start:%H:%M} the house is {short:.1f} °C under its setpoint, and the pipes are cold: "
        "the heating may have failed."
    )
    assert f"{1.8 * short:.1f} °F under" in Reader("page", fahrenheit=True).words(fault.statement)
    assert fault.end is None
    assert fault.evidence["measured"].to_numpy() == pytest.approx(
        table["temp_air"].iloc[-len(fault.evidence) :], abs=1e-3
    )
    sound = fault.evidence.loc[: fault.start - HOUR]
    assert sound["measured"].between(sound["low"], sound["high"]).mean() > 0.7
    assert fault.evidence["low"].iloc[-1] > fault.evidence["measured"].iloc[-1]
    last = table.loc[fault.start :].mean()
    lost = (last["setpoint_heating"] - last["temp_air"]) / (last["setpoint_heating"] - 4)
    assert fault.cost.growth == pytest.approx(lost, abs=0.001)


@pytest.mark.parametrize(
    ("really", "kind", "meaning"),
    [
        ({"screen_energy": 0}, "screen", "faults.means_screen_idle"),
        ({"setpoint_co2": 0}, "co2", "faults.means_co2_low"),
    ],
)
def test_a_device_that_does_not_act_is_named(failing, really, kind, meaning):
    first = every(failing(START, 20, **really))[-1]
    assert (first.kind, meaning in first.statement.codes) == (kind, True)


@pytest.mark.parametrize(
    "really", [{"setpoint_heating": 12}, {"screen_energy": 0}, {"setpoint_co2": 400}, {"lamps": 0}]
)
def test_a_change_that_is_logged_is_no_fault(failing, really):
    table = failing(START, 20, **really)
    table.iloc[START : START + 20, table.columns.get_indexer(list(really))] = list(really.values())
    assert every(table) == []


def test_a_wick_that_dries_out_is_the_humidity_sensor(failing):
    table = failing()
    table = table.loc[: table["relative_humidity"].iloc[START:].rolling(4).max().lt(85).idxmax()]
    humidity = table["relative_humidity"].iloc[-4:]
    table.loc[humidity.index, "relative_humidity"] = humidity + np.array([0.3, 0.6, 0.75, 0.8]) * (
        100 - humidity
    )
    fault = hc.diagnose(site_of(table))[0]
    assert (fault.kind, fault.cost.money) == ("humidity_sensor", None)


def test_what_is_said_at_any_hour_does_not_depend_on_later_data(failing):
    table = failing(START, 48, **NO_HEAT)
    table.iloc[START + 100 :, table.columns.get_loc("relative_humidity")] -= 25
    whole = site_of(table)
    faults = hc.diagnose(whole, since="2025-01-01")
    assert {"heating", "humidity_sensor"} <= {fault.kind for fault in faults}
    edges = [
        time + step * HOUR
        for fault in faults
        for time in (fault.known_at, fault.end)
        if time
        for step in (-1, 0)
    ]
    for now in [*edges, *table.index[START - 30 :: 17]]:
        episodes.forget()
        said = {(fault.id, fault.start) for fault in hc.diagnose(whole.before(now))}
        assert said == {
            (it.id, it.start) for it in faults if it.known_at <= now and not (it.end and it.end <= now)
        }


def test_a_fault_that_lasts_for_a_week_does_not_become_normal(failing):
    table = failing(START, 170, **NO_HEAT).iloc[: START + 170]
    (fault,) = hc.diagnose(site_of(table))
    assert (fault.kind, fault.known_at <= table.index[START + 4]) == ("heating", True)


def test_too_few_readings_are_not_taken_for_a_sound_house(failing, refused):
    with refused("faults.too_new", hc.NotEnoughData):
        hc.diagnose(site_of(failing().iloc[:48]))
    with refused("faults.needs_temperature", hc.NotEnoughData):
        hc.diagnose(site_of(failing()[["relative_humidity"]]))
    table = failing()
    table.iloc[-6:, table.columns.get_loc("temp_air")] = np.nan
    with refused("faults.is_silent", hc.NotEnoughData):
        hc.diagnose(site_of(table))


def test_a_weather_station_that_dies_raises_no_alarm_and_blinds_nothing(failing):
    table = failing(START, 48, **NO_HEAT)
    table.loc[table.index[START - 150] :, ["temp_out", "radiation", "wind_speed"]] = np.nan
    assert [fault.kind for fault in every(table)] == ["heating"]


@pytest.mark.parametrize("mark", ["meant", "Mended"])
def test_a_marked_fault_is_listed_but_no_longer_under_way(failing, mark):
    table = failing(START, 48, **NO_HEAT).iloc[: START + 30]
    (fault,) = hc.diagnose(site_of(table))
    assert hc.diagnose(site_of(table, faults={fault.id: mark})) == []
    assert [(it.id, it.mark) for it in every(table, faults={fault.id: mark})] == [(fault.id, mark.lower())]
    assert len(hc.diagnose(site_of(table, faults={fault.id.replace("heating", "co2"): mark}))) == 1


def test_what_was_meant_may_come_back_but_what_was_mended_may_not(failing):
    table = failing(START, 8, **NO_HEAT)
    again = failing(START + 24, 8, **NO_HEAT)
    table = pd.concat([table.iloc[: START + 24], again.iloc[START + 24 : START + 29]])
    second, first = every(table)
    assert hc.diagnose(site_of(table, faults={first.id: "meant"})) == []
    assert [fault.id for fault in hc.diagnose(site_of(table, faults={first.id: "mended"}))] == [second.id]


@pytest.mark.parametrize("key", ["heating", "boiler-20250204T0100", "heating-2025"])
def test_a_mark_that_names_no_fault_is_refused(refused, key):
    with refused("config.not_a_fault"):
        config_from({"faults": {key: "meant"}})


@pytest.mark.filterwarnings("error")
def test_every_fault_of_many_simulated_houses_with_gaps_is_told_in_order_and_in_whole_figures():
    faults = []
    for house in faulty_houses(40, 30, seed=5):
        with suppress(hc.NotEnoughData):
            faults += every(house.table)
    assert {fault.kind for fault in faults} >= set(FAULT_KINDS) - {"other"}
    for fault in faults:
        assert fault.start < fault.known_at <= fault.last_seen <= (fault.end or fault.last_seen)
        assert not re.search(
            r"\bnan\b| -\d| 0(\.0)? (°C|ppm|W|points)", f"{fault.statement} {fault.cost.message}"
        )
        assert fault_section(fault, Reader("page")).blocks[-1].data()["lines"]
        json.dumps(fault.to_dict(), allow_nan=False)


def test_a_real_outage_of_co2_is_found_and_a_real_season_is_quiet(shared):
    tables = [
        pd.read_parquet(shared / f"benchmark/{part}/tomato-reference.parquet")
        for part in ("tables", "settings")
    ]
    site = hc.Site.from_frames(tables[0].join(tables[1]), timezone=ZONE, config=SiteConfig(crop="tomato"))
    (fault,) = hc.diagnose(site.before("2020-01-31 19:00"))[:1]
    assert (fault.kind, fault.start.date().isoformat()) == ("co2", "2020-01-31")
    unseen = pd.read_parquet(shared / "benchmark/tables-world/tomato-automators.parquet")
    assert len(hc.diagnose(site_of(unseen), since="2019-01-01")) <= (unseen.index[-1] - unseen.index[0]) / (
        30 * DAY
    )


def test_the_command_tells_the_fault_and_writes_its_evidence(failing, hortcast, tmp_path):
    export = tmp_path / "climate.csv"
    failing(START, 48, **NO_HEAT).iloc[: START + 5].to_csv(export, index_label="time")
    (fault,) = hc.diagnose(hc.read(export, timezone=ZONE))
    done = hortcast("diagnose", export, "--timezone", ZONE, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("1 fault is seen where the data ends, at 2025-02-04 06:00.\n")
    assert f"({fault.id}): {fault.statement} {fault.check}" in done.stdout
    assert pd.read_csv(tmp_path / "out/faults.csv")[["id", "statement"]].to_numpy().tolist() == [
        [fault.id, fault.statement]
    ]
    report = (tmp_path / "out/report.html").read_text()
    assert (fault.statement in report, "<svg" in report) == (True, True)
