"""Kinds of export that strangers brought: the shared case of each, and others of its kind."""

import io
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from PIL import Image

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.ingest import survey
from hortcast.quality.sensors import silent_sensors

SOME = np.tile([1.0, 1.3, 0.9, 1.2, 0.8, 1.1, 1.4], 4)
HOUR = pd.Timedelta(hours=1)


@pytest.fixture
def case(shared):
    def case(name, timezone="Europe/Amsterdam", **settings):
        return survey(shared / "cases/exports" / name, timezone, SiteConfig(area_m2=100, **settings))

    return case


def answered(question, unit=None):
    """The site file's columns once each remedy is taken, with any blank filled in."""
    return {each.key[-1]: each.example | ({"unit": unit} if unit else {}) for each in question.remedies}


@pytest.mark.parametrize(
    ("name", "timezone", "means"),
    [
        ("raw-counts-sheet.xlsx", "Europe/Amsterdam", {"temp_air": 19}),
        ("mycodo-id-read-as-fahrenheit.csv", "Europe/Amsterdam", {"temp_air": 21.96}),
        (
            "ha-thermostat-and-humidity.csv",
            "Europe/Amsterdam",
            {"temp_air": 21.95, "setpoint_heating": 17.83},
        ),
        ("trolmaster-packed-cells.csv", "America/New_York", {"temp_air": 20.2, "relative_humidity": 79.6}),
    ],
)
def test_cases_of_climate(case, name, timezone, means):
    site = case(name, timezone)
    assert site.hourly[list(means)].mean().to_dict() == pytest.approx(means, abs=0.01)
    assert site.log.questions + site.log.problems == []


def test_a_humidity_that_dies_at_100(case):
    site = case("humidity-dies-at-100.csv")
    assert silent_sensors(site.hourly, site.hourly.index[-1] + HOUR) == {"relative_humidity": 10}
    assert [(flag.cause.code, flag.count) for flag in site.log.flags] == [("quality.false_saturation", 10)]


@pytest.mark.parametrize("step", ["h", "5min"])
@pytest.mark.parametrize("top", [100, 99.9])
def test_saturation_is_believed_until_the_air_warms(read, climate, step, top):
    frame = climate(days=4, step=step)[["temp_air", "relative_humidity"]]
    frame["temp_air"] += 0.5 * (frame["temp_air"] - 19)
    frame.loc["2024-03-14 22:00":"2024-03-15 23:59", "relative_humidity"] = top
    site = read(frame)
    humidity = site.hourly["relative_humidity"]
    assert humidity["2024-03-14 22:00":"2024-03-15 05:00"].tolist() == pytest.approx([top] * 8)
    assert humidity["2024-03-15 11:00":"2024-03-15 23:00"].isna().all()
    assert humidity["2024-03-16":].notna().all()
    for end in ("2024-03-15 06:59", "2024-03-15 12:59"):
        earlier = read(frame[:end]).hourly
        pd.testing.assert_frame_equal(earlier, site.hourly[: len(earlier)])
    assert (
        site.fine is None or site.fine.loc["2024-03-15 12:00":"2024-03-15 23:00", humidity.name].isna().all()
    )


def test_water_logged_weekly(case):
    site = case("water-logged-weekly.csv")
    assert site.daily["water"][:7].tolist() == pytest.approx([19.62 / 7] * 7)
    assert site.daily["water"].mean() == pytest.approx(2.5, abs=0.05)
    assert site.spread["water"].iloc[0] == pd.Timestamp("2026-03-08")
    assert site.daily["heat"].iloc[0] == 1.32


@pytest.mark.parametrize("every", [3, 7])
@pytest.mark.parametrize("heading", ["Heat (kWh/m²)", "Heat meter (kWh/m²)"])
def test_an_amount_every_few_days_among_daily_rows(read, days, every, heading):
    day = np.arange(1, 29)
    written = np.where(day % every, np.nan, 2.0 * (day if "meter" in heading else every))
    heat = read(days({heading: written, "Electricity (kWh/m²)": SOME})).daily["heat"]
    assert heat.iloc[every:21].tolist() == pytest.approx([2] * (21 - every))


def test_heat_after_frosts_alone_is_not_spread(read, days):
    written = np.where(np.isin(np.arange(28), [0, 1, 6, 15, 16, 20, 27]), SOME, np.nan)
    site = read(days({"Heat (kWh/m²)": written, "Electricity (kWh/m²)": SOME}))
    np.testing.assert_array_equal(site.daily["heat"], written)


def test_an_hourly_meter_among_five_minute_columns(case):
    daily = case("ha-energy-five-minute-columns.csv").daily
    assert daily[["electricity", "heat"]].sum().tolist() == pytest.approx([3.652, 6.099], abs=0.001)


