"""What a grower's phone is told on a real farm with many humid nights running, hour by hour through the service.

    python benchmarks/alerts.py [--show]

The farm is `liaoyang-1`, as tomato, with a briefing at 17:00 and quiet hours from 22:00 to 06:00. The network is not
tuned to it. A night is humid if it really broke the limit for Botrytis, and is warned of if an alert for a damp
risk came between 06:00 and midnight.
"""

import argparse
import json
import os
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pandas as pd
from fastapi.testclient import TestClient

import hortcast as hc
from hortcast.crop.limits import limits_for
from hortcast.crop.risk import happened
from hortcast.periods import DAY, DAY_HOURS, HOUR
from hortcast.service.app import create_app
from hortcast.service.work.live import Live

TABLE = Path(__file__).parents[2] / "shared/benchmark/tables-world/liaoyang-1.parquet"
ZONE, HISTORY_DAYS, DAYS, TOKEN = "Asia/Shanghai", 6, 16, "the-benchmark-token"
LIMITS = limits_for("tomato", {})


def messages_on(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Those that a stand-in for ntfy gets, by the local time at which they came."""
    first, got = HISTORY_DAYS * DAY_HOURS, []
    now = rows.index[first]

    class Phone(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))) | {"at": now})
            self.send_response_only(200)
            self.end_headers()

    live = Live(folder, clock=lambda: now)
    live.bulletins.models.is_due = lambda *given: False
    service = TestClient(create_app(live, TOKEN), headers={"Authorization": f"Bearer {TOKEN}"})
    with HTTPServer(("127.0.0.1", 0), Phone) as phone, service:
        threading.Thread(target=phone.serve_forever, daemon=True).start()
        service.patch("/sites/farm", json={"crop": "tomato", "timezone": ZONE}).raise_for_status()
        service.post("/sites/farm/readings", content=rows[:first].to_csv()).raise_for_status()
        url = f"ntfy://127.0.0.1:{phone.server_port}/farm?mode=private"
        settings = {"url": url, "quiet_from": "22:00", "quiet_until": "06:00"}
        service.put("/recipients/grower", json=settings).raise_for_status()
        for hour in range(first, first + DAYS * DAY_HOURS):
            live.settle()
            now = rows.index[hour] + HOUR
            service.post("/sites/farm/readings", content=rows[hour : hour + 1].to_csv()).raise_for_status()
            live.tick()
        live.settle()
        phone.shutdown()
    return pd.DataFrame(got).set_index("at").tz_convert(ZONE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print every message")
    shows = parser.parse_args().show
    rows = pd.read_parquet(TABLE)[["temp_air", "relative_humidity"]].rename_axis("time")
    with tempfile.TemporaryDirectory() as folder:
        messages = messages_on(rows, Path(folder))
    for at, message in messages.iterrows() if shows else ():
        print(f"{at:%a %d %H:%M}  {message['title']}\n{message['message']}\n")

    is_briefing = messages["title"].str.startswith("Briefing")
    alerts = messages[~is_briefing & ~messages["title"].str.startswith("The week in review")]
    site = hc.Site.from_frames(hourly=rows, timezone=ZONE)
    damp = "|".join(limit.label for limit in LIMITS.values() if limit.harm == "damp")
    warnings = alerts.index[alerts["message"].str.contains(f"(?m)^(?:{damp}):")]
    days = pd.date_range(rows.index[0] + HISTORY_DAYS * DAY, periods=DAYS).tz_convert(ZONE)
    is_humid = happened(site, LIMITS["botrytis"], days + 15 * HOUR, 18) == 1
    is_warned = days.isin(warnings[warnings.hour >= 6].normalize())
    in_quiet = alerts[(alerts.index.hour >= 22) | (alerts.index.hour < 6)]
    print(f"{is_briefing.sum()} briefings and {len(alerts)} alerts in {DAYS} days")
    print(f"{is_humid.sum()} humid nights, of which {(is_humid & is_warned).sum()} were warned of")
    print(f"{(~is_humid).sum()} other nights, of which {(~is_humid & is_warned).sum()} were warned of")
    print(f"in quiet hours: {list(in_quiet['title'])}")


if __name__ == "__main__":
    main()
