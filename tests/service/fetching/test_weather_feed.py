"""The service's weather, for houses that have only a logger inside."""

import io

import pandas as pd
import pytest

from hortcast.service.store import weather

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
PLACE, KEY = {"name": "Bleiswijk", "latitude": 52.0108, "longitude": 4.5319}, "52.01,4.53"
FORECAST = "/v1/forecast"
DAILY_LIMIT = (
    429,
    b'{"error": true, "reason": "Daily API request limit exceeded. Please try again tomorrow."}',
    {},
)
pytestmark = pytest.mark.usefixtures("outside", "without_replays")


def climate(service, name="north"):
    return service.get(f"/sites/{name}/forecast/climate").json()


def lowest(answer):
    return min(row["q50"] for row in answer["forecast"] if row["variable"] == "temp_air")


def later(service, greenhouse, span):
    greenhouse.now += span
    service.live.tick()
    service.live.settle()


def test_a_place_is_found_by_name_and_a_bitter_night_then_shows(
    service, outside, tunnel, cold_snap, greenhouse
):
    service.send_rows(tunnel(8))
    service.patch("/sites/north", json={"crop": "tomato", "location": PLACE})
    later(service, greenhouse, 0 * HOUR)
    blind, stored = climate(service), service.get("/sites/north/readings").text
    assert (blind["had_weather"], outside.requests) == (False, [])
    assert "knows the weather to come" in service.get("/sites/north/page").text

    assert service.post("/sites/north/place/search", json={"name": "Atlantis"}).json() == []
    found = service.post("/sites/north/place/search", json={"name": "Bleiswijk"}).json()
    assert found[0] == {"name": "Bleiswijk, South Holland, NL", "latitude": 52.01083, "longitude": 4.53194}
    state = service.put("/sites/north/place", json=found[0]).json()
    assert (state["is_on"], state["failure"]) == (True, None)
    assert [(it["latitude"], it["longitude"]) for it in outside.asked(FORECAST)] == [("52.01", "4.53")]
    mild = climate(service)
    assert mild["had_weather"]
    assert "Open-Meteo.com (CC BY 4.0)" in mild["notes"][0]

    cold_snap()
    later(service, greenhouse, HOUR)
    assert min(lowest(blind), lowest(mild)) > 3
    bitter = climate(service)
    assert lowest(bitter) < -3
    assert ["may get colder" in str(answer["notes"]) for answer in (mild, bitter)] == [False, True]
    assert service.get("/sites/north/readings").text == stored
    assert "temp_out" not in pd.read_csv(io.StringIO(stored))

    service.delete("/sites/north/place")
    asked = len(outside.requests)
    later(service, greenhouse, HOUR)
    assert not climate(service)["had_weather"]
    assert len(outside.requests) == asked
    assert weather.days_held(service.live.store, KEY) == set()


def test_houses_at_one_place_share_a_fetch_which_outlives_a_restart(start, outside, tunnel, greenhouse):
    service = start()
    for name in ("north", "south"):
        service.send_rows(tunnel(4), name)
        service.put(f"/sites/{name}/place", json=PLACE)
    service = start()
    later(service, greenhouse, HOUR / 2)
    assert climate(service, "south")["had_weather"]
    later(service, greenhouse, HOUR / 2)
    later(service, greenhouse, 5 * DAY)  # an outage, whose hours are caught up with
    assert [int(asked["past_days"]) for asked in outside.asked(FORECAST)] == [92, 2, 7]


def test_in_a_failure_the_last_forecast_serves_for_two_days(service, outside, tunnel, greenhouse):
    service.send_rows(tunnel(4))
    service.put("/sites/north/place", json=PLACE)
    outside.instead[FORECAST] = 200, b"Unexpected error while streaming data: timeoutReached", {}
    for span, has_weather, words in (
        (DAY, True, "could not be renewed"),
        (2 * DAY, False, "without weather"),
    ):
        later(service, greenhouse, span)
        service.send_rows(tunnel(span.days))
        answer = climate(service)
        assert answer["had_weather"] == has_weather
        assert words in answer["notes"][0]
        assert ("may come unforeseen" in str(answer["status"])) != has_weather
        assert "timeoutReached" in answer["notes"][0]
    del outside.instead[FORECAST]
    later(service, greenhouse, HOUR / 4)
    assert climate(service)["had_weather"]
    assert service.get("/sites/north/place").json()["failure"] is None


def test_the_daily_limit_is_waited_out_even_across_a_restart(start, outside, tunnel, greenhouse):
    greenhouse.now, outside.instead[FORECAST] = greenhouse.now.normalize() + 10 * HOUR, DAILY_LIMIT
    service = start()
    service.send_rows(tunnel(4))
    state = service.put("/sites/north/place", json=PLACE).json()
    assert "one day" in state["failure"]
    assert pd.Timestamp(state["due_at"]) == greenhouse.now.normalize() + DAY
    service = start()
    service.put("/sites/north/place", json=PLACE | {"latitude": 53})
    later(service, greenhouse, 13 * HOUR)
    assert len(outside.requests) == 1
    del outside.instead[FORECAST]
    later(service, greenhouse, HOUR)
    assert service.get("/sites/north/place").json()["failure"] is None


def test_replays_have_each_forecast_as_it_was_issued(service, outside, tunnel, greenhouse, cold_snap):
    service.send_rows(tunnel(4))
    then, came = greenhouse.now, outside.weather.copy()
    cold_snap()  # which never came
    service.put("/sites/north/place", json=PLACE)
    outside.weather = came
    later(service, greenhouse, DAY)
    service.send_rows(tunnel(1))
    modelled = service.live.bulletins.for_replays(service.live.store.entry("north")).site.modelled
    noon = then + 12 * HOUR
    assert modelled.forecast_at(then - HOUR) is None
    assert modelled.before(then).forecast_at(then + DAY).loc[noon, "temp_out"] == -18
    assert modelled.hours.loc[noon, "temp_out"] == pytest.approx(came.loc[noon, "temp_out"], abs=0.06)


def test_readings_older_than_the_forecasts_server_holds_get_their_weather_once(
    service, outside, tunnel, greenhouse
):
    old = tunnel(4).shift(-120, "D")
    outside.weather = outside.weather.combine_first(outside.weather.shift(-120, "D"))
    service.send_rows(old)
    service.put("/sites/north/place", json=PLACE)
    for _ in range(2):
        later(service, greenhouse, DAY)
    (asked,) = [each for each in outside.asked(FORECAST) if "start_date" in each]
    assert asked["start_date"] <= f"{old.index[0]:%F}"
    site = service.live.bulletins.site(service.live.store.entry("north"))
    assert site.for_models.hourly["temp_out"].notna().all()


def test_a_bad_place_or_a_failed_search_gets_a_clear_answer(service, outside, tunnel):
    service.send_rows(tunnel(1))
    refusal = service.put("/sites/north/place", json=PLACE | {"latitude": 152})
    assert (refusal.status_code, "latitude" in refusal.text) == (422, True)
    assert service.put("/sites/nowhere/place", json=PLACE).status_code == 404
    assert outside.requests == []
    outside.instead["/v1/search"] = 200, b"<html>", {}
    refusal = service.post("/sites/north/place/search", json={"name": "Bleiswijk"})
    assert (refusal.status_code, "could not search" in refusal.text) == (502, True)
