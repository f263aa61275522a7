"""What an owner gives the service to reach others with comes back in no answer and no log."""

import logging
import re
from contextlib import closing

import pytest
from fastapi.routing import iter_route_contexts

from hortcast.service.store import backups
from hortcast.service.store.database import FILE_NAME, Store
from hortcast.service.work.worker import logger

OWNERS_ALONE = ("127.0.0.1", "private-folder")


@pytest.fixture
def connected(without_replays, service, greenhouse, loopback, broker, tmp_path, caplog):
    """A house with sources and receivers that worked and now fail. Each of their secrets starts with `hush`."""
    caplog.set_level(logging.INFO, logger.name)
    export = greenhouse.rows(0, 96).iloc[:, :2].to_csv()
    loopback.replies = [(200, export.encode())]
    (folder := tmp_path / "private-folder").mkdir()
    service.patch("/sites/north", json={"timezone": greenhouse.zone}).raise_for_status()
    connections = {
        "web": {
            "kind": "http",
            "url": f"{loopback.address}hush-path/export.csv?api_key=hush-query",
            "headers": {"ApiKey": "hush-header"},
        },
        "broker": {
            "kind": "mqtt",
            "url": broker.url,
            "topics": ["house"],
            "username": "grower",
            "password": "hush-password",
        },
        "exports": {"kind": "folder", "path": str(folder)},
    }
    for name, settings in connections.items():
        service.put(f"/sites/north/connections/{name}", json=settings).raise_for_status()
    phone = loopback.address.replace("http://", "ntfy://grower:hush-password@") + "hush-topic?mode=private"
    service.put("/recipients/phone", json={"url": phone}).raise_for_status()
    service.put("/messages/monitor", json={"url": f"{loopback.address}hush-ping"}).raise_for_status()
    sensors = {"url": broker.url, "username": "grower", "password": "hush-password"}
    service.put("/messages/home-assistant", json=sensors).raise_for_status()
    service.put("/entsoe-token", json={"token": "hush-token"}).raise_for_status()
    service.live.settle()

    loopback.replies = [(500, b"No access to hush-path with hush-query, hush-header or hush-topic")]
    broker.kill()
    folder.rmdir()
    greenhouse.rows(96, 97)
    service.live.tick()
    service.live.settle()
    return service


def everything_shown(service, headers):
    """By address, the answer of each route that can be read, as data and as a page."""
    ids = {"connections": ("web", "broker", "exports"), "recipients": ("phone",)}
    addresses = [
        re.sub(r"\{.*?\}", own, route.path.replace("{name}", "north"))
        for route in iter_route_contexts(service.app.routes)
        if "GET" in (route.methods or ()) and route.path not in ("/sign-in", "/openapi.json")
        for own in next((each for kind, each in ids.items() if f"{kind}/" in route.path), ["1"])
    ]
    return {
        address: "".join(
            service.get(address, headers=headers | {"Accept": kind}).text for kind in ("*/*", "text/html")
        )
        for address in addresses
    }


def test_no_secret_is_shown_or_logged_and_only_owners_see_addresses(connected, caplog):
    invited = connected.post("/people", json={"name": "Hand", "change": ["north"]}).json()
    connected.post(invited["link"], data=dict.fromkeys(("username", "password", "again"), "a hired hand"))
    to_owner, to_hand = everything_shown(connected, {}), everything_shown(connected, {"Authorization": ""})
    to_owner["a briefing"] = connected.post("/recipients/phone/briefing").text
    to_owner["a retry"] = connected.patch("/sites/north/connections/web", json={}).text
    to_owner["the log"] = "".join(each.getMessage() for each in caplog.records)

    assert all(text in to_owner["/sites/north/connections"] for text in OWNERS_ALONE)
    assert all(text in to_hand["/sites/north/connections"] for text in ("status 500", "no such folder"))
    assert [address for address, text in to_owner.items() if "hush" in text] == []
    assert [
        (address, word)
        for address, text in to_hand.items()
        for word in ("hush", *OWNERS_ALONE)
        if word in text
    ] == []


def test_a_store_in_a_folder_that_all_can_read_is_still_private(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for folder in (old, new):
        folder.mkdir(0o755)
    Store(old).close()
    (old / FILE_NAME).chmod(0o644)  # as earlier releases left it
    with closing(Store(old)) as store:
        store.entries()
        backups.back_up(old, tmp_path / "backup.sqlite")
        backups.restore(tmp_path / "backup.sqlite", new)
        assert [file.stat().st_mode & 0o777 for file in tmp_path.rglob("*.sqlite*")] == [0o600] * 5
