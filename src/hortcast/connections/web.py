"""Any address that gives a CSV or JSON export."""

import glob
import hashlib
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal
from urllib.parse import quote, urljoin, urlsplit

from pydantic import AfterValidator, Field

from hortcast.connections.base import (
    MOST_FOUND,
    PAST_DAYS,
    Connection,
    Delivery,
    Found,
    Round,
    Text,
    address_with,
    fetch,
    iso,
    origin_of,
)
from hortcast.download import Unavailable
from hortcast.errors import InputError
from hortcast.ingest.columns.table import NoTable
from hortcast.ingest.files.finding import Export
from hortcast.ingest.files.formats import load
from hortcast.ingest.reading import Reader
from hortcast.ingest.series.series import Series
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S
from hortcast.quality.log import ReadingLog

_BLANK = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")
_LATE_DAYS = 7  # for which a source that has stopped is asked again, since it may send a backlog
_LATE_S = 3 * HOUR_S  # for which the day before is
_MOST_PAGES = 100


def _template(url: str) -> str:
    blanks = {blank[1] for blank in _BLANK.finditer(url)}
    if blanks - {"start", "end"} or blanks == {"end"} or _BLANK.search(origin_of(url)):
        raise InputError(Message("connections.bad_template"))
    return url


class Web(Connection):
    """With ``{start}`` and ``{end}`` in the address, a day is asked for at a time, from ``past_days`` ago."""

    secret_fields = ("headers",)
    quickest_s = FINE_S  # since it may be another's server, with limits of its own

    kind: Literal["http"]
    url: Annotated[Text, address_with("http", "https"), AfterValidator(_template)]
    headers: dict[Text, Text] = {}  # noqa: RUF012
    past_days: int = Field(default=60, ge=0, le=PAST_DAYS)

    @property
    def source(self) -> str:
        """The server, and a digest of the path."""
        return f"{origin_of(self.url)} {_digest(urlsplit(self.url).path.encode())[:4]}"

    def found(self, turn: Round) -> list[Found]:
        """The columns of the newest export. If the reader has a question about it, the first round asks that."""
        today = int(turn.now) // DAY_S
        for day in range(today, today - (_LATE_DAYS if self._is_by_day else 1), -1):
            for page in self._pages(day, turn.now):
                with TemporaryDirectory() as scratch:
                    (path := Path(scratch, turn.name)).write_bytes(page)
                    if _has_rows(path, turn):
                        return _columns_of(path, turn)
        raise InputError(Message("connections.no_rows", days=_LATE_DAYS if self._is_by_day else None))

    def deliveries(self, turn: Round) -> Iterator[Delivery]:
        """Days that may still be filled in are asked for again."""
        if self.take == []:
            return
        today = int(turn.now) // DAY_S
        filled: int = turn.position.get("filled", today - self.past_days)
        first = max(filled, turn.position.get("asked", filled) - _LATE_DAYS)
        first = min(first, int(turn.now - _LATE_S) // DAY_S) if self._is_by_day else today
        for day in range(first, today + 1):
            for page in self._pages(day, turn.now):
                with TemporaryDirectory() as scratch:
                    (path := Path(scratch, turn.name)).write_bytes(page)
                    has_rows = _has_rows(path, turn)
                filled = max(filled, day) if has_rows else filled
                yield Delivery(turn.name, page if has_rows else b"", {"filled": filled, "asked": day})

    def site_changes(self, turn: Round, found: list[Found]) -> dict[str, Any]:
        """The export is stored whole, and the reader leaves out the columns that are not ticked."""
        if not self.take:
            return {}
        pattern = glob.escape(turn.name)
        said = turn.config.files[pattern].columns if pattern in turn.config.files else {}
        ignored = {name for name, setting in said.items() if setting.quantity == "ignore"}
        columns = {name: None for name in self.take if name in ignored}
        unticked = {each.name: {"quantity": "ignore"} for each in found if not self.takes(each.name)}
        return {"files": {pattern: {"columns": columns | unticked}}} if columns or unticked else {}

    @property
    def _is_by_day(self) -> bool:
        return bool(_BLANK.search(self.url))

    def _pages(self, day: int, now: float) -> Iterator[bytes]:
        """A JSON reply may name the ``next`` page. The key goes to no other server."""
        ends = {"start": day * DAY_S, "end": min((day + 1) * DAY_S, int(now))}
        url = _BLANK.sub(lambda blank: quote(_written(ends[blank[1]], blank[2]), safe=":"), self.url)
        for _ in range(_MOST_PAGES):
            yield (page := fetch(url, headers=self.headers).body)
            document = _json_in(page) if b'"next"' in page else None
            following = document.get("next") if isinstance(document, dict) else None
            if not (following and isinstance(following, str)):
                return
            url = urljoin(url, following)
            if origin_of(url) != origin_of(self.url):
                raise Unavailable(Message("connections.foreign_page"))
        raise Unavailable(Message("connections.too_many_pages", most=_MOST_PAGES))


def _written(seconds: int, form: str | None) -> str:
    if form in ("unix", "unix_ms"):
        return str(seconds if form == "unix" else 1000 * seconds)
    return datetime.fromtimestamp(seconds, UTC).strftime(form) if form else iso(seconds)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _json_in(page: bytes) -> Any:
    try:
        return json.loads(page)
    except (ValueError, RecursionError):
        return None


def _has_rows(path: Path, turn: Round) -> bool:
    """False for the export of a day without readings. A page to sign in, or an error, is refused."""
    try:
        load(Export(path, named=True), turn.config, ReadingLog())
    except NoTable:
        page = path.read_bytes().strip()
        if (document := _json_in(page)) is None:
            is_empty = b"\n" not in page and b"<" not in page and (not page or re.search(b"[,;\t]", page))
        else:
            is_empty = document in ([], {}) or (isinstance(document, dict) and [] in document.values())
        if not is_empty:
            raise Unavailable(Message("connections.no_export")) from None
        return False
    except InputError:
        pass  # its question is put when it is delivered
    return True


def _columns_of(path: Path, turn: Round) -> list[Found]:
    all_series: list[Series] = []
    try:
        config = turn.config.model_copy(update={"files": {}, "timezone": turn.config.timezone or "UTC"})
        all_series = Reader(config).series([path])[0]
    except InputError:
        pass
    return [
        Found(it.heading.label, it.heading.label, f"{it.values[-1]:g}", float(it.seconds[-1]), True)
        for it in all_series[:MOST_FOUND]
    ]
