"""The readings of one column of one table."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hortcast.ingest.columns.names import Meaning
from hortcast.ingest.columns.table import Heading, Origin
from hortcast.ingest.text.words import concepts
from hortcast.quality.log import ColumnEntry


@dataclass(eq=False)
class Series:
    """Readings in time order, in the file's unit, with their meaning.

    Attributes:
        as_written: The meaning that it would have if the site file said nothing of any column.
        entry: Its line in the account, which whatever decides its fate fills in.
        seconds: Strictly ascending UTC seconds or, if ``daily``, wall-clock midnights.
        heard: For a log of changes only, the times at which anything in the table was logged.
        early: For daily rows, whether they were taken before noon.
        marks: Which end of its period a time was written for, if the format or the site file says.
        shift: The seconds by which the times were moved back, to the starts of their periods.
        constants: The table's columns that hold one and the same label throughout, by heading.
    """

    origin: Origin
    heading: Heading
    meaning: Meaning
    entry: ColumnEntry
    seconds: np.ndarray
    values: np.ndarray
    daily: bool
    step: float | None
    heard: np.ndarray | None = None
    early: bool = False
    marks: Literal["start", "end"] | None = None
    shift: int = 0
    constants: dict[str, str] = field(default_factory=dict)
    as_written: Meaning | None = None

    @property
    def start(self) -> int:
        """The first time."""
        return self.seconds[0]

    @property
    def end(self) -> int:
        """The last time."""
        return self.seconds[-1]

    @property
    def is_of_the_house(self) -> bool:
        """Whether it is a known quantity other than the weather."""
        return self.meaning.quantity is not None and not self.meaning.is_outdoors

    @property
    def is_processed(self) -> bool:
        """Whether the sheet or file is named as a worked-up copy, which yields to raw data."""
        return "processed" in concepts(self.origin.sheet) | concepts(self.origin.stem)
