"""The shape that every kind of connection has."""

import csv
import io
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from hortcast.config import SiteConfig
from hortcast.download import Reply, Unavailable, get
from hortcast.errors import InputError
from hortcast.messages import Message

MOST_BYTES = 32 * 2**20  # of one delivery, as of one post
MOST_FOUND = 1000
PAST_DAYS = 400  # as far back as any forecast reads
PATIENCE_S = 30  # for one reply
Text = Annotated[str, Field(min_length=1, max_length=2000)]
Names = Annotated[list[Text], Field(max_length=MOST_FOUND)]
Position = dict[str, Any]
Columns = dict[str, dict[int, float]]  # by heading, and then by UTC second


class Found(NamedTuple):
    """Something to tick, by its ``name``. ``latest`` is its last value as text, and ``time`` when that was."""

    name: str
    label: str
    latest: str = ""
    time: float | None = None
    is_likely: bool = False


class Heard(NamedTuple):
    """What one message gave, as it waits to be delivered."""

    number: int
    time: int
    values: dict[str, float]


@dataclass(frozen=True)
class Round:
    """One turn at a connection.

    Attributes:
        name: The connection's own.
        position: How far it has been read, in a form that is each kind's own. It starts empty.
        inbox: What has been pushed to it since.
    """

    name: str
    now: float
    config: SiteConfig
    position: Position
    inbox: Sequence[Heard] = ()


@dataclass(frozen=True)
class Delivery:
    """An export, and the ``position`` that is stored together with it.

    Attributes:
        content: Empty if only the position has moved.
        position: Its keys replace their namesakes in the connection's.
        part: What it comes from, if that can be refused while the other parts go on.
        is_settled: Whether its source has finished writing it, so that a refusal is worth telling.
        fault: Why it could not be had.
    """

    filename: str
    content: bytes
    position: Position
    part: str = ""
    is_settled: bool = True
    fault: Message | None = None


class Connection(BaseModel, ABC):
    """Where a house's readings come from. ``take`` names what is ticked; None takes all."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    secret_fields: ClassVar[tuple[str, ...]] = ()
    ticks_field: ClassVar[str] = "take"
    quickest_s: ClassVar[int] = 20  # between rounds, while the service has time to spare
    is_remote: ClassVar[bool] = True  # whether a round waits for a server

    kind: str
    take: Names | None = None

    @abstractmethod
    def found(self, turn: Round) -> list[Found]:
        """Try the source, and list what it has. Raises an ``InputError`` that says why it cannot be read."""

    @abstractmethod
    def deliveries(self, turn: Round) -> Iterator[Delivery]:
        """What is new since the position, the oldest first."""

    @property
    @abstractmethod
    def source(self) -> str:
        """Where it reads, without any secret. A position holds for as long as this does."""

    @property
    def ticks(self) -> list[str] | None:
        """What is ticked; None for all."""
        return getattr(self, self.ticks_field)

    def takes(self, name: str) -> bool:
        """Whether something that was found is ticked."""
        return self.ticks is None or name in self.ticks

    def site_changes(self, turn: Round, found: list[Found]) -> dict[str, Any]:
        """A merge patch of the site's settings, for ticks that only the reader can act on."""
        return {}

    def shown(self) -> dict[str, Any]:
        """Its settings without the secrets. Of an address, that leaves the scheme, host and port."""
        settings = self.model_dump(exclude=set(self.secret_fields), exclude_none=True)
        return settings | ({"url": origin_of(settings["url"])} if "url" in settings else {})


def address_with(*schemes: str) -> AfterValidator:
    """A check that an address has a host and one of some schemes."""

    def checked(url: str) -> str:
        try:
            parts = urlsplit(url := url.strip())
            if parts.scheme in schemes and parts.hostname and parts.port != 0:
                return url
        except ValueError:
            pass
        raise InputError(Message("connections.bad_address", starts=[f"{it}://" for it in schemes]))

    return AfterValidator(checked)


def origin_of(url: str) -> str:
    """An address without its user, path and query, any of which may hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def fetch(address: str, **request: Any) -> Reply:
    """A reply with the status 200."""
    reply = get(address, most_bytes=MOST_BYTES, seconds=PATIENCE_S, **request)
    if reply.status != 200:
        raise Unavailable(Message("connections.status", status=reply.status))
    return reply


def number_in(value: Any) -> float | None:
    """A reading as devices send it: a number, text that is one, or on and off."""
    if isinstance(value, str):
        value = {"on": 1, "true": 1, "off": 0, "false": 0}.get(value.strip().lower(), value)
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def iso(seconds: float) -> str:
    """A time in UTC, to the second."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def as_export(columns: Mapping[str, Mapping[int, float]]) -> bytes:
    """A CSV file with a row for each time; nothing if there is no reading. The reader takes it like any other."""
    columns = {" ".join(heading.split()): own for heading, own in sorted(columns.items()) if own}
    if not columns:
        return b""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["time", *columns])
    for second in sorted(set().union(*columns.values())):
        writer.writerow([iso(second), *(own.get(second) for own in columns.values())])
    return text.getvalue().encode(errors="replace")
