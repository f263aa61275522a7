"""A real season in fast time, through a real broker, while the service and the broker are killed at random.

    python benchmarks/season.py [--days 116] [--kills 30] [--seed 0]

Cucumber Reference's climate is published every five minutes, as Zigbee2MQTT does with ``last_seen``. The service
runs in a process of its own, on a clock that this script moves, and sends its briefings to a stand-in for ntfy.
All kills fall in the first half, so that the second shows the memory of one process. It needs ``mosquitto``, and
fails if a reading is lost or doubled, or if a day has no briefing.
"""

import argparse
import io
import json
import multiprocessing
import os
import random
import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

import httpx
import pandas as pd
import uvicorn
from mosquitto import Broker, free_port, memory_of

from hortcast.service.app import create_app
from hortcast.service.work.live import Live

SHARED = Path(os.environ.get("HORTCAST_SHARED", Path(__file__).parents[2] / "shared"))
ZONE, TOPIC = "Europe/Amsterdam", "zigbee2mqtt/greenhouse"
FIELDS = {"Tair": "temperature", "RHair": "humidity", "CO2air": "co2"}
LONGEST_OUTAGE_HOURS = 5  # which ends on the day of a briefing that it delays
LATEST_KILL_S = 0.4  # after an hour's messages, so that it falls among their storing, import and forecast


def records(days: int) -> pd.DataFrame:
    """As they are in the file, by their UTC times."""
    table = pd.read_csv(SHARED / "data/cucumber-2018/Reference/Greenhouse_climate.csv")
    times = pd.DatetimeIndex(pd.to_datetime(table["GHtime"], unit="D", origin="1899-12-30")).round("5min")
    table.index = times.tz_localize(ZONE, ambiguous="NaT").tz_convert("UTC")
    table = table.loc[table.index.notna(), list(FIELDS)].rename(columns=FIELDS).dropna(how="all")
    return table[: table.index[0] + pd.Timedelta(days=days)]


def serve(folder: Path, port: int, token: str, clock: Any, settled: Any) -> None:
    """The service on a shared ``clock``. It notes the time up to which its work is ``settled``."""
    live = Live(folder, clock=lambda: pd.Timestamp(clock.value, unit="s", tz="UTC"))

    def keep_up() -> None:
        while True:
            now = clock.value
            live.tick()
            live.settle()
            settled.value = now
            time.sleep(0.02)

    threading.Thread(target=keep_up, daemon=True).start()
    uvicorn.run(create_app(live, token), host="127.0.0.1", port=port, log_level="warning")


class Service:
    """Its process, and the clock that it goes by."""

    def __init__(self, folder: Path) -> None:
        port, token = free_port(), secrets.token_hex()
        # Forked from a process that has only imported it, a restart takes no time.
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["__main__"])
        self._clock, self._settled = (self._context.RawValue("q") for _ in range(2))
        self._arguments, self.process = (folder, port, token, self._clock, self._settled), None
        headers = {"Authorization": f"Bearer {token}"}
        transport = httpx.HTTPTransport(retries=8)
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, transport=transport
        )

    def start(self) -> None:
        self.process = self._context.Process(target=serve, args=self._arguments)
        self.process.start()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.join()
            self.process = None

    def move_to(self, now: pd.Timestamp) -> None:
        self._clock.value = int(now.timestamp())

    def settle(self) -> None:
        while self.process and self._settled.value != self._clock.value:
            if not self.process.is_alive():
                raise SystemExit("The service ended by itself.")
            time.sleep(0.005)

    def ask(self, method: str, path: str, **content: Any) -> httpx.Response:
        return self.client.request(method, path, json=content or None).raise_for_status()


@contextmanager
def phone() -> Iterator[tuple[str, list[str]]]:
    """An Apprise address, and the titles of the messages that reach it."""
    titles = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ntfy://127.0.0.1:{server.server_port}/farm?mode=private", titles
        server.shutdown()


