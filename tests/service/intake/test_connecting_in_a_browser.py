"""From an empty service to readings that come in by themselves, at the width of a small phone."""

import os

import pandas as pd
from playwright.sync_api import expect


def press(tab, selector):
    with tab.expect_navigation():
        tab.tap(selector)
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


def test_a_house_gets_its_past_from_a_folder_and_its_present_from_a_broker(
    tab, greenhouse, broker, tmp_path, until
):
    rows = greenhouse.rows(0, 96).iloc[:, :2]
    rows.index = pd.date_range(
        end=pd.Timestamp.now("UTC").floor("15min"), periods=len(rows), freq="15min", name="Time"
    )
    (folder := tmp_path / "exports").mkdir()
    rows.to_csv(folder / "north.csv")
    tab.fill("[data-job=add] [name=name]", "North")
    press(tab, "text=Connect its sensors")

    tab.tap("text=A folder of exports")
    tab.fill("[name=path]", f"{folder}-mistyped")
    tab.tap("details[open] button")
    expect(tab.locator("details[open] output")).to_contain_text("no such folder")
    tab.fill("[name=path]", str(folder))
    press(tab, "details[open] button")
    press(tab, "text=Read what is ticked")
    expect(tab.locator(".badge")).to_have_text("Working")

    (rows[::-1] - [6, 20]).set_axis(rows.index).to_csv(tmp_path / "south.csv")
    os.utime(tmp_path / "south.csv", (rows.index[-2].timestamp(),) * 2)
    (tmp_path / "south.csv").rename(folder / "south.csv")
    until(lambda: tab.server.get("/sites/North/connections/Folder").json()["state"] == "asking")
    tab.reload()
    press(tab, "text=Pass over this file")

    tab.tap("text=An MQTT broker")
    tab.fill("details[open] [name=url]", broker.url)
    tab.fill("details[open] [name=topics]", "zigbee2mqtt/+")
    broker.publish("zigbee2mqtt/north", {"co2": 600}, retain=True)
    broker.publish("zigbee2mqtt/<b>kitchen", {"temperature": 23}, retain=True)
    press(tab, "details[open] button")
    expect(tab.locator("details[open] .found")).to_contain_text("<b>kitchen temperature")
    tab.check("text=north co2")
    press(tab, "details[open] >> text=Read what is ticked")
    broker.publish("zigbee2mqtt/north", {"co2": 640})
    until(lambda: tab.server.get("/sites/North/connections/MQTT").json()["state"] == "ok")
    assert tab.server.get("/sites/North").json()["readings"] == rows.size + 1
    assert tab.server.get("/sites/North/forecast/climate").json()["stale"] is False
