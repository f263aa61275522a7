"""Choosing a place and a zone in Chromium, at the width of a small phone."""

import pytest
from playwright.sync_api import expect

WIDTH = 360
expect.set_options(timeout=45_000)


@pytest.fixture
def tab(outside, tab):
    return tab


def test_a_place_and_a_zone_are_chosen_and_turned_off(tab, outside):
    def press(words):
        with tab.expect_navigation():
            tab.get_by_role("button", name=words).click()

    def search(name):
        tab.get_by_label("Nearest town").fill(name)
        tab.get_by_role("button", name="Search").click()

    tab.server.put("/sites/north", content='timezone = "Europe/Amsterdam"')
    tab.goto(f"{tab.server.base_url}sites/north/connections")
    main = tab.locator("main")
    search("Blieswijk")
    expect(main).to_contain_text("No place called")
    search("Bleiswijk")
    expect(tab.get_by_role("button", name="Bleiswijk <b>Oost</b>")).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH
    assert outside.asked("/v1/forecast") == []

    outside.instead["/v1/forecast"] = 400, b'{"error": true, "reason": "<i>Not today</i>"}', {}
    tab.get_by_role("button", name="Bleiswijk, South Holland").click()
    expect(tab.get_by_text("<i>Not today</i>")).to_be_in_viewport()
    tab.reload()
    del outside.instead["/v1/forecast"]
    press("Try again now")
    expect(main).to_contain_text("fetched for Bleiswijk, South Holland, NL (52.01, 4.53)")
    expect(main).to_contain_text("Its forecast last came")

    tab.get_by_label("Bidding zone").select_option("NL")
    press("Fetch the prices")
    expect(main).to_contain_text("Energy-Charts.info, under CC BY 4.0")
    press("Stop fetching prices")
    tab.get_by_text("Choose another place, or stop").click()
    tab.on("dialog", lambda dialog: dialog.accept())
    press("Stop fetching the weather")
    expect(main).to_contain_text("No weather is fetched")
    assert not tab.server.get("/sites/north/price-zone").json()["is_on"]
