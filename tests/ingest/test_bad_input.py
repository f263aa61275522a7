import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest

import hortcast as hc
from hortcast.config import config_from, load_config
from hortcast.ingest import limits, survey
from hortcast.ingest.site_file_draft import draft_site_file
from hortcast.messages import Reader, Setting

ROW = b"2024-03-14 10:00,20\n"
BAD_FILES = {
    "empty": (b"", "files.empty_file", {}),
    "spaces": (b" \n\n", "files.empty_file", {}),
    "binary": (np.random.default_rng(0).bytes(5000), "files.not_text", {}),
    "header only": (b"Time,Temp\n", "files.no_rows", {}),
    "no time": (b"Temp,RH\n20,80\n21,81\n", "files.no_time_column", {}),
    "times of day only": (b"Time,Temp\n10:00,20\n11:00,21\n", "files.no_time_column", {}),
    "no numbers": (b"Time,Note\n2024-03-14 10:00,fine\n", "reading.no_numbers", {}),
    "cut gzip": (gzip.compress(b"Time,Temp\n" + ROW * 99)[:-20], "files.cannot_open", {}),
    "cut Parquet": (b"PAR1" + ROW, "files.bad_parquet", {}),
    "cut workbook": (b"PK\x03\x04" + ROW, "files.bad_workbook", {}),
    "cut JSON": (b'[{"time": "2024-03-14 10:00", "temp": 2', "files.bad_json", {}),
    "deep JSON": (b"[" * 100_000, "files.bad_json", {}),
    "half a character in a key": (
        b'[{"time": "2024-03-14 10:00", "a\\ud800": 2}]',
        "files.broken_character",
        {},
    ),
    "half a character in a value": (b'{"error": true, "reason": "\\uDC00"}', "files.broken_character", {}),
    "an error reply": (
        b'{"error": true, "reason": "Latitude is wrong"}',
        "files.error_reply",
        {"reason": "Latitude is wrong"},
    ),
    "unquoted decimal commas": (
        b"Time,Temp,RH\n" + b"2024-03-14 10:00,20,5,80,2\n" * 3,
        "files.shifted_rows",
        {"count": 3},
    ),
    "an unclosed quote": (
        b"Time,Temp\n" + ROW * 70 + b'2024-03-14 10:00,"20\n' + ROW * 70,
        "files.unclosed_quote",
        {},
    ),
    "mixed units": (
        b"Date,Harvest\n2024-03-14,500 g\n2024-03-15,1.2 kg\n",
        "files.mixed_units",
        {"units": ["g", "kg"]},
    ),
    "too many columns": (b"Time" + b",x" * 2000 + b"\n" + ROW, "files.limit_of_columns", {"limit": 2000}),
    "too long a span": (b"Time,Temp\n1970-01-01 00:00,20\n" + ROW, "quality.too_long_a_span", {"years": 30}),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_the_file_and_the_cause_are_named(tmp_path, case, refused):
    content, code, values = BAD_FILES[case]
    (tmp_path / "export.csv").write_bytes(content)
    with refused(code, **values) as error:
        hc.read(tmp_path / "export.csv", "UTC")
    assert error.value.message.startswith(str(tmp_path / "export.csv"))
    assert Reader("page").words(error.value.message).startswith("export.csv")


def test_half_a_character_is_refused_however_it_is_spelt(read, refused):
    for table in (
        {"name": "\ud800"},
        {"columns": {"a\udfff": "keep"}},
        {"risks": {"cold": {"label": "\ud800"}}},
    ):
        with refused("config.broken_character"):
            config_from(table)
    with refused("files.not_text", encoding="utf-7"):
        read("Time,a+2AA-\n2024-03-14 10:00,20\n", encoding="utf-7")
    assert list(read('[{"time": "2024-03-14 10:00", "\\ud83c\\udf45": 2}]').hourly) == ["🍅"]


def test_the_headings_are_offered_for_the_time_column(read, refused):
    rows = "Trial 7\nZorbex flow,Temp\n45365,20\n45366,21\n"
    with refused("files.no_time_column") as error:
        read(rows)
    assert error.value.message.remedies == (
        Setting(("time_column",), "Time", ["Trial 7", "Zorbex flow", "Temp"]),
    )
    assert len(read(rows, time_column="Zorbex flow").daily) == 2


def test_missing_paths_and_empty_folders(tmp_path, refused):
    with refused("files.no_such_path", file="absent.csv"):
        hc.read(tmp_path / "absent.csv", "UTC")
    with refused("files.empty_folder"):
        hc.read(tmp_path, "UTC")


def test_decompression_stops_at_the_limit(tmp_path, monkeypatch, refused):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 500_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(ROW * 1_000_000))
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", ROW * 1_000_000)
    for path in tmp_path.iterdir():
        tracemalloc.start()
        with refused("files.limit_of_unpacked", where=path.name):
            hc.read(path, "UTC")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 5_000_000


