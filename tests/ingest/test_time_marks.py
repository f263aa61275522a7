"""Which end of its period a time marks, and the formats whose dates take some finding."""

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast import InputError


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def toa5(columns, rows):
    names, units, processing = zip(("TIMESTAMP", "TS", ""), ("RECORD", "RN", ""), *columns, strict=True)
    header = [
        ("TOA5", "House", "CR300", "1", "CR300.Std.1", "CPU:a.CR300", "1", "Table"),
        names,
        units,
        processing,
    ]
    lines = [",".join(f'"{cell}"' for cell in row) for row in header]
    return (
        "\n".join(lines + [f'"{time}",{number},{cells}' for number, (time, cells) in enumerate(rows.items())])
        + "\n"
    )


def test_toa5_averages_and_totals_end_at_their_time_and_samples_do_not(read):
    columns = [("AirTC_Avg", "Deg C", "Avg"), ("RH", "%", "Smp"), ("Rain_mm_Tot", "mm", "Tot")]
    rows = {f"2025-03-03 0{hour}:00:00": f"2{hour},8{hour},{hour}" for hour in (1, 2, 3)}
    starts = read(toa5(columns, rows)).hourly.apply(pd.Series.first_valid_index).dt.hour
    assert starts[["temp_out", "relative_humidity_out", "precipitation"]].tolist() == [0, 1, 0]


def test_a_daily_toa5_table_is_of_the_day_before(read):
    columns = [("Heat_Tot", "kWh/m2", "Tot"), ("Electricity meter", "kWh/m2", "Smp")]
    daily = read(
        toa5(columns, {f"2025-03-0{day} 00:00:00": f"{day},{day * day / 10}" for day in (2, 3, 4)})
    ).daily
    assert daily.index.day.tolist() == [1, 2, 3]
    assert daily.to_numpy() == pytest.approx(np.array([[2, np.nan], [3, 0.5], [4, 0.7]]), nan_ok=True)


@pytest.mark.parametrize(("time", "first"), [("", 2), (" 00:00", 2), (" 06:00", 2), (" 23:59", 3)])
def test_time_marks_of_a_daily_table(read, time, first):
    rows = "Date,Heat (kWh/m²),Harvest (kg/m²)\n" + "".join(
        f"2025-03-0{day}{time},1.{day},0.2\n" for day in (3, 4, 5)
    )
    site = read(rows, time_marks="end")
    assert (site.daily.index[0].day, site.harvests["date"][0].day) == (first, 3)


def test_a_meters_readings_are_instants_whatever_the_marks(read):
    gains = np.random.default_rng(0).uniform(0.02, 0.08, 30)
    frame = pd.DataFrame({"Heat (kWh/m²)": gains.cumsum()}, pd.date_range("2025-03-03", periods=30, freq="h"))
    assert read(frame, time_marks="end").hourly.equals(read(frame).hourly)


def test_a_period_with_both_its_ends(read):
    for header in ("Start time,End time", "From,To"):
        rows = "".join(f"2025-03-03 0{hour}:00,2025-03-03 0{hour + 1}:00,0.0{hour}\n" for hour in (1, 2, 3))
        assert read(f"{header},Heat (kWh/m²)\n{rows}").hourly["heat"].idxmin() == utc("2025-03-03 01:00")
    rows = "".join(f"2025-03-03 0{hour + 1}:00,0.0{hour}\n" for hour in (1, 2, 3))
    assert read(f"Interval end,Heat (kWh/m²)\n{rows}").hourly["heat"].idxmin() == utc("2025-03-03 01:00")


@pytest.mark.parametrize(
    ("result", "stop", "first"), [("mean", "13", 9), ("_result", "11", 9), ("_result", "13", 10)]
)
def test_influxdb_windows_end_at_their_time(read, result, stop, first):
    rows = [
        f",,0,2024-03-14T09:00:00Z,2024-03-14T{stop}:00:00Z,2024-03-14T{hour}:00:00Z,2{hour % 2}.5,temperature"
        for hour in (10, 11)
    ]
    header = [f"#default,{result},,,,,,", ",result,table,_start,_stop,_time,_value,_field"]
    assert read("\n".join(header + rows) + "\n").hourly.index[0].hour == first


