import datetime
import gzip
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import hortcast as hc
from hortcast.crop import air
from hortcast.messages import ChooseCompartment, Setting

PLAIN = {"temp_air": [20.5, 21.25], "relative_humidity": [80.0, 81.5]}
TEN, ELEVEN = "2024-03-14 10:00", "2024-03-14 11:00"
LAYOUTS = {
    "semicolons and decimal commas": f"Tijd;Temp;RV\n{TEN};20,5;80\n{ELEVEN};21,25;81,5\n",
    "quoted decimal commas": f'Time,Temp,RH\n{TEN},"20,5",80\n{ELEVEN},"21,25","81,5"\n',
    "tabs": f"Time\tTemp, °C\tRH, %\n{TEN}\t20.5\t80\n{ELEVEN}\t21.25\t81.5\n",
    "spaces": f"Date Time  Temp  RH\n{TEN}  20.5  80\n{ELEVEN} 21.25  81.5\n",
    "a separator line": f"sep=;\nTime;Temp;RH\n{TEN};20.5;80\n{ELEVEN};21.25;81.5\n",
    "titles, details and gaps": f"Report,,\nFrom,2024-03-01,\nDate:,2024-04-01\n\nTime,Temp,RH\n\n"
    f"{TEN},20.5,80\n,,\n{ELEVEN},21.25,81.5\n",
    "a date above the time column": f"2024-04-01\nTime,Temp,RH\n{TEN},20.5,80\n{ELEVEN},21.25,81.5\n",
    "a footer": f"Time,Temp,RH\n{TEN},20.5,80\n{ELEVEN},21.25,81.5\nAverage,20.9,80.7\n2 rows exported\n",
    "a unit row": f"Time,Temp,RH\n,°F,%\n{TEN},68.9,80\n{ELEVEN},70.25,81.5\n",
    "three header rows": f";Temp;RH\n;Cmp 1;Cmp 1\n;[°C];[%]\n{TEN};20.5;80\n{ELEVEN};21.25;81.5\n",
    "units beside the numbers": f"Time,Temp,RH\n{TEN},68.9 °F,80%\n{ELEVEN},70.25 °F,81.5%\n",
    "a commented header": f"# logger 7\n#Time,Temp,RH\n{TEN},20.5,80\n{ELEVEN},21.25,81.5\n",
    "a repeated header": f"Time,Temp,RH\n{TEN},20.5,80\nTime,Temp,RH\n{ELEVEN},21.25,81.5\n",
    "a second header in another order": f"Time,Temp,RH\n{TEN},20.5,80\nTime,RH,Temp\n{ELEVEN},81.5,21.25\n",
    "a last row cut short": f"Time,Temp,RH\n{TEN},20.5,80\n{ELEVEN},21.25,81.5\n2024-03-14 12:00,2",
    "a prefix on each name": f"Time,B12_Temp,B12_RH\n{TEN},20.5,80\n{ELEVEN},21.25,81.5\n",
    "long": f"time,name,value,unit\n{TEN},Temp,68.9,°F\n{TEN},RH,80,%\n{ELEVEN},Temp,70.25,°F\n{ELEVEN},RH,81.5,%\n",
    "long with tags": f"Time,Tag,Value\n{TEN},Temp,20.5\n{TEN},RH,80\n{ELEVEN},Temp,21.25\n{ELEVEN},RH,81.5\n",
    "a time column for each sensor": f"Time,Temp,Time,RH\n{TEN},20.5,{ELEVEN},81.5\n{ELEVEN},21.25,{TEN},80\n",
    "long in Dutch": f"Tijd;Meting;Waarde\n{TEN};Temp;20,5\n{ELEVEN};Temp;21,25\n{TEN};RV;80\n{ELEVEN};RV;81,5\n",
    "InfluxDB": """#group,false,false,true,true,false,false,true,true,true
        #datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string
        #default,_result,,,,,,,,
        ,result,table,_start,_stop,_time,_value,_field,_measurement,host
        ,,0,2024-03-01T00:00:00Z,2024-04-01T00:00:00Z,2024-03-14T10:00:00Z,20.5,temperature,bme280,pi4
        ,,0,2024-03-01T00:00:00Z,2024-04-01T00:00:00Z,2024-03-14T11:00:00Z,21.25,temperature,bme280,pi4
        ,,1,2024-03-01T00:00:00Z,2024-04-01T00:00:00Z,2024-03-14T10:00:00Z,80,humidity,bme280,pi4
        ,,1,2024-03-01T00:00:00Z,2024-04-01T00:00:00Z,2024-03-14T11:00:00Z,81.5,humidity,bme280,pi4
        """.replace(" ", ""),
    "JSON records": json.dumps(
        [{"time": TEN, "temp": 20.5, "rh": 80}, {"time": ELEVEN, "temp": 21.25, "rh": 81.5}]
    ),
    "JSON columns": json.dumps({"data": {"time": [TEN, ELEVEN], "temp": [20.5, 21.25], "rh": [80, 81.5]}}),
    "JSON lines": f'{{"ts": "{TEN}", "air": {{"t": 20.5, "rh": 80}}}}\n'
    f'{{"ts": "{ELEVEN}", "air": {{"t": 21.25, "rh": 81.5}}}}',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(read, layout):
    hourly = read(LAYOUTS[layout]).hourly
    assert hourly.round(9).to_dict("list") == PLAIN
    assert hourly.index[0] == pd.Timestamp(TEN, tz="UTC")


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Zeit;Außentemperatur (°F);Innentemperatur (°C)", "cp1252"),
        ("Heure;Température extérieure °F;Température intérieure", "utf-16"),
        ("일시;외부온도(℉);내부온도(℃)", "cp949"),
        ("Time;Outside temp (°F);Temp Fië Fölü-Diçbîlö", "utf-8"),
        ("Tid;Udetemperatur (°F);Væksthustemperatur", "utf-8-sig"),
    ],
)
def test_encodings(write, header, encoding):
    site = hc.read(write(f"{header}\r\n{TEN};50;20\r\n{ELEVEN};59;21\r\n", encoding=encoding), "UTC")
    assert site.hourly.round(9).to_dict("list") == {"temp_air": [20, 21], "temp_out": [10, 15]}


