"""A page as data: sections of text, figures and tables, rendered to one file with no script.

Any text in it may be a ``Message``, which is put into the reader's words as it is rendered. Empty blocks are left out.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
import pandas as pd

from hortcast import __version__
from hortcast.charts.plot import Plot
from hortcast.charts.style import GRID, INK, Chart
from hortcast.crop.risk import chance
from hortcast.messages import IN_REPORT, Message, Reader
from hortcast.messages.values import decimals_for, fixed

_THEMED = {"#ffffff": "var(--card)", "#000000": "var(--ink)", INK: "var(--ink)", GRID: "var(--line)"}


@dataclass(frozen=True)
class Note:
    """A paragraph that must not be missed."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A list of short statements."""

    items: Sequence[str]


@dataclass(frozen=True)
class Link:
    """A link to a page at a relative address."""

    text: str
    address: str


@dataclass(frozen=True)
class Lead:
    """The one sentence that a page is about."""

    text: str


@dataclass(frozen=True)
class Tile:
    """A large figure."""

    label: str
    value: str
    unit: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Chance:
    """A risk with its meter. A ``probability`` of None is one that was not judged."""

    label: str
    probability: float | None
    text: str


@dataclass(frozen=True)
class Card:
    """A house in an index."""

    link: Link
    state: str
    headline: str
    reasons: str
    risk: Chance


@dataclass(frozen=True)
class Action:
    """A step of advice: a setting, and the ``rows`` to enter for it."""

    text: str
    rows: "Table"
    saving: str | None
    reason: str


@dataclass(frozen=True)
class Bars:
    """Signed amounts as bars from a common zero, each with its figure in words. ``reach`` is the longest."""

    title: str
    rows: Sequence[tuple[str, float, str]]
    reach: float


@dataclass(frozen=True)
class Day:
    """A day of the week ahead: a bar from its ``low`` to its ``high`` temperature, which are also in words.

    Attributes:
        bar: Where the 90 % range of the low begins, the low, the high, and where that of the high ends, from 0 to 1.
        warning: What must stand out, such as its hours at risk.
    """

    name: str
    low: str
    high: str
    bar: Sequence[float]
    detail: str
    warning: str = ""


@dataclass(frozen=True)
class Part:
    """A template of the caller's own, such as a form."""

    template: str
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Grid:
    """Blocks of one kind, side by side on a wide screen and stacked on a phone."""

    items: Sequence[Chart | Plot | Tile | Chance | Card | Action | Bars | Day]


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a frame (not its index). A cell may be a ``Link``. ``is_upright`` shows each column as a row."""

    frame: pd.DataFrame
    caption: str = ""
    is_upright: bool = False


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. A plain string is a paragraph; a ``folded`` section opens on a click.

    A ``state`` of the status marks the section that tells it.
    """

    title: str
    blocks: Sequence["Block"]
    folded: bool = False
    state: str = ""


def folded(title: str, *blocks: "Block") -> Section:
    """A section that opens on a click."""
    return Section(title, blocks, folded=True)


Block = str | Note | Lead | Bullets | Link | Chart | Plot | Chance | Part | Grid | Table | Section | None


def render(
    title: str,
    subtitle: str,
    sections: Sequence[Section | None],
    now: pd.Timestamp | None = None,
    reader: Reader = IN_REPORT,
) -> str:
    """The page as HTML. Every string is escaped. It says that it was made ``now``, on the clock of that time."""
    values = {"title": title, "subtitle": subtitle, "sections": list(filter(None, sections))}
    return templates(reader).get_template("page.html").render(values, now=now or pd.Timestamp.now("UTC"))


@cache
def templates(reader: Reader, package: str = "hortcast.report") -> jinja2.Environment:
    """The templates of pages for one reader, with those of a ``package`` that builds on them."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in ("hortcast.report", package)]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: reader.words(value) if isinstance(value, Message) else value,
    )
    environment.filters.update(
        kind=lambda block: type(block).__name__, cell=_cell, themed=_themed, chance=chance
    )
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    environment.globals.update(version=__version__, reader=reader)
    return environment


def _themed(svg: str) -> str:
    """A figure whose paper, ink and grid follow the page's, in dark mode too."""
    return re.sub(
        r"(?<=fill: )#\w{6}|(?<=stroke: )#\w{6}", lambda colour: _THEMED.get(colour[0], colour[0]), svg
    )


def with_notice(page: str, notice: str) -> str:
    """A rendered page with the sections of another at its head, in place of any earlier such notice."""
    sections = notice.partition("<main>")[2].partition("</main>")[0].replace(' id="part-', ' id="notice-')
    head, _, body = re.sub(r"(?s)<aside>.*?</aside>", "", page).partition("<main>")
    head = re.sub(r'<a href="#part-1">[^<]*</a>', "", head)  # the earlier status must not lead the contents
    return f"{head}<main><aside>{sections}</aside>{body}"


def _cell(value: Any) -> Any:
    if pd.isna(value):
        return "–"
    return fixed(value, max(decimals_for(value, 3), 0)) if isinstance(value, float) else value
