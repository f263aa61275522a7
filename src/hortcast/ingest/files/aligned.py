"""Text whose columns are set apart by spaces, as weather stations and old loggers write it."""

import re

from hortcast.ingest.text.cells import is_value

_RULE = re.compile(r"\s*[-=_]{3}[-=_\s]*")
_CELL = re.compile(r"\S+(?: +(?:\d\d?:\d\d\S*|[AP]M\b|[ap]\b))*")  # a date keeps its time of day
_HEAD_LINES = 60
_HEADER_LINES = 3


def tab_separated(text: str) -> str:
    """The same table with tabs, and without the rules that are drawn across it."""
    lines = [line for line in text.splitlines() if not _RULE.fullmatch(line)]
    rows = [_CELL.findall(line) for line in lines]
    first = next((number for number, row in enumerate(rows[:_HEAD_LINES]) if _is_data(row)), 0)
    header = range(max(first - _HEADER_LINES, 0), first)
    if first and any(lines[number].startswith(" ") for number in header):
        # A name that is split over two lines leaves holes in the upper one, so only position can place it.
        spans = [cell.span() for cell in _CELL.finditer(lines[first])]
        for number in header:
            if lines[number].startswith(" ") or number == first - 1:
                rows[number] = _over(lines[number], spans) or rows[number]
    joined = ("\t".join(row) + "\t" for row in rows)
    return "\n".join(re.sub(r"(?i)(?<=date)\t(?=time)", " ", line) for line in joined)


def _is_data(row: list[str]) -> bool:
    return len(row) > 1 and row[0][0].isdigit() and 2 * sum(map(is_value, row)) >= len(row)


def _over(line: str, spans: list[tuple[int, int]]) -> list[str] | None:
    """The words of a line, each in the column that it stands over; None if one stands over none."""
    cells: list[list[str]] = [[] for _ in spans]
    for word in re.finditer(r"\S+", line):
        overlaps = [min(word.end(), end) - max(word.start(), start) for start, end in spans]
        if max(overlaps) < -len(word[0]):
            return None
        cells[overlaps.index(max(overlaps))].append(word[0])
    return [" ".join(words) for words in cells]
