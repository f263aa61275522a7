"""Each bidding zone's day-ahead prices, and the token for ENTSO-E."""

from contextlib import suppress

import pandas as pd

from hortcast.errors import Damaged
from hortcast.ingest.prices.day_ahead import DayAhead, token_from_environment
from hortcast.quality.grids import seconds_of
from hortcast.service.store import feeds
from hortcast.service.store.database import Store
from hortcast.storage.packing import pack, unpack


def save(store: Store, zone: str, fetched: DayAhead) -> None:
    """Put them in the place of the zone's present ones."""
    arrays = {"time": seconds_of(fetched.prices.index), "price": fetched.prices.to_numpy()}
    content = pack({"source": fetched.source, "licence": fetched.licence}, arrays)
    store.rows(f"REPLACE INTO zone_prices VALUES ({feeds.ID}, ?)", "prices", zone, content)


def stored(store: Store, zone: str) -> DayAhead | None:
    """None if there are none, or if they are damaged, which the next fetch mends."""
    for (content,) in store.rows(f"SELECT content FROM zone_prices WHERE feed = {feeds.ID}", "prices", zone):
        with suppress(Damaged):
            header, arrays = unpack(content)
            times = pd.to_datetime(arrays["time"], unit="s", utc=True).rename("time")
            return DayAhead(
                pd.Series(arrays["price"], times, name="price"), header["source"], header["licence"]
            )
    return None


def token(store: Store) -> str | None:
    """The one that an owner has entered, or else the environment's."""
    return next((text for (text,) in store.rows("SELECT token FROM entsoe_token")), token_from_environment())


def set_token(store: Store, text: str | None) -> None:
    """None removes it."""
    with store.transaction():
        store.rows("DELETE FROM entsoe_token")
        if text:
            store.rows("INSERT INTO entsoe_token VALUES (?)", text)
