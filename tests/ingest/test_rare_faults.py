"""Faults that few exports have, each by its code and the values that it names."""

import json

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import config_from, load_config
from hortcast.ingest.plan_file import read_plan
from hortcast.ingest.weather_file import read_weather
from hortcast.messages import Amount, ChooseCompartment, Reader, Setting
from hortcast.quality.frames import hours_ahead
from hortcast.quality.records import flag_notes, record_flags

ONE, TWO = "2024-03-16 00:00", "2024-03-16 01:00"
HOURS = pd.DatetimeIndex([ONE, TWO])
SWAPPED = "".join(
    f"{day} {hour:02}:00,2{hour % 3}\n"
    for day in ("05/12/2023", "13/05/2023", "14/05/2023")
    for hour in range(24)
)


@pytest.mark.parametrize(
    ("rows", "settings", "code", "values"),
    [
        ("\x01\x02\x03" * 9, {}, "files.binary", {}),
        (
            "STN,YYYYMMDD,TG\n260,20250603,150\n270,20250603,160\n",
            {},
            "files.several_stations",
            {"stations": ["260", "270"]},
        ),
        (
            json.dumps({"utc_offset_seconds": 0, "hourly": {"time": []}}),
            {},
            "files.uneven_reply",
            {"block": "hourly"},
        ),
        ("Stamp,Temp\n1,20\n2,21\n", {"time_column": "Stamp"}, "files.no_dates", {"column": "Stamp"}),
        ("A,B,Year,Temp\n1,2,2024,20\n2,3,2024,21\n", {}, "times.ambiguous_columns", {}),
        (f"Time,Temp\n{SWAPPED}", {"date_order": "dmy"}, "times.order_changes", {"date": "05/12/2023 00:00"}),
        (
            "Date,Temp\n2024-03-14,20\n",
            {"timezone": None},
            "times.exports_name_no_zone",
            {"files": ["export.csv"]},
        ),
    ],
)
def test_exports(read, refused, rows, settings, code, values):
    with refused(code, **values):
        read(rows, **settings)


def test_a_folder_with_unreadable_parts(write, climate, tmp_path, tells, refused):
    write(climate().to_csv() + "Time,Remark\nnone,none\n")
    write("Temp,RH\n20,80\n", "untimed.csv")
    write("", "a/b/c/d/e/deep.csv")
    log = hc.read(tmp_path, "UTC", compartment="North").log
    assert {why.code for why in log.passed_over.values()} == {
        "files.no_time_column",
        "files.no_rows",
        "files.too_deep",
    }
    tells(
        log.questions[0],
        "files.passed_over",
        Setting(("time_column",), "Time", ["Temp", "RH"]),
        files=["untimed.csv"],
    )
    tells(log.notes[0], "columns.no_compartments", wanted="North")
    write("none", "broken.zip")
    with refused("files.bad_zip", file="broken.zip"):
        hc.read(tmp_path, "UTC")


def test_several_questions_that_withhold_one_target(read, days):
    question = read(days({"Rail heat (kWh)": [900, 800], "Gable heat": [90, 80]})).log.withheld["heat"]
    assert [remedy.key for remedy in question.remedies] == [("area_m2",), ("columns", "Gable heat")]
    assert len(Reader("page").words(question).splitlines()) == 2


def test_sources_of_amounts_per_square_metre(read, days, tells):
    parts = [
        days({"Treatment": name, "Heat (kWh/m²)": [use, 1.2, 0.9]}) for name, use in (("A", 1), ("B", 2))
    ]
    choice = ChooseCompartment(("A", "B"), column="Treatment")
    tells(read(pd.concat(parts)).log.withheld["heat"], "quantities.sources_per_area", choice)


def test_monthly_amounts(read, days, tells):
    site = read(days({"Heat (kWh/m²)": [30, 20, 25, 28]}, step="30D"))
    tells(site.log.withheld["heat"], "quantities.too_sparse", days=30)