def test_an_encoding_from_the_site_file(write):
    site_file = write('encoding = "Shift_JIS"\n[columns]\n"室温" = "temp_air"', "settings.toml")
    path = write(f"日時,室温\n{TEN},20\n", encoding="shift_jis")
    assert hc.read(path, "UTC", site_file).hourly["temp_air"].tolist() == [20]


@pytest.mark.parametrize(
    ("delimiter", "cells"),
    [(",", ('"1,050"', "950", "20.5")), (";", ("1.050", "950", "20,5")), (";", ("1 050,0", "950", "20,5"))],
)
def test_thousands(read, delimiter, cells):
    rows = f"Time|CO2|Temp\n{TEN}|{cells[0]}|{cells[2]}\n{ELEVEN}|{cells[1]}|{cells[2]}\n".replace(
        "|", delimiter
    )
    assert read(rows).hourly["co2"].tolist() == [1050, 950]


def test_a_comma_that_could_be_either_is_asked_about(read, refused):
    rows = f"Time;Flow\n{TEN};1,050\n{ELEVEN};2,125\n"
    with refused("files.open_decimal_mark", Setting(("decimal",), ","), cell="1,050"):
        read(rows)
    assert read(rows, decimal=",").hourly["Flow"].tolist() == [1.05, 2.125]


