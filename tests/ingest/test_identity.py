"""Columns that say whose a row is, and columns that are only bookkeeping."""

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast import InputError
from hortcast.messages import ChooseCompartment


@pytest.fixture
def air(climate):
    return climate(step="h")[["temp_air", "relative_humidity"]].set_axis(["Temp", "RH"], axis=1)


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("farm", ["B농가", "C농가"]),
        ("Zorbex", ["B", "C"]),
        ("Customer", ["Farm B", "Farm C"]),
        ("site_id", ["B", "C"]),
    ],
)
@pytest.mark.parametrize("apart", [True, False])
def test_farms_are_never_one_house(write, air, tmp_path, heading, names, apart):
    farms = [
        air.assign(Temp=air["Temp"] + 2 * number, **{heading: name}) for number, name in enumerate(names)
    ]
    for number, frame in enumerate(farms if apart else [pd.concat(farms)]):
        write(frame, f"environments{number}.csv")
    with pytest.raises(InputError) as error:
        hc.read(tmp_path, "UTC")
    (choice,) = error.value.message.remedies
    assert [name.upper().removeprefix("FARM ")[0] for name in choice.names] == ["B", "C"]
    for name, farm in zip("BC", farms, strict=True):
        assert hc.read(tmp_path, "UTC", compartment=name).hourly["temp_air"].tolist() == pytest.approx(
            farm["Temp"]
        )
    with pytest.raises(InputError) as error:
        hc.read(tmp_path, "UTC", compartment="D")
    assert error.value.message.code in ("columns.no_such_compartment", "columns.no_such_source")
    assert error.value.message.values["wanted"] == "D"


@pytest.mark.parametrize("heading", ["devEui", "Zorbex"])
def test_devices_that_report_in_turn(read, air, heading, refused):
    def rows(offset):
        first, second = (
            air.assign(**{heading: "aa00bb01"}),
            air.assign(Temp=air["Temp"] + offset, **{heading: "aa00bb02"}),
        )
        both = pd.concat([first, second.shift(freq="20min")]).sort_index()
        return both.assign(channel=np.arange(len(both)) % 8, rssi=-60 - np.arange(len(both)) % 5)

    choice = ChooseCompartment(("aa00bb01", "aa00bb02"), column=heading)
    with refused("quantities.climates_differ", choice, columns=[heading]):
        read(rows(12))
    assert read(rows(12), compartment="aa00bb02").hourly.mean().tolist() == pytest.approx(
        air.mean().add([12, 0])
    )
    assert read(rows(12), columns={heading: "sensor"}).hourly.mean().tolist() == pytest.approx(
        air.mean().add([6, 0])
    )
    assert read(rows(0.4)).hourly.mean().tolist() == pytest.approx(air.mean().add([0.2, 0]))


def test_one_device_on_changing_radio_channels_is_one_series(read, air):
    site = read(air.assign(channel=np.arange(len(air)) % 3))
    assert site.hourly.to_numpy() == pytest.approx(air.to_numpy())
    assert [entry.fate for entry in site.log.columns if entry.column == "channel"] == ["left out"]


def test_a_file_is_chosen_by_its_name(write, air, tmp_path):
    write(air, "north.csv")
    write(air + 1, "south.csv")
    assert hc.read(tmp_path, "UTC", compartment="South").hourly.to_numpy() == pytest.approx(
        air.to_numpy() + 1
    )


@pytest.mark.parametrize("heading", ["tank", "Zorbex"])
def test_daily_rows_for_each_tank(read, days, heading):
    temperature = 20 + np.arange(8) % 3
    tanks = [
        days({heading: tank, "Water (L)": 100.0 * tank, "Greenhouse temp": temperature}) for tank in (1, 2, 3)
    ]
    site = read(pd.concat(tanks), area_m2=100)
    assert site.daily[["temp_air", "water"]].to_numpy().tolist() == [[each, 6] for each in temperature]


def test_a_long_table_of_meters(read, days):
    use = np.array([900.0, 1100, 1000, 1200])
    meters = [("Gas", "m³", use / 10, 70011), ("Electricity", "kWh", use, 88123)]
    rows = [
        days({"Meter": name, "Meter number": n, "Consumption": amount, "Unit": unit})
        for name, unit, amount, n in meters
    ]
    site = read(pd.concat(rows), area_m2=1000)
    assert list(site.daily) == ["heat", "electricity"]
    assert site.daily.to_numpy() == pytest.approx(np.column_stack([use / 10 * 8.79 * 0.95, use]) / 1000)


def test_meters_known_only_by_their_numbers_may_overlap(read, days):
    rows = [
        days({"Meter ID": n, "Electricity (kWh/m²)": np.array([1.0, 1.2, 0.9]) * share})
        for n, share in ((70011, 1), (88123, 0.4))
    ]
    assert "quantities.may_overlap" in read(pd.concat(rows)).log.withheld["electricity"].codes


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Read_NO", lambda n: np.cumsum(1 + np.arange(n) % 3)),
        ("Zorbex", lambda n: 500 + np.arange(n)),
        ("Serial number", lambda n: 21251297),
        ("Logger temperature (°C)", lambda n: 24 + np.sin(np.arange(n))),
        ("PTemp_C", lambda n: 24 + np.sin(np.arange(n))),
        ("Battery (V)", lambda n: 3.6),
    ],
)
def test_bookkeeping_is_no_input(read, air, heading, values):
    site = read(air.assign(**{heading: values(len(air))}))
    assert site.hourly.to_numpy() == pytest.approx(air.to_numpy())


def test_a_loggers_only_temperature_is_the_airs(read, air):
    assert "temp_air" in read(air[["Temp"]].set_axis(["Logger temperature"], axis=1)).hourly


def test_a_strange_probe_is_the_air_only_beside_a_humidity(read, air):
    strange = air.rename(columns={"Temp": "Res2Temp_Avg"})
    assert "temp_air" in read(strange).hourly
    assert "temp_air" not in read(strange.drop(columns="RH")).hourly


def test_two_houses_among_four_probes_are_noticed(read, air, refused):
    with refused("quantities.probes_differ"):
        read(pd.DataFrame({f"Temp {n}": air["Temp"] + 10 * (n > 2) for n in range(1, 5)}))
