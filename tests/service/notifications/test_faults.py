"""A boiler fails in a house that the service watches."""

import json

import pandas as pd
import pytest

import hortcast as hc
from hortcast.periods import HOUR

START, PAGE = 22 * 24 + 1, {"Accept": "text/html"}


@pytest.fixture
def house(without_replays, start, greenhouse, failing, phone):
    """The service an hour before the heating fails for two days. `until` feeds it up to some hours after that."""
    table = failing(START, 48, setpoint_heating=-5)

    class House:
        row = 0

        def begin(self, **options):
            self.service = start(**options)
            self.until(0)
            self.service.send_rows(failing().iloc[:START], "calm")
            settings = {"url": phone.url, "sites": ["north"], "quiet_from": "22:00", "quiet_until": "06:00"}
            self.service.put("/recipients/grower", json=settings).raise_for_status()
            return self.service

        def until(self, hours):
            first, self.row = self.row, START + hours
            greenhouse.now = table.index[self.row - 1] + HOUR
            self.service.send_rows(table.iloc[first : self.row].rename_axis("time")).raise_for_status()
            self.service.live.tick()
            self.service.live.settle()

        def site(self):
            return hc.Site.from_frames(table.iloc[: self.row], timezone=greenhouse.zone)

    return House()


def about_faults(phone):
    return [message for message in phone.got("north: ") if "Heating fault" in message["title"]]


def test_it_wakes_the_grower_once_leads_every_page_and_its_end_is_told(house, phone):
    service = house.begin()
    assert service.get("/sites/north/faults").json()["faults"] == []
    assert "No fault is seen." in service.get("/sites/north/page").text
    house.until(3)
    (fault,), (own,) = service.get("/sites/north/faults").json()["faults"], hc.diagnose(house.site())
    assert fault == own.to_dict()
    (alert,) = about_faults(phone)
    assert (alert["priority"], alert["message"].split("\n")[0]) == (
        "high",
        f"{own.statement} {own.check} {own.cost.message}",
    )
    page, overview = (
        service.get(address).text.partition("<main>")[2] for address in ("/sites/north/page", "/")
    )
    assert own.statement in page.partition("</section>")[0]
    assert overview.index("north") < overview.index(own.statement) < overview.index("calm")
    assert 'hortcast_fault{kind="heating",site="north"} 1.0' in service.get("/metrics").text
    assert any("may go on" in note for note in service.get("/sites/north/forecast/climate").json()["notes"])
    assert service.post("/sites/north/advice", json={}).json()["is_given"] is False
    for hours in (12, 24, 40):
        house.until(hours)
    assert len(about_faults(phone)) == 1
    assert "Heating fault" in phone.got("Briefing")[-1]["title"]
    house.until(60)
    assert "Heating fault is over" in phone.got("north: ")[-1]["message"]
    assert service.get("/sites/north/faults").json()["faults"] == []
    (past,) = service.get("/sites/north/faults", params={"since": "2025-02-01"}).json()["faults"]
    assert (past["id"], past["end"] is None) == (fault["id"], False)


def test_a_program_is_told_too_and_nobody_after_a_mark(house, phone, loopback):
    service = house.begin(webhook=loopback.address)
    house.until(3)
    calls = [json.loads(request.body) for request in loopback.requests]
    (call,) = (each for each in calls if each.get("name") == "fault")
    assert (call["kind"], call["site"], call["probability"]) == ("heating", "north", None)
    address = f"/sites/north/faults/{call['fault']}/mark"
    assert service.put(address, json={"mark": "broken"}).status_code == 422
    assert service.put(address.replace("heating", "lamps"), json={"mark": "meant"}).status_code == 404
    assert service.put(address, json={"mark": "meant"}).status_code == 204
    assert f'faults."{call["fault"]}" = "meant"' in service.get("/sites/north/site.toml").text
    loopback.requests.clear()
    house.until(30)
    assert service.get("/sites/north/faults").json()["faults"] == []
    assert not any(b"Heating fault" in request.body for request in loopback.requests)
    assert service.delete(address).status_code == 204
    assert [each["id"] for each in service.get("/sites/north/faults").json()["faults"]] == [call["fault"]]


def test_the_week_in_review_comes_on_monday_and_says_what_its_page_and_the_readings_do(house, phone):
    service = house.begin()
    for hours in range(23, 7 * 24, 24):  # to midnight, from a Tuesday on
        house.until(hours - 6)
        house.until(hours)
    (letter,) = phone.got("The week in review")
    assert letter["title"] == "The week in review for north, 3 Feb to 9 Feb"
    assert letter["message"].endswith("/sites/north/week?until=2025-02-09")
    week = service.get("/sites/north/week", params={"until": "2025-02-09"}).json()
    assert [fault["kind"] for fault in week["faults"]] == ["heating"]
    assert (week["at_risk"]["judged"], week["at_risk"]["hours"] >= 40) == (168, True)
    heat, power = week["energy"]
    lamps = house.site().hourly["lamps"].tz_convert("Europe/Amsterdam")["2025-02-03":"2025-02-09"]
    assert power["use"] == pytest.approx(lamps.sum() / 100 * 0.08, rel=1e-3)
    assert power["settings"] == pytest.approx(power["use"] - power["before"], abs=0.01)
    assert heat["unexplained"] < -0.15 * heat["before"]
    assert week["score"]["temp_air"]["mae"] < 1.5
    page = service.get("/sites/north/week", params={"until": "2025-02-09"}, headers=PAGE).text
    for line in letter["message"].split("\n")[:-1]:
        assert line.removeprefix("- Tue 4 Feb: ") in page
    assert service.get("/sites/north/week", params={"until": "2024-02-09"}).status_code == 409
    assert service.get("/sites/north/week", params={"until": "0001-01-01"}).status_code == 422
    service.put("/recipients/grower", json={"weekly": False})
    house.service.live.clock = lambda: pd.Timestamp("2025-02-17 17:00", tz="Europe/Amsterdam")
    house.service.live.tick()
    house.service.live.settle()
    assert (len(phone.got("The week in review")), "17 Feb" in phone.got("Briefing")[-1]["title"]) == (1, True)


def test_a_fault_is_seen_and_marked_on_a_phone(tab, failing, tmp_path):
    from playwright.sync_api import expect

    table = failing(START, 48, setpoint_heating=-5).iloc[: START + 6].rename_axis("time")
    table = table.shift(freq=pd.Timestamp.now("UTC").floor("h") - HOUR - table.index[-1])
    tab.server.post("/sites/north/readings", content=table.to_csv()).raise_for_status()
    tab.reload()
    expect(tab.locator("article.house")).to_contain_text("the heating may have failed")
    tab.get_by_role("link", name="north").click()
    first = tab.locator("main section").first
    expect(first).to_contain_text("Check the boiler")
    expect(first.locator(".plot canvas")).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    first.get_by_role("button", name="It is meant").click()
    expect(tab.locator("#flash")).to_contain_text("you will not be told of it again")
    expect(tab.locator("main")).not_to_contain_text("Check the boiler")
    tab.get_by_role("link", name="Last week").click()
    tab.goto(f"{tab.url}?until={pd.Timestamp.now('UTC').date()}")
    expect(tab.locator("main")).to_contain_text("It is marked as meant")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.get_by_role("button", name="Take the mark back").click()
    expect(tab.locator("main")).to_contain_text("Check the boiler")
