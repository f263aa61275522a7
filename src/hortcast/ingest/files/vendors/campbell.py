"""Campbell Scientific's TOA5 files.

The fourth header row names each column's processing. A record is stamped when its interval ends, so all
but a sample (``Smp``) describe the interval before their time.
"""

import re
from dataclasses import replace

from hortcast.ingest.columns.table import Table
from hortcast.ingest.files.vendors import Vendor, register

_OVER_THE_INTERVAL = {"avg", "tot", "max", "min", "std", "wvc", "med"}


def _adapt(table: Table) -> Table:
    time = table.headings[0]
    if time.name.upper() != "TIMESTAMP" or time.unit not in ("TS", ""):
        return table
    is_toa5 = table.title.startswith("TOA5") or "TS" in (time.unit, *time.qualifiers)
    # A copy that has lost its last header row still has the processing at the end of each name.
    preceding = frozenset(
        heading.label
        for heading in table.headings
        if _OVER_THE_INTERVAL & {part.lower() for part in (*heading.qualifiers, heading.name.split("_")[-1])}
    )
    return replace(table, preceding=preceding) if is_toa5 else table


def _with_a_plain_title(text: str) -> str:
    """The first line describes the logger in eight cells, and could pass for the names of a narrow table."""
    found = re.match(r'"?TOA5"?[,;\t][^\r\n]*', text)
    return "TOA5" + text[found.end() :] if found else text


register(Vendor(_adapt, _with_a_plain_title))
