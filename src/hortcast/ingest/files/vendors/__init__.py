"""Formats whose meaning is not in their column names. A new one is one more module here.

Each registers the steps that it needs, and every step leaves what is not its vendor's as it is.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from hortcast.config import ColumnSettings
from hortcast.ingest.columns.table import Origin, Table
from hortcast.ingest.text.words import data_file


@dataclass(frozen=True)
class Vendor:
    """One format's steps.

    Attributes:
        adapt: Gives a table its meanings and its clock.
        prepare: Rewrites a file's text before its table is looked for.
        rows_of: The rows of a JSON document; None if it is not this vendor's.
        choose: Picks from a file's tables, and adapts what it picks.
    """

    adapt: Callable[[Table], Table] = lambda table: table
    prepare: Callable[[str], str] = lambda text: text
    rows_of: Callable[[Any, Origin], list[list[Any]] | None] = lambda content, origin: None
    choose: Callable[[list[Table]], list[Table]] = lambda tables: tables


_REGISTERED: list[Vendor] = []


def register(vendor: Vendor) -> None:
    """Have a vendor's steps tried on every file."""
    _REGISTERED.append(vendor)


def listed(vendor: str, name: str) -> ColumnSettings:
    """What ``vocabulary/vendors.toml`` says of a vendor's column. One that it lacks is kept under its own name."""
    quantity, _, unit = data_file("vendors")[vendor].get(name, "keep").partition(", ")
    return ColumnSettings(quantity=quantity, unit=unit or None)


@cache
def vendors() -> list[Vendor]:
    """Those of every module in this folder."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _REGISTERED
