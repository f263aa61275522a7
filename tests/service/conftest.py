import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from paho.mqtt import publish
from websockets.sync.client import connect

from hortcast.service.app import create_app
from hortcast.service.work.live import Live
from hortcast.simulate.demo import write_exports

TOKEN = "the-test-token"


class Greenhouse:
    """The simulated exports, cut into posts, and a clock that follows them."""

    zone = "Europe/Amsterdam"

    def __init__(self, folder):
        self.folder = folder
        self.climate = pd.read_csv(folder / "simulated-climate.csv", index_col=0, parse_dates=True)
        self.now = self.at(0)

    def at(self, hours):
        return (self.climate.index[0] + pd.Timedelta(hours=hours)).tz_localize(self.zone).tz_convert("UTC")

    def rows(self, start, stop):
        """The rows from hour `start` up to hour `stop`, which becomes the time now."""
        self.now = max(self.now, self.at(stop))
        return self.climate.iloc[round(4 * start) : round(4 * stop)].copy()


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    write_exports(folder, days=50)
    return folder


@pytest.fixture
def greenhouse(exports):
    return Greenhouse(exports)


@pytest.fixture
def start(tmp_path, greenhouse):
    """Start the service in this process, on the greenhouse's clock. Starting again is a restart."""
    clients = []

    def start(**options):
        if clients:
            clients.pop().__exit__(None, None, None)
        live = Live(tmp_path / "store", clock=lambda: greenhouse.now, **options)
        client = TestClient(create_app(live, TOKEN), headers={"Authorization": f"Bearer {TOKEN}"})
        clients.append(client.__enter__())

        def send(rows, name="north", **query):
            body = rows if isinstance(rows, str | bytes) else rows.to_csv()
            return client.post(
                f"/sites/{name}/readings", params={"timezone": greenhouse.zone} | query, content=body
            )

        client.live, client.send_rows = live, send
        return client

    yield start
    for client in clients:
        client.__exit__(None, None, None)


@pytest.fixture
def service(start):
    return start()


@pytest.fixture
def serve(tmp_path):
    """Start `hortcast serve` as a user would, on a free port of loopback."""
    processes = []

    def serve(token=TOKEN):
        command = [sys.executable, "-m", "hortcast", "serve", "--store", tmp_path / "store", "--port", "0"]
        environment = os.environ | {"HORTCAST_TOKEN": token, "HORTCAST_WEBHOOK": ""}
        process = subprocess.Popen(
            [*command, "--timezone", "UTC"], env=environment, stdout=subprocess.PIPE, text=True
        )
        processes.append(process)
        token = token or process.stdout.readline().split()[-1]
        address = process.stdout.readline().split()[-1]
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address)
        client = httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60)
        client.process, client.token = process, token
        client.link = [process.stdout.readline() for _ in range(2)][-1].split()[-1]
        return client

    yield serve
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def tab(serve, page):
    """Signed in to an empty service, on a small phone. A script's error, or a request to another host, fails."""
    from playwright.sync_api import expect  # which the tests of the lowest versions lack

    expect.set_options(timeout=45_000)
    server, errors = serve(), []
    options = {
        "viewport": {"width": 360, "height": 740},
        "timezone_id": "Europe/Amsterdam",
        "has_touch": True,
    }
    tab = page.context.browser.new_page(color_scheme="dark", **options)
    tab.set_default_timeout(45_000)
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on(
        "request", lambda request: request.url.startswith(str(server.base_url)) or errors.append(request.url)
    )
    tab.goto(server.link)
    tab.server = server
    yield tab
    assert errors == []


@pytest.fixture
def loopback():
    """A server that gives its `replies` (status, body) in turn, the last for ever, and keeps the requests."""
    mock = SimpleNamespace(replies=[], requests=[], pause=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query = httpx.URL(self.path).params
            mock.requests.append(SimpleNamespace(query=query, headers=self.headers, body=body))
            status, content = mock.replies.pop(0) if len(mock.replies) > 1 else mock.replies[0]
            time.sleep(mock.pause)
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.address = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        server.shutdown()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.05)
    return found


