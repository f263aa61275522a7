"""What is not believable is withheld with one question, and the other targets go on."""

import json

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.ingest.plan_file import read_plan
from hortcast.ingest.weather_file import read_weather
from hortcast.messages import Amount, Setting

SOME = np.tile([1.0, 1.3, 0.9, 1.2, 0.8], 3)


def celsius(whole):
    return Amount(pytest.approx(whole, abs=0.5), "°C", decimals=0)


@pytest.mark.parametrize(
    ("columns", "withheld"),
    [
        ({"Heat (kWh/m²)": SOME / 300}, ["heat"]),
        ({"Heat (kWh/m²)": SOME / 30, "Outside temperature": 2.0}, ["heat"]),
        ({"Heat (kWh/m²)": SOME / 30, "Outside temperature": 17.0}, []),
        ({"Heat (kWh/m²)": SOME * 11}, ["heat"]),
        ({"Heat (kWh/m²)": (SOME > 1.25) / 100, "Outside temperature": 2.0}, []),
        ({"Electricity (kWh/m²)": SOME / 1000, "Heat (kWh/m²)": SOME}, ["electricity"]),
        ({"Electricity (kWh/m²)": SOME / 50}, []),
        ({"Electricity (kWh/m²)": SOME * 8}, ["electricity"]),
    ],
)
def test_energy_must_be_believable(read, days, columns, withheld, refused):
    site = read(days(columns))
    assert list(site.log.withheld) == withheld
    for target in withheld:
        assert target not in site.daily
        with refused("quantities.unbelievable", quantity=target):
            hc.fit(site, target)


