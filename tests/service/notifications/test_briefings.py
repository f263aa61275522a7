from datetime import date, time
from types import SimpleNamespace

import pandas as pd
import pytest

from hortcast.service.store.recipients import Recipient
from hortcast.service.work.notifications import schedule
from hortcast.service.work.steering import Steering


def briefing_now(farm, name="grower"):
    reply = farm.service.post(f"/recipients/{name}/briefing")
    assert (reply.status_code, reply.json()["delivered"]) == (200, True), reply.text
    return reply.json()


def test_each_day_has_one_briefing_through_restarts_and_downtime(farm, phone):
    def titles():
        return [message["title"].split(", ")[1] for message in phone.got("Briefing")]

    farm.go(5, is_fed=False)
    farm.tell(url=phone.url, sites=["north"], briefing_at="04:00")
    farm.go(1, is_fed=False)
    assert titles() == []  # that time had passed
    assert farm.tell(briefing_at="17:00")["next_briefing"] == "2025-01-17T17:00:00+01:00"
    farm.go(11, is_fed=False)
    farm.restart()
    farm.tell(briefing_at="18:00")
    farm.go(2, is_fed=False)
    assert titles() == ["Fri 17 Jan: out of date"]
    assert "not being watched" in phone.got("Briefing")[0]["message"]
    farm.go(3 * 24, is_fed=False)
    assert titles()[1:] == ["Mon 20 Jan: out of date"]
    phone.replies = [(503, b"")]
    for _ in range(2):
        farm.go(24, is_fed=False)
    phone.replies, phone.requests[:] = [(200, b"{}")], []
    farm.wait(600)
    assert titles() == ["Wed 22 Jan: out of date"]  # a receiver that was down gets only the latest


def test_a_briefing_says_what_the_page_does_and_puts_no_advice_on_record(farm, phone, monkeypatch):
    asked, advise = [], Steering.advise
    monkeypatch.setattr(Steering, "advise", lambda *given: asked.append(given) or advise(*given))
    farm.limit("frost", variable="temp_air", below=40, label="Frost")
    farm.tell(url=phone.url, link="https://farm.example/hortcast")
    farm.tell("abroad", url=phone.url, fahrenheit=True)
    own, abroad = briefing_now(farm), briefing_now(farm, "abroad")
    assert own["title"] == "Briefing for north, Fri 17 Jan: Frost is likely (over 95 %)"
    assert phone.got()[0]["message"] == own["body"]
    tonight, risks, to_do, foot = own["body"].split("\n\n")
    page = farm.service.get("/sites/north/page").text
    assert f'<p class="lead">{tonight}</p>' in page
    assert risks.splitlines()[0].removeprefix("Frost: over") in page
    assert "cover the crop with fleece" in to_do
    assert foot == "Status: not proven here yet.\nhttps://farm.example/hortcast/sites/north/page"
    assert ("below 104 °F" in abroad["body"], "°C" in abroad["body"]) == (True, False)
    assert (len(asked), farm.service.get("/sites/north/advice").json()) == (1, [])


def test_many_houses_fit_a_phone_and_advice_that_fails_stops_nothing(farm, phone, monkeypatch):
    monkeypatch.setattr(Steering, "advise", lambda *given: 1 / 0)
    farm.limit("frost", variable="temp_air", below=40)
    farm.tell(url=phone.url)
    for number in range(20):
        farm.service.patch(f"/sites/empty {number:02}", json={"crop": "tomato"})
    said = briefing_now(farm)
    assert said["title"] == "Briefing for 21 houses, Fri 17 Jan: 21 need attention"
    assert said["body"].startswith("north: Frost is likely (over 95 %)\nTonight the house")
    assert "\nNo advice. Something failed in hortcast itself." in said["body"]
    assert "empty 00: no forecast\nNo forecast. The house has no readings" in said["body"]
    assert "sites/empty%2000/page" in said["body"]
    assert "empty 13: no forecast\nAnd 6 more houses, of which" in said["body"]
    assert len(said["body"]) < 2000


def recipient(briefing_at=None, quiet=None):
    return Recipient("grower", 0, None, "", None, briefing_at, quiet, False, False)


@pytest.mark.parametrize(
    ("first", "clock", "expected"),
    [
        ("2025-03-29", time(2, 30), ["29 01:30", "30 01:30", "31 00:30"]),  # which spring skips
        ("2025-10-25", time(2, 30), ["25 00:30", "26 00:30", "27 01:30"]),  # which autumn repeats
        ("2025-10-25", time(17), ["25 15:00", "26 16:00", "27 16:00"]),
    ],
)
def test_a_change_of_the_clocks_neither_drops_nor_doubles_a_briefing(first, clock, expected):
    houses, briefed, sent = [SimpleNamespace(name="north", timezone="Europe/Amsterdam")], {}, []
    for now in pd.date_range(first, periods=3 * 48, freq="30min", tz="UTC"):
        for due in schedule.due_briefings(recipient(clock), houses, briefed, now):
            briefed |= dict.fromkeys(due.zones, due.day)
            sent.append(now.strftime("%d %H:%M"))
    assert sent == expected


def test_houses_whose_clocks_agree_share_a_briefing():
    zones = {"a": "Europe/Amsterdam", "b": "Europe/Berlin", "c": "America/Denver", "d": None}
    houses = [SimpleNamespace(name=name, timezone=zone) for name, zone in zones.items()]

    def due(now, briefed):
        found = schedule.due_briefings(recipient(time(17)), houses, briefed, pd.Timestamp(now))
        return [(each.day.day, sorted(house.name for house in each.houses)) for each in found]

    assert due("2025-01-10T16:00Z", {}) == [(10, ["a", "b", "d"])]
    assert due("2025-01-11T00:00Z", {}) == [(10, ["c"])]
    assert due("2025-01-11T00:00Z", {"America/Denver": date(2025, 1, 10)}) == []


def test_a_late_evening_briefing_may_slip_past_midnight():
    houses = [SimpleNamespace(name="north", timezone="UTC")]
    late, stale = (
        schedule.due_briefings(recipient(time(23, 50)), houses, {}, pd.Timestamp(f"2025-01-11T{now}Z"))
        for now in ("00:10", "09:00")
    )
    assert ([due.day.day for due in late], stale) == ([10], [])


@pytest.mark.parametrize(
    ("quiet", "now", "until"),
    [
        ((22, 6), "2025-03-29T20:59Z", None),
        ((22, 6), "2025-03-29T21:00Z", "2025-03-30T04:00Z"),
        ((22, 6), "2025-03-30T03:59Z", "2025-03-30T04:00Z"),
        ((22, 6), "2025-03-30T04:00Z", None),
        ((0, 7), "2025-01-10T23:30Z", "2025-01-11T06:00Z"),
    ],
)
def test_quiet_hours_go_by_the_houses_clock(quiet, now, until):
    found = schedule.quiet_until(
        recipient(quiet=tuple(map(time, quiet))), "Europe/Amsterdam", pd.Timestamp(now)
    )
    assert found == (until and pd.Timestamp(until))
