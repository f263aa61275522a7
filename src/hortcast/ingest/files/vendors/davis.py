"""The text export of Davis's WeatherLink. A record sums up the archive interval that ends at its time."""

import re
from dataclasses import replace

from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.files.vendors import Vendor, listed, register

_SIGNATURE = ("out temp", "hi temp", "low temp")
_WEB_EXPORT = re.compile("WeatherLink|Vantage")
_ONE_WORD_NAMES = ("Bar", "Rain", "ET")


def _adapt(table: Table) -> Table:
    if any(_WEB_EXPORT.match(text) for heading in table.headings for text in heading.qualifiers):
        return table.marking_ends()
    if not set(_SIGNATURE) <= set(map(_words, table.headings[:8])):
        return table
    # The empty cell above such a name is no merged cell.
    headings = [Heading(each.name) if each.name in _ONE_WORD_NAMES else each for each in table.headings]
    known = {each.label: listed("davis", _words(each)) for each in headings}
    return replace(table, headings=headings, known=known, preceding=frozenset(known))


def _words(heading: Heading) -> str:
    return " ".join(sorted(heading.label.lower().split()))


register(Vendor(_adapt))
