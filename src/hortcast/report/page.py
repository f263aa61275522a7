"""A page as data: sections of text, figures and tables, rendered to one file with no script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd

from hortcast import __version__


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
class Chart:
    """A figure from ``report.style.chart``."""

    svg: str
    caption: str


@dataclass(frozen=True)
class Grid:
    """Charts side by side on a wide screen, and stacked on a phone."""

    charts: Sequence[Chart]


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a frame (not its index). A cell may be a ``Link``."""

    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. A plain string is a paragraph; a ``folded`` section opens on a click."""

    title: str
    blocks: Sequence["Block"]
    folded: bool = False


Block = str | Note | Bullets | Link | Chart | Grid | Table | Section


def render(title: str, subtitle: str, sections: Sequence[Section], now: pd.Timestamp | None = None) -> str:
    """The page as HTML. Every string is escaped. It says that it was made ``now``, on the clock of that time."""
    now = pd.Timestamp.now("UTC") if now is None else now
    made = f"Made on {now.day} {now:%B %Y at %H:%M} {now.tzname()}."
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hortcast.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(kind=lambda block: type(block).__name__, cell=_cell)
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    template = environment.get_template("page.html")
    return template.render(title=title, subtitle=subtitle, sections=sections, version=__version__, made=made)


def with_notice(page: str, notice: str) -> str:
    """A rendered page with the sections of another at its head, in place of any earlier such notice."""
    sections = notice.partition("<main>")[2].partition("</main>")[0].replace(' id="part-', ' id="notice-')
    head, _, body = re.sub(r"(?s)<aside>.*?</aside>", "", page).partition("<main>")
    head = re.sub(r'<a href="#part-1">[^<]*</a>', "", head)  # the earlier status must not lead the contents
    return f"{head}<main><aside>{sections}</aside>{body}"


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")
    return str(value)
