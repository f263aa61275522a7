"""The readings of one column of one table."""

from dataclasses import dataclass

import numpy as np

from hortcast.ingest.columns.names import Meaning
from hortcast.ingest.columns.table import Heading, Origin


@dataclass(eq=False)
class Series:
    """Readings in time order, in the file's unit, with their meaning.

    Attributes:
        seconds: Strictly ascending UTC seconds or, if ``daily``, wall-clock midnights.
        heard: For a log of changes only, the times at which anything in the table was logged.
        early: For daily rows, whether they were taken before noon.
    """

    origin: Origin
    heading: Heading
    meaning: Meaning
    seconds: np.ndarray
    values: np.ndarray
    daily: bool
    step: float | None
    heard: np.ndarray | None = None
    early: bool = False
