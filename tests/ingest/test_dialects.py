"""A random site, written in a random dialect, reads back the same."""

import csv
import gzip
import io
import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest

import hortcast as hc

# Time, date, then the columns of the `climate` fixture.
LANGUAGES = [
    (
        "cp1252",
        "Time",
        "Date",
        "Air temperature",
        "Relative humidity",
        "CO2",
        "Outside temperature",
        "Global radiation",
    ),
    ("cp1252", "Tijd", "Datum", "Kastemperatuur", "RV kas", "CO2 gemeten", "Buitentemperatuur", "Straling"),
    (
        "cp1252",
        "Uhrzeit",
        "Datum",
        "Innentemperatur",
        "Luftfeuchte",
        "CO2-Gehalt",
        "Außentemperatur",
        "Globalstrahlung",
    ),
    (
        "cp1252",
        "Tid",
        "Dato",
        "Væksthustemperatur",
        "Luftfugtighed",
        "CO2 målt",
        "Udetemperatur",
        "Indstråling",
    ),
    (
        "cp1252",
        "Hora",
        "Fecha",
        "Temperatura interior",
        "Humedad relativa",
        "CO2",
        "Temperatura exterior",
        "Radiación",
    ),
    (
        "cp1252",
        "Heure",
        "Date",
        "Température serre",
        "Hygrométrie",
        "Taux de CO2",
        "Température extérieure",
        "Rayonnement",
    ),
    ("cp949", "시간", "날짜", "내부온도", "내부습도", "잔존CO2", "외부온도", "일사량"),
]
TEMPERATURES = [("°C", 1, 0), ("°F", 1.8, 32), ("K", 1, 273.15), ("0.1 °C", 10, 0)]
DATES = ["%Y-%m-%d", "%d-%m-%Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%Y/%m/%d", "%d %b %Y"]
TIMES = ["%H:%M", "%H:%M:%S", "%I:%M:%S %p"]
ZONES = ["Europe/Amsterdam", "America/Chicago", "Asia/Seoul", "Australia/Adelaide", "Asia/Kolkata"]
STARTS = ["2024-03-09", "2024-03-30", "2024-04-05", "2024-10-26", "2024-11-02", "2023-12-30", "2024-06-14"]


def random_site(chance, climate):
    zone, step = chance.choice(ZONES), chance.choice(["5min", "15min", "h"])
    start = pd.Timestamp(chance.choice(STARTS), tz=zone)
    truth = climate(start.tz_localize(None), 3, step, chance.randrange(1000))
    truth.index = pd.date_range(start, periods=len(truth), freq=step)
    return truth.mask(np.random.default_rng(chance.randrange(1000)).random(truth.shape) < 0.03), zone


def random_columns(chance, truth, names):
    """Each column as its name, unit and cells."""
    _, time, date, *measured = names
    scales = [chance.choice(TEMPERATURES), chance.choice([("%", 1, 0), ("fraction", 0.01, 0)]), ("ppm", 1, 0)]
    scales += [chance.choice(TEMPERATURES), chance.choice([("W/m²", 1, 0), ("kW/m2", 0.001, 0)])]
    columns = [
        (name, unit, (truth[column] * factor + zero).round(6).tolist())
        for name, column, (unit, factor, zero) in zip(measured, truth, scales, strict=True)
    ]
    days, clock = truth.index.strftime(chance.choice(DATES)), truth.index.strftime(chance.choice(TIMES))
    serial = (truth.index.tz_localize(None) - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    columns += chance.choice(
        [
            [(date, "", list(days)), (time, "", list(clock))],
            [(chance.choice([time, date, ""]), "", list(days + " " + clock))],
            [(time, "", [moment.isoformat() for moment in truth.index])],
            [(time, "", np.round(serial, 6).tolist())],
            [(time, "", [int(moment.timestamp()) for moment in truth.index])],
        ]
    )
    chance.shuffle(columns)
    return columns


def random_header(chance, columns):
    names, units, _ = zip(*columns, strict=True)
    brackets = chance.choice(["{} ({})", "{} [{}]"])
    joined = [brackets.format(name, unit) if unit else name for name, unit in zip(names, units, strict=True)]
    compartments = ["Afd 3" if unit and unit[-1] in "%n" else "" for unit in units]
    title = chance.choice([[], [["Export"], []], [["Site:", "Trial"], ["Exported:", "2025-01-31 08:00"], []]])
    return [*title, *chance.choice([[joined], [names, units], [names, compartments, units]])]


def write_table(chance, path, header, rows, legacy_encoding):
    kind = chance.choice(["csv"] * 4 + ["csv.gz", "xlsx"])
    path = path.with_suffix(f".{kind}")
    if kind == "xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [*header, *rows]:
            sheet.append([None if cell != cell else cell for cell in row])
        book.save(path)
        return
    delimiter, decimal = chance.choice([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")])
    missing = chance.choice(["", "NaN", "--", "NAN", "-9999"])
    cells = [
        [
            missing if cell != cell else str(cell).replace(".", decimal) if isinstance(cell, float) else cell
            for cell in row
        ]
        for row in rows
    ]
    cells.insert(chance.randrange(len(cells)), chance.choice([[], [""] * len(rows[0])]))
    text = io.StringIO()
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(
        text, delimiter=delimiter, quoting=quoting, lineterminator=chance.choice(["\n", "\r\n"])
    ).writerows([*header, *cells])
    content = text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", legacy_encoding]))
    path.write_bytes(gzip.compress(content) if kind == "csv.gz" else content)


@pytest.mark.parametrize("seed", range(120))
def test_a_random_dialect_reads_back_the_same(climate, tmp_path, seed):
    chance = random.Random(seed)
    truth, zone = random_site(chance, climate)
    names = chance.choice(LANGUAGES)
    columns = random_columns(chance, truth, names)
    header, rows = random_header(chance, columns), list(zip(*(cells for *_, cells in columns), strict=True))
    cut = len(rows) * 2 // 3
    for number, part in enumerate(chance.choice([[rows], [rows[: cut + 5], rows[cut:]]])):
        write_table(chance, tmp_path / f"part{number}", header, part[:: chance.choice([1, -1])], names[0])
    site = hc.read(tmp_path, zone)
    expected = truth.resample("h").mean().tz_convert("UTC")
    pd.testing.assert_frame_equal(site.hourly, expected, check_names=False, check_freq=False, atol=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(climate, tmp_path, seed):
    chance = random.Random(seed)
    frame = climate(days=1, step="h").assign(
        **{"Heat meter (kWh/m²)": np.arange(24.0), "Harvest (kg/m²)": 0.1}
    )
    sound = [
        frame.to_csv(),
        frame.melt(ignore_index=False).to_csv(sep=";"),
        json.dumps(frame.reset_index().astype(str).to_dict("records")),
    ]
    outcomes = []
    for _ in range(6):
        text = chance.choice(sound)
        for _ in range(chance.randrange(1, 4)):
            start = chance.randrange(chance.choice([120, len(text) + 1]))
            text = (
                text[:start]
                + chance.choice(['"', ",", ";", "\n", "9", "-", "é", "", "\t", "1e999"])
                + text[start + chance.choice([0, 1, 30, 5000]) :]
            )
        (tmp_path / "export.csv").write_text(text, encoding="utf-8")
        try:
            outcomes.append(len(hc.read(tmp_path / "export.csv", "UTC").hourly) < 30 * 9000)
        except hc.InputError as error:
            outcomes.append("export.csv" in str(error))
    assert all(outcomes)