def test_missing_value_codes(read):
    cells = ["20", "--", "NAN", "-9999", "", "#N/A", "-999.0", "777", "ERR", "21", "22"]
    rows = "Time,Flow\n" + "".join(f"2024-03-14 {hour:02}:00,{cell}\n" for hour, cell in enumerate(cells))
    site = read(rows, missing=[777])
    assert site.hourly["Flow"].dropna().tolist() == [20, 21, 22]
    (flag,) = site.log.flags
    assert (flag.cause.code, flag.cause.values, flag.count) == ("columns.not_a_number", {"example": "ERR"}, 1)


def test_zeros_from_a_dead_logger(read, climate):
    frame = climate()
    frame.iloc[40:48] = 0
    site = read(frame)
    assert site.hourly.isna().sum().tolist() == [2] * 5
    assert [(flag.count, "times.dead_logger" in flag.cause.codes) for flag in site.log.flags] == [(8, True)]


TWO_COMPARTMENTS = {
    "second header row": (
        "Time,Temp,RH,Temp,RH,Outside temp\n,Afd 1,Afd 1,Afd 2,Afd 2,Meteo\n,°C,%,°C,%,°C",
        "2",
    ),
    "bare numbers": ("Time,Temp,RH,Temp,RH,Outside temp\n,1,1,2,2,", "2"),
    "names": ("Time,Temp,RH,Temp,RH,Outside temp\n,North,North,South,South,", "south"),
    "merged cells above": (",House A,,House B,,Outside\nTime,Temp,RH,Temp,RH,Temp", "House B"),
    "numbered prefix": ("Time,Kas 1 temp,Kas 1 RV,Kas 2 temp,Kas 2 RV,Buitentemp", "Kas 2"),
    "suffix": (
        "Time,meas grh temp:Cmp 1 (°C),meas RH:Cmp 1,meas grh temp:Cmp 2 (°C),meas RH:Cmp 2,outside temp",
        "cmp2",
    ),
    "any prefix": ("Time,3.01 Tair,3.01 RHair,3.02 Tair,3.02 RHair,Tout", "3.02"),
    "Korean": ("일시,1동 온도,1동 습도,2동 온도,2동 습도,외부온도", "2"),
}


@pytest.mark.parametrize("layout", TWO_COMPARTMENTS)
def test_several_compartments_in_one_file(read, layout, refused):
    header, second = TWO_COMPARTMENTS[layout]
    rows = f"{header}\n{TEN},18,70,20.5,80,5\n{ELEVEN},18.5,71,21.25,81.5,6\n"
    with refused("columns.several_compartments") as error:
        read(rows)
    assert len(error.value.names) == 2
    assert error.value.message.remedies == (ChooseCompartment(error.value.names),)
    assert read(rows, compartment=second).hourly.to_dict("list") == PLAIN | {"temp_out": [5, 6]}
    with refused("columns.no_such_compartment", wanted="9"):
        read(rows, compartment="9")


def test_compartments_in_a_column(read, refused):
    rows = f"Time,Compartment,Temp,RH\n{TEN},1,18,70\n{TEN},2,20.5,80\n{ELEVEN},1,18.5,71\n{ELEVEN},2,21.25,81.5\n"
    with refused("columns.several_compartments", names=["1", "2"]):
        read(rows)
    assert read(rows, compartment="2").hourly.to_dict("list") == PLAIN


def test_compartments_in_folders_are_never_mixed(write, climate, tmp_path, refused):
    for seed, name in enumerate(("East", "West")):
        write(climate(seed=seed), f"{name}/climate.csv")
    with refused("columns.several_compartments", names=["East", "West"]):
        hc.read(tmp_path, "UTC")
    with refused("columns.which_house"):
        hc.read([tmp_path / "East", tmp_path / "West"], "UTC")
    assert hc.read(tmp_path, "UTC", compartment="west").fine.dropna().to_numpy() == pytest.approx(
        climate(seed=1).to_numpy()
    )


def test_only_the_second_row_tells_inside_from_outside(read):
    rows = f"Time,Temp,Temp,Temp\n,Outside,Setpoint,Inside\n{TEN},5,18,20\n"
    assert read(rows).hourly.iloc[0].to_dict() == {"temp_air": 20, "temp_out": 5, "setpoint_heating": 18}


