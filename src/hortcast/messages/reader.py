"""Who reads a message, which decides its words and its units."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any, Literal

from hortcast.glossary import OFF_AT_ZERO, SQUARE_FOOT
from hortcast.messages.message import Message
from hortcast.messages.remedies import Allow, Remedy
from hortcast.messages.values import Amount, File, decimals_for, fixed, plain

Medium = Literal["terminal", "api", "report", "page"]


@dataclass(frozen=True)
class Reader:
    """A ``medium``, and the units that its reader thinks in.

    A ``page`` is the service's, and has controls where the others show lines of the site file. A ``report`` is
    a file that a command wrote, and ``api`` is what a program gets over HTTP.
    """

    medium: Medium = "terminal"
    fahrenheit: bool = False
    feet: bool = False

    def __call__(self, code: str, /, **values: Any) -> str:
        """The words of an entry of the catalogue."""
        return self.put(code, values)

    def words(self, message: str) -> str:
        """A message in this reader's words. Plain text stays as it is."""
        if not isinstance(message, Message):
            return message
        return self.put(message.code, message.values, message.remedies)

    def put(self, code: str, values: Mapping[str, Any], remedies: Sequence[Remedy] = ()) -> str:
        """An entry with its values filled in, and under it any lines to paste into the site file."""
        from hortcast.messages.catalogue import template

        entry = template(code, self.medium)
        text = entry if isinstance(entry, str) else entry.render(values, reader=self, the=_Terms(self))
        lines = (
            [] if self.medium == "page" else [each.line for each in remedies if not isinstance(each, Allow)]
        )
        return "\n    ".join([text, *lines])

    def phrase(self, value: Any) -> str:
        """Any value, as it stands within a sentence."""
        match value:
            case Message():
                return self.put(value.code, value.values)
            case Amount() if self.is_off(value.value, value.quantity) and not value.is_change:
                return self("common.off")
            case Amount():
                return f"{self.number(value)} {self.unit(value.unit)}".strip()
            case File():
                return value.path if self.medium == "terminal" else value.name
            case PurePath():
                return self.phrase(File(str(value)))
            case Real() if not isinstance(value, Integral):
                return plain(float(value))
            case list() | tuple() | Set():
                return ", ".join(map(self.phrase, value))
        return str(value)

    def number(self, amount: Amount) -> str:
        """An amount in the reader's unit, which is not named."""
        value = self.convert(amount.value, amount.unit, amount.is_change)
        if amount.precision:
            figures, largest = amount.precision
            return fixed(value, decimals_for(self.convert(largest, amount.unit, amount.is_change), figures))
        return plain(value, amount.figures) if amount.decimals is None else fixed(value, amount.decimals)

    def unit(self, unit: str) -> str:
        """What a glossary unit becomes. Light stays per m² in moles, as growers everywhere have it."""
        if self.fahrenheit and unit == "°C":
            return "°F"
        return unit.replace("/m²", "/ft²") if self.feet and "mol" not in unit else unit

    def heading(self, title: str, unit: str) -> str:
        """A title with its unit, as over a column."""
        return f"{self.words(title)} ({self.unit(unit)})" if unit else self.words(title)

    def convert(self, values: Any, unit: str, is_change: bool = False) -> Any:
        """A number or an array of ``unit``, in what that becomes."""
        if self.unit(unit) == unit:
            return values
        if unit == "°C":
            return values * 1.8 + (0 if is_change else 32)
        return values * SQUARE_FOOT

    @staticmethod
    def is_off(values: Any, quantity: str) -> Any:
        """Where the values of a quantity are no temperature, but a pipe that is shut off."""
        return (quantity in OFF_AT_ZERO) & (values == 0)


class _Terms:
    """``{the.site}`` in a template: a word that depends on the medium, from ``terms.toml``."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __getitem__(self, name: str) -> str:
        return self._reader(f"terms.{name}")


TERMINAL, API, IN_REPORT = Reader(), Reader("api"), Reader("report")
