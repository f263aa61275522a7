"""InfluxDB's annotated CSV.

``aggregateWindow`` stamps each window with its end. A file shows that it was used by a result that is named
for the function, as the query builder names it, or by a time at ``_stop``, which no raw point can have.
"""

import re

import pyarrow.compute as pc

from hortcast.ingest.columns.table import Table
from hortcast.ingest.files.vendors import Vendor, register
from hortcast.ingest.text.cells import distinct

_AGGREGATE = r"(mean|median|sum|min|max|count|spread|stddev)"


def _adapt(table: Table) -> Table:
    columns = {heading.name: cells for heading, cells in zip(table.headings, table.cells, strict=True)}
    if not {"result", "_time", "_stop"} <= columns.keys():
        return table
    named = re.search(rf"^#default,{_AGGREGATE},", table.title, re.MULTILINE) or any(
        re.fullmatch(_AGGREGATE, name) for name in distinct(columns["result"])[0]
    )
    comparable = columns["_time"].type == columns["_stop"].type
    at_stop = comparable and pc.any(pc.equal(columns["_time"], columns["_stop"])).as_py()
    return table.marking_ends() if named or at_stop else table


register(Vendor(_adapt))
