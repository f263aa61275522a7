"""Figures as the sections show them."""

from collections.abc import Iterable, Sequence

import numpy as np

from hortcast.charts.plot import Line
from hortcast.glossary import unit
from hortcast.messages import Amount, Message, Reader
from hortcast.report.page import Bullets, Section, Tile, folded
from hortcast.steering.effects import LEVELS

DECIMALS = {"temp_air": 1, "relative_humidity": 0, "co2": 0, "vpd": 2}  # beyond which a sensor means nothing


def amount_of(variable: str, value: float) -> Amount:
    """A value of the climate."""
    return Amount(value, unit(variable), decimals=DECIMALS[variable])


def amounts_of(variable: str, values: Iterable[float]) -> list[Amount]:
    """Several, such as a median between the ends of its range."""
    return [amount_of(variable, value) for value in values]


def total_tile(title: str, samples: np.ndarray, measure: str, reader: Reader) -> Tile:
    """The median of some samples, over their 90 % range."""
    low, middle, high = Amount.alike(np.quantile(samples, LEVELS), measure)
    return Tile(
        title, reader.number(middle), reader.unit(measure), Message("report.likely", low=low, high=high)
    )


def after_measured(
    title: str, measured: np.ndarray, paths: np.ndarray, measure: str, colour: int, reader: Reader
) -> list[Line]:
    """What was ``measured``, and then the median and the 90 % band of ``paths`` (sample, step)."""
    bands = np.pad(np.quantile(paths, LEVELS, axis=0), ((0, 0), (len(measured), 0)), constant_values=np.nan)
    past = np.pad(measured.astype(float), (0, paths.shape[1]), constant_values=np.nan)
    bands = reader.convert(bands, measure)
    return [
        Line(reader("chart.measured"), reader.convert(past, measure)),
        Line(title, bands[1], colour, band=bands[::2]),
    ]


def notes_section(notes: Sequence[str], title: str = "report.notes") -> Section | None:
    """Some notes, folded away under a title from the catalogue."""
    return folded(Message(title), Bullets(notes)) if notes else None
