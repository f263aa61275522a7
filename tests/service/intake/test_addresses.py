"""An address that gives an export, and a real InfluxDB."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest

KEY = "a-secret-key"


@pytest.fixture
def rows(greenhouse):
    """The climate between two hours, in UTC."""

    def between(first, last):
        climate = greenhouse.rows(first, last).iloc[:, :2].tz_localize(greenhouse.zone).tz_convert("UTC")
        return climate.set_axis(["temperature", "humidity"], axis=1).rename_axis("time")

    return between


@pytest.fixture
def cloud():
    """A server whose `answer` gives the body for a request's query, if that has the key."""
    mock = SimpleNamespace(answer=None, queries=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mock.queries.append(query := httpx.URL(self.path).params)
            has_key = KEY in (self.headers.get("ApiKey"), query.get("api_key"))
            body = mock.answer(query) if has_key and mock.answer else ""
            self.send_response(401 if not has_key else 200 if mock.answer else 503)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        server.shutdown()


def within(table, start, end):
    return table[pd.to_datetime(start, utc=True) : pd.to_datetime(end, utc=True)]


def test_an_address_gives_its_past_and_catches_up_after_an_outage(house, cloud, rows):
    known = rows(0, 80)
    cloud.answer = answer = lambda query: within(known, query["from"], query["to"]).to_csv()
    url = cloud.url + "/export?from={start}&to={end}"
    assert "refused the key" in house.put(kind="http", url=url).json()["detail"]
    state = house.connect(kind="http", url=url, headers={"ApiKey": KEY}, past_days=6)
    assert [it["name"] for it in state["found"]] == ["temperature", "humidity"]
    cloud.answer, known = None, rows(0, 140)
    assert "503" in house.wait()["error"]
    cloud.answer = answer
    house.restart()
    assert house.wait()["state"] == "ok"
    house.assert_is_as_if_posted(known)


def test_an_address_without_times_is_read_again_and_only_news_is_an_import(house, cloud, rows):
    cloud.answer = lambda query: rows(0, 30).reset_index().to_json(orient="records", date_format="iso")
    house.connect(kind="http", url=f"{cloud.url}/latest?api_key={KEY}")
    house.wait(), house.wait()
    assert (len(house.imports), len(cloud.queries)) == (1, 4)
    cloud.answer = lambda query: "<html><body>Please sign in</body></html>"
    assert "no table of readings" in house.wait()["error"]
    house.assert_is_as_if_posted(rows(0, 30))


def test_columns_that_are_not_ticked_are_left_out(house, cloud, rows):
    table = rows(0, 30).assign(**{"co2 (ppm)": 600 + rows(0, 30)["humidity"]})
    cloud.answer = lambda query: table.to_csv()
    house.connect(kind="http", url=f"{cloud.url}/?api_key={KEY}", take=["temperature", "humidity"])
    assert "co2" not in house.site.hourly.dropna(axis=1, how="all")
    house.service.patch(house.address, json={"take": ["temperature", "humidity", "co2 (ppm)"]})
    assert house.site.hourly["co2"].count() == 30


def test_thingspeaks_recipe_reads_its_export(house, cloud, greenhouse, shared):
    file = max((shared / "data/loggers/thingspeak").glob("*.csv"), key=lambda path: path.stat().st_size)
    table = pd.read_csv(file, dtype=str)
    table.index = pd.to_datetime(table["created_at"].str.removesuffix(" UTC"), utc=True)
    greenhouse.now = table.index[-1] + pd.Timedelta(minutes=1)
    cloud.answer = lambda query: within(table, query["start"], query["end"]).to_csv(index=False)
    times = "start={start:%Y-%m-%d %H:%M:%S}&end={end:%Y-%m-%d %H:%M:%S}"
    url = f"{cloud.url}/channels/9/feeds.csv?api_key={KEY}&{times}"
    assert "field1" in [it["name"] for it in house.connect(kind="http", url=url, past_days=1)["found"]]
    answer = {"columns": {"field1": {"quantity": "temp_air", "unit": "°C"}}}
    assert house.service.patch("/sites/north", json=answer).is_success
    assert house.wait()["state"] == "ok"
    asked = table["field1"][greenhouse.now.floor("D") - pd.Timedelta(days=1) :].dropna().astype(float)
    assert house.readings["field1"].dropna().to_dict() == asked.groupby(level=0).mean().to_dict()


def test_aranets_recipe_follows_its_pages_but_not_to_another_server(house, cloud, rows):
    known, following = rows(0, 30), "/history?page=2&from={from}&to={to}"

    def answer(query):
        metric, name, unit = ("2", "humidity", "2") if "page" in query else ("1", "temperature", "1")
        readings = [
            {"sensor": "4194305", "metric": metric, "unit": unit, "value": value, "time": f"{time:%FT%TZ}"}
            for time, value in within(known, query["from"], query["to"])[name].items()
        ]
        links = {
            "metric": [{"rel": "1", "name": "Temperature"}, {"rel": "2", "name": "Humidity"}],
            "unit": [{"rel": "1", "name": "°C"}, {"rel": "2", "name": "%"}],
            "sensor": [{"rel": "4194305", "name": "North"}],
        }
        more = {} if "page" in query else {"next": following.format(**query)}
        return json.dumps({"readings": readings, "links": links} | more)

    cloud.answer = answer
    url = cloud.url + "/history?from={start:%Y-%m-%dT%H:%M:%S}&to={end:%Y-%m-%dT%H:%M:%S}"
    house.connect(kind="http", url=url, headers={"ApiKey": KEY}, past_days=3)
    house.assert_is_as_if_posted(known)
    following = cloud.url.replace("127.0.0.1", "localhost") + following
    assert "another server" in house.wait()["error"]


@pytest.fixture
def influx(new_server, program):
    """InfluxDB with the database `farm`, and a user who may only read it."""
    server = new_server()
    (server.folder / "influxdb.conf").write_text(
        f'reporting-enabled = false\nbind-address = "127.0.0.1:{server.free_port()}"\n[meta]\ndir = "meta"\n'
        '[data]\ndir = "data"\nwal-dir = "wal"\n[monitor]\nstore-enabled = false\n'
        f'[http]\nbind-address = "127.0.0.1:{server.port}"\nauth-enabled = true\n'
    )
    server.command = [program("influxd"), "-config", "influxdb.conf"]
    server.start()
    url, admin = f"http://127.0.0.1:{server.port}", ("admin", "admin")
    for query in (
        "CREATE USER admin WITH PASSWORD 'admin' WITH ALL PRIVILEGES",
        f"CREATE DATABASE farm; CREATE USER reader WITH PASSWORD '{KEY}'; GRANT READ ON farm TO reader",
    ):
        httpx.post(f"{url}/query", data={"q": query}, auth=admin).raise_for_status()

    def write(table, series="climate,house=north"):
        lines = (
            f"{series} {','.join(f'{key}={value}' for key, value in row.items())} {time.value}"
            for time, row in table.iterrows()
        )
        httpx.post(f"{url}/write?db=farm", content="\n".join(lines), auth=admin).raise_for_status()

    server.write = write
    server.settings = {"kind": "influxdb", "url": url, "database": "farm", "measurement": "climate"}
    server.settings |= {"username": "reader", "password": KEY}
    return server


def test_influxdb_gives_its_past_then_news_and_a_backlog_after_a_kill(house, influx, rows, greenhouse):
    influx.write(rows(0, 100))
    assert house.connect(**influx.settings)["state"] == "ok"
    influx.write(rows(100, 102))
    house.wait()
    influx.kill()
    assert house.wait()["state"] == "failing"
    influx.start()
    greenhouse.now = greenhouse.at(130)
    assert house.wait()["state"] == "silent"
    influx.write(rows(102, 130))  # which its writer had held back
    house.restart()
    house.assert_is_as_if_posted(rows(0, 130))


def test_series_with_other_tags_are_ticked_apart_and_never_averaged(house, influx, rows):
    influx.write(rows(0, 30))
    influx.write(rows(0, 30) - 9, "climate,house=south")
    found = [it["name"] for it in house.connect(**influx.settings, take=[])["found"]]
    assert (len(found), house.imports) == (4, [])
    house.service.patch(house.address, json={"take": [name for name in found if "north" in name]})
    house.service.live.settle()
    house.assert_is_as_if_posted(rows(0, 30))


def test_influxdbs_mistakes_are_named_and_a_name_stays_a_name(house, influx, rows):
    influx.write(rows(0, 30))
    for mistake, words in [
        ({"password": "wrong"}, "refused the key"),
        ({"database": "barn"}, "403"),
        ({"measurement": "weather"}, "no numbers under"),
        ({"measurement": 'climate" WHERE time > 0 --'}, "no numbers under"),
        ({"tags": {"house": "south' OR 'a' = 'a"}}, "no numbers under"),
    ]:
        assert words in house.put(**influx.settings | mistake).json()["detail"]


def test_secrets_are_in_no_reply_page_site_file_or_log(house, influx, cloud, rows, caplog):
    caplog.set_level("DEBUG")
    influx.write(rows(0, 30))
    cloud.answer = lambda query: rows(0, 30).to_csv()
    house.connect(**influx.settings)
    other = {"kind": "http", "url": f"{cloud.url}/{KEY}?api_key={KEY}", "headers": {"ApiKey": KEY}}
    replies = [house.service.put("/sites/north/connections/cloud", json=other)]
    replies.append(house.put(**other | {"past_days": KEY}))
    cloud.answer = None
    house.wait()
    for path in ("", "/connections", "/connections/cloud", "/connections/logger", "/readings", "/imports"):
        for accept in ("application/json", "text/html"):
            replies.append(house.service.get(f"/sites/north{path}", headers={"Accept": accept}))
    assert [reply.status_code for reply in replies] == [200, 422, *[200] * 12]
    assert KEY not in "".join(reply.text for reply in replies) + caplog.text
