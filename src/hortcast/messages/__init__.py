"""Everything that is told to a person: a code with typed values and remedies, put into words by a ``Reader``.

The words are in the catalogue ``en/``, where the code ``topic.name`` is the entry ``name`` of ``topic.toml``.
"""

from hortcast.messages.message import Message
from hortcast.messages.reader import API, IN_REPORT, TERMINAL, Reader
from hortcast.messages.remedies import Allow, ChooseCompartment, Remedy, Setting
from hortcast.messages.values import Amount, File

__all__ = [
    "API",
    "IN_REPORT",
    "TERMINAL",
    "Allow",
    "Amount",
    "ChooseCompartment",
    "File",
    "Message",
    "Reader",
    "Remedy",
    "Setting",
]