@pytest.mark.parametrize("every", [3, 12])
def test_a_meter_that_quickens_and_then_loses_readings(read, climate, every):
    frame = climate(days=2, step="5min")[["temp_air"]]
    row = np.arange(len(frame))
    amounts = np.where(row < 288, np.where(row % every, np.nan, 0.01 * every), 0.01)
    amounts[[400, 402]] = np.nan
    site = read(frame.assign(**{"Heat (kWh/m²)": amounts}))
    assert site.hourly["heat"].tolist() == pytest.approx([0.12] * 48)


def test_swapped_dates_out_of_order(case):
    dates = case("swapped-dates-out-of-order.csv").hourly.dropna().index.tz_convert("Europe/Amsterdam")
    assert sorted(set(dates.date)) == pd.date_range("2025-10-24", "2025-12-16").date.tolist()


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%Y-%m-%d %H:%M"])
@pytest.mark.parametrize("order", ["as text", "by the wrong dates", "newest first"])
def test_swapped_dates_in_any_order(read, climate, spelling, order):
    truth = climate("2023-04-20", days=50, step="h")["temp_air"]
    wrong = pd.DatetimeIndex([t.replace(day=t.month, month=t.day) if t.day <= 12 else t for t in truth.index])
    frame = truth.set_axis(wrong).to_frame().sort_index(ascending=order != "newest first")
    frame.index = pd.Index(frame.index.strftime(spelling), name="Time")
    site = read(frame.sort_index() if order == "as text" else frame)
    assert site.hourly["temp_air"].to_dict() == truth.tz_localize("UTC").to_dict()


def test_monthly_dates_are_not_swapped(read):
    dates = pd.to_datetime(
        ["2025-01-03", "2025-02-03", "2025-03-03", "2025-03-14", "2025-03-20", "2025-03-27"]
    )
    site = read(pd.DataFrame({"Yield (kg/m²)": SOME[:6]}, pd.Index(dates, name="Date")))
    assert site.harvests["date"].tolist() == dates.tolist()


@pytest.mark.parametrize("names", [("Raw", "Cleaned"), ("Sheet1", "Sheet2"), ("ADC", "Calibrated")])
@pytest.mark.parametrize("heading", ["Temperature", "Inside temperature (°C)"])
def test_raw_counts_yield_to_the_sheet_of_temperatures(climate, tmp_path, names, heading):
    air = climate(step="h")["temp_air"]
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        (air * 105 + 1400).round().to_frame(heading).to_excel(book, sheet_name=names[0])
        air.to_frame("Inside temperature (°C)").to_excel(book, sheet_name=names[1])
    site = hc.read(tmp_path / "book.xlsx", "UTC")
    assert site.hourly["temp_air"].tolist() == air.tolist()
    assert site.log.questions == []


@pytest.mark.parametrize(
    "device",
    [
        "4f1c2a9e-1b2c-4d3e-8f90-a1b2c3d4e5f6",
        "A4:C1:38:5F:2C:0F",
        "0x00158d0001a2b34f",
        "3C7F",
        "F204",
        "SN12F4",
    ],
)
def test_a_letter_of_an_id_is_no_unit(read, climate, device):
    air = climate(step="h")["temp_air"]
    assert (
        read(air.to_frame(f"Greenhouse temperature ({device})")).hourly["temp_air"].tolist() == air.tolist()
    )


@pytest.mark.parametrize("entity", ["climate.greenhouse", "climate.thermostat", "climate.heating"])
@pytest.mark.parametrize(("mode", "setpoint"), [("heat", "setpoint_heating"), ("cool", "setpoint_vent")])
def test_a_thermostats_temperature_is_its_setpoint(read, climate, entity, mode, setpoint):
    air = climate(step="h")["temp_air"]
    rows = "".join(
        f"{entity},{mode},{time:%Y-%m-%dT%H:%M}:01.000Z,{value},16\n"
        f"water_heater.tank,eco,{time:%Y-%m-%dT%H:%M}:02.000Z,{value + 3},25\n"
        for time, value in air.items()
    )
    means = read("entity_id,state,last_changed,current_temperature,temperature\n" + rows).hourly.mean()
    assert means[["temp_air", setpoint]].tolist() == pytest.approx([air.mean(), 16], abs=0.01)