def test_a_run_leads_with_the_question_and_forecasts_the_rest(hortcast, page, write, days, climate, tmp_path):
    air = climate("2025-03-03", days=15, step="h")["temp_air"]
    write(pd.DataFrame({"Temp 1": air, "Temp 2": air - 12}), "exports/climate.csv")
    write(days({"Heat (kWh/m²)": SOME, "Electricity (kWh)": 900 * SOME}), "exports/energy.csv")
    done = hortcast("run", tmp_path / "exports", "--timezone", "UTC", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert [path.name for path in (tmp_path / "out").glob("forecast-*")] == ["forecast-heat.csv"]
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (list(summary["not_forecast"]), summary["risks"]) == (["climate", "electricity"], None)
    page.goto((tmp_path / "out/report.html").as_uri())
    first = page.locator("section").first.inner_text()
    assert all(text in first for text in ("Status: no forecast", "risks were not judged", "\narea_m2 = 5000"))


def test_questions_of_one_kind_are_one(read, days, tells):
    site = read(days({"Heat (kWh)": SOME, "Electricity (kWh)": SOME, "Water (L)": SOME}))
    (question,) = site.log.questions
    tells(question, "quantities.needs_area_m2", columns=["Heat (kWh)", "Electricity (kWh)", "Water (L)"])
    assert question.remedies == (Setting(("area_m2",), 5000),)


@pytest.mark.parametrize(
    ("heading", "converted"), [("Temperature", lambda t: t * 1.8 + 32), ("Temp (°C)", lambda t: t * 10)]
)
@pytest.mark.parametrize("changed", [0, 1])
def test_a_jump_in_level_between_files(write, climate, tmp_path, heading, converted, changed, refused):
    air = climate(days=6)["temp_air"]
    for number, part in enumerate((air[:288], air[288:])):
        write((converted(part) if number == changed else part).to_frame(heading), f"{number}.csv")
    with refused("quantities.unit_changed", files=["1.csv"]):
        hc.read(tmp_path, "UTC")


@pytest.mark.parametrize("levels", [(0, 40), (40, 0)])
def test_a_pipe_that_is_off_in_one_export_is_no_change_of_unit(write, climate, tmp_path, levels):
    air = climate(days=6)[["temp_air"]]
    for number, (part, level) in enumerate(zip((air[:288], air[288:]), levels, strict=True)):
        write(part.assign(setpoint_pipe_rail=level), f"{number}.csv")
    site = hc.read(tmp_path, "UTC")
    assert not site.log.questions
    assert site.hourly["setpoint_pipe_rail"].tolist() == np.repeat(levels, 72).tolist()


def test_winter_and_summer_outside_are_no_change_of_unit(write, climate, tmp_path):
    write(climate("2024-01-13")[["temp_out"]] - 8, "a.csv")
    write(climate("2024-07-13")[["temp_out"]] + 23, "b.csv")
    assert hc.read(tmp_path, "UTC").log.questions == []


@pytest.mark.parametrize("start", ["2023-05-29", "2023-06-10", "2023-01-29"])
@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%Y-%m-%d %H:%M"])
def test_day_and_month_that_swap_partway(read, climate, start, spelling):
    truth = climate(start, days=6, step="h")["temp_air"]
    swapped = spelling.replace("%d", "%x").replace("%m", "%d").replace("%x", "%m")
    cells = [time.strftime(swapped if time.day <= 12 else spelling) for time in truth.index]
    site = read(truth.set_axis(pd.Index(cells, name="Time")).to_frame())
    assert site.hourly["temp_air"].to_dict() == truth.tz_localize("UTC").to_dict()


def test_a_real_gap_is_no_swap(read, climate):
    frame = pd.concat([climate("2023-05-28", step="h"), climate("2023-07-06", days=1, step="h")])
    assert read(frame).hourly.index[-1] == pd.Timestamp("2023-07-06 23:00Z")


@pytest.mark.parametrize(("co2", "place"), [(900, "temp_air"), (420, "temp_out")])
def test_the_co2_of_a_greenhouse_is_not_outside(read, climate, co2, place):
    frame = pd.DataFrame({"Temperature": climate()["temp_air"], "CO2": climate()["co2"] / 50 + co2})
    assert place in read(frame, "outdoor.csv").hourly


def test_a_weather_forecast_is_read_in_the_sites_units(write, read, climate, refused):
    past, ahead = climate(days=7, step="h"), climate("2024-03-20", days=2, step="h")["temp_out"]
    cold = write((ahead * 1.8 + 30).to_frame("Temperature"), "forecast.csv")
    site = read((past[["temp_air", "temp_out"]] * 1.8 + 32).set_axis(["Inside (°F)", "Outside (°F)"], axis=1))
    assert read_weather(cold, site)["temp_out"].tolist() == pytest.approx(ahead - 2 / 1.8)
    answer = {"quantity": "temp_out", "unit": "°F"}
    in_fahrenheit = Setting(("columns", "Temperature"), answer, assumed=answer)
    with refused("quantities.no_temperature_unit", in_fahrenheit, files=["forecast.csv"]):
        read_weather(cold, read(past))
    with refused("quality.far_temperature", file="forecast.csv", recent=celsius(7)):
        read_weather(write((ahead - 4).to_frame("Temperature"), "forecast.csv"), site)


@pytest.mark.parametrize("target", ["climate", "heat"])
def test_a_frame_of_weather_must_be_believable_too(climate, days, target, refused):
    past = climate("2025-03-03", days=15, step="h").tz_localize("UTC")
    site = hc.Site.from_frames(past, days({"heat": SOME}))
    model, ahead = hc.fit(site, target), climate("2025-03-18", step="h")[["temp_out"]].tz_localize("UTC")
    assert np.isfinite(model.predict(site, ahead + 12).samples).all()
    with refused("quality.far_temperature", typical=celsius(41)):
        model.predict(site, ahead * 0 + 41)


def test_a_change_of_scale_within_one_file(read, climate, tells):
    air = climate(days=5)["temp_air"]
    site = read(air.where(np.arange(len(air)) < 248, air * 1.8 + 32).to_frame("Temperature"))
    assert site.hourly["temp_air"].tolist() == pytest.approx(air[:248].resample("h").mean().tolist())
    tells(site.log.questions[0], "quantities.scale_changed", date=pd.Timestamp("2024-03-15"))


@pytest.mark.parametrize("heading", ["pipe_rail (°F)", "setpoint_pipe_grow (°F)", "pipe_grow"])
def test_a_pipe_at_zero_fahrenheit_is_off(read, climate, heading):
    air = climate(step="h")["temp_air"]
    is_on = air.index.hour < 6
    site = read(pd.DataFrame({"Inside (°F)": air * 1.8 + 32, heading: 122.0 * is_on}))
    assert site.hourly[heading.split()[0]].tolist() == pytest.approx(50 * is_on)
    assert site.log.flags == []


def test_a_planned_pipe_at_zero_fahrenheit_is_off(write, read, climate):
    rows = (
        "Time,setpoint_pipe_rail (°F),setpoint_heating (°F)\n2024-03-16 00:00,0,0\n2024-03-16 01:00,104,68\n"
    )
    plan = read_plan(write(rows, "plan.csv"), read(climate()))
    assert plan.round(1).to_dict("list") == {"setpoint_pipe_rail": [0, 40], "setpoint_heating": [-17.8, 20]}
