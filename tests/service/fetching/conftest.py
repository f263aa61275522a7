import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pandas as pd
import pytest

from hortcast.weather import on_demand, open_meteo

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
OPEN_LICENCE = "CC BY 4.0 (creativecommons.org/licenses/by/4.0) from Bundesnetzagentur | SMARD.de"
TOWNS = [
    {
        "name": "Bleiswijk",
        "latitude": 52.01083,
        "longitude": 4.53194,
        "admin1": "South Holland",
        "country": "NL",
    },
    {"name": "Bleiswijk <b>Oost</b>", "latitude": 52.2, "longitude": 4.9},
]


class Outside:
    """Stands in for Open-Meteo, Energy-Charts and ENTSO-E, each of which answers as its docs say.

    Attributes:
        weather: What it serves, with glossary names, by the start of each hour.
        instead: By path, a status, a body and headers to answer with.
    """

    def __init__(self, weather, clock):
        self.weather, self.clock, self.licence = weather, clock, OPEN_LICENCE
        self.instead, self.requests, self.prices_until = {}, [], None

    def asked(self, path):
        return [url.params for url in self.requests if url.path == path]

    def answer(self, url):
        self.requests.append(url)
        if url.path in self.instead:
            return self.instead[url.path]
        routes = {"/v1/forecast": self._hours, "/v1/search": self._towns, "/price": self._prices}
        return 200, json.dumps(routes[url.path](url.params)).encode(), {}

    def _hours(self, asked):
        if "start_date" in asked:
            first, end = (
                pd.Timestamp(asked["start_date"], tz="UTC"),
                pd.Timestamp(asked["end_date"], tz="UTC") + DAY,
            )
        else:
            today = self.clock().normalize()
            first, end = today - int(asked["past_days"]) * DAY, today + int(asked["forecast_days"]) * DAY
        times = pd.date_range(first, end, freq="h", inclusive="left")
        columns = {
            "temperature_2m": self.weather["temp_out"].reindex(times),
            "shortwave_radiation": self.weather["radiation"].reindex(times - HOUR),
        }
        hourly = {name: column.round(1).replace(np.nan, None).tolist() for name, column in columns.items()}
        return {"utc_offset_seconds": 0, "hourly": {"time": list(times.strftime("%Y-%m-%dT%H:%M"))} | hourly}

    def _towns(self, asked):
        found = [town for town in TOWNS if town["name"].startswith(asked["name"])]
        return {"generationtime_ms": 0.5} | ({"results": found} if found else {})

    def _prices(self, asked):
        """By the quarter-hour. Each costs as many euros an MWh as ten times its hour in UTC."""
        first, last = (pd.Timestamp(asked[end]) for end in ("start", "end"))
        times = pd.date_range(first, last + DAY, freq="15min", tz="Europe/Brussels", inclusive="left")
        times = times[times < (self.prices_until or times[-1] + HOUR)].tz_convert("UTC")
        prices = {"unix_seconds": times.as_unit("s").asi8.tolist(), "price": (10.0 * times.hour).tolist()}
        return {"license_info": self.licence, **prices, "unit": "EUR / MWh", "deprecated": False}


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No key, no cache and no pauses."""
    for name in ("OPEN_METEO_API_KEY", "OPEN_METEO_GEOCODING_URL", "ENTSOE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(open_meteo, "_PAUSES", (0, 0, 0))
    monkeypatch.setattr(on_demand, "_resting", {})


@pytest.fixture
def outside(shared, greenhouse, monkeypatch):
    """On the greenhouse's clock, set to now. Its weather is Bleiswijk's of 2018, with 8 November as today."""
    greenhouse.now = pd.Timestamp.now("UTC").floor("h")
    weather = pd.read_parquet(shared / "benchmark/tables/cucumber-reference.parquet")
    weather = weather[["temp_out", "radiation"]].astype(float).interpolate()
    weather.index += greenhouse.now.normalize() - pd.Timestamp("2018-11-08", tz="UTC")
    mock = Outside(weather, lambda: greenhouse.now)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, headers = mock.answer(httpx.URL(self.path))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        for name, path in {"OPEN_METEO": "v1/forecast", "ENERGY_CHARTS": "price", "ENTSOE": "api"}.items():
            monkeypatch.setenv(f"{name}_URL", f"http://127.0.0.1:{server.server_port}/{path}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        server.shutdown()


@pytest.fixture
def tunnel(outside, greenhouse):
    """The last days of an unheated house's one logger. It follows the weather, a little warmer and later."""

    def rows(days):
        weather = outside.weather.loc[greenhouse.now - days * DAY : greenhouse.now - HOUR]
        inside = (weather["temp_out"] + 2 + 0.025 * weather["radiation"]).ewm(alpha=0.6).mean()
        inside += np.random.default_rng(0).normal(0, 0.2, len(inside))
        table = pd.DataFrame({"temp_air": inside, "relative_humidity": (98 - 1.5 * inside).clip(30, 97)})
        return table.round(1).rename_axis("time")

    return rows


@pytest.fixture
def cold_snap(outside, greenhouse):
    """Have the weather ahead fall to -18 °C within six hours, and stay there."""

    def start():
        ahead = outside.weather.loc[greenhouse.now :, "temp_out"]
        falling = np.interp(range(len(ahead)), [0, 6], [ahead.iloc[0], -18])
        outside.weather.loc[greenhouse.now :, "temp_out"] = falling

    return start