@pytest.mark.parametrize(("cell", "scale"), [("0:{:.0f} 1:{:.0f} ", 10), ("1={:.1f}|2={:.1f}", 1)])
def test_packed_cells_are_probes(read, climate, cell, scale):
    frame = climate(step="h")[["temp_air", "relative_humidity"]]
    packed = frame.map(lambda value: cell.format((value - 1) * scale, (value + 1) * scale))
    site = read(packed.set_axis(["Temp(C)", "Humid(%)"], axis=1))
    np.testing.assert_allclose(site.hourly[frame.columns], frame)
    assert site.sensors.shape[1] == 4


def test_cold_beside_the_sun_is_the_weather(case, tells):
    site = case("winter2026.csv")
    assert list(site.hourly) == ["temp_out", "radiation"]
    tells(site.log.questions[0], "columns.place_assumed", is_outside=True)
    inside = case("winter2026.csv", files={"winter2026.csv": {"place": "inside"}})
    assert ("temp_air" in inside.hourly, inside.log.questions) == (True, [])


def test_warm_beside_the_sun_alone_is_asked_about(read, climate, tells):
    frame = climate()[["temp_air", "radiation", "relative_humidity"]].set_axis(
        ["Temp", "Radiation", "RH"], axis=1
    )
    tells(read(frame.iloc[:, :2]).log.questions[0], "columns.place_assumed", is_outside=False)
    assert read(frame).log.questions == []


def test_heat_that_the_pipes_do_not_bear_out(case, tells):
    site = case("heating-energy")
    (question,) = site.log.questions
    tells(question, "quantities.pipes_disagree", times=pytest.approx(3.6, abs=0.05))
    assert question.remedies[0].assumed == {"quantity": "heat", "unit": "MJ/m²"}
    assert site.daily["heat"].iloc[0] == 2.9
    for unit, first in (("MJ/m²", 2.9 / 3.6), ("kWh/m²", 2.9)):
        settled = case("heating-energy", columns=answered(question, unit))
        assert (settled.daily["heat"].iloc[0], settled.log.questions) == (pytest.approx(first), [])
    assert case("heating-energy", equipment={"rail_pipe_w_per_k": 7}).log.questions == []


def test_one_unit_for_all_classes(case):
    (question,) = case("harvest-three-suggested-units.csv").log.questions
    assert [(each.example["unit"], each.assumed) for each in question.remedies] == [("", None)] * 3
    for columns in (answered(question, "g/m²"), {name: {"unit": "g/m²"} for name in answered(question)}):
        site = case("harvest-three-suggested-units.csv", columns=columns)
        assert [site.harvests["harvest"].sum(), site.rejects["harvest"].sum()] == pytest.approx(
            [21.357, 0.164]
        )
        assert (site.harvests["cultivar"].nunique(), site.log.questions) == (1, [])


@pytest.mark.parametrize(
    ("columns", "settings", "unit"),
    [
        ({"Yield class A (kg)": 9e5 * SOME, "Yield class B (kg)": 9e3 * SOME}, {"area_m2": 5000}, "g"),
        ({"Class A (kg/m²)": 900 * SOME, "Waste (kg/m²)": 3 * SOME}, {"area_m2": 100}, ""),
        ({"Heating (kJ)": 3600 * SOME}, {"area_m2": 5000}, "kJ/m²"),
        ({"Heating": 5000 * SOME}, {"area_m2": 5000}, ""),
        ({"Harvest weight": 5 * SOME}, {}, ""),
        ({"Radiation sum": 1500 * SOME}, {}, ""),
        ({"Energy": SOME}, {}, ""),
    ],
)
def test_a_unit_is_offered_only_if_it_is_singled_out(read, days, columns, settings, unit):
    (question,) = read(days(columns), **settings).log.questions
    assert [each.key[-1] for each in question.remedies] == list(columns)
    for each in question.remedies:
        assert (each.example["unit"], each.assumed) == (unit, each.example if unit else None)


def test_a_long_tables_value_can_be_mapped(case):
    site = case(
        "meter-long-name-value-factor.csv", columns={"value": {"quantity": "electricity", "unit": "Wh"}}
    )
    assert site.daily["electricity"].dropna().tolist() == pytest.approx([0.576] * 3)


@pytest.mark.parametrize(
    "code",
    [
        "-2147480000",
        "-2.147E+09",
        "2147483647",
        "-214748364.8",
        "4294967295",
        "65535",
        "3.4028235e38",
        "-9.9e37",
    ],
)
def test_error_codes_are_missing_in_any_column(read, climate, code):
    frame = climate(step="h")[["temp_air"]]
    frame = frame.assign(**{"Zorbex": frame["temp_air"], "Heat meter (kWh/m²)": 50 + np.arange(72) / 10})
    broken = frame.astype(str)
    broken.iloc[30] = code
    site = read(broken)
    assert site.hourly["Zorbex"].dropna().tolist() == frame["Zorbex"].drop(frame.index[30]).tolist()
    assert site.hourly["heat"].dropna().tolist() == pytest.approx([0.1] * 69)
    given = hc.Site.from_frames(broken[["temp_air", "Zorbex"]].astype(float).tz_localize("UTC"))
    assert given.hourly.iloc[30].isna().all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PDF", "HEIC"])
