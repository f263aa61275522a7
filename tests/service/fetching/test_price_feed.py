"""Day-ahead prices, in the service and for a command."""

import logging

import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.ingest.prices.day_ahead import prices_for

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
MARKET = "Europe/Brussels"
ZONE = "/sites/north/price-zone"
RESTRICTED = "The data provided herein is for private and internal use only."
pytestmark = pytest.mark.usefixtures("outside", "without_replays")


@pytest.fixture
def north(start, outside, tunnel, greenhouse):
    """A service with a house, at ten in the morning on the market's clock."""
    greenhouse.now = pd.Timestamp(f"{greenhouse.now:%F} 10:00", tz=MARKET).tz_convert("UTC")
    service = start()
    service.send_rows(tunnel(2))

    def later(span):
        greenhouse.now += span
        service.live.tick()
        service.live.settle()

    service.later = later
    return service


def last_hour(service):
    return pd.Timestamp(service.get("/sites/north/prices").json()["prices"][-1]["time"]).tz_convert(MARKET)


def test_a_chosen_zones_prices_come_each_day_and_late_ones_are_asked_for_again(north, outside, greenhouse):
    north.later(0 * HOUR)
    assert (north.get("/sites/north/prices").json()["prices"], outside.requests) == ([], [])
    assert north.put(ZONE, json={"zone": "de_lu"}).json()["zone"] == "DE-LU"
    answer, today = north.get("/sites/north/prices").json(), greenhouse.now.date()
    assert "CC BY 4.0" in answer["credit"]
    assert "SMARD.de" in answer["credit"]
    for row in answer["prices"]:
        assert row["price"] == pytest.approx(pd.Timestamp(row["time"]).tz_convert("UTC").hour / 100)
    assert (last_hour(north).date(), last_hour(north).hour) == (today, 23)

    north.later(2.5 * HOUR)
    assert len(outside.requests) == 1
    outside.prices_until = last_hour(north) + HOUR
    north.later(HOUR / 2)
    assert (len(outside.requests), last_hour(north).date()) == (2, today)
    outside.prices_until = None
    north.later(HOUR / 4)
    north.later(5 * HOUR)
    assert (len(outside.requests), last_hour(north).date()) == (3, today + DAY)

    north.delete(ZONE)
    north.later(DAY)
    assert (north.get("/sites/north/prices").json()["prices"], len(outside.requests)) == ([], 3)


def test_a_growers_own_prices_come_before_the_fetched_ones(north, greenhouse):
    north.put(ZONE, json={"zone": "NL"})
    own = pd.Series(0.5, pd.date_range(greenhouse.now, periods=3, freq="h", name="time"), name="EUR/kWh")
    prices = [row["price"] for row in north.put("/sites/north/prices", content=own.to_csv()).json()["prices"]]
    assert prices[:4] == pytest.approx([0.5, 0.5, 0.5, (greenhouse.now.hour + 3) / 100])


def test_prices_whose_licence_is_not_open_are_not_used(north, outside):
    assert "token" in north.put(ZONE, json={"zone": "FI"}).json()["failure"]
    assert outside.requests == []
    outside.licence = RESTRICTED
    assert "forbids commercial use" in north.put(ZONE, json={"zone": "NL"}).json()["failure"]
    assert north.get("/sites/north/prices").json()["prices"] == []


def test_a_token_brings_entsoes_prices_and_is_never_shown(north, outside, shared, caplog):
    caplog.set_level(logging.DEBUG)
    north.put(ZONE, json={"zone": "FI"})
    outside.instead["/api"] = 401, b"<html>Unauthorized: s3cret</html>", {}
    north.put("/entsoe-token", json={"token": "s3cret"})
    shown = [
        north.get(ZONE).text,
        north.get("/sites/north/connections", headers={"Accept": "text/html"}).text,
    ]
    assert all("does not accept the token" in text for text in shown)

    file = shared / "cases/prices/entsoe-a03.xml"
    outside.instead["/api"] = 200, file.read_bytes(), {}
    state = north.put(ZONE, json={"zone": "FI"}).json()
    assert (state["failure"], "do not publish" in state["credit"]) == (None, True)
    asked = outside.asked("/api")[-1]
    assert (asked["securityToken"], asked["documentType"]) == ("s3cret", "A44")
    assert asked["in_Domain"] == asked["out_Domain"] == "10YFI-1--------U"
    fetched = north.live.fetching.prices.of(north.live.store.entry("north")).prices
    assert list(fetched) == list(hc.read_prices(file, hc.Site.from_frames(timezone="UTC")))
    assert not any("s3cret" in text for text in (*shown, north.get("/sites/north").text, caplog.text))


def test_energy_charts_gets_two_calls_a_minute_and_the_rest_that_it_asks_for(north, outside):
    failures = [north.put(ZONE, json={"zone": zone}).json()["failure"] for zone in ("NL", "BE", "FR")]
    assert (failures[:2], "waiting its turn" in failures[2], len(outside.requests)) == ([None, None], True, 2)
    outside.instead["/price"] = 429, b"", {"Retry-After": "3600"}
    north.later(HOUR / 60)
    north.put(ZONE, json={"zone": "FR"})
    north.later(HOUR / 2)
    assert len(outside.requests) == 3
    del outside.instead["/price"]
    north.later(HOUR / 2)
    assert north.get(ZONE).json()["failure"] is None


def test_a_wrong_zone_or_currency_is_refused_with_the_cause(north, outside):
    assert "DK1 or DK2" in north.put(ZONE, json={"zone": "DK"}).json()["detail"]
    north.patch("/sites/north", json={"prices": {"currency": "DKK"}})
    assert "never converted" in north.put(ZONE, json={"zone": "DK1"}).json()["detail"]
    assert outside.requests == []


def test_a_command_gets_only_the_prices_that_were_out_and_fetches_them_once(outside):
    hours = pd.date_range(end="2025-11-04 08:00Z", periods=48, freq="h")
    rows, morning = pd.DataFrame({"temp_air": 15.0 + hours.hour / 4}, hours), hours[-1] + HOUR
    assert prices_for(hc.Site.from_frames(rows), morning) == (None, None)
    site = hc.Site.from_frames(rows, config=SiteConfig(prices={"fetch_zone": "NL"}))
    (first, credit), (again, _), (afternoon, _) = (prices_for(site, morning + h * HOUR) for h in (0, 1, 3))
    assert credit.code == "day_ahead.credit_energy_charts"
    assert first.to_dict() == again.to_dict()
    assert (first.index[0], len(first), len(afternoon), len(outside.requests)) == (morning, 14, 38, 2)
    outside.instead["/price"] = 503, b"", {}
    prices, why = prices_for(site, morning + 2 * DAY)
    assert (prices, "day_ahead.refused" in why.codes) == (None, True)