@pytest.mark.parametrize(
    ("reader", "rows", "code", "values"),
    [
        (
            read_plan,
            f"Time,heating,setpoint_heating\n{ONE},18,19\n",
            "reading.setting_twice",
            {"quantity": "setpoint_heating"},
        ),
        (read_plan, "Date,Hour,heating\n2024-03-16,23,18\n2024-03-16,24,18\n", "reading.numbered_hours", {}),
        (read_plan, "Date,heating\n2024-03-16,18\n", "reading.whole_days", {"what": "plan"}),
        (read_plan, f"Time,heating\n{ONE},18\n{TWO},warm\n", "reading.faulty_rows", {"example": "warm"}),
        (read_plan, f"Time,heating,lamps\n{ONE},18,some\n", "reading.unusable_column", {"column": "lamps"}),
        (
            hc.read_prices,
            f"Time,NL price,BE price\n{ONE},1,2\n",
            "reading.several_prices",
            {"columns": ["NL price", "BE price"]},
        ),
        (
            hc.read_prices,
            f"Time,USD/MWh\n{ONE},80\n",
            "reading.other_currency",
            {"stated": "USD", "currency": "EUR"},
        ),
        (hc.read_prices, f"Time,Price\n{ONE},80\n", "reading.no_price_unit", {"column": "Price"}),
        (read_weather, f"Time,Zorbex\n{ONE},800\n", "reading.no_weather", {}),
    ],
)
def test_plans_prices_and_weather(write, read, climate, refused, reader, rows, code, values):
    site = read(climate())
    with refused(code, file="ahead.csv", **values):
        reader(write(rows, "ahead.csv"), site)


@pytest.mark.parametrize(
    ("frame", "code", "values"),
    [
        (pd.DataFrame({"lamps": [1]}), "quality.needs_times", {}),
        (pd.DataFrame({"lamps": 1}, pd.date_range(ONE, periods=2)), "quality.whole_days", {}),
        (pd.DataFrame({"Note": "x"}, HOURS), "quality.needs_numbers", {"columns": ["Note"]}),
        (pd.DataFrame({"lamps": np.inf}, HOURS), "quality.infinite", {"column": "lamps"}),
        (
            pd.DataFrame({"lamps": [0, 1]}, HOURS[[1, 1]]),
            "quality.rows_disagree",
            {"time": pd.Timestamp(TWO, tz="UTC")},
        ),
        (pd.DataFrame(1, HOURS, ["lamps", "lamps"]), "quality.repeated_column", {"column": "lamps"}),
    ],
)
def test_frames_of_hours_ahead(refused, frame, code, values):
    with refused(code, what="plan", **values):
        hours_ahead(frame, "UTC", "plan")


def test_a_site_from_frames(refused, days, tells):
    with refused("quality.misses_clock_change", zone="Europe/Amsterdam"):
        hc.Site.from_frames(
            pd.DataFrame({"co2": 400}, pd.DatetimeIndex(["2024-03-31 02:30"])), timezone="Europe/Amsterdam"
        )
    with refused("quality.needs_dates", what="daily"):
        hc.Site.from_frames(daily=pd.DataFrame({"heat": [1]}))
    site = hc.Site.from_frames(harvests=days({"cultivar": ["Gina", "Roma"], "harvest": [-1, 1]}))
    tells(flag_notes(record_flags(site.daily, site.harvests))[0], "quality.harvest_of", cultivar="Gina")
    with refused("quality.not_a_time", given="noon"):
        site.time("noon")


def test_site_files(write, tmp_path, refused):
    with refused("config.no_site_file", file="absent.toml"):
        load_config(tmp_path / "absent.toml")
    with refused("config.too_large", file="large.toml"):
        load_config(write("#" * 1_000_001, "large.toml"))
    with refused("reading.two_site_files"):
        hc.read([write("", f"{folder}/site.toml").parent for folder in "ab"])
    with refused("config.takes_no_bounds", quantity="lamps"):
        config_from({"advice": {"bounds": {"lamps": [0, 1]}}})
    with refused("config.impossible_bounds", high=Amount(45, "°C")):
        config_from({"advice": {"bounds": {"setpoint_heating": [10, 60]}}})
