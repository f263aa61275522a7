import json
import logging
import sqlite3
from contextlib import closing

import pytest

from hortcast.service.store import schema
from hortcast.service.store.database import FILE_NAME


@pytest.fixture
def calls(farm, loopback):
    """Has the service call a webhook, and gives the calls of one name."""
    loopback.replies = [(200, b"")]
    farm.restart(webhook=loopback.address + "secret-path")
    return lambda name: [
        call for request in loopback.requests if (call := json.loads(request.body))["name"] == name
    ]


def test_it_is_called_once_a_night_for_a_risk_and_when_that_is_over(farm, calls, loopback):
    farm.limit("chill", variable="temp_air", below=0)
    assert calls("chill") == []
    farm.limit("chill", below=40)
    (call,) = calls("chill")
    risk = next(
        risk for risk in farm.service.get("/sites/north/risks").json()["risks"] if risk["name"] == "chill"
    )
    origin = "2025-01-17T00:00:00+01:00"
    about = {"version": 1, "id": f"north/chill/{origin}", "site": "north", "origin": origin}
    assert call == call | about | {key: risk[key] for key in ("label", "probability", "statement", "limit")}
    assert call["status"]["state"] == "untested"
    farm.go(1)
    farm.restart(webhook=loopback.address)
    farm.go(10)
    assert len(calls("chill")) == 1
    farm.go(1)  # noon
    assert len(calls("chill")) == 2

    farm.limit("chill", below=0)
    assert [call["probability"] for call in calls("over") if call["risk"] == "chill"] == [None]
    farm.go(9, is_fed=False)
    farm.limit("chill", below=40)
    assert len(calls("chill")) == 2  # stale data raises no alarm
    assert [call["status"]["state"] for call in calls("status")] == ["stale"]


def test_a_call_that_fails_is_tried_again_after_a_restart_and_its_address_is_not_logged(
    farm, calls, loopback, caplog
):
    caplog.set_level(logging.DEBUG)
    loopback.replies, loopback.requests[:] = [(503, b"")], []
    farm.limit("chill", variable="temp_air", below=40)
    farm.restart(webhook=loopback.address + "secret-path")
    assert len(loopback.requests) == 1  # the pause outlives the restart
    farm.limit("chill", below=0)
    loopback.replies = [(200, b"")]
    farm.wait(5)
    assert [json.loads(request.body)["name"] for request in loopback.requests] == ["chill", "chill", "over"]
    assert ("status 503" in caplog.text, "secret-path" in caplog.text) == (True, False)


def test_a_call_that_is_turned_down_does_not_block_the_rest(farm, calls, loopback):
    farm.limit("chill", variable="temp_air", below=40)
    loopback.replies = [*3 * [(400, b"")], (200, b"")]
    farm.limit("chill", below=0)
    farm.limit("chill", below=40)
    for _ in range(2):
        farm.wait(20)
    assert (len(calls("over")), len(calls("chill"))) == (3, 2)


@pytest.mark.parametrize("state", ["watched", "partly_blind", "stale"])
def test_what_an_earlier_release_sent_is_not_sent_again(farm, loopback, tmp_path, state):
    loopback.replies = [(200, b"")]
    farm.limit("chill", variable="temp_air", below=40)
    if state == "partly_blind":
        farm.service.send_rows(farm.rows(farm.hour, farm.hour + 8).iloc[:, :1])
    if state == "stale":
        farm.go(5, is_fed=False)
    every = farm.service.get("/sites/north/risks").json()["risks"]
    risks = [risk["name"] for risk in every if risk["probability"] >= 0.5]
    farm.settle()
    with closing(sqlite3.connect(tmp_path / "store" / FILE_NAME)) as store, store:
        store.execute("CREATE TABLE alerts (site, risk)")
        store.executemany(
            "INSERT INTO alerts VALUES (1, ?)", [(name,) for name in (*risks, f"status: {state}")]
        )
        tables = (schema.files(schema.__package__) / "tables/messages.sql").read_text()
        store.executescript("DELETE FROM watched_sites;\n" + tables[tables.index("-- Until version 5") :])
    farm.restart(webhook=loopback.address)
    assert loopback.requests == []
    farm.hour = 0
    farm.go(110)
    names = {json.loads(request.body)["name"] for request in loopback.requests}
    assert ("status" in names, "chill" in names) == (state != "watched", state != "stale")
