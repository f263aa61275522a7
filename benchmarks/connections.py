"""What share of one core the service takes while many houses report every minute through a real broker.

    python benchmarks/connections.py [--houses 200] [--minutes 15] [--days 63]

Each house is posted some days of a real climate, and is replayed. Then, in real time, it reports its temperature,
humidity and CO2 each minute, as Zigbee2MQTT does. It needs Linux and ``mosquitto``, and fails if a reading is lost.
"""

import argparse
import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pandas as pd
from mosquitto import Broker, memory_of
from season import records

ROUND_MINUTES = 5  # within which every connection is read
IDLE_SHARE = 0.05  # of a core, below which the work that follows the first posts is over


def seconds_used(process: int) -> float:
    """Processor time, with that of its children which have ended."""
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def wait_until_idle(process: int) -> None:
    before, patience_s = -1e9, 5
    while (used := seconds_used(process)) - before > IDLE_SHARE * patience_s:
        before = used
        time.sleep(patience_s)


def report(broker: Broker, rows: pd.DataFrame, houses: int) -> None:
    """One row a minute from each house, with the houses spread over the minute."""
    start = time.monotonic()
    for minute, (_, row) in enumerate(rows.iterrows()):
        for second in range(60):
            time.sleep(max(start + 60 * minute + second - time.monotonic(), 0))
            payload = row.to_dict() | {"linkquality": 100 + minute}
            broker.publish([(f"zigbee2mqtt/house{number}", payload) for number in range(second, houses, 60)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in ("houses", 200), ("minutes", 15), ("days", 63):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, token = parser.parse_args(), secrets.token_hex()
    rows = records(options.days + 1).resample("1min").interpolate().round(2)
    past, coming = rows[: options.days * 1440], rows[options.days * 1440 :][: options.minutes]
    with TemporaryDirectory() as scratch, ExitStack() as ending:
        ending.callback((broker := Broker(Path(scratch))).kill)
        broker.start()
        command = [sys.executable, "-m", "hortcast", "serve", "--store", f"{scratch}/store", "--port", "0"]
        environment = os.environ | {"HORTCAST_TOKEN": token, "HORTCAST_WEBHOOK": ""}
        server = ending.enter_context(
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        )
        ending.callback(server.terminate)
        address, headers = server.stdout.readline().split()[-1], {"Authorization": f"Bearer {token}"}
        client = httpx.Client(base_url=address, headers=headers, timeout=300)
        end = pd.Timestamp.now("UTC").floor("min")
        past = past.set_axis(pd.date_range(end=end, periods=len(past), freq="min", name="time"))
        body = past.rename(columns={"temperature": "temperature (°C)"}).to_csv()
        for number in range(options.houses):
            header, _, lines = body.partition("\n")
            own = f"{header.replace(',', f',house{number} ')}\n{lines}"
            client.post(
                f"/sites/h{number}/readings?timezone=UTC&filename=radio.csv", content=own
            ).raise_for_status()
            connection = {"kind": "mqtt", "url": broker.url, "topics": [f"zigbee2mqtt/house{number}"]}
            client.put(f"/sites/h{number}/connections/radio", json=connection).raise_for_status()
        wait_until_idle(server.pid)
        set_up, began = seconds_used(server.pid), time.monotonic()
        report(broker, coming, options.houses)
        used, elapsed = seconds_used(server.pid) - set_up, time.monotonic() - began
        memory = memory_of(server.pid)
        time.sleep(60 * ROUND_MINUTES + 60)
        last_round = seconds_used(server.pid) - set_up - used
        held = sum(client.get(f"/sites/h{number}").json()["readings"] for number in range(options.houses))

    sent, held = options.houses * coming.size, held - options.houses * past.size
    print(f"Setting up took {set_up / options.houses:.1f} s of a core for each house, with its replay.")
    print(f"Reporting took {used:.0f} s in {elapsed:.0f} s, which is {used / elapsed:.1%} of a core.")
    print(f"With the round after the last report, it is {(used + last_round) / elapsed:.1%}.")
    print(f"{held:,} of {sent:,} readings are held. Memory: {memory:.0f} MiB.")
    if held != sent:
        raise SystemExit("Readings were lost.")


if __name__ == "__main__":
    main()
