"""Choosing one compartment where the exports hold several."""

import re

from hortcast.errors import InputError, SeveralCompartments
from hortcast.ingest.text.words import words
from hortcast.messages import ChooseCompartment, File, Message
from hortcast.quality.log import ReadingLog


def identity(name: str) -> str:
    """What is left of a compartment's name without its spelling: "Afd. 02" and "compartment 2" are both 2."""
    parts = [word.text for word in words(name) if "compartment" not in word.concepts]
    return "".join(re.sub(r"^0+(?=\d)", "", part) for part in parts) or name.casefold()


def choose(found: list[str], wanted: str | None, file: File, log: ReadingLog) -> str:
    """The compartment that the user wants, or the only one there is."""
    names = sorted(
        {identity(name): name for name in reversed(found)}.values(),
        key=lambda name: (len(name) * name.isdigit(), name),
    )
    matches = [name for name in names if wanted is None or identity(name) == identity(wanted)]
    if len(matches) == 1:
        if len(names) > 1:
            log.note(Message("columns.compartment_read", names=names, name=matches[0]))
        return matches[0]
    choice = Message("columns.choose_compartment", ChooseCompartment(tuple(names)), first=names[0])
    if wanted is None:
        several = Message("columns.several_compartments", file=file, names=names, choice=choice)
        raise SeveralCompartments(several, tuple(names))
    raise InputError(
        Message("columns.no_such_compartment", file=file, wanted=wanted, names=names, choice=choice)
    )
