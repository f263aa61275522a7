import gzip
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest

import hortcast as hc
from hortcast import InputError
from hortcast.config import load_config
from hortcast.ingest import limits, survey
from hortcast.ingest.site_file_draft import draft_site_file

ROW = b"2024-03-14 10:00,20\n"
BAD_FILES = {
    "empty": (b"", "is empty"),
    "spaces": (b" \n\n", "is empty"),
    "binary": (np.random.default_rng(0).bytes(5000), "binary"),
    "header only": (b"Time,Temp\n", "no rows of data"),
    "no time": (b"Temp,RH\n20,80\n21,81\n", "no time column"),
    "times of day only": (b"Time,Temp\n10:00,20\n11:00,21\n", "no time column"),
    "no numbers": (b"Time,Note\n2024-03-14 10:00,fine\n", "no column holds numbers"),
    "cut gzip": (gzip.compress(b"Time,Temp\n" + ROW * 99)[:-20], "cannot be opened"),
    "cut Parquet": (b"PAR1" + ROW, "Parquet"),
    "cut workbook": (b"PK\x03\x04" + ROW, "workbook"),
    "cut JSON": (b'[{"time": "2024-03-14 10:00", "temp": 2', "not valid JSON"),
    "deep JSON": (b"[" * 100_000, "not valid JSON"),
    "an error reply": (b'{"error": true, "reason": "Latitude is wrong"}', "Latitude is wrong"),
    "unquoted decimal commas": (b"Time,Temp,RH\n" + b"2024-03-14 10:00,20,5,80,2\n" * 3, "decimal commas"),
    "an unclosed quote": (b"Time,Temp\n" + ROW * 70 + b'2024-03-14 10:00,"20\n' + ROW * 70, "quote"),
    "mixed units": (b"Date,Harvest\n2024-03-14,500 g\n2024-03-15,1.2 kg\n", "different units"),
    "too many columns": (b"Time" + b",x" * 2000 + b"\n" + ROW, "2,000 columns"),
    "too long a span": (b"Time,Temp\n1970-01-01 00:00,20\n" + ROW, "limit is 30 years"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_the_file_and_the_cause_are_named(tmp_path, case):
    content, cause = BAD_FILES[case]
    (tmp_path / "export.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"export\.csv.*{cause}"):
        hc.read(tmp_path / "export.csv", "UTC")


def test_missing_paths_and_empty_folders(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        hc.read(tmp_path / "absent.csv", "UTC")
    with pytest.raises(InputError, match="holds no CSV"):
        hc.read(tmp_path, "UTC")


def test_decompression_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 500_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(ROW * 1_000_000))
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", ROW * 1_000_000)
    for path in tmp_path.iterdir():
        tracemalloc.start()
        with pytest.raises(InputError, match="once decompressed"):
            hc.read(path, "UTC")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 5_000_000


def test_a_stray_cell_in_a_sheets_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "Time", "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="cells in a sheet"):
        hc.read(tmp_path / "far.xlsx", "UTC")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_site_file_as_people_type_it(write, encoding):
    text = 'TimeZone = " europe/amsterdam"\r\nArea-M2 = 96\r\ncompartment = 2\r\n[Columns]\r\n'
    text += '"Tª (°F)" = "Temp Air"\r\n'
    config = load_config(write(text, "site.toml", encoding))
    assert (config.timezone, config.area_m2, config.compartment) == ("Europe/Amsterdam", 96, "2")
    assert config.columns["Tª (°F)"].quantity == "temp_air"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "version 2"),
        ('timzone = "UTC"', "no key 'timzone'.*timezone"),
        ("timezone = Europe/Amsterdam", "straight quotes"),
        ('timezone = "Europe/Amsterdm"', "Europe/Amsterdam"),
        ("area_m2 = -5", "area_m2.*greater than 0"),
        ('encoding = "klingon"', "not an encoding"),
        ('[columns]\nT = "temperature"', "columns.T.*temp_air"),
        ('[columns]\nT = "temp_air"\ntimezone = "UTC"', "under \\[columns"),
    ],
)
def test_a_faulty_site_file(write, text, cause):
    with pytest.raises(InputError, match=rf"site\.toml.*{cause}"):
        load_config(write(text, "site.toml"))


def test_site_file_entries_that_do_not_fit_the_exports(read):
    rows = "Time,Temp (°C)\n2024-03-14 10:00,20\n"
    with pytest.raises(InputError, match="'furlongs', which is not known"):
        read(rows, columns={"Temp": {"unit": "furlongs"}})
    with pytest.raises(InputError, match="no unit of co2"):
        read(rows, columns={"Temp": "co2"})
    with pytest.raises(InputError, match=r"'Tmep', which is in none.*mean 'Temp "):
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
    line = re.search(r'(columns|files)\.".*', message)[0]
    settled = hc.read(path, config=write(draft_site_file(site) + line, "settings.toml"))
    assert (settled.hourly[name].iloc[0], settled.log.questions) == (pytest.approx(value), [])