@pytest.fixture(scope="session")
def until():
    """Wait for a function to give something true, and give that."""
    return wait_for


class Server:
    """A real program on a free port of loopback. It can be killed, and started again on that port."""

    def __init__(self, folder):
        self.folder, self.port, self.command, self.process = folder, self.free_port(), [], None

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        wait_for(self.is_listening, 120)

    def is_listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def new_server(tmp_path_factory):
    """Make a `Server`, whose `command` is still to be set. It is killed after the test."""
    servers = []
    yield lambda: servers.append(Server(tmp_path_factory.mktemp("server"))) or servers[-1]
    for server in servers:
        server.kill()


@pytest.fixture
def broker(new_server, program):
    """mosquitto, which saves its sessions at each change. `publish` returns once it has the message."""
    server = new_server()
    (server.folder / "mosquitto.conf").write_text(
        f"listener {server.port} 127.0.0.1\nallow_anonymous true\nuser root\nmax_queued_messages 100000\n"
        "persistence true\nautosave_on_changes true\nautosave_interval 1\n"
    )
    server.command, server.url = (
        [program("mosquitto"), "-c", "mosquitto.conf"],
        f"mqtt://127.0.0.1:{server.port}",
    )
    server.publish = lambda topic, payload, retain=False: publish.single(
        topic,
        json.dumps(payload) if isinstance(payload, dict) else payload,
        1,
        retain,
        "127.0.0.1",
        server.port,
    )
    server.start()
    return server


@pytest.fixture(scope="session")
def home_assistant(tmp_path_factory, program, shared):
    """Home Assistant, with a read-only `token`. `admin` is a client of its REST API, and `ask` uses its WebSocket."""
    python = program(str(Path.home() / ".cache/hortcast-tests/home-assistant/bin/python"))
    server = Server(tmp_path_factory.mktemp("home-assistant"))
    server.command = [python, shared / "connections/start_ha.py", ".", str(server.port)]
    server.url = f"http://127.0.0.1:{server.port}"
    try:
        server.start()
        server.token, admin = (
            wait_for(lambda file=server.folder / f"{name}.token": file.exists() and file.read_text())
            for name in ("reader", "admin")
        )
        headers = {"Authorization": f"Bearer {admin}"}
        server.admin = httpx.Client(base_url=f"{server.url}/api", headers=headers, timeout=90)
        wait_for(lambda: server.admin.get("/config").json()["state"] == "RUNNING")

        def ask(**message):
            with connect(f"ws://127.0.0.1:{server.port}/api/websocket", proxy=None) as websocket:
                for said in ({"type": "auth", "access_token": admin}, {"id": 1} | message):
                    websocket.recv()
                    websocket.send(json.dumps(said))
                return json.loads(websocket.recv())

        server.ask = ask
        yield server
    finally:
        server.kill()


@pytest.fixture
def without_replays(monkeypatch):
    """Only forecasts that were issued are on record."""
    monkeypatch.setattr("hortcast.service.work.bulletins.replay_recent", lambda *arguments: [])


@pytest.fixture
def trial(greenhouse):
    """A trial's three files, by name: climate with many probes of a kind, heat in kJ/m² and picks in g/plot."""
    climate = greenhouse.rows(0, 21 * 24).iloc[::4, :2]
    probes = {f"Tensio {number}": (9 * climate.iloc[:, 0] + number).round(1) for number in range(1, 113)}
    climate = pd.concat([climate, pd.DataFrame(probes)], axis=1)
    days = pd.date_range(climate.index[0].normalize(), periods=20, name="Date")
    heat = pd.DataFrame({"Heat": [3000 + 120 * (day % 5) for day in range(20)]}, days)
    picks = pd.DataFrame(
        [
            {"Date": day, "Label": label}
            | {
                f"Yield class {grade}": 40 + (7 * grade + 3 * day.day + 5 * ord(label)) % 23
                for grade in range(1, 15)
            }
            for day in days[::3]
            for label in "PQR"
        ]
    )
    return {
        "climate.csv": climate.to_csv(),
        "heat.csv": heat.to_csv(),
        "picks.csv": picks.to_csv(index=False),
    }
