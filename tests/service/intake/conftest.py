import io

import pandas as pd
import pytest


@pytest.fixture
def house(without_replays, start, greenhouse):
    """The service with the empty house `north`, and its one connection."""

    class House:
        address = "/sites/north/connections/logger"

        def __init__(self):
            self.restart()
            assert self.service.patch("/sites/north", json={"timezone": greenhouse.zone}).is_success

        def restart(self):
            self.service = start()
            self.service.live.settle()

        def put(self, **settings):
            return self.service.put(self.address, json=settings)

        def connect(self, **settings):
            reply = self.put(**settings)
            assert reply.status_code == 200, reply.text
            self.service.live.settle()
            return self.state

        def wait(self, minutes=5):
            greenhouse.now += pd.Timedelta(minutes=minutes)
            self.service.live.tick()
            self.service.live.settle()
            return self.state

        @property
        def state(self):
            return self.service.get(self.address).json()

        @property
        def imports(self):
            return self.service.get("/sites/north/imports?limit=1000").json()

        @property
        def site(self):
            live = self.service.live
            return live.bulletins.site(live.store.entry("north"), "heat")

        @property
        def readings(self):
            """As they are exported, by heading."""
            reply = self.service.get("/sites/north/readings")
            if not reply.is_success:
                return pd.DataFrame()
            table = pd.read_csv(io.StringIO(reply.text), index_col=0).drop(columns="hortcast")
            return table.set_axis(pd.to_datetime(table.index, utc=True))

        def assert_is_as_if_posted(self, rows):
            """Its hours are those of a house that was given the same rows in one file."""
            assert self.service.send_rows(rows, name="twin").is_success
            live = self.service.live
            twin = live.bulletins.site(live.store.entry("twin"), "heat")
            pd.testing.assert_frame_equal(self.site.hourly, twin.hourly, check_like=True)
            assert sum(made["new"] for made in self.imports) == rows.count().sum()

    return House()
