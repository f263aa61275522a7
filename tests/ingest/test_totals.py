"""Meters and harvest logs."""

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.messages import Setting


def picks(site):
    return [
        (f"{date:%m-%d}", cultivar, round(weight, 6)) for date, cultivar, weight in site.harvests.to_numpy()
    ]


def daily(**columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(pd.date_range("2024-05-13", periods=len(frame), name="Date"))


TWO_CULTIVARS = [
    ("05-13", "Gina", 0.5),
    ("05-13", "Roma 7", 0.3),
    ("05-16", "Gina", 0.4),
    ("05-16", "Roma 7", 0.6),
]
HARVEST_LOGS = {
    "cultivars in columns": "Date,Gina (kg/m²),Roma 7 (kg/m²),Total (kg/m²)\n2024-05-13,0.5,0.3,0.8\n"
    "2024-05-16,0.4,0.6,1\n",
    "the unit in the title": "Harvest (kg/m²)\nDate,Gina,Roma 7\n2024-05-13,0.5,0.3\n2024-05-16,0.4,0.6\n"
    "Total,0.9,0.9\n",
    "cumulative columns": "Date,Gina cumulative yield (g/m²),Roma 7 cumulative yield (g/m²)\n"
    "2024-05-13,500,300\n2024-05-16,900,900\n",
    "classes in columns under cultivars": """,Gina,,Roma 7,
        Date,Class I (kg/m²),Class II (kg/m²),Class I (kg/m²),Class II (kg/m²)
        2024-05-13,0.4,0.1,0.3,\n2024-05-16,0.2,0.2,0.5,0.1\n""",
    "rows, typed loosely": """Datum;Ras;Klasse;Oogst (kg);Opmerking
        13-5-2024;Gina;1;300;\n13-5-2024;gina ;1;100;middag\n;Gina;2;100;\n;Roma 7;1;300;\n;;;;
        16-5-2024;Gina;1;400,0;\n16-5-2024;Gina;afval;50;\n16-5-24;Roma 7;1;600;\n""",
    "cumulative rows per plant": """Date,Variety,Cumulative weight (g/plant)
        2024-05-13,Gina,200\n2024-05-16,Gina,300\n2024-05-16,Gina,360
        2024-05-13,Roma 7,120\n2024-05-16,Roma 7,360\n""",
    "dates across the top": "Cultivar (kg/m²),2024-05-13,2024-05-16\nGina,0.5,0.4\nRoma 7,0.3,0.6\n",
    "with times of day": """Time,Cultivar,Harvest (kg/m²)
        2024-05-13 08:00,Gina,0.25\n2024-05-13 14:00,Gina,0.25\n2024-05-13 09:00,Roma 7,0.3
        2024-05-16 08:00,Gina,0.4\n2024-05-16 23:30,Roma 7,0.6\n""",
}


@pytest.mark.parametrize("layout", HARVEST_LOGS)
def test_harvest_logs(read, layout):
    site = read(HARVEST_LOGS[layout], "harvest.csv", "America/Denver", area_m2=1000, plants_per_m2=2.5)
    assert picks(site) == TWO_CULTIVARS


def test_a_file_for_each_cultivar(write):
    rows = "Date,Harvest (kg/m²)\n2024-05-13,{}\n2024-05-16,{}\n"
    site = hc.read(
        [write(rows.format(0.5, 0.4), "Gina.csv"), write(rows.format(0.3, 0.6), "Roma 7.csv")], "UTC"
    )
    assert picks(site) == TWO_CULTIVARS


def test_a_pick_is_counted_once(write):
    first = write(
        "Date,Yield (kg/m²),Cumulative yield (kg/m²)\n2024-05-13,0.5,0.5\n2024-05-16,0.4,0.9\n", "a.csv"
    )
    second = write("Date,Yield (kg/m²)\n2024-05-16,0.4\n2024-05-20,0.3\n", "b.csv")
    assert picks(hc.read([first, second], "UTC")) == [
        ("05-13", "all", 0.5),
        ("05-16", "all", 0.4),
        ("05-20", "all", 0.3),
    ]


def test_a_log_by_week_is_dated_at_each_weeks_end(read):
    assert picks(read("Year,Week,Yield (kg/m²)\n2024,20,1.5\n2024,21,1.2\n")) == [
        ("05-19", "all", 1.5),
        ("05-26", "all", 1.2),
    ]


@pytest.mark.parametrize("wrong", [0, 2, 4])
@pytest.mark.parametrize("year", [2023, 2025, 2042])
def test_a_mistyped_year(read, wrong, year):
    dates = list(pd.date_range("2024-05-13", periods=5, freq="4D"))
    typed = [date.replace(year=year) if row == wrong else date for row, date in enumerate(dates)]
    site = read(pd.DataFrame({"Harvest (kg/m²)": [0.5, 0.4, 0.6, 0.3, 0.5]}, pd.Index(typed, name="Date")))
    assert site.harvests["date"].tolist() == dates
    assert [flag.date for flag in site.log.flags] == [dates[wrong]]


def test_two_seasons_are_not_taken_for_a_mistyped_year(read):
    dates = [
        *pd.date_range("2023-04-03", periods=6, freq="7D"),
        *pd.date_range("2024-05-13", periods=5, freq="7D"),
    ]
    site = read(pd.DataFrame({"Harvest (kg/m²)": 0.5}, pd.Index(dates, name="Date")))
    assert site.harvests["date"].tolist() == dates


def test_an_impossible_date_is_named(read, refused):
    with refused("times.not_a_date", cell="31-04-2024"):
        read("Date,Harvest (kg/m²)\n27-04-2024,0.5\n31-04-2024,0.4\n")


def test_a_falling_cumulative_curve_keeps_the_seasons_total(read):
    site = read(daily(**{"Cumulative harvest (kg/m²)": [0.5, 1.0, 0.9, 1.6, 1.6, 2.0]}))
    assert site.harvests["harvest"].tolist() == pytest.approx([0.5, 0.5, 0.6, 0.4])
    assert [flag.date for flag in site.log.flags] == [pd.Timestamp("2024-05-15")]


def test_a_running_total_that_does_not_say_so(read, tells):
    weights = np.random.default_rng(0).uniform(0.4, 0.9, 30)
    assert read(daily(**{"Yield (kg/m²)": weights.cumsum()})).harvests["harvest"].to_numpy() == pytest.approx(
        weights
    )
    short = daily(**{"Yield (kg/m²)": weights.cumsum()[:6] / 2})
    running = Setting(("columns", "Yield (kg/m²)"), {"quantity": "harvest", "cumulative": True})
    tells(read(short).log.questions[0], "quantities.only_rises", running)
    settled = read(short, columns={"Yield": {"cumulative": True}})
    assert settled.harvests["harvest"].to_numpy() == pytest.approx(weights[:6] / 2)


@pytest.mark.parametrize("heading", ["Heat meter (kWh)", "Heat (kWh)"])
@pytest.mark.parametrize("fault", ["none", "reset", "daily reset", "drop-out"])
def test_a_meter_by_the_quarter_hour(read, heading, fault):
    times = pd.date_range("2024-01-01", "2024-01-05", freq="15min", name="Time")
    used = pd.Series(np.random.default_rng(1).uniform(5, 15, len(times)), times)
    used.iloc[0] = 0
    day = (times - pd.Timedelta(seconds=1)).normalize()
    meter = used.groupby(day).cumsum() if fault == "daily reset" else 90_000 + used.cumsum()
    if fault == "reset":
        meter.iloc[150:] -= meter.iloc[149]
    if fault == "drop-out":
        meter.iloc[150] = 0
    site = read(meter.to_frame(heading), area_m2=1000)
    assert site.daily["heat"].dropna().to_numpy() == pytest.approx(
        used.groupby(day).sum().to_numpy()[1:] / 1000
    )


def test_a_daily_meter_that_is_replaced_or_skipped(read):
    site = read(daily(**{"Electricity meter (kWh/m²)": [900, 901, 903, 200, 202, np.nan, 205, 206]}))
    assert site.daily["electricity"].tolist() == pytest.approx(
        [1, 2, np.nan, 2, np.nan, np.nan, 1], nan_ok=True
    )
    assert sorted(flag.date.day for flag in site.log.flags) == [16, 19]


def test_tariffs_add_up_and_two_views_of_one_boiler_do_not(read):
    columns = {
        "Electricity peak (kWh/m²)": [1.0],
        "Electricity off-peak (kWh/m²)": [0.5],
        "Heat (MJ/m²)": [3.6],
        "Gas (m³/m²)": [0.12],
    }
    assert read(daily(**columns)).daily[["heat", "electricity"]].iloc[0].tolist() == pytest.approx([1.0, 1.5])


def test_weekly_energy_is_not_taken_for_a_days(read, tells):
    site = read(
        pd.DataFrame(
            {"Heat (kWh/m²)": [7.0, 8, 6, 7, 9]},
            pd.date_range("2024-01-01", periods=5, freq="7D", name="Date"),
        )
    )
    assert "heat" not in site.daily
    tells(site.log.questions[0], "quantities.start_or_end", days=7)


def test_a_radiation_sum_that_restarts_each_day(read, climate):
    light = climate(step="5min")["radiation"]
    joules = (light.shift(fill_value=0) * 300 / 1e4).groupby(light.index.normalize()).cumsum()
    site = read(joules.to_frame("Radiation sum (J/cm²)"))
    assert site.hourly["radiation"].to_numpy() == pytest.approx(light.resample("h").mean().to_numpy()[:-1])


def test_sample_plants_are_averaged_and_not_added(read):
    rows = (
        "Date,Plant,Yield (g/plant)\n2024-05-13,1,200\n2024-05-13,2,240\n2024-05-16,1,100\n2024-05-16,2,60\n"
    )
    assert picks(read(rows, plants_per_m2=2.5)) == [("05-13", "all", 0.55), ("05-16", "all", 0.2)]


def test_a_cultivar_named_with_known_words_and_a_cell_that_is_no_number(read, tells):
    site = read("Date,Red Sun (kg/m²)\n2024-05-13,0.5\n2024-05-16,ca. 0.4\n2024-05-20,0.3\n", "harvest.csv")
    assert site.harvests["cultivar"].tolist() == ["Red Sun"] * 3
    assert site.harvests["harvest"].tolist() == pytest.approx([0.5, np.nan, 0.3], nan_ok=True)
    tells(site.log.questions[0], "columns.type_the_number", example="ca. 0.4")


def test_a_switch_named_heat_is_not_taken_for_energy(read, climate):
    site = read(climate().assign(Heat=lambda it: (it["radiation"] == 0) * 1))
    assert "heat" not in site.hourly
    assert "Heat (as read)" in site.hourly


def test_a_rain_counter_that_rises_once_a_day(read, climate):
    times = climate().index
    site = read(pd.DataFrame({"Daily rain (mm)": 2.0 * (times.hour >= 15)}, times))
    assert site.daily["precipitation"].dropna().tolist() == [2, 2]


def test_a_date_that_serves_the_rows_below_it(read):
    site = read(
        "Date,Cultivar,Yield (kg/m²)\n2024-05-13,Gina,0.5\n,Roma 7,0.3\n2024-05-16,Gina,0.4\n,Roma 7,0.6\n"
    )
    assert picks(site) == TWO_CULTIVARS


@pytest.mark.parametrize("week", ["2024-{}", "2024{}", "2024.{}"])
def test_a_year_and_week_in_one_column(read, week):
    picks = read(f"Week;Oogst kg/m2\n{week.format(19)};1,2\n{week.format(20)};0,9\n").harvests
    assert picks["date"].tolist() == [pd.Timestamp("2024-05-12"), pd.Timestamp("2024-05-19")]


def test_a_point_in_a_total_for_the_house_may_set_off_thousands(read, refused):
    log = "Datum;Oogst (kg)\n13-5-2024;1.250\n14-5-2024;{}\n"
    log += "".join(f"{day}-5-2024;1.000\n" for day in range(15, 25))
    with refused("files.open_decimal_mark", cell="1.250"):
        read(log.format(980), area_m2=1000)
    assert read(log.format(980), area_m2=1000, decimal=",").harvests["harvest"][0] == 1.25
    assert read(log.format("980,5"), area_m2=1000).harvests["harvest"][0] == 1.25
    assert read(log.format(1).replace("kg", "kg/m²")).harvests["harvest"][0] == 1.25
