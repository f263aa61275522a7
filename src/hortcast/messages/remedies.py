"""What settles a message. A terminal shows a line to paste or an option, and a page shows a control."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_TABLES_BY_USERS_NAMES = ("columns", "files")


@dataclass(frozen=True)
class Setting:
    """A key of the site file.

    Attributes:
        key: Such as ``("files", "energy.csv", "decimal")``.
        example: A value for it, which may be a table. It shows the form, so a page never chooses it beforehand.
        assumed: What the reading went by in its absence, in the same form, if a page should start from that.
    """

    key: tuple[str, ...]
    example: Any = field(hash=False)
    assumed: Any = field(default=None, hash=False)

    @property
    def line(self) -> str:
        """As a line of TOML."""
        parts = [
            part if _BARE_KEY.fullmatch(part) and outer not in _TABLES_BY_USERS_NAMES else as_toml(part)
            for outer, part in zip(("", *self.key), self.key, strict=False)
        ]
        return f"{'.'.join(parts)} = {as_toml(self.example)}"


@dataclass(frozen=True)
class ChooseCompartment:
    """One of these ``names`` is to be read. If a ``column`` holds them, they may instead be one house's sensors."""

    names: tuple[str, ...]
    column: str | None = None

    @property
    def line(self) -> str:
        """The line of the site file that chooses the first."""
        return Setting(("compartment",), self.names[0]).line


@dataclass(frozen=True)
class Allow:
    """Sending the request again with this query ``parameter`` set to true."""

    parameter: str


Remedy = Setting | ChooseCompartment | Allow


def as_toml(value: Any) -> str:
    """A value as TOML has it, on one line."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {as_toml(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
