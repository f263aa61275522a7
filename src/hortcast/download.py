"""One bounded GET. An address may hold a key, so it appears in no error and no log."""

import contextlib
import logging
import socket
import ssl
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from hortcast.errors import InputError
from hortcast.messages import Message

_LONGEST_REST = timedelta(days=1)
_GZIP = zlib.MAX_WBITS | 16
_is_downloading = ContextVar("is_downloading", default=False)
logging.getLogger("httpx").addFilter(lambda record: not _is_downloading.get())  # it logs each address


class Unavailable(InputError):
    """A server gave no reply that can be used. The message says why, and never holds the address."""


class Busy(Unavailable):
    """Nor is the server to be asked again, for anything, until it has had its ``rest``."""

    def __init__(self, message: str, rest: timedelta = timedelta(minutes=5)) -> None:
        super().__init__(message)
        self.rest = rest


@dataclass(frozen=True)
class Reply:
    """What a server answered, with any status. The names of its ``headers`` may be asked for in any case."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    def retry_after(self, now: datetime) -> timedelta:
        """How long the server asks to be left alone (RFC 9110), up to a day."""
        stated = self.headers.get("Retry-After", "").strip()
        try:
            if stated.isdecimal():
                return min(timedelta(seconds=int(stated)), _LONGEST_REST)
            until = parsedate_to_datetime(stated)
        except (ValueError, OverflowError):
            return timedelta()
        return min(max(until.replace(tzinfo=until.tzinfo or UTC) - now, timedelta()), _LONGEST_REST)


def get(
    address: str,
    *,
    params: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    auth: tuple[str, str] | None = None,
    most_bytes: int,
    seconds: float,
) -> Reply:
    """Ask once, and follow no redirect. ``params`` are added to those that the address has.

    Raises:
        Unavailable: If there is no whole reply within ``seconds``, or it unpacks to more than ``most_bytes``.
    """
    deadline = _Deadline(seconds)
    try:
        url = httpx.URL(address).copy_merge_params(params) if params else httpx.URL(address)
        with (
            _unlogged(),
            deadline,
            httpx.Client(verify=_trusted(), timeout=seconds, headers={"Accept-Encoding": "gzip"}) as client,
            client.stream(
                "GET", url, headers=headers, auth=auth, extensions={"trace": deadline.watch}
            ) as reply,
        ):
            body = _body(reply, most_bytes)
            if deadline.has_passed:  # a reply of no stated length seems whole when it is cut off
                raise httpx.ReadTimeout("the reply trickles")
            return Reply(reply.status_code, reply.headers, body)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, zlib.error) as error:
        is_late = deadline.has_passed or isinstance(error, httpx.TimeoutException)
        why = Message("download.timed_out", seconds=seconds) if is_late else _cause(error)
    raise Unavailable(why)  # outside the handler, so that no traceback shows the library's own words


class _Deadline:
    """Cuts the connection when time is up, since httpx limits only the wait for each piece of a reply."""

    def __init__(self, seconds: float) -> None:
        self.has_passed = False
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(seconds, self._cut)
        self._timer.daemon = True

    def __enter__(self) -> None:
        self._timer.start()

    def __exit__(self, *raised: object) -> None:
        self._timer.cancel()
        self._timer.join()
        for each in self._sockets:
            each.close()

    def watch(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            self._sockets.append(
                details["return_value"].get_extra_info("socket").dup()
            )  # TLS takes the original
            if self.has_passed:
                self._cut()

    def _cut(self) -> None:
        self.has_passed = True
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def _unlogged() -> Iterator[None]:
    token = _is_downloading.set(True)
    try:
        yield
    finally:
        _is_downloading.reset(token)


@cache
def _trusted() -> ssl.SSLContext:
    """Loading the certificates costs more than most requests do."""
    return httpx.create_ssl_context()


def _body(reply: httpx.Response, most_bytes: int) -> bytes:
    """Unpacked here, because httpx unpacks each piece whole, to a thousand times its size."""
    encoding = reply.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise httpx.DecodingError("not an encoding that was asked for")
    unpacker = zlib.decompressobj(_GZIP) if encoding == "gzip" else None
    body, received = bytearray(), 0
    for piece in reply.iter_raw():
        received += len(piece)
        body += unpacker.decompress(piece, most_bytes + 1 - len(body)) if unpacker else piece
        if max(len(body), received) > most_bytes:
            raise Unavailable(Message("download.too_large", megabytes=most_bytes / 2**20))
    if unpacker and received and (not unpacker.eof or unpacker.unused_data):
        raise httpx.DecodingError("not one whole gzip stream")
    return bytes(body)


def _cause(error: BaseException) -> Message:
    if isinstance(
        error, httpx.InvalidURL | httpx.UnsupportedProtocol | httpx.LocalProtocolError | UnicodeError
    ):
        return Message("download.cannot_be_sent")
    if isinstance(error, httpx.DecodingError | zlib.error):
        return Message("download.damaged")
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, socket.gaierror):
            return Message("download.no_such_host")
        if isinstance(inner, ConnectionRefusedError):
            return Message("download.refused")
        if isinstance(inner, ssl.SSLCertVerificationError):
            return Message("download.certificate")
        if isinstance(inner, ssl.SSLError):
            return Message("download.not_secure")
        inner = inner.__cause__ or inner.__context__
    is_unreached = isinstance(error, httpx.ConnectError | httpx.ProxyError)
    return Message("download.unreachable" if is_unreached else "download.broken_off")