def play(table: pd.DataFrame, service: Service, broker: Broker, kills: int, seed: int) -> pd.Series:
    """Publish it all, an hour at a time. Returns the service's memory at each hour since its last start."""
    chance, waiting, memory = random.Random(seed), [], {}
    hours = list(table.groupby(pd.Grouper(freq="h")))
    moments = chance.sample(range(1, len(hours) // 2, LONGEST_OUTAGE_HOURS + 1), kills)
    victims = dict(zip(moments, [service, broker, service] * kills, strict=False))
    returns = {moment + chance.randint(1, LONGEST_OUTAGE_HOURS): victim for moment, victim in victims.items()}
    for number, (hour, rows) in enumerate(hours):
        service.move_to(hour + pd.Timedelta(minutes=59))
        if number in returns:
            returns[number].start()
        waiting += [
            (TOPIC, row.dropna().to_dict() | {"last_seen": time.isoformat()}) for time, row in rows.iterrows()
        ]
        if broker.process:  # else the sender keeps them, as one that publishes at QoS 1 does
            broker.publish(waiting)
            waiting = []
        service.move_to(hour + pd.Timedelta(hours=1))
        if number in victims:
            time.sleep(chance.uniform(0, LATEST_KILL_S))
            victims[number].kill()
            memory.clear()
        service.settle()
        if service.process:
            memory[hour] = memory_of(service.process.pid)
    return pd.Series(memory)


def stored(service: Service, table: pd.DataFrame) -> pd.DataFrame:
    """The house's readings, once the last has come or a minute has passed."""
    for minutes in range(5, 305, 5):
        service.move_to(table.index[-1].ceil("h") + pd.Timedelta(hours=1, seconds=minutes))
        service.settle()
        last = service.ask("GET", "/sites/north/connections/radio").json()["last_reading"]
        if pd.Timestamp(last) == table.index[-1]:
            break
        time.sleep(1)
    held = pd.read_csv(io.StringIO(service.ask("GET", "/sites/north/readings").text), index_col=0)
    held = held.drop(columns="hortcast").rename(columns=lambda heading: heading.split()[1])
    return held.set_axis(pd.to_datetime(held.index, utc=True))


def imported(service: Service) -> int:
    """How many readings all imports together added or changed."""
    count, query = 0, ""
    while imports := service.ask("GET", f"/sites/north/imports?limit=1000{query}").json():
        count += sum(made["new"] + made["corrected"] for made in imports)
        query = f"&before={imports[-1]['id']}"
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in ("days", 116), ("kills", 30), ("seed", 0):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    table = records(options.days)
    with TemporaryDirectory() as scratch, phone() as (address, titles), ExitStack() as ending:
        broker, service = Broker(Path(scratch)), Service(Path(scratch, "store"))
        service.move_to(table.index[0])
        for each in broker, service:
            ending.callback(each.kill)
            each.start()
        service.ask("PATCH", "/sites/north", timezone=ZONE, crop="cucumber")
        service.ask("PUT", "/sites/north/connections/radio", kind="mqtt", url=broker.url, topics=[TOPIC])
        service.ask("PUT", "/recipients/grower", url=address, sites=["north"], briefing_at="17:00")
        memory = play(table, service, broker, options.kills, options.seed)
        held, count = stored(service, table), imported(service)
        size = sum(file.stat().st_size for file in Path(scratch, "store").iterdir())

    sent, same = int(table.count().sum()), int((held.reindex_like(table) - table).abs().lt(1e-9).sum().sum())
    clock = pd.date_range(table.index[0].ceil("h"), table.index[-1], freq="h").tz_convert(ZONE)
    due = [f"{time:%a %-d %b}" for time in clock if time.hour == 17]
    briefed = Counter(title.split(", ")[1].split(":")[0] for title in titles if title.startswith("Briefing"))
    print(
        f"{options.kills} kills. Of {sent:,} readings {same:,} are held as sent, and {count:,} were imported."
    )
    print(f"Of {len(due)} days {sum(briefed[day] == 1 for day in due)} had one briefing, ", end="")
    print(f"and {sum(briefed[day] > 1 for day in due)} had more. Others: {len(titles) - briefed.total()}.")
    weekly = memory.resample("7D").median().round().astype(int).tolist()
    print(f"Memory in MiB, by the week since the last kill: {weekly}. Store: {size / 2**20:.0f} MiB.")
    if not sent == same == count == held.count().sum() or not all(briefed[day] for day in due):
        raise SystemExit("A reading was lost or doubled, or a day had no briefing.")


if __name__ == "__main__":
    main()
