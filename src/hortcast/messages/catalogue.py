"""The words of every message, as Jinja templates in which ``{name}`` is a value.

An entry is one template, or a table of them by the reader's medium, in which ``text`` serves those not named.
"""

import tomllib
from collections.abc import Callable, Iterable
from datetime import date
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2
from jinja2.runtime import Context

from hortcast.glossary import label, label_in_sentence
from hortcast.messages.remedies import as_toml
from hortcast.messages.values import Amount, fixed, plain

if TYPE_CHECKING:
    from hortcast.messages.reader import Reader

FILTERS: dict[str, Callable[..., Any]] = {}


@cache
def entries(topic: str) -> dict[str, str | dict[str, str]]:
    """One file of the catalogue."""
    return tomllib.loads(files("hortcast.messages").joinpath(f"en/{topic}.toml").read_text("utf-8"))


@cache
def template(code: str, medium: str) -> jinja2.Template | str:
    """The entry for a medium; as plain text if it takes no values, which spares compiling it."""
    topic, _, name = code.partition(".")
    entry = entries(topic)[name]
    source = entry if isinstance(entry, str) else entry.get(medium, entry["text"])
    return environment().from_string(source) if "{" in source else source


@cache
def environment() -> jinja2.Environment:
    """Its output is plain text, which a page escapes like any other."""
    made = jinja2.Environment(
        variable_start_string="{",
        variable_end_string="}",
        undefined=jinja2.StrictUndefined,
        finalize=jinja2.pass_context(lambda context, value: context["reader"].phrase(value)),
    )
    made.filters.update(FILTERS)
    return made


def _filter(function: Callable[..., str]) -> Callable[..., str]:
    """Offer a function of the reader and a value to the catalogue."""

    @jinja2.pass_context
    def with_reader(context: Context, *arguments: Any) -> str:
        return function(context["reader"], *arguments)

    FILTERS[function.__name__.lstrip("_")] = with_reader
    return function


def _each(reader: "Reader", names: str | Iterable[str], words: Callable[[str], str]) -> str:
    return reader.phrase([words(name) for name in ([names] if isinstance(names, str) else names)])


@_filter
def _quoted(reader: "Reader", texts: str | Iterable[str]) -> str:
    """Users' own text, or several pieces of it, in quotation marks."""
    return _each(reader, texts, lambda text: f"“{text}”" if reader.medium == "page" else repr(str(text)))


@_filter
def _toml(reader: "Reader", value: Any) -> str:
    return as_toml(value)


@_filter
def _label(reader: "Reader", names: str | Iterable[str]) -> str:
    """Quantities as they are named at the start of a sentence."""
    return _each(reader, names, label)


@_filter
def _noun(reader: "Reader", names: str | Iterable[str]) -> str:
    """Quantities as they are named within a sentence."""
    return _each(reader, names, label_in_sentence)


@_filter
def _name(reader: "Reader", names: str | Iterable[str]) -> str:
    """Quantities by the glossary names that a program or a site file gives. A page has no use for those."""
    return _each(reader, names, label_in_sentence if reader.medium == "page" else str)


@_filter
def _count(reader: "Reader", number: float, one: str, many: str = "") -> str:
    """A number with its noun, such as "1 hour" or "1,200 hours"."""
    digits = fixed(number, 0) if number == int(number) else plain(number, 3)
    return f"{digits} {one if digits == '1' else many or one + 's'}"


@_filter
def _series(reader: "Reader", items: Iterable[Any], conjunction: str) -> str:
    """Such as "a, b and c"."""
    *first, last = [reader.phrase(item) for item in items] or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


@_filter
def _joined(reader: "Reader", items: Iterable[Any], between: str = " ") -> str:
    return between.join(reader.phrase(item) for item in items)


@_filter
def _sentence(reader: "Reader", value: Any) -> str:
    """With a capital at its start, and the rest as it is."""
    text = reader.phrase(value)
    return text[:1].upper() + text[1:]


@_filter
def _at(reader: "Reader", time: date, form: str) -> str:
    """By ``strftime``, in which ``%-d`` is the day without a zero on every system."""
    return time.strftime(form.replace("%-d", str(time.day)))


@_filter
def _number(reader: "Reader", amount: Amount) -> str:
    """An amount without its unit, as at the start of a range."""
    return reader.number(amount)


@_filter
def _signed(reader: "Reader", amount: Amount) -> str:
    """A change without its unit, and with its sign unless it rounds to nothing."""
    digits = reader.number(amount)
    return digits.replace("-", "−") if amount.value < 0 or not digits.strip("0.") else f"+{digits}"


@_filter
def _unit(reader: "Reader", unit: str) -> str:
    return reader.unit(unit)


@_filter
def _figures(reader: "Reader", number: float, figures: int = 3) -> str:
    return plain(number, figures)


@_filter
def _decimals(reader: "Reader", number: float, decimals: int = 0) -> str:
    return fixed(number, decimals)


@_filter
def _percent(reader: "Reader", share: float) -> str:
    return f"{fixed(100 * share, 0)} %"


@_filter
def _few(reader: "Reader", items: Iterable[Any], most: int) -> str:
    """The first of a list, and a count of the rest."""
    items = list(items)
    return reader("common.few", shown=items[:most], more=len(items[most:]))
