import json

import numpy as np
import pandas as pd
import pytest

from hortcast import Site
from hortcast.config import SiteConfig
from hortcast.messages import Message
from hortcast.weather import fetch_weather, on_demand, open_meteo

PLACE = {"latitude": 52.0312, "longitude": 4.5278}
HOUR = pd.Timedelta(hours=1)


@pytest.fixture(autouse=True)
def server(loopback, monkeypatch):
    monkeypatch.setenv("OPEN_METEO_URL", loopback.address)
    return loopback


def site(location=PLACE | {"fetch_weather": True}, days_old=0):
    hours = pd.date_range(
        end=pd.Timestamp.now("UTC").floor("h") - pd.Timedelta(days=days_old), periods=2, freq="h"
    )
    return Site.from_frames(pd.DataFrame({"temp_air": [20, 21]}, hours), config=SiteConfig(location=location))


def reply(start="2025-06-01T10:00", **columns):
    columns = columns or {"temperature_2m": [10, 12, 16]}
    units = {
        "temperature_2m": "°C",
        "shortwave_radiation": "W/m²",
        "precipitation": "mm",
        "wind_speed_10m": "km/h",
    }
    times = pd.date_range(start, periods=len(next(iter(columns.values()))), freq="h").strftime(
        "%Y-%m-%dT%H:%M"
    )
    hourly = {"hourly_units": {"time": "iso8601"} | units, "hourly": {"time": list(times)} | columns}
    return 200, json.dumps({"utc_offset_seconds": 0, "timezone": "GMT"} | hourly).encode()


def test_nothing_is_sent_without_the_users_say_so_or_for_old_data(server):
    assert fetch_weather(site(None)) == fetch_weather(site(PLACE)) == (None, None)
    assert fetch_weather(site(days_old=30))[1] == Message("weather.data_too_old", days=3)
    assert server.requests == []


def test_each_value_belongs_to_the_hour_that_starts_at_its_label(server):
    server.replies = [
        reply(
            temperature_2m=[10, 12, 16, None],
            shortwave_radiation=[100, 300, 500, 600],
            precipitation=[9, 0, 0.5, 4],
            wind_speed_10m=[18, 18, 36, 36],
        )
    ]
    frame, note = fetch_weather(site())
    expected = {
        "temp_out": [10, 12, 16],
        "radiation": [300, 500, 600],
        "wind_speed": [5, 5, 10],
        "rain": [0, 0.5, 1],
    }
    assert frame.index[0] == pd.Timestamp("2025-06-01 10:00Z")
    for name, values in expected.items():
        np.testing.assert_allclose(frame[name].iloc[:3], values, err_msg=name)
    assert "Open-Meteo.com (CC BY 4.0)" in note
    query = server.requests[0].query
    assert (query["latitude"], query["longitude"], query["timezone"]) == ("52.03", "4.53", "GMT")


def test_real_replies_in_other_units_and_zones(server, shared):
    folders = ("open_meteo_json", "open_meteo_json_imperial")
    server.replies = [
        (200, (shared / "data/loggers" / name / "open_meteo_forecast.json").read_bytes()) for name in folders
    ]
    adelaide, toronto = (
        fetch_weather(site(PLACE | {"latitude": each, "fetch_weather": True}))[0] for each in (-34, 43)
    )
    assert adelaide.index[0] == pd.Timestamp("2026-07-15 14:00Z")  # the hour that holds its local midnight
    assert adelaide.loc["2026-07-15 15:00Z", "temp_out"] == pytest.approx(6.6)
    assert toronto.loc["2026-03-04 05:00Z", "temp_out"] == pytest.approx(0)
    assert toronto.loc["2026-03-04 05:00Z", "wind_speed"] == pytest.approx(4.0 * 0.44704)
    assert list(toronto.columns) == ["temp_out", "wind_speed", "rain"]
    assert (toronto["rain"].min(), toronto["rain"].max()) == (0, 1)


def test_a_busy_server_is_tried_again_and_its_reply_is_kept_for_an_hour(server, tmp_path):
    server.replies = [(429, b""), (502, b"<html>"), reply()]
    question, now = open_meteo.for_recent(open_meteo.Place("52.03,4.53"), 3), pd.Timestamp.now("UTC")
    first, second = (on_demand.ask(question, now + later).hours for later in (0 * HOUR, 0.9 * HOUR))
    pd.testing.assert_frame_equal(first, second, check_freq=False, check_index_type=False)
    assert len(server.requests) == 3
    on_demand.ask(question, now + HOUR)
    assert len(server.requests) == 4
    next((tmp_path / "cache").rglob("*.safetensors")).write_bytes(b"damaged")
    assert list(on_demand.ask(question, now + HOUR).hours["temp_out"]) == [10, 12, 16]


@pytest.mark.parametrize(
    "body",
    [
        b"Unexpected error while streaming data: timeoutReached",
        reply()[1][:90] + b"Unexpected error while streaming data: timeoutReached",
        b"",
    ],
    ids=["words", "cut short", "nothing"],
)
def test_a_failure_with_status_200_is_one_and_is_tried_again(server, body):
    server.replies = [(200, body), reply()]
    assert list(fetch_weather(site())[0]["temp_out"]) == [10, 12, 16]
    server.replies = [(200, body)]
    frame, note = fetch_weather(site(PLACE | {"latitude": 1, "fetch_weather": True}))
    assert frame is None
    assert ("weather.broke_down" if body else "weather.reply_empty") in note.codes


@pytest.mark.parametrize("status", [429, 200])
def test_the_daily_limit_is_not_tried_again_before_midnight_for_any_place(server, status):
    server.replies = [
        (status, b'{"error": true, "reason": "Daily API request limit exceeded. Try tomorrow."}')
    ]
    here, there = (open_meteo.for_recent(open_meteo.Place(place), 3) for place in ("52.03,4.53", "1.00,2.00"))
    noon = pd.Timestamp("2025-06-01 12:00Z")
    for question, now in ((here, noon), (there, noon), (here, noon + 11.9 * HOUR)):
        assert on_demand.ask(question, now).failure == Message("weather.limit_daily")
    assert len(server.requests) == 1
    server.replies = [reply()]
    assert on_demand.ask(here, noon + 12 * HOUR).failure is None


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (
            (400, b'{"error": true, "reason": "The key s3cret is not valid."}'),
            Message("weather.refused", status=400, stated="The key … is not valid"),
        ),
        ((200, b"<html>Sign in to the guest network</html>"), Message("weather.reply_unreadable")),
        (reply(temperature_2m=[None, None]), Message("weather.reply_empty")),
        ((200, b" " * 2**21), Message("download.too_large", megabytes=1)),
    ],
    ids=["refusal", "page", "nulls", "flood"],
)
def test_a_bad_reply_means_no_weather_and_says_why(server, monkeypatch, tmp_path, answer, reason):
    monkeypatch.setenv("OPEN_METEO_API_KEY", "s3cret")
    server.replies = [answer]
    frame, note = fetch_weather(site())
    assert frame is None
    assert (note.code, note.values) == ("weather.unavailable", {"reason": reason})
    assert [request.query["apikey"] for request in server.requests] == ["s3cret"]
    assert not (tmp_path / "cache").exists()


def test_a_silent_server_is_given_up_on_and_then_left_in_peace(server, monkeypatch):
    monkeypatch.setattr(open_meteo, "_SECONDS", 0.05)
    server.replies, server.pause = [reply()], 1
    assert "download.timed_out" in fetch_weather(site())[1].codes
    server.pause = 0
    assert "download.timed_out" in fetch_weather(site())[1].codes