def test_a_picture_is_refused_as_one(write, climate, tmp_path, kind, refused):
    path = tmp_path / "readings.csv"
    if kind == "HEIC":
        path.write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(range(256)))
    else:
        Image.new("RGB", (40, 30), "green").save(path, kind)
    with refused("files.picture", is_pdf=kind == "PDF") as error:
        hc.read(path, "UTC", SiteConfig(encoding="cp1252"))
    assert error.value.message.remedies == ()
    write(climate())
    log = hc.read(tmp_path, "UTC").log
    assert (log.passed_over[str(path)].code, log.questions) == ("files.picture", [])


def test_a_heading_may_start_as_a_bitmap_does(read):
    assert read("BME280 temperature (°C),Time\n20,2024-03-16 10:00\n").hourly["temp_air"].tolist() == [20]


def test_a_stray_cell_that_is_not_declared(case, refused):
    with refused("files.stray_cell", row=1_048_576, column=95):
        case("stray-cell.xlsx")


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_cells_that_are_only_declared_or_formatted_take_no_room(tmp_path):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Time", "temp_air"])
    book.active.append(["2024-03-16 10:00", 20])
    book.active["XFD1048576"].number_format = "0.0"
    book.save(saved)
    (tmp_path / "a.xlsx").write_bytes(saved.getvalue())
    assert b"A1:XFD1048576" in zipfile.ZipFile(saved).read("xl/worksheets/sheet1.xml")
    assert hc.read(tmp_path / "a.xlsx", "UTC").hourly["temp_air"].tolist() == [20]


@pytest.mark.parametrize("has_stray", [False, True])
def test_repeated_rows_of_an_ods_count_only_up_to_its_last_cell(tmp_path, has_stray, refused):
    def row(*texts, skipped=0):
        gap = f'<table:table-cell table:number-columns-repeated="{skipped}"/>' if skipped else ""
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{gap}{''.join(map(cell.format, texts))}</table:table-row>"

    empty = row(skipped=1024).replace("-row>", '-row table:number-rows-repeated="1000000">', 1)
    rows = row("Time", "temp_air") + row("2024-03-16 10:00", 20) + empty + row("x", skipped=39) * has_stray
    content = f'<office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>'
    members = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<a/>"}
    path = zipped(tmp_path / "a.ods", members | {"content.xml": content})
    if has_stray:
        with refused("files.stray_cell", row=1_000_003, column=40):
            hc.read(path, "UTC")
    else:
        assert hc.read(path, "UTC").hourly["temp_air"].tolist() == [20]


def test_a_stray_cell_in_an_xlsb(tmp_path, refused):
    records = struct.pack("<BBI", 0, 4, 999_999) + struct.pack("<BBIId", 5, 16, 39, 0, 1.0)
    with refused("files.stray_cell", row=1_000_000, column=40):
        hc.read(zipped(tmp_path / "a.xlsb", {"xl/worksheets/sheet1.bin": records}), "UTC")


@pytest.mark.parametrize("has_stray", [False, True])
def test_an_xls_is_measured_by_its_cells(tmp_path, has_stray, refused):
    sheet = (book := xlwt.Workbook()).add_sheet("A")
    for place, cell in {(0, 0): "Time", (0, 1): "temp_air", (1, 0): "2024-03-16 10:00", (1, 1): 20}.items():
        sheet.write(*place, cell)
    sheet.write(65_535, 255, "x" if has_stray else None)
    book.save(path := tmp_path / "a.xls")
    if has_stray:
        with refused("files.stray_cell", row=65_536, column=256):
            hc.read(path, "UTC")
    else:
        assert hc.read(path, "UTC").hourly["temp_air"].tolist() == [20]


def test_cells_that_are_packed_in_another_way_are_shown(read, refused):
    with refused("reading.no_numbers", example="21.5/22.0"):
        read("Time,Temp\n" + "".join(f"2024-03-16 {hour}:00,21.5/22.0\n" for hour in range(10, 20)))


def test_a_thermostats_history_may_be_rearranged(shared, read):
    frame = pd.read_csv(shared / "cases/exports/ha-thermostat-and-humidity.csv").iloc[:, ::-1]
    frame.columns = frame.columns.str.replace("_", " ").str.title()
    assert read(frame.to_csv(index=False)).hourly["temp_air"].mean() == pytest.approx(21.95, abs=0.01)
