import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.periods import DAY

ZONE = "Europe/Amsterdam"


def records(shared, name):
    climate, settings = (
        pd.read_parquet(shared / f"benchmark/{part}/{name}.parquet") for part in ("tables", "settings")
    )
    return climate.join(settings).astype(float)


@pytest.fixture(scope="module")
def real(shared):
    """Two real months of cucumbers, and the days since their 38th."""
    table = records(shared, "cucumber-igrow").iloc[-62 * 24 :]
    return table, np.maximum((table.index - table.index[38 * 24]) / DAY, 0).to_numpy()


def slow(table, **more):
    faults = hc.diagnose(hc.Site.from_frames(table, timezone=ZONE, **more), since=table.index[0])
    return [fault for fault in faults if fault.sign != "sudden"]


def test_the_real_months_have_none(real):
    assert slow(real[0]) == []


@pytest.mark.parametrize(
    ("name", "each_day", "kind"),
    [
        ("temp_air", 0.4, "temperature_sensor"),
        ("relative_humidity", -1.5, "humidity_sensor"),
        ("co2", 35, "co2"),
    ],
)
def test_a_sensor_that_drifts_is_noticed_within_two_weeks(real, name, each_day, kind):
    table, days = real
    (fault,) = (it for it in slow(table.assign(**{name: table[name] + each_day * days})) if it.kind == kind)
    assert (fault.sign, fault.end) == ("drift", None)
    assert table.index[days > 0][0] < fault.known_at < table.index[days > 14][0]


def test_vents_that_never_move_are_noticed_unless_nothing_calls_for_them(shared):
    table = records(shared, "cucumber-reference").iloc[: 40 * 24]
    table.loc[table.index[30 * 24] :, ["vent_lee", "vent_wind"]] = 12
    (fault,) = (it for it in slow(table) if it.kind == "vents")
    assert "the vents have stayed at 12 %" in fault.statement
    assert table.index[30 * 24] <= fault.start < fault.known_at <= table.index[37 * 24]
    table.loc[table.index[30 * 24] :, ["vent_lee", "vent_wind", "setpoint_vent", "setpoint_deficit"]] = (
        0,
        0,
        45,
        0,
    )
    assert [it for it in slow(table) if it.kind == "vents"] == []


def test_heat_use_that_has_risen_is_noticed_and_priced(shared):
    table = records(shared, "tomato-reference").iloc[: 62 * 24]
    days = (table.index - table.index[46 * 24]) / DAY
    watts = 2.1 * (table["pipe_rail"] - table["temp_air"]).clip(0) + 0.62 * (
        table["pipe_grow"] - table["temp_air"]
    ).clip(0)
    daily = (
        (watts * np.where(days > 0, 1.6, 1) / 1000)
        .tz_convert(ZONE)
        .resample("D")
        .sum()
        .tz_localize(None)
        .iloc[1:-1]
    )
    config = SiteConfig(area_m2=1000, prices={"heat_per_kwh": 0.05})
    (fault,) = slow(table, daily=daily.to_frame("heat"), config=config)
    assert (fault.kind, fault.sign, fault.end) == ("other", "heat_use", None)
    extra = 0.6 / 1.6 * daily[fault.last_seen.tz_localize(None) - DAY]
    assert fault.cost.heat == pytest.approx(extra, rel=0.4)
    assert fault.cost.money == pytest.approx(fault.cost.heat * 1000 * 0.05)
