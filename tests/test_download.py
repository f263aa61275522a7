import contextlib
import gzip
import logging
import socket
import threading
import time
import traceback
import tracemalloc

import pytest

from hortcast.download import Unavailable, get

OK = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"


@pytest.fixture
def answering():
    """Start a server that sends these pieces to its first caller. Gives its address and its requests."""

    def start(pieces, pause=0):
        listener, requests = socket.create_server(("127.0.0.1", 0)), []

        def answer():
            with listener, listener.accept()[0] as connection, contextlib.suppress(OSError):
                requests.append(connection.recv(65536))
                for piece in pieces:
                    connection.sendall(piece)
                    time.sleep(pause)

        address = f"http://127.0.0.1:{listener.getsockname()[1]}/path?key=s3cret"
        threading.Thread(target=answer, daemon=True).start()
        return address, requests

    return start


def test_a_reply_is_unpacked_and_its_address_is_not_logged(answering, caplog):
    caplog.set_level(logging.DEBUG)
    address, requests = answering([OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"x" * 100)])
    reply = get(address, params={"q": "a b"}, auth=("u", "p"), most_bytes=100, seconds=30)
    assert (reply.status, reply.body, reply.headers["content-encoding"]) == (200, b"x" * 100, "gzip")
    assert requests[0].startswith(b"GET /path?key=s3cret&q=a+b ")
    assert b"Basic dTpw" in requests[0]
    assert "s3cret" not in caplog.text


def test_a_redirect_is_not_followed(answering):
    address, _ = answering([b"HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n"])
    assert get(address, most_bytes=100, seconds=30).status == 302


@pytest.mark.parametrize(
    ("pieces", "code"),
    [
        ([OK + b"\r\n" + b"x" * 101], "too_large"),
        ([OK + b"Content-Length: 50\r\n\r\nshort"], "broken_off"),
        ([OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"cut short")[:-9]], "damaged"),
        ([OK + b"Content-Encoding: gzip\r\n\r\nnot gzip"], "damaged"),
        ([b"SSH-2.0\r\n\r\n"], "broken_off"),
    ],
)
def test_a_bad_reply_is_named(answering, refused, pieces, code):
    with refused(f"download.{code}", Unavailable):
        get(answering(pieces)[0], most_bytes=100, seconds=30)


@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n"])
def test_a_trickle_is_cut_off(answering, refused, start):
    with refused("download.timed_out", Unavailable):
        get(answering([start, *[b"x"] * 1000], pause=0.02)[0], most_bytes=10**4, seconds=0.2)


def test_a_small_reply_that_unpacks_to_much_takes_little_memory(answering, refused):
    address, _ = answering([OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(30 * 2**20))])
    tracemalloc.start()
    with refused("download.too_large", Unavailable):
        get(address, most_bytes=2**20, seconds=30)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * 2**20


def test_no_error_holds_the_address_or_a_header(answering, refused):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        key = "s3cret"
        for address, headers, code in [
            (f"http://127.0.0.1:{closed.getsockname()[1]}/?key={key}", None, "refused"),
            (answering([OK + b"\r\n"])[0].replace("http", "https"), None, "not_secure"),
            (answering([OK + b"\r\n"])[0], {"Key": f"{key}\n"}, "cannot_be_sent"),
            (f"{key}://127.0.0.1/", None, "cannot_be_sent"),
        ]:
            with refused(f"download.{code}", Unavailable) as caught:
                get(address, headers=headers, most_bytes=100, seconds=30)
            assert key not in "".join(traceback.format_exception(caught.value))
