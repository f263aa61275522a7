"""The errors that a user can mend."""

from hortcast.messages import Message


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the cause and what to do."""

    def __init__(self, message: str) -> None:
        self.message = Message.of(message)
        super().__init__(self.message)


class NotEnoughData(InputError):
    """The input is sound, but too short for what was asked."""


class Withheld(InputError):
    """A target's readings can fairly be read in more than one way. The message asks which is right."""


class Damaged(InputError):
    """Something that was stored no longer matches its checksum, or gives numbers that are not finite."""


class SeveralCompartments(InputError):
    """The exports hold more than one compartment, and none was chosen."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names
