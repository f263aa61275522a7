"""The table of imports: each post as it was given, and each removal of days, in the order in which they came.

A post's bytes are kept as their difference from the next one with the same columns, so that an export which
repeats most of the last takes next to no room.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, fields, replace
from functools import lru_cache
from typing import Any, NamedTuple

import pyzstd

from hortcast.config import SiteConfig
from hortcast.errors import Damaged
from hortcast.ingest.columns.table import Heading
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S
from hortcast.service.store.database import Store, UnknownImport

UPLOADS = "upload"  # the folder that a posted file is read in
_LONGEST_CHAIN = 64  # of differences, which bounds the work of reading one back and the reach of damage
_NEAR = 2**16  # bytes within which zstd finds a repeat without being told to look far


class Sheet(NamedTuple):
    """A table of a post. Its ``place`` is its path within an archive, and else empty."""

    place: str
    name: str
    headings: tuple[Heading, ...]


@dataclass(frozen=True)
class Layout:
    """What many posts share: the ``series`` that they went on, and the ``settings`` that read their ``sheets``."""

    series: tuple[int, ...]
    sheets: tuple[Sheet, ...] = ()
    settings: str = "{}"

    @property
    def config(self) -> SiteConfig:
        """Those settings."""
        return _config(self.settings)

    @property
    def text(self) -> str:
        """The form in which it is stored."""
        sheets = [[*sheet[:2], list(map(astuple, sheet.headings))] for sheet in self.sheets]
        return json.dumps([self.series, sheets, self.settings], ensure_ascii=False)


@dataclass(frozen=True)
class Import:
    """A post; or without a ``layout``, a removal. Times are in UTC seconds.

    Attributes:
        filename: Empty for what earlier releases stored, whose bytes are not kept.
        corrects, vouches: Whether it was said to be a correction; and to be from other sensors of the house.
        first, last: Those of its readings, or the span that it removed.
        new, changed: How many readings it added; and corrected, or removed.
        leans: Whether it relies on what came before, as by repeating it. If that changes, it must be laid again.
        fills_past: Whether it changed hours that a model may have been fitted on.
        asks: Whether reading its file raised a question.
        connection: The name of the one that brought it, if any did.
    """

    number: int
    received_at: int
    filename: str = ""
    is_named: bool = False
    corrects: bool = False
    vouches: bool = False
    first: int = 0
    last: int = 0
    new: int = 0
    changed: int = 0
    leans: bool = False
    fills_past: bool = False
    asks: bool = False
    connection: str = ""
    layout: Layout | None = None


_FIELDS = [field.name for field in fields(Import)][:-1]


class Imports:
    """Those of one site."""

    def __init__(self, store: Store, site: int | None) -> None:
        self._rows, self._site = store.rows, site

    def get(self, number: int) -> Import:
        """The one of that number."""
        if found := self._where("number = ?", number):
            return found[0]
        raise UnknownImport(Message("service.no_such_import", number=number))

    def latest(self, most: int, before: int | None = None) -> list[Import]:
        """The newest first."""
        return self._where("number < coalesce(?, number + 1) ORDER BY number DESC LIMIT ?", before, most)

    def latest_by_day(self, most: int, before: int | None, offset_s: int) -> list[tuple[int, Import]]:
        """As ``latest``, with all that a connection brought on one day summed up; each with its first number.

        Args:
            offset_s: How far the clock that the days go by is ahead of UTC.
        """
        day = f"iif(connection = '', number, (received_at + ?) / {DAY_S})"
        groups = self._rows(
            "SELECT min(number), max(number), min(first), max(last), sum(new), sum(changed), "
            "json_group_array(DISTINCT layout) FROM imports "
            f"WHERE site = ? GROUP BY connection, {day} HAVING max(number) < coalesce(?, max(number) + 1) "
            "ORDER BY 2 DESC LIMIT ?",
            *(self._site, offset_s, before, most),
        )
        return [
            (
                since,
                replace(
                    self.get(number),
                    first=first,
                    last=last,
                    new=new,
                    changed=changed,
                    layout=self._joint(ids),
                ),
            )
            for since, number, first, last, new, changed, ids in groups
        ]

    def since(self, number: int) -> list[Import]:
        """From that number on, the oldest first."""
        return self._where("number >= ? ORDER BY number", number)

    def of_connection(self, name: str, first: int = 0, last: int | None = None) -> list[Import]:
        """Those that a connection brought, from one number to another, the oldest first."""
        return self._where(
            "connection = ? AND number BETWEEN ? AND coalesce(?, number) ORDER BY number", name, first, last
        )

    def of_each_kind(self) -> list[Import]:
        """For each layout and file name, the first."""
        firsts = "SELECT min(number) FROM imports WHERE site = ?1 GROUP BY layout, filename"
        return self._where(f"number IN ({firsts}) ORDER BY number")

    def next_on(self, series: int, number: int, besides: Collection[int]) -> Import | None:
        """The first after that number that went on a series, ``besides`` some."""
        has_it = "EXISTS (SELECT 1 FROM json_each(about, '$[0]') WHERE value = ?)"
        condition = f"number > ? AND number NOT IN (SELECT value FROM json_each(?)) AND {has_it}"
        found = self._where(f"{condition} ORDER BY number LIMIT 1", number, json.dumps(list(besides)), series)
        return found[0] if found else None

    def asking(self, most: int) -> list[Import]:
        """For some layouts, the latest whose file raised a question."""
        lasts = "SELECT max(number) FROM imports WHERE site = ?1 AND asks GROUP BY layout"
        return self._where(f"number IN ({lasts}) ORDER BY number DESC LIMIT ?", most)

    def content(self, number: int) -> bytes:
        """The bytes that were posted."""
        packed, base = self._stored(number)
        with suppress(pyzstd.ZstdError):
            if isinstance(packed, bytes):
                return pyzstd.decompress(packed, _as_prefix(self.content(base)) if base else None)
        raise Damaged(Message("service.damaged_import", number=number))

    def add(self, made: Import, content: bytes | None) -> None:
        """Within a transaction, put one on record."""
        layout = self._layout_number(made.layout)
        self._rows(
            f"INSERT INTO imports (site, {', '.join(_FIELDS)}, layout, content) VALUES ({'?, ' * (len(_FIELDS) + 2)}?)",
            *(self._site, *_values(made), layout, content and _packed(content)),
        )
        self._rows(
            "UPDATE sites SET last_import = ?1, last_backfill = iif(?2, ?1, last_backfill) WHERE id = ?3",
            *(made.number, made.fills_past, self._site),
        )
        if content:
            before, chain = self._rows("SELECT latest, chain FROM layouts WHERE id = ?", layout)[0]
            chain = chain + 1 if chain < _LONGEST_CHAIN and self._rebased(before, made.number, content) else 0
            self._rows("UPDATE layouts SET latest = ?, chain = ? WHERE id = ?", made.number, chain, layout)

    def update(self, made: Import) -> None:
        """Within a transaction, note what came of laying one again."""
        self._rows(
            f"UPDATE imports SET ({', '.join(_FIELDS)}, layout) = ({'?, ' * len(_FIELDS)}?) "
            "WHERE site = ? AND number = ?",
            *(*_values(made), self._layout_number(made.layout), self._site, made.number),
        )

    def delete(self, numbers: Collection[int]) -> None:
        """Within a transaction, take some off the record, with their bytes."""
        bases = dict(
            self._rows("SELECT number, base FROM imports WHERE site = ? AND base NOT NULL", self._site)
        )
        for other, base in bases.items():
            if base in numbers and other not in numbers:
                while base in numbers:
                    base = bases.get(base)
                self._rebased(other, base)
        going = "SELECT value FROM json_each(?)"
        self._rows(
            f"DELETE FROM imports WHERE site = ? AND number IN ({going})",
            self._site,
            json.dumps(list(numbers)),
        )
        self._rows(
            "UPDATE sites SET last_backfill = "
            "(SELECT coalesce(max(number), 0) FROM imports WHERE site = ?1 AND fills_past) WHERE id = ?1",
            self._site,
        )
        used = "SELECT layout FROM imports WHERE site = ?1 AND layout NOT NULL"
        self._rows(f"DELETE FROM layouts WHERE site = ?1 AND id NOT IN ({used})", self._site)

    def _joint(self, layouts: str) -> Layout | None:
        """One with all the series of those whose ids are in a JSON list."""
        rows = self._rows("SELECT about FROM layouts WHERE id IN (SELECT value FROM json_each(?))", layouts)
        series = dict.fromkeys(it for (about,) in rows for it in _layout(about).series)
        return Layout(tuple(series)) if rows else None

    def _stored(self, number: int | None) -> tuple[bytes | None, int | None]:
        rows = self._rows(
            "SELECT content, base FROM imports WHERE site = ? AND number = ?", self._site, number
        )
        return (rows[0][0], rows[0][1]) if rows else (None, None)

    def _rebased(self, number: int | None, base: int | None, content: bytes | None = None) -> bool:
        """Keep one's bytes as their difference from those of ``base``, unless either's are gone or damaged."""
        try:
            packed = _packed(self.content(number or 0), content or (self.content(base) if base else None))
        except Damaged:
            return False
        update = "UPDATE imports SET content = ?, base = ? WHERE site = ? AND number = ?"
        self._rows(update, packed, base, self._site, number)
        return True

    def _layout_number(self, layout: Layout | None) -> int | None:
        if layout is None:
            return None
        known = self._rows(
            "SELECT id FROM layouts WHERE site = ? AND about = ?", self._site, text := layout.text
        )
        add = "INSERT INTO layouts (site, about) VALUES (?, ?) RETURNING id"
        return (known or self._rows(add, self._site, text))[0][0]

    def _where(self, condition: str, *values: Any) -> list[Import]:
        rows = self._rows(
            f"SELECT {', '.join(_FIELDS)}, about FROM imports LEFT JOIN layouts ON layouts.id = layout "
            f"WHERE imports.site = ?1 AND {condition}",
            *(self._site, *values),
        )
        return [replace(Import(*facts), layout=about and _layout(about)) for *facts, about in rows]


def renumbered(made: Import, saved: dict[int, int]) -> Import:
    """With the numbers that its new series were given."""
    if made.layout is None:
        return made
    return replace(
        made, layout=replace(made.layout, series=tuple(saved.get(it, it) for it in made.layout.series))
    )


def _values(made: Import) -> Iterator[Any]:
    return (getattr(made, name) for name in _FIELDS)


@lru_cache(maxsize=1024)
def _layout(text: str) -> Layout:
    try:
        series, sheets, settings = json.loads(text)
        tables = (
            Sheet(
                place,
                name,
                tuple(Heading(own, tuple(more), unit, tuple(tags)) for own, more, unit, tags in headings),
            )
            for place, name, headings in sheets
        )
        return Layout(tuple(series), tuple(tables), settings)
    except (ValueError, TypeError) as error:
        raise Damaged(Message("service.damaged_imports")) from error


@lru_cache(maxsize=256)
def _config(settings: str) -> SiteConfig:
    return SiteConfig.model_validate_json(settings)


def _packed(content: bytes, base: bytes | None = None) -> bytes:
    options: dict[int, int] = {pyzstd.CParameter.checksumFlag: 1}
    if base and len(base) > _NEAR:
        window = (len(base) + len(content)).bit_length()
        options |= {pyzstd.CParameter.windowLog: window, pyzstd.CParameter.enableLongDistanceMatching: 1}
    return pyzstd.compress(content, options, _as_prefix(base) if base else None)


def _as_prefix(content: bytes) -> Any:
    return pyzstd.ZstdDict(content, is_raw=True).as_prefix
