import json
import os

import numpy as np
import pandas as pd
import pytest

from hortcast import Site, weather
from hortcast.config import SiteConfig
from hortcast.messages import Message
from hortcast.weather import fetch_weather

PLACE = {"latitude": 52.0312, "longitude": 4.5278}
SITE_FILE = "[location]\nlatitude = 52.03\nlongitude = 4.53\nfetch_weather = true"


@pytest.fixture(autouse=True)
def open_meteo(loopback, monkeypatch, tmp_path):
    monkeypatch.setenv("OPEN_METEO_URL", loopback.address)
    monkeypatch.delenv("OPEN_METEO_API_KEY", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(weather, "_PAUSES", (0, 0, 0))
    monkeypatch.setattr(weather, "_failures", {})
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


def test_nothing_is_sent_without_the_users_say_so_or_for_old_data(open_meteo):
    assert fetch_weather(site(None)) == fetch_weather(site(PLACE)) == (None, None)
    assert fetch_weather(site(days_old=30))[1] == Message("weather.data_too_old", days=3)
    assert open_meteo.requests == []


def test_each_value_belongs_to_the_hour_that_starts_at_its_label(open_meteo):
    open_meteo.replies = [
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
    query = open_meteo.requests[0].query
    assert (query["latitude"], query["longitude"], query["timezone"]) == ("52.03", "4.53", "GMT")


def test_real_replies_in_other_units_and_zones(open_meteo, shared, monkeypatch):
    monkeypatch.setattr(weather, "_CACHE_SECONDS", 0)
    folders = ("open_meteo_json", "open_meteo_json_imperial")
    open_meteo.replies = [
        (200, (shared / "data/loggers" / name / "open_meteo_forecast.json").read_bytes()) for name in folders
    ]
    adelaide, toronto = (fetch_weather(site())[0] for _ in folders)
    assert adelaide.index[0] == pd.Timestamp("2026-07-15 14:00Z")  # the hour that holds its local midnight
    assert adelaide.loc["2026-07-15 15:00Z", "temp_out"] == pytest.approx(6.6)
    assert toronto.loc["2026-03-04 05:00Z", "temp_out"] == pytest.approx(0)
    assert toronto.loc["2026-03-04 05:00Z", "wind_speed"] == pytest.approx(4.0 * 0.44704)
    assert list(toronto.columns) == ["temp_out", "wind_speed", "rain"]
    assert (toronto["rain"].min(), toronto["rain"].max()) == (0, 1)


def test_a_busy_server_is_tried_again_and_its_reply_is_kept_for_an_hour(open_meteo, tmp_path):
    open_meteo.replies = [(429, b""), (502, b"<html>"), reply()]
    first, second = (fetch_weather(site())[0] for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert len(open_meteo.requests) == 3
    os.utime(next((tmp_path / "cache").rglob("*.json")), (0, 0))
    fetch_weather(site())
    assert len(open_meteo.requests) == 4


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (
            (400, b'{"error": true, "reason": "The key s3cret is not valid."}'),
            Message("weather.refused", status=400, stated="The key … is not valid"),
        ),
        ((200, b"<html>Sign in to the guest network</html>"), Message("weather.reply_unreadable")),
        ((200, b" " * 2**21), Message("weather.reply_too_large")),
    ],
    ids=["refusal", "page", "flood"],
)
def test_a_bad_reply_means_no_weather_and_says_why(open_meteo, monkeypatch, tmp_path, answer, reason):
    monkeypatch.setenv("OPEN_METEO_API_KEY", "s3cret")
    open_meteo.replies = [answer]
    frame, note = fetch_weather(site())
    assert frame is None
    assert (note.code, note.values) == ("weather.unavailable", {"reason": reason})
    assert [request.query["apikey"] for request in open_meteo.requests] == ["s3cret"]
    assert not (tmp_path / "cache").exists()


def test_a_silent_server_is_given_up_on_and_then_left_in_peace(open_meteo, monkeypatch):
    monkeypatch.setattr(weather, "_TIMEOUT_SECONDS", 0.05)
    open_meteo.replies, open_meteo.pause = [reply()], 1
    assert "weather.timed_out" in fetch_weather(site())[1].codes
    open_meteo.pause = 0
    assert "weather.timed_out" in fetch_weather(site())[1].codes


def test_the_service_forecasts_with_fetched_weather_or_says_why_not(open_meteo, service, greenhouse):
    now = pd.Timestamp.now("UTC").floor("h")
    outside = pd.read_csv(greenhouse.folder / "simulated-weather.csv").iloc[: 4 * 168, [1]]
    rows = greenhouse.rows(0, 168).iloc[:, :2].assign(temp_out=outside.to_numpy())
    rows.index, greenhouse.now = (
        pd.date_range(end=now, periods=len(rows) + 1, freq="15min", name="time")[:-1],
        now,
    )
    answers = []
    for name, given in (
        ("a", (400, b"")),
        ("b", reply(now.tz_localize(None), temperature_2m=list(np.linspace(0, 9, 30)))),
    ):
        open_meteo.replies = [given]
        service.put(f"/sites/{name}", content=SITE_FILE)
        service.send_rows(rows, name)
        answers.append(service.get(f"/sites/{name}/forecast/climate").json())
    assert [answer["had_weather"] for answer in answers] == [False, True]
    assert "without weather" in answers[0]["notes"][0]
    assert answers[0]["forecast"] != answers[1]["forecast"]
