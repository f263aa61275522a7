"""The simulated house, for a user who has no exports at hand."""

import tempfile
from pathlib import Path

from hortcast.config import load_config
from hortcast.messages import Message
from hortcast.service.store.database import Conflict, Entry
from hortcast.service.store.placement import Post
from hortcast.service.work.steering import Steering
from hortcast.simulate.demo import NAME
from hortcast.simulate.showcase import PRICES, write_showcase


def is_simulated(entry: Entry) -> bool:
    """Whether a site is the one that ``add`` made."""
    return entry.name == NAME and entry.settings is not None and entry.settings.name == NAME


def add(steering: Steering) -> str:
    """Make it anew, with data up to now, and give its name. It keeps any settings that it has been given."""
    live = steering.live
    if entry := live.store.find(NAME):
        if not is_simulated(entry):
            raise Conflict(Message("service.demo_name_taken", name=NAME))
        live.delete(NAME)
    with tempfile.TemporaryDirectory() as scratch:
        exports = Path(scratch, "exports")
        write_showcase(exports, Path(scratch, "prices"), live.clock())
        live.configure(NAME, entry.config if entry else load_config(exports / "site.toml"))
        # The climate comes last, so that the first forecast has its weather.
        for file in sorted(exports.glob("*.csv"), reverse=True):
            live.post(NAME, Post(file, is_named=True), None)
        steering.set_prices(NAME, Path(scratch, "prices", PRICES))
    return NAME
