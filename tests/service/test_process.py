import resource
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pandas as pd
import pytest

from hortcast import InputError
from hortcast.service.store.database import Store


def day(number):
    times = pd.date_range(
        pd.Timestamp("2024-01-01") + pd.Timedelta(days=number), periods=24, freq="h", name="time"
    )
    return pd.DataFrame({"temp_air": 18 + times.hour / 5, "co2": 500 + times.hour}, times).to_csv()


def is_sound(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store/hortcast.sqlite")) as database:
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_what_was_acknowledged_survives_kill_9_and_a_full_disk(serve, tmp_path):
    server, acknowledged, enough = serve(), [], threading.Event()

    def keep_posting(name):
        for number in range(200):
            try:
                server.post(f"/sites/{name}/readings", content=day(number)).raise_for_status()
            except httpx.TransportError:
                return
            acknowledged.append((name, number))
            if len(acknowledged) >= 10:
                enough.set()

    with ThreadPoolExecutor(4) as pool:
        posting = pool.map(keep_posting, "abcd")
        assert enough.wait(60)
        server.process.kill()
        list(posting)

    server = serve()
    for name, number in acknowledged:
        assert server.post(f"/sites/{name}/readings", content=day(number)).json()["new"] == 0
    for name in server.get("/sites").json():
        assert server.get(f"/sites/{name}").json()["readings"] % 48 == 0  # no post is there in part

    # The kernel now refuses to let this server's files grow, as a full disk would.
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    room = max(file.stat().st_size for file in (tmp_path / "store").iterdir()) + 100_000
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
    for number in range(500):
        if (reply := server.post(f"/sites/full-{number}/readings", content=day(0))).status_code != 200:
            break
    assert reply.status_code == 507
    assert server.get(f"/sites/full-{number}").status_code == 404
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert server.post(f"/sites/full-{number}/readings", content=day(0)).json()["new"] == 48
    assert {server.get(f"/sites/full-{each}").json()["readings"] for each in range(number)} <= {48}
    server.process.kill()
    server.process.wait()
    assert is_sound(tmp_path)


def test_a_database_that_cannot_grow_stores_no_part_of_a_post(service, greenhouse, tmp_path):
    service.send_rows(greenhouse.rows(0, 24))
    held = service.get("/sites/north").json()["readings"]
    service.live.store.rows("PRAGMA max_page_count = 1")
    assert service.send_rows(greenhouse.rows(0, 500)).status_code == 507
    assert service.get("/sites/north").json()["readings"] == held
    assert is_sound(tmp_path)


def test_a_store_of_another_version_or_kind_is_left_alone(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.rows("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="schema version 99"):
        Store(tmp_path)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/hortcast.sqlite").write_text("My notes on this year's crop. " * 20)
    with pytest.raises(InputError, match="cannot be opened"):
        Store(tmp_path / "other")


def test_a_person_opens_the_pages_with_the_printed_token(serve, greenhouse, page):
    server, now = serve(token=""), pd.Timestamp.now("UTC").tz_localize(None).floor("h")
    rows = greenhouse.rows(0, 170).iloc[:, :3]
    rows.index += now - rows.index[-1] - pd.Timedelta(minutes=15)
    server.put("/sites/Wet end", content="[risks.botrytis]\nabove = 20\nlabel = '<b>Mould</b>'")
    calm = "".join(
        f"[risks.{name}]\nenabled = false\n" for name in ("botrytis", "condensation", "vpd_low", "vpd_high")
    )
    server.put("/sites/Dry end", content=calm)
    for name, body in (
        ("Dry end", rows),
        ("Wet end", rows[:-8]),
        ("Wet end", rows),
        ("Old", rows.shift(-3, "D")),
    ):
        server.post(f"/sites/{name}/readings", content=body.to_csv()).raise_for_status()
        server.get(f"/sites/{name}/risks").raise_for_status()

    assert httpx.get(server.base_url).status_code == 401
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(str(server.base_url))
    page.fill("[name=token]", server.token)
    page.keyboard.press("Enter")
    page.wait_for_selector(".house")
    assert page.locator(".house h3").all_inner_texts() == ["Wet end", "Old", "Dry end"]
    assert "stale" in page.inner_text("#part-1")
    assert page.inner_text("#part-1 .chance.high p").split() == ["<b>Mould</b>", "over", "95", "%"]
    page.click("text=Wet end")
    assert page.inner_text("h1") == "Wet end"
    page.locator("summary", has_text="Can you trust it?").first.click()
    assert page.get_by_text("as yesterday").first.is_visible()
    assert page.locator(".plot canvas:visible").count() == 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