@pytest.mark.parametrize(("day", "first"), [("2025-11-20", 0), ("2025-03-20", 1)])
def test_home_assistants_statistics(read, day, first):
    rows = [f"{20 + hour},{day}T0{hour}:00:00.000Z" for hour in range(1, 5)] + [f"30,{day}T05:10:07.123Z"]
    site = read(
        "entity_id,state,last_changed\n" + "".join(f"sensor.greenhouse_temperature,{row}\n" for row in rows)
    )
    assert site.hourly["temp_air"][:3].to_dict() == {utc(f"{day} 0{first + n}:00"): 21 + n for n in range(3)}


def test_home_assistants_energy_dashboard(read):
    days = pd.date_range("2025-03-02 23:00", periods=4).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    rows = [
        "sensor.import_t1,grid_consumption,kWh,10,12,11,13",
        "sensor.import_t2,grid_consumption,kWh,5,5,6,4",
        "sensor.import_t1_cost,grid_consumption_cost,EUR,3,3,3,4",
        "sensor.export,grid_return,kWh,2,1,0,3",
        "sensor.panels,solar_production,kWh,8,7,1,9",
        "sensor.lamps_energy,device_consumption,kWh,4,4,4,4",
        "sensor.meter,gas_consumption,m3,10,20,,15",
        ",calculated_total_consumption,kWh,21,23,18,23",
    ]
    site = read(
        "\n".join([",".join(["entity_id,type,unit", *days]), *rows]), timezone="Europe/Amsterdam", area_m2=100
    )
    assert site.daily["electricity"].to_dict() == pytest.approx(
        dict(zip(pd.date_range("2025-03-03", periods=4), [0.15, 0.17, 0.17, 0.17], strict=True))
    )
    assert site.daily["heat"].tolist() == pytest.approx(
        np.array([10, 20, np.nan, 15]) * 0.083505, nan_ok=True
    )
    assert site.log.questions == []


def test_instants_are_alike_for_every_source(read):
    knmi = "# STN,YYYYMMDD,HH,T,Q\n260,20250603,10,150,180\n260,20250603,11,160,216\n"
    reply = (
        "latitude,longitude,utc_offset_seconds,timezone\n52,5,0,GMT\n\n"
        "time,temperature_2m (°C),shortwave_radiation (W/m²)\n"
        "2025-06-03T09:00,,400\n2025-06-03T10:00,15,500\n2025-06-03T11:00,16,600\n"
    )
    for rows in (knmi, reply):
        hourly = read(rows).hourly
        assert hourly.index.hour.tolist() == [9, 10, 11]
        assert hourly.to_numpy() == pytest.approx(
            np.array([[np.nan, 500], [15, 600], [16, np.nan]]), nan_ok=True
        )


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "Asia/Kathmandu", "America/St_Johns"])
@pytest.mark.parametrize("step", ["h", "15min"])
def test_local_hours_stay_whole(read, climate, zone, step):
    frame = climate("2025-06-01", days=9, step=step)
    frame["heat"] = np.where(frame.index.hour == 0, frame.index.day / 30, 0)
    by_hour = frame.resample("h").mean()
    for site in (read(frame, timezone=zone), hc.Site.from_frames(frame, timezone=zone)):
        assert site.hourly.index.tz_convert(zone).tz_localize(None).tolist() == by_hour.index.tolist()
        assert site.hourly["temp_air"].tolist() == pytest.approx(by_hour["temp_air"])
        assert site.daily["heat"].tolist() == pytest.approx(frame["heat"].resample("D").sum())
    weather = pd.DataFrame({"temp_out": 8.0}, pd.date_range("2025-06-09", periods=240, freq="h", tz="UTC"))
    for target in ("climate", "heat"):
        forecast = hc.fit(site, target).predict(site, weather)
        assert forecast.times[0] == pd.Timestamp("2025-06-10", tz=zone)
        assert not any("outside temperature" in note.lower() for note in forecast.notes)


