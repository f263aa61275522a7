"""Finding the lines of a site file that a reading had no use for, since what they name is not in the exports."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from hortcast.config import ColumnSettings, FileSettings, ReadingSettings
from hortcast.ingest.columns.neighbours import spellings
from hortcast.ingest.columns.table import Heading
from hortcast.ingest.files.layout import names_time
from hortcast.ingest.reading import Reader
from hortcast.ingest.text.words import key
from hortcast.messages import Message

Line = tuple[str, ...]
_NEAR = 0.7  # difflib's ratio, from which a name is taken for a misspelling of another


def idle_lines(reader: Reader) -> dict[Line, tuple[Message, bool]]:
    """For each such line, the message, and whether it is grave. To ignore what is absent does no harm."""
    config = reader.config
    everywhere = [heading for headings in reader.headings.values() for heading in headings]
    idle = dict(_idle_columns(config, everywhere, "")) if config.columns or config.time_column else {}
    patterns = {origin: config.patterns_for(origin.path, origin.sheet) for origin in reader.headings}
    left_out = [Path(place) for place in reader.log.passed_over]
    for pattern, settings in config.files.items():
        origins = [origin for origin, own in patterns.items() if pattern in own]
        if origins:
            headings = [heading for origin in origins for heading in reader.headings[origin]]
            idle |= dict(_idle_columns(settings, headings, pattern))
        elif not any(pattern in config.patterns_for(path) for path in left_out):
            near = _nearest(pattern, [origin.pattern for origin in patterns])
            why = Message(
                "reading.idle_files", pattern=pattern, advice=Message("reading.mend_line", near=near)
            )
            idle["files", pattern] = why, bool(near) or settings != FileSettings(ignore=True)
    return idle


def _idle_columns(
    settings: ReadingSettings, headings: list[Heading], pattern: str
) -> Iterator[tuple[Line, tuple[Message, bool]]]:
    distinct = list(dict.fromkeys(headings))
    known = {
        spelt for heading in distinct for name in spellings(heading) for spelt in (name, key(name)) if spelt
    }
    named = settings.columns | ({settings.time_column: ColumnSettings()} if settings.time_column else {})
    for name, setting in named.items():
        if name not in known and key(name) not in known:
            alike = [each for each in distinct if names_time(each.name) == (name == settings.time_column)]
            near = _nearest(name, [spelt for each in alike for spelt in spellings(each)])
            advice = Message("reading.mend_line", near=near)
            why = Message("reading.idle_column", column=name, pattern=pattern, advice=advice)
            yield ("columns", pattern, name), (why, bool(near) or setting.quantity != "ignore")


def _nearest(name: str, names: list[str]) -> str | None:
    by_key = {key(each): each.strip() for each in names}
    return next((by_key[found] for found in difflib.get_close_matches(key(name), by_key, 1, _NEAR)), None)
