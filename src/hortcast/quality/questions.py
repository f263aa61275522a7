"""What reading could not settle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hortcast.glossary import CLIMATE, TARGETS
from hortcast.messages import File, Message

Place = tuple[File, str]  # a file, and a column or an empty string


@dataclass(frozen=True)
class Question:
    """A doubt, and where it arose. Those of one ``kind`` are asked as one.

    Attributes:
        doubt: Its remedies go together, unless its words tell of a choice between them.
        withholds: The quantities that another fair reading would change materially.
    """

    doubt: Message
    about: tuple[Place, ...] = ()
    withholds: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.message

    @cached_property
    def message(self) -> Message:
        """The doubt, after the targets that wait for it and its place."""
        place = name_places(self.about) if self.about else None
        return Message("quality.question", targets=self.targets, place=place, doubt=self.doubt)

    @property
    def kind(self) -> tuple[str, str]:
        """The doubt's code and values, in a form that can be a key."""
        return self.doubt.code, repr(self.doubt.values)

    @property
    def targets(self) -> list[str]:
        """The targets that wait for the answer."""
        touched = {"climate" if quantity in CLIMATE else quantity for quantity in self.withholds}
        return [target for target in TARGETS if target in touched]

    def joined(self, other: "Question") -> "Question":
        """This and another of its kind as one."""
        return Question(
            Message(self.doubt.code, *self.doubt.remedies, *other.doubt.remedies, **self.doubt.values),
            tuple(dict.fromkeys(self.about + other.about)),
            tuple(dict.fromkeys(self.withholds + other.withholds)),
        )


def name_places(places: Sequence[Place]) -> Message:
    """The files and then the columns, each once."""
    files, columns = (list(dict.fromkeys(filter(None, part))) for part in zip(*places, strict=True))
    return Message("quality.place", files=files, columns=columns)


def in_lines(messages: Sequence[Message]) -> Message:
    """Several questions or problems as one message, with a line for each."""
    return messages[0] if len(messages) == 1 else Message("quality.lines", parts=list(messages))