DAVIS = [
    ("", "", "Temp", "Hi", "Low", "Out", "Dew", "Wind", "", "", "In", "In", "In"),
    ("Date", "Time", "Out", "Temp", "Temp", "Hum", "Pt.", "Speed", "Bar", "Rain", "Temp", "Hum", "Heat"),
    ("3/20/23", "1:00 a", "5.1", "5.4", "4.9", "88", "3.3", "3.2", "1011.0", "0.20", "19.1", "40", "18.1"),
    ("3/20/23", "2:00 a", "4.7", "5.0", "---", "90", "3.2", "4.2", "1012.0", "0.00", "18.7", "42", "17.9"),
]


@pytest.mark.parametrize("aligned", [True, False])
def test_davis_weatherlink(read, aligned):
    lines = ["".join(cell.rjust(8) for cell in row) if aligned else "\t".join(row) for row in DAVIS]
    hourly = read("\n".join([*lines[:2], *["-" * 104] * aligned, *lines[2:]]) + "\n ").hourly
    expected = {"temp_air": 19.1, "relative_humidity": 40, "temp_out": 5.1, "relative_humidity_out": 88}
    expected |= {"dew_point_out": 3.3, "wind_speed": 3.2, "Bar": 1011, "Rain (as read)": 0.2}
    assert hourly.loc[utc("2023-03-20 00:00"), list(expected)].to_dict() == expected


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("Yr,Mon,Day", "%Y,%m,%d"),
        ("Yr,Mon,Day", "%Y,%b,%d"),
        ("YY,MM,DD", "%y,%m,%d"),
        ("Rok,Miesiac,Dzien", "%Y,%m,%d"),
        ("D,M,Y", "%d,%m,%Y"),
        ("M,D,Y", "%m,%d,%Y"),
        ("Year,Julian", "%Y,%j"),
        ("Year,Day", "%Y,%j"),
        ("Vuosi,Paiva", "%Y,%j"),
    ],
)
def test_a_date_in_columns_however_headed(read, header, spelling):
    dates = pd.date_range("2023-03-05", periods=12, freq="4D")
    rows = "".join(f"{date:{spelling}},0.{3 + date.day % 4}\n" for date in dates)
    assert read(f"{header},Harvest (kg/m²)\n{rows}").harvests["date"].tolist() == dates.tolist()


def test_hours_and_minutes_under_strange_headings(read, climate):
    truth = climate()["temp_air"]
    rows = "".join(f"{time:%Y,%m,%d,%H,%M},{value}\n" for time, value in truth.items())
    assert (
        read(f"Rok,Mies,Dzien,Godz,Minuta,Temp\n{rows}").fine["temp_air"].dropna().to_dict()
        == truth.tz_localize("UTC").to_dict()
    )


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [
        ("Wilgotność powietrza", "cp1250"),
        ("Teplota půdy °C", "cp1250"),
        ("室温", "shift_jis"),
        ("ハウス内温度", "shift_jis"),
        ("Температура", "cp1251"),
        ("温度", "gbk"),
    ],
)
def test_an_old_encoding_is_asked_for_and_never_garbled(write, heading, encoding):
    path = write(f"Time,{heading}\n2024-03-14 10:00,20\n", encoding=encoding)
    with pytest.raises(InputError) as error:
        hc.read(path, "UTC")
    assert [remedy.key for remedy in error.value.message.remedies] == [("encoding",)]
    assert list(hc.read(path, "UTC", write(f'encoding = "{encoding}"', "site.toml")).hourly) == [heading]


def test_korean_windows_writes_more_than_euc_kr(write):
    path = write("일시,내부온도,똠방각하\n2024-03-14 10:00,20,1\n", encoding="cp949")
    assert list(hc.read(path, "UTC").hourly) == ["temp_air", "똠방각하"]


def test_hours_that_are_counted_from_1_to_24_mark_their_ends(read):
    rows = "".join(f"2025,3,3,{hour},{15 + hour / 4}\n" for hour in range(1, 25))
    assert read(f"Jahr,Monat,Tag,Stunde,Temp\n{rows}").hourly.index[0] == utc("2025-03-03")
