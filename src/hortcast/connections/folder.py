"""A folder that a logger, a climate computer or a sync program writes exports into."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from hortcast.connections.base import MOST_BYTES, MOST_FOUND, Connection, Delivery, Found, Round, Text
from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.files.finding import cause_of, files_in
from hortcast.messages import Message

_SETTLED_S = 120  # without a change, after which a file's writer is taken to have finished
_BY_LINE = re.compile(r"\.(csv|tsv|txt|dat|log|jsonl|ndjson)$", re.I)
_REPEATED = 2**20  # bytes of a growing file that are read again, so that its dates and numbers stay plain
_HEADER_LINES = 50


def _absolute(path: str) -> str:
    if "\0" in path or not Path(path := path.strip()).is_absolute():
        raise InputError(Message("connections.relative_folder"))
    return path


class Folder(Connection):
    """Its files are only ever read. Those that differ only in the digits of their names are ticked as one."""

    quickest_s = 4
    is_remote = False

    kind: Literal["folder"]
    path: Annotated[Text, AfterValidator(_absolute)]

    @property
    def source(self) -> str:
        """The folder."""
        return self.path

    def found(self, turn: Round) -> list[Found]:
        """Each kind of file, with its newest."""
        newest = {_kind_of(name): (name, about) for name, about in self._files(turn)}
        found = [
            Found(kind, kind, "" if name == kind else name, about.st_mtime, True)
            for kind, (name, about) in newest.items()
        ]
        return sorted(found)[:MOST_FOUND]

    def deliveries(self, turn: Round) -> Iterator[Delivery]:
        """The files that have changed, in the order in which they were written."""
        for name, about in self._files(turn):
            before, is_settled = turn.position.get(name, {}), abs(turn.now - about.st_mtime) >= _SETTLED_S
            state = [about.st_size, about.st_mtime_ns, about.st_ctime_ns]
            is_read = before.get("state") == state and not (is_settled and before.get("is_cut"))
            if self.takes(_kind_of(name)) and not is_read:
                yield self._delivery(name, before, {"state": state}, is_settled)

    def _files(self, turn: Round) -> list[tuple[str, os.stat_result]]:
        """Those that `hortcast run` would read, by their paths within the folder. An archive counts as one."""
        folder = Path(self.path)
        try:
            if not folder.is_dir():
                raise InputError(Message("connections.no_folder"))
            paths = files_in(folder, turn.config)
            files = [(path.relative_to(folder).as_posix(), path.stat()) for path in paths if path.exists()]
        except OSError as error:
            raise InputError(Message("connections.unreadable_folder", cause=cause_of(error))) from error
        return sorted(files, key=lambda file: (file[1].st_mtime, file[0]))

    def _delivery(
        self, name: str, before: dict[str, Any], after: dict[str, Any], is_settled: bool
    ) -> Delivery:
        path, content, fault = Path(self.path, name), b"", None
        try:
            limits.check(path, "bytes", after["state"][0], limits.MAX_FILE_BYTES)
            whole = path.read_bytes()
            content = _whole_lines(whole, is_settled) if _BY_LINE.search(name) else whole
            after |= {"is_cut": len(content) < len(whole) and not is_settled}
            after |= {"length": len(content), "digest": _digest(content)}
            if before and _digest(content[: before["length"]]) == before["digest"]:
                content = _growth(content, before["length"]) if _BY_LINE.search(name) else b""
            limits.check(path, "bytes", len(content), MOST_BYTES)
        except InputError as error:
            fault = error.message
        except OSError as error:
            fault = Message("files.cannot_open", file=Path(path.name), cause=cause_of(error))
        return Delivery(path.name, content, {name: after}, name, is_settled, fault)


def _kind_of(name: str) -> str:
    return re.sub(r"\d+([-_. T]\d+)+|\d{3,}", "*", name)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _whole_lines(content: bytes, is_settled: bool) -> bytes:
    """Without a last line that may be half written. In a file at rest, that is one with too few cells."""
    end = content.rfind(b"\n") + 1
    end += end > 0 and content.startswith(codecs.BOM_UTF16_LE)
    last, before = content[end:], content[content.rfind(b"\n", 0, max(end - 2, 0)) + 1 : end]
    is_short = any(last.count(mark) < before.count(mark) for mark in (b";", b"\t")) or (
        not re.search(b"[;\t]", before) and last.count(b",") < before.count(b",")
    )
    return content[:end] if end and (is_short or not is_settled) else content


def _growth(content: bytes, known: int) -> bytes:
    """Of a file that starts with ``known`` bytes which were delivered, its header and its last rows."""
    if len(content) == known:
        return b""
    if known < 2 * _REPEATED or content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content
    rows = content[content.find(b"\n", known - _REPEATED) + 1 :]
    head = content[:_REPEATED].splitlines(keepends=True)[:_HEADER_LINES]
    shapes, shape = [_shape_of(line) for line in head], _shape_of(rows)
    return b"".join(head[: shapes.index(shape)]) + rows if b"0" in shape and shape in shapes else content


def _shape_of(line: bytes) -> bytes:
    """That of the first cell, which tells a row of data from a header."""
    return re.sub(rb"\d+", b"0", re.split(rb"[,;\t\r\n]", line[:200])[0])