def test_monthly_files_overlap_and_columns_come_and_go(write, climate, tmp_path):
    truth = climate(days=6)
    write(truth[:220].drop(columns="co2"), "2024/b.csv")
    write(
        truth[190:400].rename(columns={"temp_air": "Kastemperatuur"}).iloc[:, ::-1],
        "2024/a.csv",
        sep=";",
        decimal=",",
    )
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(truth[380:].to_csv().encode()))
    write("Exports of 2024", "README.txt")
    write("time,variable,q50\n2024-03-20T00:00Z,temp_air,30\n", "out/forecast-climate.csv")
    expected = truth.assign(co2=truth["co2"].iloc[190:]).resample("h").mean()
    site = hc.read(tmp_path, "UTC")
    assert list(site.hourly) == list(truth)
    assert site.hourly.to_numpy() == pytest.approx(expected.to_numpy(), nan_ok=True)


def test_different_rates_merge_by_time(write, climate):
    truth = climate(step="5min")
    weather = truth[["temp_out", "radiation"]].resample("h").mean()
    parquet = write("", "weather.parquet")
    weather.tz_localize("UTC").tz_convert("Asia/Seoul").to_parquet(parquet)
    site = hc.read([write(truth.drop(columns=list(weather))), parquet], "UTC")
    assert site.hourly.to_numpy() == pytest.approx(truth.resample("h").mean().to_numpy())
    assert site.fine.shape == (len(truth), 3)


def test_a_workbook_with_raw_and_processed_sheets(climate, tmp_path):
    truth = climate()
    book = openpyxl.Workbook()
    book.active.append(["Notes on this trial"])
    processed, raw, picks = map(book.create_sheet, ("Processed", "Raw", "Harvest"))
    processed.append(["Time", "temp_air"])
    for time, value in truth["temp_air"].resample("h").max().items():
        processed.append([time, value])
    for row in (["Trial 7"], [], [None, "Date", "Time", "Temp", "RH"], [None, None, None, "°C", "%"]):
        raw.append(row)
    for time, row in truth.iterrows():
        raw.append([None, time.date(), time.time(), row["temp_air"], row["relative_humidity"] / 100])
    for row in (
        ["Date", "kg/m²"],
        [datetime.date(2024, 3, 14), 1.125],
        ["15-03-2024", "0,5"],
        ["Total", 1.625],
    ):
        picks.append(row)
    book.save(tmp_path / "trial.xlsx")
    site = hc.read(tmp_path / "trial.xlsx", "UTC")
    assert site.hourly.to_numpy() == pytest.approx(truth.iloc[:, :2].resample("h").mean().to_numpy())
    assert site.harvests["harvest"].tolist() == [1.125, 0.5]


def test_values_logged_on_change_are_held_and_weighted_by_time(read):
    site = read("""
        entity_id,state,last_changed
        sensor.greenhouse_temperature,20,2024-03-14T10:00:00.000Z
        sensor.greenhouse_temperature,24,2024-03-14T10:45:00.000Z
        sensor.greenhouse_temperature,unavailable,2024-03-14T12:00:00.000Z
        sensor.greenhouse_temperature,22,2024-03-14T13:00:00.000Z
        switch.grow_lights,on,2024-03-14T10:00:00.000Z
        switch.grow_lights,off,2024-03-14T12:30:00.000Z
        """)
    assert site.hourly["temp_air"].tolist() == pytest.approx([21, 24, np.nan, 22], nan_ok=True)
    assert site.hourly["lamps"].tolist() == [100, 100, 50, 0]


def test_a_gap_in_a_steady_long_table_stays_a_gap(read, climate):
    frame = climate().drop(climate().index[40:48])
    site = read(frame.melt(ignore_index=False))
    assert site.hourly.isna().sum().tolist() == [2] * 5


