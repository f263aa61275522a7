"""Every file, column and row ends as used, merged, kept or left out, with a reason."""

import random
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.ingest import survey
from hortcast.messages import Message

EXTRAS = {
    "Read_NO": lambda rows, chance: 1 + 2 * np.arange(rows),
    "Remark": lambda rows, chance: [chance.choice(["", "", "door open"]) for _ in range(rows)],
    "Spare": lambda rows, chance: np.nan,
    "Battery (V)": lambda rows, chance: 3.6,
    "Zorbex": lambda rows, chance: np.sin(np.arange(rows)).round(2),
    "Temp max": lambda rows, chance: 30.5,
    "Temperature": lambda rows, chance: 19 + np.sin(np.arange(rows)).round(1),
    "Heat (kWh)": lambda rows, chance: 10 + np.cos(np.arange(rows)).round(1),
    "Afd 2 lamps (%)": lambda rows, chance: 50.0,
    "Gas": lambda rows, chance: 3.5,
}


def messy_table(chance, climate, start):
    """Lines of text with faulty rows among them, and the columns' names."""
    frame = climate(start, days=3, step="h").iloc[:, : chance.randrange(1, 6)]
    for name in chance.sample(list(EXTRAS), chance.randrange(5)):
        frame[name] = EXTRAS[name](len(frame), chance)
    if chance.random() < 0.4:
        key = chance.choice(["House", "Device", "Zorbex code"])
        frame = pd.concat([frame.assign(**{key: name}) for name in ("1", "2")])
    header, *lines = frame.to_csv().splitlines()
    commas = header.count(",")
    faults = [lines[3], "Total" + ",5" * commas, "1970-01-01 00:00:00" + lines[5][19:], lines[7] + ",9"]
    for fault in chance.sample(faults, chance.randrange(4)):
        lines.insert(chance.randrange(20, len(lines)), fault)
    return [header, *lines], ["Time", *frame.columns]


@pytest.mark.parametrize("seed", range(40))
def test_the_account_adds_up(write, climate, tmp_path, seed):
    chance, tables = random.Random(seed), {}
    for month in range(1, chance.randrange(2, 5)):
        lines, columns = messy_table(chance, climate, f"2024-0{month}-13")
        path = write("\n".join(lines) + "\n", chance.choice(["", f"2024-0{month}/"]) + f"part{month}.csv")
        tables[str(path)] = len(lines) - 1, columns
    for name in chance.sample(
        ["notes.txt", "photo.jpg", ".hidden.csv", "2024-01/report.html", "summary.json"], 2
    ):
        write("Nothing here", name)
    site = survey(
        tmp_path,
        "UTC",
        SiteConfig(area_m2=chance.choice([None, 500])),
        "2" if "House" in str(tables) else None,
    )
    log = site.log

    on_disk = {str(path) for path in tmp_path.rglob("*") if path.is_file()}
    assert Counter([*(entry.file for entry in log.files), *log.passed_over]) == Counter(on_disk)
    assert all(log.passed_over.values())
    for entry in log.files:
        rows, columns = tables[entry.file]
        counts = entry.row_counts()
        assert sum(count.count for count in counts) == rows
        assert all(count.count > 0 and (count.reason or count.fate == "used") for count in counts)
        listed = Counter(each.column for each in log.columns if each.file == entry.file)
        assert set(columns) <= set(listed)
    assert all(entry.detail for entry in log.columns if entry.fate != "used")
    named = {entry.name for entry in log.columns if entry.fate != "left out"} - {"time", "label", "values"}
    assert named == set(site.hourly)


def test_a_folder_beside_an_old_report_is_read(write, climate, tmp_path):
    write(climate("2024-03-13"), "2024-03/climate.csv")
    write(climate("2024-04-13"), "2024-04/climate.csv")
    write("<p>my notes</p>", "2024-04/report.html")
    write("time,variable,q50\n2024-04-20T00:00Z,temp_air,30\n", "2024-04/forecast-climate.csv")
    site = hc.read(tmp_path, "UTC")
    assert site.hourly["temp_air"].count() == 144
    assert sorted(Path(file).name for file in site.log.passed_over) == ["forecast-climate.csv", "report.html"]


def test_inspect_shows_the_fate_of_files_columns_and_rows(hortcast, write, climate, tmp_path):
    frame = climate().assign(Read_NO=np.arange(288))
    write(frame.to_csv() + "Average,1,2,3,4,5,6\n")
    write("", "photo.jpg")
    shown = " ".join(hortcast("inspect", tmp_path, "--timezone", "UTC").stdout.split())
    for text in (
        f"photo.jpg {Message('files.other_ending')}",
        f"Read_NO {Message('columns.bookkeeping')}",
        "288 used",
        f"1 left out {Message('times.unreadable')}",
    ):
        assert text in shown


def test_a_zip_archive_is_a_folder(climate, tmp_path):
    truth = climate()
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("house/climate.csv", truth.iloc[:, :3].to_csv())
        archive.writestr("house/station/weather.csv", truth.iloc[:, 3:].to_csv())
        archive.writestr("house/site.toml", 'timezone = "UTC"\nname = "Zipped"')
        archive.writestr("house/photo.jpg", "")
        archive.writestr("__MACOSX/house/._climate.csv", "")
    site = hc.read(tmp_path / "export.zip")
    assert site.hourly.to_numpy() == pytest.approx(truth.resample("h").mean().to_numpy())
    assert (site.config.name, [Path(file).name for file in site.log.passed_over]) == ("Zipped", ["photo.jpg"])
    assert hc.read(tmp_path, "UTC").hourly.equals(site.hourly)


def test_a_dataframe_reads_as_its_file_does(write, climate, refused):
    frame = climate().set_axis(["Kastemperatuur", "RV", "CO2", "Outside temp (°C)", "Straling"], axis=1)
    expected, before = hc.read(write(frame), "Europe/London").hourly, frame.copy()
    as_text = frame.reset_index().astype(str)
    for given in (frame, frame.rename_axis(None), frame.reset_index(), as_text, [frame[:100], frame[100:]]):
        pd.testing.assert_frame_equal(hc.read(given, "Europe/London").hourly, expected)
    assert hc.read(frame.tz_localize("Europe/London")).timezone == "Europe/London"
    assert frame.equals(before)
    with refused("files.no_time_column", file="DataFrame"):
        hc.read(frame.reset_index(drop=True), "UTC")