def test_a_stray_cell_in_a_sheets_far_corner(tmp_path, refused):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "Time", "x"
    book.save(tmp_path / "far.xlsx")
    with refused("files.limit_of_sheet"):
        hc.read(tmp_path / "far.xlsx", "UTC")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_site_file_as_people_type_it(write, encoding):
    text = 'TimeZone = " europe/amsterdam"\r\nArea-M2 = 96\r\ncompartment = 2\r\n[Columns]\r\n'
    text += '"Tª (°F)" = "Temp Air"\r\n'
    config = load_config(write(text, "site.toml", encoding))
    assert (config.timezone, config.area_m2, config.compartment) == ("Europe/Amsterdam", 96, "2")
    assert config.columns["Tª (°F)"].quantity == "temp_air"


@pytest.mark.parametrize(
    ("text", "code", "values"),
    [
        ("version = 2", "config.other_version", {"version": 2}),
        ('timzone = "UTC"', "config.no_such_key", {"name": "timzone", "close": ["timezone"]}),
        ("timezone = Europe/Amsterdam", "config.bad_toml", {}),
        ('timezone = "Europe/Amsterdm"', "config.not_a_zone", {"example": "Europe/Amsterdam"}),
        ("area_m2 = -5", "config.type_greater_than", {"key": ["area_m2"], "bound": 0, "given": -5}),
        ("area_m2 = 10\narea_ft2 = 100", "config.area_twice", {}),
        ('encoding = "klingon"', "config.not_an_encoding", {"name": "klingon"}),
        (
            '[columns]\nT = "temperature"',
            "config.not_a_quantity",
            {"key": ["columns", "T", "quantity"], "close": ["temp_substrate", "temp_air", "temp_leaf"]},
        ),
        ('[columns]\nT = "temp_air"\ntimezone = "UTC"', "config.misplaced", {"key": "timezone"}),
    ],
)
def test_a_faulty_site_file(write, text, code, values, refused):
    with refused(code, file="site.toml", **values):
        load_config(write(text, "site.toml"))


def test_site_file_entries_that_do_not_fit_the_exports(read, refused):
    rows = "Time,Temp (°C)\n2024-03-14 10:00,20\n"
    with refused("columns.unknown_unit", unit="furlongs"):
        read(rows, columns={"Temp": {"unit": "furlongs"}})
    with refused("columns.unsuitable_unit", quantity="co2"):
        read(rows, columns={"Temp": "co2"})
    with refused("reading.idle_column", column="Tmep", near="Temp"):
        read(rows, columns={"Tmep": "temp_out"})


def test_a_site_file_in_the_folder_is_used_and_options_win(write, tmp_path):
    write("Time,Temp\n2024-03-14 10:00,20\n")
    write('timezone = "Asia/Seoul"', "site.toml")
    assert hc.read(tmp_path).hourly.index[0].hour == 1
    assert hc.read(tmp_path, "UTC").hourly.index[0].hour == 10


@pytest.mark.parametrize(
    ("rows", "name", "value"),
    [
        ("Time,field1\n2024-03-14 10:00,20\n", "temp_air", 20),
        (
            "Time,Temp\n" + "".join(f"2024-03-14 {hour:02}:00,{200 + hour}\n" for hour in range(24)),
            "temp_air",
            20,
        ),
        ("Time,Temp Zorbex,Temp Quux\n2024-03-14 10:00,20,25\n", "temp_air", 20),
        ("Time,Energy (MJ/m²),Temp\n2024-03-14 10:00,3.6,20\n", "heat", 1),
        ("Time,Temp,Wind (m/s)\n2024-03-14 10:00,20,3\n", "temp_air", 20),
    ],
)
def test_the_line_in_a_message_settles_it(write, rows, name, value):
    path = write(rows)
    site = survey(path, "UTC")
    (message,) = site.log.problems + site.log.questions
    lines = "\n".join(remedy.line for remedy in message.remedies)
    settled = hc.read(path, config=write(draft_site_file(site) + lines, "settings.toml"))
    assert (settled.hourly[name].iloc[0], settled.log.questions) == (pytest.approx(value), [])
