import json
import socket
from email import message_from_bytes, policy
from types import SimpleNamespace

import pandas as pd
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

DAYS = 4  # of readings, which is enough for a forecast


@pytest.fixture
def phone(loopback):
    """A stand-in for an ntfy server, at the Apprise address `url`. `got` gives the messages whose titles start so."""
    loopback.replies = [(200, b"{}")]
    loopback.url = loopback.address.replace("http", "ntfy") + "secret-topic?mode=private"

    def got(start=""):
        messages = [
            json.loads(request.body) | {"priority": request.headers["X-Priority"]}
            for request in loopback.requests
        ]
        return [message for message in messages if message["title"].startswith(start)]

    loopback.got = got
    return loopback


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def mailbox(new_server):
    """A mail server, which takes the password `right-secret`, or none."""
    box = SimpleNamespace(mails=[], port=new_server().port)

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            box.mails.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    def sign_in(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"right-secret", handled=False)

    controller = Controller(Handler(), "127.0.0.1", box.port, authenticator=sign_in, auth_require_tls=False)
    controller.start()
    yield box
    controller.stop()


@pytest.fixture
def farm(without_replays, start, greenhouse):
    """The service with the house `north`, at midnight. `go` moves the clock on by hours, with readings or without."""

    class Farm:
        hour = 24 * DAYS

        def __init__(self):
            self.restart()
            self.service.send_rows(self.rows(0, self.hour))
            self.settle()

        def restart(self, **options):
            self.service = start(**options)
            self.settle()

        def rows(self, first, last):
            return greenhouse.rows(first, last).iloc[:, :2]

        def settle(self):
            self.service.live.settle()

        def go(self, hours, is_fed=True):
            first, self.hour = self.hour, self.hour + hours
            rows = self.rows(first, self.hour)
            if is_fed:
                self.service.send_rows(rows)
            self.wait(0)

        def wait(self, seconds):
            greenhouse.now += pd.Timedelta(seconds=seconds)
            self.service.live.tick()
            self.settle()

        def tell(self, name="grower", **settings):
            reply = self.service.put(f"/recipients/{name}", json=settings)
            assert reply.status_code == 200, reply.text
            return reply.json()

        def limit(self, name, **limit):
            assert self.service.patch("/sites/north", json={"risks": {name: limit}}).status_code == 200
            self.settle()

    return Farm()
