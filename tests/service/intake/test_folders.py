"""A watched folder, whose files grow, are replaced, and are half written."""

import os
import re

import pandas as pd
import pytest

from hortcast.connections import folder as folders


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


@pytest.fixture
def write(folder, greenhouse):
    """Write a file at the service's time."""

    def write(name, content):
        text = content if isinstance(content, str | bytes) else content.to_csv()
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        os.utime(folder / name, (greenhouse.now.timestamp(),) * 2)

    return write


def test_a_growing_file_is_read_once_through_a_restart_and_forecast(house, greenhouse, folder, write):
    write("log.csv", greenhouse.rows(0, 96))
    state = house.connect(kind="folder", path=str(folder))
    assert (state["state"], [it["name"] for it in state["found"]]) == ("ok", ["log.csv"])
    write("log.csv", greenhouse.rows(0, 97))
    house.wait()
    write("log.csv", greenhouse.rows(0, 99))
    house.restart()
    house.wait()
    assert [made["connection"] for made in house.imports] == ["logger"] * 3
    house.assert_is_as_if_posted(greenhouse.rows(0, 99))
    forecast = house.service.get("/sites/north/forecast/climate").json()
    assert pd.Timestamp(forecast["origin"]) == greenhouse.at(99)
    assert [path.name for path in folder.iterdir()] == ["log.csv"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_half_written_number_is_never_a_reading(house, greenhouse, folder, write, encoding):
    rows = greenhouse.rows(0, 30).iloc[:, :2]
    text = rows.to_csv()
    write("log.csv", text[: text.rindex(",") + 2].encode(encoding))
    house.connect(kind="folder", path=str(folder))
    assert len(house.readings) == len(rows) - 1
    write("log.csv", text.encode(encoding))
    house.wait()
    house.assert_is_as_if_posted(rows)
    assert not any(made["corrected"] for made in house.imports)


def test_a_last_line_without_its_end_counts_once_the_file_is_at_rest(house, greenhouse, folder, write):
    rows = greenhouse.rows(0, 30).iloc[:, :2]
    write("log.csv", rows.to_csv().rstrip())
    house.connect(kind="folder", path=str(folder))
    house.wait()
    house.assert_is_as_if_posted(rows)


def test_files_that_are_replaced_or_come_by_the_day_make_one_record(house, greenhouse, folder, write):
    write("latest.csv", greenhouse.rows(0, 24))
    house.connect(kind="folder", path=str(folder))
    write("latest.csv", greenhouse.rows(20, 48))
    house.wait()
    write("day 2024-01-03.csv", greenhouse.rows(48, 72))
    write("day 2024-01-04.csv", greenhouse.rows(72, 96))
    (folder / "latest.csv").unlink()
    assert house.wait()["state"] == "ok"
    house.assert_is_as_if_posted(greenhouse.rows(0, 96))


def test_only_the_end_of_a_long_file_is_read_again(house, greenhouse, folder, write, monkeypatch):
    monkeypatch.setattr(folders, "_REPEATED", 2000)
    title = "Climate of the north house\n\n"
    write("log.csv", title + greenhouse.rows(0, 96).to_csv())
    house.connect(kind="folder", path=str(folder))
    write("log.csv", title + greenhouse.rows(0, 98).to_csv())
    house.wait()
    assert pd.Timestamp(house.imports[0]["from"]) > greenhouse.at(80)
    house.assert_is_as_if_posted(greenhouse.rows(0, 98))


def test_a_half_copied_workbook_waits_without_a_complaint(house, greenhouse, folder, write, tmp_path):
    (rows := greenhouse.rows(0, 30).iloc[:, :2]).to_excel(tmp_path / "whole.xlsx")
    whole = (tmp_path / "whole.xlsx").read_bytes()
    write("log.xlsx", whole[: len(whole) // 2])
    assert house.connect(kind="folder", path=str(folder))["state"] == "waiting"
    write("log.xlsx", whole)
    assert house.wait()["state"] == "ok"
    house.assert_is_as_if_posted(rows)


def test_another_houses_file_is_asked_about_while_the_rest_go_on(house, greenhouse, folder, write):
    other = greenhouse.climate.iloc[800:1184, :2] - [6, 20]
    own = greenhouse.rows(0, 100).iloc[:, :2]
    write("north.csv", own.iloc[: len(other)])
    house.connect(kind="folder", path=str(folder))
    write("south.csv", other.set_axis(own.index[: len(other)]))
    write("north.csv", own)
    state = house.wait()
    assert (state["state"], [it["part"] for it in state["refused"]]) == ("asking", ["south.csv"])
    reply = house.service.post(f"{house.address}/answers", json={"part": "south.csv", "answer": "skip"})
    assert reply.json()["state"] == "ok"
    house.restart()
    assert house.wait()["state"] == "ok"
    house.assert_is_as_if_posted(own)


def test_a_folder_that_goes_missing_is_told_in_the_status_until_it_is_back(house, greenhouse, folder, write):
    write("log.csv", greenhouse.rows(0, 96))
    house.connect(kind="folder", path=str(folder))
    folder.rename(away := folder.with_name("away"))
    state = house.wait()
    assert (state["state"], "no such folder" in state["error"]) == ("failing", True)
    house.wait(), house.wait(35)
    status = house.service.get("/sites/north/forecast/climate").json()["status"]
    assert status["state"] == "partly_blind"
    assert any("logger" in reason and "no such folder" in reason for reason in status["reasons"])
    away.rename(folder)
    assert house.wait(15)["state"] == "ok"
    assert "fails" not in house.service.get("/sites/north/forecast/climate").text


def test_what_was_undone_is_not_fetched_again(house, greenhouse, folder, write):
    house.service.send_rows(posted := greenhouse.rows(0, 48))
    before = house.readings
    write("log.csv", greenhouse.rows(48, 72))
    house.connect(kind="folder", path=str(folder))
    write("log.csv", greenhouse.rows(48, 90))
    house.wait()
    last, first, _ = (made["id"] for made in house.imports)
    page = house.service.get("/sites/north/setup").text
    assert re.findall(r'data-import="(.*?)"', page) == [f"{last}?since={first}", "1"]
    assert house.service.delete(f"/sites/north/imports/{last}?since={first}").status_code == 204
    house.wait()
    pd.testing.assert_frame_equal(house.readings, before)
    write("other.csv", greenhouse.rows(96, 120))
    house.wait()
    assert house.service.delete(f"{house.address}?undo=true").status_code == 204
    assert house.service.get(house.address).status_code == 404
    house.assert_is_as_if_posted(posted)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "folder", "path": "exports"}, "whole path"),
        ({"kind": "folder", "path": "/no/such/folder"}, "no such folder"),
        ({"kind": "folder"}, "path"),
        ({"kind": "ftp"}, "kind is"),
        ({"kind": "mqtt", "url": "127.0.0.1:1883", "topics": ["a"]}, "mqtt://"),
        ({"kind": "mqtt", "url": "mqtt://127.0.0.1:1", "topics": ["a/#/b"]}, "no MQTT topic"),
        ({"kind": "http", "url": "file:///export.csv"}, "http://"),
        ({"kind": "http", "url": "http://127.0.0.1:1/{day}"}, "blanks"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_cause(service, settings, words):
    reply = service.put("/sites/north/connections/logger", json=settings)
    assert reply.status_code == 422
    assert words in reply.json()["detail"]
    assert service.get("/sites").json() == []