def test_humidity_temperature_and_deficit_must_agree(read, climate, refused):
    frame = climate()
    deficit = air.humidity_deficit(frame["temp_air"], frame["relative_humidity"])
    assert read(frame.assign(HumDef=deficit)).log.problems == []
    with refused("quantities.moisture_disagrees", column="HumDef"):
        read(frame.assign(HumDef=deficit * 3))


def test_sensors_that_report_in_turn_are_told_apart(read, climate, refused):
    truth = climate()[["temp_air", "temp_out"]]
    inside = pd.DataFrame({"Location": "greenhouse", "Temp": truth["temp_air"]}).shift(freq="70s")
    outside = pd.DataFrame({"Location": "outside", "Temp": truth["temp_out"]}).shift(freq="77s")
    rows = pd.concat([inside, outside]).sort_index()
    assert read(rows).hourly.to_numpy() == pytest.approx(truth.resample("h").mean().to_numpy())
    with refused("columns.several_compartments", names=["1", "2"]):
        read(rows.assign(House=1 + (rows.pop("Location") == "outside")))


def test_names_that_are_split_over_two_rows(read):
    rows = f",Temp,Hi,Out,In,In\nTime,Out,Temp,Hum,Temp,Hum\n{TEN},5,6,60,20,80\n"
    expected = {
        "temp_air": 20,
        "relative_humidity": 80,
        "temp_out": 5,
        "relative_humidity_out": 60,
        "Temp Hi": 6,
    }
    assert read(rows).hourly.iloc[0].to_dict() == expected


def test_a_title_but_no_header(read):
    site = read(f"Logger 7\n1,{TEN},20.5,80\n2,{ELEVEN},21.25,81.5\n", columns={"column 3": "temp_air"})
    assert site.hourly["temp_air"].tolist() == PLAIN["temp_air"]


def test_notes_with_a_date_in_them_are_passed_over(write, climate):
    write("Item;Value\nPlanted;11-3-2024\nDensity;2,5\n", "about.csv")
    site = hc.read(write(climate()).parent, "UTC")
    assert len(site.hourly) == 72
    assert [(Path(file).name, why.code) for file, why in site.log.passed_over.items()] == [
        ("about.csv", "files.no_time_column")
    ]


def test_tags_written_as_key_and_value(read):
    rows = [
        f"°C,entity_id={name},{1710288000 + 3600 * hour}000000000,{value + hour}"
        for name, value in (("kas_temperatuur", 18), ("buiten_temperatuur", 5))
        for hour in range(2)
    ]
    site = read("\n".join(["name,tags,time,mean", *rows]))
    assert site.hourly.to_dict("list") == {"temp_air": [18, 19], "temp_out": [5, 6]}


@pytest.mark.parametrize("time", ["2024-03-1x 00:00", "####", "#VALUE!", "Invalid Date", "error"])
@pytest.mark.parametrize("digits", [0, 1])
def test_a_first_row_with_a_garbled_time_is_dropped_like_any_other(read, climate, time, digits):
    table = climate().round(digits).astype(float if digits else int).rename(index=str)
    first, later = (read(table.rename(index={table.index[row]: time})) for row in (0, 5))
    assert [(flag.cause.codes, flag.count) for flag in first.log.flags] == [
        (flag.cause.codes, 1) for flag in later.log.flags
    ]
    assert any("times.unreadable" in flag.cause.codes for flag in first.log.flags)
    assert first.log.files[0].row_counts() == later.log.files[0].row_counts()
    assert [entry.column for entry in first.log.columns] == ["Time", *table.columns]


@pytest.mark.parametrize("row", ["Compartment,19,20", "Teelt,1,2"])
def test_a_header_row_of_numbers_is_no_garbled_row(read, row, refused):
    with refused("columns.several_compartments"):
        read(f"Time,Temp,Temp\n{row}\n2024-03-14 10:00,20,21\n2024-03-14 11:00,21,22\n")
