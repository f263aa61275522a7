"""The one look of every figure, in reports and in print."""

import hashlib
import io
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#666666")
INK, GRID = "#1d2b24", "#e6e9e7"
VARIABLE_COLOURS = {"temp_air": COLOURS[1], "relative_humidity": COLOURS[0], "co2": COLOURS[2]}

_DRAWING = threading.RLock()  # matplotlib's settings are shared by all threads
_ID = re.compile(r'( id="|href="#|url\(#)')
_Item = TypeVar("_Item")
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.grid": True,
    "axes.axisbelow": True,
    "font.size": 9,
    "grid.color": GRID,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hortcast",
    "text.parse_math": False,  # a column named "$x$" stays text
}


@dataclass(frozen=True)
class Chart:
    """A figure as SVG."""

    svg: str
    caption: str


@contextmanager
def house_style() -> Iterator[None]:
    """Figures that are made and drawn inside this have the house's look."""
    with _DRAWING, matplotlib.rc_context(_STYLE):
        yield


@contextmanager
def drawing(width: float = 4.6, height: float = 2.7) -> Iterator[Figure]:
    """Yield a figure (inches) in the house style. The default width reads well on a phone."""
    with house_style():
        yield Figure(figsize=(width, height), layout="constrained")


def stacked(figure: Figure, items: Iterable[_Item], sharex: bool = True) -> list[tuple[Axes, _Item]]:
    """A panel for each item, one above the other."""
    items = list(items)
    return list(zip(figure.subplots(len(items), sharex=sharex, squeeze=False)[:, 0], items, strict=True))


def chart(figure: Figure, caption: str) -> Chart:
    """Render a figure to SVG, which is both a valid file and fit to inline in a page."""
    text = io.StringIO()
    with house_style(), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's fonts supply what matplotlib's lack.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    # Ids must differ between the charts of a page: a browser slows to a crawl on repeated ones.
    prefix = rf"\1c{hashlib.sha256(svg.encode()).hexdigest()[:6]}"
    svg = re.sub("<[^>]*>", lambda tag: _ID.sub(prefix, tag[0]), svg[svg.index("<svg") :])
    return Chart(svg, caption)
