"""Something to tell a person."""

from collections.abc import Iterator
from typing import Any, Self

from hortcast.messages.remedies import Remedy


class Message(str):
    """A ``code`` of the catalogue, with the ``values`` that its words take and the ``remedies`` that settle it.

    In Python it reads as its words for a terminal, in °C and m². Code goes by ``code`` and ``values`` and never by
    those words, and a message within another is passed as a value: an f-string would keep only the English.
    """

    code: str
    values: dict[str, Any]
    _own_remedies: tuple[Remedy, ...]

    def __new__(cls, code: str, /, *remedies: Remedy, **values: Any) -> Self:
        from hortcast.messages.reader import TERMINAL

        message = super().__new__(cls, TERMINAL.put(code, values, _gathered(remedies, values)))
        message.code, message.values, message._own_remedies = code, values, remedies
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.code, *self._own_remedies), self.values

    @classmethod
    def of(cls, text: str) -> "Message":
        """A message as it is. Other text, such as that of a user's own error, is passed on unchanged."""
        return text if isinstance(text, Message) else cls("common.verbatim", text=text)

    @classmethod
    def joined(cls, *messages: str | None) -> "Message":
        """Sentences one after another, without those that are None."""
        parts = [cls.of(message) for message in messages if message]
        return parts[0] if len(parts) == 1 else cls("common.sentences", parts=parts)

    @property
    def remedies(self) -> tuple[Remedy, ...]:
        """Its own, and those of the messages within it."""
        return _gathered(self._own_remedies, self.values)

    @property
    def codes(self) -> list[str]:
        """Its own code, and those of the messages within it."""
        return [each.code for each in within(self)]


def within(message: Message) -> Iterator[Message]:
    """A message, and all those in it."""
    yield message
    for inner in _within(message.values):
        yield from within(inner)


def _within(values: dict[str, Any]) -> Iterator[Message]:
    for value in values.values():
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, Message):
                yield each


def _gathered(own: tuple[Remedy, ...], values: dict[str, Any]) -> tuple[Remedy, ...]:
    return tuple(dict.fromkeys([*own, *(each for inner in _within(values) for each in inner.remedies)]))
