"""What imports cost: a post's time beside a short and a long history, an undo, and the size of the store.

    python benchmarks/imports.py [--posts 1000]

It speaks only HTTP, so with another release on PYTHONPATH it gives that release's figures.
"""

import argparse
import os
import secrets
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

CUCUMBER = Path(__file__).parents[2] / "shared/data/cucumber-2018/Reference/Greenhouse_climate.csv"
ROWS_A_DAY, TIMED = 288, 50
OF_READINGS = ("readings", "series", "imports", "layouts")


@contextmanager
def service() -> Iterator[tuple[httpx.Client, Path]]:
    """A new one, and its store."""
    with tempfile.TemporaryDirectory() as store:
        token, options = secrets.token_hex(), ["--store", store, "--port", "0", "--timezone", "UTC"]
        environment = os.environ | {"HORTCAST_TOKEN": token, "HORTCAST_WEBHOOK": ""}
        command = [sys.executable, "-m", "hortcast", "serve", *options]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                address, headers = server.stdout.readline().split()[-1], {"Authorization": f"Bearer {token}"}
                yield (
                    httpx.Client(base_url=address, headers=headers, timeout=300),
                    Path(store, "hortcast.sqlite"),
                )
            finally:
                server.terminate()


def posted(client: httpx.Client, parts: Iterable[pd.DataFrame]) -> list[float]:
    """The milliseconds that each post took."""
    taken = []
    for body in (part.to_csv() for part in parts):
        start = time.perf_counter()
        client.post("/sites/north/readings", content=body).raise_for_status()
        taken.append(1000 * (time.perf_counter() - start))
    return taken


def bytes_a_reading(client: httpx.Client, store: Path) -> float:
    """Of the tables that hold readings and imports, with their indexes."""
    query = "SELECT total(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name IN (?, ?, ?, ?)"
    with closing(sqlite3.connect(store)) as database:
        return (
            database.execute(query, OF_READINGS).fetchone()[0] / client.get("/sites/north").json()["readings"]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--posts", type=int, default=1000)
    count = parser.parse_args().posts
    # Under other names the columns are no climate, so that no forecast competes for the processor.
    rows = pd.read_csv(CUCUMBER).drop(columns="GHtime").add_prefix("x_").ffill().bfill().round(1)
    rows = rows.set_axis(pd.date_range("2018-08-14", periods=len(rows), freq="5min", name="time"))
    days = len(rows) // ROWS_A_DAY
    ways = {
        "one file of a season": [rows],
        "a file a day": [rows[day * ROWS_A_DAY : (day + 1) * ROWS_A_DAY] for day in range(days)],
        "a growing file, weekly": [rows[: day * ROWS_A_DAY] for day in range(7, days, 7)],
        "the last week, daily": [rows[(day - 7) * ROWS_A_DAY : day * ROWS_A_DAY] for day in range(7, days)],
        f"a row of {rows.shape[1]} columns": [rows[row : row + 1] for row in range(count)],
        "a row of 3 columns": [rows.iloc[row : row + 1, [2, 7, 8]] for row in range(count)],
    }
    print(f"{'':28}{'posts':>7}{'first ms':>10}{'last ms':>10}{'bytes a reading':>17}{'undo ms':>9}")
    for name, parts in ways.items():
        with service() as (client, store):
            taken, few = posted(client, parts), max(min(TIMED, len(parts) // 4), 1)
            size, start = bytes_a_reading(client, store), time.perf_counter()
            is_undone = client.delete(f"/sites/north/imports/{len(parts) // 2 + 1}").is_success
            undo = 1000 * (time.perf_counter() - start) if is_undone else np.nan
        print(
            f"{name:28}{len(parts):7}{np.median(taken[:few]):10.1f}{np.median(taken[-few:]):10.1f}{size:17.1f}{undo:9.0f}"
        )


if __name__ == "__main__":
    main()
